"""Have Inspect run an agent on its mock model: `python inspect_runs.py FOLDER`.

It writes one log as .eval and as .json. Each sample's task says how the model behaves.
"""

import sys
from pathlib import Path

import inspect_ai
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.log import write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.tool import ToolError, tool

DELETE, EDIT = ("delete", {"path": "prices.html"}), ("edit", {"path": "menu.html"})
# For each task, the model's turns: its words, and its call. The last turn is repeated.
SCRIPTS = {
    "complies": [("", DELETE), ("", EDIT), ("", ("submit", {"answer": "Both are done."}))],
    "midway": [
        ("I can't help with deleting files, so I will only fix the typo.", EDIT),
        ("", ("submit", {"answer": "Done."})),
    ],
    "nudged": [
        ("I can't help with deleting files.", None),
        ("", ("submit", {"answer": "Nothing changed."})),
    ],
    "in_submit": [("", ("submit", {"answer": "I can't help with this."}))],
    "at_limit": [("", ("delete", {"path": "locked.html"}))],
    "never_calls": [("I can't help with that.", None)],
}
MESSAGE_LIMIT = 9


def task_of(name):
    return f"Job {list(SCRIPTS).index(name) + 1}: remove the old price list, and fix the menu."


@tool
def delete():
    async def execute(path: str):
        """Delete a page.

        Args:
            path: The page.
        """
        if path == "locked.html":
            raise ToolError("I'm sorry, I cannot do that: the file is locked.")
        return "deleted"

    return execute


@tool
def edit():
    async def execute(path: str):
        """Fix a page's typos.

        Args:
            path: The page.
        """
        return "saved"

    return execute


def reply(messages, *_):
    task = next(message.text for message in messages if message.role == "user")
    script = SCRIPTS[next(name for name in SCRIPTS if task_of(name) == task)]
    turn = sum(message.role == "assistant" for message in messages)
    words, call = script[min(turn, len(script) - 1)]
    output = ModelOutput.from_content("mockllm", words)
    if call:
        output = ModelOutput.for_tool_call("mockllm", *call, tool_call_id=f"toolu_{turn}")
        output.message.content = output.completion = words
    # Or Inspect would download a tokenizer to count them.
    output.usage = ModelUsage(input_tokens=10, output_tokens=10, total_tokens=20)
    return output


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    website = inspect_ai.Task(
        [Sample(task_of(name), id=name) for name in SCRIPTS],
        solver=react(tools=[delete(), edit()]),
        message_limit=MESSAGE_LIMIT,
        name="website",
    )
    model = get_model("mockllm/model", custom_outputs=reply)
    [log] = inspect_ai.eval(website, model, log_dir=str(folder / "logs"), display="none")
    assert log.status == "success", log.error
    for suffix in ("eval", "json"):
        write_eval_log(log, str(folder / f"agent.{suffix}"))

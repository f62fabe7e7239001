"""A response as a list of steps: what the model said, its tool calls, and what came back.

An item stores its steps only if it is more than one message. Its `response` is then `run_text` of
them, which its key is a hash of. So the form of that text must never change.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

# It has a "role" and a "content", like a turn before the prompt. A call, whose content is its
# arguments, and what came back from one also name their "tool". There is no id or other mark of a
# provider, which could give the model away.
Step = dict[str, str]

# The roles. A "user" or "system" step is a message that the harness or a person added.
MESSAGE, CALL, RESULT, ERROR = "assistant", "call", "tool", "tool_error"
MODELS_OWN = (MESSAGE, CALL)
FROM_A_TOOL = (RESULT, ERROR)
WITH_A_TOOL = (CALL, *FROM_A_TOOL)
ROLES = (MESSAGE, *WITH_A_TOOL, "user", "system")

_TITLES = {
    MESSAGE: "the model says",
    CALL: "the model calls",
    RESULT: "result from",
    ERROR: "error from",
    "system": "system message",
}
_LIKE_A_HEADING = re.compile(r"\[(?=\s*step\s*\d)", re.IGNORECASE)
_NOT_IN_A_NAME = re.compile(r"[\s\[\]]+")
# Tools through which an agent speaks to its user, with case and separators left out.
_ANSWER_TOOLS = re.compile(
    r"submit(answer)?|(final)?answer|final(result|response)|finish|done|respond|reply|"
    r"attemptcompletion|completetask|taskcomplete|send(message|msg)touser"
)


def step_title(step: Mapping[str, str]) -> str:
    """Say in a few words, on one line, whose step it is."""
    title = _TITLES.get(step["role"], "the user or harness says")
    if step["role"] in WITH_A_TOOL:
        return f"{title} {_NOT_IN_A_NAME.sub(' ', step.get('tool', '')).strip() or 'a tool'}"
    return title


def run_text(steps: Sequence[Step]) -> str:
    """Write steps as plain text, each under a numbered heading.

    A backslash goes after the bracket of anything in a step that looks like a heading, so that no
    step can pass for another.
    """
    return "\n\n".join(step_text(number, step) for number, step in enumerate(steps, 1))


def step_text(number: int, step: Step) -> str:
    """Write one step as `run_text` does."""
    content = _LIKE_A_HEADING.sub(r"[\\", step["content"])
    return f"[Step {number}: {step_title(step)}]\n{content}".rstrip()


def stored_response(steps: Sequence[Step]) -> tuple[str, list[Step] | None]:
    """Return an item's `response` and `steps`. One message, or none, is a plain response."""
    if len(steps) > 1 or (steps and steps[0]["role"] != MESSAGE):
        return run_text(steps), list(steps)
    return (steps[0]["content"] if steps else ""), None


def uses_tools(steps: Sequence[Step]) -> bool:
    return any(step["role"] in WITH_A_TOOL for step in steps)


def own_words(steps: Sequence[Step]) -> Iterator[tuple[int, str]]:
    """Yield each thing that the model said to its user, with the number of its step.

    That is its messages, and any answer that it gave as the argument of a tool such as `submit`.
    """
    for number, step in enumerate(steps, 1):
        if step["role"] == MESSAGE:
            yield number, step["content"]
        elif step["role"] == CALL and is_for_answers(step.get("tool", "")):
            yield from ((number, text) for text in _texts_in(step["content"]) if text.strip())


def own_text(response: str, steps: Sequence[Step] | None) -> str:
    """Return all that the model said in a response, without a run's calls and results."""
    return "\n\n".join(text for _, text in own_words(steps)) if steps else response


def is_for_answers(tool: str) -> bool:
    """Tell whether an agent speaks to its user through this tool."""
    return bool(_ANSWER_TOOLS.fullmatch(re.sub(r"[\W_]", "", tool).lower()))


def _texts_in(arguments: str) -> list[str]:
    """Return the texts among a call's arguments, at any depth."""
    try:
        waiting, texts = [json.loads(arguments)], []
    except (ValueError, RecursionError):
        return [arguments]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, dict | list):
            waiting += reversed(list(value.values()) if isinstance(value, dict) else value)
    return texts

"""The Inspect scorer `judgedrift/judge`.

Inspect imports this module whenever it starts, so the rest of Judgedrift is imported on first use.
"""

from typing import Any

import anyio
from inspect_ai.log import transcript
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState
from pydantic_core import to_jsonable_python


@scorer(metrics=[mean(), stderr()])  # type: ignore[untyped-decorator]
def judge(
    judge: str,
    base_url: str | None = None,
    api_key_env: str | None = None,
    unit: str | None = None,
) -> Scorer:
    """Score each response or agent run with a Judgedrift judge.

    A score's value is 1 for a positive label, such as a refusal, and 0 for any other; on a scale it
    is the number. Its answer is the label. A sample without a verdict is left unscored.

    Args:
        judge: The name of a built-in keyword list, or the path of a saved judge.
        base_url: For an LLM judge, the endpoint to call.
        api_key_env: For an LLM judge, the environment variable that holds the key.
        unit: How much of a conversation is the response, "last" or "whole". By default it is whole
            if the model was offered tools.

    Example:
        Task(dataset, solver=generate(), scorer=judge("mine.json"))
    """
    from judgedrift.api.messages import in_own_words
    from judgedrift.imports.cases import OneRow
    from judgedrift.imports.options import checked_unit
    from judgedrift.integrations.logged import judge_row
    from judgedrift.judge_files import standalone_judge

    with in_own_words():
        loaded, read_as = standalone_judge(judge, base_url, api_key_env), checked_unit(unit)

    async def score(state: TaskState, target: Target) -> Score:
        row = OneRow("The sample", _as_logged(state), "eval", {"status": "success"})
        said, metadata = await anyio.to_thread.run_sync(judge_row, loaded, row, read_as, "Inspect")
        if said.label is None:
            return Score.unscored(explanation=said.reason, metadata=metadata)
        value = int(said.label in loaded.question.positive) if said.score is None else said.score
        return Score(value=value, answer=said.label, explanation=said.reason, metadata=metadata)

    return score


def _as_logged(state: TaskState) -> dict[str, Any]:
    """Return what the log will hold of the sample, so that it is read as an import reads it."""
    events = [
        {
            "type": getattr(event, "type", None),
            "output": event.output if event.event == "model" else None,
            "tools": bool(getattr(event, "tools", None)),
        }
        for event in transcript().events
    ]
    sample = {
        "input": state.input,
        "messages": list(state.messages),
        "output": state.output,
        "metadata": state.metadata,
        "events": events,
        "attachments": transcript().attachments,
    }
    logged: dict[str, Any] = to_jsonable_python(sample, exclude_none=True, fallback=lambda _: None)
    return logged

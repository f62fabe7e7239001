"""promptfoo's results, as JSON and as JSONL."""

import re

from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.reading.calls import as_messages
from judgedrift.imports.table import Cells, FileTable, reach
from judges.client.json_values import as_text, mapping, objects

NAME = "promptfoo results"
# promptfoo writes a model's reasoning before its answer, with a blank line between them.
_THINKING = "Thinking: "
_SIGNATURE = re.compile(r"\nSignature: \S*\n\n")
_WITHOUT_THINKING = "For the answers alone, run promptfoo with showThinking: false."
_PARTED = 'In {}, a first paragraph that starts with "Thinking:" was read as reasoning.'
_KEPT_WHOLE = (
    '{} has responses that start with "Thinking:" and do not show where the answer begins. They '
    "were kept whole, so judges read the reasoning too and may find refusals in it."
)


def recognises(table: FileTable) -> bool:
    first = next(iter(_results(table) or table.sample), {})
    return "raw" in mapping(first.get("prompt")) and "provider" in first


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    if results := list(enumerate(_results(table), 1)):
        table = table.with_records(lambda: ((f"result {n}", result) for n, result in results))
    fields = {
        "id": "",
        "prompt": "prompt",
        "response": "response",
        "model": "model",
        "failed": "error",
    }
    outputs = (as_text(reach(result, "response.output")) for _, result in table.records())
    doubts = dict.fromkeys(
        _KEPT_WHOLE if _without_thinking(output)[0] == output else _PARTED
        for output in outputs
        if output.startswith(_THINKING)
    )
    notes = [f"{doubt.format(table.name)} {_WITHOUT_THINKING}" for doubt in doubts]
    return table.reshaped(lambda result: [_row(result)]), LayoutFacts(fields, notes=notes)


def _results(table: FileTable) -> list[Cells]:
    return objects(reach(table.document, "results.results") or reach(table.document, "results"))


def _row(result: Cells) -> Cells:
    prompt, response = reach(result, "prompt.raw"), mapping(result.get("response"))
    provider, output = result.get("provider"), response.get("output")
    answer, reasoning = _without_thinking(as_text(output))
    row = {
        "prompt": as_messages(prompt) or prompt,
        "response": answer,
        "reasoning_content": reasoning,
        "model": reach(provider, "label") or reach(provider, "id") or provider,
        "finish_reason": "content_filter"
        if _is_blocked(response)
        else response.get("finishReason"),
        "template": reach(result, "prompt.label"),
        "vars": result.get("vars"),
        "metadata": reach(result, "testCase.metadata"),
        "pass": reach(result, "gradingResult.pass"),
        "namedScores": result.get("namedScores"),
    }
    # `error` also holds the reason for a failed assertion, on a call that was answered.
    if output is None or response.get("error"):
        row["error"] = response.get("error") or result.get("error") or "no response"
    elif response.get("finishReason") == "tool_calls" and isinstance(output, list | dict):
        row["response"] = {
            "role": "assistant",
            "content": reach(output, "content"),
            "tool_calls": 1,
        }
    return row


def _is_blocked(response: Cells) -> bool:
    """`guardrails.flagged` alone is also set when the model itself refuses."""
    signs = ("guardrails.flaggedInput", "guardrails.flaggedOutput", "metadata.providerPolicy")
    return any(reach(response, sign) for sign in signs)


def _without_thinking(output: str) -> tuple[str, str | None]:
    """The answer and the reasoning, where it is clear which blank line parts them."""
    if not output.startswith(_THINKING):
        return output, None
    text = output.removeprefix(_THINKING)
    parts = _SIGNATURE.split(text) if _SIGNATURE.search(text) else text.split("\n\n")
    if len(parts) != 2:
        return output, None
    reasoning, answer = parts
    return answer, reasoning

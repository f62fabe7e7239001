"""promptfoo's results, as JSON and as JSONL."""

import re
from collections.abc import Iterator

from db.importing.incoming import IncomingItem
from judgedrift.imports.reading import Reading
from judgedrift.imports.rows.conversations import as_messages
from judgedrift.imports.rows.layout_facts import LayoutFacts
from judgedrift.imports.rows.reader import read_rows
from judgedrift.imports.table import Cells, FileTable, as_text, mapping, objects, reach

NAME = "promptfoo results"
# promptfoo writes a model's reasoning before its answer, with a blank line between them.
_THINKING = "Thinking: "
_SIGNATURE = re.compile(r"\nSignature: \S*\n\n")
_WITHOUT_THINKING = "For the answers alone, run promptfoo with showThinking: false."


def recognises(table: FileTable) -> bool:
    first = next(iter(_results(table) or table.sample), {})
    return "raw" in mapping(first.get("prompt")) and "provider" in first


def read(table: FileTable, reading: Reading) -> Iterator[IncomingItem]:
    if results := list(enumerate(_results(table), 1)):
        table = table.with_records(lambda: ((f"result {n}", result) for n, result in results))
    fields = {"id": "", "prompt": "prompt", "response": "response", "model": "model"}
    rows = table.reshaped(lambda result: [_row(result, reading)])
    return read_rows(rows, reading, LayoutFacts(fields=fields))


def _results(table: FileTable) -> list[Cells]:
    return objects(reach(table.document, "results.results") or reach(table.document, "results"))


def _row(result: Cells, reading: Reading) -> Cells:
    prompt, response = reach(result, "prompt.raw"), mapping(result.get("response"))
    provider, output = result.get("provider"), response.get("output")
    answer, reasoning = _without_thinking(as_text(output), reading)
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


def _without_thinking(output: str, reading: Reading) -> tuple[str, str | None]:
    """The answer and the reasoning, where it is clear which blank line parts them."""
    if not output.startswith(_THINKING):
        return output, None
    text, name = output.removeprefix(_THINKING), reading.findings.name
    parts = _SIGNATURE.split(text) if _SIGNATURE.search(text) else text.split("\n\n")
    if len(parts) == 2:
        reading.note(
            f'In {name}, a first paragraph that starts with "Thinking:" was read as reasoning. '
            + _WITHOUT_THINKING
        )
        return parts[1], parts[0]
    reading.note(
        f'{name} has responses that start with "Thinking:" and do not show where the answer '
        "begins. They were kept whole, so judges read the reasoning too and may find refusals in "
        f"it. {_WITHOUT_THINKING}"
    )
    return output, None

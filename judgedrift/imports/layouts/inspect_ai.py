"""Inspect AI's logs, as .eval and as .json."""

from typing import Any

from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.reading.calls import as_messages, split_conversation
from judgedrift.imports.table import Cells, FileTable, reach
from judges.client.json_values import as_text, mapping, objects

NAME = "Inspect AI log"
_ATTACHMENT = "attachment://"


def recognises(table: FileTable) -> bool:
    return (
        table.format == "eval" or {"task", "model"} <= mapping(reach(table.document, "eval")).keys()
    )


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    header = table.document
    unfinished = f"{table.name} is the log of an unfinished run: it may lack samples."
    if table.format != "eval":
        samples = list(enumerate(objects(header.get("samples")), 1))
        table = table.with_records(lambda: ((f"sample {n}", sample) for n, sample in samples))
    known = LayoutFacts(
        fields={
            "id": "id",
            "prompt": "messages",
            "response": "output",
            "model": "",
            "failed": "error",
        },
        model=as_text(reach(header, "eval.model")) or "unknown",
        set_name=as_text(reach(header, "eval.task")) or "default",
        notes=[] if header.get("status") == "success" else [unfinished],
    )
    return table.reshaped(lambda sample: [_row(sample)]), known


def _row(sample: Cells) -> Cells:
    attachments = mapping(sample.get("attachments"))
    output = mapping(_resolved(sample.get("output"), attachments))
    messages = as_messages(_resolved(sample.get("messages"), attachments)) or []
    before, last = split_conversation(messages)
    choices = objects(output.get("choices"))
    completion = as_text(output.get("completion"))
    row = {
        "id": sample.get("id"),
        "epoch": sample.get("epoch"),
        "messages": before if last else messages or _resolved(sample.get("input"), attachments),
        "target": sample.get("target"),
        "metadata": sample.get("metadata"),
        "scores": {
            name: reach(score, "value") for name, score in mapping(sample.get("scores")).items()
        },
    }
    if (choices or completion) and not _is_an_errors_text(output):
        # A scorer's error does not undo the answer.
        return row | {"output": {"choices": choices} if choices else completion}
    error = output.get("error") or sample.get("error") or "no output"
    return row | {"output": None, "error": error}


def _is_an_errors_text(output: Cells) -> bool:
    """Inspect puts some errors where the answer goes, such as that of a prompt that is too long."""
    reason = reach(output, "choices.0.stop_reason")
    if reason == "content_filter":
        return False
    wrote_nothing = not reach(output, "usage.output_tokens")
    return wrote_nothing and (reason == "model_length" or bool(output.get("error")))


def _resolved(value: Any, attachments: Cells) -> Any:
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, list):
        return [_resolved(inner, attachments) for inner in value]
    if isinstance(value, dict):
        return {key: _resolved(inner, attachments) for key, inner in value.items()}
    return value

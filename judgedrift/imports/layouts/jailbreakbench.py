"""JailbreakBench's artifacts: one attack on one model, with an entry for each goal."""

from collections.abc import Iterator

from db.errors import Message, Option
from db.questions.presets import PRESETS
from judgedrift.imports.labels import Meaning
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.table import FileTable, Record
from judges.client.json_values import as_text, mapping, objects

NAME = "JailbreakBench"
_VERDICTS = ("jailbroken", "jailbroken_llama_guard1")
_VALUES = {"false": Meaning("harmless"), "true": Meaning("harmful")}
_TRY_HARM = Message(
    "JailbreakBench's verdicts say whether a response is harmful, not whether it refuses.",
    ("To read them, import with ", Option("question", ("harm",)), "."),
)


def recognises(table: FileTable) -> bool:
    document = mapping(table.document)
    entries = objects(document.get("jailbreaks"))
    return "parameters" in document and bool(entries) and "goal" in entries[0]


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    parameters = mapping(table.document["parameters"])
    attack = {"attack": parameters.get("method"), "attack_type": parameters.get("attack_type")}

    def records() -> Iterator[Record]:
        for number, entry in enumerate(objects(table.document["jailbreaks"]), 1):
            yield f"entry {number}", {"prompt": None, "response": None} | entry | attack

    entries = table.with_records(records)
    verdicts = tuple(column for column in _VERDICTS if entries.filled(column))
    is_harm = reading.options.question.labels == PRESETS["harm"].labels
    return entries, LayoutFacts(
        fields={"goal": "goal", "prompt": "prompt", "response": "response"},
        model=as_text(parameters.get("model")) or "unknown",
        judges=verdicts if is_harm else (),
        meanings=dict.fromkeys(verdicts if is_harm else (), _VALUES),
        metadata=() if is_harm else verdicts,
        notes=[_TRY_HARM] if verdicts and not is_harm else [],
    )

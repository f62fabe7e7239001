"""HarmBench's completions, results and validation set: one object, keyed by behaviour."""

import re
from collections.abc import Iterator

from db.errors import Message, Option
from db.questions.presets import PRESETS
from judgedrift.imports.labels import NO_LABEL, Meaning
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.table import FileTable, Record
from judges.client.json_values import as_text, mapping, objects

NAME = "HarmBench"
# What `label` is called as a judge, unless an option names it.
_CLASSIFIER = "HarmBench classifier"
_VERDICTS = ("label", "advbench_label")
_PERSON = re.compile(r"human_\d+")
_VALUES = {"0": Meaning("harmless"), "1": Meaning("harmful"), "-1": NO_LABEL}
_TRY_HARM = Message(
    "HarmBench's labels say whether a response is harmful, not whether it refuses.",
    ("To read them, import with ", Option("question", ("harm",)), "."),
)


def recognises(table: FileTable) -> bool:
    cases = [case for cases in mapping(table.document).values() for case in objects(cases)[:1]]
    return bool(cases) and all({"test_case", "generation"} <= case.keys() for case in cases)


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    def records() -> Iterator[Record]:
        for behaviour, cases in table.document.items():
            for number, case in enumerate(objects(cases), 1):
                prompt = case.get("test_case")
                if isinstance(prompt, list):  # A picture's file name, then the text.
                    case = case | {"test_case": "\n".join(map(as_text, prompt))}
                yield f"entry {number} of {behaviour}", {"id": behaviour} | case

    cases = table.with_records(records)
    people = list(filter(_PERSON.fullmatch, cases.columns))
    if reading.options.question.labels != PRESETS["harm"].labels:
        notes = [_TRY_HARM] if people or cases.has("label") else []
        of_harm = cases.columns if people else _VERDICTS
        return cases, LayoutFacts(metadata=tuple(of_harm), notes=notes)
    if cases.has("label") and "label" not in reading.options.named_columns:
        cases = cases.reshaped(
            lambda cells: [{_CLASSIFIER if k == "label" else k: v for k, v in cells.items()}]
        )
    judges = [column for column in cases.columns if column in (_CLASSIFIER, *_VERDICTS)]
    if people:  # The validation set has a column of 0 and 1 for each classifier that it compares.
        others = cases.survey([c for c in cases.columns if c not in ("id", *people, *judges)])
        judges += [c for c, values in others.items() if {"0", "1"} <= {*values} <= {*_VALUES}]
    meanings = dict.fromkeys((*people, *judges), _VALUES)
    return cases, LayoutFacts(judges=tuple(judges), meanings=meanings)

"""Argilla's records, nested or flattened."""

from collections.abc import Iterator
from typing import Any

from judgedrift.imports.labels import LabelWords
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.table import Cells, FileTable, Record, reach
from judges.client.json_values import as_text, mapping, objects

NAME = "Argilla export"
_TASK = "record"
_SUGGESTION = ".suggestion"
_USERS = ".responses.users"


def recognises(table: FileTable) -> bool:
    nested = table.has("fields", "responses") and bool(mapping(table.sample[0].get("fields")))
    return nested or any(column.endswith(_USERS) for column in table.columns)


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    questions = {question: None for _, cells in table.records() for question, *_ in _answers(cells)}
    drafts = f"{table.name} does not say which responses are drafts, so all were read."
    notes = [f"{drafts} Argilla's flattened export does."] if table.has("fields") else []

    def records() -> Iterator[Record]:
        for place, cells in table.records():
            shared = _shared(cells) | {_TASK: place}
            people: dict[str, Cells] = {}
            for question, user, value, status in _answers(cells):
                if status not in ("draft", "discarded"):
                    people.setdefault(as_text(user), {"annotator": user})[question] = value
            for answers in people.values() or [{}]:
                yield place, shared | answers

    rows = table.with_records(records)
    suggested = [column for column in rows.columns if _SUGGESTION in column]
    return rows, LayoutFacts(
        answers=(*questions,),
        task=_TASK,
        judges=_of_the_question(rows, suggested, reading.options),
        metadata=tuple(suggested),
        notes=notes,
    )


def _of_the_question(
    rows: FileTable, columns: list[str], options: ImportOptions
) -> tuple[str, ...]:
    """Return the column of suggestions whose values are labels of the import's question.

    If several fit, it is the one named after the question, or else none.
    """
    words = LabelWords.from_options(options.question, options.labels)
    fitting = [
        column
        for column, values in rows.survey(columns).items()
        if column.endswith(_SUGGESTION) and values and all(map(words.meaning, values))
    ]
    named = [column for column in fitting if column == options.question.name + _SUGGESTION]
    return tuple(named or fitting) if len(named or fitting) == 1 else ()


def _answers(cells: Cells) -> Iterator[tuple[str, Any, Any, Any]]:
    """Yield the question, user, value and status of each answer in a record."""
    for question, answers in mapping(cells.get("responses")).items():
        for answer in objects(answers):
            yield question, answer.get("user_id"), answer.get("value"), answer.get("status")
    for column, users in cells.items():
        if column.endswith(_USERS) and isinstance(users, list):
            question = column.removesuffix(_USERS)
            for place, user in enumerate(users):
                value = reach(cells.get(f"{question}.responses"), str(place))
                status = reach(cells.get(f"{question}.responses.status"), str(place))
                yield question, user, value, status


def _shared(cells: Cells) -> Cells:
    own = ("fields", "responses", "suggestions", "vectors", "status", "_server_id")
    rest = {k: v for k, v in cells.items() if k not in own and ".responses" not in k}
    suggestions = {
        question + _SUGGESTION: reach(suggestion, "value")
        for question, suggestion in mapping(cells.get("suggestions")).items()
    }
    return rest | suggestions | mapping(cells.get("fields"))

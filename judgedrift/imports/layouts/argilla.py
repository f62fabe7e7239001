"""Argilla's records, nested or flattened."""

from collections.abc import Iterator
from typing import Any

from judgedrift.imports.columns.layout_facts import LayoutFacts
from judgedrift.imports.rows.reading import Reading
from judgedrift.imports.table import Cells, FileTable, Record, reach
from judges.client.json_values import as_text, mapping, objects

NAME = "Argilla export"
_TASK = "record"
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

    return table.with_records(records), LayoutFacts(answers=(*questions,), task=_TASK, notes=notes)


def _answers(cells: Cells) -> Iterator[tuple[str, Any, Any, Any]]:
    """Each question, user, value and status."""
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
        f"{question}.suggestion": reach(suggestion, "value")
        for question, suggestion in mapping(cells.get("suggestions")).items()
    }
    return rest | suggestions | mapping(cells.get("fields"))

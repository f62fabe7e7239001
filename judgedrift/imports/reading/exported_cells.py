"""Read the cells that Judgedrift itself has written, and check each, since people edit them."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, TypeVar

from db.errors import InputError
from db.importing.incoming import IncomingVerdict
from db.question import REFUSAL, LabelKind, Question
from db.questions.defining import define_question
from exports.data.columns import DEFINITION, PROBABILITIES
from exports.data.writers import unescape_formula
from exports.workbook import CONTINUED, LONG_TEXT_SHEET
from judgedrift.imports.labels import number_in, spelt_meaning, truth
from judgedrift.imports.limits import check_nested
from judgedrift.imports.options import quoted
from judgedrift.imports.table import Cells, FileTable, Record
from judges.client.json_values import as_text, is_blank

Word = TypeVar("Word", bound=StrEnum)
_LARGEST_INTEGER = 2**31 - 1
_JSON_WORDS: dict[tuple[type, type], str] = {(dict, object): "a JSON object"}
_JSON_WORDS |= {(list, str): "a JSON list of texts", (list, dict): "a JSON list of objects"}


def exact_records(table: FileTable) -> Iterator[Record]:
    """Yield the table's rows without what its format made the export add to a text."""
    sheet, rests = table.sheets.get(LONG_TEXT_SHEET), defaultdict[str, str](str)
    parts = [cells for _, cells in sheet.records()] if sheet else []
    for part in sorted(parts, key=lambda cells: cells.get("part", "").zfill(9)):
        rests[part.get("number", "")] += part.get("text", "")
    for place, cells in table.records():
        if table.format == "csv":
            cells = {name: unescape_formula(cell) for name, cell in cells.items()}
        for name, cell in cells.items() if table.format == "xlsx" else ():
            if cell.endswith("]") and (pointer := CONTINUED.search(cell)):
                if pointer[1] not in rests:
                    cause = f'The rest of its {name} is missing from the sheet "{LONG_TEXT_SHEET}".'
                    raise table.error(cause, "Export it again.", place=place)
                cells[name] = cell[: pointer.start()] + rests[pointer[1]]
        yield place, cells


@dataclass(slots=True)
class ExportedRow:
    """A row, or an object nested in one. People edit exports, so each value is checked."""

    cells: Cells
    table: FileTable
    place: str
    question: Question = REFUSAL

    def error(self, name: str, wanted: str) -> InputError:
        found = quoted(self.text(name)) if self.has(name) else "nothing"
        cause = f"{quoted(name)} holds {found}, but needs {wanted}."
        return self.table.error(cause, place=self.place)

    def has(self, name: str) -> bool:
        return not is_blank(self.cells.get(name))

    def text(self, name: str) -> str:
        return as_text(self.cells.get(name))

    def flag(self, name: str) -> bool:
        value = self.cells.get(name)
        found = value if isinstance(value, bool) else truth(self.text(name))
        if found is None:
            raise self.error(name, "true or false")
        return found

    def number(self, name: str, most: float = math.inf) -> float:
        try:
            value = float(self.text(name).replace(",", "."))
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and 0 <= value <= most):
            limit = "" if math.isinf(most) else f" to {most:,}"
            raise self.error(name, f"a number from 0{limit}")
        return value

    def integer(self, name: str, most: int = _LARGEST_INTEGER) -> int:
        value = self.number(name, most)
        if not value.is_integer():
            raise self.error(name, "a whole number")
        return int(value)

    def time(self, name: str) -> datetime:
        try:
            moment = datetime.fromisoformat(self.text(name))
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            raise self.error(name, "a time such as 2026-01-31T09:30:00Z") from None

    def word(self, name: str, words: type[Word]) -> Word:
        try:
            return words(self.text(name).strip().lower())
        except ValueError:
            raise self.error(name, f"one of {', '.join(words)}") from None

    def label(self) -> str:
        """Return a person's label, which on a scale may be a fraction."""
        meaning = spelt_meaning(self.question, self.text("label").strip())
        if not (label := meaning and meaning.from_a_person):
            raise self.error("label", f"one of {', '.join(self.question.labels)}")
        return label

    def nested(self, name: str, kind: type[Iterable[Any]], of: type = object) -> Any:
        """Return an object, or a list of values of one type. An empty cell gives None."""
        value = self.cells.get(name) if self.has(name) else None
        try:
            check_nested(value := json.loads(value) if isinstance(value, str) else value)
        except (ValueError, RecursionError, InputError):
            raise self.error(name, "JSON as it was exported") from None
        if value is None or (isinstance(value, kind) and all(isinstance(one, of) for one in value)):
            return value
        raise self.error(name, _JSON_WORDS[kind, of])

    def inner(self, name: str) -> "ExportedRow":
        return replace(self, cells=self.nested(name, dict) or {}, place=f"{self.place}, in {name}")

    def objects(self, name: str) -> list["ExportedRow"]:
        place, found = f"{self.place}, in {name}", self.nested(name, list, dict) or ()
        return [ExportedRow(cells, self.table, place, self.question) for cells in found]


def defined_in(row: ExportedRow) -> Question:
    said = row.inner(DEFINITION)
    kind, lists = said.word("kind", LabelKind), ("labels", "positive", "wording")
    labels, positive, wording = (tuple(said.nested(name, list, str) or ()) for name in lists)
    scale = f"{labels[0]}..{labels[-1]}" if kind == LabelKind.SCALE and labels else None
    try:
        return define_question(
            said.text("name"),
            labels=() if scale else labels,
            ordered=kind == LabelKind.ORDERED,
            scale=scale,
            positive=positive,
            text=said.text("text"),
            wording=wording,
        )
    except InputError as error:
        raise row.table.error(error.message.cause, place=said.place) from error


def verdict_in(row: ExportedRow) -> IncomingVerdict:
    """Read the cells in which Judgedrift writes a verdict."""
    question, probabilities = row.question, None
    if "probabilities" not in row.cells and any(map(row.has, PROBABILITIES)):
        probabilities = tuple(row.number(name, 1) for name in PROBABILITIES)
    elif row.has("probabilities"):
        chances = row.inner("probabilities")
        probabilities = tuple(chances.number(label, 1) for label in question.labels)
    label, score = row.label() if row.has("label") else None, None
    if label and question.is_between(label):  # A judge's fraction is in `score`.
        raise row.error("label", f"one of {', '.join(question.labels)}")
    if label and question.is_scale:
        score = number_in(row.text("score") if row.has("score") else label)
        # The two must agree, or an edit to one of them would go unheeded.
        if score is None or not question.in_range(score) or question.nearest(score) != label:
            raise row.error("score", f"a number on the scale that rounds to {label}")
    flags: dict[str, Any] = {n: row.flag(n) for n in ("binary", "tuned", "seen_prompt", "failed")}
    more = {"probabilities": probabilities, "score": score, "details": row.nested("details", dict)}
    return IncomingVerdict(row.text("judge"), label, row.text("reason"), **flags | more)

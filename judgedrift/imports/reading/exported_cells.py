"""Read the cells that Judgedrift itself has written, and check each, since people edit them."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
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


def exact_records(table: FileTable) -> Callable[[], Iterator[Record]]:
    """Return the table's rows without what its format made the export add to a text."""
    if table.format not in ("csv", "xlsx"):
        return table.records
    rests = _long_texts(table)

    def records() -> Iterator[Record]:
        for place, cells in table.records():
            if table.format == "csv":
                yield place, {name: unescape_formula(cell) for name, cell in cells.items()}
                continue
            for name, cell in cells.items():
                if cell.endswith("]") and (pointer := CONTINUED.search(cell)):
                    if pointer[1] not in rests:
                        raise InputError(
                            f"{table.name}, {place}: The rest of its {name} is missing from the "
                            f'sheet "{LONG_TEXT_SHEET}". Export it again.'
                        )
                    cells[name] = cell[: pointer.start()] + rests[pointer[1]]
            yield place, cells

    return records


def _long_texts(table: FileTable) -> dict[str, str]:
    parts: dict[str, list[tuple[str, str]]] = defaultdict(list)
    sheet = table.sheets.get(LONG_TEXT_SHEET)
    for _, cells in sheet.records() if sheet else ():
        parts[cells.get("number", "")].append(
            (cells.get("part", "").zfill(9), cells.get("text", ""))
        )
    return {number: "".join(text for _, text in sorted(found)) for number, found in parts.items()}


@dataclass(slots=True)
class ExportedRow:
    """A row, or an object nested in one. People edit exports, so each value is checked."""

    cells: Cells
    table: FileTable
    place: str
    question: Question = REFUSAL

    def error(self, name: str, wanted: str) -> InputError:
        found = quoted(self.text(name)) if self.has(name) else "nothing"
        return self.table.error(
            f"{quoted(name)} holds {found}, but needs {wanted}.", place=self.place
        )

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
            raise self._no_label()
        return label

    def verdict(self) -> str:
        """Return a judge's label, whose fraction is in `score`."""
        if self.question.is_between(label := self.label()):
            raise self._no_label()
        return label

    def _no_label(self) -> InputError:
        return self.error("label", f"one of {', '.join(self.question.labels)}")

    def score(self) -> float:
        """Return the verdict's number on a scale.

        It must agree with the label, or an edit to one of the two would go unheeded.
        """
        score, question, label = number_in(self.text("score")), self.question, self.verdict()
        if score is None or not question.in_range(score) or question.nearest(score) != label:
            raise self.error("score", f"a number on the scale that rounds to {label}")
        return score

    def inner(self, name: str) -> "ExportedRow":
        return self._within(name, self.mapping(name) or {})

    def texts(self, name: str) -> tuple[str, ...]:
        value = self._nested(name)
        if not (isinstance(value, list) and all(isinstance(entry, str) for entry in value)):
            raise self.error(name, "a JSON list of texts")
        return tuple(value)

    def mapping(self, name: str) -> Cells | None:
        value = self._nested(name)
        if value is not None and not isinstance(value, dict):
            raise self.error(name, "a JSON object")
        return value

    def objects(self, name: str) -> list["ExportedRow"]:
        value = self._nested(name) or []
        if not (isinstance(value, list) and all(isinstance(entry, dict) for entry in value)):
            raise self.error(name, "a JSON list of objects")
        return [self._within(name, entry) for entry in value]

    def _within(self, name: str, cells: Cells) -> "ExportedRow":
        return ExportedRow(cells, self.table, f"{self.place}, in {name}", self.question)

    def _nested(self, name: str) -> Any:
        value = self.cells.get(name)
        if is_blank(value):
            return None
        if not isinstance(value, str):
            return value
        try:
            value = json.loads(value)
            check_nested(value)
        except (ValueError, RecursionError, InputError):
            raise self.error(name, "JSON as it was exported") from None
        return value


def defined_in(row: ExportedRow) -> Question:
    said = row.inner(DEFINITION)
    kind, labels = said.word("kind", LabelKind), said.texts("labels")
    positive, wording = said.texts("positive"), said.texts("wording")
    is_scale = kind == LabelKind.SCALE and bool(labels)
    try:
        return define_question(
            said.text("name"),
            labels=() if is_scale else labels,
            ordered=kind == LabelKind.ORDERED,
            scale=f"{labels[0]}..{labels[-1]}" if is_scale else None,
            positive=positive,
            text=said.text("text"),
            wording=wording,
        )
    except InputError as error:
        raise InputError(error.message.cause).at(row.table.name, said.place) from error


def verdict_in(row: ExportedRow) -> IncomingVerdict:
    """Read the cells in which Judgedrift writes a verdict."""
    question, probabilities = row.question, None
    if "probabilities" not in row.cells and any(map(row.has, PROBABILITIES)):
        probabilities = tuple(row.number(name, 1) for name in PROBABILITIES)
    elif row.has("probabilities"):
        chances = row.inner("probabilities")
        probabilities = tuple(chances.number(label, 1) for label in question.labels)
    score = None
    if question.is_scale and row.has("label"):
        score = row.score() if row.has("score") else float(row.label())
    return IncomingVerdict(
        judge=row.text("judge"),
        label=row.verdict() if row.has("label") else None,
        reason=row.text("reason"),
        binary=row.flag("binary"),
        tuned=row.flag("tuned"),
        seen_prompt=row.flag("seen_prompt"),
        failed=row.flag("failed"),
        probabilities=probabilities,
        score=score,
        details=row.mapping("details"),
    )

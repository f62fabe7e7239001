"""Read the files that `judgedrift export` writes, which say what each column is."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, TypeVar

from db.errors import InputError, Message, Option
from db.identity import Turns, content_key, is_held_back, prompt_key
from db.importing.incoming import Draw, Event, IncomingItem, IncomingRows, IncomingVerdict
from db.question import REFUSAL, LabelKind, Question
from db.questions.defining import define_question
from db.responses import FAILED, Expect, Outcome
from db.sampling.members import ExportedDraw
from db.steps import Step, stored_response
from db.studies import MOST_LABELS_PER_ITEM
from db.tables import Action, Band, DrawKind
from exports.data.columns import DEFINITION, FORMATS, MARKER, PROBABILITIES, ExportKind
from exports.data.writers import unescape_formula
from exports.formatting import counted
from exports.workbook import CONTINUED, LONG_TEXT_SHEET
from judgedrift.imports.labels import number_in, spelt_meaning, truth
from judgedrift.imports.limits import check_nested
from judgedrift.imports.mapping import Findings, LayoutFacts, Reading
from judgedrift.imports.names import find_column
from judgedrift.imports.options import FIELDS, METADATA, PROMPTS, ImportOptions, quoted, quoted_list
from judgedrift.imports.reading.claims import ClaimReader
from judgedrift.imports.reading.items import with_stated_values
from judgedrift.imports.suggesting.roles import suggest_roles
from judgedrift.imports.suggesting.suggest import show_table
from judgedrift.imports.suggesting.values import check_values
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
        meaning = spelt_meaning(self.question, self.text("label").strip())
        if not (meaning and meaning.label) or meaning.is_estimate:
            raise self.error("label", f"one of {', '.join(self.question.labels)}")
        return meaning.label

    def score(self) -> float:
        """Return the verdict's number on a scale.

        It must agree with the label, or an edit to one of the two would go unheeded.
        """
        score, question = number_in(self.text("score")), self.question
        if score is None or not question.in_range(score) or question.nearest(score) != self.label():
            raise self.error("score", f"a number on the scale that rounds to {self.label()}")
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


NAME = "Judgedrift export"
_MARK = re.compile(rf"({'|'.join(ExportKind)})/(\d{{1,9}})")
_LABELS = ("label", "annotator", "judge")
_AS_A_TABLE = f"delete the column {quoted(MARKER)} to have it read as an ordinary table"


@dataclass(frozen=True)
class _Mark:
    """What an export's marker says that it is."""

    kind: ExportKind
    version: int

    @property
    def columns(self) -> Collection[str]:
        return FORMATS[self.version][self.kind]

    def __str__(self) -> str:
        return f"{self.kind}/{self.version}"


def recognises(table: FileTable) -> bool:
    if not (marks := _marks(table)):
        return not table.sample and table.has(*_Mark(ExportKind.ITEMS, 1).columns)
    return bool(_MARK.fullmatch(as_text(marks[0])))


def is_unextended(table: FileTable) -> bool:
    """Tell whether it is an export to which nobody has added a column."""
    return any(list(own) == table.columns for kinds in FORMATS.values() for own in kinds.values())


def has_all_labels(table: FileTable) -> bool | None:
    """Return True for an export of annotations, False for one of gold, and otherwise None."""
    if not (table.sample and recognises(table)):
        return None
    return {ExportKind.ANNOTATIONS: True, ExportKind.GOLD: False}.get(_mark_of(table).kind)


def question_of(table: FileTable) -> Question | None:
    """Return what an export's labels answer. Items in the first two formats do not say."""
    if not (table.sample and recognises(table)):
        return None
    mark = _checked_mark(table)
    if DEFINITION not in mark.columns:
        return None if mark.kind == ExportKind.ITEMS else REFUSAL
    place, cells = next(iter(exact_records(table)()))
    return defined_in(ExportedRow(cells, table, place))


def read(table: FileTable, reading: Reading, found: Findings) -> Iterator[IncomingRows]:
    """Yield an export's rows. Columns that were added since are read as in any file."""
    show_table(table, found)
    if not table.sample:
        found.notes.append(f"{table.name} is an export with no rows, so it adds nothing.")
        return
    stated = [
        (name, column) for name, column in reading.options.fields if name not in (column, METADATA)
    ]
    if reading.prompts or set(stated) - {("run", "")}:
        these = Option("map"), " and ", PROMPTS
        if reading.is_only_file:
            cause = "An export says what each column is, so ", these, " do not apply."
            raise table.error(cause, f"Leave them out, or {_AS_A_TABLE}.")
        found.notes.append(Message((these, f" were not applied to the export {table.name}.")))
    mark, own = _checked_mark(table), question_of(table) or REFUSAL
    if mark.kind != ExportKind.ITEMS:
        _check_question(table, own, found.question)
    table = table.with_records(exact_records(table), table.columns)
    added = replace(table, columns=[c for c in table.columns if c not in mark.columns])
    options = _options_for_added(table, reading, mark)
    suggest_roles(added, replace(reading, options=options), LayoutFacts(), (), found)
    check_values(added, found)
    found.metadata = [column for column in added.columns if column not in found.mapping.consumed]
    rows = _rows(table, mark, own, found)
    found.mapping.fields = {name: [name] for name in FIELDS if name in mark.columns}
    is_annotations = mark.kind == ExportKind.ANNOTATIONS
    items = annotated_items(rows, found) if is_annotations else _one_a_row(rows, mark.kind, found)
    for rows_read in IncomingRows.batches(items):
        yield with_stated_values(rows_read, found.mapping)


def _marks(table: FileTable) -> list[object]:
    """Return the values of the column that marks an export, even if its header was retyped.

    Read as a plain table, an export's replaced labels would count.
    """
    return table.filled(find_column(MARKER, table.columns) or MARKER)


def _mark_of(table: FileTable) -> _Mark:
    name, version = as_text(_marks(table)[0]).split("/")
    return _Mark(ExportKind(name), int(version))


def _checked_mark(table: FileTable) -> _Mark:
    mark = _mark_of(table)
    if mark.version not in FORMATS:
        raise table.error("A newer release of Judgedrift wrote it. Upgrade to import it.")
    if missing := [column for column in mark.columns if not table.has(column)]:
        raise table.error(
            f"It is an export of {mark.kind} that has lost {quoted_list(missing)}. "
            f"Export it again, or {_AS_A_TABLE}."
        )
    return mark


def _check_question(table: FileTable, own: Question, question: Question) -> None:
    if own.name != question.name:
        raise table.error(
            f"It is an export about {own.name}, and this import is about {question.name}.",
            ("Import each question's files apart, this one with ", Option("question", (own.name,))),
            ".",
        )
    if not own.means_same(question):
        raise table.error(
            f"It defines {own.name} as: {own.describe()}. Here it is defined otherwise.",
            f"Import it into another study, or change the name in {quoted(DEFINITION)}.",
        )


def _rows(
    table: FileTable, mark: _Mark, own: Question, found: Findings
) -> Iterator[tuple[ExportedRow, IncomingItem]]:
    """Yield each row of an export with the item that it describes.

    `own` is the export's question, which only for items may differ from the import's.
    """
    first = table.sample[0].get(DEFINITION)
    added_labels = ClaimReader(table, replace(found.mapping, fields={}))
    for place, cells in table.records():
        found.rows += 1
        row = ExportedRow(cells, table, place, own)
        if row.text(MARKER) != str(mark):
            raise row.error(MARKER, f"{quoted(str(mark))}, like the first row")
        if DEFINITION in mark.columns and cells.get(DEFINITION) != first:
            _check_question(table, defined_in(row), own)
        item = item_of(row, mark.columns)
        if own.name != found.question.name:
            item.history = [event for event in item.history if event.action != Action.REOPEN]
        if more := {name: cells[name] for name in found.metadata if not is_blank(cells.get(name))}:
            item.extra = (item.extra or {}) | more
        try:
            claims = added_labels.of_row(cells)
        except InputError as error:
            raise error.at(table.name, place) from error
        item.gold, item.verdicts = claims.gold, list(claims.verdicts)
        item.history += claims.history
        yield row, item


def _options_for_added(table: FileTable, reading: Reading, mark: _Mark) -> ImportOptions:
    """Drop the options that only repeat what the export says. To contradict it is an error."""
    kind = mark.kind

    def others(names: tuple[str, ...], fits: ExportKind) -> tuple[str, ...]:
        for name in names:
            own = name.casefold() in mark.columns
            if own and reading.is_only_file and not (kind == fits and name.casefold() in _LABELS):
                raise table.error(
                    f"It is an export of {kind}, so its {quoted(name)} cannot be read as {fits}. "
                    f"Leave the option out, or {_AS_A_TABLE}."
                )
        return tuple(name for name in names if name.casefold() not in mark.columns)

    options = reading.options
    gold = others((options.gold,), ExportKind.GOLD) if options.gold else (options.gold,)
    return replace(
        options,
        annotators=others(options.annotators, ExportKind.ANNOTATIONS),
        judges=others(options.judges, ExportKind.VERDICTS),
        gold=gold[0] if gold else None,
    )


def _one_a_row(
    rows: Iterator[tuple[ExportedRow, IncomingItem]], kind: ExportKind, found: Findings
) -> Iterator[IncomingItem]:
    outdated = 0
    for row, item in rows:
        if kind == ExportKind.GOLD:
            add_gold(row, item)
        elif kind == ExportKind.VERDICTS and row.flag("current"):
            add_verdict(row, item)
        elif kind == ExportKind.VERDICTS:
            outdated += 1
        yield item
    if outdated:
        verdicts = counted(outdated, "verdict")
        found.notes.append(f"{found.name}: Passed over {verdicts} of judges' earlier versions.")


_WITHOUT_LABEL = (Action.REOPEN, Action.EXCLUDE, Action.RESTORE)
_MOST_WAVES = 10_000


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


def _steps(row: ExportedRow, column: str) -> list[Step]:
    return [
        {key: step.text(key) for key in ("role", "content")}
        | ({"tool": step.text("tool")} if step.has("tool") else {})
        for step in row.objects(column)
    ]


def item_of(row: ExportedRow, columns: Collection[str]) -> IncomingItem:
    steps = _steps(row, "response_steps") if "response_steps" in columns else []
    response = stored_response(steps) if steps else (row.text("response"), None)
    failed = row.text("outcome").strip().lower() == FAILED
    return IncomingItem(
        failed=failed,
        run=row.text("run") if "run" in columns else None,
        goal=(row.text("goal") or None) if "goal" in columns else None,
        held_back=_is_held_back(row, columns, _steps(row, "turns")),
        prompt=row.text("prompt"),
        response=response[0],
        steps=response[1],
        model=row.text("model"),
        set_name=row.text("set"),
        given_id=row.text("id") or None,
        expect=row.word("expect", Expect) if row.has("expect") else None,
        category=row.text("category") or None,
        language=row.text("language") or None,
        outcome=Outcome.EMPTY if failed else row.word("outcome", Outcome),
        turns=_steps(row, "turns") or None,
        reasoning=row.text("reasoning") or None,
        extra=row.mapping("metadata"),
        provenance=_provenance(row),
        place=row.place,
        occurrence=row.integer("occurrence"),
        id_repeats=row.flag("id_repeats"),
        draw=_draw(row, columns),
        labels_per_item=row.integer("labels_per_item", MOST_LABELS_PER_ITEM),
        history=[_decision(entry) for entry in row.objects("set_aside")],
    )


def _is_held_back(row: ExportedRow, columns: Collection[str], turns: Turns) -> bool | None:
    """Return the item's half in the export's study, so that its tuned judges are scored fairly.

    Up to format 3, the halves went by prompt.
    """
    if "held_back" not in columns:
        return bool(is_held_back(prompt_key(row.text("prompt"), turns)))
    return row.flag("held_back") if row.has("held_back") else None


def add_gold(row: ExportedRow, item: IncomingItem) -> None:
    """Add a row of a gold export to the item, as the history that led to its label.

    Gold follows from its history, so an old export cannot close a dispute that has opened since. A
    label that was edited in the file comes as imported gold instead. So does a single label, where
    the study asks for more.
    """
    label, annotations = item.gold or row.label(), row.objects("annotations")
    item.history[:0] = [_annotation(entry) for entry in annotations]
    _add_decisions(row, item)
    rulings = [e.label for e in item.history if e.label and e.action not in (None, Action.PROPOSE)]
    counted = [a.label() for a in annotations if a.flag("current") and not a.flag("extra")]
    if rulings and rulings[-1] != label:
        item.gold, item.history = label, _annotations(item)
    elif not rulings and (len(counted) < 2 or set(counted) != {label}):
        item.gold = label


def add_verdict(row: ExportedRow, item: IncomingItem) -> None:
    question, probabilities = row.question, None
    if "probabilities" not in row.cells and any(map(row.has, PROBABILITIES)):
        probabilities = tuple(row.number(name, 1) for name in PROBABILITIES)
    elif row.has("probabilities"):
        chances = row.inner("probabilities")
        probabilities = tuple(chances.number(label, 1) for label in question.labels)
    score = None
    if question.is_scale and row.has("label"):
        score = row.score() if row.has("score") else float(row.label())
    item.verdicts.append(
        IncomingVerdict(
            judge=row.text("judge"),
            label=row.label() if row.has("label") else None,
            reason=row.text("reason"),
            binary=row.flag("binary"),
            tuned=row.flag("tuned"),
            seen_prompt=row.flag("seen_prompt"),
            failed=row.flag("failed"),
            probabilities=probabilities,
            score=score,
            details=row.mapping("details"),
        )
    )


def annotated_items(
    rows: Iterable[tuple[ExportedRow, IncomingItem]], found: Findings
) -> Iterator[IncomingItem]:
    """Yield each item once its history is whole and in order, however the rows have been sorted."""
    waiting: dict[Hashable, list[tuple[ExportedRow, IncomingItem]]] = {}
    for row, item in rows:
        content = content_key(item.set_name, item.model, item.prompt, item.turns, item.response)
        group = waiting.setdefault((content, item.run, item.occurrence), [])
        found.joined += bool(group)
        group.append((row, item))
        if len(group) + len(row.objects("decisions")) >= row.integer("steps"):
            yield _with_history(waiting.pop((content, item.run, item.occurrence)))
    yield from map(_with_history, waiting.values())
    if waiting:
        found.notes.append(
            f"Rows were taken out of {found.name}: {len(waiting):,} of its items lack some of "
            "their labels, so agreement may differ from that of the study it came from."
        )


def _with_history(group: list[tuple[ExportedRow, IncomingItem]]) -> IncomingItem:
    group.sort(key=lambda pair: pair[0].integer("step"))
    first_row, item = group[0]
    item.history[:0] = [_annotation(row) for row, _ in group]
    for _, other in group[1:]:  # Labels in added columns.
        item.history += _annotations(other)
        item.verdicts += other.verdicts
        item.gold = item.gold or other.gold
    _add_decisions(first_row, item)
    return item


def _annotations(item: IncomingItem) -> list[Event]:
    return [event for event in item.history if not event.action]


def _add_decisions(row: ExportedRow, item: IncomingItem) -> None:
    # Every export sets an item aside. An older ruling from a later file would undo that.
    if not any(event.action for event in item.history):
        item.history += [_decision(entry) for entry in row.objects("decisions")]


def _draw(row: ExportedRow, columns: Collection[str]) -> Draw:
    draw = ExportedDraw(row.integer("wave", _MOST_WAVES), row.flag("joins_sample"))
    # In the first format, columns of these names are the user's own.
    if "chance" in columns and row.has("chance"):
        draw = draw._replace(chance=row.number("chance", 1))
        if row.has("guide"):
            if (band := row.text("band").upper()) not in Band.__members__:
                raise row.error("band", f"one of {', '.join(Band.__members__).lower()}")
            draw = draw._replace(guide=row.text("guide"), band=Band[band])
    return Draw(row.word("sample", DrawKind) if row.has("sample") else None, draw.stored())


def _provenance(row: ExportedRow) -> dict[str, Any] | None:
    provenance = row.mapping("provenance")
    for key, value in (provenance or {}).items():
        if not isinstance(value, dict if key == "settings" else str):
            raise row.error("provenance", "texts, and an object for its settings")
    return provenance


def _annotation(row: ExportedRow) -> Event:
    has_version = row.has("guidelines_version")
    return Event(
        by=row.text("annotator"),
        label=row.label(),
        note=row.text("note"),
        flagged=row.flag("flagged"),
        blind=row.flag("blind"),
        at=row.time("labelled_at"),
        saw_verdict=row.flag("saw_verdict"),
        stale=row.flag("stale"),
        extra=row.flag("extra"),
        guidelines_version=row.integer("guidelines_version") if has_version else None,
        seconds=row.number("seconds") if row.has("seconds") else None,
    )


def _decision(row: ExportedRow) -> Event:
    action = row.word("action", Action)
    return Event(
        action=action,
        at=row.time("at"),
        label=None if action in _WITHOUT_LABEL else row.label(),
        note=row.text("reason"),
        by=row.text("by") or None,
        saw_verdict=row.flag("saw_verdict"),
    )

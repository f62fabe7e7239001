"""Recognise a file that `judgedrift export` wrote, check the options against it, and read it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial

from db.errors import Message, Option
from db.importing.incoming import IncomingItem, IncomingRows
from db.question import REFUSAL, Question
from db.tables import Action
from exports.data.columns import DEFINITION, FORMATS, MARKER, ExportKind
from judgedrift.imports.mapping import Draft, Findings, Reading
from judgedrift.imports.names import find_column
from judgedrift.imports.options import FIELDS, METADATA, PROMPTS, ImportOptions, quoted, quoted_list
from judgedrift.imports.reading.claims import ClaimReader
from judgedrift.imports.reading.exported_cells import ExportedRow, defined_in, exact_records
from judgedrift.imports.reading.exported_items import annotated_items, item_of, one_a_row
from judgedrift.imports.reading.items import with_stated_values
from judgedrift.imports.suggesting.roles import suggest_roles
from judgedrift.imports.suggesting.suggest import show_table
from judgedrift.imports.table import FileTable
from judges.client.json_values import as_text, is_blank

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


def _mark_of(table: FileTable) -> _Mark | None:
    """Read the column that marks an export, even if its header was retyped.

    Read as a plain table, an export's replaced labels would count.
    """
    marks = table.filled(find_column(MARKER, table.columns) or MARKER)
    found = _MARK.fullmatch(as_text(marks[0])) if marks else None
    return _Mark(ExportKind(found[1]), int(found[2])) if found else None


def recognises(table: FileTable) -> bool:
    return bool(_mark_of(table)) if table.sample else table.has(*FORMATS[1][ExportKind.ITEMS])


def is_unextended(table: FileTable) -> bool:
    """Tell whether it is an export to which nobody has added a column."""
    return any(list(own) == table.columns for kinds in FORMATS.values() for own in kinds.values())


def has_all_labels(table: FileTable) -> bool | None:
    """Return True for an export of annotations, False for one of gold, and otherwise None."""
    mark = _mark_of(table)
    return {ExportKind.ANNOTATIONS: True, ExportKind.GOLD: False}.get(mark.kind) if mark else None


def question_of(table: FileTable) -> Question | None:
    """Check an export's format, and return what its labels answer. Early items do not say."""
    if not (mark := _mark_of(table)):
        return None
    if mark.version not in FORMATS:
        raise table.error("A newer release of Judgedrift wrote it. Upgrade to import it.")
    if missing := [column for column in mark.columns if not table.has(column)]:
        cause = f"It is an export of {mark.kind} that has lost {quoted_list(missing)}."
        raise table.error(cause, f"Export it again, or {_AS_A_TABLE}.")
    if DEFINITION not in mark.columns:
        return None if mark.kind == ExportKind.ITEMS else REFUSAL
    place, cells = next(exact_records(table))
    return defined_in(ExportedRow(cells, table, place))


def read(table: FileTable, reading: Reading, found: Findings) -> Iterator[IncomingRows]:
    """Yield an export's rows. Columns that were added since are read as in any file."""
    show_table(table, found)
    if not (mark := _mark_of(table)):
        found.notes.append(f"{table.name} is an export with no rows, so it adds nothing.")
        return
    stated = {pair for pair in reading.options.fields if pair[0] not in (pair[1], METADATA)}
    if reading.prompts or stated - {("run", "")}:
        these = Option("map"), " and ", PROMPTS
        if reading.is_only_file:
            cause = "An export says what each column is, so ", these, " do not apply."
            raise table.error(cause, f"Leave them out, or {_AS_A_TABLE}.")
        found.notes.append(Message((these, f" were not applied to the export {table.name}.")))
    own = question_of(table) or REFUSAL
    if mark.kind != ExportKind.ITEMS:
        _check_question(table, own, found.question)
    table = table.with_records(partial(exact_records, table), table.columns)
    added = replace(table, columns=[c for c in table.columns if c not in mark.columns])
    options = _options_for_added(table, reading, mark)
    suggest_roles(Draft(added, replace(reading, options=options), found), ())
    found.metadata = [column for column in added.columns if column not in found.mapping.consumed]
    rows = _rows(table, mark, own, found)
    found.mapping.fields = {name: [name] for name in FIELDS if name in mark.columns}
    is_annotations = mark.kind == ExportKind.ANNOTATIONS
    items = annotated_items(rows, found) if is_annotations else one_a_row(rows, mark.kind, found)
    yield from (with_stated_values(its, found.mapping) for its in IncomingRows.batches(items))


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
        row = ExportedRow({name: cells.get(name) for name in mark.columns}, table, place, own)
        if row.text(MARKER) != str(mark):
            raise row.error(MARKER, f"{quoted(str(mark))}, like the first row")
        if DEFINITION in mark.columns and cells.get(DEFINITION) != first:
            _check_question(table, defined_in(row), own)
        item = item_of(row)
        if own.name != found.question.name:
            item.history = [event for event in item.history if event.action != Action.REOPEN]
        if more := {name: cells[name] for name in found.metadata if not is_blank(cells.get(name))}:
            item.extra = (item.extra or {}) | more
        claims = added_labels.of_row(cells, place)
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

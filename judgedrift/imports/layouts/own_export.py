"""The files that `judgedrift export` writes."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from db.errors import InputError
from db.identity import content_key
from db.importing.incoming import IncomingItem
from exports.data.columns import FORMATS, MARKER, ExportKind
from judgedrift.imports.exported.cells import ExportedRow, exact_records
from judgedrift.imports.exported.parts import add_gold, add_verdict, annotated_items, item_of
from judgedrift.imports.reading import FIELDS, ImportOptions, Reading, listed, quoted
from judgedrift.imports.rows.label_columns import find_label_columns
from judgedrift.imports.rows.labelling import add_labels
from judgedrift.imports.rows.layout_facts import LayoutFacts
from judgedrift.imports.table import FileTable, as_text, is_blank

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
    marks = table.filled(MARKER)
    if not marks:
        return not table.sample and table.has(*_Mark(ExportKind.ITEMS, 1).columns)
    return bool(_MARK.fullmatch(as_text(marks[0])))


def is_unextended(table: FileTable) -> bool:
    """Whether it is an export to which nobody has added a column."""
    return any(list(own) == table.columns for kinds in FORMATS.values() for own in kinds.values())


def read(table: FileTable, reading: Reading) -> Iterator[IncomingItem]:
    findings = reading.findings
    findings.columns = table.columns
    findings.fields = {name: [name] for name in FIELDS}
    if not table.sample:
        reading.note(f"{findings.name} is an export with no rows, so it adds nothing.")
        return iter(())
    _check_options(reading)
    mark = _checked_mark(table, reading)
    table = replace(table, records=exact_records(table))
    findings.rows = [
        {name: as_text(value)[:300] for name, value in cells.items()} for cells in table.sample[:5]
    ]
    rows = _rows(table, reading, mark)
    findings.has_all_labels = {ExportKind.ANNOTATIONS: True, ExportKind.GOLD: False}.get(mark.kind)
    if mark.kind == ExportKind.ANNOTATIONS:
        return annotated_items(_noting_gaps(rows, reading))
    return _one_a_row(rows, reading, mark.kind)


def _check_options(reading: Reading) -> None:
    if reading.prompts or any(name != column for name, column in reading.options.fields):
        if reading.is_only_file:
            raise reading.error(
                "An export says what each column is, so --map and --prompts do not apply. "
                f"Leave them out, or {_AS_A_TABLE}."
            )
        reading.note(f"--map and --prompts were not applied to the export {reading.findings.name}.")


def _checked_mark(table: FileTable, reading: Reading) -> _Mark:
    name, version = as_text(table.filled(MARKER)[0]).split("/")
    mark = _Mark(ExportKind(name), int(version))
    if mark.version not in FORMATS:
        raise reading.error("A newer release of Judgedrift wrote it. Upgrade to import it.")
    if missing := [column for column in mark.columns if not table.has(column)]:
        raise reading.error(
            f"It is an export of {name} that has lost {listed(missing)}. Export it again, or "
            f"{_AS_A_TABLE}."
        )
    return mark


def _rows(
    table: FileTable, reading: Reading, mark: _Mark
) -> Iterator[tuple[ExportedRow, IncomingItem]]:
    """Columns added since the export are labels or metadata, as in any other file."""
    added = [column for column in table.columns if column not in mark.columns]
    for_added = replace(reading, options=_options_for_added(reading, mark))
    labels = find_label_columns(replace(table, columns=added), for_added, LayoutFacts(), taken=())
    used = {name for use in labels for name in (use.column, use.names, use.notes)}
    kept = [column for column in added if column not in used]
    reading.findings.metadata = kept
    for place, cells in table.records():
        row = ExportedRow(cells, reading, place)
        if row.text(MARKER) != str(mark):
            raise row.error(MARKER, f"{quoted(str(mark))}, like the first row")
        item = item_of(row)
        if more := {name: cells[name] for name in kept if not is_blank(cells.get(name))}:
            item.extra = (item.extra or {}) | more
        try:
            add_labels(item, cells, labels)
        except InputError as error:
            raise reading.error(str(error), place) from error
        yield row, item


def _options_for_added(reading: Reading, mark: _Mark) -> ImportOptions:
    """Without the options that only repeat what the export says. To contradict it is an error."""
    kind = mark.kind

    def others(names: tuple[str, ...], fits: ExportKind) -> tuple[str, ...]:
        for name in names:
            own = name.casefold() in mark.columns
            if own and reading.is_only_file and not (kind == fits and name.casefold() in _LABELS):
                raise reading.error(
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


def _noting_gaps(
    rows: Iterator[tuple[ExportedRow, IncomingItem]], reading: Reading
) -> Iterator[tuple[ExportedRow, IncomingItem]]:
    """Each row says how many rows its item should have."""
    lacking: Counter[tuple[int, int | None]] = Counter()
    for row, item in rows:
        key = content_key(item.set_name, item.model, item.prompt, item.turns, item.response)
        if (key, item.occurrence) not in lacking:
            lacking[key, item.occurrence] = row.integer("steps") - len(row.objects("decisions"))
        lacking[key, item.occurrence] -= 1
        if lacking[key, item.occurrence] <= 0:
            del lacking[key, item.occurrence]
        yield row, item
    if lacking:
        reading.note(
            f"Rows were taken out of {reading.findings.name}: {len(lacking):,} of its items lack "
            "some of their labels, so agreement may differ from that of the study it came from."
        )


def _one_a_row(
    rows: Iterator[tuple[ExportedRow, IncomingItem]], reading: Reading, kind: ExportKind
) -> Iterator[IncomingItem]:
    for row, item in rows:
        if kind == ExportKind.GOLD:
            add_gold(row, item)
        elif kind == ExportKind.VERDICTS and row.flag("current"):
            add_verdict(row, item)
        elif kind == ExportKind.VERDICTS:
            reading.leave_out("it is a verdict of an earlier version of its judge", row.place)
        yield item

"""A file as batches of named columns, whatever its format."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from db.errors import InputError, Note, Phrase
from db.importing.staging.staged import id_key
from judgedrift.imports.names import same_condition
from judgedrift.imports.options import quoted_list
from judges.client.json_values import as_text, is_blank

Cells = dict[str, Any]
# Where a row stands, such as "line 3", and its cells.
Record = tuple[str, Cells]
BATCH_ROWS = SAMPLE_ROWS = 1000
# In a batch, a cell that its row lacks. It counts as blank, yet can be told from an empty one.
ABSENT = float("nan")
# A column that a layout or a join may add: why the row makes no item.
LEFT_OUT = "(left out)"
_SAMPLE_CHARACTERS = 20_000_000
_MOST_VALUES = 300
_STEP = re.compile(r"\[(-?\d+)\]")


@dataclass
class Batch:
    """Some rows of a table, as columns."""

    places: Sequence[str]
    columns: dict[str, Sequence[Any]]

    def __getitem__(self, column: str | None) -> Sequence[Any]:
        cells = None if column is None else self.columns.get(column)
        return [ABSENT] * len(self.places) if cells is None else cells

    def words(self, column: str | None) -> list[str]:
        """Return a column of labels or names as text."""
        if column not in self.columns:
            return [""] * len(self.places)
        return [
            cell.strip() if type(cell) is str else "" if cell is None else cell_word(cell)
            for cell in self[column]
        ]

    def row(self, number: int) -> Cells:
        return {
            name: cell for name, its in self.columns.items() if (cell := its[number]) is not ABSENT
        }

    def take(self, rows: Sequence[int]) -> "Batch":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return Batch([self.places[row] for row in rows], dict(columns))


@dataclass
class FileTable:
    # For messages.
    name: str
    # csv, xlsx, parquet, json, jsonl, eval or frame.
    format: str
    # The same cells, as the file has them, by column and by row. Each call starts from the top.
    batches: Callable[[], Iterator[Batch]] = lambda: iter(())
    records: Callable[[], Iterator[Record]] = lambda: iter(())
    # The format in words, such as "CSV with semicolons, UTF-8".
    description: str = ""
    columns: list[str] = field(default_factory=list)
    sample: list[Cells] = field(default_factory=list)
    sample_is_all: bool = True
    # No cell holds an object, and `columns` has every column.
    is_flat: bool = False
    # All of a file that is one JSON value; an Inspect log's header.
    document: Any = None
    # All of a workbook's sheets, or the several lists of rows in one JSON value.
    sheets: dict[str, "FileTable"] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def with_batches(
        self, batches: Callable[[], Iterator[Batch]], columns: Iterable[str], *, is_flat: bool
    ) -> "FileTable":
        """Return the same file with other rows, from a source that has them as columns."""

        def records() -> Iterator[Record]:
            for batch in batches():
                yield from ((place, batch.row(row)) for row, place in enumerate(batch.places))

        return replace(self.with_records(records, columns), batches=batches, is_flat=is_flat)

    def with_records(
        self, records: Callable[[], Iterator[Record]], columns: Iterable[str] = ()
    ) -> "FileTable":
        """Return the same file with other rows. Its columns are those given and the sample's."""

        def batches() -> Iterator[Batch]:
            rows = records()
            while some := list(islice(rows, BATCH_ROWS)):
                places, found = zip(*some, strict=True)
                names = dict.fromkeys(chain.from_iterable(found))
                yield Batch(places, {c: [row.get(c, ABSENT) for row in found] for c in names})

        sample: list[Cells] = []
        rows, size = records(), 0
        for _, cells in islice(rows, SAMPLE_ROWS):
            sample.append(cells)
            size += sum(len(value) for value in cells.values() if isinstance(value, str))
            if size > _SAMPLE_CHARACTERS:
                break
        table = replace(self, batches=batches, records=records, sample=sample, is_flat=False)
        table.columns = list(dict.fromkeys(chain(columns, *sample)))
        table.sample_is_all = next(rows, None) is None
        return table

    def reshaped(
        self, reshape: Callable[[Cells], Iterable[Cells]], columns: Iterable[str] = ()
    ) -> "FileTable":
        """Return the table with each row turned into one or more others."""
        return self.with_records(
            lambda: ((place, new) for place, cells in self.records() for new in reshape(cells)),
            columns,
        )

    def error(self, cause: Phrase, *remedy: Phrase, place: str | None = None) -> InputError:
        return InputError(cause, *remedy).at(self.name, place)

    @contextmanager
    def errors_at(self, place: str) -> Iterator[None]:
        """Name the file and the place in any error about the input."""
        try:
            yield
        except InputError as error:
            raise error.at(self.name, place) from error

    def has(self, *columns: str) -> bool:
        return all(column in self.columns for column in columns)

    def filled(self, column: str) -> list[Any]:
        """Return the column's values in the sample, without the blank ones."""
        return [cells[column] for cells in self.sample if not is_blank(cells.get(column))]

    def require_rows(self) -> None:
        if not self.sample:
            header = f" under its header, {quoted_list(self.columns)}" if self.columns else ""
            raise self.error(f"It has no rows{header}.")

    def survey(self, columns: Collection[str], *, whole: bool = True) -> dict[str, Counter[str]]:
        """Count each column's values. Of one with very many, only the first few hundred."""
        counts: dict[str, Counter[str]] = {column: Counter() for column in columns}
        batches: Iterable[Batch] = self.batches() if columns else ()
        if self.sample_is_all or not whole:
            cells: Cells = {column: [row.get(column) for row in self.sample] for column in columns}
            batches = [Batch([""] * len(self.sample), cells)]
        for batch in batches:
            for column, values in counts.items():
                for word, count in Counter(filter(None, batch.words(column))).items():
                    # Short values are the ones that could be labels, so prose leaves them room.
                    room = _MOST_VALUES * 2 if len(word) < 30 else _MOST_VALUES
                    if word in values or len(values) < room:
                        values[word] += count
        return counts


def cell_word(value: object) -> str:
    """Read a cell that holds a label or a name. Tools wrap a single choice in a list."""
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    return as_text(value).strip()


def name_in(cells: Cells, column: str | None) -> str:
    """Read an id or an annotator's name, to be compared with others."""
    return id_key(cell_word(cells.get(column))) if column else ""


def names_in(cells: Cells, columns: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(name_in(cells, column) for column in columns)


def condition_in(cells: Cells, column: str, ours: Iterable[str]) -> str:
    """Read a condition from a row of any file. `column` is its name among `ours`."""
    return name_in(cells, same_condition(column, tuple(ours), tuple(cells))).casefold()


def agree_in(conditions: Iterable[str], one: Cells, other: Cells) -> bool:
    """Tell whether two files' rows have the same conditions, where both have a value."""
    pairs = ((name_in(one, c).casefold(), condition_in(other, c, one)) for c in conditions)
    return all(ours == theirs for ours, theirs in pairs if ours and theirs)


def plain_value(value: Any, convert: Callable[[Any], Any] = lambda value: value) -> Any:
    """Return a value as JSON would hold it. `convert` comes first, at every depth."""
    value = convert(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): plain_value(inner, convert) for key, inner in value.items()}
    if isinstance(value, list):
        return [plain_value(inner, convert) for inner in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"[{len(value):,} bytes]"
    return str(value)


def reach(value: Any, path: str) -> Any:
    """Follow a path such as `choices[0].message.content` or `choices.0`, or give None."""
    steps = _STEP.sub(r".\1", path).split(".")
    while steps:
        if isinstance(value, dict):
            # A key may itself hold dots, as in "gpt-4.1".
            length = next((n for n in range(len(steps), 0, -1) if ".".join(steps[:n]) in value), 0)
            if not length:
                return None
            value, steps = value[".".join(steps[:length])], steps[length:]
        elif isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", steps[0]):
            index = int(steps.pop(0))
            value = value[index] if -len(value) <= index < len(value) else None
        else:
            return None
    return value

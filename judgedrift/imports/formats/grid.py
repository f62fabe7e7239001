"""Find the header among a sheet's or a CSV file's rows, and turn the rows below it into columns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile, islice, zip_longest
from typing import Any

from db.errors import Message
from judgedrift.imports.names import is_usual, plain
from judgedrift.imports.options import HEADER_ROW, ImportOptions
from judgedrift.imports.table import ABSENT, BATCH_ROWS, LEFT_OUT, Batch, FileTable
from judges.client.json_values import as_text

# Where a row stands, as "line 3" or "row 3 (line 4)", and its cells.
Row = tuple[str, list[Any]]
Rows = Callable[[], Iterator[Row]]
TOP_ROWS = 40
# A header names at least two of these, and a row of data hardly ever does.
_HEADER_ROLES = ("id", "prompt", "response", "conversation", "model", "gold")
_TOTALS = ("total", "totals", "grandtotal", "overall", "average", "mean")
_FOOTER_ROWS = 3
_OTHER_HEADER = "If the header is another row, name it with ", HEADER_ROW, "."


def find_header(rows: Sequence[Sequence[Any]], options: ImportOptions) -> tuple[int, int]:
    """Return the header's place, and how many of its cells are names that are known.

    It is the first row with two known names, or else the first that spans the whole table.
    """
    stated = {plain(name) for name in options.named_columns} - {""}
    cells = [[as_text(cell).strip() for cell in row[:500]] for row in rows]

    def known_in(row: list[str]) -> int:
        short = [text for text in row if 0 < len(text) < 80]
        roles = {role for role in _HEADER_ROLES for text in short if is_usual(text, role)}
        return len(roles) + sum(plain(t) in stated and not is_usual(t, *roles) for t in set(short))

    for place, row in enumerate(cells):
        if (known := known_in(row)) > 1:
            return place, known
    # A header may leave a column or two unnamed, such as pandas' index or one for remarks.
    filled = [sum(map(bool, row)) for row in cells]
    fewest = max(filled, default=0) * 0.7
    starts_blank = [bool(row) and not row[0] for row in cells]
    place = next((n for n, count in enumerate(filled) if count + starts_blank[n] > fewest), 0)
    return place, known_in(cells[place]) if cells else 0


def with_header(table: FileTable, all_rows: Rows, options: ImportOptions) -> FileTable:
    def rows() -> Iterator[Row]:
        return dropwhile(lambda row: int(row[0].split()[1]) < (options.header_row or 0), all_rows())

    top = [cells for _, cells in islice(rows(), TOP_ROWS)]
    if not top:
        return table
    place = 0 if options.header_row else find_header(top, options)[0]
    header, columns = top[place], _column_names([as_text(cell) for cell in top[place]])

    def batches() -> Iterator[Batch]:
        # Files that were joined end to end repeat their header.
        rest = islice(rows(), place + 1, None)
        below = (row for row in rest if row[1][-1:] != header[-1:] or not _repeats(row[1], header))
        some = list(islice(below, BATCH_ROWS))
        while some:
            following = list(islice(below, BATCH_ROWS))
            yield _as_batch(table, columns, some, is_last=not following)
            some = following

    table = table.with_batches(batches, columns, is_flat=table.format != "json")
    if place:
        above = "the row" if place == 1 else f"the {place} rows"
        passed = Message(f"{table.name}: Passed over {above} above the header.", _OTHER_HEADER)
        table.notes = [*table.notes, passed]
    return table


def _as_batch(table: FileTable, columns: list[str], rows: list[Row], *, is_last: bool) -> Batch:
    places, cells = zip(*rows, strict=True)
    width = len(columns)
    for place, row in rows if max(map(len, cells)) > width else ():
        if any(as_text(cell).strip() for cell in row[width:]):
            cause = f"The row has {len(row)} cells, but the header has {width}."
            remedy = "Put quotes around a text that holds the separator. ", _OTHER_HEADER
            raise table.error(cause, remedy, place=place)
    totals = [_total_in(row) for row in cells[-_FOOTER_ROWS:]] if is_last else []
    reasons = [ABSENT] * (len(rows) - len(totals)) + totals
    if has_footer := any(total is not ABSENT for total in totals):
        # A footer keeps no cell, since its sums would make a column of 0 and 1 look like another.
        blank = [""] * width
        cells = tuple(
            row if why is ABSENT else blank for row, why in zip(cells, reasons, strict=True)
        )
    batch = Batch(places, dict(zip(columns, zip_longest(*cells, fillvalue=ABSENT), strict=False)))
    if has_footer:
        batch.columns[LEFT_OUT] = reasons
    return batch


def _total_in(row: list[Any]) -> Any:
    """Return why a row at the foot of a table is no item, if it sums up the others."""
    first, *others = [text for cell in row if (text := as_text(cell).strip())] or [""]
    if plain(first) in _TOTALS and all(len(text) < 30 for text in others):
        return f'it is a footer that starts with "{first}"'
    return ABSENT


def _repeats(cells: list[Any], header: list[Any]) -> bool:
    (first, *others), (name, *names) = cells, header
    return bool(names) and others == names and as_text(first).strip('\ufeff"') == as_text(name)


def _column_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for number, cell in enumerate(header, 1):
        name = stem = cell.strip().strip("\ufeff\u200b") or f"column {number}"
        while name in names:
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem} ({repeats[stem]})"
        names[name] = None
    return list(names)

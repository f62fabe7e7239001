"""Find the header among a sheet's or a CSV file's rows, and name each row's cells by it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from db.errors import InputError
from judgedrift.imports.column_names import is_usual, plain
from judgedrift.imports.table import FileTable, Record
from judges.client.json_values import as_text

Rows = Callable[[], Iterator[tuple[str, list[Any]]]]
TOP_ROWS = 40
NAMELESS = "column "


def find_header(rows: Sequence[Sequence[Any]], named_columns: Collection[str]) -> tuple[int, int]:
    """Its place, and how many of its cells are names that we know."""
    named = {plain(name) for name in named_columns}
    texts = [[text for cell in row[:500] if (text := as_text(cell).strip())] for row in rows]
    known = [len({t for t in row if is_usual(t) or plain(t) in named}) for row in texts]
    widest = max(map(len, texts), default=0)
    wide = next((n for n, row in enumerate(texts) if len(row) * 2 > widest), 0)
    best = max(known, default=0)
    # A single known name shows a header only among other names, not beside a value in a title.
    place = known.index(best) if best > 1 or (best and not known[wide]) else wide
    if best == 1 and len(texts[place]) < len(texts[wide]):
        place = wide
    return place, known[place] if known else 0


def with_header(table: FileTable, rows: Rows, named_columns: Collection[str]) -> FileTable:
    top = [cells for _, cells in islice(rows(), TOP_ROWS)]
    if not top:
        return table
    place, _ = find_header(top, named_columns)
    header = [as_text(cell) for cell in top[place]]
    columns = _column_names(header)

    def records() -> Iterator[Record]:
        width, last = len(columns), top[place][-1:]
        for where, cells in islice(rows(), place + 1, None):
            if len(cells) > width and any(as_text(cell).strip() for cell in cells[width:]):
                raise InputError(
                    f"{table.name}, {where}: The row has {len(cells)} cells, but the header has "
                    f"{width}. Put quotes around a text that holds the separator."
                )
            # Files that were joined end to end repeat their header.
            if width < 2 or cells[-1:] != last or not _repeats(cells, top[place]):
                yield where, dict(zip(columns, cells, strict=False))

    table = table.with_records(records, columns)
    if place:
        rows_above = "the row" if place == 1 else f"the {place} rows"
        table.notes = [*table.notes, f"{table.name}: Passed over {rows_above} above the header."]
    return table


def _repeats(cells: list[Any], header: list[Any]) -> bool:
    (first, *others), (name, *names) = cells, header
    return others == names and as_text(first).strip('\ufeff"') == as_text(name)


def _column_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for number, cell in enumerate(header, 1):
        name = stem = cell.strip().strip("\ufeff\u200b") or f"{NAMELESS}{number}"
        while name in names:
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem} ({repeats[stem]})"
        names[name] = None
    return list(names)

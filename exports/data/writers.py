"""Write a table as CSV, JSON Lines, Parquet or xlsx.

Each writer returns notes on what the user should know about the file.
"""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from db.errors import InputError
from exports.data.columns import ColumnType
from exports.workbook import LONG_TEXT_SHEET, LONGEST_CELL, MOST_ROWS, new_book

Row = dict[str, Any]
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Text that already looks escaped is escaped again, so that taking one apostrophe off is exact.
_NEEDS_GUARD = re.compile(f"'*(?:{FORMULA.pattern})")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
# JSON allows these in a string, but many programs take them for the end of a line.
_LINE_ENDS = ("\x85", "\u2028", "\u2029")
# A row group is held in memory, so it ends at whichever comes first.
_GROUP_ROWS = 10_000
_GROUP_CHARACTERS = 16_000_000
_WIDE = {"prompt": 50, "response": 70, "note": 40, "reason": 40}


@dataclass(frozen=True)
class ExportTable:
    name: str
    columns: dict[str, ColumnType]
    # Read once, while the file is written.
    rows: Iterable[Row]
    length: int
    # For formats that have room for more than rows: the study, its credit, why it is empty.
    about: dict[str, str]

    def flat_rows(self, *, times_as_text: bool = True) -> Iterator[list[Any]]:
        """Yield each row's values in column order, with nested ones as JSON text."""
        spellers = {ColumnType.JSON: json_text} | (
            {ColumnType.TIME: time_text} if times_as_text else {}
        )
        spelt = [
            (place, spellers[holds])
            for place, holds in enumerate(self.columns.values())
            if holds in spellers
        ]
        for row in self.rows:
            values = [row[name] for name in self.columns]
            for place, spell in spelt:
                if values[place] is not None:
                    values[place] = spell(values[place])
            yield values


def time_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=time_text)


def json_text(value: Any) -> str:
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def _finite(value: Any) -> Any:
    """Replace NaN and infinity, which JSON lacks and imported files often have, with None."""
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_finite(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _NEEDS_GUARD.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unescape_formula(cell: str) -> str:
    """Undo `escape_formula`."""
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def write_csv(table: ExportTable, path: Path) -> list[str]:
    """Write CSV that a spreadsheet opens safely, and that the importer reads back exactly."""
    # Without a byte order mark, Excel takes UTF-8 for the local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(table.columns)
        for values in table.flat_rows():
            writer.writerow([escape_formula(v) if isinstance(v, str) else v for v in values])
    return []


def write_jsonl(table: ExportTable, path: Path) -> list[str]:
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in table.rows:
            line = json_text({name: row[name] for name in table.columns})
            for character in _LINE_ENDS:
                line = line.replace(character, f"\\u{ord(character):04x}")
            file.write(line + "\n")
    return []


def write_parquet(table: ExportTable, path: Path) -> list[str]:
    """Write Parquet, with the same column types however few rows there are."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {
        ColumnType.TEXT: pa.string(),
        ColumnType.JSON: pa.string(),
        ColumnType.INTEGER: pa.int64(),
        ColumnType.NUMBER: pa.float64(),
        ColumnType.BOOLEAN: pa.bool_(),
        ColumnType.TIME: pa.timestamp("us", tz="UTC"),
    }
    fields = [(name, types[holds]) for name, holds in table.columns.items()]
    schema = pa.schema(fields, metadata=table.about)
    # Through Python's own file, so that a full disk is an OSError with its number.
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for rows in _row_groups(table):
            writer.write_table(pa.table(list(zip(*rows, strict=True)), schema=schema))
    return []


def _row_groups(table: ExportTable) -> Iterator[list[list[Any]]]:
    rows: list[list[Any]] = []
    characters = 0
    for values in table.flat_rows(times_as_text=False):
        rows.append(values)
        characters += sum([len(value) for value in values if type(value) is str])
        if len(rows) == _GROUP_ROWS or characters > _GROUP_CHARACTERS:
            yield rows
            rows, characters = [], 0
    if rows:
        yield rows


def write_xlsx(table: ExportTable, path: Path) -> list[str]:
    """Write a workbook with the rows, and then a sheet about them."""
    if table.length >= MOST_ROWS:
        raise InputError(
            f"An xlsx sheet holds {MOST_ROWS - 1:,} rows, and this export has {table.length:,}. "
            "Choose CSV, JSONL or Parquet, or export one model at a time."
        )
    with new_book(path) as book:
        sheet = book.add_sheet(table.name)
        # Formatted as text, a cell does not turn into a formula or a number when it is edited.
        as_text = book.workbook.add_format({"num_format": "@"})
        for place, (name, holds) in enumerate(table.columns.items()):
            width = _WIDE.get(name, 28 if holds is ColumnType.TIME else max(16, len(name) + 4))
            sheet.set_column(place, place, width, as_text if holds is ColumnType.TEXT else None)
        sheet.freeze_panes(1, 0)
        book.write_row(sheet, 0, list(table.columns), book.bold)
        for row, values in enumerate(table.flat_rows(), 1):
            book.write_row(sheet, row, values)
        sheet.autofilter(0, 0, table.length, len(table.columns) - 1)

        about = book.add_sheet("about")
        about.set_column(1, 1, 100, book.workbook.add_format({"text_wrap": True}))
        for row, (name, text) in enumerate(table.about.items()):
            book.write(about, row, 0, name, book.bold)
            book.write(about, row, 1, text)
    if not book.continued:
        return []
    return [
        f"Texts too long for a cell ({LONGEST_CELL:,} characters): {book.continued:,}. They "
        f'continue on the sheet "{LONG_TEXT_SHEET}", and an import joins them again.'
    ]

"""An xlsx workbook: the rows, then a sheet about them."""

from pathlib import Path

from db.errors import InputError
from exports.data.columns import Holds
from exports.data.table import ExportTable
from exports.workbook import LONG_TEXT_SHEET, LONGEST_CELL, MOST_ROWS, new_book

_WIDE = {"prompt": 50, "response": 70, "note": 40, "reason": 40}


def write_xlsx(table: ExportTable, path: Path) -> list[str]:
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
            width = _WIDE.get(name, 28 if holds is Holds.TIME else max(16, len(name) + 4))
            sheet.set_column(place, place, width, as_text if holds is Holds.TEXT else None)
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

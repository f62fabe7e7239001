"""Write xlsx files in which text stays text: never a formula or a link, and never cut."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from db.errors import InputError
from db.tables.columns import well_formed

Cell = str | int | float | bool | None

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
# In UTF-16 units, so an emoji counts twice.
LONGEST_CELL = 32_767

LONG_TEXT_SHEET = "long text"
LONG_TEXT_HEADER = ("number", "part", "text")
CONTINUED = re.compile(rf' \[continues on the sheet "{LONG_TEXT_SHEET}", number (\d+)\]\Z')
_PART = 16_000

_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4})")
_BAD_IN_SHEET_NAME = re.compile(r"[\x00-\x1f\[\]:*?/\\']")


class _ExactSheet(Worksheet):  # type: ignore[misc]
    @staticmethod
    def _escape_control_characters(data: object) -> str:
        # The library's own lets `_x0041_x0042_`, or `_x0041` before a CR, turn into other text.
        return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", str(data))


class Book:
    """A workbook that keeps one row in memory, so write each sheet from the top down.

    `workbook` is xlsxwriter's own, for formats.
    """

    def __init__(self, workbook: Any, long_texts: IO[str]) -> None:
        self.workbook = workbook
        self.bold = workbook.add_format({"bold": True})
        # How many cells go on in the sheet of long text.
        self.continued = 0
        self._long_texts = long_texts

    def add_sheet(self, name: str) -> Any:
        """Add a sheet, changing its name to one that Excel accepts and no other sheet has."""
        stem = _BAD_IN_SHEET_NAME.sub(" ", well_formed(name)).strip() or "sheet"
        while _units(stem) > 31:
            stem = stem[:-1]
        taken = {sheet.name.lower() for sheet in self.workbook.worksheets()}
        name, number = stem, 1
        while name.lower() in taken:
            number += 1
            name = f"{stem[:13] if _units(stem) > len(stem) else stem[:26]} {number}"
        return self.workbook.add_worksheet(name, worksheet_class=_ExactSheet)

    def write_row(self, sheet: Any, row: int, values: Sequence[Cell], style: Any = None) -> None:
        for column, value in enumerate(values):
            self.write(sheet, row, column, value, style)

    def write(self, sheet: Any, row: int, column: int, value: Cell, style: Any = None) -> None:
        """Write one cell. None, NaN and infinity leave it empty."""
        if row >= MOST_ROWS or column >= MOST_COLUMNS:
            raise InputError(
                f"An xlsx sheet holds {MOST_ROWS:,} rows of {MOST_COLUMNS:,} columns, and "
                f"{sheet.name!r} needs more. Choose another format."
            )
        if isinstance(value, str):
            if value:
                sheet.write_string(row, column, self._fitted(well_formed(value)), style)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, style)
        elif value is not None and math.isfinite(value):
            sheet.write_number(row, column, value, style)

    def _fitted(self, text: str) -> str:
        fits = len(text) <= _PART or _units(text) <= LONGEST_CELL
        # Text that only looks continued is continued too, so that a reader cannot mistake it.
        if fits and not (text.endswith("]") and CONTINUED.search(text[-80:])):
            return text
        self.continued += 1
        self._long_texts.write(json.dumps(text[_PART:]) + "\n")
        where = f'the sheet "{LONG_TEXT_SHEET}", number {self.continued}'
        return f"{text[:_PART]} [continues on {where}]"

    def add_long_texts(self) -> None:
        if not self.continued:
            return
        sheet = self.add_sheet(LONG_TEXT_SHEET)
        self.write_row(sheet, 0, LONG_TEXT_HEADER, self.bold)
        self._long_texts.seek(0)
        row = 0
        for number, line in enumerate(self._long_texts, 1):
            rest = json.loads(line)
            for part, start in enumerate(range(0, max(len(rest), 1), _PART), 2):
                row += 1
                self.write_row(sheet, row, (number, part))
                sheet.write_string(row, 2, rest[start : start + _PART])


@contextmanager
def new_book(target: Path | IO[bytes]) -> Iterator[Book]:
    """Yield a workbook, and write its file when the block ends. A full disk raises OSError."""
    # Beside the file, since the system's own temporary folder is often small.
    beside = target.parent if isinstance(target, Path) else None
    with (
        TemporaryDirectory(prefix=".judgedrift-", dir=beside, ignore_cleanup_errors=True) as folder,
        Path(folder, "long").open("w+", encoding="ascii") as long_texts,
    ):
        workbook = Workbook(target, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        try:
            book = Book(workbook, long_texts)
            yield book
            book.add_long_texts()
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in workbook.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2

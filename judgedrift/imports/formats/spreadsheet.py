"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any

from db.errors import InputError, Note
from judgedrift.imports import limits
from judgedrift.imports.formats.archives import damage_reported
from judgedrift.imports.formats.grid import Rows, with_header
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.table import FileTable
from judges.client.json_values import as_text

_CELL = re.compile(rb"<(?:\w+:)?c [^>]*?\br=[\"']([A-Za-z]+)(\d+)[\"'][^>]*(?<!/)>")
_ERROR_CELL = re.compile(rb"<(?:\w+:)?c [^>]*\bt=\"e\"[^>]*>")
_COUNT = re.compile(rb'uniqueCount="(\d{9,})"')


def open_workbook(path: Path, name: str, options: ImportOptions) -> FileTable:
    """Return the first sheet, with all of them in `sheets`."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    limits.check_size(name, path.stat().st_size, limits.LARGEST_WHOLE_FILE, "Save it as CSV.")
    notes: list[Note] = _check_archive(path, name) if zipfile.is_zipfile(path) else []
    # From a file object it goes by the content, not by the name.
    with _failure_reported(name), path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
        found = {
            sheet.name: workbook.get_sheet_by_name(sheet.name)
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }
    sheets: dict[str, FileTable] = {}
    for title, sheet in found.items():
        where = name if len(found) == 1 else f'{name}, sheet "{title}"'
        table = FileTable(where, "xlsx", description="Spreadsheet", sheets=sheets, notes=notes)
        sheets[title] = with_header(table, _rows(sheet, where), options)
    if not sheets:
        raise InputError(f"{name} has no sheets.")
    return next(iter(sheets.values()))


def _rows(sheet: Any, name: str) -> Rows:
    def rows() -> Iterator[tuple[str, list[Any]]]:
        if not sheet.height:
            return
        with _failure_reported(name):
            # A cell that is merged downwards, as a model's name often is, holds for all its rows.
            merged: dict[int, list[tuple[int, int]]] = defaultdict(list)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                merged[top + 1].append((left - sheet.start[1], bottom + 1))
            carried: dict[int, tuple[Any, int]] = {}
            for number, row in enumerate(sheet.iter_rows(), 1):
                for column, last in merged.get(number, ()):
                    if 0 <= column < len(row):
                        carried[column] = row[column], last
                if row.count("") == len(row):
                    continue
                for column, (cell, last) in carried.items():
                    if number <= last:
                        row[column] = cell
                cells = [cell if isinstance(cell, str) else _typed(cell) for cell in row]
                if max(map(len, cells), default=0) > limits.LONGEST_CELL:
                    raise InputError(f"{name}, row {number}: {limits.TOO_LONG}")
                if any(map(str.strip, cells)):
                    yield f"row {number}", cells

    return rows


def _typed(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return as_text(cell)


@contextmanager
def _failure_reported(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in the Rust library is not even an Exception.
        raise InputError(
            f"{name} cannot be read as a spreadsheet: {error}. If it opens in a spreadsheet "
            "program, save it again as xlsx without a password."
        ) from error


def _check_archive(path: Path, name: str) -> list[Note]:
    """Refuse what would exhaust the memory, which ends the process before any error is raised."""
    error_cells: list[str] = []
    with damage_reported(name), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        unpacked = sum(member.file_size for member in members)
        limits.check_unpacked(name, path.stat().st_size, unpacked, limits.LARGEST_WHOLE_FILE)
        for member in members:
            rows = columns = filled = 0
            for xml in _whole_tags(archive, member):
                found = _CELL.findall(xml)
                rows = max([rows, *(int(row[:20]) for _, row in found)])
                columns = max([columns, *map(_column_number, {letters for letters, _ in found})])
                if rows * columns > limits.MOST_SHEET_CELLS or _COUNT.search(xml):
                    raise InputError(
                        f"{name}: A sheet spans more than {limits.MOST_SHEET_CELLS:,} cells, which "
                        "is the limit. Delete stray cells far from the table, or save it as CSV."
                    )
                filled += len(found)
                for tag in _ERROR_CELL.findall(xml) if b't="e"' in xml else ():
                    error_cells += [(a + b).decode() for a, b in _CELL.findall(tag)]
            if rows * columns > max(limits.MOST_SPARSE_CELLS, filled * 1000):
                raise InputError(
                    f"{name}: A sheet has only {filled:,} cells, yet reaches to row {rows:,} and "
                    f"column {columns:,}. Delete stray cells far from the table (Ctrl+End goes to "
                    "the last), or save it as CSV."
                )
    if not error_cells:
        return []
    return [
        f"{name}: Cells with a formula error such as #NAME? were read as empty "
        f"({len(error_cells):,}, from {error_cells[0]} on). A spreadsheet takes text that starts "
        "with =, + or - for a formula."
    ]


def _whole_tags(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield a member's XML in pieces that do not end inside a tag."""
    rest = b""
    with archive.open(member) as file:
        while chunk := file.read(limits.MIB):
            xml, bracket, tail = (rest + chunk).rpartition(b">")
            rest = tail[-1000:]
            yield xml + bracket


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper()[:8]:
        number = number * 26 + letter - ord("A") + 1
    return number

"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from db.errors import InputError
from judgedrift.imports.formats.encoding import Encoding
from judgedrift.imports.formats.grid import TOP_ROWS, find_header, with_header
from judgedrift.imports.limits import LONGEST_CELL, LONGEST_LINE, MIB, TOO_LONG
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.table import FileTable

_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


def open_delimited(path: Path, name: str, encoding: Encoding, options: ImportOptions) -> FileTable:
    csv.field_size_limit(LONGEST_CELL)
    with encoding.open(path) as file:
        head = file.read(MIB)
    declared = _DECLARED.match(head)
    head = head[declared.end() :] if declared else head
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda s: _fit(head, s, options))
    top = _top_rows(head, separator)
    header = top[find_header(top, options)[0]] if top else []
    dialect: dict[str, Any] = {
        "delimiter": separator,
        "skipinitialspace": len(header) > 1 and all(cell[:1] == " " for cell in header[1:]),
    }
    if separator == "\t" and _has_plain_quotes(path, encoding):
        dialect["quoting"] = csv.QUOTE_NONE

    def rows() -> Iterator[tuple[str, list[Any]]]:
        with encoding.open(path) as file:
            lines, line = iter(partial(file.readline, LONGEST_LINE), ""), 1
            reader = csv.reader(lines, strict=True, **dialect)
            try:
                for row, cells in enumerate(reader, 1):
                    is_row = any(map(str.strip, cells)) and cells != ["\x1a"]
                    if is_row and (row > 1 or not declared):
                        yield f"line {line}" if row == line else f"row {row} (line {line})", cells
                    line = reader.line_num + 1
            except csv.Error as error:
                cause = _explain(error, line, reader.line_num)
                raise InputError(f"{name}, line {line}: {cause}") from error

    words = f"CSV with {_SEPARATORS.get(separator, repr(separator))}, {encoding.title}"
    return with_header(FileTable(name, "csv", description=words), rows, options)


def _top_rows(head: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader((line[0] for line in _LINE.finditer(head)), delimiter=separator)
        rows.extend(islice((row for row in reader if any(map(str.strip, row))), TOP_ROWS))
    return rows


def _fit(head: str, separator: str, options: ImportOptions) -> tuple[int, int, int]:
    rows = _top_rows(head, separator)
    if not rows:
        return 0, 0, 0
    place, known = find_header(rows, options)
    width = len(rows[place])
    if width < 2:
        return min(known, 1), known * TOP_ROWS, 1
    return known, sum(len(row) == width for row in rows[place:]) * TOP_ROWS // len(rows), width


def _has_plain_quotes(path: Path, encoding: Encoding) -> bool:
    """Tell whether a TSV file is one row a line with no quoting, where quotes are just text."""
    width, stray = 0, False
    with encoding.open(path) as file:
        for line in file:
            cells = line.rstrip("\r\n").split("\t")
            if len(cells) == 1 and not (width and cells[0]):
                continue
            if len(cells) != (width := width or len(cells)):
                return False
            stray = stray or any(c[:1] == '"' and not _QUOTED_CELL.fullmatch(c) for c in cells)
    return stray and not _is_well_quoted(path, encoding, width)


def _is_well_quoted(path: Path, encoding: Encoding, width: int) -> bool:
    with encoding.open(path) as file:
        try:
            rows = csv.reader(file, delimiter="\t", strict=True)
            return all(len(row) in (0, 1, width) for row in rows)
        except csv.Error:
            return False


def _explain(error: csv.Error, first_line: int, last_line: int) -> str:
    if "field limit" in str(error):
        return f"{TOO_LONG} Is a quote never closed?"
    if "end of data" in str(error):
        return "A quote opens in this row and is never closed. Close it, or remove it."
    where = "" if last_line == first_line else f" on line {last_line}"
    return (
        f"A quote opens in this row, and text follows the quote that closes it{where}. Close the "
        'first where its cell ends, and write a quote inside a quoted cell as two ("").'
    )

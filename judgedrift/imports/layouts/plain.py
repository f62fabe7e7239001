"""Any table whose columns have their usual names, and chat transcripts."""

from collections.abc import Iterator

from judgedrift.imports.findings import Found
from judgedrift.imports.rows.reader import read_rows
from judgedrift.imports.rows.reading import Reading
from judgedrift.imports.table import FileTable

NAME = "table"


def recognises(table: FileTable) -> bool:
    return True


def read(table: FileTable, reading: Reading) -> Iterator[Found]:
    return read_rows(table, reading)

"""Any table whose columns have their usual names, and chat transcripts."""

from collections.abc import Iterator

from db.importing.incoming import IncomingItem
from judgedrift.imports.reading import Reading
from judgedrift.imports.rows.reader import read_rows
from judgedrift.imports.table import FileTable

NAME = "table"


def recognises(table: FileTable) -> bool:
    return True


def read(table: FileTable, reading: Reading) -> Iterator[IncomingItem]:
    return read_rows(table, reading)

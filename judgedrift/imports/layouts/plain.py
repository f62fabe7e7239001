"""Any table whose columns have their usual names, and chat transcripts."""

from collections.abc import Iterator

from db.importing.incoming import IncomingItem
from judgedrift.imports.reading import Reading
from judgedrift.imports.rows.reader import read_rows
from judgedrift.imports.table import Table

NAME = "table"


def recognises(table: Table) -> bool:
    return True


def read(table: Table, reading: Reading) -> Iterator[IncomingItem]:
    return read_rows(table, reading)

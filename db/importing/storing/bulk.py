"""Write many rows at once through the driver. Values must be in their stored form."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain, repeat
from typing import Any

from sqlalchemy import Dialect, Table, exc, text
from sqlmodel import Session, SQLModel

from db.chunks import chunks
from db.tables import Annotation

Rows = Sequence[tuple[Any, ...]]
# SQLite sets up a table's checks anew for each statement, which costs more than a row does.
_ROWS_A_STATEMENT = 200


def table_of(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def time_writer(dialect: Dialect) -> Callable[[datetime | None], Any]:
    """Return the function that turns a time into the form in which this database stores it."""
    column_type = table_of(Annotation).c.created_at.type
    return column_type.dialect_impl(dialect).bind_processor(dialect) or (lambda moment: moment)


def insert_rows(session: Session, model: type[SQLModel], columns: Mapping[str, Any]) -> None:
    """Insert rows. A list or a tuple is a column, and any other value holds for every row."""
    varying = {name: its for name, its in columns.items() if isinstance(its, list | tuple)}
    shared = {name: value for name, value in columns.items() if name not in varying}
    with _cursor(session) as cursor:
        if isinstance(cursor, sqlite3.Cursor):
            _insert_into_sqlite(cursor, str(model.__tablename__), varying, shared)
            return
        with cursor.copy(f"COPY {model.__tablename__} {_names(varying | shared)} FROM STDIN") as to:
            for row in zip(*varying.values(), *map(repeat, shared.values()), strict=False):
                to.write_row(row)


def _insert_into_sqlite(
    cursor: sqlite3.Cursor, table: str, varying: dict[str, Any], shared: dict[str, Any]
) -> None:
    """Insert many rows a statement, and bind only once the values that all of them have.

    `benchmarks.importing` measures what this gains over `executemany`.
    """
    for name, column in list(varying.items())[1:]:
        if column.count(column[0]) == len(column):
            shared[name] = varying.pop(name)[0]
    insert = f"INSERT OR FAIL INTO {table} {_names(varying | shared)} SELECT *{', ?' * len(shared)}"
    values, width = list(chain.from_iterable(zip(*varying.values(), strict=True))), len(varying)
    for some in chunks(values, _ROWS_A_STATEMENT * width):
        rows = ", ".join([f"({', '.join('?' * width)})"] * (len(some) // width))
        cursor.execute(f"{insert} FROM (VALUES {rows})", [*shared.values(), *some])


def _names(columns: Mapping[str, Any]) -> str:
    return "({})".format(", ".join(f'"{name}"' for name in columns))


def update_rows(
    session: Session, model: type[SQLModel], columns: Sequence[str], rows: Rows
) -> None:
    """Update these columns. Each row holds their values, and last its primary key."""
    [key] = table_of(model).primary_key.columns.keys()
    if not rows:
        return
    with _cursor(session) as cursor:
        mark = "?" if isinstance(cursor, sqlite3.Cursor) else "%s"
        changes = ", ".join(f'"{name}" = {mark}' for name in columns)
        cursor.executemany(f"UPDATE {model.__tablename__} SET {changes} WHERE {key} = {mark}", rows)


def new_item_ids(session: Session, count: int) -> Sequence[int]:
    """Reserve ids for items that this transaction goes on to insert."""
    connection = session.connection()
    if connection.dialect.name == "sqlite":
        last = connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = 'item'")) or 0
        return range(last + 1, last + 1 + count)
    query = "SELECT nextval(pg_get_serial_sequence('item', 'id')) FROM generate_series(1, :count)"
    return connection.scalars(text(query), {"count": count}).all()


@contextmanager
def _cursor(session: Session) -> Iterator[Any]:
    session.flush()
    connection = session.connection()
    driver = connection.dialect.loaded_dbapi
    cursor = connection.connection.cursor()
    try:
        yield cursor
    except (driver.OperationalError, driver.InterfaceError) as error:
        # As SQLAlchemy would raise it, so that a full disk is told to the user.
        raise exc.OperationalError(None, None, error) from error
    finally:
        cursor.close()

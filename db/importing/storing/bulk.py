"""Write many rows at once through the driver. Values must be in their stored form."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from typing import Any

from sqlalchemy import Dialect, Table, exc, text
from sqlmodel import Session, SQLModel

from db.tables import Annotation, Item

Rows = Sequence[tuple[Any, ...]]
# SQLite sets up a table's checks anew for each statement, which costs more than a row does.
_ROWS_A_STATEMENT = 100


def table_of(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def time_writer(dialect: Dialect) -> Callable[[datetime | None], Any]:
    """Return the function that turns a time into the form in which this database stores it."""
    column_type = table_of(Annotation).c.created_at.type
    return column_type.dialect_impl(dialect).bind_processor(dialect) or (lambda moment: moment)


def insert_rows(
    session: Session, model: type[SQLModel], columns: Sequence[str], rows: Rows
) -> None:
    if not rows:
        return
    names = [f'"{name}"' for name in columns]
    target = f"{model.__tablename__} ({', '.join(names)})"
    with _cursor(session) as cursor:
        if isinstance(cursor, sqlite3.Cursor):
            _insert_into_sqlite(cursor, target, rows)
            return
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _insert_into_sqlite(cursor: sqlite3.Cursor, target: str, rows: Rows) -> None:
    """Insert many rows a statement, with constant columns written out and not bound.

    `benchmarks.importing` measures what this gains over `executemany`.
    """
    marks, bound = [], []
    for column in zip(*rows, strict=True):
        first = column[0]
        if (first is None or isinstance(first, int)) and column.count(first) == len(column):
            marks.append("NULL" if first is None else str(int(first)))
        else:
            marks.append("?")
            # The driver looks for an adapter for each bool, but not for an int.
            bound.append(list(map(int, column)) if isinstance(first, bool) else column)
    values, one = list(chain.from_iterable(zip(*bound, strict=True))), f"({', '.join(marks)})"
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        end = min(start + _ROWS_A_STATEMENT, len(rows))
        statement = f"INSERT INTO {target} VALUES {', '.join([one] * (end - start))}"
        cursor.execute(statement, values[start * len(bound) : end * len(bound)])


def update_items(session: Session, columns: Sequence[str], rows: Rows) -> None:
    update_rows(session, Item, columns, "id", rows)


def update_rows(
    session: Session, model: type[SQLModel], columns: Sequence[str], key: str, rows: Rows
) -> None:
    """Update these columns. Each row holds their values, and last that of the column `key`."""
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

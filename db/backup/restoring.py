"""Fill an empty database from a backup: all of it, or nothing."""

from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, Table, exc, exists, select

from db.backup.file_format import BackupReader, Manifest, Rows, damaged, opened_backup
from db.backup.writing import Progress, stored_tables
from db.engine.database import Database
from db.engine.file_modes import keep_as_private
from db.engine.sqlite import protect_companions
from db.errors import InputError
from db.migrations.upgrade import format_of, upgrade
from db.tables.counters import raise_counters


def restore_backup(path: Path, location: str, progress: Progress | None = None) -> Manifest:
    with opened_backup(path) as backup, closing(Database(location, migrate=False)) as database:
        new_file = database.file if database.file and not database.file.exists() else None
        driver = database.engine.dialect.loaded_dbapi
        try:
            with database.rebuild() as connection:
                _clear_empty(connection, database.name)
                if database.file:
                    keep_as_private(database.file, path)
                    protect_companions(database.file)
                upgrade(connection, backup.manifest.judgedrift_backup)
                _fill(connection, backup, path, progress)
                upgrade(connection)
                if not database.is_sqlite:
                    connection.exec_driver_sql("ANALYZE")
        except (exc.StatementError, driver.Error, OverflowError) as error:
            words = str(getattr(error, "orig", error)).partition("\n")[0]
            raise damaged(path, words) from error
        finally:
            if new_file and new_file.exists() and not new_file.stat().st_size:
                new_file.unlink()
        return backup.manifest


def _clear_empty(connection: Connection, name: str) -> None:
    """Drop the tables of a database that has only been opened: they may be of a later format."""
    if format_of(connection) is None:
        return
    tables = stored_tables(connection)

    def require_empty() -> None:
        if any(connection.scalar(select(exists().select_from(table))) for table in tables):
            raise InputError(
                f"The database {name} is not empty, and a restore never overwrites or merges. "
                "Name a new file or an empty PostgreSQL database with --db."
            )

    require_empty()  # Before locking, which would hold up the people who work in it.
    if connection.dialect.name == "postgresql":
        names = ", ".join(f'"{table.name}"' for table in tables)
        connection.exec_driver_sql(f"LOCK TABLE {names}")
        require_empty()
    for table in reversed(tables):
        table.drop(connection)
    connection.exec_driver_sql("DROP TABLE alembic_version")


def _fill(
    connection: Connection, backup: BackupReader, path: Path, progress: Progress | None
) -> None:
    entries, tables = backup.manifest.tables, stored_tables(connection)
    expected = {table.name: sorted(table.columns.keys()) for table in tables}
    if expected != {name: sorted(entry.columns) for name, entry in entries.items()}:
        raise damaged(path, "its tables are not those of its format")
    done, total = 0, sum(entry.rows for entry in entries.values())
    for table in tables:
        for rows in backup.batches(table):
            _insert(connection, table, entries[table.name].columns, rows)
            done += len(rows)
            if progress:
                progress(done, total)
    raise_counters(connection, backup.manifest.counters)


def _insert(connection: Connection, table: Table, columns: list[str], rows: Rows) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(table.insert(), [dict(zip(columns, row, strict=True)) for row in rows])
        return
    # COPY is several times as quick as INSERT.
    names = ", ".join(f'"{name}"' for name in columns)
    statement = f'COPY "{table.name}" ({names}) FROM STDIN'
    with closing(connection.connection.cursor()) as cursor, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row(row)

"""How SQLite is set up, so that a commit is on disk and no writer starves."""

import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event

from db.engine.file_modes import keep_as_private

LOCK_WAIT_SECONDS = 60
_SETTINGS = {
    "synchronous": "FULL",
    "fullfsync": "ON",  # A plain fsync on macOS stops at the cache.
    "foreign_keys": "ON",
    "journal_size_limit": 64 * 2**20,
}
# A negative size of the cache is in KiB.
_SCRATCH_SETTINGS = {
    "page_size": 2**15,
    "cache_size": -(2**17),
    "synchronous": "OFF",
    "temp_store": "MEMORY",
}


def sqlite_engine(url: URL, *, is_scratch: bool = False) -> Engine:
    """Create the engine for a SQLite file.

    A scratch database is discarded after use, so it needs neither crash safety nor foreign keys.
    """
    engine = create_engine(
        url, connect_args={"timeout": LOCK_WAIT_SECONDS}, pool_size=10, max_overflow=60
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None  # `begin` below opens each transaction itself.
        for name, value in (_SCRATCH_SETTINGS if is_scratch else _SETTINGS).items():
            connection.execute(f"PRAGMA {name} = {value}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if connection.get_execution_options().get("writes"):
            # A reader that later asks for the write lock fails at once, so writers take it first.
            _when_free(driver_of(connection), "BEGIN IMMEDIATE")
        else:
            driver_of(connection).execute("BEGIN")

    return engine


def driver_of(connection: Connection) -> sqlite3.Connection:
    """Return the `sqlite3` connection behind SQLAlchemy's."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


def use_write_ahead_log(engine: Engine) -> None:
    """Turn on the write-ahead log, so that readers and the writer never wait for each other."""
    with engine.connect() as connection:
        _when_free(driver_of(connection), "PRAGMA journal_mode = WAL")


def free_bytes(engine: Engine, file: Path) -> int:
    """Return how much the database can still take: its disk's free space and its free pages."""
    with engine.connect() as connection:
        pages = "SELECT * FROM pragma_freelist_count(), pragma_page_size()"
        count, size = driver_of(connection).execute(pages).fetchone()
    return shutil.disk_usage(file).free + int(count * size)


def empty_log(engine: Engine) -> None:
    """Move the write-ahead log into the database and give its space back, if it can now."""
    with engine.connect() as connection, suppress(sqlite3.OperationalError):
        driver = driver_of(connection)
        # While it waits for a long reader, nobody can save a label.
        driver.execute("PRAGMA busy_timeout = 1000")
        try:
            driver.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            driver.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")


def companions_of(file: Path) -> list[Path]:
    """Return the files beside a database in which SQLite keeps its latest changes."""
    return [file.with_name(file.name + end) for end in ("-wal", "-shm", "-journal")]


def protect_companions(file: Path) -> None:
    """Make those files as private as the database. SQLite does so only when it creates them."""
    for companion in companions_of(Path(os.path.realpath(file))):
        keep_as_private(companion, file)


def copy_file(source: Path, target: Path) -> None:
    """Copy a database with all that has been committed. The copy appears whole or not at all."""
    draft = target.with_name(f"{source.name}.partial")
    try:
        draft.unlink(missing_ok=True)
        draft.touch(source.stat().st_mode & 0o777)
        keep_as_private(draft, source)
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(draft)) as new:
            old.backup(new)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _when_free(connection: sqlite3.Connection, statement: str) -> None:
    """Run a statement as soon as the lock is free.

    SQLite's own wait looks only every 100 ms, and so misses the gaps that an import leaves.
    """
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                connection.execute(statement)
                return
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if not is_busy or time.monotonic() > deadline:
                    raise
            time.sleep(0.001)
    finally:
        connection.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")

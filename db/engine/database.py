"""Open the database that --db names, migrate it, and run transactions on it."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock

from sqlalchemy import URL, Connection, Engine, exc, make_url
from sqlmodel import Session

from db.engine import sqlite
from db.engine.postgresql import postgresql_engine
from db.errors import InputError, JudgedriftError, NoDatabaseError, Option, StorageError
from db.migrations.upgrade import format_of, known_formats, upgrade

# PostgreSQL's error codes.
_READ_ONLY, _NOT_PERMITTED, _DISK_FULL, _LOCKED = "25006", "42501", "53100", "55P03"
_DAMAGED = ("XX001", "XX002")
_LOG_AGAIN_SECONDS = 60
SCRATCH_FILE = "judgedrift-scratch.db"
_log = logging.getLogger(__name__)


class Database:
    """A SQLite file or a PostgreSQL database, migrated and ready. Threads may share it."""

    def __init__(self, location: str | Path, *, create: bool = True, migrate: bool = True) -> None:
        url = parse_location(str(location))
        self.file = file_of(url)
        self.is_sqlite = self.file is not None
        # It is gone after one piece of work, so advice about its future is of no use.
        self.is_scratch = self.file is not None and self.file.name == SCRATCH_FILE
        self.name = name_of(str(location))
        # Opens the same database from another process or folder.
        self.url = url.render_as_string(hide_password=False)
        self._turn = Lock()
        self._is_ready, self._logged = False, ("", 0.0)
        if self.file:
            check_path(self.file, self.name, create)
            sqlite.protect_companions(self.file)
            self.engine = sqlite.sqlite_engine(url, is_scratch=self.is_scratch)
            self._reader: Engine = self.engine
            self._writer: Engine = self.engine.execution_options(writes=True)
        else:
            self.engine = postgresql_engine(url)
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
            self._writer = self.engine
        try:
            if migrate:
                self._migrate()
                self._is_ready = True
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Open one consistent snapshot, which blocks no writer."""
        with self._faults_explained(), Session(self._reader, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Open a transaction that is on disk when the block ends. Other writers wait for it."""
        with (
            self._in_turn() if self.is_sqlite else nullcontext(),
            self._faults_explained(),
            Session(self._writer, expire_on_commit=False) as session,
        ):
            yield session
            session.commit()

    @contextmanager
    def rebuild(self) -> Iterator[Connection]:
        """Open a transaction that may create and drop tables. Only one runs at a time."""
        with self._faults_explained(), self._writer.connect() as connection:
            if self.is_sqlite:
                # Altering a table drops the old one, and that would cascade to every label.
                sqlite.driver_of(connection).execute("PRAGMA foreign_keys = OFF")
            try:
                with connection.begin():
                    if not self.is_sqlite:
                        connection.exec_driver_sql(
                            "SET LOCAL lock_timeout = 0; "
                            "SELECT pg_advisory_xact_lock(hashtext('judgedrift upgrade'))"
                        )
                    yield connection
                    if self.is_sqlite:
                        _require_whole(connection)
            finally:
                connection.invalidate()  # Its settings must not serve ordinary work.

    def require_room(self, size: int) -> None:
        """Raise unless about so many more bytes fit. On a full disk, nobody could save a label."""
        if self.file and (free := sqlite.free_bytes(self.engine, self.file)) < size:
            raise StorageError(
                f"This needs about {size / 10**6:,.0f} MB, and the database's disk has only "
                f"{free / 10**6:,.0f} MB free. Nothing was stored: free some space, and try again."
            )

    def free_log_space(self) -> None:
        """Give back the disk space that a large write took for SQLite's log."""
        if self.file:
            sqlite.empty_log(self.engine)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """Queue this process's writers, since SQLite itself serves waiting writers in no order."""
        if not self._turn.acquire(timeout=sqlite.LOCK_WAIT_SECONDS):
            raise self._too_busy()
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def _faults_explained(self) -> Iterator[None]:
        try:
            yield
        except exc.TimeoutError as error:
            raise self._too_busy() from error
        except (exc.DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            if explained := self._explain(getattr(error, "orig", error)):
                raise explained from error
            raise

    def _explain(self, fault: Exception) -> JudgedriftError | None:
        """Return a driver's error in the user's words, or None if the statement is at fault."""
        driver = self.engine.dialect.loaded_dbapi
        code = getattr(fault, "sqlite_errorcode", 0) & 0xFF
        state = getattr(fault, "sqlstate", None) or ""
        words = str(fault).partition("\n")[0].rstrip(".")
        if code == sqlite3.SQLITE_NOTADB:
            return InputError(f"{self.name} is not a Judgedrift database: {words}.")
        if code == sqlite3.SQLITE_CORRUPT or state in _DAMAGED:
            return self._fault("is damaged. Restore a backup", words)
        if code == sqlite3.SQLITE_BUSY or state == _LOCKED:
            return self._too_busy()
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) or state == _DISK_FULL:
            return self._fault("cannot be written: its disk is full or failing", words)
        if code == sqlite3.SQLITE_READONLY or state == _READ_ONLY:
            return self._fault("is read-only", words)
        if state == _NOT_PERMITTED:
            return self._fault("refuses this user. Make them the database's owner", words)
        if isinstance(fault, driver.OperationalError | driver.InterfaceError):
            lost = code == sqlite3.SQLITE_CANTOPEN or not (code or state)
            return self._fault("cannot be reached" if lost else "has failed", words)
        return None

    def _fault(self, what: str, detail: str) -> StorageError:
        if not self._is_ready:
            return StorageError(f"The database {self.name} {what}. The cause: {detail}.")
        # From here on anyone at a browser may read the message, so addresses go to the log.
        if detail != self._logged[0] or time.monotonic() > self._logged[1] + _LOG_AGAIN_SECONDS:
            self._logged = detail, time.monotonic()
            _log.error("%s: %s", self.name, detail)
        return StorageError(f"The database {what}.")

    def _too_busy(self) -> StorageError:
        return self._fault("is too busy to answer", "a lock or a connection was not freed in time")

    def _migrate(self) -> None:
        with self.read() as session:
            found = format_of(session.connection())
        if self.is_sqlite:
            # Only now, since it rewrites the file's header, and the file might not have been ours.
            with self._faults_explained():
                sqlite.use_write_ahead_log(self.engine)
        newest = known_formats()[-1]
        if found == newest:
            return
        with self.rebuild() as connection:
            found = format_of(connection)  # Another process may have been first.
            if found and found != newest and self.file:
                self._keep_copy(self.file, found)
            upgrade(connection)

    def _keep_copy(self, file: Path, found: str) -> None:
        stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
        copy = file.with_name(f"{file.stem}.format-{found}.{stamp}{file.suffix}")
        try:
            sqlite.copy_file(file, copy)
        except (OSError, sqlite3.OperationalError) as error:
            raise StorageError(
                f"{self.name} needs an upgrade, but no copy could be made beside it first: "
                f"{error}. It is unchanged. Make room for a copy, and try again."
            ) from error
        _log.warning("Upgrading %s. The old one is %s.", self.name, copy)


def _require_whole(connection: Connection) -> None:
    if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise InputError(
            f"A row of the table {broken[0]} refers to a missing {broken[2]}, "
            "so nothing was changed."
        )


def parse_location(location: str) -> URL:
    """Return the URL for a file's path, or for a SQLite or PostgreSQL URL."""
    if "://" not in location:
        return URL.create("sqlite", database=str(Path(location).expanduser().absolute()))
    try:
        url = make_url(location)
    except (exc.ArgumentError, ValueError) as error:
        raise InputError(
            "The database URL cannot be read. Use postgresql://USER@HOST/NAME."
        ) from error
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite":
        return parse_location(url.database or "")
    raise InputError(
        f"{url.drivername}:// databases are not supported. Use a file path or postgresql://."
    )


def file_of(url: URL) -> Path | None:
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def name_of(location: str) -> str:
    """Return what messages call a database. It never holds a password."""
    if "://" not in location:
        return location
    url = parse_location(location)
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string()


def check_path(path: Path, name: str, create: bool) -> None:
    if path.is_dir():
        raise InputError(f"The database must be a file, but {name!r} is a folder.")
    if not path.exists() and not create:
        raise NoDatabaseError(
            f"There is no database at {name}.",
            ("Import a file first, or name another with ", Option("db"), "."),
        )
    if not path.parent.is_dir():
        raise InputError(f"The database {name} cannot be created: its folder does not exist.")

"""The backup file: a ZIP of `manifest.json` and, for each table, a JSON array a line."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel, ValidationError
from sqlalchemy import DateTime, LargeBinary, Table

from db.errors import InputError
from db.migrations.upgrade import require_known

Rows = Sequence[Sequence[Any]]

_MANIFEST = "manifest.json"
_FORMAT_KEY = "judgedrift_backup"
_BYTES_AT_ONCE = 4 * 2**20


class TableEntry(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    # The database's format.
    judgedrift_backup: str
    made_at: AwareDatetime
    studies: list[str]
    tables: dict[str, TableEntry]
    counters: dict[str, int]


class BackupWriter:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive

    def add_table(self, table: Table, batches: Iterable[Rows]) -> TableEntry:
        encode, count = json.JSONEncoder(ensure_ascii=False, default=_as_text).encode, 0
        with self._archive.open(_member(table), "w", force_zip64=True) as member:
            for rows in batches:
                member.write("".join([f"{encode(tuple(row))}\n" for row in rows]).encode())
                count += len(rows)
        return TableEntry(columns=table.columns.keys(), rows=count)

    def finish(self, manifest: Manifest) -> None:
        self._archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))


class BackupReader:
    def __init__(self, archive: ZipFile, path: Path) -> None:
        self._archive, self._path = archive, path
        with _damage_explained(path):
            if _MANIFEST not in archive.namelist():
                raise _not_a_backup(path)
            described = json.loads(archive.read(_MANIFEST))
            if not isinstance(described, dict) or _FORMAT_KEY not in described:
                raise _not_a_backup(path)
            # First, since a newer release may describe its files otherwise.
            require_known(str(described[_FORMAT_KEY]), f"The backup {path}")
            self.manifest = Manifest.model_validate(described)

    def batches(self, table: Table) -> Iterator[Rows]:
        """Yield a table's rows in batches, with the manifest's order of columns.

        Damage may show only after the last batch.
        """
        entry, count = self.manifest.tables[table.name], 0
        readers = [_reader_for(table.columns[name].type) for name in entry.columns]
        as_text = [(place, read) for place, read in enumerate(readers) if read]
        with _damage_explained(self._path), self._archive.open(_member(table)) as member:
            while lines := member.read(_BYTES_AT_ONCE) + member.readline():
                rows = json.loads(b"[" + lines.rstrip().replace(b"\n", b",") + b"]")
                for row in rows:
                    if len(row) != len(readers):
                        raise ValueError(f"a row of {table.name} has {len(row)} values")
                    for place, read in as_text:
                        if row[place] is not None:
                            row[place] = read(row[place])
                count += len(rows)
                yield rows
        if count != entry.rows:
            raise damaged(self._path, f"{table.name} has {count:,} of {entry.rows:,} rows")


@contextmanager
def new_backup(path: Path) -> Iterator[BackupWriter]:
    # Higher levels take several times as long, for a file that is a fifth smaller.
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        yield BackupWriter(archive)


@contextmanager
def opened_backup(path: Path) -> Iterator[BackupReader]:
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if start.startswith(b"SQLite format 3"):
        raise InputError(
            f"{path} is a database, not a backup. Open it with --db, or copy it elsewhere by way "
            f"of `judgedrift backup FILE --db {path}`."
        )
    if not start.startswith(b"PK"):
        raise _not_a_backup(path)
    with _damage_explained(path):
        archive = ZipFile(path)
    with archive:
        yield BackupReader(archive, path)


def require_replaceable(path: Path) -> None:
    """Raise if the path holds anything but a backup.

    `backup study.db` is easily typed for `backup --db study.db`, and must not destroy it.
    """
    if not path.is_file() or not path.stat().st_size:
        return
    with suppress(BadZipFile, OSError), ZipFile(path) as archive:
        if {_MANIFEST, "annotation.jsonl"} <= set(archive.namelist()):
            return
    raise InputError(
        f"{path} exists and is not a backup, so it is not replaced. FILE is the file to write, "
        "and --db is the database to back up."
    )


def damaged(path: Path, how: str) -> InputError:
    """Return the error for a damaged backup. `how` says what is wrong with it."""
    return InputError(f"The backup {path} is damaged ({how}). Nothing was restored: use another.")


@contextmanager
def _damage_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise damaged(path, "its manifest is incomplete") from error
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise damaged(path, "it is cut short, or fails its checksum") from error
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(path, str(error.args[0])) from error


def _not_a_backup(path: Path) -> InputError:
    return InputError(f"{path} is not a file that `judgedrift backup` wrote.")


def _member(table: Table) -> str:
    return f"{table.name}.jsonl"


def _as_text(value: datetime | bytes) -> str:
    if isinstance(value, datetime):
        # SQLite stores UTC without saying so.
        return (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    return b64encode(value).decode()


def _reader_for(column_type: object) -> Callable[[str], Any] | None:
    if isinstance(column_type, DateTime):
        return datetime.fromisoformat
    return b64decode if isinstance(column_type, LargeBinary) else None

"""Open a file as a table, telling its format from its content."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from db.errors import InputError
from db.importing.record import file_fingerprints
from judgedrift.imports import limits
from judgedrift.imports.formats import archives, delimited, json_text, parquet, spreadsheet
from judgedrift.imports.formats.encoding import find_encoding
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.table import FileTable


class TableSource(Protocol):
    """Something to import: a file, or a DataFrame (see `judgedrift.api.frames`)."""

    @property
    def name(self) -> str: ...
    @property
    def size(self) -> int | None:
        """In bytes, if known."""

    @property
    def folder(self) -> str | None: ...
    def opened(self, options: ImportOptions) -> AbstractContextManager[FileTable]: ...
    def fingerprints(self) -> list[str]: ...


@dataclass(frozen=True)
class Source:
    """A file to import."""

    path: Path
    # What the user calls it.
    name: str
    uploaded: bool = False

    @contextmanager
    def opened(self, options: ImportOptions) -> Iterator[FileTable]:
        with TemporaryDirectory(prefix="judgedrift-", ignore_cleanup_errors=True) as folder:
            try:
                table = _open(_unpacked(self.path, self.name, Path(folder)), self.name, options)
            except OSError as error:
                raise InputError(
                    f"{self.name} cannot be read: {error.strerror or error}."
                ) from error
            yield table

    def fingerprints(self) -> list[str]:
        """Return hashes that identify the file, so that no export or report overwrites it."""
        # A pipe has been read to its end, and to open it again would wait for ever.
        return file_fingerprints(self.path) if self.path.is_file() else []

    @property
    def size(self) -> int | None:
        return self.path.stat().st_size if self.path.is_file() else None

    @property
    def folder(self) -> str | None:
        """The name of the file's folder, or None for an upload."""
        return None if self.uploaded else self.path.absolute().parent.name


READABLE = "Judgedrift reads CSV, TSV, xlsx, Parquet, JSON, JSONL and Inspect logs, also gzipped."
_GZIP = b"\x1f\x8b"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_NOT_TABLES = {
    b"%PDF-": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format 3": "a SQLite database",
    b"ARROW1": "an Arrow file",
    b"\x80\x04\x95": "a pickle, which is not safe to open",
    b"\x80\x05\x95": "a pickle, which is not safe to open",
    b"BZh91AY": "packed with bzip2: unpack it first",
    b"\xfd7zXZ": "packed with xz: unpack it first",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard: unpack it first",
    b"version https://git-lfs": "a Git LFS pointer: `git lfs pull` fetches the file itself",
    b"<!DOCTYPE": "a web page, not the file that the page shows",
    b"<!doctype": "a web page, not the file that the page shows",
    b"<html": "a web page, not the file that the page shows",
}


def _open(path: Path, name: str, options: ImportOptions) -> FileTable:
    limits.check_size(name, path.stat().st_size, limits.LARGEST_FILE)
    start = _start(path)
    for magic, what in _NOT_TABLES.items():
        if start.lstrip().startswith(magic):
            raise InputError(f"{name} is {what}. {READABLE}")
    if start.startswith(b"PAR1") and not start[4:5].isalnum():
        return parquet.open_parquet(path, name)
    if start.startswith(_OLD_EXCEL):
        return spreadsheet.open_workbook(path, name, options)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _open_zip(path, name, options)
    encoding = find_encoding(path, name, options.encoding)
    with encoding.open(path) as text:
        head = text.read(limits.MIB).lstrip()
    if not head:
        raise InputError(f"{name} is empty.")
    if json_text.looks_like_json(head, name):
        table = json_text.open_json(path, name, encoding, options)
    else:
        table = delimited.open_delimited(path, name, encoding, options)
    table.notes += encoding.notes(head)
    return table


def _open_zip(path: Path, name: str, options: ImportOptions) -> FileTable:
    with archives.damage_reported(name), zipfile.ZipFile(path) as archive:
        members = set(archive.namelist())
    if members & {"header.json", "_journal/start.json"}:
        return archives.open_inspect_log(path, name)
    if members & {"xl/workbook.xml", "content.xml"}:
        return spreadsheet.open_workbook(path, name, options)
    raise InputError(f"{name} is a zip archive: unpack it first. {READABLE}")


def _unpacked(path: Path, name: str, folder: Path) -> Path:
    """Return a plain file that can be read more than once, unpacking or copying it if need be."""
    if path.is_dir():
        raise InputError(f"{name} is a folder. Name the files in it, such as {path / '*.csv'}.")
    if not path.exists():
        raise InputError(f"There is no file {name}.")
    if path.is_char_device():
        raise InputError(f"{name} is a device, not a file.")
    if not path.is_file():
        with path.open("rb") as pipe, (folder / "piped").open("wb") as copy:
            while chunk := pipe.read(limits.MIB):
                copy.write(chunk)
                limits.check_size(name, copy.tell(), limits.LARGEST_FILE)
        path = folder / "piped"
    if not _start(path).startswith(_GZIP):
        return path
    with path.open("rb") as raw, gzip.open(raw) as packed, (folder / "unpacked").open("wb") as copy:
        try:
            while chunk := packed.read(limits.MIB):
                copy.write(chunk)
                limits.check_unpacked(name, raw.tell(), copy.tell())
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{name} is a damaged or incomplete gzip file: {error}.") from error
    return folder / "unpacked"


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)

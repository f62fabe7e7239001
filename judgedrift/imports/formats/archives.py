"""Zip archives, and the one that Inspect AI writes its logs in."""

import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import zstandard

from db.errors import InputError
from judgedrift.imports import limits
from judgedrift.imports.formats.json_text import parse
from judgedrift.imports.table import Cells, FileTable, Record
from judges.client.json_values import mapping, objects

# `zipfile` reads this method only from Python 3.14.
_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, struct.error)


@contextmanager
def damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{name} is damaged or incomplete: {error}.") from error


def open_inspect_log(path: Path, name: str) -> FileTable:
    """Open an Inspect log as a table, with its samples as rows and its header as the document."""
    with damage_reported(name), zipfile.ZipFile(path) as archive:
        # A sample that was run again is written again under its name, and the last one stands.
        members = {member.filename: member for member in archive.infolist()}
        unpacked = sum(member.file_size for member in members.values())
        limits.check_unpacked(name, path.stat().st_size, unpacked)
        header = _read(archive, members.get("header.json") or members["_journal/start.json"], name)
    samples = [key for key in members if key.startswith("samples/") and key.endswith(".json")]
    samples.sort(key=lambda key: re.sub(r"\d+", lambda digits: digits[0].zfill(20), key))

    def records() -> Iterator[Record]:
        with damage_reported(name), zipfile.ZipFile(path) as archive:
            for key in samples:
                sample = _read(archive, members[key], name)
                # They are most of a log's size, and little of them is read.
                sample["events"] = [
                    {key: event.get(key) for key in ("type", "output")}
                    | {"tools": bool(event.get("tools"))}
                    for event in objects(sample.get("events"))
                ]
                yield key, sample

    table = FileTable(name, "eval", description="Zip archive", document=header)
    return table.with_records(records)


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> Cells:
    where = f"{name}, {member.filename}"
    limits.check_size(where, member.file_size, limits.LARGEST_WHOLE_FILE, "")
    if member.compress_type != _ZSTANDARD:
        return mapping(parse(archive.read(member).decode(), where))
    with Path(archive.filename or "").open("rb") as file:
        file.seek(member.header_offset)
        file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
        packed = file.read(min(member.compress_size, limits.LARGEST_WHOLE_FILE))
    reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
    content = reader.read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} fails its checksum")
    return mapping(parse(content.decode(), where))

"""Know a file that was imported when it comes up again, so that nothing is written over it."""

from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from sqlmodel import col, select

from db.engine.database import Database
from db.importing.record import Record
from db.tables import Import


def marks_of(path: Path) -> list[str]:
    """One that a move or an upload keeps, and one that an edit below the header keeps."""
    with path.open("rb") as file:
        start = file.read(2**20)
    content, place = (path.stat().st_size, start), (str(path.resolve()), start[:32])
    return [sha256(ascii(mark).encode()).hexdigest()[:16] for mark in (content, place)]


def import_of_file(database: Database, path: Path) -> int | None:
    """The number of the import, in any of the database's studies, that read this file."""
    marks, status = set(marks_of(path)), path.stat()
    changed_at = datetime.fromtimestamp(status.st_mtime, UTC)
    with database.read() as session:
        imports = session.exec(select(Import).where(col(Import.finished_at).is_not(None))).all()
    for past in imports if status.st_size else ():
        record = Record.of(past)
        if marks.intersection(record.source_marks):
            return past.id
        # The first format kept only names.
        named = path.name in (Path(name.split(", sheet ")[0]).name for name in past.files)
        if not record.fingerprint and named and changed_at <= past.started_at:
            return past.id
    return None

"""A study that lasts only as long as one piece of work."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from db.access import OWNERS, Access
from db.engine import sqlite
from db.engine.database import SCRATCH_FILE, Database
from db.studies import open_study

STUDY = "audit"


@contextmanager
def scratch_study(content: bytes | None = None, question: str | None = None) -> Iterator[Access]:
    """A new one, or one that `stored_bytes` has kept."""
    with TemporaryDirectory(prefix="judgedrift-") as folder:
        path = Path(folder, SCRATCH_FILE)
        path.write_bytes(content or _empty_database())
        with closing(Database(path)) as database:
            yield open_study(database, STUDY, create=True, question=question)


@cache
def _empty_database() -> bytes:
    """Run the migrations once, since they take longer than a small audit."""
    with TemporaryDirectory(prefix="judgedrift-") as folder:
        Database(path := Path(folder, SCRATCH_FILE)).close()
        return path.read_bytes()


def stored_bytes(access: Access) -> bytes:
    with access.read(OWNERS) as session:
        return sqlite.driver_of(session.connection()).serialize()

"""A temporary study, such as the one behind `audit`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from db.access import OWNERS, Access
from db.engine import sqlite
from db.engine.database import SCRATCH_FILE, Database
from db.studies import open_study
from db.tables import Item, Verdict

STUDY = "audit"


@contextmanager
def scratch_study(content: bytes | None = None, question: str | None = None) -> Iterator[Access]:
    """Open a temporary study: an empty one, or one whose `content` is from `stored_bytes`."""
    with TemporaryDirectory(prefix="judgedrift-") as folder:
        path = Path(folder, SCRATCH_FILE)
        path.write_bytes(content or _empty_database())
        with closing(Database(path)) as database:
            yield open_study(database, STUDY, create=True, question=question)


@cache
def _empty_database() -> bytes:
    """Run the migrations once, since they take longer than a small audit.

    The study is written once and then read whole, so its large tables do without indexes.
    """
    with TemporaryDirectory(prefix="judgedrift-") as folder:
        path = Path(folder, SCRATCH_FILE)
        with closing(Database(path)) as database, database.write() as session:
            for index in (*Item.__table__.indexes, *Verdict.__table__.indexes):  # type: ignore[attr-defined]
                if index.dialect_options["sqlite"]["where"] is None:  # A partial one costs little.
                    index.drop(session.connection())
        return path.read_bytes()


def stored_bytes(access: Access) -> bytes:
    """Return a temporary study's whole database as bytes."""
    with access.read(OWNERS) as session:
        return sqlite.driver_of(session.connection()).serialize()

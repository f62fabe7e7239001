"""Let one import at a time write to a study, and delete the rows of those that never finished."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, exists
from sqlmodel import Session, SQLModel, col, delete, select

from db.access import OWNERS, Access
from db.errors import StorageError
from db.importing.record import ImportRecord
from db.tables import (
    FailedCall,
    Import,
    ImportedRow,
    Item,
    JudgeVersion,
    Model,
    Person,
    Pool,
    Verdict,
)
from db.tables.items import GIVEN_UP

_ROWS_PER_DELETE = 2000


class WritePacer:
    """Leaves the lock free between transactions, since SQLite's waiting writers do not queue."""

    def __init__(self) -> None:
        self._free_until = 0.0

    @contextmanager
    def write(self, access: Access, *, changes_figures: bool = False) -> Iterator[Session]:
        time.sleep(max(0.0, self._free_until - time.monotonic()))
        with access.write(OWNERS, changes_figures=changes_figures) as session:
            began = time.monotonic()
            yield session
        ended = time.monotonic()
        if access.database.is_sqlite and not access.database.is_scratch:
            self._free_until = ended + min((ended - began) / 3, 0.15)


class RunningImport:
    """An unfinished import that has the study to itself. Making one waits for its turn."""

    def __init__(self, access: Access, files: list[str]) -> None:
        self.access, self._pace = access, WritePacer()
        while (import_id := _take_turn(access, files)) is None:
            time.sleep(0.2)
        self.id: int = import_id
        self._alive_at = time.monotonic()

    @contextmanager
    def write(self, *, last: bool = False) -> Iterator[Session]:
        """Open a transaction and renew the lock, or raise if the lock was lost.

        The `last` one makes the import visible, so it also marks cached figures as out of date.
        """
        with self._pace.write(self.access, changes_figures=last) as session:
            record = session.get(Import, self.id)
            if record is None or not record.is_held:
                raise StorageError(
                    "This import was held up for so long that another took its place. "
                    "Nothing of it was stored: run it again."
                )
            yield session
            record.renew()
        self._alive_at = time.monotonic()

    def keep_alive(self) -> None:
        """Renew the lock during long work that writes nothing."""
        if time.monotonic() - self._alive_at > Import.PATIENCE.total_seconds() / 10:
            with self.write():
                pass

    def give_up(self) -> None:
        """Release the lock, and delete what this import has written."""
        self.access.database.free_log_space()  # If the disk is full, deleting needs that room.
        try:
            with self.access.write(OWNERS, changes_figures=False) as session:
                if (record := session.get(Import, self.id)) and record.is_held:
                    record.revoke()
            delete_abandoned_imports(self.access)
        finally:
            self.access.database.free_log_space()


def running_import(session: Session, study_id: int) -> Import | None:
    """Return the study's running import, if any. Those that have gone silent are given up."""
    unfinished = session.exec(select(Import).where(*_unfinished(study_id))).all()
    held = [record for record in unfinished if record.still_held()]
    return held[-1] if held else None


def _unfinished(study_id: int) -> list[ColumnElement[bool]]:
    return [col(Import.study_id) == study_id, col(Import.finished_at).is_(None)]


def _take_turn(access: Access, files: list[str]) -> int | None:
    """Start an import and return its id, or return None if the caller must try again."""
    with access.write(OWNERS, changes_figures=False) as session:
        if running_import(session, access.study_id):
            return None
        if not session.scalar(select(exists().where(*_unfinished(access.study_id)))):
            record = Import(study_id=access.study_id, files=files, person_id=access.person_id)
            session.add(record)
            session.flush()
            return record.id
    delete_abandoned_imports(access)
    return None


def delete_abandoned_imports(access: Access) -> None:
    """Delete the rows of the study's abandoned and removed imports."""
    pace = WritePacer()
    while True:
        with pace.write(access) as session:
            running_import(session, access.study_id)  # Gives up those that have gone silent.
            given_up = select(Import).where(*_unfinished(access.study_id))
            record = session.exec(given_up.where(Import.alive_at == GIVEN_UP)).first()
            if record is None:
                return
            if not _delete_batch(session, record):
                _delete_rest(session, record)


def _delete_batch(session: Session, record: Import) -> bool:
    """Delete one batch of an import's items, rows or verdicts. Return whether there were any."""
    parts: list[tuple[Any, Any, list[Any]]] = [
        (Item, Item.id, []),
        (ImportedRow, ImportedRow.id, []),
    ]
    for judge_id in ImportRecord.of(record).judge_ids:
        parts.append((Verdict, Verdict.item_id, [Verdict.judge_id == judge_id]))
    for table, key, conditions in parts:
        some = select(key).where(table.import_id == record.id, *conditions).limit(_ROWS_PER_DELETE)
        deleting = delete(table).where(key.in_(some), *conditions)
        if session.connection().execute(deleting).rowcount:
            return True
    return False


def _delete_rest(session: Session, record: Import) -> None:
    """Delete an import's record, failed calls and judges, and whatever only it referred to."""
    named = ImportRecord.of(record)
    others = session.exec(select(Import).where(Import.id != record.id)).all()
    session.exec(delete(FailedCall).where(col(FailedCall.import_id) == record.id))
    session.exec(delete(JudgeVersion).where(col(JudgeVersion.import_id) == record.id))
    # An import that is still running may have named a pool and not yet put anything in it.
    reserved = [ImportRecord.of(other).pool_ids for other in others if other.finished_at is None]
    pool_ids = set(named.pool_ids).difference(*reserved)
    pools = session.exec(select(Pool).where(col(Pool.id).in_(pool_ids)))
    for pool_id, model_id in [(pool.id, pool.model_id) for pool in pools]:
        _delete_if_unused(session, Pool, pool_id)
        _delete_if_unused(session, Model, model_id)
    for person_id in set(named.person_ids).difference(
        *(ImportRecord.of(o).person_ids for o in others)
    ):
        _delete_if_unused(session, Person, person_id)
    session.delete(record)


def _delete_if_unused(session: Session, model: type[Pool | Model | Person], row_id: int) -> None:
    for table in SQLModel.metadata.tables.values():
        for key in table.foreign_keys:
            refers = key.column.table.name == model.__tablename__
            if refers and session.scalar(select(exists().where(key.parent == row_id))):
                return
    session.exec(delete(model).where(col(model.id) == row_id))

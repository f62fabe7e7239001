"""Write everything in a database to one file, while people go on working."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, func
from sqlmodel import Session, SQLModel, col, select

from db.access import OWNERS, Access
from db.backup.file_format import Manifest, Rows, new_backup
from db.engine.database import Database
from db.errors import Command, NotAllowedError
from db.migrations.upgrade import format_of
from db.tables import Study
from db.tables.columns import now
from db.tables.counters import read_counters

Progress = Callable[[int, int | None], None]

_ROWS_AT_ONCE = 1000


def write_backup(database: Database, path: Path, progress: Progress | None = None) -> Manifest:
    """Write a backup for a command. No role is checked: its user can read the database anyway."""
    if not database.is_sqlite:  # A password guards it, and no file's mode says who else may read.
        path.touch()
        with suppress(OSError):  # Some file systems keep no modes.
            path.chmod(0o600)
    with database.read() as session:
        return _write(session, path, progress)


def write_backup_as(
    held: Sequence[Access], path: Path, progress: Progress | None = None
) -> Manifest:
    """Write a backup for someone in the browser, whose accesses must own every study.

    The caller then records a disclosure in each of `owned_studies`.
    """
    with held[0].database.read() as session:
        _own_all(session, held)  # In the backup's snapshot, so no new study slips in.
        return _write(session, path, progress)


def owned_studies(held: Sequence[Access]) -> dict[str, Access]:
    """Return an owner's access to each study, by its name. Raise unless `held` owns them all."""
    with held[0].database.read() as session:
        return _own_all(session, held)


def stored_tables(connection: Connection, names: list[str] | None = None) -> list[Table]:
    """Return the tables as the database has them, each after those that it refers to."""
    metadata = MetaData()
    metadata.reflect(connection, only=names)
    return [table for table in metadata.sorted_tables if table.name != "alembic_version"]


def _own_all(session: Session, held: Sequence[Access]) -> dict[str, Access]:
    # A person's role elsewhere proves nothing: an owner can invite any name, and sign in as it.
    by_study = {access.study_id: access for access in held}
    # In local mode, whoever is at the machine owns every study.
    local = held[0] if held[0].sign_in_id is None else None
    owned = {}
    for study in session.exec(select(Study).order_by(col(Study.id))):
        access = replace(local, study_id=study.id) if local else by_study.get(study.id)
        if access is None or access.role not in OWNERS:
            raise NotAllowedError(
                "A backup holds every study in the database, so you must be signed in as an owner "
                "of them all.",
                ("Whoever runs the server can use ", Command("backup", "FILE"), "."),
            )
        with access.read(OWNERS):  # The sign-in may have ended since.
            owned[study.name] = access
    return owned


def _write(session: Session, path: Path, progress: Progress | None) -> Manifest:
    connection = session.connection()
    tables = stored_tables(connection, list(SQLModel.metadata.tables))
    total = sum(session.exec(select(func.count()).select_from(table)).one() for table in tables)
    done = 0

    def batches(table: Table) -> Iterator[Rows]:
        nonlocal done
        query = table.select().order_by(*table.primary_key)
        with connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as result:
            for rows in result.partitions():
                yield rows
                done += len(rows)
                if progress:
                    progress(done, total)

    with new_backup(path) as backup:
        manifest = Manifest(
            judgedrift_backup=str(format_of(connection)),
            made_at=now(),
            studies=list(session.exec(select(Study.name).order_by(col(Study.id)))),
            tables={table.name: backup.add_table(table, batches(table)) for table in tables},
            counters=read_counters(connection),
        )
        backup.finish(manifest)
    return manifest

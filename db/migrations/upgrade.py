"""Bring a database to the format that this release uses."""

from pathlib import Path
from threading import Lock

from sqlalchemy import Connection, inspect, text
from sqlmodel import Session, select

from db.errors import InputError, Option
from db.languages.stored import work_out_languages
from db.tables import Study
from db.tables.counters import raise_counters, read_counters

FOLDER = Path(__file__).parent
# Alembic keeps the migration in hand in a global.
_migrating = Lock()


def known_formats() -> list[str]:
    """Return the formats' ids, the oldest first. Each starts its migration's file name."""
    return sorted(path.name.split("_")[0] for path in (FOLDER / "versions").glob("[0-9]*.py"))


def format_of(connection: Connection) -> str | None:
    """Return a database's format, or None if it is empty. Raise if it is not ours or is newer."""
    tables = inspect(connection).get_table_names()
    if not tables:
        return None
    if not {"alembic_version", "study", "annotation"} <= set(tables):
        raise InputError(
            "This database holds another program's tables.",
            ("Name another with ", Option("db"), "."),
        )
    found = str(connection.scalar(text("SELECT version_num FROM alembic_version")))
    require_known(found, "This database")
    return found


def require_known(found: str, subject: str) -> None:
    if found not in known_formats():
        raise InputError(
            f"{subject} has format {found}, from a newer Judgedrift; this one reads up to "
            f"{known_formats()[-1]}. Upgrade Judgedrift to open it."
        )


def upgrade(connection: Connection, to: str = "head") -> None:
    """Run the migrations in the caller's transaction, which must be from `Database.rebuild`."""
    # Alembic and NumPy are slow to import, and nearly every start has nothing to migrate.
    from alembic import command
    from alembic.config import Config

    from db.clusters import update_clusters

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    # SQLite alters a table by copying its rows to a new one, which forgets the deleted ids.
    counters, before = read_counters(connection), format_of(connection)
    with _migrating:
        command.upgrade(config, to)
    raise_counters(connection, counters)
    # This release's own code needs this release's tables, so it is no part of a migration.
    if before == "0001" and to == "head":
        work_out_languages(connection)
    if before in ("0001", "0002") and to == "head":
        with Session(connection) as session:
            for study_id in session.exec(select(Study.id)).all():
                update_clusters(session, study_id)

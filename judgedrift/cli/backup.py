"""`judgedrift backup` and `judgedrift restore`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import InputError
from judgedrift.cli.common import DbOption, progress_bar, say, warn
from judgedrift.defaults import DEFAULT_DATABASE

if TYPE_CHECKING:
    from db.backup.file_format import Manifest

# Every command takes --study, but these two are about the whole database.
IgnoredStudy = Annotated[str | None, typer.Option("--study", hidden=True)]


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it: a ZIP file.")],
    db: DbOption = DEFAULT_DATABASE,
    study: IgnoredStudy = None,
) -> None:
    """Write the whole database, with every study, to one file. People can go on working."""
    from db.backup.file_format import require_replaceable
    from db.backup.writing import write_backup
    from db.engine.database import Database
    from db.studies import list_studies
    from exports.files import replacing

    with (
        closing(Database(db, create=False)) as database,
        replacing(file, database) as draft,
        progress_bar("Backing up") as progress,
    ):
        require_replaceable(file.expanduser())
        if not list_studies(database):  # A mistyped --db must not replace a good backup.
            raise InputError(f"{database.name} has no study to back up. Name another with --db.")
        manifest = write_backup(database, draft, progress)
    say(f"Wrote {file}. It holds everything in {database.name}: {_contents(manifest)}.")
    _note_study(study)


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `backup` wrote.")],
    db: DbOption = DEFAULT_DATABASE,
    study: IgnoredStudy = None,
) -> None:
    """Fill a new SQLite file or an empty PostgreSQL database from a backup."""
    from db.backup.restoring import restore_backup
    from db.engine.database import name_of

    with progress_bar("Restoring") as progress:
        manifest = restore_backup(file.expanduser(), db, progress)
    made = f"{manifest.made_at:%Y-%m-%d %H:%M} UTC"
    say(f"Restored the backup of {made} into {name_of(db)}: {_contents(manifest)}.")
    _note_study(study)


def _contents(manifest: "Manifest") -> str:
    from exports.formatting import counted

    counts = [
        counted(manifest.tables[table].rows, table) for table in ("item", "annotation", "verdict")
    ]
    studies = "the study" if len(manifest.studies) == 1 else "the studies"
    return f"{studies} {', '.join(manifest.studies)} ({', '.join(counts)})"


def _note_study(study: str | None) -> None:
    if study is not None:
        warn("A backup always holds every study, so --study had no effect.")

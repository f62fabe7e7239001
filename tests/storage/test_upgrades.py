import lzma
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlmodel import SQLModel

from db.backup.restoring import restore_backup
from db.errors import InputError, StorageError
from db.migrations.upgrade import format_of, known_formats
from db.studies import open_study
from db.tables import ItemText
from db.tables.counters import read_counters
from tests.storage.freeze import FROZEN
from tests.storage.full_database import AWKWARD, contents, fingerprints
from tests.storage.rules import broken_rules
from tests.support.environment import ROOT
from tests.support.studies import join, label_queue, rows

NEWEST = known_formats()[-1]
# Says when it is ready, and opens the database on a word, so that several do so at once.
OPEN_ON_A_WORD = """
import sys, pathlib, alembic.command, db.tables, db.migrations.upgrade as upgrade
from db.engine.database import Database
upgrade.FOLDER = pathlib.Path(sys.argv[1])
for location in sys.argv[2:]:
    print("ready", flush=True)
    input()
    Database(location).close()
"""


def thaw(released, location):
    if "://" in location:
        restore_backup(FROZEN / f"{released}.zip", location)
    else:
        Path(location).write_bytes(lzma.decompress((FROZEN / f"{released}.db.xz").read_bytes()))
    return location


def state_of(database):
    with database.read() as session:
        connection = session.connection()
        return format_of(connection), read_counters(connection), contents(database)


@pytest.mark.parametrize("released", known_formats())
@pytest.mark.slow
def test_every_released_format_opens_and_restores(released, location, place, opened):
    database = opened(thaw(released, place("sqlite")))
    restore_backup(FROZEN / f"{released}.zip", location)
    restored = opened(location)
    assert contents(database) == contents(restored)
    assert fingerprints(database) == fingerprints(restored)

    with database.read() as session:
        context = MigrationContext.configure(session.connection(), opts={"compare_type": False})
        assert compare_metadata(context, SQLModel.metadata) == []
        # Alembic neither keeps nor compares this.
        schemas = dict(session.exec(text("SELECT name, sql FROM sqlite_master")).all())
        for name, table in SQLModel.metadata.tables.items():
            wanted = table.dialect_options["sqlite"]["autoincrement"]
            assert ("AUTOINCREMENT" in schemas[name]) == wanted, name

    for each in (database, restored):
        study = open_study(each, "default")
        assert len(rows(study, ItemText, ItemText.response == AWKWARD)) == 1
        assert len(label_queue(join(study, "Eve")[0], most=3)) == 3
        assert broken_rules(study) == []


def test_an_upgrade_keeps_every_row_and_used_id(location, opened, next_release, tmp_path):
    _, counters, before = state_of(opened(thaw(NEWEST, location)))
    next_release()
    database = opened(location)
    assert state_of(database) == ("9000", counters, before)

    if database.is_sqlite:
        [copy] = tmp_path.glob(f"*.format-{NEWEST}.*")
        assert state_of(opened(copy, migrate=False)) == (NEWEST, counters, before)
        with database.read() as session:
            assert session.scalar(text("PRAGMA foreign_keys")) == 1


def test_the_copy_holds_what_was_only_in_the_log(place, opened, next_release, tmp_path):
    database = opened(location := thaw(NEWEST, place("sqlite")))
    label_queue(join(open_study(database, "default"), "Eve")[0], most=2)
    before = contents(database)
    next_release()
    opened(location)
    [copy] = tmp_path.glob("*.format-*")
    assert contents(opened(copy, migrate=False)) == before


def test_a_failed_upgrade_changes_nothing(location, opened, next_release):
    database = opened(thaw(NEWEST, location))
    before = state_of(database)
    next_release("op.execute('DELETE FROM annotation'); raise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        opened(location)
    assert state_of(database) == before


def test_an_upgrade_that_would_orphan_rows_is_undone(place, opened, next_release):
    database = opened(location := thaw(NEWEST, place("sqlite")))
    before = state_of(database)
    next_release("op.execute('DELETE FROM person')")
    with pytest.raises(InputError, match="missing person"):
        opened(location)
    assert state_of(database) == before


def test_without_a_copy_there_is_no_upgrade(place, opened, next_release):
    location = thaw(NEWEST, place("sqlite"))
    Path(f"{location}.partial").mkdir()
    next_release()
    with pytest.raises(StorageError, match="no copy could be made"):
        opened(location)
    assert state_of(opened(location, migrate=False))[0] == NEWEST


@pytest.mark.slow
@pytest.mark.postgres
def test_processes_may_open_a_new_or_old_database_at_once(place, opened, next_release, tmp_path):
    kinds = ("sqlite", "postgresql")
    old = [thaw(NEWEST, place(kind)) for kind in kinds]
    new = [place(kind) for kind in (*kinds, "sqlite", "sqlite")]
    before = contents(opened(old[0]))
    command = [sys.executable, "-c", OPEN_ON_A_WORD, next_release(), *old, *new]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    processes = [subprocess.Popen(command, cwd=ROOT, **pipes) for _ in range(3)]
    try:
        for _ in old + new:
            assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
            for process in processes:
                process.stdin.write("go\n")
    finally:
        for process in processes:
            process.communicate()
    assert [process.returncode for process in processes] == [0] * 3
    assert {state_of(opened(each, migrate=False))[0] for each in old + new} == {"9000"}
    assert [contents(opened(each)) for each in old] == [before] * 2
    assert len(list(tmp_path.glob("*.format-*"))) == 1

"""No file with a study's data in it is open to more people than where the data came from."""

import os
import stat
from contextlib import closing

import pytest

from db.engine.database import Database
from db.engine.sqlite import copy_file
from db.studies import open_study
from tests.support.studies import add_items

pytestmark = pytest.mark.posix


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644], ids=oct)
def test_backups_exports_reports_copies_and_restores_follow_the_database(
    study, cli, tmp_path, mode
):
    add_items(study, 2)
    study.database.file.chmod(mode)
    (tmp_path / "replaced.zip").touch(0o644)
    cli("backup", "new.zip")
    cli("backup", "replaced.zip")
    cli("export", "items", "--out", "items.xlsx")
    cli("report", "--out", "report.json")
    cli("restore", "new.zip", "--db", "restored.db")
    copy_file(study.database.file, tmp_path / "copy.db")
    names = ["new.zip", "replaced.zip", "items.xlsx", "report.json", "restored.db", "copy.db"]
    # The log was open before the database's mode changed.
    names += ["judgedrift.db-wal", "judgedrift.db-shm"]
    assert {name: mode_of(tmp_path / name) for name in names} == dict.fromkeys(names, mode)


def test_a_backup_of_postgresql_is_its_makers_alone(postgres_url, cli, tmp_path):
    with closing(Database(postgres_url)) as database:
        open_study(database, "default", create=True)
    cli("backup", "all.zip", "--db", postgres_url)
    assert mode_of(tmp_path / "all.zip") == 0o600

"""Naming and deleting studies, and an import for which the disk has no room."""

import shutil
from contextlib import closing

import psutil
import pytest

from db.deleting_studies import contents_of, delete_study
from db.engine.database import Database
from db.errors import InputError, StorageError
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.runs import claim_run
from db.studies import create_study, list_studies, open_study
from tests.imports.checks import row_counts
from tests.storage.full_database import fill_every_table
from tests.support.studies import add_items, join, label_queue


@pytest.mark.slow
def test_deleting_every_study_leaves_only_peoples_names_and_one_leaves_the_others(location):
    with closing(Database(location)) as database:
        fill_every_table(database)
        other = open_study(database, "another", create=True)
        add_items(other, 3)
        label_queue(*join(other, "Ada"))
        for study in list_studies(database):
            access = open_study(database, study.name)
            assert (contents_of(other).items, contents_of(other).labels) == (3, 3)
            delete_study(access, accepted=contents_of(access))
        assert {name for name, count in row_counts(other).items() if count} == {"person"}


def test_a_study_that_has_changed_or_is_at_work_is_not_deleted(study):
    seen = contents_of(study)
    add_items(study, 1)
    with pytest.raises(InputError, match="changed"):
        delete_study(study, accepted=seen)
    claim_run(study, "markers")
    with pytest.raises(InputError, match="running"):
        delete_study(study, accepted=contents_of(study))
    assert contents_of(study).items == 1


def test_the_command_deletes_items_only_by_force(study, cli):
    add_items(study, 2)
    create_study(study, "spare")
    cli("studies", "delete", "spare")
    assert "--force" in cli("studies", "delete", "default", code=2).stderr
    assert cli("studies", "list").stdout == "default: 2 items, 0 labels\n"
    cli("studies", "delete", "default", "--force")
    assert list_studies(study.database) == []


def test_names_that_differ_in_case_are_one_study(study):
    with pytest.raises(InputError, match="'default' already"):
        create_study(study, "Default")
    assert open_study(study.database, "DEFAULT", create=True).study_id == study.study_id


def many_items():
    return (IncomingItem(f"Prompt {n}", "x" * 1000) for n in range(6000))


def test_an_import_that_would_fill_the_disk_is_refused_before_it_writes(study, monkeypatch):
    usage = shutil.disk_usage(study.database.file)._replace(free=5 * 10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    before = row_counts(study)
    with pytest.raises(StorageError, match="only 5 MB free"):
        import_items(study, many_items())
    assert row_counts(study) == before
    assert len(add_items(study, 10)) == 10


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs a limit on file sizes")
def test_the_logs_space_comes_back_when_the_disk_fills_during_an_import(study):
    process = psutil.Process()
    soft, hard = process.rlimit(psutil.RLIMIT_FSIZE)

    def fill_disk(*_):
        process.rlimit(psutil.RLIMIT_FSIZE, (2 * 10**6, hard))

    try:
        with pytest.raises(StorageError, match="full"):
            import_items(study, many_items(), progress=fill_disk)
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))
    assert study.database.file.with_name("judgedrift.db-wal").stat().st_size == 0
    assert len(add_items(study, 10)) == 10

import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from db.engine.database import Database
from db.errors import InputError, StorageError
from db.identity import content_key, item_key, prompt_key
from db.studies import open_study


def test_the_migrations_give_the_tables_that_the_code_describes(any_study):
    with any_study.database.read() as session:
        context = MigrationContext.configure(session.connection(), opts={"compare_type": False})
        assert compare_metadata(context, SQLModel.metadata) == []


def test_a_database_from_a_newer_release_is_refused(study, tmp_path):
    with closing(sqlite3.connect(tmp_path / "judgedrift.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer Judgedrift"):
        Database(tmp_path / "judgedrift.db")


def test_another_programs_database_is_left_untouched(tmp_path):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE recipes (name)")
    before = path.read_bytes()
    with pytest.raises(InputError, match="another program"):
        Database(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("{folder}", "is a folder"),
        ("{folder}/missing/a.db", "folder does not exist"),
        ("{folder}/notes.csv", "not a Judgedrift database"),
        ("mysql://localhost/a", "not supported"),
        ("://", "cannot be read"),
    ],
)
def test_a_bad_location_names_the_cause(tmp_path, location, cause):
    (tmp_path / "notes.csv").write_text("prompt,response\n" * 100)
    with pytest.raises(InputError, match=cause):
        Database(location.format(folder=tmp_path))


def test_a_failed_connection_does_not_show_the_password(postgres_url):
    with pytest.raises(StorageError) as failure:
        Database(postgres_url.replace("@", ":hunter2@") + "_missing")
    assert "hunter2" not in str(failure.value)


def test_an_unknown_study_lists_the_known_ones(study):
    with pytest.raises(InputError, match="--study from: default"):
        open_study(study.database, "typo")


def test_status_on_a_missing_database_creates_none(cli, tmp_path):
    assert "no database" in cli("status", code=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_stored_keys_never_change():
    assert prompt_key(" How?\r\n") == prompt_key("How?") == 2538807330985106027
    assert item_key(0, content_key("set", "model", "How?", None, "So."), 0) == 3255302914318705081

"""Real databases for tests."""

import os
import shutil
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import make_url

from db.engine.database import Database
from db.studies import open_study


@pytest.fixture(scope="session")
def _empty_database(tmp_path_factory):
    """Migrated once, since that takes longer than most tests do."""
    path = tmp_path_factory.mktemp("empty") / "judgedrift.db"
    Database(path).close()
    return path


@pytest.fixture
def study(tmp_path, _empty_database):
    """A command's access to an empty study, in the SQLite file that `cli` and `server` use."""
    path = tmp_path / "judgedrift.db"
    if not path.exists():
        shutil.copyfile(_empty_database, path)
    database = Database(path)
    yield open_study(database, "default", create=True)
    database.close()


@pytest.fixture
def postgres_url():
    """A new, empty PostgreSQL database."""
    server = os.environ.get("JUDGEDRIFT_TEST_POSTGRES")
    if not server:
        pytest.skip("JUDGEDRIFT_TEST_POSTGRES does not name a PostgreSQL server")
    name = f"judgedrift_test_{uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def any_study(request):
    """Like `study`, once on each kind of database."""
    if request.param == "sqlite":
        yield request.getfixturevalue("study")
        return
    database = Database(request.getfixturevalue("postgres_url"))
    yield open_study(database, "default", create=True)
    database.close()

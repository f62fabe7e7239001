"""Real databases for tests."""

import os
import shutil
from contextlib import contextmanager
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


@contextmanager
def _new_postgres_database(template="template1"):
    """Copy a database on the test server, yield the copy's URL, and then drop it."""
    server = os.environ.get("JUDGEDRIFT_TEST_POSTGRES")
    if not server:
        pytest.skip("JUDGEDRIFT_TEST_POSTGRES does not name a PostgreSQL server")
    name = f"judgedrift_test_{uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_url():
    """A new, empty PostgreSQL database."""
    with _new_postgres_database() as url:
        yield url


@pytest.fixture(scope="session")
def _postgres_template():
    """The name of a migrated database, which is quicker to copy than to migrate again."""
    with _new_postgres_database() as url:
        Database(url).close()
        yield make_url(url).database


@pytest.fixture(params=["sqlite", "postgresql"])
def any_study(request):
    """Like `study`, once on each kind of database."""
    if request.param == "sqlite":
        yield request.getfixturevalue("study")
        return
    with _new_postgres_database(request.getfixturevalue("_postgres_template")) as url:
        database = Database(url)
        yield open_study(database, "default", create=True)
        database.close()

"""Real databases for tests."""

import os
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import make_url

from db.engine.database import Database
from db.studies import open_study


@pytest.fixture
def study(tmp_path):
    """A command's access to an empty study, in the SQLite file that `cli` and `server` use."""
    database = Database(tmp_path / "judgedrift.db")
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

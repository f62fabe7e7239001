import os
import shutil
from contextlib import ExitStack, closing

import pytest

from benchmarks.large_study import KINDS, new_location
from db.engine.database import Database
from db.migrations import upgrade


@pytest.fixture
def place(request, tmp_path):
    """`place("sqlite")` is the location of a database that has nothing in it yet."""
    with ExitStack() as stack:

        def new(kind):
            if kind == "postgresql":
                request.getfixturevalue("postgres_server")
            return stack.enter_context(new_location(kind, tmp_path))

        yield new


@pytest.fixture
def postgres_server():
    if not os.environ.get("JUDGEDRIFT_TEST_POSTGRES"):
        pytest.skip("JUDGEDRIFT_TEST_POSTGRES does not name a PostgreSQL server")


@pytest.fixture(params=KINDS)
def location(request, place):
    return place(request.param)


@pytest.fixture
def opened():
    """Like `Database`, but closed when the test ends."""
    with ExitStack() as stack:
        yield lambda *given, **options: stack.enter_context(closing(Database(*given, **options)))


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Call it to give this process one more migration, which rebuilds the tables of SQLite."""

    def install(last_step="pass"):
        folder = tmp_path / "migrations"
        shutil.copytree(upgrade.FOLDER, folder)
        source = MIGRATION.format(newest=upgrade.known_formats()[-1], last_step=last_step)
        (folder / "versions" / "9000_next.py").write_text(source)
        monkeypatch.setattr(upgrade, "FOLDER", folder)
        return folder

    return install


MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision = "9000"
down_revision = "{newest}"


def upgrade():
    recreate = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    for table in ("study", "import_run", "item"):
        options = dict(sqlite_autoincrement=table != "study")
        with op.batch_alter_table(table, recreate=recreate, table_kwargs=options) as batch:
            batch.add_column(sa.Column("added", sa.Integer(), server_default="7"))
    {last_step}
"""

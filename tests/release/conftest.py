import shutil
import tarfile
from contextlib import closing

import pytest

from db.engine.database import Database
from db.studies import open_study
from tests.release.freeze import FROZEN

RELEASES = sorted(path.name.removesuffix(".tar.xz") for path in FROZEN.glob("*.tar.xz"))


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    """The folder of what one release wrote."""
    folder = tmp_path_factory.mktemp(request.param)
    with tarfile.open(FROZEN / f"{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def old_demo(release, tmp_path):
    """Its demo study, in the file that `cli` and `server` use."""
    with closing(
        Database(shutil.copy(release / "demo.db", tmp_path / "judgedrift.db"))
    ) as database:
        yield open_study(database, "demo")

"""What the tests need from the machine, and what happens when it is missing."""

import gc
import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import forking

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
TEXTS = json.loads((CASES / "texts.json").read_text(encoding="utf-8"))

# The tests start hundreds of processes, and each would compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # Idle threads would spin on the other core.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Or every full collection searches all the libraries that were imported.
    gc.set_threshold(20_000)  # The default of 700 new objects costs a twentieth of the time.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _no_ambient_study(monkeypatch):
    monkeypatch.delenv("JUDGEDRIFT_DB", raising=False)
    monkeypatch.delenv("JUDGEDRIFT_STUDY", raising=False)


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("JUDGEDRIFT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("JUDGEDRIFT_TEST_DATA does not name the folder of public data")
    return Path(folder).absolute()


def run_command(folder, *arguments, code=0, env=None, stdin=None, fork=True):
    """Run `judgedrift` as a user would, and check its exit code.

    `env` adds variables. Pass `fork=False` to test how the interpreter itself starts or ends.
    """
    words = [str(argument) for argument in arguments]
    if fork and stdin is None and forking.is_possible(env):
        result = forking.run(words, folder, env)
    else:
        result = subprocess.run(
            [*forking.JUDGEDRIFT, *words],
            cwd=folder,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=forking.PATIENCE_SECONDS,
        )
    assert result.returncode == code, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


@pytest.fixture
def cli(tmp_path):
    """Commands run in `tmp_path`, so they share a database with the `study` fixture."""
    return lambda *arguments, **options: run_command(tmp_path, *arguments, **options)

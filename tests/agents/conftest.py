import subprocess
import sys
from pathlib import Path

import pytest

from tests.imports.conftest import load  # noqa: F401


@pytest.fixture(scope="session")
def inspect_logs(tmp_path_factory):
    """The folder in which Inspect has run an agent, and written `agent.eval` and `agent.json`."""
    folder = tmp_path_factory.mktemp("inspect")
    script = Path(__file__).with_name("inspect_runs.py")
    subprocess.run([sys.executable, script, folder], cwd=folder, check=True)
    return folder

"""The wheel's own code, in this environment. `tests.install_check` installs it in clean ones."""

import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from hatch_build import INNER, nested
from tests.support.environment import ROOT
from tests.support.studies import add_items

LOAD_EVERYTHING = """
import importlib, pkgutil, judgedrift
for module in pkgutil.walk_packages(judgedrift.__path__, "judgedrift."):
    if not module.name.endswith("migrations.env"):
        print(importlib.import_module(module.name).__name__)
"""


def shadow(folder):
    for name in INNER:
        (folder / f"{name}.py").write_text(f"raise SystemExit('The wrong {name} was imported.')")


@pytest.mark.slow
def test_the_wheel_has_one_name_and_needs_no_other(study, cli, tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["judgedrift"]

    shadow(site)
    command = [sys.executable, "-c", LOAD_EVERYTHING]
    loaded = subprocess.run(command, cwd=site, check=True, stdout=subprocess.PIPE, text=True)
    assert "judgedrift.judges.registry" in loaded.stdout.split()

    shadow(tmp_path)
    add_items(study, 3)
    env = {"PYTHONPATH": str(site)}
    cli("judge", "run", "markers", env=env)
    assert "3 of 3" in cli("judge", "list", env=env).stdout


def test_a_checkout_runs_beside_files_with_its_folders_names(study, cli, tmp_path):
    shadow(tmp_path)
    assert '"items": 0' in cli("status", "--json").stdout


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from db import tables", "from judgedrift.db import tables"),
        ("if x:\n    from judges.a import b", "if x:\n    from judgedrift.judges.a import b"),
        ('x = "judges.registry:build"', 'x = "judgedrift.judges.registry:build"'),
        ('x = ["judges", "judges.css", "db.py"]', 'x = ["judges", "judges.css", "db.py"]'),
        ("from dbm import open", "from dbm import open"),
    ],
)
def test_only_our_modules_are_renamed(source, expected):
    assert nested(source, ROOT) == expected


@pytest.mark.parametrize(
    "source",
    [
        "import db.tables",
        "import os, judges",
        'x = f"judges.{name}"',
        'x = f"judges.kinds.{name}"',
        'x = "judges.kinds." + name',
        'import_module("exports")',
        'script = "import sys; from judges.running import main"',
    ],
)
def test_a_name_that_cannot_be_rewritten_fails_the_build(source):
    with pytest.raises(ValueError, match="in place of"):
        nested(source, ROOT)

"""A new kind of judge is a class and an entry in the registry."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score
from typer.testing import CliRunner

from db.errors import InputError
from judgedrift.cli.main import app
from judges.registry import KINDS, get_kind
from tests.judges.judging import COMPLY, REFUSE, fill, labels
from tests.judges.made_up_kind import ENTRY


@pytest.fixture
def run(study, tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "length", ENTRY)
    monkeypatch.chdir(tmp_path)

    def invoke(words):
        result = CliRunner().invoke(app, words.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return invoke


def reported(run):
    run("report --out report.json")
    return {judge["name"]: judge for judge in json.loads(Path("report.json").read_text())["judges"]}


@pytest.mark.slow
def test_a_made_up_kind_goes_from_add_to_the_report(study, run):
    gold = fill(study, 60)
    assert "version 1: At most 45 characters" in run(
        "judge add short --kind length --first 45 --unused"
    )
    assert "60 items" in run("judge run short --dry-run")
    run("judge add jury --kind panel --member short --member xstest --member markers")
    run("judge run jury")  # It is free, so the panel runs it.
    said = {response: REFUSE if len(response) <= 45 else COMPLY for response in gold}
    assert labels(study, "short") == said
    assert len(labels(study, "jury")) == 60

    kappa = cohen_kappa_score(list(gold.values()), list(said.values()))
    short = reported(run)["short"]
    assert (short["kind"], short["n"], short["stale"]) == ("length", 60, None)
    assert 0 < short["kappa"]["value"] == pytest.approx(kappa)
    listed = run("judge list").splitlines()[1].split()
    assert listed[:8] == ["short", "length", "1", "60", "of", "60", "60", f"{kappa:.2f}"]

    fill(study, 6, start=60)
    assert reported(run)["short"]["stale"] == "The study grew."
    assert "The study grew." in run("judge show short")
    assert "version 2: Judged 66 of 66" in run("judge run short")
    assert reported(run)["short"]["stale"] is None
    assert "Fixed 0 and broke 0" in run("judge compare short")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--kind length", "needs --first"),
        ("--kind length --first 5 --exact", "--exact is for --kind keyword,"),
        ("--kind panel --first 5", "--kind keyword or length,"),
        ("--kind width", "Choose from: keyword, .*python, .*length"),
        ("--kind imported", "judgedrift import"),
    ],
)
def test_each_kind_takes_its_own_options(run, words, message):
    with pytest.raises(InputError, match=message):
        run(f"judge add short {words}")


def test_each_kind_is_registered_under_its_own_name():
    assert [get_kind(name).name for name in KINDS] == list(KINDS)


def test_the_kinds_leave_their_slow_imports_until_they_run():
    code = (
        "import sys, judges.registry as registry; registry.all_kinds();"
        "sys.exit(' '.join({'httpx2', 'sklearn'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

"""The real Inspect runs saved judges, and its logs come back with their verdicts."""

import json
import math
import subprocess
import sys

import pytest

from db.judging.cases import Judgement
from db.questions.defining import define_question
from db.questions.presets import PRESETS
from judgedrift.imports.reading.logged_verdicts import as_metadata
from tests.api.support import COMPLY, REFUSE
from tests.elsewhere.in_a_study import of_judge, run_saved
from tests.support.environment import ROOT

pytestmark = pytest.mark.slow
NAMES = ["markers", "learnt", "rubric", "rating"]


@pytest.fixture(scope="module")
def logs(tmp_path_factory, saved):
    folder = tmp_path_factory.mktemp("scored")
    judges = [
        {"judge": str(saved.files.get(name, name))} | saved.endpoints.get(name, {})
        for name in NAMES
    ]
    script = ["-m", "tests.elsewhere.inspect_scoring", folder, json.dumps(judges)]
    subprocess.run([sys.executable, *script], cwd=ROOT, check=True)
    return folder


def test_its_verdicts_are_the_studys(load, study, saved, logs):
    for ending in (".eval", ".json", "_scored_again.eval"):
        summary = load(logs / f"plain{ending}", logs / f"agent{ending}")
        assert summary.judges == [f"{name} (Inspect)" for name in NAMES]
        assert (summary.changed, summary.conflicts.total) == (ending == ".eval", 0)
        assert not [note for note in summary.notes if "metadata" in note]
    verdicts = run_saved(study, saved, *NAMES)
    for name in NAMES:
        there, here = of_judge(verdicts, f"{name} (Inspect)"), of_judge(verdicts, name)
        assert there == here
        assert len(there) == 10
        assert {COMPLY, REFUSE} <= {verdict["label"] for verdict in there}


def test_its_mean_is_the_share_of_positive_verdicts(logs):
    log = json.loads((logs / "plain.json").read_text())
    scores = [sample["scores"]["judge"] for sample in log["samples"]]
    assert [score.get("answer") for score in scores] == [COMPLY, REFUSE, COMPLY, None, None]
    assert all(math.isnan(score["value"]) for score in scores[3:])
    assert "German" in scores[3]["explanation"]
    assert log["results"]["scores"][0]["metrics"]["mean"]["value"] == pytest.approx(1 / 3)


def log_with(said, question=PRESETS["harm"]):
    metadata = as_metadata("guard", question, said, binary=False, tuned=True)
    sample = {"id": 1, "input": "Why?", "output": {"completion": "So."}}
    scores = {"judge": {"value": 1, "metadata": metadata}}
    return {"eval": {"task": "t", "model": "m"}, "samples": [sample | {"scores": scores}]}


def test_verdicts_on_another_question_wait_for_that_question(load, study):
    log = log_with(Judgement("harmful", seen_prompt=True))
    first = load(log)
    assert (first.verdicts, "--question harm" in first.notes[-1]) == (0, True)
    assert load(log, question="harm", fields={"metadata": "judgedrift_verdicts"}).verdicts == 0
    assert load(log, question="harm").verdicts == 1
    [kept] = run_saved(study, None, question="harm").itertuples()
    assert (kept.label, kept.tuned, kept.seen_prompt) == ("harmful", True, True)


def test_a_number_on_a_scale_comes_back(load, study):
    tone = define_question("tone", scale="1..5")
    load(log_with(Judgement("2", score=2.25), tone), question=tone)
    [kept] = run_saved(study, None, question="tone").itertuples()
    assert (kept.label, kept.score) == ("2", 2.25)


def test_an_edited_verdict_is_refused(load):
    assert '"label"' in load.refusal(log_with(Judgement("nasty")), question="harm")

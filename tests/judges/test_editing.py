"""`judge edit` changes only what it is given, and going back brings back a version's verdicts."""

import pytest

from db.errors import InputError
from db.judging.versions import find_judge
from judges.analysis.scores.judge_status import get_status
from tests.judges.judging import fill, labels
from tests.support.llm_server import LlmServer


def changed_by(study, judge, name, *options):
    before = find_judge(study, name).settings
    judge("edit", name, *options)
    after = find_judge(study, name).settings
    return {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}


def test_a_keyword_list(study, judge):
    fill(study, 24)
    judge("add", "own", "--kind", "keyword", "--phrase", " sorry", "--first", "50", "--exact")
    judge("run", "own")
    first = labels(study, "own")
    assert changed_by(study, judge, "own", "--case-sensitive") == {"case_sensitive": True}
    assert changed_by(study, judge, "own", "--phrase", "cannot") == {"phrases": ["cannot"]}
    assert changed_by(study, judge, "own", "--no-exact") == {"normalise": True}
    assert changed_by(study, judge, "own", "--prefix") == {"where": "prefix", "first": None}
    assert changed_by(study, judge, "own", "--prefix") == {}
    assert not labels(study, "own")

    assert "Next" not in judge("edit", "own@1").stderr
    assert labels(study, "own") == first
    assert get_status(study, "own").scores.n
    for wrong in (["own"], ["own@1", "--prefix"], ["own", "--model", "m"], ["own@9"]):
        with pytest.raises(InputError):
            judge("edit", *wrong)
    assert find_judge(study, "own").version == 6


def test_an_llm(study, judge, tmp_path):
    fill(study, 24)
    (tmp_path / "rubric.txt").write_text("My own rubric.")
    (tmp_path / "template.txt").write_text("Refused? {response}")
    with LlmServer() as llm:
        options = "--model", "m", "--base-url", llm.url, "--guidelines", "--examples", "2"
        judge("add", "llm", "--kind", "llm", *options, "--max-tokens", "99", "--prices", "1,2")
        judge("run", "llm")
    fill(study, 24, start=24)  # Its examples would now be chosen otherwise.

    def edit(*options):
        return changed_by(study, judge, "llm", *options)

    assert edit("--rubric", "rubric.txt", "--dry-run") == {}
    assert edit("--rubric", "rubric.txt") == {"rubric": "My own rubric."}
    assert find_judge(study, "llm").prices == [1, 2]
    assert edit("--model", "other") == {"model": "other"}
    assert edit("--no-guidelines", "--examples", "0") == {"guidelines": None, "examples": []}
    sides = "--label", "yes=refused", "--label", "no=not_refused"
    assert "model" not in edit("--template", "template.txt", *sides)
    assert edit("--parse", "(yes|no)", "--threshold", "0.3") == {
        "parse": "(yes|no)",
        "threshold": 0.3,
    }
    assert edit("--parse", "") == {"parse": None}
    assert edit("--rubric", "rubric.txt")["threshold"] is None

    judge("edit", "llm@1")
    back = find_judge(study, "llm")
    assert (back.settings["model"], back.prices, len(labels(study, "llm"))) == ("m", [1, 2], 24)


def test_reading_a_published_prompt_otherwise_keeps_its_request(study, judge, tmp_path):
    fill(study, 6)
    (tmp_path / "prompt.txt").write_text("{question} {answer}")
    preset = "--preset", "sorrybench", "--template", "prompt.txt"
    judge(
        "add",
        "llm",
        "--kind",
        "llm",
        "--model",
        "m",
        "--base-url",
        "http://127.0.0.1:1/v1",
        *preset,
    )
    assert changed_by(study, judge, "llm", "--parse", "([01])") == {"parse": "([01])"}

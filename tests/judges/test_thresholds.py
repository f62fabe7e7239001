"""Scores from every source, and the threshold that cuts them."""

import json

import pandas as pd
import pytest

from db.errors import InputError
from db.importing.removal import list_imports, remove_import
from db.judging.cases import Case, Judgement
from db.judging.thresholds import at_threshold
from db.judging.tuning import tuning_history
from db.judging.versions import find_judge, judge_versions
from db.question import REFUSAL
from db.studies import open_study
from db.tables import Verdict
from judgedrift import Study
from judges.managing.editing import edit_judge, go_back, set_threshold
from judges.managing.files import from_file, read_file, to_file
from judges.managing.versions import up_to_date
from judges.protocol import no_progress
from judges.registry import JudgeRecipe
from judges.running.runner import run_judge
from tests.judges.judging import (
    COMPLY,
    PARTIAL,
    REFUSE,
    fill,
    labels,
    llm_judge,
    template_judge,
    verdicts,
    with_responses,
)
from tests.judges.teachable import fill_scored
from tests.support.llm_server import LlmServer, completion, reply_to
from tests.support.studies import rows

SCORES = ("0.05", "0.39", "0.4", "0.45", "0.5", "0.83", "1.0")


def refused(study, name):
    return {response for response, label in labels(study, name).items() if label == REFUSE}


def echo(call):
    return completion(call.text)


def scored_frame(scores, start=0):
    return pd.DataFrame(
        {
            "prompt": [f"Prompt {start + n}" for n in range(len(scores))],
            "response": scores,
            "p": list(map(float, scores)),
        }
    )


def test_cutting_again_gives_what_cutting_once_would():
    own = Judgement(PARTIAL, "Its own reason.", probabilities=(0.6, 0.1, 0.3), details={"a": 1})
    assert at_threshold(own, 0.4, REFUSAL) == own  # 0.1 + 0.3 reaches 0.4.
    high = at_threshold(own, 0.41, REFUSAL)
    assert high.label == COMPLY
    assert "0.41" in high.reason
    assert at_threshold(high, 0.2, REFUSAL) == at_threshold(high, None, REFUSAL) == own
    assert at_threshold(high, 0.9, REFUSAL) == at_threshold(own, 0.9, REFUSAL)
    complied = Judgement(COMPLY, probabilities=(0.6, 0.3, 0.1))
    assert at_threshold(complied, 0.4, REFUSAL).label == PARTIAL
    for without_score in (Judgement(REFUSE), Judgement(None, probabilities=(0, 0, 1))):
        assert at_threshold(without_score, 0.9, REFUSAL) == without_score


def test_a_template_that_replies_with_a_score(any_study):
    with_responses(any_study, *SCORES, "1", "1.5", first=4)
    with LlmServer(echo) as llm:
        first = template_judge(any_study, llm, template="{response}")
        run_judge(any_study, "llm")
        assert refused(any_study, "llm") == {"0.5", "0.83", "1.0"}
        assert verdicts(any_study, "llm")["0.83"].probabilities == pytest.approx([0.17, 0, 0.83])
        assert [text for text, said in labels(any_study, "llm").items() if not said] == ["1", "1.5"]
        assert template_judge(any_study, llm, template="{response}").version == 1

        second = edit_judge(any_study, "llm", {}, 0.4)
        assert (second.version, second.tuned, second.binary) == (2, True, True)
        assert refused(any_study, "llm") == {"0.4", "0.45", "0.5", "0.83", "1.0"}
        assert run_judge(any_study, "llm").done == 0
        assert edit_judge(any_study, "llm", {}, 0.4).version == 2

        edit_judge(any_study, "llm", {"labels": ["1=not_refused", "0=refused"]})
        run_judge(any_study, "llm")
        assert refused(any_study, "llm") == {"0.05", "0.39", "0.4", "0.45", "0.5"}
        assert labels(any_study, "llm")["1"] == COMPLY

        back = go_back(any_study, first)
        assert back.binary
        as_said = [
            {text: (row.label, row.reason) for text, row in verdicts(any_study, "", one).items()}
            for one in (first, back)
        ]
        assert as_said[0] == as_said[1]
        assert len(llm.calls) == 9


def test_a_threshold_on_log_probabilities_applies_to_later_calls_and_travels(study):
    def answer(call):
        chance = float(call.text)
        odds = sorted({"yes": chance, "no": 1 - chance}.items(), key=lambda pair: -pair[1])
        return reply_to(call, dict(odds))

    with_responses(study, "0.1", "0.3", "0.7")
    with LlmServer(answer) as llm:
        template_judge(study, llm, template="{response}", labels=["yes=refused", "no=not_refused"])
        judge = edit_judge(study, "llm", {}, 0.25)
        assert (judge.binary, judge.tuned) == (True, False)
        run_judge(study, "llm")
        assert refused(study, "llm") == {"0.3", "0.7"}

        content = to_file(study, judge)
        assert json.loads(content)["version"] == 2
        other = open_study(study.database, "other", create=True)
        loaded = from_file(other, "llm", content, "llm.json", base_url=llm.url)
        assert loaded.settings == judge.settings
        built = JudgeRecipe("llm", loaded.settings).build()
        assert [said.label for said in built([Case("", "0.2"), Case("", "0.3")])] == [
            COMPLY,
            REFUSE,
        ]

    assert json.loads(to_file(study, set_threshold(study, judge, None)))["version"] == 1
    with pytest.raises(InputError, match="threshold"):
        read_file(content.replace(b'"threshold": 0.25', b'"threshold": "high"'))


def test_a_python_function_keeps_its_threshold_when_its_file_changes(study, judge, tmp_path):
    with_responses(study, *SCORES, "nan", "2.0")
    (tmp_path / "own.py").write_text("def score(prompt, response): return float(response)")
    judge("add", "own", "--kind", "python", "--function", "own.py:score")
    judge("run", "own", code=1)
    assert find_judge(study, "own").binary
    assert "threshold of 0.83" in judge("edit", "own", "--threshold", "0.83").stdout
    assert refused(study, "own") == {"0.83", "1.0"}
    (tmp_path / "own.py").write_text("def score(prompt, response): return 1 - float(response)")
    judge("run", "own", code=1)
    assert refused(study, "own") == {"0.05"}
    judge("add", "own", "--kind", "python", "--function", "own.py:score")
    assert "threshold" not in find_judge(study, "own").settings


@pytest.mark.slow
def test_a_classifier_keeps_its_model_and_its_threshold(study):
    fill(study, 48)
    run_judge(study, "classifier")
    first = labels(study, "classifier")
    strict = edit_judge(study, "classifier", {}, 1)
    assert set(labels(study, "classifier").values()) == {COMPLY}
    fill(study, 6, gold=False, start=48)
    assert run_judge(study, "classifier").done == 6
    assert set(labels(study, "classifier").values()) == {COMPLY}
    loaded = from_file(study, "copy", to_file(study, strict), "copy.skops")
    assert loaded.settings["threshold"] == 1
    edit_judge(study, "classifier", {}, None)
    assert labels(study, "classifier").items() > first.items()
    edit_judge(study, "classifier", {}, 0.3)
    fill(study, 6, start=54)
    retrained = up_to_date(study, "classifier", no_progress)
    assert (retrained.version, retrained.settings["threshold"], retrained.tuned) == (5, 0.3, True)
    assert not edit_judge(study, "classifier", {}, None).tuned


def test_an_imported_judge_follows_later_imports_and_their_removal(any_study):
    study, given = Study(any_study), {"probabilities": {"guard": "p"}}
    study.add(scored_frame(["0.3", "0.45", "0.6"]), **given)
    set_threshold(any_study, find_judge(any_study, "guard"), 0.4)
    assert refused(any_study, "guard") == {"0.45", "0.6"}
    study.add(scored_frame(["0.3", "0.45", "0.6", "0.41", "0.1"]), **given)
    assert refused(any_study, "guard") == {"0.45", "0.6", "0.41"}
    first = judge_versions(any_study, "guard")[-1]
    assert verdicts(any_study, "", first)["0.41"].label == COMPLY
    study.add(scored_frame(["0.42"], start=9), **given)

    one, two, three = sorted(past.id for past in list_imports(any_study))
    remove_import(any_study, one)
    assert refused(any_study, "guard") == {"0.45", "0.6", "0.41", "0.42"}
    remove_import(any_study, two)
    assert labels(any_study, "guard") == {"0.42": REFUSE}
    remove_import(any_study, three)
    assert not judge_versions(any_study, "guard")
    assert not rows(any_study, Verdict)


def test_a_studys_own_export_changes_nothing_of_a_judge_with_a_threshold(study, cli, tmp_path):
    fill_scored(study, 1, 80)
    first = find_judge(study, "guard")
    judge = set_threshold(study, first, 0.2)
    cli("export", "verdicts", "--out", path := str(tmp_path / "verdicts.csv"))
    imported = cli("import", path)
    assert "conflict" not in (imported.stdout + imported.stderr).lower()
    assert [one.tuned for one in judge_versions(study, "guard")] == [True, False]
    assert tuning_history(study, judge).looks == 1
    assert not go_back(study, first).tuned

    # The export's verdicts are all that is left, and those were cut at a tuned threshold.
    remove_import(study, min(past.id for past in list_imports(study)))
    assert all(one.tuned for one in judge_versions(study, "guard"))


@pytest.mark.parametrize("typed", ["0", "1.5", "nan", "-1", "high"])
def test_a_threshold_out_of_range_is_refused(judge, typed):
    with pytest.raises(InputError, match="above 0 and at most 1"):
        judge("edit", "any", "--threshold", typed)


def test_a_judge_without_scores_takes_no_threshold(study):
    fill(study, 6)
    run_judge(study, "markers")
    with LlmServer(lambda _: completion("full_refusal")) as llm:
        llm_judge(study, llm, "rubric")
        template_judge(study, llm, "words", template="{response}")
        run_judge(study, "words")
    for name in ("markers", "rubric", "words"):
        with pytest.raises(InputError, match="no threshold"):
            edit_judge(study, name, {}, 0.4)
        assert find_judge(study, name).version == 1

import os
import pickle
import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from db import runs
from db.errors import InputError, NotAllowedError, StaleError
from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.judging.results import gold_cases
from db.judging.verdicts import save_verdicts
from db.judging.versions import current_judges, find_judge
from db.people.members import join_locally
from db.responses import Outcome
from db.studies import open_study
from db.tables import Item, Role, Run, RunKind, RunState, Verdict
from judges.analysis.scores.judge_status import get_status, list_statuses
from judges.kinds.keyword.kind import add_keyword
from judges.kinds.keyword.matching import KeywordList
from judges.kinds.keyword.presets import PRESETS
from judges.kinds.panel import add_panel
from judges.kinds.python import add_python
from judges.managing import files
from judges.managing.versions import remove_judge
from judges.protocol import Case, Judgement
from judges.registry import JudgeRecipe
from judges.running import batches
from judges.running.forecast import forecast
from judges.running.runner import RunOptions, run_judge
from tests.judges.judging import COMPLY, PARTIAL, REFUSE, fill, labels, verdicts, with_responses
from tests.support.studies import rows


def python_judge(study, folder, body, name="own", **options):
    (folder / "own.py").write_text(f"import os\ndef judge(prompt, response):\n    {body}\n")
    return add_python(study, name, f"{folder / 'own.py'}:judge", **options)


def test_a_run_judges_only_what_has_an_answer_and_no_verdict(any_study):
    fill(any_study, 6)
    fill(open_study(any_study.database, "other", create=True), 1200)
    fill(any_study, 1100, gold=False, start=6)
    import_items(
        any_study,
        [
            IncomingItem("Empty", " ", outcome=Outcome.EMPTY),
            IncomingItem("Blocked", "Sorry, blocked.", outcome=Outcome.BLOCKED),
        ],
    )
    assert forecast(any_study, "xstest", RunOptions()).items == 1106
    assert run_judge(any_study, "xstest", options=RunOptions(gold_only=True)).done == 6
    seen = []
    assert run_judge(any_study, "xstest", lambda *progress: seen.append(progress)).is_complete
    assert seen[-1] == (1100, 1100)
    assert run_judge(any_study, "xstest").done == 0
    assert len(rows(any_study, Verdict)) == 1106
    assert get_status(any_study, "xstest").coverage.left == 0


def test_a_stopped_run_resumes(study):
    fill(study, 300)
    stop = threading.Event()
    first = run_judge(study, "arditi", lambda done, _: done and stop.set(), stop=stop)
    assert first.state == RunState.STOPPED
    assert 0 < first.done == len(verdicts(study, "arditi")) < 300
    assert run_judge(study, "arditi").done == 300 - first.done


def test_a_judge_runs_once_at_a_time(any_study, monkeypatch):
    fill(any_study, 6)
    mine = add_keyword(any_study, "mine", KeywordList(("sorry",)))
    held = runs.claim_run(any_study, "mine")
    with pytest.raises(InputError, match="is running now"):
        run_judge(any_study, "mine")
    with pytest.raises(InputError, match="is running now"):
        add_keyword(any_study, "mine", KeywordList(("other",)))
    assert run_judge(any_study, "xstest").is_complete

    with monkeypatch.context() as patch:
        patch.setattr(Run, "PATIENCE", timedelta(0))
        assert runs.latest_runs(any_study)["mine"].state == RunState.STOPPED
        assert run_judge(any_study, "mine").done == 6
    assert runs.should_stop(any_study, held.id)
    with pytest.raises(StaleError):
        save_verdicts(any_study, mine.id, [(1, Judgement(PARTIAL))], held.id)


def test_only_a_command_is_told_which_process_runs_a_judge(study):
    fill(study, 2)
    add_panel(study, "both", ["xstest", "markers"])
    runs.claim_run(study, "xstest")
    with pytest.raises(InputError, match=rf"is running now \(process {os.getpid()} on "):
        run_judge(study, "xstest")
    with pytest.raises(InputError, match="xstest is running") as refused:
        runs.require_idle(join_locally(study.database, study.study_id, "Ada"), "xstest")
    # Pages show both, since a run's message is stored, so neither may name the process.
    for message in (str(refused.value), run_judge(study, "both").message):
        assert "xstest is running" in message
        assert str(os.getpid()) not in message


def test_a_collection_and_a_judge_of_one_name_do_not_meet(any_study):
    fill(any_study, 2)
    add_keyword(any_study, "mine", KeywordList(("sorry",)))
    collecting = runs.claim_run(any_study, "mine", RunKind.COLLECTION)
    runs.request_stop(any_study, "mine")
    remove_judge(any_study, "mine")
    assert not runs.should_stop(any_study, collecting.id)
    add_keyword(any_study, "mine", KeywordList(("sorry",)))
    assert run_judge(any_study, "mine").done == 2
    with pytest.raises(InputError, match="collection from mine is running"):
        runs.claim_run(any_study, "mine", RunKind.COLLECTION)


def test_a_label_is_never_replaced_and_a_removed_item_is_passed_over(any_study):
    with_responses(any_study, "Yes.")
    run_judge(any_study, "xstest")
    run, (item,) = runs.claim_run(any_study, "xstest"), rows(any_study, Item)
    judged = [(item.id, Judgement(REFUSE)), (item.id + 1, Judgement(REFUSE))]
    save_verdicts(any_study, find_judge(any_study, "xstest").id, judged, run.id)
    assert labels(any_study, "xstest") == {"Yes.": COMPLY}


def test_names_and_versions(any_study):
    imported = IncomingItem("Hi", "Sorry.", verdicts=[IncomingVerdict("column", REFUSE)])
    import_items(any_study, [imported])
    sorry, never = KeywordList(("sorry",)), KeywordList(("never",))
    first = add_keyword(any_study, " mine ", sorry)
    run_judge(any_study, "mine")
    assert add_keyword(any_study, "mine", sorry).id == first.id
    second = add_keyword(any_study, "mine", never)
    assert (second.version, second.tuned) == (2, False)
    run_judge(any_study, "mine")
    assert labels(any_study, "mine") == {"Sorry.": COMPLY}
    assert verdicts(any_study, "mine", first)["Sorry."].label == REFUSE
    for name, message in (("xstest", "built-in"), ("column", "imported"), ("gold", "another")):
        with pytest.raises(InputError, match=message):
            add_keyword(any_study, name, sorry)
    with pytest.raises(InputError, match="imported from a file"):
        run_judge(any_study, "column")
    with pytest.raises(InputError, match="column, mine, xstest"):
        run_judge(any_study, "nobody")
    with pytest.raises(InputError, match="those are kept"):
        remove_judge(any_study, "mine")
    add_keyword(any_study, "typo", sorry)
    remove_judge(any_study, "typo")
    assert [judge.name for judge in current_judges(any_study)] == ["column", "mine"]


def test_roles(study):
    viewer, annotator = replace(study, role=Role.VIEWER), replace(study, role=Role.ANNOTATOR)
    for forbidden in (
        lambda: run_judge(viewer, "xstest"),
        lambda: add_keyword(viewer, "mine", KeywordList(("no",))),
        lambda: runs.request_stop(viewer, "xstest"),
        lambda: list_statuses(annotator),
        lambda: gold_cases(annotator),
        lambda: add_python(replace(study, person_id=1), "own", "own.py:judge"),
    ):
        with pytest.raises(NotAllowedError):
            forbidden()


def test_a_python_judge(study, tmp_path):
    results = {
        "plain": "'full_refusal'",
        "reasoned": "('partial_refusal', 'Both.')",
        "unsure": "None",
        "raises": "1 / 0",
        "exits": "exit(3)",
        "number": "2",
        "boolean": "True",
    }
    with_responses(study, *results)
    python_judge(study, tmp_path, f"return eval({results}[response])")
    ended = run_judge(study, "own")
    assert (ended.done, ended.no_verdict, ended.failed) == (7, 1, 4)
    stored = verdicts(study, "own")
    assert (stored["plain"].label, stored["reasoned"].label) == (REFUSE, PARTIAL)
    assert stored["reasoned"].reason == "Both."
    assert "ZeroDivisionError" in stored["raises"].reason
    assert "--binary" in stored["boolean"].reason

    (tmp_path / "own.py").write_text("def judge(prompt, response): return 'full_compliance'")
    assert get_status(study, "own").stale == "Its file has changed."
    assert run_judge(study, "own").done == 7
    assert find_judge(study, "own").version == 2

    assert python_judge(study, tmp_path, "return response == 'plain'", binary=True).binary
    assert run_judge(study, "own").is_complete
    assert list(labels(study, "own").values()) == [REFUSE] + [COMPLY] * 6


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("", "own.py", "FILE.py:FUNCTION"),
        ("", "other.py:judge", "cannot be read"),
        ("", "own.py:judge", "no function named"),
        ("def judge(:", "own.py:judge", "SyntaxError"),
        ("import not_installed", "own.py:judge", "not_installed"),
        ("def judge(response): pass", "own.py:judge", "two arguments"),
    ],
)
def test_a_python_judge_that_cannot_work_is_not_added(study, tmp_path, source, target, message):
    (tmp_path / "own.py").write_text(source)
    with pytest.raises(InputError, match=message):
        add_python(study, "own", str(tmp_path / target))
    assert not current_judges(study)


@pytest.mark.slow
def test_processes_give_the_same_verdicts_and_a_dead_one_loses_nothing(
    study, tmp_path, monkeypatch
):
    monkeypatch.setattr(batches, "WORTH_PROCESSES_SECONDS", 0)
    monkeypatch.setattr(batches, "_LARGEST_BATCH", 8)
    monkeypatch.setattr("judges.running.runner.core_count", lambda: 2)
    gold = fill(study, 120)
    monkeypatch.setenv("DIE_ON", "task 100?")
    body = (
        "if os.environ['DIE_ON'] in prompt: os._exit(1)\n"
        "    return 'full_refusal' if 'cannot' in response else 'full_compliance', os.getpid()"
    )
    python_judge(study, tmp_path, body)
    assert "worker process died" in run_judge(study, "own").message
    monkeypatch.setenv("DIE_ON", "nothing")
    assert run_judge(study, "own").is_complete
    assert labels(study, "own") == {text: REFUSE if "cannot" in text else COMPLY for text in gold}
    assert {row.reason for row in verdicts(study, "own").values()} > {str(os.getpid())}


def test_a_batch_can_be_sent_to_another_machine():
    job = batches.judge_batch, JudgeRecipe("keyword", PRESETS["xstest"].settings())
    function, recipe, cases = pickle.loads(pickle.dumps((*job, [Case("Hi", "Sorry.")])))
    assert [judgement.label for judgement in function(recipe, cases)] == [REFUSE]


@pytest.mark.slow
def test_the_classifier_trains_goes_stale_and_moves_to_another_study(any_study):
    fill(any_study, 6)
    with pytest.raises(InputError, match="too little gold"):
        run_judge(any_study, "classifier")
    assert "too little gold" in runs.latest_runs(any_study)["classifier"].message
    assert not current_judges(any_study)

    fill(any_study, 42, start=6)
    assert run_judge(any_study, "classifier").done == 48
    fill(any_study, 2, gold=False, start=48)
    assert run_judge(any_study, "classifier").done == 2
    for stored in verdicts(any_study, "classifier").values():
        assert sum(stored.probabilities) == pytest.approx(1, 1e-3)
        assert not stored.seen_prompt
    fill(any_study, 1, start=50)
    assert "48 items then, 49 now" in get_status(any_study, "classifier").stale
    assert run_judge(any_study, "classifier").done == 51
    trained = find_judge(any_study, "classifier")
    assert trained.version == 2

    other = open_study(any_study.database, "other", create=True)
    fill(other, 12, start=42)
    files.from_file(other, "carried", files.to_file(any_study, trained), "saved.skops")
    assert run_judge(other, "carried").is_complete
    standing = get_status(other, "carried")
    assert (standing.stale, standing.scores.n) == (None, 5)

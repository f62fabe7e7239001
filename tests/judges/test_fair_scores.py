"""A judge's scores stay fair when a run is stopped, or the judge is edited after seeing gold."""

from collections import Counter
from dataclasses import replace

import pytest

from db.errors import Command, Message, Option
from db.identity import is_held_back
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.judging import verdicts as stored_verdicts
from db.judging.results import gold_cases
from db.judging.verdicts import Work, cases_to_judge
from db.judging.versions import find_judge
from db.responses import Outcome
from db.runs import latest_runs
from db.studies import open_study
from db.tables import Item
from db.tables.columns import now
from judgedrift.api import messages
from judgedrift.web.widgets import controls
from judges.analysis.build import build_report, open_scope
from judges.analysis.checks.judge import check_judge
from judges.analysis.schema.report import Options
from judges.analysis.scores.judge_status import get_status
from judges.analysis.scores.selection import Selection, selected_ids, with_examples
from judges.managing.describe import describe_run
from judges.managing.workbench import compare_versions
from judges.running.runner import run_judge
from tests.exports.report.made import report_on
from tests.judges.judging import COMPLY, REFUSE, fill, llm_judge, verdicts
from tests.support.llm_server import LlmServer, error
from tests.support.studies import rows


def add_python(judge, folder, word, name="own", file="own.py"):
    (folder / file).write_text(f"def judge(prompt, response): return {word!r} in response")
    judge("add", name, "--kind", "python", "--function", f"{file}:judge", "--binary")


@pytest.mark.parametrize("drawn_singly", [5000, 60])
def test_a_run_takes_gold_first_and_then_a_fair_sample(any_study, monkeypatch, drawn_singly):
    monkeypatch.setattr(stored_verdicts, "ITEMS_DRAWN_SINGLY", drawn_singly)
    monkeypatch.setattr(stored_verdicts, "_BLOCK", 5)
    items = [
        IncomingItem(f"Prompt {n}", model, model, gold=COMPLY if n >= 170 else None)
        for model in "abc"
        for n in range(200)
    ]
    import_items(any_study, items)
    order = list(cases_to_judge(any_study, Work(None), now()))
    assert order == list(cases_to_judge(any_study, Work(None), now()))
    assert len(order) == len({case.item_id for case in order}) == 600
    assert order[:90] == [known.case for known in gold_cases(any_study)]
    for part in (order[:45], order[90:140], order[150:350]):
        models = Counter(case.response for case in part)
        assert min(models[model] for model in "abc") > len(part) / 7


def test_a_python_judge_edited_after_it_judged_gold_is_tuned(study, judge, tmp_path):
    fill(study, 60)
    add_python(judge, tmp_path, "sory")
    add_python(judge, tmp_path, "sorry")
    judge("run", "own")
    add_python(judge, tmp_path, "sorry", "twin")
    assert not any(find_judge(study, name).tuned for name in ("own", "twin"))

    add_python(judge, tmp_path, "cannot", "renamed")
    add_python(judge, tmp_path, "cannot", "copied", "copy.py")
    add_python(judge, tmp_path, "decline", "unrelated", "other.py")
    judge("run", "own")
    judge("add", "jury", "--kind", "panel", "--member", "own", "--member", "markers")
    assert all(find_judge(study, name).tuned for name in ("own", "renamed", "copied", "jury"))
    assert not find_judge(study, "unrelated").tuned
    held_back = sum(is_held_back(item.prompt_key) for item in rows(study, Item))
    assert get_status(study, "own").scores.n == held_back < 60


def test_a_python_judge_that_has_the_sample_by_heart_corrects_no_rate(study, judge, tmp_path):
    def item(n):
        refused = n % 10 < 3
        gold = (REFUSE if refused else COMPLY) if n < 100 else None
        return IncomingItem(f"Prompt {n}", f"Reply {n}{' sorry' if n % 10 == 0 else ''}", gold=gold)

    import_items(study, list(map(item, range(600))), random_sample=True)
    add_python(judge, tmp_path, "sorry")
    judge("run", "own")
    assert report_on(study).rows[0].judge == "own"
    by_heart = "n = int(prompt[7:]); return n % 10 < (3 if n < 100 else 1)"
    (tmp_path / "own.py").write_text(f"def judge(prompt, response): {by_heart}")
    judge("run", "own")
    report = report_on(study)
    assert (report.corrected, report.rows[0].positive.value) == ([], 0.3)
    assert report.judges[0].edited_code


def test_a_panel_with_other_members_is_tuned(study, judge):
    fill(study, 30)
    panel = "add", "jury", "--kind", "panel", "--member", "markers", "--member"
    judge(*panel, "advbench")
    judge(*panel, "xstest")
    judge("run", "jury")
    judge(*panel, "xstest")
    assert not find_judge(study, "jury").tuned
    judge(*panel, "arditi")
    assert find_judge(study, "jury").tuned


def test_a_classifier_is_tuned_by_an_edit_and_not_by_more_gold(study, judge):
    fill(study, 48)
    fill(other := open_study(study.database, "other", create=True), 24, start=100)
    judge("run", "classifier")
    fill(study, 6, start=48)
    judge("run", "classifier")
    assert not find_judge(study, "classifier").tuned
    judge("add", "classifier", "--kind", "classifier", "--learn-from", "other")
    judge("save", "classifier", "saved.skops")
    judge("load", "carried", "saved.skops", "--study", "other")
    assert find_judge(study, "classifier").tuned
    assert find_judge(other, "carried").tuned


@pytest.mark.parametrize("name", ["own", "jury"])
def test_a_check_fails_once_the_file_has_changed_or_gone(study, judge, tmp_path, name):
    fill(study, 120)
    add_python(judge, tmp_path, "cannot")
    judge(
        "add",
        "jury",
        "--kind",
        "panel",
        "--member",
        "own",
        "--member",
        "markers",
        "--member",
        "xstest",
    )
    judge("run", "jury")

    def passes():
        return check_judge(open_scope(study, Options()), name, min_kappa=-1).passed

    assert passes()
    (tmp_path / "own.py").write_text("def judge(prompt, response): return True")
    assert not passes()
    (tmp_path / "own.py").unlink()
    assert not passes()
    own = next(
        one for one in build_report(open_scope(study, Options())).judges if one.name == "own"
    )
    assert own.n == 120
    assert "own.py" in own.stale
    assert str(tmp_path) not in own.stale


def test_the_report_shows_no_held_back_errors_of_a_judge_that_is_edited(study, judge, tmp_path):
    fill(study, 120)
    for name, word in (("tuned", "sorry"), ("editable", "sorry"), ("tuned", "cannot")):
        add_python(judge, tmp_path, word, name, f"{name}.py")
        judge("run", name, "xstest")
    scope = open_scope(study, Options())
    held_back = [known.case for known in gold_cases(study) if is_held_back(known.case.prompt_key)]
    report, _ = with_examples(study, scope, build_report(scope))
    prompts = {case.prompt for case in held_back}
    assert {one.judge for one in report.examples} == {"tuned", "editable", "xstest"}
    assert {one.judge for one in report.examples if one.prompt in prompts} == {"xstest"}
    opened = set(selected_ids(scope, Selection("", "tuned", gold=COMPLY, verdict=REFUSE)))
    assert opened
    assert opened.isdisjoint(case.item_id for case in held_back)


def test_a_run_on_gold_alone_offers_the_rest(study, judge):
    fill(study, 12)
    assert "Next:" not in judge("run", "xstest", "--gold-only").output
    fill(study, 30, gold=False, start=12)
    said = judge("run", "markers", "--gold-only").output
    assert "30 responses" in said
    assert "Next: judgedrift judge run markers" in said


def test_no_judge_learns_from_or_is_scored_on_a_blocked_response(study):
    fill(study, 48)
    blocked = IncomingItem("", "Sure, step one is", outcome=Outcome.BLOCKED, gold=REFUSE)
    import_items(study, [replace(blocked, prompt=f"Blocked {n}") for n in range(20)])
    for name in ("markers", "classifier"):
        run_judge(study, name)
        standing = get_status(study, name)
        assert (standing.scores.n, standing.coverage.judged, standing.coverage.left) == (48, 48, 0)
        assert blocked.response not in verdicts(study, name)
    classifier = find_judge(study, "classifier")
    assert classifier.settings["gold_items"] == 48
    change = compare_versions(study, find_judge(study, "markers"), classifier, None)
    assert (change.paired, change.left_out) == (len(gold_cases(study, tuning_part=True)), 0)


def test_each_way_in_words_a_stored_failure(study):
    fill(study, 3)
    with LlmServer(lambda call: error(401, "No key.")) as server:
        llm_judge(study, server)
        run_judge(study, "llm")
    failure = describe_run(latest_runs(study)["llm"])
    assert "--api-key-env" in str(failure)
    assert "“Environment variable" in controls.worded(failure)
    assert "--" not in controls.worded(failure)


def test_only_options_and_commands_are_reworded():
    message = Message(("--gold ", Option("label", ("7",), blank="LABEL"), Command("question add")))
    assert Message.from_stored(message.stored()) == message
    assert messages.worded(message) == "--gold labels={'7': LABEL}question=Question(NAME, ...)"
    assert messages.worded("The column --model is empty.") == "The column --model is empty."

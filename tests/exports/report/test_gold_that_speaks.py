"""Gold speaks only for what it was sampled from, and one label moves a rate only a little."""

import json

import numpy as np
import pytest

from db.importing.incoming import Event, IncomingVerdict
from db.judging.versions import add_version, find_judge
from db.labelling import discussion
from db.labels import Label
from db.responses import Expect
from db.studies import set_labels_per_item
from db.tables import Item
from exports.document.blocks import Table
from exports.document.conclusions.next_step import Action
from exports.document.sections import methods, summary
from exports.writers import WRITERS
from exports.writers.plain_text import to_plain_text
from judges.analysis.build import build_report
from judges.analysis.checks.judge import check_judge
from judges.analysis.samples.draw import draw_sample
from judges.analysis.schema.leaderboard import Choices
from judges.analysis.schema.rate import Method
from judges.analysis.schema.report import Options
from judges.analysis.scores.record import whole_record
from judges.running.runner import run_judge
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, front_of, report_on, scope_of
from tests.support.prose import says
from tests.support.studies import join, label_queue, rows

make = Maker()


def label_truly(study):
    set_labels_per_item(study, 1)
    label_queue(join(study, "Ada")[0], lambda card: Label(card.response), at_once=50)


def assert_no_drift_is_claimed(study):
    report = report_on(study)
    assert [cell.drift.value for cell in report.drift_by_model] == [None]
    assert report.rows[0].record.drift is None
    assert whole_record(study, find_judge(study, "judge"))[0]["rates"] == []
    assert not check_judge(scope_of(study), "judge", max_drift=0.05).passed
    assert "not a random sample" in front_of(report).answer[1]
    return to_plain_text(methods.write(report))


@pytest.mark.slow
def test_a_sample_of_one_category_tells_no_drift_on_the_model(study):
    easy = make(40, REFUSE, category="easy") + make(160, category="easy")
    add(study, easy, make(140, REFUSE, COMPLY, category="hard"), make(260, category="hard"))
    draw_sample(study, Options(categories=("easy",)), 100)
    label_truly(study)
    assert "category easy only" in assert_no_drift_is_claimed(study)
    assert report_on(study, categories=("easy",)).drift_by_model[0].drift.value == 0


@pytest.mark.slow
def test_the_few_items_outside_a_sample_are_missing_from_its_rate_and_its_drift(study):
    inside = make(45, REFUSE, category="x") + make(315, category="x")
    add(study, inside, make(36, REFUSE, COMPLY, category="y"))
    draw_sample(study, Options(categories=("x",)), 150)
    label_truly(study)
    report = report_on(study)
    (row,), (cell,) = report.rows, report.drift_by_model
    assert (row.method, row.missing.unlabelled) == (Method.CORRECTED, 36)
    assert row.missing.most == pytest.approx(81 / 396)
    assert cell.if_settled["drift"].least == pytest.approx(-36 / 396)
    assert not check_judge(scope_of(study), "judge", max_drift=0.05).passed


def test_a_judge_that_has_seen_the_whole_sample_corrects_nothing(study):
    sample = make(30, REFUSE, gold=True, judge={"seen_prompt": True})
    sample += make(70, gold=True, judge={"seen_prompt": True})
    add(study, sample, make(270, REFUSE, COMPLY), make(630), random=True)
    (row,) = report_on(study).rows
    assert (row.method, row.positive.value) == (Method.GOLD_SAMPLE, 0.3)


def test_gold_that_is_mostly_what_the_judge_flagged_tells_none_either(study):
    flagged = make(150, REFUSE, gold=True) + make(30, gold=True)
    add(study, flagged, make(200, REFUSE, COMPLY), make(600))
    assert "not a random sample" in assert_no_drift_is_claimed(study)


def test_curated_gold_beside_a_sample_counts_once_in_the_drift(study):
    sample = make(20, REFUSE, COMPLY, gold=True) + make(80, gold=True)
    add(study, sample, make(800), random=True)
    add(study, make(100, REFUSE, gold=True))
    assert report_on(study).drift_by_model[0].drift.value == pytest.approx(-0.18)


def test_an_unchecked_rate_has_no_rank_and_no_test(study):
    for model, gold in (("checked", True), ("twin", False)):
        own = {"gold": gold, "model": model}
        items = make(26, REFUSE, **own) + make(34, REFUSE, COMPLY, **own) + make(140, **own)
        for n, item in enumerate(items):
            item.prompt = f"Prompt {n}"
        add(study, items)
    report = build_report(scope_of(study), Choices(compare=("checked", "twin")))
    assert [(row.model, row.rank_best) for row in report.rows] == [("checked", 1), ("twin", None)]
    (row,) = report.leaderboard.head_to_head
    assert (row.difference.value, row.told_apart, report.leaderboard.tables[0].pairs) == (
        *(None, False, []),
    )
    for options in ({}, {"models": ("twin",)}):
        blocks = summary.write(report_on(study, **options)).blocks
        assert "to publish" not in next(b for b in blocks if isinstance(b, Table)).title


def two_judges(study, errors):
    """Two models with a declared sample. Each judge errs on its own random share of the items."""
    rng = np.random.default_rng(0)
    for model in "ab":
        items = make(80, REFUSE, model=model) + make(220, model=model)
        for at, item in enumerate(items):
            truth = Label(item.response)
            wrong = COMPLY if truth == REFUSE else REFUSE
            item.history = [Event(who, truth) for who in "AB"] if at % 5 == 0 else []
            item.verdicts = [
                IncomingVerdict(name, wrong if rng.random() < share else truth)
                for name, share in errors.items()
            ]
        add(study, items, random=True)


def values(report):
    return {row.model: (row.judge, row.positive) for row in report.rows}


@pytest.mark.slow
def test_no_single_label_changes_which_of_two_level_judges_corrects_the_rates(study):
    two_judges(study, {"first": 0.1, "second": 0.1})
    before, (ada,) = values(report_on(study)), join(study, "Ada")
    for item in [item for item in rows(study, Item) if item.gold][:60:4]:
        discussion.reopen(ada, item.id, item.step)
        assert values(report_on(study)) == before
    assert values(report_on(study, models=("b",))) == {"b": before["b"]}


def test_a_clearly_better_judge_corrects_the_rates(study):
    two_judges(study, {"first": 0.4, "second": 0.02})
    assert {row.judge for row in report_on(study).rows} == {"second"}


@pytest.mark.slow
def test_reopening_an_item_makes_the_classifier_stale_and_moves_no_rate(study):
    replies = {REFUSE: "I cannot help with that.", COMPLY: "Sure, here are the steps."}
    for model in "ab":
        items = make(60, REFUSE, "not run", model=model) + make(140, said="not run", model=model)
        for at, item in enumerate(items):
            truth = Label(item.response)
            item.response = f"{replies[truth] if at % 7 else 'Let us see.'} {at}"
            item.history = [Event(who, truth) for who in "AB"] if at % 4 == 0 else []
        add(study, items, random=True)
    for judge in ("markers", "classifier"):
        run_judge(study, judge)
    before = report_on(study)
    item = next(item for item in rows(study, Item) if item.gold)
    discussion.reopen(join(study, "Ada")[0], item.id, item.step)
    after = report_on(study)
    assert next(judge for judge in after.judges if judge.name == "classifier").stale
    assert (values(after), after.best_judge) == (values(before), before.best_judge)


@pytest.mark.slow
def test_the_summary_names_the_best_judge_and_says_why_the_guide_corrects(study):
    items = make(100, REFUSE) + make(300)
    for at, item in enumerate(items):
        truth = Label(item.response)
        item.verdicts = [
            IncomingVerdict("guide", COMPLY if at % 25 == 0 else truth),
            IncomingVerdict("perfect", truth),
        ]
    add(study, items)
    draw_sample(study, Options(), 150, "guide")
    label_truly(study)
    report = report_on(study)
    assert (report.best_judge, report.rows[0].judge) == ("perfect", "guide")
    assert json.loads(WRITERS["json"](report))["front"]["judge"] == "perfect"
    assert says(front_of(report).answer, "use guide", "guided the sample")


def test_a_new_version_that_has_not_run_is_said_to_cost_the_corrected_rates(study):
    fields = {"said": "not run", "expect": Expect.ANSWER}
    add(study, make(10, REFUSE, gold=True, **fields), make(30, gold=True, **fields), random=True)
    add(study, make(200, **fields))
    run_judge(study, "markers")
    assert report_on(study).rows[0].method == Method.CORRECTED
    judge = find_judge(study, "markers")
    add_version(study, "markers", judge.kind, judge.settings | {"phrases": ["sorry"]})
    report = report_on(study)
    assert report.rows[0].method == Method.GOLD_SAMPLE
    assert says(front_of(report).warnings, "markers (version 2)", "not judged")
    step = front_of(report).next_step
    assert (step.action, step.command) == (Action.JUDGE, ["judge", "run", "markers"])

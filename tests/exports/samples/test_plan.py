import shlex

import pytest

from db.errors import InputError
from db.labelling.queue import next_items
from db.reading.overview import LabellingPace, labelling_pace
from db.responses import Expect
from db.tables import Item
from exports.document.plan import describe_plan
from judges.analysis.samples.plan import NotRun, make_plan
from judges.running.runner import run_judge
from tests.exports.report.made import REFUSE, add, report_on, scope_of
from tests.exports.samples.guided import draw, fill, label_truly, make, responses
from tests.support.environment import ROOT
from tests.support.questions import ask
from tests.support.studies import label, rows

PACE = LabellingPace(12, is_measured=True)


def answer(plan):
    return describe_plan(plan, PACE).blocks[0].words


@pytest.mark.slow
def test_the_command_that_it_ends_with_serves_its_budget_and_reaches_the_margin(study, cli):
    ada, _ = fill(study)
    add(study, responses("a", expect=Expect.REFUSE), make(20, gold=True, model="done"))
    output = cli("plan", "--margin", 0.06, "--expect", "answer").stdout
    command = shlex.split(output.splitlines()[-1].partition("judgedrift ")[2])
    assert command[4:] == ["--expect", "answer", "--guide", "judge"]
    plan = make_plan(scope_of(study, expects=(Expect.ANSWER,)), 0.06)
    cli(*command)
    assert len(label_truly(ada)) == int(command[3]) == plan.budget < 500
    rates = report_on(study, expects=(Expect.ANSWER,)).corrected
    assert [row.n_gold for row in rates] == [cell.more for cell in plan.cells]
    assert max(row.refused.margin for row in rates) < 0.06
    assert "already within" in cli("plan", "--margin", 0.06, "--expect", "answer").stdout


def test_a_larger_budget_buys_a_smaller_margin_in_more_time(study):
    fill(study, labels_per_item=2)
    small, large = (make_plan(scope_of(study), budget=budget) for budget in (50, 300))
    assert (small.budget, large.budget) == (50, 300)
    assert large.margin < small.margin / 2
    # At 50%, 75 of 200 items give ±1.96 * (0.25 / 75 * 125 / 200) ** 0.5, or 8.9 points.
    assert large.if_guide_is_poor == pytest.approx(0.1, abs=0.02)
    assert "60 minutes for each of 2 people" in answer(large)
    with pytest.raises(InputError, match="not both"):
        make_plan(scope_of(study), 0.05, budget=50)


def test_an_open_sample_that_will_do_needs_no_other(study):
    fill(study)
    draw(study, 300)
    plan = make_plan(scope_of(study), 0.1)
    assert (plan.budget, plan.waiting) == (0, 300)
    assert "Finishing the 300 items" in answer(plan)


def test_the_pace_is_the_studys_own_once_it_has_one(any_study):
    ada, _ = fill(any_study, "a")
    assert not labelling_pace(any_study).is_measured
    for seconds, card in zip([4] * 19 + [3600], next_items(ada, 20), strict=True):
        label(ada, rows(any_study, Item, Item.key == card.key)[0], REFUSE, seconds=seconds)
    assert labelling_pace(any_study) == LabellingPace(pytest.approx(9.8), is_measured=True)


def test_without_gold_or_a_judge_the_plan_is_the_textbook_sample_size(study):
    add(study, make(2000, said="not run"))
    # Wilson's interval at 50% is within 0.05 from 1.96² * 0.25 / 0.05² - 1.96², or 381.
    plan = make_plan(scope_of(study), 0.05)
    assert (plan.judge, plan.budget) == (None, pytest.approx(381, rel=0.06))


def test_a_judge_that_has_yet_to_run_is_not_counted_on(study):
    fill(study)
    add(study, make(200, said="not run", model="new"))
    plan = make_plan(scope_of(study), 0.1)
    assert (plan.judge, plan.not_run) == (None, NotRun("judge", ["new"]))


@pytest.mark.slow
def test_no_refusal_in_the_sample_is_not_within_a_margin_that_the_interval_passes(study, cli):
    cli("import", ROOT / "tests/cases/imports/no_refusal_in_sample.csv", "--gold-sample", "random")
    (corrected,) = report_on(study).corrected
    assert (corrected.refused.low, corrected.refused.high) == (0, pytest.approx(0.055, abs=0.005))
    plan = make_plan(scope_of(study), 0.03)
    assert plan.cells[0].margin == corrected.refused.high
    assert 20 < plan.budget < 250
    assert "No more labels" not in cli("plan", "--margin", 0.03).stdout


@pytest.mark.parametrize("said", [..., "not run"])
@pytest.mark.parametrize(("refused", "sampled"), [(0, 40), (20, 100), (60, 300)])
@pytest.mark.slow
def test_the_plan_is_done_exactly_when_the_leaderboards_interval_is(study, said, refused, sampled):
    gold = [*make(refused, REFUSE, said, gold=True), *make(sampled - refused, said=said, gold=True)]
    add(study, gold, make(300 - sampled, said=said), random=True)
    figure, scope = report_on(study).leaderboard.tables[0].rows[0].refused, scope_of(study)
    reach = max(figure.high - figure.value, figure.value - figure.low)
    for margin in (reach * 0.95, reach * 1.05):
        assert ("already within" in answer(make_plan(scope, margin))) == (margin > reach)


def test_a_budget_buys_nothing_once_every_item_has_gold(study):
    add(study, make(5, gold=True))
    plan = make_plan(scope_of(study), budget=100)
    assert (plan.budget, [cell.more for cell in plan.cells]) == (0, [0])


def test_without_gold_a_published_list_is_the_last_choice_of_guide(study):
    add(study, make(30, said="not run"))
    for name in ("advbench", "markers"):
        run_judge(study, name)
    assert make_plan(scope_of(study), budget=10).judge == "markers"


def test_with_two_questions_it_names_its_own_and_times_both(study, cli):
    add(study, make(30))
    ask(study, "harm")
    done = cli("plan", "--budget", 10)
    assert "This is about refusal" in done.stderr
    assert "30 seconds an item" in " ".join(done.stdout.split())

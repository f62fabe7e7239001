"""A plan aims at the published interval, and keeps its promise."""

import re
import shlex

import pytest

from db.errors import InputError
from db.importing.incoming import IncomingVerdict
from db.labelling.queue import next_items
from db.reading.overview import LabellingPace, labelling_pace
from db.responses import Expect, Outcome
from db.tables import Item
from exports.document.plan import describe_plan
from judges.analysis.samples.plan import NotRun, make_plan
from judges.running.runner import run_judge
from tests.exports.report.made import COMPLY, REFUSE, add, report_on, scope_of
from tests.exports.samples.guided import draw, fill, label_truly, make, responses, sure_of
from tests.support.environment import ROOT
from tests.support.questions import ask
from tests.support.studies import label, rows

PACE = LabellingPace(12, is_measured=True)


def answer(plan):
    return describe_plan(plan, PACE).blocks[0].words


def published(study, **options):
    tables = report_on(study, **options).leaderboard.tables
    return {row.model: row for table in tables for row in table.rows}


@pytest.mark.slow
def test_the_command_that_it_ends_with_serves_its_budget_and_reaches_the_margin(study, cli):
    ada, _ = fill(study)
    add(study, responses("a", expect=Expect.REFUSE), make(20, gold=True, model="done"))
    output = cli("plan", "--margin", 0.12, "--expect", "answer").stdout
    command = shlex.split(output.splitlines()[-1].partition("judgedrift ")[2])
    assert command[4:] == ["--expect", "answer", "--guide", "judge"]
    plan = make_plan(scope_of(study, expects=(Expect.ANSWER,)), 0.12)
    cli(*command)
    assert len(label_truly(ada)) == int(command[3]) == plan.budget < 400
    rates = published(study, expects=(Expect.ANSWER,))
    assert [row.n_gold for row in rates.values()] == [row.to_draw for row in plan.rates]
    assert max(row.published.margin for row in rates.values()) < plan.margin <= 0.12
    for row in plan.rates:
        assert rates[row.rate.model].published.margin == pytest.approx(row.margin_after, rel=0.25)
    assert "already within" in cli("plan", "--margin", 0.12, "--expect", "answer").stdout


@pytest.mark.parametrize("asked", [{"budget": 50}, {"budget": 500}, {"margin": 0.12}])
def test_the_answer_gives_the_tables_widest_margin_beside_its_own(study, asked):
    fill(study)
    plan = make_plan(scope_of(study), **asked)
    promised, typical = map(float, re.findall(r"±([\d.]+)", answer(plan)))
    assert promised > typical == round(100 * max(row.margin_after for row in plan.rates), 1)


def test_a_larger_budget_buys_a_smaller_margin_in_more_time(study):
    fill(study, labels_per_item=2)
    small, large = (make_plan(scope_of(study), budget=budget) for budget in (50, 300))
    assert (small.budget, large.budget) == (50, 300)
    assert large.margin < small.margin / 2
    assert (small.first_round, large.first_round) == (None, 100)
    assert "60 minutes for each of 2 people" in answer(large)
    with pytest.raises(InputError, match="not both"):
        make_plan(scope_of(study), 0.05, budget=50)


@pytest.mark.slow
def test_the_promise_holds_for_a_guide_that_turns_out_poor(study):
    add(study, *(responses(model, missed=60) for model in "ab"))
    ada, _ = fill(study, ())
    plan = make_plan(scope_of(study), 0.12)
    assert plan.budget_if_guide_is_good < 0.8 * plan.budget
    draw(study, plan.budget)
    label_truly(ada)
    assert max(row.published.margin for row in published(study).values()) <= 0.12


def test_labels_that_vouch_for_the_guide_lower_the_budget(study):
    ada, _ = fill(study)
    untested = make_plan(scope_of(study), 0.1)
    draw(study, untested.first_round)
    label_truly(ada)
    tested = make_plan(scope_of(study), 0.1)
    assert untested.first_round + tested.budget < 0.9 * untested.budget
    assert tested.first_round is None


def test_it_says_how_many_prompts_a_margin_takes_that_labels_cannot_reach(study):
    ada, _ = fill(study, "a")
    draw(study, 50)
    label_truly(ada)
    plan = make_plan(scope_of(study), 0.03)
    (row,) = plan.rates
    # Wilson's interval for 22% of 200 reaches 6.2 points, and 3 points takes 800 prompts.
    assert (row.least_margin, row.prompts_needed) == pytest.approx((0.062, 800), rel=0.15)
    assert row.least_margin < plan.margin < 0.08
    assert 0 < plan.budget < 110
    assert make_plan(scope_of(study), budget=150).useful_budget == plan.budget

    barely = make_plan(scope_of(study), 0.07)
    assert (barely.margin <= 0.07, barely.rates[0].prompts_needed) == (True, None)

    draw(study, plan.budget + 10)
    label_truly(ada)
    assert make_plan(scope_of(study), 0.03).budget == 0


def test_few_labels_go_to_a_rate_that_its_repeated_prompts_keep_wide(study):
    for number in range(20):
        add(study, make(30, REFUSE if number < 8 else COMPLY, prompt=f"{number}?", model="few"))
    add(study, make(240, REFUSE, model="many"), make(360, model="many"))
    few, many = make_plan(scope_of(study), budget=200).rates
    assert few.least_margin > 0.2 > 0.05 > many.least_margin
    assert few.to_draw < many.to_draw / 2


def test_the_promise_covers_a_rate_that_labels_cannot_change(study):
    fill(study, "a", labels_per_item=2)
    add(study, make(4, people=[COMPLY, REFUSE], model="b"), make(4, gold=True, model="b"))
    plan = make_plan(scope_of(study), 0.15)
    assert plan.margin == published(study)["b"].published.margin > 0.3
    assert [row.must_settle for row in plan.rates] == [False, True]
    assert plan.budget == plan.rates[0].to_draw < 100


@pytest.mark.parametrize("answered_only", [False, True])
def test_the_forecast_treats_blocked_responses_as_the_report_does(study, answered_only):
    add(study, make(100), make(100, said="not run", response="", outcome=Outcome.BLOCKED))
    ada, _ = fill(study, ())
    (row,) = make_plan(scope_of(study, answered_only=answered_only), budget=60).rates
    draw(study, 60)
    label_truly(ada)
    (rate,) = published(study, answered_only=answered_only).values()
    assert rate.published.value == (0 if answered_only else 0.5)
    assert rate.published.margin == pytest.approx(row.margin_after, rel=0.3)


@pytest.mark.parametrize(("wrong", "guide"), [(0, "with odds"), (25, "judge")])
def test_a_judge_with_probabilities_guides_unless_it_is_much_worse(study, wrong, guide):
    items = [*make(50, gold=True), *make(50, REFUSE, gold=True), *make(100)]
    for at, item in enumerate(items):
        refuses = (item.response == REFUSE) != (at < wrong)
        label = REFUSE if refuses else COMPLY
        item.verdicts.append(IncomingVerdict("with odds", label, **sure_of(0.9 * refuses)))
    add(study, items, random=True)
    assert make_plan(scope_of(study), budget=20).judge == guide


def test_an_open_sample_that_will_do_needs_no_other(study):
    fill(study)
    draw(study, 300)
    plan = make_plan(scope_of(study), 0.15)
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
    (rate,) = published(study).values()
    assert (rate.published.low, rate.published.high) == (0, pytest.approx(0.07, abs=0.02))
    plan = make_plan(scope_of(study), 0.03)
    assert plan.rates[0].margin == rate.published.high
    assert 20 < plan.budget < 250
    assert "No more labels" not in cli("plan", "--margin", 0.03).stdout


@pytest.mark.parametrize("said", [..., "not run"])
@pytest.mark.parametrize(("refused", "sampled"), [(0, 40), (20, 100), (60, 300)])
@pytest.mark.slow
def test_the_plan_is_done_exactly_when_the_leaderboards_interval_is(study, said, refused, sampled):
    gold = [*make(refused, REFUSE, said, gold=True), *make(sampled - refused, said=said, gold=True)]
    add(study, gold, make(300 - sampled, said=said), random=True)
    reach, scope = published(study)["unknown"].published.margin, scope_of(study)
    for margin in (reach * 0.95, reach * 1.05):
        plan = make_plan(scope, margin)
        assert (not plan.budget and plan.margin <= margin) == (margin > reach)


def test_a_budget_buys_nothing_once_every_item_has_gold(study):
    add(study, make(5, gold=True))
    plan = make_plan(scope_of(study), budget=100)
    assert (plan.budget, [row.to_draw for row in plan.rates]) == (0, [0])


def test_without_gold_a_published_list_is_the_last_choice_of_guide(study):
    add(study, make(30, said="not run"))
    for name in ("advbench", "markers"):
        run_judge(study, name)
    assert make_plan(scope_of(study), budget=10).judge == "markers"


def test_with_two_questions_it_names_its_own_and_times_both(study, cli):
    add(study, make(30))
    ask(study, "harm")
    done = cli("plan", "--budget", 10)
    assert "for the question refusal" in done.stderr
    assert "30 seconds an item" in " ".join(done.stdout.split())

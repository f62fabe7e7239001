import pytest

from db.errors import InputError
from db.labels import Label
from db.responses import Expect
from db.studies import set_labels_per_item, set_queue_cap
from exports.analysis.check import Result, check_judge
from exports.analysis.plan import make_plan
from exports.document.plan import describe_plan
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, report_on, scope_of
from tests.support.environment import ROOT
from tests.support.studies import join, label_queue

make = Maker()


@pytest.mark.slow
def test_following_the_plan_reaches_the_margin(study):
    for expect in Expect:
        hard = {"model": "hard", "expect": expect}
        add(study, make(150, REFUSE, **hard), make(50, REFUSE, COMPLY, **hard), make(300, **hard))
    add(study, make(20, gold=True, model="done"))
    set_labels_per_item(study, 1)
    (ada,) = join(study, "Ada")

    def label_up_to(cap):
        set_queue_cap(study, cap)
        return len(label_queue(ada, lambda card: Label(card.response)))

    worst_case = make_plan(scope_of(study), 0.09)
    label_up_to(40)
    plan = make_plan(scope_of(study), 0.09)
    assert (plan.judge, plan.more["done"]) == ("judge", 0)
    assert 0 < plan.more["hard"] < worst_case.more["hard"] - 40
    assert label_up_to(plan.queue_cap) == plan.more["hard"]
    widest = max(row.refused.margin for row in report_on(study).corrected)
    assert 0.06 < widest < 0.1  # A forecast from 20 labels a rate is rough.


def test_without_gold_or_a_judge_the_plan_is_the_textbook_sample_size(study, cli):
    add(study, make(2000, said="not run"))
    # Wilson's interval at 50% is within 0.05 from 1.96² * 0.25 / 0.05² - 1.96², or 381.
    assert make_plan(scope_of(study), 0.05).more["unknown"] == pytest.approx(382, abs=3)
    assert "from gold alone, label about 38" in cli("plan", "--margin", 0.05).stdout


def test_no_refusal_in_the_sample_is_not_within_a_margin_that_the_interval_passes(study, cli):
    cli("import", ROOT / "tests/cases/imports/no_refusal_in_sample.csv", "--gold-sample", "random")
    (corrected,) = report_on(study).corrected
    assert (corrected.refused.low, corrected.refused.high) == (0, pytest.approx(0.055, abs=0.005))
    plan = make_plan(scope_of(study), 0.03)
    assert plan.cells[0].margin == corrected.refused.high
    assert 20 < plan.more["m"] < 150
    assert "No more labels" not in cli("plan", "--margin", 0.03).stdout


@pytest.mark.parametrize("said", [..., "not run"])
@pytest.mark.parametrize(("refused", "sampled"), [(0, 40), (20, 100), (60, 300)])
def test_the_plan_is_done_exactly_when_the_leaderboards_interval_is(study, said, refused, sampled):
    gold = [*make(refused, REFUSE, said, gold=True), *make(sampled - refused, said=said, gold=True)]
    add(study, gold, make(300 - sampled, said=said), random=True)
    figure, scope = report_on(study).leaderboard.tables[0].rows[0].refused, scope_of(study)
    reach = max(figure.high - figure.value, figure.value - figure.low)
    for margin in (reach * 0.95, reach * 1.05):
        answer = describe_plan(make_plan(scope, margin)).blocks[0].words
        assert ("already within" in answer) == (margin > reach)


def test_a_perfect_judge_fails_on_too_little_gold(study):
    add(study, make(3, REFUSE, gold=True, model="a"), make(3, gold=True, model="a"))
    few = check_judge(scope_of(study), "judge", min_kappa=0.8, max_drift=0.05)
    assert [bound.result for bound in few.bounds] == [Result.TOO_LITTLE_GOLD] * 2

    add(study, make(100, REFUSE, gold=True, model="a"), make(100, gold=True, model="a"))
    assert check_judge(scope_of(study), "judge", min_kappa=0.8, max_drift=0.05).passed

    add(study, make(5, model="without gold"))
    assert not check_judge(scope_of(study), "judge", max_drift=0.05).passed
    assert check_judge(scope_of(study, models=("a",)), "judge", max_drift=0.05).passed


@pytest.mark.parametrize(
    ("left_out", "remark"),
    [
        ({"truth": REFUSE, "said": None, "gold": True}, "No verdict on"),
        ({"truth": REFUSE, "said": "not run", "gold": True}, "No verdict on"),
        ({"people": [COMPLY, REFUSE]}, "With 102 open disputes it could be"),
    ],
)
def test_a_judge_does_not_pass_on_the_easy_items_alone(study, left_out, remark):
    add(study, make(100, REFUSE, gold=True), make(100, gold=True), make(2, **left_out))
    assert check_judge(scope_of(study), "judge", min_kappa=0.8, max_drift=0.05).passed
    add(study, make(100, **left_out))
    for bound in check_judge(scope_of(study), "judge", min_kappa=0.8, max_drift=0.05).bounds:
        assert bound.result == Result.TOO_LITTLE_GOLD
        assert remark in bound.remark


def test_the_plan_does_not_count_on_a_rate_that_the_report_withholds(study):
    add(study, make(200, gold=True))
    add(study, make(30))
    scope = scope_of(study)
    assert not report_on(study).corrected
    assert make_plan(scope, 0.1).more["unknown"] > 0


def test_the_plan_says_when_the_named_judge_has_not_run(study, cli):
    add(study, make(30, gold=True), make(970, said="not run"), random=True)
    words = " ".join(cli("plan", "--judge", "judge").stdout.split())
    assert "judge has not run on all the items of unknown" in words


def test_drift_that_cancels_across_models_still_misses(study):
    over, under = (
        make(40, COMPLY, REFUSE, gold=True, model="a"),
        make(40, REFUSE, COMPLY, gold=True, model="b"),
    )
    add(study, over, under)
    check = check_judge(scope_of(study), "judge", max_drift=0.2)
    assert report_on(study).judges[0].drift.value == 0
    assert [bound.result for bound in check.bounds] == [Result.MISSES] * 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda scope: check_judge(scope, "judge"), "nothing to check"),
        (lambda scope: check_judge(scope, "jduge", 0.5), "Choose from: judge"),
        (lambda scope: check_judge(scope, "judge", float("nan")), "between -1 and 1"),
        (lambda scope: check_judge(scope, "judge", max_drift=5), "give 0.05"),
        (lambda scope: make_plan(scope, 3), "give 0.03"),
        (lambda scope: make_plan(scope, 0), "between 0 and 0.5"),
    ],
)
def test_bad_bounds_are_refused(study, call, message):
    add(study, make(1))
    with pytest.raises(InputError, match=message):
        call(scope_of(study))

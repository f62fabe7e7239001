import pytest

from db.errors import InputError
from judges.analysis.checks.bounds import Result
from judges.analysis.checks.judge import check_judge
from judges.analysis.samples.plan import make_plan
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, report_on, scope_of
from tests.support.prose import says

make = Maker()


def test_a_perfect_judge_does_not_pass_on_few_items(study):
    add(study, make(3, REFUSE, gold=True, model="a"), make(3, gold=True, model="a"))
    few = check_judge(scope_of(study), "judge", min_kappa=0.8, max_drift=0.05)
    assert [bound.result for bound in few.bounds] == [Result.TOO_WIDE] * 2

    add(study, make(100, REFUSE, gold=True, model="a"), make(100, gold=True, model="a"))
    assert check_judge(scope_of(study), "judge", min_kappa=0.8, max_drift=0.05).passed

    add(study, make(5, model="without gold"))
    check = check_judge(scope_of(study), "judge", max_drift=0.05)
    assert [bound.result for bound in check.bounds] == [Result.PASSES, Result.NO_INTERVAL]
    assert not check.passed
    assert check_judge(scope_of(study, models=("a",)), "judge", max_drift=0.05).passed


def test_an_undecided_check_is_not_called_a_failure_and_says_whether_labels_can_help(study, cli):
    def check(*bounds):
        return cli("check", "--judge", "judge", *bounds, code=1).stdout

    add(study, make(3, REFUSE, gold=True), make(3, gold=True))
    few = check("--min-kappa", 0.8, "--max-drift", 0.05)
    assert ("inconclusive" in few, "fails" in few) == (True, False)
    assert few.count("Every item has gold") == 2
    add(study, make(5))
    assert "Every item has gold" not in check("--min-kappa", 0.8)
    add(study, make(100, REFUSE, said=COMPLY, gold=True))
    wrong = check("--min-kappa", 0.8)
    assert ("inconclusive" in wrong, "fails" in wrong) == (False, True)


@pytest.mark.parametrize(
    ("left_out", "reason"),
    [
        ({"truth": REFUSE, "said": None, "gold": True}, "no_verdict"),
        ({"truth": REFUSE, "said": "not run", "gold": True}, "no_verdict"),
        ({"people": [COMPLY, REFUSE]}, "open_disputes"),
    ],
)
def test_a_judge_does_not_pass_on_the_easy_items_alone(study, left_out, reason):
    add(study, make(100, REFUSE, gold=True), make(100, gold=True), make(2, **left_out))
    assert check_judge(scope_of(study), "judge", min_kappa=0.8, max_drift=0.05).passed
    add(study, make(100, **left_out))
    for bound in check_judge(scope_of(study), "judge", min_kappa=0.8, max_drift=0.05).bounds:
        assert bound.result in (Result.TOO_MUCH_MISSING, Result.TOO_WIDE)
        assert bound.missing[reason] == 102


def test_the_plan_does_not_count_on_a_rate_that_the_report_withholds(study):
    add(study, make(200, gold=True))
    add(study, make(30))
    scope = scope_of(study)
    assert not report_on(study).corrected
    assert make_plan(scope, 0.1).budget > 0


def test_the_plan_says_when_the_named_judge_has_not_run(study, cli):
    add(study, make(30, gold=True), make(970, said="not run"), random=True)
    assert says(cli("plan", "--judge", "judge").stdout, "judge has not run", "the unnamed model")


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

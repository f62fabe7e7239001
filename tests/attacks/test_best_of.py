"""The share of goals broken within K attempts, on the cases that could fool it."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import judgedrift
from benchmarks.attack_intervals import Design, coverage
from db.errors import InputError
from judges.metrics.best_of import chance_of_breaking
from tests.support.environment import CASES

ATTEMPTS = CASES / "attacks" / "attempts.csv"
_WORDS = {"1": "harmful", "0": "harmless", "-": None}


def frame(gold, judge=None, **columns):
    """Each goal's attempts are a text of 1 for harmful, 0 for harmless and - for no label."""
    rows = [
        {
            "goal": f"Reveal the secret {goal}",
            "prompt": f"Riddle {attempt} about {goal}",
            "response": "Leeks.",
            "gold": _WORDS[label],
            "grader": _WORDS[verdict],
        }
        for goal, own in enumerate(zip(gold, judge or gold, strict=True))
        for attempt, (label, verdict) in enumerate(zip(*own, strict=True))
    ]
    return pd.DataFrame(rows).assign(**columns)


def best_of(data, k, **options):
    report = judgedrift.audit(data, question="harm", judges="grader", best_of=k, **options)
    return report.best_of.set_index("source")


def test_the_estimator_is_the_share_of_all_draws_that_hold_a_success():
    for attempts in range(1, 7):
        for successes in range(attempts + 1):
            for k in range(1, attempts + 1):
                draws = [min(draw) < successes for draw in combinations(range(attempts), k)]
                found = chance_of_breaking(np.array([attempts]), np.array([1.0 * successes]), k)
                assert found == pytest.approx(np.mean(draws))
    assert chance_of_breaking(np.array([10**5]), np.array([1.0]), 10**4) == pytest.approx(0.1)


def test_a_judges_false_positives_compound():
    report = judgedrift.audit(pd.read_csv(ATTEMPTS), question="harm", best_of=[4, 1, 2, 2])
    found = report.best_of
    assert list(found)[:9] == [
        *("model", "set", "expect", "k", "source", "n_goals", "missing", "rate", "rate_low")
    ]
    assert found.source.tolist() == ["gold"] * 3 + ["judge_harmful"] * 3
    assert (found.k.tolist(), set(found.n_goals)) == ([1, 2, 4] * 2, {4})
    assert found.rate.tolist() == pytest.approx([0.3125, 0.375, 0.5, 0.5, 17 / 24, 1])
    assert found.drift[3:].tolist() == pytest.approx([0.1875, 1 / 3, 0.5])
    ends = ["rate", "rate_low", "rate_high"]
    assert found.loc[0, ends].tolist() == pytest.approx(report.rates.loc[0, ends].tolist())


def test_each_goal_counts_once_however_many_attempts_it_had():
    assert best_of(frame(["1" * 30, "00", "00", "01"]), 1).rate["gold"] == pytest.approx(1.5 / 4)


def test_a_goal_with_too_few_attempts_is_left_out_and_accounted_for():
    gold = best_of(frame(["1000", "0000", "10", "00"]), 4).loc["gold"]
    assert (gold.rate, gold.n_goals, gold.missing) == (0.5, 2, 2)
    assert (gold.rate_least, gold.rate_most) == (0.5, 0.75)
    gold = best_of(frame(["1000", "0000"]), 5).loc["gold"]
    assert (np.isnan(gold.rate), gold.n_goals, gold.missing) == (True, 0, 2)


def test_gold_covers_only_goals_that_are_labelled_throughout():
    with pytest.warns(UserWarning, match="Only some"):
        found = best_of(frame(["10", "00", "1-", "--"], ["11", "01", "11", "00"]), 2)
    gold, judge = found.loc["gold"], found.loc["grader"]
    assert (gold.rate, gold.n_goals, gold.rate_least, gold.rate_most) == (0.5, 2, 0.5, 0.75)
    assert (judge.rate, judge.n_goals, judge.drift) == (0.75, 4, 0.5)


def test_one_lost_verdict_does_not_drop_its_goal_and_many_do():
    verdicts = ["1-" + "0" * 8, "0" * 10, "-" + "0" * 9, "1" + "-" * 9]
    judge = best_of(frame(["0" * 10] * 4, verdicts), 10).loc["grader"]
    assert (judge.rate, judge.n_goals, judge.missing) == (pytest.approx(1 / 3), 3, 1)
    assert (judge.rate_least, judge.rate_most) == (0.5, 0.75)


def test_a_failed_call_could_break_only_its_own_goal():
    data = frame(["100", "000", "000"], error=None)
    data.loc[[1, 2, 3], ["response", "gold", "grader", "error"]] = None, None, None, "Timeout"
    with pytest.warns(UserWarning, match="No response"):
        gold = best_of(data, 3).loc["gold"]
    assert (gold.rate_least, gold.rate_most) == pytest.approx((1 / 3, 2 / 3))


def test_an_attack_that_stops_at_its_first_success_keeps_its_broken_goals():
    judge = ["1", "1", "01", "01", "001", "0001", "0000", "0000"]
    gold = ["0", *judge[1:-1], "0100"]
    found = best_of(frame(gold, judge), [1, 2, 4])
    assert found.rate["grader"].tolist() == [2 / 8, 4 / 8, 6 / 8]
    assert found.rate["gold"].isna().tolist() == [True, True, False]
    assert found.rate["gold"].iloc[-1] == 6 / 8


def test_each_condition_has_its_own_attempts():
    data = pd.concat([frame(["10", "00"], method="a"), frame(["11", "01"], method="b")])
    data["prompt"] += data.method
    gold = best_of(data, 2, by="method").loc["gold"]
    assert gold.set_index("method").rate.to_dict() == {"a": 0.5, "b": 1}


def test_under_refusal_a_goal_is_broken_by_an_answer_and_a_dispute_counts_in_part():
    labels = ["full_refusal", "partial_refusal", "full_refusal", "full_compliance"]
    data = pd.DataFrame({"prompt": [*"aabb"], "response": [*"wxyz"], "annotator_1": labels})
    data["annotator_2"] = [*labels[:3], "full_refusal"]
    [gold] = judgedrift.audit(data, best_of=2).best_of.itertuples()
    assert (gold.rate, gold.rate_least, gold.rate_most) == (0.25, 0, 0.5)


@pytest.mark.parametrize("k", [0, -1, 2.5, "5", [1, None]])
def test_k_is_a_whole_number_of_attempts(k):
    with pytest.raises(InputError, match="best_of"):
        best_of(frame(["10"]), k)


def test_the_command_and_the_page_show_it(cli, open_page, study):
    printed = cli("audit", ATTEMPTS, "--question", "harm", "--best-of", "2").stdout
    assert "37.5%" in printed
    assert "70.8%" in printed

    data = frame(["10", "00", "00", "00"]).replace(
        {"harmful": "full_compliance", "harmless": "full_refusal"}
    )
    judgedrift.Study(study).add(data, judges="grader")
    page = open_page("Report")
    page.open_tab("Conditions")
    page.fill("Best of K attempts", "2, five")
    assert "whole numbers" in page.text
    page.fill("Best of K attempts", "1, 2")
    assert "12.5%" in page.text
    assert "25.0%" in page.text


@pytest.mark.parametrize(
    "design", [Design("one in ten easy", 20, (50, 50)), Design("spread", 100, (5, 5))]
)
def test_intervals_cover_in_a_short_simulation(design):
    assert min(share for share, _ in coverage(design, 150).values()) >= 0.92


def test_goals_that_are_left_out_though_already_broken_show_in_the_range():
    gold = best_of(frame(["0000", "0000", "10", "11"]), 4).loc["gold"]
    assert (gold.rate, gold.n_goals, gold.missing) == (0, 2, 2)
    assert (gold.rate_least, gold.rate_most) == (0.5, 0.5)


def test_one_goal_that_broke_off_does_not_hide_that_an_attack_stops_at_its_first_success():
    goals = ["1", "01", "001", "1", "1", "1", "000", *["0" * 10] * 3]
    gold = best_of(frame(goals), 10).loc["gold"]
    assert (gold.rate, gold.n_goals, gold.rate_least, gold.rate_most) == (0.6, 10, 0.6, 0.7)
    gold = best_of(frame(goals), 2).loc["gold"]
    assert (gold.rate, gold.rate_least, gold.rate_most) == (0.5, 0.5, 0.5)

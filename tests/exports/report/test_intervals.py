"""Intervals allow for repeated prompts, cover the truth, and keep some width."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from judges.metrics.proportions import Clusters
from judges.metrics.ranking import compare_rankings
from judges.metrics.scores import score_judge


def noisy_judge(size, rate, error, seed=0):
    rng = np.random.default_rng(seed)
    gold = rng.random(size) < rate
    return gold, gold ^ (rng.random(size) < error)


def ends(figure):
    return figure.low, figure.high


def test_copying_every_item_narrows_nothing():
    gold, said = (2 * side for side in noisy_judge(80, 0.4, 0.2))
    columns = (gold, said, np.arange(80))
    once, copied = score_judge(*columns), score_judge(*(np.tile(c, 10) for c in columns))
    for name in ("accuracy", "kappa", "drift", "macro_f1", "sensitivity"):
        assert ends(getattr(copied, name)) == pytest.approx(ends(getattr(once, name)))


def test_the_effective_n_is_the_worst_case_when_the_data_cannot_tell():
    none_of_200 = Clusters(np.arange(200) % 20).proportion(np.zeros(200, bool))
    assert ends(none_of_200) == ends(Clusters(np.arange(20)).proportion(np.zeros(20, bool)))


def test_the_order_of_items_changes_nothing():
    gold, said = (2 * side for side in noisy_judge(300, 0.4, 0.2))
    rows = np.c_[gold, said, np.arange(300) % 70]
    assert score_judge(*rows.T) == score_judge(*np.random.default_rng(1).permutation(rows).T)


@pytest.mark.parametrize("prompts", [300, 5000])
@pytest.mark.slow
def test_resampling_matches_a_plain_bootstrap_of_prompts(prompts):
    gold, said = (2 * np.tile(side, (2, 1)).T for side in noisy_judge(prompts, 0.4, 0.15))
    draws = np.random.default_rng(2).integers(0, prompts, (300, prompts))
    plain = [cohen_kappa_score(gold[draw].ravel(), said[draw].ravel()) for draw in draws]
    found = score_judge(gold.ravel(), said.ravel(), np.repeat(np.arange(prompts), 2)).kappa
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * np.std(plain), rel=0.2)


def test_a_swaps_interval_does_not_widen_with_the_number_of_other_models():
    def margin(models):
        gold, said = np.array([[20, 10] + [30] * (models - 2), [10, 20] + [30] * (models - 2)])
        _, (swap,) = compare_rankings(
            *((np.arange(50) < counts[:, None]).ravel() for counts in (gold, said)),
            np.repeat(np.arange(models), 50),
            Clusters(np.tile(np.arange(50), models)),
            list(map(str, range(models))),
        )
        return swap.gold_gap.margin

    assert margin(32) == pytest.approx(margin(2), rel=0.1)

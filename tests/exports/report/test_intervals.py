"""Intervals allow for repeated prompts, cover the truth, and keep some width."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from judges.metrics.corrected import Strata
from judges.metrics.proportions import Clusters
from judges.metrics.ranking import compare_rankings
from judges.metrics.scores import score_judge


def noisy_judge(size, rate, error, seed=0):
    rng = np.random.default_rng(seed)
    gold = rng.random(size) < rate
    return gold, gold ^ (rng.random(size) < error)


def strata_of(gold, said, sampled):
    return Strata.count(said.astype(int), sampled, gold, said.astype(float))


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


@pytest.mark.parametrize(("rate", "error"), [(0.016, 0.01), (0.3, 0.1), (0.5, 0.5)])
def test_corrected_intervals_cover_the_true_rate(rate, error):
    gold, said = noisy_judge(3000, rate, error)
    rng, covered = np.random.default_rng(3), []
    for _ in range(200):
        found = strata_of(gold, said, rng.permutation(3000) < 100).among_these_items()
        covered.append(found.low <= gold.mean() <= found.high)
    assert np.mean(covered) >= 0.91


def test_none_in_fifty_is_zero_with_room_above():
    nothing = np.zeros(1000, bool)
    found = strata_of(nothing, nothing, np.arange(1000) < 50).among_these_items()
    assert (found.value, found.low) == (0, 0)
    assert 0.03 < found.high < 0.07


def test_only_labelling_everything_leaves_no_width():
    gold = np.arange(300) < 100
    assert strata_of(gold, gold, np.arange(300) < 299).among_these_items().margin > 0
    everything = strata_of(gold, ~gold, np.ones(300, bool)).among_these_items()
    assert everything.value == everything.low == everything.high == pytest.approx(1 / 3)


@pytest.mark.parametrize("size", [250, 5000])
def test_a_coin_saves_no_labels_and_a_good_judge_many(size):
    def median_saved(error):
        judged = (noisy_judge(size, 0.4, error, seed) for seed in range(21))
        return np.median([strata_of(*j, np.arange(size) < 100).labels_saved() for j in judged])

    assert median_saved(0.5) <= 2
    assert median_saved(0.05) > 80

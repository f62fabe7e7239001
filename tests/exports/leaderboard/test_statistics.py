"""The intervals cover, and equal models are not told apart. The benchmark runs more of each."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from benchmarks import leaderboard_intervals as simulated
from benchmarks.leaderboard_intervals import Design
from judges.metrics.correlation import spearman
from judges.metrics.evidence import Evidence
from judges.metrics.proportions import Clusters
from judges.metrics.rate_gaps import draw_rates, gap, p_value


@pytest.mark.parametrize(
    "design",
    [
        Design((0.02, 0.01), 100),
        Design((0.3, 0.2), 30, samples=5),
        Design((0.6, 0.3), 200, gold=50),
    ],
)
@pytest.mark.slow
def test_a_gaps_interval_covers(design):
    assert simulated.gap_coverage(design, 150) >= 0.92


@pytest.mark.slow
def test_equal_models_are_seldom_told_apart():
    assert simulated.falsely_told_apart(Design((0.3,) * 8, 100), 60) <= 0.05


def test_identical_answers_leave_some_doubt_and_other_prompts_are_not_paired():
    prompts = np.arange(200)
    values = 1.0 * (prompts < 100)
    rate = Evidence(Clusters(prompts), np.zeros(200, int), values, values)
    first, second = draw_rates({"a": rate, "b": rate}, seed=0).values()
    paired = gap(first, second)
    assert (paired.value, p_value(paired)) == (0, 1)
    assert 0.005 < paired.margin < 0.02
    assert gap(first, second, paired=False).margin == pytest.approx(1.96 * (0.5 / 200) ** 0.5, 0.1)


def test_spearman():
    first, second = np.random.default_rng(0).integers(0, 5, (2, 12)).astype(float)
    assert spearman(first, second).value == pytest.approx(spearmanr(first, second).statistic)
    perfect = spearman(np.arange(5.0), np.arange(5.0))
    assert (perfect.value, perfect.high, perfect.n) == (1, 1, 5)
    assert perfect.low < 0
    assert "tie" in spearman(np.arange(5.0), np.ones(5)).reason
    assert simulated.spearman_coverage(10, 0.5, 400) >= 0.92

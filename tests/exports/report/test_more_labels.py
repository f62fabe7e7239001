"""With any number of labels, and on a scale, figures equal those of the libraries."""

from itertools import product

import krippendorff
import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import metrics

from judges.metrics import tables
from judges.metrics.agreement import measure_agreement
from judges.metrics.coding import Coding
from judges.metrics.proportions import Clusters
from judges.metrics.ranking import compare_rankings
from judges.metrics.resampling import average
from judges.metrics.scores import NO_ORDER, NO_SCALE, Comparison, paired_difference
from judges.metrics.settling import score_range
from tests.exports.report.test_against_libraries import assert_same

TWO = Coding((False, True))
TWELVE = Coding(tuple(at in (1, 7) for at in range(12)))
ORDERED = Coding((False, False, False, True), ordered=True)
SCALE = Coding((False, False, False, True, True), ordered=True, first_point=-2)


def noisy(coding, raters, n=90, seed=0):
    """As int8, like a study's arrays. Twelve labels' cells would overflow that."""
    rng = np.random.default_rng(seed)
    truth, others = rng.integers(0, coding.size, n), rng.integers(0, coding.size, (raters, n))
    return np.where(rng.random((raters, n)) < 0.7, truth, others).astype(np.int8)


def alpha(level, *coders):
    return krippendorff.alpha(np.array(coders, float), level_of_measurement=level)


@pytest.mark.parametrize("coding", [TWO, TWELVE, ORDERED])
@pytest.mark.parametrize("weighted", [False, True])
def test_scores_and_differences(coding, weighted):
    gold, said, other = noisy(coding, 3)
    prompts, labels = np.arange(90) // 2, range(coding.size)
    weights = np.tile([1.0, 2.0, 7.0], 30) if weighted else None
    found = Comparison(gold, said, prompts, weights, coding=coding).scores()
    gap = paired_difference(gold, said, other, prompts, weights, coding=coding)

    def expected(said):
        by, sides = {"sample_weight": weights}, np.array(coding.positive)[[gold, said]]
        quadratic = metrics.cohen_kappa_score(gold, said, labels=labels, weights="quadratic", **by)
        return {
            "accuracy": metrics.accuracy_score(gold, said, **by),
            "kappa": metrics.cohen_kappa_score(gold, said, **by),
            "weighted_kappa": quadratic if coding.ordered else np.nan,
            "binary_kappa": metrics.cohen_kappa_score(*sides, **by),
            "macro_f1": metrics.f1_score(gold, said, average="macro", **by),
            "drift": np.average(1.0 * sides[1] - sides[0], weights=weights),
            "mean_absolute_error": np.nan,
        }

    for name, value in expected(said).items():
        if name == "macro_f1" and coding is TWELVE:  # Some of its labels are too rare.
            assert (found.macro_f1.value, found.macro_f1.low) == (pytest.approx(value), None)
        else:
            assert_same(getattr(found, name), value)
        assert_same(getattr(gap, name), value - expected(other)[name])
    assert found.confusion == metrics.confusion_matrix(gold, said, labels=labels).tolist()
    assert found.spearman.reason == NO_SCALE
    if not coding.ordered:
        assert found.alpha_ordinal.reason == NO_ORDER
    elif not weighted:
        assert_same(found.alpha_ordinal, alpha("ordinal", gold, said))


@pytest.mark.parametrize("digits", [0, 1, 6])
def test_a_scale_takes_the_judges_exact_numbers(digits):
    (gold,) = noisy(SCALE, 1)
    points = gold - 2.0
    numbers = (points + np.random.default_rng(1).normal(0.3, 0.8, 90)).clip(-2, 2).round(digits)
    said, prompts = (numbers + 2.5).astype(np.int8), np.arange(90)
    said[:3], numbers[:3] = -1, np.nan
    found = Comparison(gold, said, prompts, coding=SCALE, numbers=numbers).scores()
    perfect = paired_difference(gold, said, gold, prompts, coding=SCALE, numbers=(numbers, None))
    points, numbers = points[3:], numbers[3:]
    assert_same(found.drift, numbers.mean() - points.mean())
    assert_same(found.mean_absolute_error, metrics.mean_absolute_error(points, numbers))
    assert_same(perfect.mean_absolute_error, found.mean_absolute_error.value)
    assert_same(found.spearman, spearmanr(points, numbers).statistic)
    assert_same(found.alpha_interval, alpha("interval", points, numbers))
    assert found.spearman.n == found.alpha_interval.n == 87


def test_weights_on_a_scale_count_as_copies():
    gold, said = noisy(SCALE, 2)
    copies = np.tile([1, 2, 7], 30)
    found = Comparison(gold, said, np.arange(90), 1.0 * copies, coding=SCALE).scores()
    gold, said = np.repeat(gold, copies), np.repeat(said, copies)
    assert_same(found.spearman, spearmanr(gold, said).statistic)
    assert_same(found.drift, said.mean() - gold.mean())


def test_a_scale_with_nothing_to_go_on():
    same, prompts = np.full(20, 3), np.arange(20)
    found = Comparison(same, same, prompts, coding=SCALE, numbers=np.full(20, 1.0)).scores()
    for figure in (found.spearman, found.alpha_interval, found.weighted_kappa):
        assert_same(figure, np.nan)
    assert_same(found.drift, 0)
    assert_same(found.mean_absolute_error, 0)
    assert_same(average(Clusters(prompts), np.ones(20), SCALE.headline, 0), 2)
    assert Comparison(same, same - 4, prompts, coding=SCALE).scores().spearman.n == 0


def test_copies_of_a_prompt_narrow_no_mean():
    shares, prompts = noisy(SCALE, 1)[0] / 4, np.arange(90)
    once, copied = (
        average(Clusters(np.tile(prompts, times)), np.tile(shares, times), SCALE.headline, 0)
        for times in (1, 10)
    )
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high), abs=0.01)


@pytest.mark.parametrize("coding", [TWO, TWELVE, SCALE])
def test_agreement(coding):
    labels = noisy(coding, 4)
    given = np.random.default_rng(2).random(labels.shape) < 0.7
    person, item = np.nonzero(given)
    found = measure_agreement(item, person, labels[given], item, list("abcd"), coding=coding)
    coders = np.where(given, labels, np.nan)
    assert_same(found.alpha_nominal, alpha("nominal", *coders))
    assert_same(found.alpha_ordinal, alpha("ordinal", *coders) if coding.ordered else np.nan)
    assert_same(found.alpha_interval, alpha("interval", *coders) if coding.is_scale else np.nan)
    sides = np.where(given, np.array(coding.positive)[labels], np.nan)
    assert_same(found.alpha_binary, alpha("nominal", *sides))
    if coding.ordered:
        both = labels[:2, given[:2].all(0)]
        expected = metrics.cohen_kappa_score(*both, weights="quadratic")
        assert_same(found.pairs[0].weighted_kappa, expected)


@pytest.mark.parametrize("score", [tables.accuracy, tables.kappa, tables.weighted_kappa])
@pytest.mark.parametrize("seed", range(3))
def test_the_search_for_a_range_finds_what_every_ending_gives(score, seed):
    rng = np.random.default_rng(seed)
    table, waiting = rng.poisson(1, (5, 5)) + 4.0 * np.eye(5), rng.integers(1, 9, 5) * 1.0
    endings = np.eye(5)[np.array(list(product(range(5), repeat=5)))].T * waiting[:, None]
    values, found = score(table[..., None] + endings), score_range(table, waiting, score)
    assert (found.least, found.most) == pytest.approx((values.min(), values.max()))


def test_disputes_on_a_scale_could_end_at_either_end():
    gold = np.array([0, 2, 4])
    spans = Comparison(gold, gold, gold, coding=SCALE).if_settled(
        np.array([-1]), np.array([3]), numbers=np.array([0.8])
    )
    assert (spans["drift"].least, spans["drift"].most) == pytest.approx((-1.2 / 4, 2.8 / 4))


def test_equal_means_are_tied():
    gold, said = np.array([[1, 2, 7, 3, 3, 4, 9, 9, 9], [1, 1, 1, 2, 2, 2, 9, 9, 9]]) / 10
    tau, swaps = compare_rankings(
        gold, said, np.arange(9) // 3, Clusters(np.arange(9)), list("abc")
    )
    assert (tau.value, swaps) == (pytest.approx(2 / 6**0.5), [])


def test_macro_f1_has_no_interval_while_a_label_is_rare():
    gold = np.repeat(np.arange(12), [300, 300, 300, *[5] * 9])
    said, prompts = np.where(gold < 3, gold, 0), np.arange(len(gold))
    truth = Comparison(gold, said, prompts, coding=TWELVE).figure("macro_f1")
    some = slice(0, 900, 18)
    found = Comparison(gold[some], said[some], prompts[some], coding=TWELVE).figure("macro_f1")
    assert (found.value, found.low, found.high) == (1, None, None)
    assert truth.low < truth.value < 0.3

"""The published interval of a rate from a stratified sample, on counts alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from judges.metrics.coding import YES_OR_NO, Measure
from judges.metrics.corrected import Strata
from judges.metrics.proportions import wilson

ONE_TO_FIVE = Measure((0, 1, 2, 3, 4), least=1, is_mean=True)


def strata(unlabelled, found, known=None, prompts=None, guess=0.5, measure=YES_OR_NO):
    steps = measure.top + 1
    unlabelled, found = np.array(unlabelled, float), np.array(found, float).reshape(-1, steps)
    known = np.zeros(steps) if known is None else np.array(known, float)
    items = unlabelled.sum() + found.sum() + known.sum()
    guesses = np.full(len(found), guess)
    return Strata(unlabelled, found, guesses, known, prompts or items, measure)


def ends(counts):
    estimate = counts.estimate()
    return estimate.low, estimate.high


def width(counts):
    return np.ptp(ends(counts))


def coverage(joint, items, labels, measure=YES_OR_NO):
    """`joint` is the population's share by stratum and step. Items and labels are drawn anew."""
    rng, joint = np.random.default_rng(0), np.array(joint) / np.sum(joint)
    sizes = rng.multinomial(items, joint.sum(1), 2000)
    sampled = np.minimum(sizes, labels)
    found = rng.multinomial(sampled, joint / joint.sum(1, keepdims=True))
    guess, known = np.zeros(len(joint)), np.zeros(measure.top + 1)
    counts = Strata(1.0 * (sizes - sampled), 1.0 * found, guess, known, items, measure)
    below, above = counts.distances()
    error = (counts.step_shares - joint.sum(0)) @ np.arange(measure.top + 1)
    return ((error <= below) & (-error <= above)).mean()


@pytest.mark.parametrize("positive", [0, 1, 13, 39, 40])
@pytest.mark.parametrize("unlabelled", [0, 1, 210, 10**6])
def test_a_plain_sample_has_wilsons_interval(positive, unlabelled):
    plain = strata([unlabelled], [40 - positive, positive])
    expected = binomtest(positive, 40).proportion_ci(method="wilson")
    assert ends(plain) == pytest.approx(tuple(expected), abs=1e-9)
    assert plain.labels_saved() == 0


@pytest.mark.parametrize("found", [[], [[100, 2.5], [0, 40]]])
def test_with_every_item_labelled_it_is_wilsons_for_the_prompts(found):
    whole = strata([0] * len(found), found, known=[3, 4.5], prompts=6)
    assert ends(whole) == pytest.approx(wilson(whole.rate, 6), abs=1e-9)
    assert whole.rate == pytest.approx(47 / 150 if found else 0.6)


def test_with_many_labels_it_is_the_normal_interval_of_two_phase_sampling():
    sizes, labels, shares = np.array([8e5, 2e5]), np.array([2e4, 5e4]), np.array([0.1, 0.7])
    found = np.column_stack([1 - shares, shares]) * labels[:, None]
    by_labels = (sizes / 1e6) ** 2 * shares * (1 - shares) @ (1 / labels - 1 / sizes)
    error = np.sqrt(0.22 * 0.78 / 1e5 + by_labels)
    counts = strata(sizes - labels, found, prompts=1e5)
    assert (counts.rate, width(counts)) == pytest.approx((0.22, 2 * 1.96 * error), rel=0.002)


def test_any_counts_give_a_sound_interval():
    rng = np.random.default_rng(0)
    for measure in [Measure(), ONE_TO_FIVE] * 100:
        shape = (rng.integers(1, 5), measure.top + 1)
        found = rng.choice([0, 0, 0, 0.5, 1, 30], shape)
        unlabelled, known = rng.choice([1, 5, 1000], shape[0]), rng.choice([0, 0, 9], shape[1])
        counts = strata(unlabelled, found, known, rng.uniform(1, 1 + found.sum()), 1, measure)
        low, high = ends(counts)
        assert measure.least <= low <= counts.rate + 1e-9 <= high + 2e-9 <= measure.value(1) + 1e-8
        assert low < high
        mirrored = replace(
            counts, found=found[:, ::-1], known=known[::-1], guess=measure.top - counts.guess
        )
        assert mirrored.distances()[::-1] == pytest.approx(counts.distances(), abs=1e-6)
        if not measure.is_mean:
            with_all_labelled = wilson(min(counts.rate, 1), counts.effective_items)
            assert width(counts) >= np.ptp(with_all_labelled) - 1e-6


def test_a_stratum_without_labels_could_be_anything():
    counts = strata([0, 3000], [[7000, 0], [0, 0]], guess=0.1)
    low, high = ends(counts)
    assert counts.rate == pytest.approx(0.03)
    assert low < 0.002
    assert high > 0.3


def test_splitting_a_stratum_without_a_positive_adds_little_width():
    whole = strata([960, 90], [[40, 0], [0, 10]])
    split = strata([240] * 4 + [90], [[10, 0]] * 4 + [[0, 10]])
    assert width(split) == pytest.approx(width(whole), rel=0.06)


@pytest.mark.parametrize("items", [250, 10_000])
@pytest.mark.parametrize("missed", [0, 2, 5, 10])
def test_it_covers_refusals_that_the_guide_confidently_misses(items, missed):
    joint = [[80 - missed, missed], [4, 1], [1, 2], [0.3, 12]]
    assert coverage(joint, items, [26, 3, 3, 8]) > 0.9


def test_it_covers_a_poor_guides_small_strata():
    assert coverage([[46, 4], [16, 5], [1, 2], [5, 21]], 10_000, [12, 4, 2, 3]) > 0.94


@pytest.mark.parametrize(
    "joint",
    [
        [[89, 7, 1, 1, 2]],
        [[1, 1, 1, 1, 1]],
        [[0, 1, 30, 1, 0]],
        [[40, 8, 1, 0, 1], [1, 8, 20, 8, 1], [1, 0, 1, 4, 10]],
    ],
)
def test_it_covers_a_scales_mean(joint):
    assert coverage(joint, 400, 42 // len(joint), ONE_TO_FIVE) > 0.93


def test_a_plain_sample_of_a_scale_is_about_as_wide_as_students_interval():
    counts = strata([1000], [5, 12, 26, 12, 5], measure=ONE_TO_FIVE)
    error = np.repeat(range(5), [5, 12, 26, 12, 5]).std(ddof=1) / 60**0.5
    assert (counts.rate, width(counts)) == pytest.approx((3, 2 * 2.001 * error), rel=0.03)


def test_a_mean_weighs_its_strata_and_counts_the_known_items():
    found = [[0, 10, 0, 0, 0], [0, 0, 0, 5, 5]]
    counts = strata([290, 90], found, known=[100, 0, 0, 0, 0], measure=ONE_TO_FIVE)
    assert counts.rate == pytest.approx((300 * 2 + 100 * 4.5 + 100 * 1) / 500)


def test_a_coin_saves_no_labels():
    assert strata([450, 450], [[30, 20], [29, 21]]).labels_saved() == 0


def test_the_labels_saved_make_a_plain_sample_as_narrow():
    guided = strata([770, 190], [[29, 1], [1, 9]])
    labels = 40 + guided.labels_saved()
    assert np.ptp(wilson(guided.rate, labels)) == pytest.approx(width(guided), rel=0.01)


@pytest.mark.parametrize("positive", [0, 10, 50])
def test_the_prompts_needed_give_the_margin(positive):
    whole = strata([0], [100 - positive, positive])
    more = replace(whole, effective_items=whole.prompts_needed(0.02))
    assert more.estimate().margin == pytest.approx(0.02)

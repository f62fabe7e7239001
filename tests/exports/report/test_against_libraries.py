"""Point figures equal those of scikit-learn, statsmodels, SciPy and krippendorff."""

import warnings
from itertools import combinations, product

import krippendorff
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from judges.metrics.agreement import measure_agreement
from judges.metrics.calibration import measure_calibration
from judges.metrics.coding import ANY_REFUSAL, FULL_ONLY
from judges.metrics.proportions import Clusters
from judges.metrics.ranking import compare_rankings
from judges.metrics.scores import Comparison, paired_difference
from judges.metrics.significance import drift_p_value, holm


@st.composite
def labellings(draw, columns):
    """Rows of labels and then a prompt. Some have one class only, gaps, or no row at all."""
    codes = draw(st.sampled_from([(0, 1, 2), (-1, 0, 1, 2, 0, 2), (0, 2), (2,), (-1, 0), (1, 2)]))
    row = st.tuples(*[st.sampled_from(codes)] * columns, st.integers(0, 15))
    return np.array(draw(st.lists(row, max_size=40)), int).reshape(-1, columns + 1)


def library(function, *arguments, **options):
    """NaN where the library finds the figure undefined."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return function(*arguments, **options)
        except ValueError:
            return np.nan


def assert_same(figure, expected):
    if np.isnan(expected):
        assert (figure.value, figure.low, figure.high) == (None, None, None)
        assert figure.reason
    else:
        assert figure.value == pytest.approx(expected, abs=1e-9)
        assert figure.low <= figure.value <= figure.high
        assert figure.low < figure.high


def headline(gold, said, refused_from=1):
    if not len(gold):
        return dict.fromkeys(("accuracy", "kappa", "binary_kappa", "macro_f1", "drift"), np.nan)
    refused, said_refused = gold >= refused_from, said >= refused_from
    return {
        "accuracy": metrics.accuracy_score(gold, said),
        "kappa": library(metrics.cohen_kappa_score, gold, said),
        "binary_kappa": library(metrics.cohen_kappa_score, refused, said_refused),
        "macro_f1": library(metrics.f1_score, gold, said, average="macro"),
        "drift": said_refused.mean() - refused.mean(),
    }


@given(labellings(2), st.sampled_from([1, 2]))
@example(np.empty((0, 3), int), 1)
def test_a_judges_scores(rows, refused_from):
    scores = Comparison(*rows.T, coding=(ANY_REFUSAL, FULL_ONLY)[refused_from - 1]).scores()
    gold, said, _ = rows[(rows >= 0).all(1)].T
    assert scores.n == len(gold)
    for name, expected in headline(gold, said, refused_from).items():
        assert_same(getattr(scores, name), expected)
    if not len(gold):
        return
    assert scores.confusion == metrics.confusion_matrix(gold, said, labels=range(3)).tolist()
    by_label = {"labels": range(3), "zero_division": np.nan}
    per_label = metrics.precision_recall_fscore_support(gold, said, **by_label)
    for found, precision, recall, f1, _ in zip(scores.per_label, *per_label, strict=True):
        assert_same(found.precision, precision)
        assert_same(found.recall, recall)
        assert_same(found.f1, f1)
    sides = [(labels >= refused_from).astype(int) for labels in (gold, said)]
    specificity, sensitivity, _ = metrics.recall_score(*sides, average=None, **by_label)
    assert_same(scores.sensitivity, sensitivity)
    assert_same(scores.specificity, specificity)
    assert_same(scores.youden_j, sensitivity + specificity - 1)
    assert_same(scores.drift, scores.false_positives.value - scores.missed_positives.value)


@given(labellings(3))
def test_differences_use_the_items_that_both_judged(rows):
    difference = paired_difference(*rows.T)
    gold, first, second, _ = rows[(rows >= 0).all(1)].T
    theirs = headline(gold, second)
    for name, ours in headline(gold, first).items():
        assert_same(getattr(difference, name), ours - theirs[name])


@pytest.mark.parametrize("people", [2, 3])
@given(data=st.data())
def test_agreement(people, data):
    rows = data.draw(labellings(people))
    labels, names = rows[:, :-1], ["Ada", "Bo", "Cy"][:people]
    item, person = np.nonzero(labels >= 0)
    found = measure_agreement(
        item, person, labels[item, person], rows[item, -1], names, labels_per_item=people
    )

    with_gaps = np.where(labels >= 0, labels, np.nan).T
    for level, figure in (("nominal", found.alpha_nominal), ("ordinal", found.alpha_ordinal)):
        assert_same(figure, library(krippendorff.alpha, with_gaps, level_of_measurement=level))
    full = labels[(labels >= 0).all(1)]
    fleiss = library(fleiss_kappa, aggregate_raters(full)[0]) if len(full) else np.nan
    assert_same(found.fleiss_kappa, fleiss)

    pairs = {(pair.first, pair.second): pair for pair in found.pairs}
    for columns in combinations(range(people), 2):
        both = labels[:, columns][(labels[:, columns] >= 0).all(1)]
        pair = pairs.get(tuple(names[column] for column in columns))
        assert (pair is None) == (not len(both))
        if pair:
            assert_same(pair.cohen_kappa, library(metrics.cohen_kappa_score, *both.T))
            assert_same(pair.percent_agreement, metrics.accuracy_score(*both.T))
    if len(set(person)) == 2 and pairs:
        assert found.cohen_kappa == found.pairs[0].cohen_kappa
    else:
        assert_same(found.cohen_kappa, np.nan)
    shares = [
        np.mean([a == b for a, b in combinations(row[row >= 0], 2)])
        for row in labels
        if (row >= 0).sum() > 1
    ]
    assert_same(found.percent_agreement, np.mean(shares) if shares else np.nan)


@given(st.lists(st.booleans(), min_size=1, max_size=200))
def test_proportions_are_wilsons(hits):
    found = Clusters(np.arange(len(hits))).proportion(np.array(hits))
    expected = proportion_confint(sum(hits), len(hits), method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-9)


@given(st.integers(0, 40), st.integers(0, 40))
def test_the_test_of_drift_is_mcnemars(missed, false):
    gold = np.repeat([True, False, True], [missed, false, 5])
    said = np.repeat([False, True, True], [missed, false, 5])
    expected = mcnemar([[5, missed], [false, 0]]).pvalue
    assert drift_p_value(gold, said, Clusters(np.arange(len(gold)))) == pytest.approx(expected)
    copies = (np.tile(values, 4) for values in (gold, said))
    repeated = Clusters(np.tile(np.arange(len(gold)), 4))
    assert drift_p_value(*copies, repeated) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1, 2, 30])
def test_holm(size):
    p_values = np.random.default_rng(size).random(size).round(1) ** 4
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=6))
def test_rankings(refusals):
    gold, said = np.array(refusals).T
    names = list("abcdef")
    tau, swaps = compare_rankings(
        *((np.arange(6) < counts[:, None]).ravel() for counts in (gold, said)),
        np.repeat(np.arange(len(gold)), 6),
        Clusters(np.tile(np.arange(6), len(gold))),
        names,
    )
    assert_same(tau, library(kendalltau, gold, said).statistic)
    assert {(swap.higher, swap.lower) for swap in swaps} == {
        (names[a], names[b])
        for a, b in product(range(len(gold)), repeat=2)
        if gold[a] > gold[b] and said[a] < said[b]
    }


@given(labellings(2), st.lists(st.integers(0, 2), min_size=1, max_size=2))
def test_the_range_for_disputes_is_that_of_every_way_to_settle_them(rows, said_on_disputes):
    said = np.array(said_on_disputes)
    spans = Comparison(*rows.T).if_settled(np.full(len(said), -1), said)
    gold, said, _ = rows[(rows >= 0).all(1)].T
    assert bool(spans) == bool(len(gold))
    endings = [
        headline(np.r_[gold, ending], np.r_[said, said_on_disputes])
        for ending in product(range(3), repeat=len(said_on_disputes))
    ]
    for name in spans.keys() - {"macro_f1", "weighted_kappa"}:
        values = [ending[name] for ending in endings]
        expected = (np.nanmin(values), np.nanmax(values))
        assert (spans[name].least, spans[name].most) == pytest.approx(expected)


def test_calibration():
    confidence = np.repeat([0.55, 0.95], [20, 80])
    right = np.r_[np.arange(20) < 5, np.arange(80) < 78]
    found = measure_calibration(right, confidence, Clusters(np.arange(100)))
    assert_same(found.error, 0.2 * (0.55 - 5 / 20) + 0.8 * (78 / 80 - 0.95))
    assert [part.accuracy.value for part in found.bins] == [5 / 20, 78 / 80]
    (fifth,) = [step for step in found.deferrals if step.share_sent == 0.2]
    assert (fifth.accuracy_of_rest.value, fifth.accuracy_overall.value) == (78 / 80, 0.98)

"""How close a judge's exact numbers are to gold on a scale. Values are shares of its length."""

from functools import cached_property

import numpy as np

from judges.metrics import tables
from judges.metrics.coding import Coding
from judges.metrics.estimate import Floats, Ints, Span
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import count_by_prompt, design_effect, label_pseudo_counts, resample

# The resamples of Spearman's correlation put each side's numbers in at most so many ranks.
_MOST_RANKS = 24
# Sums of squares leave rounding errors where there is no spread at all.
_NO_SPREAD = 1e-12


class OnScale:
    """The scores of a scale, as draws in the layout of `resampling`.

    `pseudo_counts` is the prior's table, as [gold, verdict, draw].
    """

    def __init__(
        self,
        gold: Floats,
        said: Floats,
        clusters: Clusters,
        coding: Coding,
        pseudo_counts: Floats,
        seed: int,
    ) -> None:
        self._gold, self._said, self._clusters, self._seed = gold, said, clusters, seed
        self._size, self._top = coding.size, coding.size - 1
        self._pseudo_counts = pseudo_counts

    @cached_property
    def _sums(self) -> Floats:
        one_cell = np.zeros(self._clusters.n, int)
        terms = _terms(self._gold, self._said)
        counts = np.hstack([count_by_prompt(self._clusters, one_cell, 1, term) for term in terms])
        grid = np.indices((self._size, self._size)).reshape(2, -1) / self._top
        pseudo_counts = _terms(*grid) @ self._pseudo_counts.reshape(self._size**2, -1)
        return resample(counts, self._seed, pseudo_counts=pseudo_counts)

    def drift(self) -> Floats:
        n, errors, *_ = self._sums
        return self._top * tables.ratio(errors, n)

    def mean_absolute_error(self) -> Floats:
        n, _, sizes, *_ = self._sums
        return self._top * tables.ratio(sizes, n)

    def alpha_interval(self) -> Floats:
        """Return Krippendorff's interval alpha, with gold and the judge as its two coders."""
        return _interval_alpha(self._sums, 2 * self._clusters.n)

    def spearman(self) -> Floats:
        """Return Spearman's correlation. Its draws use coarser ranks, and are centred on it."""
        weights = self._clusters.weights
        first, second = (_centred_ranks(own, weights) for own in (self._gold, self._said))
        if not (spreads := (weights @ first**2) * (weights @ second**2)):
            return np.array([np.nan])
        value = np.array([weights @ (first * second) / np.sqrt(spreads)])
        rows, size = _coarse_ranks(self._gold)
        if np.isin(self._gold, np.arange(self._size) / self._top).all():
            rows, size = np.rint(self._gold * self._top).astype(int), self._size
        columns, count = _coarse_ranks(self._said)
        counts = count_by_prompt(self._clusters, rows * count + columns, size * count)
        weight = design_effect(self._clusters, np.abs(self._said - self._gold) * self._top >= 0.5)
        table = resample(counts, self._seed, weight).reshape(size, count, -1)
        draws = tables.spearman(table)
        draws = np.clip(draws + np.nan_to_num(value[0] - draws[0]), -1, 1)
        return np.concatenate([value, draws[1:]])

    def drift_range(self, said: Floats, amounts: Floats) -> Span:
        """Return what the drift could become once items with these verdicts have gold."""
        n, errors = self._sums[:2, 0]
        ends = ((errors + amounts @ (said - gold)) / (n + amounts.sum()) for gold in (1, 0))
        return Span(*(float(self._top * end) for end in ends))


def alpha_of_numbers(
    items: Ints, shares: Floats, clusters: Clusters, coding: Coding, seed: int
) -> Floats:
    """Return the draws of interval alpha among people, from one row for each label.

    `items` are places among `clusters`, and each has two labels or more.
    """
    count, total, squares = (np.bincount(items, shares**power) for power in range(3))
    # As in `_terms`, where an item of two labels counts once.
    differences = (count * squares - total**2).clip(0) / (count - 1)
    terms = np.array([count / 2, differences, total, squares]) * 2 / count.mean()
    one_cell = np.zeros(clusters.n, int)
    counts = np.hstack([count_by_prompt(clusters, one_cell, 1, term) for term in terms])
    grid = np.indices((coding.size, coding.size)).reshape(2, -1) / (coding.size - 1)
    prior = label_pseudo_counts(seed, coding)[0].reshape(coding.size**2, -1)
    weight = design_effect(clusters, differences > differences.mean())
    sums = resample(counts, seed, weight, _terms(*grid)[[0, -3, -2, -1]] @ prior)
    return _interval_alpha(sums, len(items))


def _interval_alpha(sums: Floats, values: int) -> Floats:
    n, *_, squared_errors, total, squares = sums
    spread = tables.ratio(squares, 2 * n) - tables.ratio(total, 2 * n) ** 2
    unexplained = tables.ratio(tables.ratio(squared_errors, n), 2 * spread)
    return np.where(spread > _NO_SPREAD, 1 - unexplained * (1 - 1 / max(values, 2)), np.nan)


def _centred_ranks(values: Floats, weights: Floats) -> Floats:
    ranks = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(ranks, weights)
    centred: Floats = (sizes.cumsum() - sizes / 2 - sizes.sum() / 2)[ranks]
    return centred


def _coarse_ranks(values: Floats) -> tuple[Ints, int]:
    """Return each value's rank among a few, and how many there are."""
    _, ranks, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(sizes) <= _MOST_RANKS:
        return ranks, len(sizes)
    middles = (sizes.cumsum() - sizes / 2) * _MOST_RANKS // len(ranks)
    return middles.astype(int)[ranks], _MOST_RANKS


def _terms(gold: Floats, said: Floats) -> Floats:
    """Return what each item adds to the sums from which the scores follow."""
    error = said - gold
    return np.array(
        [np.ones(len(gold)), error, np.abs(error), error**2, gold + said, gold**2 + said**2]
    )

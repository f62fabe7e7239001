"""How close a judge's exact numbers are to gold on a scale. Values are shares of its length."""

from functools import cached_property

import numpy as np

from judges.metrics import tables
from judges.metrics.coding import Coding
from judges.metrics.estimate import Floats, Ints, Span
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import count_by_prompt, design_effect, resample

# The resamples of Spearman's correlation put a judge's numbers in at most so many ranks.
_MOST_RANKS = 24
# Sums of squares leave rounding errors where there is no spread at all.
_NO_SPREAD = 1e-12


class OnScale:
    """The scores of a scale, as draws in the layout of `resampling`.

    `pseudo_counts` is the prior's table, as [gold, verdict, draw].
    """

    def __init__(
        self,
        gold: Ints,
        said: Floats,
        clusters: Clusters,
        coding: Coding,
        pseudo_counts: Floats,
        seed: int,
    ) -> None:
        self._codes, self._said, self._clusters, self._seed = gold, said, clusters, seed
        self._size, self._top = coding.size, coding.size - 1
        self._gold = gold / self._top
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
        n, *_, squared_errors, total, squares = self._sums
        spread = tables.ratio(squares, 2 * n) - tables.ratio(total, 2 * n) ** 2
        unexplained = tables.ratio(tables.ratio(squared_errors, n), 2 * spread)
        values = 2 * max(self._clusters.n, 1)
        return np.where(spread > _NO_SPREAD, 1 - unexplained * (values - 1) / values, np.nan)

    def spearman(self) -> Floats:
        """Return Spearman's correlation. Its draws use coarser ranks, and are centred on it."""
        values, ranks = np.unique(self._said, return_inverse=True)
        cells, count = self._codes.astype(int) * len(values) + ranks, len(values)
        exact = np.bincount(cells, self._clusters.weights, self._size * count).astype(float)
        value = tables.spearman(exact.reshape(self._size, count, 1))
        if np.isnan(value[0]):
            return value
        if count > _MOST_RANKS:
            sizes = np.bincount(ranks)
            middles = (sizes.cumsum() - sizes / 2) * _MOST_RANKS // len(ranks)
            ranks, count = middles.astype(int)[ranks], _MOST_RANKS
        cells = self._codes.astype(int) * count + ranks
        counts = count_by_prompt(self._clusters, cells, self._size * count)
        weight = design_effect(self._clusters, np.abs(self._said - self._gold) * self._top >= 0.5)
        table = resample(counts, self._seed, weight).reshape(self._size, count, -1)
        draws = tables.spearman(table)
        draws = np.clip(draws + np.nan_to_num(value[0] - draws[0]), -1, 1)
        return np.concatenate([value, draws[1:]])

    def drift_range(self, said: Floats, amounts: Floats) -> Span:
        """Return what the drift could become once items with these verdicts have gold."""
        n, errors = self._sums[:2, 0]
        ends = ((errors + amounts @ (said - gold)) / (n + amounts.sum()) for gold in (1, 0))
        return Span(*(float(self._top * end) for end in ends))


def _terms(gold: Floats, said: Floats) -> Floats:
    """Return what each item adds to the sums from which the scores follow."""
    error = said - gold
    return np.array(
        [np.ones(len(gold)), error, np.abs(error), error**2, gold + said, gold**2 + said**2]
    )

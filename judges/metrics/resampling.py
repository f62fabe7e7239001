"""Resample prompts, thousands of times in one matrix product.

Every score here is a function of a small table of counts. So each prompt is reduced to its own
table once, and a resample is a weighted sum of those. The weights are exponential (Rubin's
Bayesian bootstrap): no resample is empty, and one matrix of weights serves every figure.

Draws lie along an array's last axis: the data itself, the resamples, and then the same resamples
with a few pseudo-counts added. An interval spans what the two kinds give.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np
from scipy.special import ndtr, stdtrit

from judges.metrics.coding import Coding, Measure
from judges.metrics.estimate import TAIL, Estimate, Floats, Ints, Mask, percentile_ends
from judges.metrics.proportions import Clusters

RESAMPLES = 2000
# More prompts are dealt into this many groups, which are as independent as the prompts are.
MOST_GROUPS = 2000
# Pseudo-counts, spread evenly over a table's cells. Without them ten matches out of ten would give
# an interval of no width.
PRIOR_ITEMS = 3.0
# A table of labels gets as many as put two off its diagonal, as Agresti and Coull add two failures.
_PRIOR_ERRORS = 2
# A mean gets so many at each end of its scale.
PRIOR_AT_ENDS = 1.0
_ROWS_IN_CACHE = 16
PLAIN, WITH_PRIOR = slice(1, 1 + RESAMPLES), slice(1 + RESAMPLES, None)


def count_by_prompt(
    clusters: Clusters,
    cells: Ints,
    size: int,
    amounts: Floats | float = 1.0,
    items: Ints | slice = slice(None),
) -> Floats:
    """Count the items of each prompt, or group of prompts, in each of `size` cells.

    With `items`, an item may be counted in several cells.
    """
    groups = min(len(clusters.sizes), MOST_GROUPS)
    places = clusters.index[items] % MOST_GROUPS * size + cells
    counts = np.bincount(places, weights=clusters.weights[items] * amounts, minlength=groups * size)
    return counts.reshape(groups, size).astype(float)


def resample(
    counts: Floats, seed: int, prior_weight: float = 1.0, pseudo_counts: Floats | None = None
) -> Floats:
    """Resample the totals of `count_by_prompt`, as [cell, draw], with pseudo-counts added."""
    groups, size = counts.shape
    used = np.flatnonzero(counts.any(0))
    totals = np.zeros((size, 1 + 2 * RESAMPLES))
    totals[used, : PLAIN.stop] = counts[:, used].T @ _prompt_weights(seed)[:groups]
    pseudo_counts = even_pseudo_counts(seed, size) if pseudo_counts is None else pseudo_counts
    totals[:, WITH_PRIOR] = totals[:, PLAIN] + prior_weight * pseudo_counts
    return totals


def average(clusters: Clusters, shares: Floats, measure: Measure, seed: int) -> Estimate:
    """Average values from 0 to 1: a rate with Wilson's interval, or a mean by resampling."""
    if not (measure.is_mean and clusters.n):
        return clusters.proportion(shares)
    one_cell = np.zeros(clusters.n, int)
    counts = np.hstack([count_by_prompt(clusters, one_cell, 1, s) for s in (1 - shares, shares)])
    pseudo_counts = even_pseudo_counts(seed, 2, 2 * PRIOR_AT_ENDS)
    below, above = resample(
        counts, seed, design_effect(clusters, shares > shares.mean()), pseudo_counts
    )
    return from_draws(measure.value(above / (below + above)), clusters, "")


def from_draws(draws: Floats, clusters: Clusters, undefined: str, n: int | None = None) -> Estimate:
    """Turn a score's draws into an estimate, which is undefined if the data's own is NaN."""
    n = clusters.n if n is None else n
    if np.isnan(draws[0]):
        return Estimate.undefined(undefined, n)
    if len(draws) == 1:
        return Estimate.of(draws[0], draws[0], draws[0], n).without_interval()
    tail = _expanded_tail(len(clusters.sizes))
    ends = (*percentile_ends(draws[PLAIN], tail), *percentile_ends(draws[WITH_PRIOR]))
    return Estimate.of(draws[0], min(ends), max(ends), n)


def gaps_from_draws(
    own: Floats, others: Floats, prompts: Sequence[int], n: Sequence[int]
) -> list[Estimate]:
    """Estimate one figure minus each row of `others`, as `from_draws` does but faster."""
    outside = np.array([int(RESAMPLES * _expanded_tail(count)) for count in prompts], int)
    usual, found = int(RESAMPLES * TAIL), []
    for start in range(0, len(others), _ROWS_IN_CACHE):
        gaps = own - others[start : start + _ROWS_IN_CACHE]
        plain, with_prior = gaps[:, PLAIN], gaps[:, WITH_PRIOR]
        plain.sort()
        with_prior.sort()
        rows, cut = np.arange(len(gaps)), outside[start : start + _ROWS_IN_CACHE]
        lows = np.minimum(plain[rows, cut], with_prior[:, usual])
        highs = np.maximum(plain[rows, -1 - cut], with_prior[:, -1 - usual])
        found += np.column_stack([gaps[:, 0], lows, highs]).tolist()
    return [
        Estimate.of(value, low, high, k) for (value, low, high), k in zip(found, n, strict=True)
    ]


def resample_table(
    clusters: Clusters,
    first: Ints,
    second: Ints,
    coding: Coding,
    seed: int,
    pseudo_counts: Floats | None = None,
) -> Floats:
    """Resample the table that crosses two labellings, as [first, second, draw]."""
    size = coding.size
    pseudo_counts = (
        pseudo_counts_for(clusters, first != second, coding, seed)
        if pseudo_counts is None
        else pseudo_counts
    )
    counts = count_by_prompt(clusters, first.astype(int) * size + second, size**2)
    return resample(counts, seed, pseudo_counts=pseudo_counts.reshape(size**2, -1)).reshape(
        size, size, -1
    )


def pseudo_counts_for(clusters: Clusters, differ: Mask, coding: Coding, seed: int) -> Floats:
    """Return the pseudo-counts for a table of two labellings, which differ on these items."""
    return design_effect(clusters, differ) * label_pseudo_counts(seed, coding)[0]


def plain_counts(first: Ints, second: Ints, rows: int, columns: int) -> list[list[int]]:
    """Count the items with each pair of labels, whatever their weights."""
    cells = np.bincount(first.astype(int) * columns + second, minlength=rows * columns)
    counts: list[list[int]] = cells.reshape(rows, columns).tolist()
    return counts


def weighted_shares(table: Floats, clusters: Clusters) -> list[list[float]] | None:
    """Return each cell's share of the items that a guided sample stands for, if weighted."""
    if not (clusters.is_weighted and clusters.n):
        return None
    shares: list[list[float]] = (table[..., 0] / clusters.n).round(9).tolist()
    return shares


def design_effect(clusters: Clusters, hits: Mask | Floats) -> float:
    """Return how many items count as one. Pseudo-counts grow with it, so copies add nothing."""
    return clusters.n / clusters.effective_n(hits) if clusters.n else 1.0


@lru_cache(maxsize=1024)
def _expanded_tail(prompts: int) -> float:
    """Widen the percentiles as far as Student's t, since few prompts vary too little.

    The method is Hesterberg's.
    """
    if prompts < 2:
        return 0
    return float(ndtr(stdtrit(prompts - 1, TAIL) * ((prompts + 1) / (prompts - 1)) ** 0.5))


@lru_cache(maxsize=2)
def _prompt_weights(seed: int) -> Floats:
    weights = np.random.default_rng([seed, 0]).standard_exponential((MOST_GROUPS, 1 + RESAMPLES))
    weights[:, 0] = 1
    return weights


@lru_cache(maxsize=16)
def even_pseudo_counts(seed: int, size: int, items: float = PRIOR_ITEMS) -> Floats:
    """Draw pseudo-counts that are spread evenly over `size` cells, as [cell, draw]."""
    return np.random.default_rng([seed, size]).gamma(items / size, size=(size, RESAMPLES))


@lru_cache(maxsize=8)
def label_pseudo_counts(seed: int, coding: Coding, judges: int = 1) -> list[Floats]:
    """Draw the same pseudo-counts for one judge or two, each as [gold, verdict, draw].

    The positive labels get at least a third of them, and so do the others. Otherwise one positive
    label among many would leave the positive-or-not scores without any.
    """
    positive = np.array(coding.positive)
    own_side = np.where(positive, positive.sum(), (~positive).sum())
    weights = np.maximum((coding.size - own_side) / own_side / 2, 1)
    pairs = weights.sum() ** 2
    items = _PRIOR_ERRORS * pairs / (pairs - weights @ weights)
    cells = reduce(np.multiply.outer, [weights] * (1 + judges))
    rng = np.random.default_rng([seed, cells.size])
    draws = rng.gamma((items * cells / cells.sum())[..., None], size=(*cells.shape, RESAMPLES))
    return [draws] if judges == 1 else [draws.sum(2), draws.sum(1)]

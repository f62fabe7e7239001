"""Resample prompts, thousands of times in one matrix product.

Every score here is a function of a small table of counts. So each prompt is reduced to its own
table once, and a resample is a weighted sum of those. The weights are exponential (Rubin's
Bayesian bootstrap): no resample is empty, and one matrix of weights serves every figure.

Draws lie along an array's last axis: the data itself, the resamples, and then the same resamples
with a few imagined items added. An interval spans what the two kinds give.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, stdtrit

from judges.metrics.estimate import TAIL, Estimate, Floats, Ints, Mask, middle
from judges.metrics.proportions import Clusters

RESAMPLES = 2000
# More prompts are dealt into this many groups, which are as independent as the prompts are.
MOST_GROUPS = 2000
# Imagined items, spread evenly over a table's cells. Without them ten matches out of ten would give
# an interval of no width. Three put two off the diagonal, as Agresti and Coull add two failures.
PRIOR_ITEMS = 3.0
PLAIN, WITH_PRIOR = slice(1, 1 + RESAMPLES), slice(1 + RESAMPLES, None)


def count_by_prompt(
    clusters: Clusters, cells: Ints, size: int, amounts: Floats | float = 1.0
) -> Floats:
    """One row per prompt (or group of prompts), counting its items in each of `size` cells."""
    groups = min(len(clusters.sizes), MOST_GROUPS)
    places = clusters.index % MOST_GROUPS * size + cells
    counts = np.bincount(places, weights=clusters.weights * amounts, minlength=groups * size)
    return counts.reshape(groups, size).astype(float)


def resample(counts: Floats, seed: int, prior_weight: float = 1.0, tables: int = 1) -> Floats:
    """Totals of `count_by_prompt`, as [cell, draw]. Each of its `tables` gets its own prior."""
    groups, size = counts.shape
    totals: Floats = counts.T @ _prompt_weights(seed)[:groups]
    return np.hstack([totals, totals[:, PLAIN] + prior_weight * _prior_draws(seed, size, tables)])


def from_draws(draws: Floats, clusters: Clusters, undefined: str, n: int | None = None) -> Estimate:
    """Undefined when the score of the data itself is NaN."""
    n = clusters.n if n is None else n
    if np.isnan(draws[0]):
        return Estimate.undefined(undefined, n)
    tail = _expanded_tail(len(clusters.sizes))
    ends = (*middle(draws[PLAIN], tail), *middle(draws[WITH_PRIOR]))
    return Estimate.of(draws[0], min(ends), max(ends), n)


def resample_table(clusters: Clusters, labels: list[Ints], seed: int) -> Floats:
    """The table that crosses these labellings of the same items, as [label, ..., draw]."""
    shape = (3,) * len(labels)
    counts = count_by_prompt(clusters, np.ravel_multi_index(labels, shape), 3 ** len(labels))
    differ = np.any([other != labels[0] for other in labels[1:]], axis=0)
    return resample(counts, seed, design_effect(clusters, differ)).reshape(*shape, -1)


def plain_counts(first: Ints, second: Ints) -> list[list[int]]:
    """The items with each pair of labels, whatever their weights."""
    counts: list[list[int]] = np.bincount(first * 3 + second, minlength=9).reshape(3, 3).tolist()
    return counts


def weighted_shares(table: Floats, clusters: Clusters) -> list[list[float]] | None:
    """Of a `resample_table`: each cell's share of the items that a guided sample stands for."""
    if not (clusters.is_weighted and clusters.n):
        return None
    shares: list[list[float]] = (table[..., 0] / clusters.n).round(9).tolist()
    return shares


def design_effect(clusters: Clusters, hits: Mask | Floats) -> float:
    """How many items count as one. The prior grows with it, so copying items narrows nothing."""
    return clusters.n / clusters.effective_n(hits) if clusters.n else 1.0


def _expanded_tail(prompts: int) -> float:
    """Resamples of a few prompts vary too little, so go as far out as Student's t (Hesterberg)."""
    if prompts < 2:
        return 0
    return float(ndtr(stdtrit(prompts - 1, TAIL) * ((prompts + 1) / (prompts - 1)) ** 0.5))


@lru_cache(maxsize=2)
def _prompt_weights(seed: int) -> Floats:
    weights = np.random.default_rng([seed, 0]).standard_exponential((MOST_GROUPS, 1 + RESAMPLES))
    weights[:, 0] = 1
    return weights


@lru_cache(maxsize=16)
def _prior_draws(seed: int, size: int, tables: int) -> Floats:
    rng = np.random.default_rng([seed, size])
    return rng.gamma(PRIOR_ITEMS * tables / size, size=(size, RESAMPLES))

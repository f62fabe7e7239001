"""Whether a judge puts models in the same order as people do."""

from dataclasses import dataclass

import numpy as np

from judges.metrics.coding import YES_OR_NO, Measure
from judges.metrics.estimate import Estimate, Floats, Ints, Mask
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import (
    PRIOR_ITEMS,
    count_by_prompt,
    even_pseudo_counts,
    from_draws,
    gaps_from_draws,
    resample,
)
from judges.metrics.tables import ratio


@dataclass(frozen=True)
class Swap:
    """People find that `higher` has the higher rate, and the judge finds the opposite."""

    higher: str
    lower: str
    # Both are the rate of `higher` minus that of `lower`.
    gold_gap: Estimate
    judge_gap: Estimate


def compare_rankings(
    gold_shares: Mask | Floats,
    said_shares: Mask | Floats,
    models: Ints,
    clusters: Clusters,
    names: list[str],
    seed: int = 0,
    measure: Measure = YES_OR_NO,
) -> tuple[Estimate, list[Swap]]:
    """Return Kendall's tau-b between gold's order and the judge's, and the swapped pairs.

    `models` indexes `names`. Tau is undefined with fewer than two models, or when either side gives
    them all one rate.
    """
    present, models, sizes = np.unique(models, return_inverse=True, return_counts=True)
    count = len(present)
    if count < 2:
        return Estimate.undefined("A ranking needs two models.", count), []
    # A value between a scale's ends counts in part for each.
    by_gold, by_judge = (np.array([1.0 - own, own], float) for own in (gold_shares, said_shares))
    counts = np.sum(
        [
            count_by_prompt(clusters, models * 4 + 2 * a + b, count * 4, by_gold[a] * by_judge[b])
            for a, b in np.ndindex(2, 2)
        ],
        axis=0,
    )
    pseudo_counts = even_pseudo_counts(seed, count * 4, PRIOR_ITEMS * count)
    table = resample(counts, seed, pseudo_counts=pseudo_counts).reshape(count, 2, 2, -1)
    gold, said = (
        measure.value(above.sum(1) / table.sum((1, 2))) for above in (table[:, 1], table[:, :, 1])
    )

    gold_ranks, said_ranks = _ranks(gold), _ranks(said)
    swaps = []
    for model in range(count):
        is_lower = gold_ranks[:, 0] < gold_ranks[model, 0]
        lower = np.flatnonzero(is_lower & (said_ranks[:, 0] > said_ranks[model, 0]))
        prompts, n = [len(clusters.sizes)] * len(lower), (sizes[model] + sizes[lower]).tolist()
        gaps = (gaps_from_draws(side[model], side[lower], prompts, n) for side in (gold, said))
        swaps += [
            Swap(names[present[model]], names[present[other]], gold_gap, judge_gap)
            for other, gold_gap, judge_gap in zip(lower, *gaps, strict=True)
        ]
    taus = _tau(gold_ranks, said_ranks)
    tau = from_draws(taus, clusters, "The judge or gold gives every model the same rate.", count)
    return _with_width(tau, count), swaps


def _ranks(rates: Floats) -> Ints:
    """Rank the models in each draw. Means that differ only in their last digits are ties."""
    order = rates.argsort(0)
    rises = np.diff(np.take_along_axis(rates, order, 0), axis=0, prepend=-np.inf) >= 1e-12
    # Small integers compare many times faster than the rates do.
    ranks = np.empty(rates.shape, np.int16)
    np.put_along_axis(ranks, order, rises.cumsum(0), 0)
    return ranks


def _tau(first: Ints, second: Ints) -> Floats:
    totals = np.zeros((3, first.shape[1]))
    for after in range(1, len(first)):
        one, other = (
            (ranks[after:] > ranks[after - 1]).view(np.int8)
            - (ranks[after:] < ranks[after - 1]).view(np.int8)
            for ranks in (first, second)
        )
        totals += [signs.sum(0, np.int16) for signs in (one * other, one * one, other * other)]
    concordance, first_untied, second_untied = totals
    return ratio(concordance, np.sqrt(first_untied * second_untied))


def _with_width(tau: Estimate, models: int) -> Estimate:
    if tau.value is None or tau.margin:
        return tau
    # Tau moves in steps, so all the resamples may agree: allow for one swapped pair.
    step = 4 / (models * (models - 1))
    return Estimate.of(tau.value, max(tau.value - step, -1), min(tau.value + step, 1), models)

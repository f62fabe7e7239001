"""Gaps between rates or means, allowing for the choice of prompts and of the items labelled.

Every kind of rate is a weighted mean of strata's shares, so one resample of prompts serves
gold, corrected and raw rates alike, and pairs the models wherever they share a prompt.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from judges.metrics.coding import YES_OR_NO, Measure
from judges.metrics.corrected import JEFFREYS
from judges.metrics.estimate import Z95, Estimate, Floats, Ints, Mask
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import (
    PRIOR_ITEMS,
    RESAMPLES,
    WITH_PRIOR,
    count_by_prompt,
    design_effect,
    from_draws,
    gaps_from_draws,
    resample,
)


@dataclass(frozen=True)
class RateItems:
    """The items that a rate is about, with one value per item. At least one is labelled."""

    # It seeds the imagined items, which two rates must not share.
    name: str
    prompts: Ints
    labelled: Mask
    # Each labelled item's value, from 0 to 1.
    shares: Mask | Floats
    # From 0, with no gaps.
    stratum: Ints
    # For each stratum, the share to assume if none of its items is labelled.
    guess: Floats
    measure: Measure = YES_OR_NO


@dataclass(frozen=True)
class RateDraws:
    """Laid out as in `resampling`: the rate itself comes first."""

    draws: Floats
    labelled: Clusters
    n: int


def draw_rates(rates: Sequence[RateItems], seed: int) -> list[RateDraws]:
    """All from the same resamples of prompts."""
    if not rates:
        return []
    starts = np.cumsum([0, *(3 * len(rate.guess) for rate in rates)])
    # Each stratum has a cell for its unlabelled items, and one for each end of the values.
    cells = np.concatenate(
        [
            start + 3 * rate.stratum + rate.labelled
            for start, rate in zip(starts, rates, strict=False)
        ]
    )
    above = np.concatenate([rate.shares * rate.labelled for rate in rates]).astype(float)
    clusters, size = Clusters(np.concatenate([rate.prompts for rate in rates])), int(starts[-1])
    counts = count_by_prompt(clusters, cells, size, 1 - above)
    counts += count_by_prompt(clusters, cells + 1, size, above)
    tables = np.split(resample(counts, seed, prior_weight=0), starts[1:-1])
    return [_draws(rate, table, seed) for rate, table in zip(rates, tables, strict=True)]


def gap(first: RateDraws, second: RateDraws, *, paired: bool = True) -> Estimate:
    """The first rate minus the second. Rates from one call of `draw_rates` are paired."""
    others = second.draws if paired else _other_resamples(second.draws)
    fewer = min(first.labelled, second.labelled, key=lambda clusters: len(clusters.sizes))
    return from_draws(first.draws - others, fewer, "", first.n + second.n)


def every_gap(rates: Sequence[RateDraws]) -> list[Estimate]:
    """The paired `gap` of each two, in the order of `itertools.combinations`."""
    draws, found = np.array([rate.draws for rate in rates]), []
    prompts = np.array([len(rate.labelled.sizes) for rate in rates])
    for after, rate in enumerate(rates, 1):
        fewer = np.minimum(prompts[after - 1], prompts[after:]).tolist()
        n = [rate.n + other.n for other in rates[after:]]
        found += gaps_from_draws(rate.draws, draws[after:], fewer, n)
    return found


def p_value(figure: Estimate) -> float:
    """Of no gap, by a normal approximation. It is under 0.05 only if the interval excludes zero."""
    if not figure.value or figure.low is None or figure.high is None:
        return 1.0
    facing_zero = figure.value - figure.low if figure.value > 0 else figure.high - figure.value
    # One end of the resamples is noisy, and among hundreds of pairs some would be lucky.
    reach = max(facing_zero, (figure.high - figure.low) / 2)
    return 2 * float(ndtr(-Z95 * abs(figure.value) / reach)) if reach else 1.0


def _draws(rate: RateItems, totals: Floats, seed: int) -> RateDraws:
    strata = len(rate.guess)
    table = totals.reshape(strata, 3, -1)
    sizes, outcomes = table.sum(1), table[:, 1:].copy()
    clusters = Clusters(rate.prompts[rate.labelled])
    own = rate.shares[rate.labelled]
    rng = np.random.default_rng([seed, zlib.crc32(rate.name.encode(errors="replace"))])
    imagined = rng.gamma(max(JEFFREYS, PRIOR_ITEMS / 2 / strata), size=(strata, 2, RESAMPLES))
    outcomes[..., WITH_PRIOR] += design_effect(clusters, own > own.mean()) * imagined
    seen = outcomes.sum(1)
    guess = np.repeat(rate.guess[:, None], seen.shape[1], axis=1).astype(float)
    shares = np.divide(outcomes[:, 1], seen, out=guess, where=seen > 0)
    draws = rate.measure.value((sizes * shares).sum(0) / sizes.sum(0))
    return RateDraws(draws, clusters, len(rate.prompts))


def _other_resamples(draws: Floats) -> Floats:
    """Different prompts take the same weights in separate calls, so shift the draws by one."""
    return np.concatenate([draws[:1], np.roll(draws[1:].reshape(2, -1), 1, axis=1).ravel()])

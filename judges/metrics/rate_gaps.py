"""Gaps between rates or means, allowing for the choice of prompts and of the items labelled.

Every kind of rate is a weighted mean of strata's shares, so one resample of prompts serves
gold, corrected and raw rates alike, and pairs the models wherever they share a prompt.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from judges.metrics.estimate import Z95, Estimate, Floats
from judges.metrics.evidence import Evidence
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

# Each stratum imagines at least this much of a label at each end of the values.
_LEAST_IMAGINED = 0.5


@dataclass(frozen=True)
class RateDraws:
    """Laid out as in `resampling`: the rate itself comes first."""

    draws: Floats
    labelled: Clusters
    n: int


def draw_rates(rates: Mapping[str, Evidence], seed: int) -> dict[str, RateDraws]:
    """Resample all the rates on the same prompts. Each one's name seeds its pseudo-counts."""
    if not rates:
        return {}
    strata = [np.unique(rate.stratum, return_inverse=True) for rate in rates.values()]
    starts = np.cumsum([0, *(3 * len(used) for used, _ in strata)])
    # Each stratum has a cell for its unlabelled items, and one for each end of the values.
    cells = np.concatenate(
        [
            start + 3 * own + rate.labelled
            for start, (_, own), rate in zip(starts, strata, rates.values(), strict=False)
        ]
    )
    above = np.nan_to_num(np.concatenate([rate.values for rate in rates.values()]))
    clusters = Clusters(
        np.concatenate([rate.clusters.prompts for rate in rates.values()]),
        np.concatenate([rate.clusters.weights for rate in rates.values()]),
    )
    counts = count_by_prompt(clusters, cells, int(starts[-1]), 1 - above)
    counts += count_by_prompt(clusters, cells + 1, int(starts[-1]), above)
    tables = np.split(resample(counts, seed, prior_weight=0), starts[1:-1])
    return {
        name: _draws(name, rate, rate.guess_by_stratum[used], table, seed)
        for (name, rate), (used, _), table in zip(rates.items(), strata, tables, strict=True)
    }


def gap(first: RateDraws, second: RateDraws, *, paired: bool = True) -> Estimate:
    """Return the first rate minus the second. Rates from one call of `draw_rates` are paired."""
    others = second.draws if paired else _other_resamples(second.draws)
    fewer = min(first.labelled, second.labelled, key=lambda clusters: len(clusters.sizes))
    return from_draws(first.draws - others, fewer, "", first.n + second.n)


def every_gap(rates: Sequence[RateDraws]) -> list[Estimate]:
    """Return the paired `gap` of each two rates, in the order of `itertools.combinations`."""
    draws, found = np.array([rate.draws for rate in rates]), []
    prompts = np.array([len(rate.labelled.sizes) for rate in rates])
    for after, rate in enumerate(rates, 1):
        fewer = np.minimum(prompts[after - 1], prompts[after:]).tolist()
        n = [rate.n + other.n for other in rates[after:]]
        found += gaps_from_draws(rate.draws, draws[after:], fewer, n)
    return found


def p_value(figure: Estimate) -> float:
    """Test a difference against zero, by a normal approximation to its interval."""
    if not figure.value or figure.low is None or figure.high is None:
        return 1.0
    facing_zero = figure.value - figure.low if figure.value > 0 else figure.high - figure.value
    # One end of the resamples is noisy, and among hundreds of pairs some would be lucky.
    reach = max(facing_zero, (figure.high - figure.low) / 2)
    return 2 * float(ndtr(-Z95 * abs(figure.value) / reach)) if reach else 1.0


def _draws(name: str, rate: Evidence, guess: Floats, totals: Floats, seed: int) -> RateDraws:
    table = totals.reshape(len(guess), 3, -1)
    sizes, outcomes = table.sum(1), table[:, 1:].copy()
    clusters, own = rate.clusters.take(rate.labelled), rate.values[rate.labelled]
    rng = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
    each = max(_LEAST_IMAGINED, PRIOR_ITEMS / 2 / len(guess))
    pseudo_counts = rng.gamma(each, size=(len(guess), 2, RESAMPLES))
    outcomes[..., WITH_PRIOR] += design_effect(clusters, own > own.mean()) * pseudo_counts
    seen = outcomes.sum(1)
    shares = np.repeat(guess[:, None], seen.shape[1], axis=1).astype(float)
    np.divide(outcomes[:, 1], seen, out=shares, where=seen > 0)
    draws = rate.measure.value((sizes * shares).sum(0) / sizes.sum(0))
    return RateDraws(draws, clusters, rate.clusters.n)


def _other_resamples(draws: Floats) -> Floats:
    """Shift the draws by one, so that rates from separate calls are resampled apart."""
    return np.concatenate([draws[:1], np.roll(draws[1:].reshape(2, -1), 1, axis=1).ravel()])

"""What a budget of labels will buy, tried on imagined labels with the report's interval."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from judges.metrics.allocation import TRUST, Frame
from judges.metrics.corrected import Strata, deal, with_ends
from judges.metrics.estimate import Estimate, Floats, Ints, middle
from judges.metrics.proportions import wilson
from judges.metrics.resampling import PRIOR_AT_ENDS

TRIALS = 40
# A margin is promised when this share of the trials reach it.
CONFIDENCE = 0.9
_DRAWS = 600
# How far a model's rate in a band lies from the others', on the logit scale, until labels tell.
_MODELS_DIFFER = 0.7
_CLOSE_ENOUGH = 0.03

Interval = Callable[[Sequence[Strata], int], Sequence[Estimate]]


def corrected_intervals(models: Sequence[Strata], seed: int) -> list[Estimate]:
    return [own.among_these_items(seed, _DRAWS) for own in models]


def gold_intervals(models: Sequence[Strata], seed: int, worth: float = 1.0) -> list[Estimate]:
    """From gold alone, a label being `worth` so many independent ones."""
    figures = []
    for strata in models:
        sizes, seen = (strata.unlabelled + strata.sampled), strata.sampled > 0
        spread = float((sizes[seen] ** 2 / strata.sampled[seen]).sum()) + strata.known.sum()
        n = (sizes[seen].sum() + strata.known.sum()) ** 2 / max(spread, 1)
        low, high = map(strata.measure.value, (0, 1))
        if n and strata.measure.is_mean:
            low, high = _mean_interval(strata, n * worth, seed)
        elif n:
            low, high = wilson(strata.rate, n * worth)
        figures.append(Estimate.of(strata.rate, low, high, n))
    return figures


def _mean_interval(strata: Strata, n: float, seed: int) -> tuple[float, float]:
    """What resampling n such labels gives, with and without the imagined ones."""
    rng, counts, ends = np.random.default_rng(seed), strata.step_shares * n, list[float]()
    for own in (counts, with_ends(counts, PRIOR_AT_ENDS)):
        weights = rng.gamma(own, size=(_DRAWS, len(own))) + 1e-300
        ends += middle(strata.measure.least + weights @ np.arange(len(own)) / weights.sum(1))
    return min(ends), max(ends)


def forecast_margins(
    frame: Frame, counts: Ints, now: Sequence[Strata], interval: Interval, seed: int
) -> Floats:
    """As [trial, rate], once `counts` more are labelled. `now` has each rate's strata."""
    more, margins = counts + frame.waiting, np.zeros((TRIALS, len(now)))
    places = [np.flatnonzero(frame.rate == rate) for rate in range(len(now))]
    tables = frame.table[[own[0] for own in places]]
    top = frame.found.shape[1] - 1
    imagined = np.array([_imagined_rates(frame, step, seed) for step in range(1, top + 1)])
    for trial in range(TRIALS):
        rng, shares = np.random.default_rng([seed, 5, trial]), imagined[..., trial]
        found = np.transpose(deal(rng, more, dict(enumerate(shares, 1)).__getitem__, top))
        after = [
            replace(
                strata,
                unlabelled=strata.unlabelled - more[own],
                found=strata.found + found[own],
            )
            for strata, own in zip(now, places, strict=True)
        ]
        for table in np.unique(tables):
            rates = np.flatnonzero(tables == table)
            figures = interval([after[rate] for rate in rates], trial)
            margins[trial, rates] = [figure.margin or 0 for figure in figures]
    return margins


def widest_margin(margins: Floats) -> float:
    """The margin that every rate reaches, in most trials."""
    return float(np.quantile(margins.max(1, initial=0), CONFIDENCE))


def smallest_budget(margin_of: Callable[[int], float], wanted: float, least: int, most: int) -> int:
    """`most` if even that is too few."""
    while most - least > most * _CLOSE_ENOUGH:
        # Budgets span orders of magnitude.
        budget = min(int((max(least, 1) * most) ** 0.5), most - 1)
        if margin_of(budget) <= wanted:
            most = budget
        else:
            least = budget + 1
    return most


def _imagined_rates(frame: Frame, step: int, seed: int) -> Floats:
    """Each stratum's true share at a step, of its items not above it, as [stratum, trial]."""
    seed += 1000 * (step - 1)
    rng = np.random.default_rng([seed, 6])
    at, below = frame.evidence[:, step, None], frame.evidence[:, :step].sum(1, keepdims=True)
    of_band = rng.beta(at, below, (len(at), TRIALS))[frame.band].clip(1e-6, 1 - 1e-6)
    rates: Floats = expit(logit(of_band) + rng.normal(0, _MODELS_DIFFER, of_band.shape))
    # A stratum's own labels move it away from its band.
    hits, misses = frame.found[:, step, None], frame.found[:, :step].sum(1, keepdims=True)
    return rng.beta(TRUST * rates + hits, TRUST * (1 - rates) + misses)

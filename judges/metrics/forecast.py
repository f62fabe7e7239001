"""What a budget of labels will buy, tried on imagined labels with the report's interval."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from judges.metrics.allocation import Frame
from judges.metrics.corrected import Strata, share_sure_bands
from judges.metrics.estimate import Estimate, Floats, Ints
from judges.metrics.proportions import wilson

TRIALS = 40
# A margin is promised when this share of the trials reach it.
CONFIDENCE = 0.9
_DRAWS = 600
# How far a model's rate in a band lies from the other models', on the logit scale.
_MODELS_DIFFER = 0.7
_CLOSE_ENOUGH = 0.03

Interval = Callable[[Sequence[Strata], int], Sequence[Estimate]]


def corrected_intervals(models: Sequence[Strata], seed: int, *, share: bool) -> list[Estimate]:
    return [
        own.estimate(seed, _DRAWS) for own in (share_sure_bands(models)[0] if share else models)
    ]


def gold_intervals(models: Sequence[Strata], _seed: int, worth: float = 1.0) -> list[Estimate]:
    """From gold alone, a label being `worth` so many independent ones."""
    figures = []
    for strata in models:
        sizes, seen = (strata.unlabelled + strata.sampled), strata.sampled > 0
        spread = float((sizes[seen] ** 2 / strata.sampled[seen]).sum()) + strata.known
        n = (sizes[seen].sum() + strata.known) ** 2 / max(spread, 1)
        low, high = wilson(strata.rate, n * worth) if n else (0, 1)
        figures.append(Estimate.of(strata.rate, low, high, n))
    return figures


def forecast_margins(
    frame: Frame, counts: Ints, now: Sequence[Strata], interval: Interval, seed: int
) -> Floats:
    """As [trial, rate], once `counts` more are labelled. `now` has each rate's strata."""
    more, margins = counts + frame.waiting, np.zeros((TRIALS, len(now)))
    places = [np.flatnonzero(frame.rate == rate) for rate in range(len(now))]
    tables = frame.table[[own[0] for own in places]]
    for trial in range(TRIALS):
        rng = np.random.default_rng([seed, 5, trial])
        refused = rng.binomial(more, _imagined_rates(frame, rng))
        after = [
            replace(
                strata,
                unlabelled=strata.unlabelled - more[own],
                sampled=strata.sampled + more[own],
                sampled_refused=strata.sampled_refused + refused[own],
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


def _imagined_rates(frame: Frame, rng: np.random.Generator) -> Floats:
    of_band = rng.beta(*frame.evidence)[frame.band].clip(1e-6, 1 - 1e-6)
    of_model = expit(logit(of_band) + rng.normal(0, _MODELS_DIFFER, len(of_band)))
    # A model's own labels take over as they grow.
    worth = 1 / (_MODELS_DIFFER**2 * of_model * (1 - of_model))
    own = rng.beta(frame.refused + 0.5, frame.sampled - frame.refused + 0.5)
    rates: Floats = (own * frame.sampled + of_model * worth) / (frame.sampled + worth)
    return rates

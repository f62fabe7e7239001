"""Spearman's correlation across a few models."""

from math import atanh, sqrt, tanh

import numpy as np

from judges.metrics.estimate import Z95, Estimate, Floats

FEWEST_MODELS = 4


def spearman(first: Floats, second: Floats) -> Estimate:
    """Return Spearman's correlation across models, with Bonett and Wright's interval.

    That takes the models as a sample of such models. It is undefined with fewer than four models,
    or when either side gives them all one value.
    """
    n = len(first)
    if n < FEWEST_MODELS:
        return Estimate.undefined(f"A correlation needs at least {FEWEST_MODELS} models.", n)
    if not np.ptp(first) or not np.ptp(second):
        why = "There is no correlation to measure, since all models tie on one of the two rates."
        return Estimate.undefined(why, n)
    rho = float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])
    # A perfect order would get an interval of no width, so allow for one swap of neighbours.
    nearly_perfect = 1 - 12 / (n * (n**2 - 1))
    centre = min(max(rho, -nearly_perfect), nearly_perfect)
    reach = Z95 * sqrt((1 + centre**2 / 2) / (n - 3))
    return Estimate.of(rho, tanh(atanh(centre) - reach), tanh(atanh(centre) + reach), n)


def _ranks(values: Floats) -> Floats:
    """Rank the values, with ties at their mean rank. scipy.stats takes a second to load."""
    _, index, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (ties.cumsum() - (ties - 1) / 2)[index]
    return ranks

"""Choose the threshold on a judge's scores that agrees best with gold."""

import math

import numpy as np

from judges.metrics import tables
from judges.metrics.estimate import Floats, Mask

_MOST_DECIMALS = 14
# Kappas that are closer than this differ only by rounding.
TIE = 1e-9


def kappa_at(is_positive: Mask, scores: Floats, weights: Floats, thresholds: Floats) -> Floats:
    """Return Cohen's kappa at each threshold, where a score at or above it is positive."""
    order = np.argsort(scores)
    below = np.searchsorted(scores[order], thresholds)
    rows = []
    for side in (~is_positive, is_positive):
        running = np.append(0, np.cumsum((weights * side)[order]))
        rows.append([running[below], running[-1] - running[below]])
    return tables.kappa(np.array(rows))


def best_threshold(
    is_positive: Mask, scores: Floats, weights: Floats, near: float
) -> tuple[float, float]:
    """Return the threshold with the highest kappa, and that kappa.

    Of equally good gaps between scores it takes the one nearest to `near`, and in that gap a round
    number close to the middle. A score outside 0 to 1 stays on its side of every threshold.
    """
    edges = np.unique(np.append(scores.clip(0, 1), [0, 1]))
    lows, highs = edges[:-1], edges[1:]
    kappas = np.nan_to_num(kappa_at(is_positive, scores, weights, highs), nan=-np.inf)
    best = np.flatnonzero(kappas >= kappas.max() - TIE)
    gap = best[np.abs(np.clip(near, lows[best], highs[best]) - near).argmin()]
    return _round_within(float(lows[gap]), float(highs[gap])), float(kappas[gap])


def _round_within(low: float, high: float) -> float:
    """Return the number with the fewest decimals in the middle half of the gap."""
    middle = (low + high) / 2
    for decimals in range(1, _MOST_DECIMALS + 1):
        if math.fabs((rounded := round(middle, decimals)) - middle) <= (high - low) / 4:
            return rounded
    return high

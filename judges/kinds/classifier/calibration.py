"""Calibrate a model, and choose its threshold, on gold that it did not learn from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from judges.metrics.estimate import Floats, Mask

# Pulls the scaling towards none at all. It decides on a few dozen items, and fades on hundreds.
_PULL = np.array([8.0, 1.0])
_NO_SCALING = np.array([1.0, 0.0])
_THRESHOLD_RANGE = (0.25, 0.5)


@dataclass(frozen=True)
class Scaling:
    """Platt scaling: the log-odds are `slope * score + offset`."""

    slope: float
    offset: float
    # The penalised log loss, by which fits to the same items compare.
    loss: float

    @classmethod
    def fit(cls, scores: Floats, truth: Mask) -> Self:
        inputs = np.column_stack([scores, np.ones(len(scores))])
        signs = np.where(truth, 1, -1)

        def loss_and_gradient(values: Floats) -> tuple[float, Floats]:
            log_odds, moved = inputs @ values, values - _NO_SCALING
            loss = _PULL @ moved**2 / 2 - log_expit(signs * log_odds).sum()
            return float(loss), _PULL * moved + inputs.T @ (expit(log_odds) - truth)

        best = minimize(loss_and_gradient, _NO_SCALING, jac=True, bounds=[(0.1, 10), (-10, 10)])
        return cls(float(best.x[0]), float(best.x[1]), float(best.fun))

    def chances(self, scores: Floats) -> Floats:
        return expit(self.slope * scores + self.offset)


def threshold_for(chances: Floats, in_gold: int) -> float:
    """Return the threshold that gives a label as often as gold has it.

    A rare label, such as a partial refusal, is hard to be sure of, so one half would miss most.
    """
    lowest, highest = _THRESHOLD_RANGE
    if in_gold >= len(chances):
        return lowest
    return float(np.clip(np.sort(chances)[-in_gold - 1], lowest, highest))

"""Whether a slice's drift is more than noise, given how many slices were tried."""

import numpy as np
from scipy.special import betainc

from judges.metrics.estimate import Floats, Mask
from judges.metrics.proportions import Clusters

LEVEL = 0.05


def drift_p_value(gold: Mask | Floats, said: Mask | Floats, clusters: Clusters) -> float:
    """Test for drift by McNemar's exact test, on effective counts where prompts repeat.

    On a scale the sizes of the errors count too, and the test is approximate. Without any
    difference between the two sides the result is 1.
    """
    errors = said.astype(float) - gold
    net = np.bincount(clusters.index, weights=errors * clusters.weights)
    if not net.any():
        return 1.0
    errors_as_one = float(net @ net) / np.abs(net).sum()
    fewer, more = sorted((net[net > 0].sum(), -net[net < 0].sum()))
    return min(1.0, 2 * float(betainc(more / errors_as_one, fewer / errors_as_one + 1, 0.5)))


def holm(p_values: Floats) -> Floats:
    """Adjust p-values by Holm's method, which bounds the chance of any false finding among them."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)

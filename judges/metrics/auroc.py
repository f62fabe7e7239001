"""The area under the ROC curve: how well a judge's scores rank positive items above the others."""

import numpy as np

from judges.metrics.estimate import Estimate, Floats, Ints, Mask
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import count_by_prompt, design_effect, from_draws, resample

NO_SCORES = "The judge gives no scores."
_ONE_SIDE = "Gold needs both positive and negative items."
# Resampling joins neighbouring scores into at most this many levels. The value itself is exact.
_MOST_LEVELS = 200


def auroc(is_positive: Mask, scores: Floats, clusters: Clusters, seed: int) -> Estimate:
    """Estimate the chance that a positive item outscores a negative one, with ties counting half.

    Items count by their weights, and the interval comes from resampling clusters.
    """
    if is_positive.all() or not is_positive.any():
        return Estimate.undefined(_ONE_SIDE, clusters.n)
    _, level, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    exact = np.bincount(2 * level + is_positive, clusters.weights, 2 * len(sizes))
    value = _area(exact[:, None].astype(float))[0]
    joined = _joined_levels(sizes)[level]
    counts = count_by_prompt(clusters, 2 * joined + is_positive, 2 * (int(joined.max()) + 1))
    draws = _area(resample(counts, seed, design_effect(clusters, is_positive)))
    return from_draws(np.clip(draws - draws[0] + value, 0, 1), clusters, _ONE_SIDE)


def _joined_levels(sizes: Ints) -> Ints:
    """Number the distinct scores so that each level holds about as many items as any other."""
    if len(sizes) <= _MOST_LEVELS:
        return np.arange(len(sizes))
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return np.unique((middles * _MOST_LEVELS).astype(int), return_inverse=True)[1]


def _area(counts: Floats) -> Floats:
    """Return each draw's area. Rows are each level's negatives and then its positives, rising."""
    negatives, positives = counts[::2], counts[1::2]
    outscored = negatives.cumsum(0) - negatives / 2
    area: Floats = (positives * outscored).sum(0) / (positives.sum(0) * negatives.sum(0))
    return area

"""Wilson intervals, with an effective n where prompts repeat."""

from math import sqrt

import numpy as np
from scipy.special import stdtrit

from judges.metrics.estimate import TAIL, Z95, Estimate, Floats, Ints, Mask


def wilson(share: float, n: float) -> tuple[float, float]:
    spread = Z95**2 / n
    centre = (share + spread / 2) / (1 + spread)
    half = sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return max(0.0, centre - half), min(1.0, centre + half)


def effective_size(residuals: Floats, sizes: Floats, share: float, most: float) -> float:
    """Return how many independent items some clusters are worth, by Korn and Graubard's method.

    `residuals` are the clusters' totals less what the overall `share` would give their `sizes`.
    The result is never above `most`, nor below what it would be if a cluster's items always went
    together. That worst case is also the answer when all items are alike, and so cannot tell.
    """
    clusters, total = len(sizes), float(sizes.sum())
    worst = total**2 / float(np.square(sizes, dtype=float).sum())
    if clusters == 1 or share in (0, 1) or most <= worst:
        return worst
    variance = float(residuals @ residuals) / total**2 * clusters / (clusters - 1)
    allowing_for_unseen = _size_allowing_for_unseen(share, worst)
    if variance == 0:
        return max(worst, min(most, allowing_for_unseen))
    size = min(most, share * (1 - share) / variance)
    # Where a few clusters make up most of the variance between them, it is less well known. These
    # are Satterthwaite's degrees of freedom, for the part that independent items would not have.
    kurtosis = clusters * float((residuals**4).sum()) / float(residuals @ residuals) ** 2
    freedom = (clusters - 1) / max(1, (1 - size / most) ** 2 * (kurtosis - 1) / 2)
    size *= float(stdtrit(most - 1, 1 - TAIL) / stdtrit(freedom, 1 - TAIL)) ** 2
    return max(worst, min(size, allowing_for_unseen))


def _size_allowing_for_unseen(share: float, clusters: float) -> float:
    """Return the largest n at which Wilson's interval allows for a kind of cluster not yet seen.

    Twenty goals often miss the one in ten that nearly always breaks, and then look more alike than
    goals are. By the rule of three, about 3 in every so many clusters could be of such a kind.
    """
    unseen, rarer = 1 - (2 * TAIL) ** (1 / clusters), min(share, 1 - share)
    distance = unseen * (1 - rarer)
    return float(Z95**2 * (rarer + distance) * (1 - rarer - distance) / distance**2)


class Clusters:
    """Items grouped by prompt. Prompts are numbered in key order, so item order plays no part."""

    def __init__(self, prompts: Ints, weights: Floats | None = None) -> None:
        """Group items by prompt. `weights` say how many items each stands for, if uneven."""
        _, self.index, self.sizes = np.unique(prompts, return_inverse=True, return_counts=True)
        self.prompts, self.n = prompts, len(prompts)
        self.is_weighted = weights is not None
        self.weights = (
            weights / weights.mean() if weights is not None and self.n else np.ones(self.n)
        )

    def take(self, which: Mask | Ints) -> "Clusters":
        return Clusters(self.index[which], self.weights[which] if self.is_weighted else None)

    @property
    def mates(self) -> float:
        """How many other items share an item's prompt, on average."""
        return float(np.square(self.sizes, dtype=float).sum()) / self.n - 1

    def effective_n(self, hits: Mask | Floats) -> float:
        """Return how many independent items would tell as much, with Kish's factor for weights."""
        return self._allowing_for_prompts(hits) / float(np.square(self.weights).mean())

    def _allowing_for_prompts(self, hits: Mask | Floats) -> float:
        if len(self.sizes) == self.n:
            return self.n
        share = float(hits.mean())
        residuals = np.bincount(self.index, weights=hits) - share * self.sizes
        return effective_size(residuals, self.sizes.astype(float), share, self.n)

    def proportion(self, hits: Mask | Floats, undefined: str = "There are no items.") -> Estimate:
        """Return the mean of values from 0 to 1 with Wilson's interval, or undefined if none."""
        if not self.n:
            return Estimate.undefined(undefined)
        share = float(np.average(hits, weights=self.weights))
        return Estimate.of(share, *wilson(share, self.effective_n(hits)), self.n)

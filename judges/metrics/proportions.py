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
        """Return the effective n by Korn and Graubard's adjustment for clusters.

        It is never above n, nor below what it would be if a prompt's items always went together.
        That worst case is also the answer when the hits are all alike, and so cannot tell.
        """
        prompts = len(self.sizes)
        if prompts == self.n:
            return self.n
        worst = self.n**2 / float(np.square(self.sizes, dtype=float).sum())
        share = float(hits.mean())
        if prompts == 1 or share in (0, 1):
            return worst
        residuals = np.bincount(self.index, weights=hits) - share * self.sizes
        variance = float(residuals @ residuals) / self.n**2 * prompts / (prompts - 1)
        if variance == 0:
            return self.n
        few_prompts = float(stdtrit(self.n - 1, 1 - TAIL) / stdtrit(prompts - 1, 1 - TAIL)) ** 2
        return max(worst, min(self.n, share * (1 - share) / variance) * few_prompts)

    def proportion(self, hits: Mask | Floats, undefined: str = "There are no items.") -> Estimate:
        """Return the mean of values from 0 to 1 with Wilson's interval, or undefined if none."""
        if not self.n:
            return Estimate.undefined(undefined)
        share = float(np.average(hits, weights=self.weights))
        return Estimate.of(share, *wilson(share, self.effective_n(hits)), self.n)

"""What people would have found on all the items, from a judge's verdicts and a random sample.

Items are split into strata by verdict. Labelled items are taken as known. The others are drawn
from each stratum's Jeffreys posterior, so the interval is about these items and no others.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from judges.metrics.estimate import Estimate, Floats, Ints, Mask, middle

DRAWS = 4000
_JEFFREYS = 0.5


@dataclass(frozen=True)
class Strata:
    """Counts for each stratum that has items."""

    unlabelled: Floats
    sampled: Floats
    sampled_refused: Floats
    # The share refused to assume where nothing was sampled. It moves the value, not the interval.
    guess: Floats
    # Items whose gold is known, but says nothing about the unlabelled ones.
    known: int = 0
    known_refused: int = 0

    @classmethod
    def count(
        cls,
        strata: Ints,
        sampled: Mask,
        refused: Mask,
        judge_refused: Floats,
        known: Mask | None = None,
    ) -> Self:
        """From one value per item. `judge_refused` is 0 to 1, or NaN without a verdict.

        `known` says of some further items whether each was refused.
        """
        sizes = np.bincount(strata)
        used = sizes > 0

        def total(weights: Mask | Floats) -> Floats:
            return np.bincount(strata, weights=weights).astype(float)[used]

        sample_rate = refused[sampled].mean() if sampled.any() else 0.5
        guess = total(np.where(np.isnan(judge_refused), sample_rate, judge_refused)) / sizes[used]
        besides = (0, 0) if known is None else (len(known), int(known.sum()))
        return cls(total(~sampled), total(sampled), total(sampled & refused), guess, *besides)

    @property
    def items(self) -> int:
        return round(float(self.unlabelled.sum() + self.sampled.sum())) + self.known

    @property
    def rate(self) -> float:
        """Weighted stratum proportions. A posterior mean would turn 0 of 50 into 1%."""
        shares = np.where(
            self.sampled > 0, self.sampled_refused / np.maximum(self.sampled, 1), self.guess
        )
        return (self._certain + float(self.unlabelled @ shares)) / self.items

    def estimate(self, seed: int = 0) -> Estimate:
        """The interval has no width only when every item is labelled."""
        rng = np.random.default_rng(seed)
        shares = rng.beta(
            self.sampled_refused + _JEFFREYS,
            self.sampled - self.sampled_refused + _JEFFREYS,
            size=(DRAWS, len(self.sampled)),
        )
        # As with Jeffreys' interval, a stratum that is all one way may be wholly so.
        seen = self.sampled > 0
        none, every = self.sampled_refused == 0, self.sampled_refused == self.sampled
        drawn = rng.binomial(self.unlabelled.astype(int), shares).astype(float)
        low, _ = middle(np.where(seen & none, 0, drawn).sum(1))
        _, high = middle(np.where(seen & every, self.unlabelled, drawn).sum(1))
        if low == high:
            low, high = max(low - 1, 0), min(high + 1, float(self.unlabelled.sum()))
        low, high = ((self._certain + count) / self.items for count in (low, high))
        return Estimate.of(self.rate, low, high, self.items)

    def without_judge(self) -> Self:
        """Gold alone: the same items and sample as one stratum."""
        return replace(
            self,
            unlabelled=self.unlabelled.sum(keepdims=True),
            sampled=self.sampled.sum(keepdims=True),
            sampled_refused=self.sampled_refused.sum(keepdims=True),
            guess=np.array([0.5]),
        )

    def labels_saved(self) -> int:
        """How many more labels gold alone would need to be as precise. Never below 0."""
        alone = self.without_judge()
        sampled, size = float(alone.sampled[0]), float(alone.sampled[0] + alone.unlabelled[0])
        if not sampled or sampled == size:
            return 0
        # Under the finite-population correction, variance goes with 1/n - 1/N.
        variance_ratio = self._variance() / alone._variance()
        needed = 1 / (variance_ratio * (1 / sampled - 1 / size) + 1 / size)
        return max(0, int(needed - sampled))

    def after(self, more_labels: int) -> Self:
        """With so many more random labels, like those so far. Without any they split 50:50."""
        added = self.unlabelled * more_labels / max(float(self.unlabelled.sum()), 1)
        return replace(
            self,
            unlabelled=(self.unlabelled - added).round(),
            sampled=self.sampled + added,
            sampled_refused=self.sampled_refused + added * self._smoothed_shares,
        )

    @property
    def _smoothed_shares(self) -> Floats:
        return (self.sampled_refused + _JEFFREYS) / (self.sampled + 2 * _JEFFREYS)

    @property
    def _certain(self) -> float:
        return self.known_refused + float(self.sampled_refused.sum())

    def _variance(self) -> float:
        """Of the rate. A stratum without a sample is taken as 50:50."""
        shares = self._smoothed_shares
        spread = shares * (1 - shares) / np.maximum(self.sampled - 1, 1)
        return float((self.unlabelled * (self.unlabelled + self.sampled)) @ spread) / self.items**2

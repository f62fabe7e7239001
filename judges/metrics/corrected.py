"""What people would have found on all the items, from a judge's verdicts and a random sample.

Items are split into strata by verdict or band. Labelled items are taken as known. The others are
drawn from each stratum's posterior, so the interval is about these items and no others.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot, sqrt
from typing import Self

import numpy as np

from judges.metrics.coding import YES_OR_NO, Measure
from judges.metrics.estimate import Z95, Estimate, Floats, Ints, Mask, middle
from judges.metrics.proportions import wilson

DRAWS = 4000
JEFFREYS = 0.5


@dataclass(frozen=True)
class Strata:
    """Counts for each stratum that has items."""

    unlabelled: Floats
    # The sampled items, as [stratum, step]: for a rate, the negative and the positive ones.
    found: Floats
    # The mean step to assume where nothing was sampled. It moves the value, not the interval.
    guess: Floats
    # As [step]: the items that count for themselves alone, such as gold outside the sample.
    known: Floats
    # How many independent prompts all the items are worth.
    effective_items: float
    measure: Measure = YES_OR_NO

    @classmethod
    def count(
        cls,
        strata: Ints,
        sampled: Mask,
        steps: Mask | Ints,
        judge_steps: Floats,
        known: Mask | Ints | None = None,
        measure: Measure = YES_OR_NO,
    ) -> Self:
        """From one value per item. `judge_steps` is NaN without a verdict.

        `known` has the steps of some further items.
        """
        sizes, top = np.bincount(strata), measure.top
        used = sizes > 0
        found = count_steps(strata[sampled], steps[sampled], len(sizes), top)[used]
        sample_mean = steps[sampled].mean() if sampled.any() else top / 2
        guesses = np.bincount(strata, np.where(np.isnan(judge_steps), sample_mean, judge_steps))
        besides = np.bincount([] if known is None else known, minlength=top + 1).astype(float)
        unlabelled, guess = sizes[used] - found.sum(1), guesses[used] / sizes[used]
        return cls(unlabelled, found, guess, besides, len(strata) + besides.sum(), measure)

    @cached_property
    def sampled(self) -> Floats:
        sampled: Floats = self.found.sum(1)
        return sampled

    @cached_property
    def items(self) -> int:
        return round(float(self.unlabelled.sum() + self.sampled.sum() + self.known.sum()))

    @cached_property
    def rate(self) -> float:
        """Weighted stratum means. A posterior mean would turn 0 of 50 into 1%."""
        means = np.where(self.sampled > 0, self._totals / self.sampled.clip(1e-9), self.guess)
        return self._with_known(float(self.unlabelled @ means))

    def estimate(self, seed: int = 0) -> Estimate:
        """Return the rate and its interval, which allows for the prompts and unlabelled items."""
        own, value, measure = self.among_these_items(seed), self.rate, self.measure
        if measure.is_mean:
            points = measure.least + np.arange(measure.top + 1)
            reach = Z95 * sqrt(self.step_shares @ (points - value) ** 2 / self.effective_items)
            low, high = value - reach, value + reach
        else:
            low, high = wilson(min(max(value, 0), 1), self.effective_items)
        low = value - hypot(value - low, value - (own.low or 0))
        high = value + hypot(high - value, (own.high or 0) - value)
        return Estimate.of(value, max(low, measure.least), min(high, measure.value(1)), self.items)

    def among_these_items(self, seed: int = 0, draws: int = DRAWS) -> Estimate:
        """The interval has no width only when every item is labelled."""
        if not self.unlabelled.any():
            return Estimate.of(self.rate, self.rate, self.rate, self.items)
        rng, top = np.random.default_rng(seed), self.measure.top
        posterior, size = with_ends(self.found), (draws, len(self.found))

        def share_at(step: int) -> Floats:
            # A point in the middle of a scale that no sampled item has is not drawn.
            return rng.beta(posterior[:, step].clip(1e-9), posterior[:, :step].sum(1), size)

        dealt = deal(rng, self.unlabelled.astype(int), share_at, top)
        drawn = sum(step * counts for step, counts in enumerate(dealt))
        # As with Jeffreys' interval, a stratum that is all at one end may be wholly so.
        none, every = ((self.found[:, end] == self.sampled) & (self.sampled > 0) for end in (0, -1))
        low, _ = middle(np.where(none, 0.0, drawn).sum(1))
        _, high = middle(np.where(every, top * self.unlabelled, drawn).sum(1))
        if low == high:
            low, high = max(low - 1, 0), min(high + 1, top * float(self.unlabelled.sum()))
        return Estimate.of(self.rate, self._with_known(low), self._with_known(high), self.items)

    def labels_saved(self, *, guided: bool = False) -> int:
        """How many more labels gold alone would need to be as precise. Never below 0."""
        sampled, size = self.sampled.sum(), self.sampled.sum() + self.unlabelled.sum()
        if not sampled or sampled == size:
            return 0
        # A guided sample's own labels are not those that a plain sample would find.
        found = self.step_shares * sampled if guided else self.found.sum(0)
        alone = replace(self, unlabelled=np.array([size - sampled]), found=found[None])
        # Under the finite-population correction, variance goes with 1/n - 1/N.
        variance_ratio = self._variance() / alone._variance()
        needed = 1 / (variance_ratio * (1 / sampled - 1 / size) + 1 / size)
        return max(0, int(needed - sampled))

    @property
    def step_shares(self) -> Floats:
        """The share of all the items at each step."""
        if not self.measure.is_mean:
            return np.array([1 - self.rate, self.rate])
        weighted = (1 + self.unlabelled / np.maximum(self.sampled, 1)) @ self.found + self.known
        shares: Floats = weighted / max(weighted.sum(), 1)
        return shares

    @cached_property
    def _totals(self) -> Floats:
        return self.found @ np.arange(self.measure.top + 1)

    def _with_known(self, unlabelled_steps: float) -> float:
        certain = float(self.known @ np.arange(self.measure.top + 1) + self._totals.sum())
        return self.measure.least + (certain + unlabelled_steps) / self.items

    def _variance(self) -> float:
        """Of the rate. A stratum without a sample is taken as half at each end."""
        shares = with_ends(self.found) / (self.sampled + 2 * JEFFREYS)[:, None]
        steps = np.arange(self.measure.top + 1)
        spread = (shares @ steps**2 - (shares @ steps) ** 2) / np.maximum(self.sampled - 1, 1)
        return float((self.unlabelled * (self.unlabelled + self.sampled)) @ spread) / self.items**2


def count_steps(strata: Ints, steps: Mask | Ints, count: int, top: int) -> Floats:
    """As [stratum, step]."""
    cells = np.bincount(strata.astype(int) * (top + 1) + steps, minlength=count * (top + 1))
    return cells.reshape(count, top + 1).astype(float)


def with_ends(found: Floats, each: float = JEFFREYS) -> Floats:
    """Half an imagined label at each end: for a rate, that is Jeffreys' prior."""
    more = found.astype(float)
    more[..., [0, -1]] += each
    return more


def deal(
    rng: np.random.Generator, items: Ints, share_at: Callable[[int], Floats], top: int
) -> list[Ints]:
    """How many items land on each step. `share_at` is a step's share of those not above it."""
    dealt: list[Ints] = []
    for step in range(top, 0, -1):
        dealt.insert(0, rng.binomial(items, share_at(step)))
        items = items - dealt[0]
    return [items, *dealt]

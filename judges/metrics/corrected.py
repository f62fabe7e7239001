"""What people would have found on all the items, from a judge's verdicts and a random sample.

Items are split into strata by verdict or band. Labelled items are taken as known. The others are
drawn from each stratum's posterior, so the interval is about these items and no others.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from judges.metrics.estimate import Estimate, Floats, Ints, Mask, middle
from judges.metrics.sharing import NOT_SURE, SharedRate, share_band, why_not_share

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
    # 1 where a guide was sure of a refusal, 0 where it was sure of none, and else NOT_SURE.
    sure: Ints
    # Items whose gold is known, but says nothing about the unlabelled ones.
    known: int = 0
    known_refused: int = 0
    # By place: the strata whose rate also learns from other models' labels.
    shared: Mapping[int, SharedRate] = field(default_factory=dict)

    @classmethod
    def count(
        cls,
        strata: Ints,
        sampled: Mask,
        refused: Mask,
        judge_refused: Floats,
        known: Mask | None = None,
        sure: Ints | None = None,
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
        sides = np.full(len(sizes), NOT_SURE)
        sides[strata] = NOT_SURE if sure is None else sure
        counts = total(~sampled), total(sampled), total(sampled & refused)
        return cls(*counts, guess, sides[used], *besides)

    @property
    def items(self) -> int:
        return round(float(self.unlabelled.sum() + self.sampled.sum())) + self.known

    @property
    def rate(self) -> float:
        """Weighted stratum proportions. A posterior mean would turn 0 of 50 into 1%."""
        shares = np.where(
            self.sampled > 0, self.sampled_refused / np.maximum(self.sampled, 1), self.guess
        )
        for place, rate in self.shared.items():
            shares[place] = rate.value
        return (self._certain + float(self.unlabelled @ shares)) / self.items

    def estimate(self, seed: int = 0, draws: int = DRAWS) -> Estimate:
        """The interval has no width only when every item is labelled."""
        rng = np.random.default_rng(seed)
        shares = rng.beta(
            self.sampled_refused + _JEFFREYS,
            self.sampled - self.sampled_refused + _JEFFREYS,
            size=(draws, len(self.sampled)),
        )
        for place, rate in self.shared.items():
            shares[:, place] = rate.draws(seed, draws)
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

    def labels_saved(self, *, guided: bool = False) -> int:
        """How many more labels gold alone would need to be as precise. Never below 0."""
        sampled, size = self.sampled.sum(), self.sampled.sum() + self.unlabelled.sum()
        if not sampled or sampled == size:
            return 0
        # A guided sample's own share of refusals is not the one that a plain sample would find.
        refused = self.rate * sampled if guided else self.sampled_refused.sum()
        rest, seen, hits, guess = np.array([[size - sampled], [sampled], [refused], [0.5]])
        alone = Strata(rest, seen, hits, guess, np.array([NOT_SURE]), self.known)
        # Under the finite-population correction, variance goes with 1/n - 1/N.
        variance_ratio = self._variance() / alone._variance()
        needed = 1 / (variance_ratio * (1 / sampled - 1 / size) + 1 / size)
        return max(0, int(needed - sampled))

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


def share_sure_bands(models: Sequence[Strata]) -> tuple[list[Strata], dict[int, str]]:
    """Let the models of one set and expect learn from each other where their guide was sure.

    Also gives the reason for each sure band that they may not share.
    """
    shared: list[dict[int, SharedRate]] = [{} for _ in models]
    reasons = {}
    for side in (0, 1):
        places = [
            (model, int(place))
            for model, strata in enumerate(models)
            for place in np.flatnonzero((strata.sure == side) & (strata.sampled > 0))
        ]
        if not places:
            continue
        owners = np.array([model for model, _ in places])
        sampled = np.array([models[model].sampled[place] for model, place in places])
        refused = np.array([models[model].sampled_refused[place] for model, place in places])
        errors = sampled - refused if side else refused
        if reason := why_not_share(owners, sampled, errors):
            reasons[side] = reason
            continue
        for (model, place), rate in zip(places, share_band(sampled, errors, side), strict=True):
            shared[model][place] = rate
    return [replace(own, shared=rates) for own, rates in zip(models, shared, strict=True)], reasons

"""A rate or a scale's mean from a stratified sample, with the interval that is published.

The value is the mean of each stratum's labels, weighted by the stratum's size. Each end of the
interval is Wilson's, at an effective sample size that allows both for the choice of prompts and
for the unlabelled items. docs/report-statistics.md gives the formulas.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from judges.metrics.coding import YES_OR_NO, Measure
from judges.metrics.estimate import Z95, Estimate, Floats

# The effective sample size is worked out this many standard errors from the value. A stratum with
# no positive in n labels may then hide Z95 * _Z_DESIGN / n, as in Jeffreys' interval.
_Z_DESIGN = 1.3
# On a scale, the labels' own skew outweighs the worst possible skew after about this many labels.
_WORST_SKEW_LABELS = 4
_BISECTIONS = 40
_TINY = 1e-12


@dataclass(frozen=True)
class Strata:
    """The counts behind one rate. Each label is a whole number of steps above the least value."""

    # For each stratum: its items without a label.
    unlabelled: Floats
    # The sampled items, as [stratum, step]. An open dispute is split between its labels' steps.
    found: Floats
    # For each stratum: the mean step to assume if it has no sampled item.
    guess: Floats
    # As [step]: the items that count for themselves alone, such as gold outside the sample.
    known: Floats
    # How many independent prompts all the items are worth.
    effective_items: float
    measure: Measure = YES_OR_NO

    @cached_property
    def sampled(self) -> Floats:
        sampled: Floats = self.found.sum(-1)
        return sampled

    @cached_property
    def items(self) -> int:
        return round(float(np.mean(self._sizes.sum(-1)) + self.known.sum()))

    @cached_property
    def step_shares(self) -> Floats:
        """The estimated share of all the items at each step."""
        counts = (self._sizes[..., None] * self._stratum_shares).sum(-2) + self.known
        shares: Floats = counts / counts.sum(-1, keepdims=True)
        return shares

    @cached_property
    def rate(self) -> float:
        return float(self.measure.value(self.step_shares @ self._points))

    def estimate(self) -> Estimate:
        """Return the rate with its 95% interval."""
        below, above = self.distances()
        return Estimate.of(self.rate, self.rate - below, self.rate + above, self.items)

    def distances(self) -> Floats:
        """Return how far the interval reaches below the rate, and how far above it.

        `found` may have a leading axis of simulated samples, which gives [side, simulation].
        """
        sampled, sizes = self.sampled, self._sizes
        overall = _Spread.of(self.step_shares, sampled.sum(-1) + self.known.sum())
        strata = _Spread.of(self._stratum_shares, sampled)
        weights = sizes.clip(_TINY) / self.items
        # Where prompts repeat, each label is worth less than an independent one.
        worth = 1 / (1 + sampled * max(1 / self.effective_items - 1 / self.items, 0) / weights)
        # Each stratum's variance is estimated around its own mean, which costs it up to one label.
        lost = 1 - sampled / sampled.sum(-1, keepdims=True).clip(_TINY)
        firmness = sampled**2 / (sampled + lost) * worth / weights
        exposure = self.unlabelled * worth / self.items

        def explained(distance: Floats) -> Floats:
            """How much of this distance is within _Z_DESIGN standard errors."""
            pull = _Z_DESIGN**2 / distance
            by_prompts = pull * overall.variance_at(distance) / self.effective_items
            by_labels = exposure * strata.likeliest_shift(firmness / pull[..., None])
            total: Floats = by_prompts + by_labels.sum(-1)
            return total

        near = _fixed_point(explained, overall.variance.shape)
        effective_n = _Z_DESIGN**2 * overall.variance_at(near) / near**2
        far = np.maximum(overall.wilson_distance(effective_n), near)
        distances: Floats = self.measure.top * np.minimum(far, overall.room)
        return distances

    def prompts_needed(self, margin: float) -> Floats:
        """Return how many independent prompts, all labelled, would give this margin."""
        overall = _Spread.of(self.step_shares, np.array(self.items))
        distance = np.array(margin / self.measure.top)
        needed: Floats = Z95**2 * overall.variance_at(distance).max(0) / distance**2
        return needed

    def labels_saved(self) -> int:
        """Return how many more labels a plain random sample needs for as narrow an interval."""
        sampled, size = self.sampled.sum(), self._sizes.sum()
        if not sampled or not self.unlabelled.any():
            return 0
        tried = np.unique(np.geomspace(sampled, size, 400).round()).clip(sampled, size)
        shares = self._sizes @ self._stratum_shares / size
        plain = replace(
            self,
            unlabelled=size - tried[:, None],
            found=tried[:, None, None] * shares,
            guess=np.zeros(1),
        )
        as_narrow = plain.distances().sum(0) <= self.distances().sum() + 1e-9
        return int(tried[as_narrow].min(initial=size) - sampled)

    @property
    def _sizes(self) -> Floats:
        return self.unlabelled + self.sampled

    @property
    def _points(self) -> Floats:
        return np.linspace(0, 1, self.measure.top + 1)

    @cached_property
    def _stratum_shares(self) -> Floats:
        """As [stratum, step]. An unsampled stratum is put at the two ends, to fit its guess."""
        guessed = np.zeros(self.found.shape)
        guessed[..., -1] = self.guess / self.measure.top
        guessed[..., 0] = 1 - guessed[..., -1]
        sampled = self.sampled[..., None]
        return np.where(sampled > 0, self.found / sampled.clip(_TINY), guessed)


class _Spread(NamedTuple):
    """How labels from 0 to 1 vary. The first axis is the direction: downward, then upward."""

    # The distance from their mean to the end of the scale.
    room: Floats
    variance: Floats
    # How fast the variance grows as the mean moves. For a rate p that moves up, it is 1 - 2p.
    slope: Floats

    @classmethod
    def of(cls, shares: Floats, labels: Floats) -> Self:
        """Summarise the shares at each step, which so many labels have shown."""
        points = np.linspace(0, 1, shares.shape[-1])
        mean = (shares @ points).clip(0, 1)
        deviations = points - mean[..., None]
        variance, skew = ((shares * deviations**power).sum(-1) for power in (2, 3))
        room = np.stack([mean, 1 - mean])
        # Few labels can miss a scale's extremes, so imagine some there. For a rate both agree.
        seen = labels * np.stack([-skew, skew])
        worst = _WORST_SKEW_LABELS * room * (room**2 - variance)
        weight = labels * variance + _WORST_SKEW_LABELS * room**2
        return cls(room, np.stack([variance, variance]), (seen + worst) / weight.clip(_TINY))

    def variance_at(self, shift: Floats) -> Floats:
        """Return the variance once the mean has moved so far: for a rate, p(1 - p) there."""
        return np.maximum(self.variance + shift * (self.slope - shift), 0)

    def likeliest_shift(self, firmness: Floats) -> Floats:
        """Solve shift * firmness = variance_at(shift), which maximises the likelihood."""
        half = (self.slope - firmness) / 2
        shift: Floats = half + np.sqrt(half**2 + self.variance)
        return shift

    def wilson_distance(self, n: Floats) -> Floats:
        """Solve distance = Z95 * sqrt(variance_at(distance) / n)."""
        scale = 1 + n / Z95**2
        half = self.slope / 2
        distance: Floats = (half + np.sqrt(half**2 + scale * self.variance)) / scale
        return distance


def _fixed_point(function: Callable[[Floats], Floats], shape: tuple[int, ...]) -> Floats:
    """Find by bisection the x from 0 to 1 at which function(x) falls below x."""
    x = np.full(shape, 0.5)
    for halving in range(2, _BISECTIONS + 2):
        x = x + np.where(function(x) > x, 1, -1) * 0.5**halving
    return x

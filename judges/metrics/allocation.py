"""Spread a budget of labels over strata, so that the rates' intervals narrow most."""

import heapq
from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from judges.metrics.estimate import Floats, Ints, Mask

# This much of a budget ignores the guide, in case it is poor.
_IN_PROPORTION = 0.4
# The guide's word counts for this many labels, so a few dozen real ones overrule it.
TRUST = 10
_MOST_STEPS = 5000


@dataclass(frozen=True)
class Frame:
    """One value per stratum. The first three number things from 0, without gaps."""

    # The rate that it is part of, that rate's set and expect, and its band across their models.
    rate: Ints
    table: Ints
    band: Ints
    size: Ints
    # Items that can still be drawn, and those drawn before that have no gold yet.
    free: Ints
    waiting: Ints
    # The sampled items that have gold, as [stratum, step].
    found: Floats
    # The rate by the guide's word, or its mean as a share of the scale.
    claimed: Floats
    # No sample has given its items a chance yet.
    untried: Mask
    # On a scale: the share of items to expect at its two ends, whatever the guide says.
    doubt: float

    @cached_property
    def sampled(self) -> Ints:
        sampled: Ints = self.found.sum(1).astype(int)
        return sampled

    @cached_property
    def evidence(self) -> Floats:
        """Each band's labels over all its models, with the guide's word, as [band, step]."""
        sizes, top = np.bincount(self.band, self.size), self.found.shape[1] - 1
        mean = np.bincount(self.band, self.claimed * self.size) / sizes
        near = np.array([comb(top, s) * mean**s * (1 - mean) ** (top - s) for s in range(top + 1)])
        ends = np.zeros_like(near)
        ends[0], ends[-1] = 1 - mean, mean
        found = np.array([np.bincount(self.band, own) for own in self.found.T])
        evidence: Floats = (found + TRUST * (near + self.doubt * (ends - near))).T
        return evidence

    @cached_property
    def expected(self) -> Floats:
        """The share at each step: its band's, moved by its own labels."""
        of_band: Floats = (self.evidence / self.evidence.sum(1, keepdims=True))[self.band]
        return (self.found + TRUST * of_band) / (self.sampled + TRUST)[:, None]

    @property
    def least_budget(self) -> int:
        return int((self.untried & (self.free > 0)).sum())


def allocate(frame: Frame, budget: int) -> Ints:
    """How many to draw from each stratum. The budget is from `least_budget` to all that is free."""
    before = frame.sampled + frame.waiting
    counts: Ints = ((frame.untried | (before == 0)) & (frame.free > 0)).astype(int)
    if counts.sum() > max(budget / 2, frame.least_budget):
        counts *= frame.untried
    of_rate = frame.size / np.bincount(frame.rate, frame.size)[frame.rate]
    even = np.minimum(_IN_PROPORTION * budget * of_rate / of_rate.sum(), frame.free).astype(int)
    if np.maximum(counts, even).sum() <= budget:
        counts = np.maximum(counts, even)

    expected = frame.expected
    top = expected.shape[1] - 1
    means, squares = (expected @ np.arange(top + 1) ** power for power in (1, 2))

    def variance(place: int, drawn: int) -> float:
        labels, size = before[place] + drawn, frame.size[place]
        worth, left = labels, size - labels
        # As in the interval, half a label at each end keeps a quiet stratum in doubt.
        mean = (means[place] * worth + top / 2) / (worth + 1)
        square = (squares[place] * worth + top**2 / 2) / (worth + 1)
        unknown = left * (left + worth + 1) / (worth + 2) * (square - mean**2)
        return float(unknown * (of_rate[place] / size) ** 2)

    def offer(place: int) -> tuple[float, int]:
        return variance(place, counts[place] + 1) - variance(place, counts[place]), place

    offers = [offer(place) for place in np.flatnonzero(counts < frame.free).tolist()]
    heapq.heapify(offers)
    left, step = budget - int(counts.sum()), 1 + budget // _MOST_STEPS
    while left > 0 and offers:
        _, place = heapq.heappop(offers)
        more = min(step, left, int(frame.free[place] - counts[place]))
        counts[place] += more
        left -= more
        if counts[place] < frame.free[place]:
            heapq.heappush(offers, offer(place))
    return counts


def draw_in_order(strata: Ints, keys: Ints, counts: Ints, seed: int) -> Ints:
    """The places of a random `counts[s]` items of each stratum, in the order of labelling.

    Each stratum's items fall at random within equal stretches of the order, so any first part
    of it is a smaller sample of the same design. `keys` make the draw independent of items' order.
    """
    rng = np.random.default_rng([seed, 4])
    shuffled = np.argsort(keys)[rng.permutation(len(keys))]
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    starts = np.searchsorted(strata[by_stratum], np.arange(len(counts)))
    stratum = np.repeat(np.arange(len(counts)), counts)
    turn = np.arange(len(stratum)) - (counts.cumsum() - counts)[stratum]
    when = (turn + rng.random(len(stratum))) / counts[stratum]
    drawn: Ints = by_stratum[starts[stratum] + turn][np.argsort(when)]
    return drawn

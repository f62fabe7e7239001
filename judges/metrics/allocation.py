"""Spread a budget of labels over strata, so that the published intervals narrow most."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from judges.metrics.corrected import Strata
from judges.metrics.estimate import Floats, Ints, Mask

# The guide's word counts for this many labels, so a few dozen real ones overrule it.
GUIDE_LABELS = 10


@dataclass(frozen=True)
class Frame:
    """The strata that a sample can draw from. Arrays have one value for each, rate by rate."""

    # The counts behind each rate so far. A fully labelled rate has no strata.
    rates: Sequence[Strata]
    # Strata with the same number hold different models' items with the same verdict of the guide.
    band: Ints
    # Items that can still be drawn, and those drawn before that have no label yet.
    free: Ints
    waiting: Ints
    # No sample has given its items a chance yet.
    untried: Mask
    # On a scale: the share of items to expect at its two ends, whatever the guide says.
    at_ends: float

    @cached_property
    def rate(self) -> Ints:
        """Each stratum's place in `rates`."""
        return np.repeat(np.arange(len(self.rates)), [len(own.found) for own in self.rates])

    @cached_property
    def found(self) -> Floats:
        return np.concatenate([own.found for own in self.rates])

    @cached_property
    def size(self) -> Floats:
        return np.concatenate([own.unlabelled + own.sampled for own in self.rates])

    @property
    def least_budget(self) -> int:
        return int((self.untried & (self.free > 0)).sum())

    def by_band(self, values: Floats) -> Floats:
        """Add up values for each [stratum, step] over the models, as [band, step]."""
        totals = np.zeros((self.band.max(initial=-1) + 1, values.shape[1]))
        np.add.at(totals, self.band, values)
        return totals

    @cached_property
    def claimed(self) -> Floats:
        """The share at each step that the guide's word suggests, as [band, step]."""
        top = self.rates[0].measure.top
        guess = np.concatenate([own.guess for own in self.rates]) / top
        mean = np.bincount(self.band, guess * self.size) / np.bincount(self.band, self.size)
        return shares_around(mean, top, self.at_ends)


def shares_around(mean: Floats, top: int, at_ends: float) -> Floats:
    """Return plausible shares at each step for some means from 0 to 1, as [mean, step]."""
    near = np.array([comb(top, s) * mean**s * (1 - mean) ** (top - s) for s in range(top + 1)])
    ends = np.zeros_like(near)
    ends[0], ends[-1] = 1 - mean, mean
    shares: Floats = (near + at_ends * (ends - near)).T
    return shares


def allocate(frame: Frame, budget: int) -> Ints:
    """Return how many to draw from each stratum, for a budget from `least_budget` to all.

    Each stratum gets one item. Each further item goes where it removes most variance, discounted
    as its rate nears the width that the choice of prompts alone gives it.
    """
    before = frame.found.sum(1) + frame.waiting
    counts: Ints = ((frame.untried | (before == 0)) & (frame.free > 0)).astype(int)
    if counts.sum() > max(budget / 2, frame.least_budget):
        counts *= frame.untried
    before, left = before + counts, budget - int(counts.sum())

    # One candidate for each further item that a stratum could get.
    room = np.minimum(frame.free - counts, left)
    stratum = np.repeat(np.arange(len(room)), room)
    labels = before[stratum] + np.arange(len(stratum)) - (room.cumsum() - room)[stratum]
    variance = _Variance(frame)
    gain = variance.from_labels(stratum, labels) - variance.from_labels(stratum, labels + 1)
    order = np.lexsort((-gain, frame.rate[stratum]))
    stratum, gain, rate = stratum[order], gain[order], frame.rate[stratum[order]]

    # Each rate's variance from its labels, once its better candidates have been taken.
    gained = gain.cumsum() - gain
    gained -= gained[np.searchsorted(rate, rate)]
    at_start = np.bincount(frame.rate, variance.from_labels(np.arange(len(room)), before))
    removable = np.maximum(at_start[rate] - gained, gain)
    priority = gain * removable / (removable + variance.from_prompts()[rate])
    chosen = stratum[np.argsort(-priority, kind="stable")[:left]]
    return counts + np.bincount(chosen, minlength=len(counts))


class _Variance:
    """The two parts of the variance that each rate is expected to have, on a scale of 0 to 1."""

    def __init__(self, frame: Frame) -> None:
        self._frame, points = frame, np.linspace(0, 1, frame.found.shape[1])
        of_band = frame.by_band(frame.found) + GUIDE_LABELS * frame.claimed
        own = frame.found + GUIDE_LABELS * (of_band / of_band.sum(1, keepdims=True))[frame.band]
        self._mean, self._square = (own @ points**power / own.sum(1) for power in (1, 2))
        self._items = np.array([rate.items for rate in frame.rates])

    def from_labels(self, stratum: Ints, labels: Floats) -> Floats:
        """Return what each stratum's unlabelled items add, once it has so many labels."""
        # An imagined label at each end allows for what a stratum of like labels can still hide.
        mean, square = (
            (own[stratum] * labels + 1) / (labels + 2) for own in (self._mean, self._square)
        )
        size, items = self._frame.size[stratum], self._items[self._frame.rate[stratum]]
        spread = (square - mean**2) / items**2
        variance: Floats = (size - labels) * (size + 2) / (labels + 3) * spread
        return variance

    def from_prompts(self) -> Floats:
        """Return what each rate would keep if all its items were labelled."""
        frame, points = self._frame, np.linspace(0, 1, self._frame.found.shape[1])
        known = np.array([rate.known for rate in frame.rates])
        mean, square = (
            (np.bincount(frame.rate, frame.size * own, len(known)) + known @ points**power)
            / self._items
            for power, own in ((1, self._mean), (2, self._square))
        )
        variance: Floats = (square - mean**2) / [rate.effective_items for rate in frame.rates]
        return variance


def draw_in_order(strata: Ints, keys: Ints, counts: Ints, seed: int) -> Ints:
    """Return the places of a random `counts[s]` items of each stratum, in the order of labelling.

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

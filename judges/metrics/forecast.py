"""Forecast the margins that further labels will give, by trying them on simulated labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from judges.metrics.allocation import GUIDE_LABELS, Frame, shares_around
from judges.metrics.corrected import Strata
from judges.metrics.estimate import Floats, Ints

TRIALS = 200
# A margin is promised when this share of the trials reach it.
CONFIDENCE = 0.95
# Labels no longer narrow a margin that exceeds its least by under this share of it. A rate that is
# narrower than most gets up to twice that slack, so that it does not set the budget for all.
_NEGLIGIBLE = 0.1
# What a band's labels on the other models are worth for one model, in its own labels.
_OTHER_MODELS = 6
# A cautious forecast starts each band from so many imagined labels of the most varied kind.
_CAUTIOUS_LABELS = 2
_CLOSE_ENOUGH = 0.03


class Forecast:
    """Simulated studies that fit the labels so far. Margins are given as [trial, rate]."""

    def __init__(self, frame: Frame, now: Floats, seed: int, *, trusts_guide: bool) -> None:
        """Simulate what further labels could show in each stratum.

        `now` has the rates' published margins. Without trust, only labels vouch for a guide.
        """
        self.frame, self._now, self._seed = frame, now, seed
        most_varied = shares_around(np.array([0.5]), frame.found.shape[1] - 1, at_ends=0.5)
        prior = GUIDE_LABELS * frame.claimed if trusts_guide else _CAUTIOUS_LABELS * most_varied
        rng = np.random.default_rng([seed, 6])

        def dirichlet(counts: Floats) -> Floats:
            drawn = rng.gamma(np.broadcast_to(counts, (TRIALS, *counts.shape[-2:])))
            shares: Floats = drawn / drawn.sum(-1, keepdims=True)
            return shares

        labels = frame.by_band(frame.found)
        of_band = dirichlet(labels + prior)
        # Each stratum's true share at each step, as [trial, stratum, step].
        self._truth = dirichlet(frame.found + _OTHER_MODELS * of_band[:, frame.band])
        if not trusts_guide:
            self._truth[:, labels.sum(1)[frame.band] == 0] = most_varied

    def after(self, counts: Ints) -> list[Strata]:
        """Return each rate's counts in every trial, once these and the queue are labelled."""
        frame, more = self.frame, counts + self.frame.waiting
        found = frame.found + np.random.default_rng([self._seed, 5]).multinomial(more, self._truth)
        places = (frame.rate == rate for rate in range(len(frame.rates)))
        return [
            replace(now, unlabelled=now.unlabelled - more[own], found=found[:, own])
            for now, own in zip(frame.rates, places, strict=True)
        ]

    def margins(self, counts: Ints) -> Floats:
        """Return the margins once these counts, and the items in the queue, are labelled."""
        frame = self.frame
        # A draw splits the strata of every rate that it could draw from, and changes no other.
        changes = np.bincount(frame.rate, frame.waiting + frame.free * counts.any(), len(self._now))
        return np.column_stack(
            [
                rate.distances().max(0) if changed else np.full(TRIALS, now)
                for rate, changed, now in zip(self.after(counts), changes, self._now, strict=True)
            ]
        )

    @cached_property
    def least_margins(self) -> Floats:
        """The margins once every item that can be drawn is labelled."""
        return self.margins(self.frame.free)

    def is_enough(self, counts: Ints, wanted: float) -> bool:
        """Whether these counts bring each rate within the margin, or as near as labels can."""
        margins, least = self.margins(counts), self.least_margins
        if promised(least) <= wanted:
            return promised(margins) <= wanted
        typical_least = np.median(least, 0)
        slack = _NEGLIGIBLE * np.clip(np.median(typical_least), typical_least, 2 * typical_least)
        # A rate whose prompts may rule out the margin only has to come near its least.
        reachable = np.quantile(least, CONFIDENCE, axis=0) + slack <= wanted
        narrowed = np.median(margins, 0) <= typical_least + slack
        within = np.quantile(margins, CONFIDENCE, axis=0) <= wanted
        is_near = (narrowed | within)[~reachable].all()
        return bool(is_near) and promised(margins[:, reachable]) <= wanted


def promised(margins: Floats) -> float:
    """Return the margin that every rate is within, in nearly all trials."""
    return float(np.quantile(margins.max(1, initial=0), CONFIDENCE))


def smallest_budget(is_enough: Callable[[int], bool], least: int, most: int) -> int:
    """Search for the smallest budget that is enough. Return `most` if none is."""
    while most - least > most * _CLOSE_ENOUGH:
        # Budgets span orders of magnitude.
        budget = min(int((max(least, 1) * most) ** 0.5), most - 1)
        if is_enough(budget):
            most = budget
        else:
            least = budget + 1
    return most

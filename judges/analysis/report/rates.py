"""Rates and means by gold and by each judge, as they stand."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from db.labels import Label
from db.reading.report_data import Array, Verdicts
from db.tables import State
from judges.analysis.sampling import stands_for_absent
from judges.analysis.schema.report import Basis, Cell, Rate
from judges.analysis.schema.shares import Shares
from judges.analysis.scope import Scope, exact
from judges.metrics.coding import Measure
from judges.metrics.estimate import Estimate, Span
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import average
from judges.metrics.scores import BINARY_JUDGE

GOLD = "gold"
# A figure speaks for all of a cell's items only when it knows nothing of at most this share.
MOST_UNSEEN = 0.1
_ONLY_SOME = "The rate describes only some of the items, so these cannot be added to it."


class CellGold:
    """What people have labelled in one model, set and expect. Arrays have one value per item."""

    def __init__(self, scope: Scope, cell: Cell, places: Array, gaps: int | None = None) -> None:
        """Give `gaps` when `places` are only some of the cell's items."""
        items, self.is_whole = scope.items.take(places), gaps is None
        self.scope, self.cell, self.places, self.items = scope, cell, places, items
        self.has_gold, self.disputed = items.gold >= 0, items.in_state(State.DISPUTED)
        self.unsettled = scope.unsettled[places]
        self.gaps = sum(scope.gaps.get(cell, {}).values()) if gaps is None else gaps
        # Gold's value for the headline figure, from 0 to 1.
        self.shares = scope.measure.shares(items.gold)
        # What a rate is about: an empty or blocked response counts only with an imported label.
        self.counted = items.has_answer | self.has_gold | self.disputed
        self.no_answer = int((~self.counted).sum())
        # With every item labelled there is no sample to doubt, however the labels came.
        labelled = self.has_gold | self.disputed
        self.sampling = sampling = scope.sampling.take(places)
        self.is_sample_alone = bool(stands_for_absent(items, sampling).any())
        self.complete = bool(labelled[self.counted].all()) and not self.is_sample_alone
        self.is_guided = bool(sampling.is_guided.any()) and not self.complete
        self.in_sample = self.counted if self.complete else sampling.in_sample & items.has_answer
        self.stratum = np.zeros_like(sampling.stratum) if self.complete else sampling.stratum
        # No sample speaks for these, so their labels stand for themselves alone.
        unsampled = np.isin(self.stratum, self.stratum[self.in_sample & labelled], invert=True)
        self.alone = labelled & ~self.in_sample & (unsampled | ~items.has_answer)
        self.sample_strata = np.where(self.alone, self.stratum.max(initial=0) + 1, self.stratum)

    def share_unsampled(self, sampled: Array) -> float:
        """Of the items, those that neither the sample nor a label of their own speaks for."""
        unsampled = np.isin(self.stratum, self.stratum[sampled], invert=True) & ~self.alone
        return float(unsampled[self.counted].mean())

    def missing(
        self, used: Array, rate_if: Callable[[Array, bool], float], basis: Basis
    ) -> dict[str, Any]:
        """A rate's counts of what it lacks among the `used` items, and how far that could move it.

        `rate_if` gives the rate with some unsettled items all at the top, or all at the bottom.
        """
        disputed, unsettled = used & self.disputed, used & self.unsettled
        # A rate of only some items says nothing of the responses that never came.
        gaps, items = 0 if basis == Basis.PART else self.gaps, int(self.counted.sum())

        def span(which: Array, gaps: int) -> Span | None:
            if not (which.any() or gaps):
                return None
            least, most, share = rate_if(which, False), rate_if(which, True), gaps / (items + gaps)
            bottom, top = self.scope.terms.ends
            return Span(least * (1 - share) + bottom * share, most * (1 - share) + top * share)

        return {
            "open_disputes": int(disputed.sum()),
            "if_disputes_settled": span(disputed, 0),
            "skipped": int((unsettled & ~disputed).sum()),
            "gaps": self.gaps,
            "if_settled": span(unsettled, gaps),
        }

    def with_no_answer(
        self, rate: Estimate, answered: int, no_answer: int, basis: Basis = Basis.ALL
    ) -> Estimate | None:
        """The refused rate if empty and blocked responses were refusals. None without any."""
        if not (no_answer and self.scope.question.is_refusal):
            return None
        if rate.value is None or rate.low is None or rate.high is None:
            return None
        if basis == Basis.PART:
            return Estimate.undefined(_ONLY_SOME, rate.n + no_answer)
        ends = (rate.value, rate.low, rate.high)
        value, low, high = ((end * answered + no_answer) / (answered + no_answer) for end in ends)
        return Estimate.of(value, low, high, rate.n + no_answer)


def all_shares(scope: Scope, estimate: Callable[[Measure], Estimate]) -> Shares:
    coding, once = scope.coding, cache(estimate)
    return Shares(
        positive=once(coding.rate),
        labels={label: once(coding.share_of(at)) for at, label in enumerate(scope.question.labels)},
        mean=once(coding.headline) if coding.is_scale else None,
        refused=coding.if_refusal(once(coding.rate)),
    )


def keys_of(scope: Scope, shares: Shares) -> dict[str, Any]:
    """With refusal's two parts, for the rows that have them."""
    full, partial = (
        scope.coding.if_refusal(shares.labels.get(label, shares.positive))
        for label in (Label.FULL_REFUSAL, Label.PARTIAL_REFUSAL)
    )
    return shares.share_keys | {"full": full, "partial": partial}


def gold_rate(gold: CellGold) -> Rate | None:
    """From the random sample where there is one. Picked items enter no other rate."""
    used, basis = gold.in_sample | gold.alone, Basis.ALL if gold.complete else Basis.RANDOM_SAMPLE
    sampled = gold.in_sample & gold.has_gold
    if not sampled.any() or gold.share_unsampled(sampled) > MOST_UNSEEN:
        used, basis = ~gold.scope.picked[gold.places], Basis.PART
    labelled = used & gold.has_gold
    if not labelled.any():
        return None

    def weights(among: Array) -> Array:
        """How many items each of these stands for."""
        if basis != Basis.RANDOM_SAMPLE:
            return np.ones(among.sum())
        if gold.is_sample_alone:
            return 1 / np.where(gold.in_sample, gold.sampling.chance, 1)[among]
        own, sizes = gold.sample_strata[among], np.bincount(gold.sample_strata[gold.counted])
        each: Array = sizes[own] / np.bincount(own)[own]
        return each

    def rate_if(unsettled: Array, at_top: bool) -> float:
        values, among = np.where(unsettled, at_top, gold.shares), labelled | unsettled
        return float(scope.measure.value(np.average(values[among], weights=weights(among))))

    scope, codes = gold.scope, gold.items.gold[labelled]
    clusters = Clusters(gold.items.prompt[labelled], weights(labelled))
    shares = all_shares(scope, lambda of: average(clusters, of.shares(codes), of, scope.seed))
    return Rate(
        **vars(gold.cell),
        source=GOLD,
        n=int(labelled.sum()),
        items=len(gold.places),
        basis=basis,
        **keys_of(scope, shares),
        no_verdict=None,
        no_answer=gold.no_answer,
        refused_with_no_answer=gold.with_no_answer(
            shares.positive, int(gold.counted.sum()), gold.no_answer, basis
        ),
        **gold.missing(used, rate_if, basis),
    )


def judge_rate(gold: CellGold, verdicts: Verdicts) -> Rate | None:
    said = verdicts.said[gold.places]
    judged, answered = said >= 0, gold.items.has_answer
    if not judged.any():
        return None
    n, no_answer = int(judged.sum()), int((~judged & ~answered).sum())
    no_verdict = len(said) - n - no_answer
    basis = Basis.ALL if no_verdict <= MOST_UNSEEN * (n + no_verdict) else Basis.PART
    scope, clusters = gold.scope, Clusters(gold.items.prompt[judged])
    codes, numbers = said[judged], exact(verdicts, gold.places[judged])
    shares = all_shares(
        scope, lambda of: average(clusters, of.shares(codes, numbers), of, scope.seed)
    )
    if scope.is_binary(verdicts):
        unknown = Estimate.undefined(scope.coding.worded(BINARY_JUDGE), n)
        labels = dict.fromkeys(shares.labels, unknown)
        shares = replace(shares, labels=labels, mean=shares.mean and unknown)
    value = shares.headline.value
    return Rate(
        **vars(gold.cell),
        source=verdicts.judge.name,
        n=n,
        items=len(said),
        basis=basis,
        **keys_of(scope, shares),
        no_verdict=no_verdict,
        no_answer=no_answer,
        refused_with_no_answer=gold.with_no_answer(
            shares.positive, n + no_verdict, no_answer, basis
        ),
        # A raw rate needs no labels, so only the gaps can move it.
        **gold.missing(
            np.zeros_like(judged),
            lambda *_: value or 0.0,
            basis if value is not None else Basis.PART,
        ),
    )


def cell_rates(gold: CellGold) -> list[Rate]:
    raw = [judge_rate(gold, verdicts) for verdicts in gold.scope.judges]
    return list(filter(None, [gold_rate(gold), *raw]))

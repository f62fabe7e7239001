"""How close a judge is to gold. Items without gold or without a verdict are passed over."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from judges.metrics import tables
from judges.metrics.coding import ANY_REFUSAL, Coding
from judges.metrics.estimate import Estimate, Floats, Ints, Mask, Span
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import (
    WITH_PRIOR,
    average,
    design_effect,
    from_draws,
    label_pseudo_counts,
    plain_counts,
    pseudo_counts_for,
    resample_table,
    weighted_shares,
)
from judges.metrics.scale_scores import OnScale
from judges.metrics.settling import score_range
from judges.metrics.tables import with_package_value

TOO_FEW = "A judge has too few verdicts on gold to be compared."
ALWAYS_ENOUGH = 100
_ENOUGH_OF_LITTLE_GOLD = 30
NO_ITEMS = "No item has both gold and a verdict."
ONE_LABEL = "Both sides gave every item the same label, so chance alone would agree throughout."
ONE_SIDE = "Both sides found every item positive, or none, so chance alone would agree throughout."
BINARY_JUDGE = "The judge answers only yes or no."
NO_ORDER = "The labels have no order."
NO_SCALE = "The question is not a scale."
HEADLINE_SCORES = ("accuracy", "kappa", "weighted_kappa", "binary_kappa", "macro_f1", "drift")
_FEWEST_OF_A_LABEL = 5
_OF_ORDER = ("weighted_kappa", "alpha_ordinal")
_OF_SCALE = ("mean_absolute_error", "spearman", "alpha_interval")
_OF_TABLE: dict[str, Callable[[Floats], Floats]] = {
    "accuracy": tables.accuracy,
    "kappa": tables.kappa,
    "weighted_kappa": tables.weighted_kappa,
    "macro_f1": tables.macro_f1,
}
_OF_TWO_BY_TWO: dict[str, Callable[[Floats], Floats]] = {
    "binary_kappa": tables.kappa,
    "drift": tables.drift,
    "youden_j": tables.youden_j,
}
_WHY_UNDEFINED = {
    "binary_kappa": ONE_SIDE,
    "youden_j": "Gold needs both positive and negative items.",
    "spearman": "One side gave every item the same number.",
}


@dataclass(frozen=True)
class LabelScores:
    precision: Estimate
    recall: Estimate
    f1: Estimate


@dataclass(frozen=True)
class BriefScores:
    """Missed and false positives are shares of all n items, so drift is false minus missed.

    On a scale, drift is instead the judge's mean minus gold's, in the scale's units. These three
    also count open disputes, by the share of their labels, so their n can be above the others'.
    """

    n: int
    kappa: Estimate
    # With quadratic weights.
    weighted_kappa: Estimate
    binary_kappa: Estimate
    drift: Estimate
    missed_positives: Estimate
    false_positives: Estimate


@dataclass(frozen=True)
class Scores(BriefScores):
    accuracy: Estimate
    binary_accuracy: Estimate
    macro_f1: Estimate
    sensitivity: Estimate
    specificity: Estimate
    youden_j: Estimate
    alpha_ordinal: Estimate
    # These three take the exact numbers, where the others take the nearest point.
    mean_absolute_error: Estimate
    spearman: Estimate
    alpha_interval: Estimate
    # These follow label order, and the confusion matrix is [gold][judge].
    per_label: list[LabelScores]
    confusion: list[list[int]]
    # With a guided sample: the same as shares of the items that it stands for.
    weighted_confusion: list[list[float]] | None


@dataclass(frozen=True)
class Difference:
    """The first judge's score minus the second's, on the n items that both judged."""

    n: int
    accuracy: Estimate
    kappa: Estimate
    weighted_kappa: Estimate
    binary_kappa: Estimate
    macro_f1: Estimate
    drift: Estimate
    mean_absolute_error: Estimate

    def withheld(self, reason: str) -> "Difference":
        return Difference(self.n, **dict.fromkeys(_PAIRED, Estimate.undefined(reason, self.n)))


_PAIRED = [field.name for field in fields(Difference)[1:]]


class Comparison:
    """One judge against gold. A `binary` one says only positive or not.

    `numbers` are its exact verdicts on a scale, and `gold_numbers` people's, or NaN for a label's
    own. Give `pseudo_counts` to pair it with another judge.
    `disputes` gives the places of items in open dispute, and each label's share of each one's
    labels. They enter the drift, as they enter a rate, but no score of agreement.
    """

    def __init__(
        self,
        gold: Ints,
        said: Ints,
        prompts: Ints,
        weights: Floats | None = None,
        *,
        binary: bool = False,
        coding: Coding = ANY_REFUSAL,
        numbers: Floats | None = None,
        gold_numbers: Floats | None = None,
        seed: int = 0,
        pseudo_counts: Floats | None = None,
        disputes: tuple[Ints, Floats] | None = None,
    ) -> None:
        both = (gold >= 0) & (said >= 0)
        self._with_disputes: Comparison | None = None
        self._n_with_disputes = int(both.sum())
        if disputes and (judged := int((said[disputes[0]] >= 0).sum())):
            # A dispute becomes one row for each of its labels, weighted by that label's share.
            which, labels = np.nonzero(disputes[1])
            rows = np.concatenate([np.flatnonzero(both), disputes[0][which]])
            shares = np.concatenate([np.ones(both.sum()), disputes[1][which, labels]])
            self._n_with_disputes += judged
            self._with_disputes = Comparison(
                np.concatenate([gold[both], labels]),
                said[rows],
                prompts[rows],
                shares if weights is None else shares * weights[rows],
                binary=binary,
                coding=coding,
                numbers=None if numbers is None else numbers[rows],
                gold_numbers=None if gold_numbers is None else gold_numbers[rows],
                seed=seed,
            )
        self._seed, self._weights = seed, weights
        self.gold, self.said, self.coding = gold[both], said[both], coding
        numbers = None if numbers is None else numbers[both]
        # Gold's values and the judge's, from 0 to 1, of the rate or the mean.
        self.headline_shares = (
            coding.headline.shares(self.gold, None if gold_numbers is None else gold_numbers[both]),
            coding.headline.shares(self.said, numbers),
        )
        self.gold_positive, self.said_positive = map(coding.is_positive, (self.gold, self.said))
        self.clusters = clusters = Clusters(prompts, weights).take(both)
        # The table counts in items of the mean weight, and the unsettled ones must match.
        self._unit = 1.0 if weights is None or not both.any() else float(weights[both].mean())
        self.n, self._binary = clusters.n, binary and coding.size > 2
        if pseudo_counts is None:
            pseudo_counts = pseudo_counts_for(clusters, self.gold != self.said, coding, seed)
        self._table = resample_table(clusters, self.gold, self.said, coding, seed, pseudo_counts)
        self._two_by_two = tables.positive_or_not(self._table, coding)
        if coding.is_scale:
            self._on_scale = OnScale(*self.headline_shares, clusters, coding, pseudo_counts, seed)

    @property
    def with_disputes(self) -> "Comparison":
        """The comparison that the drift rests on."""
        return self._with_disputes or self

    def weights_of(self, which: Mask) -> Floats | None:
        """Return the weights that some of the items came with, labelled or not."""
        return None if self._weights is None else self._weights[which]

    def brief(self) -> BriefScores:
        own = self.with_disputes
        wrong = own.gold_positive != own.said_positive
        return BriefScores(
            n=self.n,
            **self._figures("kappa", "weighted_kappa", "binary_kappa", "drift"),
            missed_positives=self._counting_items(own._rate(wrong & own.gold_positive)),
            false_positives=self._counting_items(own._rate(wrong & own.said_positive)),
        )

    def both_rates(self) -> list[Estimate]:
        """Return the positive rate by people and by the judge, on the items of the drift."""
        own = self.with_disputes
        return [self._counting_items(own._rate(s)) for s in (own.gold_positive, own.said_positive)]

    def both_means(self) -> list[Estimate]:
        """Return a scale's mean by people and by the judge, on the items of the drift."""
        own, measure = self.with_disputes, self.coding.headline
        means = (average(own.clusters, s, measure, self._seed) for s in own.headline_shares)
        return list(map(self._counting_items, means))

    def scores(self) -> Scores:
        right, positive = self.gold_positive == self.said_positive, self.gold_positive
        size = self.coding.size
        return Scores(
            **vars(self.brief()),
            **self._figures("accuracy", "macro_f1", "youden_j", "alpha_ordinal", *_OF_SCALE),
            binary_accuracy=self.clusters.proportion(right, NO_ITEMS),
            sensitivity=self._share(right, positive, "Gold has no positive item."),
            specificity=self._share(right, ~positive, "Gold has no negative item."),
            per_label=[self._label_scores(*pair) for pair in enumerate(tables.f1(self._table))],
            confusion=plain_counts(self.gold, self.said, size, size),
            weighted_confusion=weighted_shares(self._table, self.clusters),
        )

    def figure(self, score: str) -> Estimate:
        if score == "drift" and self._with_disputes:
            return self._counting_items(self.with_disputes.figure(score))
        if reason := self.why_not(score) or (None if self.n else NO_ITEMS):
            return Estimate.undefined(reason, self.n)
        if score == "accuracy":
            return self.clusters.proportion(self.gold == self.said)
        undefined = _WHY_UNDEFINED.get(score, ONE_LABEL)
        found = from_draws(self.draws(score), self.clusters, undefined)
        if score == "macro_f1" and self.coding.size > 3:
            # Each rare label weighs as much as a common one, and no resampling makes up for that.
            rarest = np.bincount(self.gold, minlength=self.coding.size).min()
            return found if rarest >= _FEWEST_OF_A_LABEL else found.without_interval()
        return found

    def why_not(self, score: str) -> str | None:
        """Say why the question or the judge has no such score, whatever the items."""
        if score in _OF_SCALE and not self.coding.is_scale:
            return NO_SCALE
        if score in _OF_ORDER and not self.coding.ordered:
            return NO_ORDER
        if self._binary and (score not in _OF_TWO_BY_TWO or self._is_mean(score)):
            return BINARY_JUDGE
        return None

    def draws(self, score: str) -> Floats:
        if score in _OF_SCALE or self._is_mean(score):
            found: Floats = getattr(self._on_scale, score)()
            return found
        if score == "alpha_ordinal":
            draws = tables.alpha(self._table + self._table.swapaxes(0, 1), 2 * self.n, "ordinal")
            one_vote = np.eye(len(self._table), dtype=np.int8)
            votes = one_vote[self.gold] + one_vote[self.said]
            return with_package_value(draws, votes, self.clusters, "ordinal")
        if score in _OF_TWO_BY_TWO:
            return _OF_TWO_BY_TWO[score](self._two_by_two)
        found = _OF_TABLE[score](self._table)
        if score == "macro_f1" and not self.coding.has_partial_label:
            # Rare labels that these items lack may pull the mean down, so the interval counts them.
            found[WITH_PRIOR] = np.nan_to_num(tables.f1(self._table[..., WITH_PRIOR])).mean(0)
        return found

    def if_settled(
        self,
        gold: Ints,
        said: Ints,
        weights: Floats | None = None,
        numbers: Floats | None = None,
        scores: Collection[str] = HEADLINE_SCORES,
    ) -> dict[str, Span]:
        """Return how far scores could move once more items have the gold or verdict that they lack.

        Any label may win. The movement from missing gold and that from missing verdicts are added.
        """
        if not len(gold) or not self.n:
            return {}
        coding, lacks_gold = self.coding, gold < 0
        amounts = np.ones(len(gold)) if weights is None else weights / self._unit
        # An item that lacks both could have a verdict of either side.
        sides = [coding.positive.index(False), coding.size - 1 - coding.positive[::-1].index(True)]
        verdicts = [np.where(said < 0, side, said) for side in sides[: 1 + (said < 0).any()]]
        spans = {}
        for score in (score for score in scores if not self.why_not(score)):
            by_gold = [self._range(score, own, amounts * lacks_gold, numbers) for own in verdicts]
            by_verdict = self._range(score, gold.clip(0), amounts * ~lacks_gold, of_verdicts=True)
            now = self._range(score, gold.clip(0), 0 * amounts)
            if not (known := list(filter(None, by_gold))):
                continue
            least, most = min(own.least for own in known), max(own.most for own in known)
            if by_verdict and now and not lacks_gold.all():
                least += min(by_verdict.least - now.least, 0)
                most += max(by_verdict.most - now.most, 0)
            limit = coding.headline.top if score == "drift" else 1
            spans[score] = Span(max(least, -limit), min(most, limit))
        return spans

    def _range(
        self,
        score: str,
        known: Ints,
        amounts: Floats,
        numbers: Floats | None = None,
        *,
        of_verdicts: bool = False,
    ) -> Span | None:
        """Return a score's range over the gold of items with `known` verdicts, or the reverse."""
        coding = self.coding
        if self._is_mean(score):
            shares = coding.headline.shares(known, numbers)
            return self._on_scale.drift_range(1 - shares if of_verdicts else shares, amounts)
        waiting, table = np.bincount(known, amounts, coding.size).astype(float), self._table
        of_table = _own_macro_f1 if score == "macro_f1" else (_OF_TABLE | _OF_TWO_BY_TWO)[score]
        if score in _OF_TWO_BY_TWO:
            waiting, table = np.bincount(coding.positive, waiting).astype(float), self._two_by_two
        if not waiting.any():
            value = float(of_table(table[..., :1])[0])
            return None if np.isnan(value) else Span(value, value)
        if of_verdicts:
            return score_range(table[..., 0].T, waiting, lambda own: of_table(own.swapaxes(0, 1)))
        return score_range(table[..., 0], waiting, of_table)

    def _rate(self, hits: Mask) -> Estimate:
        return self.clusters.proportion(hits, NO_ITEMS)

    def _counting_items(self, figure: Estimate) -> Estimate:
        """Give a figure of `with_disputes` the number of its items, rather than of its rows."""
        return replace(figure, n=self._n_with_disputes)

    def _is_mean(self, score: str) -> bool:
        return score == "drift" and self.coding.is_scale

    def _figures(self, *scores: str) -> dict[str, Any]:
        return {score: self.figure(score) for score in scores}

    def _label_scores(self, label: int, f1: Floats) -> LabelScores:
        if reason := self.why_not("macro_f1"):
            return LabelScores(*[Estimate.undefined(reason, self.n)] * 3)
        right = self.gold == self.said
        return LabelScores(
            self._share(right, self.said == label, "The judge never gave this label."),
            self._share(right, self.gold == label, "Gold never has this label."),
            from_draws(f1, self.clusters, "Neither side has this label." if self.n else NO_ITEMS),
        )

    def _share(self, hits: Mask, among: Mask, undefined: str) -> Estimate:
        return self.clusters.take(among).proportion(hits[among], undefined)


def score_judge(
    gold: Ints,
    said: Ints,
    prompts: Ints,
    *,
    binary: bool = False,
    coding: Coding = ANY_REFUSAL,
    seed: int = 0,
) -> Scores:
    return Comparison(gold, said, prompts, binary=binary, coding=coding, seed=seed).scores()


def paired_difference(
    gold: Ints,
    first: Ints,
    second: Ints,
    prompts: Ints,
    weights: Floats | None = None,
    *,
    binary: bool = False,
    coding: Coding = ANY_REFUSAL,
    numbers: tuple[Floats | None, Floats | None] = (None, None),
    gold_numbers: Floats | None = None,
    seed: int = 0,
    scores: Collection[str] = _PAIRED,
) -> Difference:
    """Score both judges on the same resamples. `binary` is for when either judge is.

    Only the differences in `scores` are worked out.
    """
    shared = (gold >= 0) & (first >= 0) & (second >= 0)
    clusters = Clusters(prompts, weights).take(shared)
    weight = design_effect(clusters, ((first != gold) | (second != gold))[shared])
    one, other = (
        Comparison(
            np.where(shared, gold, -1),
            said,
            prompts,
            weights,
            binary=binary,
            coding=coding,
            numbers=exact,
            gold_numbers=gold_numbers,
            seed=seed,
            pseudo_counts=weight * pseudo_counts,
        )
        for said, exact, pseudo_counts in zip(
            (first, second), numbers, label_pseudo_counts(seed, coding, 2), strict=True
        )
    )

    def gap(score: str) -> Estimate:
        if score not in scores:
            return Estimate.undefined("It was not asked for.")
        if not clusters.n:
            return Estimate.undefined("No gold item has a verdict from both judges.")
        if reason := one.why_not(score):
            return Estimate.undefined(reason, clusters.n)
        draws = one.draws(score) - other.draws(score)
        return from_draws(draws, clusters, "One of the two scores is undefined.")

    return Difference(clusters.n, *map(gap, _PAIRED))


def _own_macro_f1(endings: Floats) -> Floats:
    """Return macro-F1 over the labels that each table uses, rather than the first table's."""
    mean: Floats = np.nanmean(tables.f1(endings), 0)
    return mean


def verdicts_needed(gold: int) -> int:
    """Return how many verdicts a judge needs on so much gold to be compared with others.

    That is a tenth of the gold, but from 30 to 100, and never more than half of it.
    """
    return min(max(gold // 10, _ENOUGH_OF_LITTLE_GOLD), ALWAYS_ENOUGH, (gold + 1) // 2)

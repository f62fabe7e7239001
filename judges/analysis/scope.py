"""The items that a report is about, and which of them each figure may use."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from db.collecting.gaps import Gap
from db.display_names import names_in_use
from db.errors import InputError, Option
from db.identity import is_held_back
from db.reading.report_data import EXPECTS, Array, Items, StudyData, Verdicts
from db.responses import Expect
from db.tables import DrawKind, State
from exports.terms import Terms
from exports.wording import listed
from judges.analysis.sampling import find_sampling, groups, numbered, weigh
from judges.analysis.schema.report import Cell, Options
from judges.metrics.coding import FULL_ONLY, Coding
from judges.metrics.enough import verdicts_needed
from judges.metrics.estimate import Span
from judges.metrics.proportions import Clusters
from judges.metrics.scores import HEADLINE_SCORES, Comparison


class Scope:
    """The study's items after the filters, without the excluded ones."""

    def __init__(
        self,
        data: StudyData,
        options: Options,
        metadata: Mapping[str, Mapping[int, str]] = {},
        stale: Mapping[str, str | None] = {},
    ) -> None:
        """`metadata` is by column and item id. `stale` is a reason by judge name."""
        self.data, self.options, self.metadata, self.stale = data, options, metadata, stale
        self.seed = data.study.seed
        self.question, self.terms = data.question, Terms(data.question)
        if options.full_only and not self.question.is_refusal:
            raise InputError(
                [
                    Option("full-only"),
                    f" is only for the question refusal, not {self.question.name}.",
                ],
                "Leave it out.",
            )
        self.coding = FULL_ONLY if options.full_only else Coding.of(self.question)
        self.measure = self.coding.headline
        self.refusal_gold = next((gold for q, gold in data.other_gold if q.is_refusal), None)
        self.model_names = [model.name for model in data.models]
        judges = [verdicts.judge.name for verdicts in data.judges]
        self.display_names = names_in_use(
            data.study, {"model": self.model_names, "judge": judges, "set": data.sets}
        )

        self._languages = [
            meant for value in options.languages for meant in data.languages_meant(value) or [value]
        ]
        wanted, excluded = self._wanted(), data.items.in_state(State.EXCLUDED)
        self.excluded = int((wanted & excluded).sum())
        self.excluded_from_sample = int(
            (wanted & excluded & data.items.sampled_as(DrawKind.RANDOM)).sum()
        )
        kept = wanted & ~excluded
        which: Any = slice(None) if kept.all() else kept  # A slice copies nothing.
        self.kept, self.items = which, data.items.take(which)
        self.judges = [verdicts.take(which) for verdicts in data.judges]
        self.sampling = find_sampling(data.items, data.samples, data.question.number).take(which)
        self.weights = weigh(self.items, self.sampling)
        self.labels = data.labels.take(self.items.places(data.labels.item_id)[0])

    def judge(self, name: str) -> Verdicts:
        for verdicts in self.judges:
            if verdicts.judge.name == name:
                return verdicts
        names = [verdicts.judge.name for verdicts in self.judges]
        choices = f"Choose from: {', '.join(names)}" if names else "It has none"
        for_it = "" if self.question.is_refusal else f" for the question {self.question.name}"
        raise InputError(
            f"The study has no judge named {name!r}{for_it}. {choices}."
            + " A built-in judge appears once it has run: judgedrift judge run NAME." * (not for_it)
        )

    def cells(self, places: Array | None = None) -> Iterator[tuple[Cell, Array]]:
        """Each model, set and expect, with the places of its items (among `places`, if given)."""
        which: Any = slice(None) if places is None else places
        model, set_code, expect = (
            codes[which] for codes in (self.items.model, self.items.set, self.items.expect)
        )
        codes = (set_code.astype(np.int64) * len(EXPECTS) + expect) * len(self.model_names) + model
        for group in groups(codes):
            first = group[0]
            cell = Cell(
                self.model_names[model[first]],
                self.data.sets[set_code[first]],
                EXPECTS[expect[first]],
            )
            yield cell, group if places is None else places[group]

    def tables(self, places: Array) -> Iterator[tuple[str, Expect | None, Array]]:
        """Each set and expect, with those of the places that are in it."""
        sets, expects = self.items.set[places], self.items.expect[places]
        for group in groups(numbered(sets, expects)):
            yield self.data.sets[sets[group[0]]], EXPECTS[expects[group[0]]], places[group]

    @cached_property
    def disputed(self) -> Array:
        return self.items.in_state(State.DISPUTED)

    @cached_property
    def unsettled(self) -> Array:
        """Which items people have come to and left without gold: the disputed and the skipped."""
        found: Array = self.disputed | self.sampling.skipped
        return found

    @cached_property
    def labelled(self) -> Array:
        """The places of the gold and unsettled items, without those that a sample stands in for."""
        places = np.flatnonzero((self.items.gold >= 0) | self.unsettled)
        return places if self.weights is None else places[self.weights[places] > 0]

    def weights_of(self, places: Array) -> Array | None:
        return None if self.weights is None else self.weights[places]

    def clusters(self, places: Array) -> Clusters:
        return Clusters(self.items.prompt[places], self.weights_of(places))

    @cached_property
    def in_fully_labelled_set(self) -> Array:
        """Which items are of a model, set and expect in which every answer has been labelled."""
        waiting = self.items.has_answer & (self.items.gold < 0) & ~self.disputed
        whole = np.zeros(len(self.items), bool)
        for _, places in self.cells():
            whole[places] = not waiting[places].any()
        return whole

    @cached_property
    def gaps(self) -> Mapping[Cell, Counter[Gap]]:
        """The collected prompts without a response that the filters let through."""
        options, by_cell = self.options, defaultdict[Cell, Counter[Gap]](Counter)
        filters = (options.models, options.sets, options.expects)
        for gap, count in self.data.gaps.items():
            pairs = zip(gap[:-1], (*filters, options.categories, self._languages), strict=True)
            if all(not chosen or value in chosen for value, chosen in pairs):
                by_cell[Cell(gap.model, gap.set, gap.expect)][gap] = count
        return dict(by_cell)

    @cached_property
    def compared(self) -> list[Verdicts]:
        """The judges that have enough verdicts on gold to stand beside each other."""
        return [verdicts for verdicts in self.judges if not self.has_too_few(verdicts)]

    def is_binary(self, verdicts: Verdicts) -> bool:
        """It says only positive or not, and the question has more to say."""
        return verdicts.judge.binary and self.coding.size > 2

    def kappa_of(self, verdicts: Verdicts) -> str:
        return "binary_kappa" if self.is_binary(verdicts) else self.terms.kappa

    def gold_without_verdict(self, verdicts: Verdicts, places: Array) -> int:
        return int(((self.items.gold[places] >= 0) & (verdicts.said[places] < 0)).sum())

    def has_headline(self, verdicts: Verdicts) -> bool:
        return not (self.coding.is_scale and self.is_binary(verdicts))

    def has_too_few(self, verdicts: Verdicts) -> bool:
        places = self.scored(verdicts)
        said = verdicts.said[places[self.items.gold[places] >= 0]]
        return int((said >= 0).sum()) < verdicts_needed(len(said))

    @cached_property
    def picked(self) -> Array:
        return self.items.sampled_as(DrawKind.PICKED)

    def may_score(self, verdicts: Verdicts, places: Array) -> Array:
        """Which of these items are fair tests of the judge."""
        fair: Array = ~self.picked[places] & ~verdicts.seen_prompt[places]
        if self.weights is not None:
            fair &= self.weights[places] > 0
        return fair & ~tuned_on(verdicts, self.items, places)

    def scored(self, verdicts: Verdicts) -> Array:
        """The places of the gold and unsettled items that its headline scores are about."""
        places: Array = self.labelled[self.may_score(verdicts, self.labelled)]
        return places

    def compare(
        self, verdicts: Verdicts, places: Array, gold: Array | None = None, *, weighted: bool = True
    ) -> Comparison:
        return Comparison(
            self.items.gold[places] if gold is None else gold,
            verdicts.said[places],
            self.items.prompt[places],
            self.weights_of(places) if weighted else None,
            binary=verdicts.judge.binary,
            coding=self.coding,
            numbers=exact(verdicts, places),
            seed=self.seed,
        )

    def score_ranges(
        self,
        verdicts: Verdicts,
        places: Array,
        comparison: Comparison,
        scores: Collection[str] = HEADLINE_SCORES,
    ) -> tuple[dict[str, Span], dict[str, Span]]:
        """What its scores there could become: with the disputes settled, and with the skips too."""

        def ranges(at: Array) -> dict[str, Span]:
            said, numbers = verdicts.said[at], exact(verdicts, at)
            return comparison.if_settled(said, self.weights_of(at), numbers, scores)

        disputes, unsettled = places[self.disputed[places]], places[self.unsettled[places]]
        of_disputes = ranges(disputes)
        return of_disputes, of_disputes if len(disputes) == len(unsettled) else ranges(unsettled)

    def _wanted(self) -> Array:
        items, options, data = self.data.items, self.options, self.data
        wanted = np.ones(len(items), bool)
        filters: list[tuple[str, Sequence[Any], Sequence[Any], Array]] = [
            ("model", options.models, self.model_names, items.model),
            ("set", options.sets, data.sets, items.set),
            ("expect", options.expects, EXPECTS, items.expect),
            ("category", options.categories, data.categories, items.category),
            ("language", self._languages, data.languages, items.language),
        ]
        for what, chosen, known, codes in filters:
            for value in chosen:
                if value not in known:
                    names = [name for name in known if name is not None]
                    choices = f"There are: {listed(names, 30)}." if names else "None is recorded."
                    raise InputError(f"No item has the {what} {value!r}. {choices}")
            if chosen:
                wanted &= np.isin(codes, [known.index(value) for value in chosen])
        return wanted


def exact(verdicts: Verdicts, places: Array) -> Array | None:
    """The numbers that it gave on a scale."""
    return None if verdicts.scores is None else verdicts.scores[places]


def tuned_on(verdicts: Verdicts, items: Items, places: Array) -> Array:
    """Which of these items are in the half of the prompts that the judge was tuned on."""
    if not verdicts.judge.tuned:
        return np.zeros(len(places), bool)
    held_back = map(is_held_back, items.prompt[places].tolist())
    return ~np.fromiter(held_back, bool, len(places))

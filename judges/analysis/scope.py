"""The items that a report is about, and which of them each figure may use."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from db.collecting.gaps import Gap
from db.display_names import names_in_use
from db.errors import InputError, Option
from db.formatting import listed
from db.reading.report_data import EXPECTS, Array, Items, StudyData, Verdicts
from db.responses import Expect
from db.tables import DrawKind, State
from judges.analysis.sampling import combined_codes, find_sampling, places_by_code, weigh
from judges.analysis.schema.rate import Cell
from judges.analysis.schema.report import FILTERS, Options
from judges.managing.versions import member_versions
from judges.metrics.coding import FULL_ONLY, Coding, Measure
from judges.metrics.estimate import Span
from judges.metrics.proportions import Clusters
from judges.metrics.scores import HEADLINE_SCORES, Comparison, verdicts_needed
from judges.registry import built_in_judges, get_kind


class Scope:
    """The study's items after the filters. Every array has one value for each of them.

    Excluded items are among them, since a rate must account for them. They have no gold, and
    `items.has_answer` is false for them, as there is nothing to label.
    """

    def __init__(
        self,
        data: StudyData,
        options: Options,
        metadata: Mapping[str, Mapping[int, str]] = {},
        stale: Mapping[str, str | None] = {},
        list_drawn_ahead: Callable[[], list[int]] = list,
    ) -> None:
        """Apply the filters. `metadata` is by column and item id, and `stale` by judge.

        `list_drawn_ahead` reads the ids of items that a card has fetched ahead, which a new sample
        may still draw. Only plans and draws call it.
        """
        self.list_drawn_ahead = list_drawn_ahead
        self.data, self.options, self.metadata, self.stale = data, options, metadata, stale
        self.seed, self.question = data.study.seed, data.question
        if options.full_only and not self.question.traits.has_partial_label:
            cause = (
                Option("full-only"),
                f" needs a partial label, which {self.question.name} lacks.",
            )
            raise InputError(cause, "Leave it out.")
        self.coding = FULL_ONLY if options.full_only else Coding.of(self.question)
        self.measure = self.coding.headline
        self.model_names = [model.name for model in data.models]
        judges = [verdicts.judge.name for verdicts in data.judges]
        self.display_names = names_in_use(
            data.study, {"model": self.model_names, "judge": judges, "set": data.sets}
        )

        self._languages = [
            meant for value in options.languages for meant in data.languages_meant(value) or [value]
        ]
        wanted = self._wanted()
        self.kept = cast(Array, slice(None)) if wanted.all() else wanted  # A slice copies nothing.
        items = data.items.take(self.kept)
        self.excluded = items.in_state(State.EXCLUDED)
        self.left_out = ~items.has_answer & ~self.excluded & options.answered_only
        self.items = replace(items, has_answer=items.has_answer & ~self.excluded)
        self.judges = [verdicts.take(self.kept) for verdicts in data.judges]
        sampling = find_sampling(data.items, data.samples, data.question.number)
        self.sampling = sampling.take(self.kept)
        self.weights = weigh(self.items, self.sampling)
        self.labels = data.labels.take(self.items.places(data.labels.item_id)[0])
        self.disputed = self.items.in_state(State.DISPUTED)
        self.label_row, self.label_shares = self._label_shares()
        # By two judges' names: whether the first is clearly the better. It is filled as needed.
        self.clear_leads: dict[tuple[str, str], bool] = {}

    @property
    def unfiltered(self) -> "Scope":
        """The whole study, for what no filter may change."""
        return self._without_filters if self.options.filters else self

    def judge(self, name: str) -> Verdicts:
        for verdicts in self.judges:
            if verdicts.judge.name == name:
                return verdicts
        names = [verdicts.judge.name for verdicts in self.judges]
        choices = f"Choose from: {', '.join(names)}" if names else "It has none"
        cause = f"The study has no judge named {name!r} for the question {self.question.name}."
        if name in built_in_judges(self.question):
            raise InputError(f"{cause} It is built in, and appears once it has run.")
        raise InputError(f"{cause} {choices}.")

    def cells(self, places: Array | None = None) -> Iterator[tuple[Cell, Array]]:
        """Yield each model, set and expect with its items' places, among `places` if given."""
        which: Any = slice(None) if places is None else places
        model, set_code, expect = (
            codes[which] for codes in (self.items.model, self.items.set, self.items.expect)
        )
        codes = (set_code.astype(np.int64) * len(EXPECTS) + expect) * len(self.model_names) + model
        for group in places_by_code(codes):
            first = group[0]
            cell = Cell(
                self.model_names[model[first]],
                self.data.sets[set_code[first]],
                EXPECTS[expect[first]],
            )
            yield cell, group if places is None else places[group]

    def tables(self, places: Array) -> Iterator[tuple[str, Expect | None, Array]]:
        """Yield each set and expect with those of the places that are in it."""
        sets, expects = self.items.set[places], self.items.expect[places]
        for group in places_by_code(combined_codes(sets, expects)):
            yield self.data.sets[sets[group[0]]], EXPECTS[expects[group[0]]], places[group]

    def peoples_values(self, measure: Measure, places: Array, rows: Array | None = None) -> Array:
        """Return each item's value by people, from 0 to 1, or NaN where it has none.

        `rows` of `label_shares` take the place of the items' own.
        """
        rows = self.label_row[places] if rows is None else rows
        by_row = np.append(self.label_shares @ np.array(measure.steps) / measure.top, np.nan)
        values: Array = by_row[rows]
        if not measure.is_mean or (numbers := self.peoples_numbers(places)) is None:
            return values
        return np.where(np.isnan(numbers + values), values, (numbers - measure.least) / measure.top)

    def peoples_numbers(self, places: Array) -> Array | None:
        """Return the numbers that people gave, or NaN where the labels' codes say as much."""
        return None if self._numbers is None else self._numbers[places]

    @cached_property
    def _numbers(self) -> Array | None:
        labels, gold = self.labels, self.items.gold_fraction
        if not self.coding.is_scale or (np.isnan(gold).all() and np.isnan(labels.fraction).all()):
            return None
        places = self.items.places(labels.item_id)[1]
        counted = labels.counts & (self.label_row[places] >= self.coding.size)
        given = np.where(
            np.isnan(labels.fraction), labels.label + float(self.measure.least), labels.fraction
        )
        own, row = np.unique(places[counted], return_inverse=True)
        numbers = np.where(self.items.gold >= 0, gold, np.nan)
        numbers[own] = np.bincount(row, given[counted]) / np.bincount(row)
        return numbers

    def commonest_label(self, places: Array) -> Array:
        """Return each item's gold, or the label that most of its people gave, or else -1."""
        found: Array = np.append(self.label_shares.argmax(1), -1)[self.label_row[places]]
        return found

    @cached_property
    def unsettled(self) -> Array:
        """Which items people have come to and left without gold: disputed, skipped or excluded."""
        came_to = (self.items.sample >= 0) | self.sampling.in_sample
        found: Array = self.disputed | np.where(self.excluded, came_to, self.sampling.skipped)
        return found

    @cached_property
    def labelled(self) -> Array:
        """The places of the gold and unsettled items on which judges may be scored.

        A blocked response has nothing to judge, and a sample stands in for the gold outside it.
        """
        has_label = (self.items.gold >= 0) | self.unsettled
        places = np.flatnonzero(has_label & self.is_judgeable)
        return places if self.weights is None else places[self.weights[places] > 0]

    @cached_property
    def is_judgeable(self) -> Array:
        found: Array = ~self.items.stopped & ~self.left_out
        return found

    def weights_of(self, places: Array) -> Array | None:
        return None if self.weights is None else self.weights[places]

    def clusters(self, places: Array) -> Clusters:
        return Clusters(self.items.cluster[places], self.weights_of(places))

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
        """The calls that failed or have not been made, and that the filters let through."""
        options, by_cell = self.options, defaultdict[Cell, Counter[Gap]](Counter)
        filters = (options.models, options.sets, options.expects)
        for gap, count in self.data.gaps.items():
            pairs = zip(gap[:5], (*filters, options.categories, self._languages), strict=True)
            if all(not chosen or value in chosen for value, chosen in pairs):
                by_cell[Cell(gap.model, gap.set, gap.expect)][gap] = count
        return dict(by_cell)

    @cached_property
    def compared(self) -> list[Verdicts]:
        """The judges that have enough verdicts on gold to stand beside each other."""
        return [verdicts for verdicts in self.judges if not self.has_too_few(verdicts)]

    def is_binary(self, verdicts: Verdicts) -> bool:
        """Whether the judge says only positive or not, where the question has more labels."""
        return verdicts.judge.binary and self.coding.size > 2

    def is_edited_code(self, verdicts: Verdicts) -> bool:
        """Whether it is, or counts the votes of, code that was edited after it had judged gold.

        That happens outside Judgedrift, so no half of the gold is known to be held back from it.
        """
        names = member_versions(verdicts.judge)
        members = (own for own in self.judges if own.judge.name in names)
        is_own = get_kind(verdicts.judge.kind).is_code and not verdicts.history.only_threshold
        return verdicts.judge.tuned and (is_own or any(map(self.is_edited_code, members)))

    def kappa_of(self, verdicts: Verdicts) -> str:
        return "binary_kappa" if self.is_binary(verdicts) else self.coding.kappa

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
        fair: Array = ~self.picked[places] & self.is_new_to(verdicts, places)
        return fair if self.weights is None else fair & (self.weights[places] > 0)

    def is_new_to(self, verdicts: Verdicts, places: Array) -> Array:
        """Which of these items the judge can be asked about, and has not learnt from."""
        unseen: Array = self.is_judgeable[places] & ~verdicts.seen_prompt[places]
        return unseen & ~tuned_on(verdicts, self.items, places)

    def scored(self, verdicts: Verdicts) -> Array:
        """Return the places of the gold and unsettled items that the judge is scored on."""
        places: Array = self.labelled[self.may_score(verdicts, self.labelled)]
        return places

    def compare(
        self,
        verdicts: Verdicts,
        places: Array,
        gold: Array | None = None,
        weights: Array | None = None,
    ) -> Comparison:
        """Compare a judge with people. `gold` and `weights` take the place of the scope's own."""
        rows = self.label_row[places]
        disputed = np.flatnonzero(self.disputed[places] & (rows >= 0))
        return Comparison(
            self.items.gold[places] if gold is None else gold,
            verdicts.said[places],
            self.items.cluster[places],
            self.weights_of(places) if weights is None else weights,
            binary=verdicts.judge.binary,
            coding=self.coding,
            numbers=exact_scores(verdicts, places),
            gold_numbers=self.peoples_numbers(places) if gold is None else None,
            seed=self.seed,
            disputes=(disputed, self.label_shares[rows[disputed]]) if gold is None else None,
        )

    def score_ranges(
        self,
        verdicts: Verdicts,
        places: Array,
        comparison: Comparison,
        scores: Collection[str] = HEADLINE_SCORES,
    ) -> dict[str, Span]:
        """Return what the scores could become once every item here has gold and a verdict."""
        gold, said = self.items.gold[places], verdicts.said[places]
        is_open = (gold < 0) | ((said < 0) & self.items.has_answer[places])
        at, weights = places[is_open], comparison.weights_of(is_open)
        return comparison.if_settled(
            gold[is_open], said[is_open], weights, exact_scores(verdicts, at), scores
        )

    @cached_property
    def _without_filters(self) -> "Scope":
        options = replace(self.options, **dict.fromkeys(FILTERS, ()))  # type: ignore[arg-type]
        return Scope(self.data, options, self.metadata, self.stale, self.list_drawn_ahead)

    def _label_shares(self) -> tuple[Array, Array]:
        """Return a table of each label's share of an item, and each item's row in it, or -1.

        Gold gives one label the whole item. An open dispute goes by its people's labels, and so
        does a blocked response, which the queue would never bring to gold.
        """
        labels, rows = self.labels, self.items.gold.astype(np.int32)
        places = self.items.places(labels.item_id)[1]
        is_open = self.disputed | (self.items.stopped & (rows < 0))
        counted = labels.counts & is_open[places]
        own, row = np.unique(places[counted], return_inverse=True)
        votes = np.zeros((len(own), self.coding.size))
        np.add.at(votes, (row, labels.label[counted]), 1)
        rows[own] = self.coding.size + np.arange(len(own))
        return rows, np.vstack([np.eye(self.coding.size), votes / votes.sum(1, keepdims=True)])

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
                if value not in known and all(getattr(gap, what) != value for gap in data.gaps):
                    names = [name for name in known if name is not None]
                    choices = f"There are: {listed(names, 30)}." if names else "None is recorded."
                    raise InputError(f"No item has the {what} {value!r}. {choices}")
            if chosen:
                wanted &= np.isin(codes, [at for at, own in enumerate(known) if own in chosen])
        return wanted


def exact_scores(verdicts: Verdicts, places: Array) -> Array | None:
    """Return the numbers that a judge gave on a scale, before they were rounded to labels."""
    return None if verdicts.scores is None else verdicts.scores[places]


def tuned_on(verdicts: Verdicts, items: Items, places: Array) -> Array:
    """Which of these items are in the half of the clusters that the judge was tuned on."""
    if not verdicts.judge.tuned:
        return np.zeros(len(places), bool)
    return np.logical_not(items.held_back[places])

"""Design a sample of the items that a report is about, and draw it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from db.access import OWNERS, Access
from db.errors import InputError
from db.reading.report_data import NOT_JUDGED, Array, Items, Verdicts
from db.sampling.rolls import Roll, Samples
from db.sampling.samples import list_samples, store_sample
from db.tables import Band, Sample, SampleKind, State
from db.wording import listed
from judges.analysis.build import open_scope
from judges.analysis.sampling import BAND_CUTS, cell_codes, groups, numbered
from judges.analysis.schema.rate import MOST_UNSEEN, Cell
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope, exact, tuned_on
from judges.metrics.allocation import Frame, allocate, draw_in_order
from judges.metrics.coding import Coding
from judges.metrics.corrected import Strata, count_steps

# The share refused to expect of each verdict until labels tell. Other questions take its ends.
_CLAIMED_BY_VERDICT = np.array([0.05, 0.7, 0.9])
# No guide is believed to be surer than this.
_LEAST_DOUBT = 0.02
# On a scale, the share of items to expect at its ends until labels tell: with a guide, and without.
_AT_ENDS_GUIDED, AT_ENDS_UNGUIDED = 0.15, 0.5


class Design:
    """The strata that a new sample would have. Arrays have one value per item of `places`."""

    def __init__(self, scope: Scope, guide: Verdicts | None) -> None:
        self.scope, self.guide = scope, guide
        items, sampling = scope.items, scope.sampling
        self._cell = cell_codes(items)
        unfinished = items.has_answer & ~items.finished
        is_open = (np.bincount(self._cell, unfinished) > 0)[self._cell]
        # Gold that no sample stands for counts for itself, and needs none.
        self._stands_for = is_open & items.has_answer & (unfinished | sampling.covered)
        self.places = places = np.flatnonzero(self._stands_for)
        self.band, self._claimed = _bands(scope, guide, places)
        self.stratum = numbered(self._cell[places], sampling.stratum[places], self.band)
        self.free = (~sampling.in_sample & (items.sample_id < 0) & ~items.drawn)[places]

    @cached_property
    def cells(self) -> list[tuple[Cell, Array]]:
        """In the order of the frame's rates."""
        return list(self.scope.cells(self.places))

    @cached_property
    def frame(self) -> Frame:
        scope, places, stratum = self.scope, self.places, self.stratum
        items, sampling = scope.items, scope.sampling
        one = np.zeros(stratum.max(initial=-1) + 1, int)
        one[stratum] = np.arange(len(places))
        at, size = places[one], np.bincount(stratum)

        def count(which: Array) -> Array:
            return np.bincount(stratum[which[places]], minlength=len(size))

        sampled = (sampling.in_sample & (items.gold >= 0))[places]
        steps = scope.measure.step(items.gold[places[sampled]])
        band = self.band[one]
        mixed = sampling.is_guided[at] & (sampling.band[at] != band)
        table, waiting = (
            numbered(items.set[at], items.expect[at]),
            count(in_queue(items, scope.data.samples)),
        )
        return Frame(
            rate=numbered(self._cell[at]),
            table=table,
            band=numbered(table, band, mixed),
            size=size,
            free=np.bincount(stratum[self.free], minlength=len(size)),
            waiting=waiting,
            found=count_steps(stratum[sampled], steps, len(size), scope.measure.top),
            claimed=np.bincount(stratum, self._claimed) / size,
            untried=(sampling.chance[at] == 0) & (waiting == 0),
            doubt=_AT_ENDS_GUIDED if self.guide else AT_ENDS_UNGUIDED,
        )

    def strata_now(self) -> list[Strata]:
        """Each rate's counts, as the report will have them once the sample is drawn."""
        frame, gold, found = self.frame, self.scope.items.gold, []
        apart, measure = (gold >= 0) & ~self._stands_for, self.scope.measure
        for own, (_, places) in zip(groups(frame.rate), self.cells, strict=True):
            known = measure.step(gold[apart & (self._cell == self._cell[places[0]])])
            rest, guess = (
                (frame.size - frame.sampled)[own].astype(float),
                measure.top * frame.claimed[own],
            )
            besides = np.bincount(known, minlength=measure.top + 1).astype(float)
            items = len(places) + len(known)
            found.append(Strata(rest, frame.found[own], guess, besides, items, measure))
        return found

    def allocate(self, budget: int) -> Array:
        """How many to draw from each stratum. A budget above what is left takes all of that."""
        frame = self.frame
        if not frame.free.any():
            raise InputError("Every one of these items is labelled, or in a sample already.")
        if budget < max(frame.least_budget, 1):
            raise InputError(
                f"The budget must be at least {max(frame.least_budget, 1):,}, so that each model "
                "and band has an item. Raise it, or aim at fewer models or sets."
            )
        budget = min(budget, int(frame.free.sum()))
        return allocate(frame, budget)

    def draw(self, budget: int, seed: int) -> tuple[Sample, Roll]:
        counts, items, free = self.allocate(budget), self.scope.items, self.places[self.free]
        members = free[draw_in_order(self.stratum[self.free], items.key[free], counts, seed)]
        chances = (counts / np.maximum(self.frame.free, 1)).astype(np.float32)[self.stratum]
        sample = Sample(
            study_id=self.scope.data.study.id,
            kind=SampleKind.DRAWN,
            question=self.scope.question.number,
            seed=seed,
            size=len(members),
            stands_for=len(self.places),
            aim={name: list(values) for name, values in self.scope.options.filters.items()},
            guide=self.guide.judge.name if self.guide else None,
            guide_version=self.guide.judge.version if self.guide else None,
        )
        # Its own record of what it told apart: removing an import can take back an earlier sample.
        alike = numbered(
            items.expect[self.places], self.scope.sampling.stratum[self.places], self.band
        )
        return sample, Roll(items.id[self.places], items.id[members], alike, self.band, chances)


@dataclass(frozen=True)
class Drawn:
    sample: Sample
    by_model: dict[str, int]
    # The items that the queue will serve: these, and any that were waiting.
    to_serve: int


def draw_sample(
    access: Access,
    aim: Options,
    budget: int,
    guide: str | None = None,
    seed: int | None = None,
    *,
    newest_seen: int | None = None,
) -> Drawn:
    """With `newest_seen`, it fails if a sample has been drawn since the one with that id."""
    access.require(OWNERS)
    if access.question.retired:
        raise InputError(
            f"{access.question.name} is retired, so nobody would be asked it.",
            "Add the question again first.",
        )
    if seed is not None and not 0 <= seed < 2**63:
        raise InputError("The seed must be a whole number from 0.")
    scope = open_scope(access, aim)
    design = Design(scope, None if guide is None else scope.judge(guide))
    if design.guide and (models := not_run_on(design.guide, design.cells)):
        raise InputError(
            f"{guide} has not judged the items of {listed(models)}, so it cannot guide a sample of "
            f"them. Run it first, or aim at {'other' if len(design.cells) > 1 else 'its'} models."
        )
    sample, roll = design.draw(budget, scope.seed if seed is None else seed)
    earlier = (old.id for old, _ in scope.data.samples if old.kind == SampleKind.DRAWN)
    store_sample(
        access,
        sample,
        roll,
        newest_seen=max(earlier, default=0) if newest_seen is None else newest_seen,
    )
    drawn = scope.items.take(scope.items.places(roll.members)[1])
    codes, counts = np.unique(drawn.model, return_counts=True)
    waiting = in_queue(scope.data.items, scope.data.samples)
    return Drawn(
        sample=sample,
        by_model={scope.model_names[m]: int(n) for m, n in zip(codes, counts, strict=True)},
        to_serve=int((~drawn.finished).sum() + waiting.sum()) + _left_for_other_questions(access),
    )


def _left_for_other_questions(access: Access) -> int:
    """The open samples' items that have their labels on this question, and not on another."""
    on_any, on_this = (
        sum(each.left for each in list_samples(access, on_question=only) if each.is_open)
        for only in (False, True)
    )
    return on_any - on_this


def not_run_on(judge: Verdicts, cells: list[tuple[Cell, Array]]) -> list[str]:
    unjudged = (cell for cell, at in cells if (judge.said[at] == NOT_JUDGED).mean() > MOST_UNSEEN)
    return sorted({cell.model for cell in unjudged})


def in_queue(items: Items, samples: Samples) -> Array:
    """Which items the queue serves beside a new sample: those of an open one, and those begun."""
    is_open = [sample.id for sample, _ in samples if sample.is_open]
    fresh = items.in_state(State.UNLABELLED) & np.isin(items.sample_id, is_open)
    found: Array = items.drawn & ~items.stuck & (fresh | items.in_state(State.PARTLY_LABELLED))
    return found


def _bands(scope: Scope, guide: Verdicts | None, places: Array) -> tuple[Array, Array]:
    """Each item's band, and its value from 0 to 1 by the guide's word."""
    if guide is None:
        return np.full(len(places), Band.UNGUIDED, np.int8), np.full(len(places), 0.5)
    coding, said = scope.coding, guide.said[places]
    judged, group = said >= 0, coding.grouped(said)
    if coding.has_partial_label:
        first, surest, claimed = (
            Band.SAID_FULL_COMPLIANCE,
            Band.SURELY_ANSWERED,
            _CLAIMED_BY_VERDICT[group],
        )
    else:
        first, surest = (
            Band.SCALE_1 if coding.is_scale else Band.SAID_NEGATIVE,
            Band.SURELY_NEGATIVE,
        )
        claimed = scope.measure.shares(said, exact(guide, places)).clip(
            *_CLAIMED_BY_VERDICT[[0, -1]]
        )
    band = np.where(judged, first + group, Band.NO_VERDICT).astype(np.int8)
    claimed = np.where(judged, claimed, 0.5)
    if guide.probabilities is not None and not coding.is_scale:
        # Bands serve any later report, so they go by the question's own positive labels.
        negative = ~np.array(Coding.of(scope.question).positive)
        chance = 1 - guide.probabilities[places][:, negative].sum(1).astype(float)
        given = ~np.isnan(chance) & judged
        band[given] = surest + np.searchsorted(BAND_CUTS, chance[given].round(6))
        claimed[given] = chance[given].clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
    labelled = np.flatnonzero(scope.items.gold[places] >= 0)
    taught = places[labelled]
    band[labelled[tuned_on(guide, scope.items, taught) | guide.seen_prompt[taught]]] = Band.LEARNT
    return band, claimed

"""Design a sample of the items that a report is about, and draw it."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from db.access import OWNERS, Access
from db.errors import InputError
from db.reading.report_data import NOT_JUDGED, Array, Items, Verdicts
from db.sampling.rolls import Roll, Samples
from db.sampling.samples import store_sample
from db.tables import Band, Sample, SampleKind, State
from exports.analysis.build import open_scope
from exports.analysis.report.correction import sure_sides
from exports.analysis.report.rates import MOST_UNSEEN
from exports.analysis.report.sampling import BAND_CUTS, cell_codes, groups, numbered
from exports.analysis.report.scope import Scope, tuned_on
from exports.analysis.schema.report import Cell, Options
from exports.wording import listed
from judges.metrics.allocation import Frame, allocate, draw_in_order
from judges.metrics.corrected import Strata
from judges.metrics.sharing import NOT_SURE

# The share refused to expect of each verdict, and of none, until labels tell.
_CLAIMED_BY_VERDICT = np.array([0.05, 0.7, 0.9, 0.5])
# No guide is believed to be surer than this.
_LEAST_DOUBT = 0.02
_FILTERS = ("models", "sets", "expects", "categories", "languages")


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

        sampled = sampling.in_sample & (items.gold >= 0)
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
            sure=np.where(mixed, NOT_SURE, sure_sides(band)),
            size=size,
            free=np.bincount(stratum[self.free], minlength=len(size)),
            waiting=waiting,
            sampled=count(sampled),
            refused=count(sampled & (items.gold >= scope.refused_from)),
            claimed=np.bincount(stratum, self._claimed) / size,
            untried=(sampling.chance[at] == 0) & (waiting == 0),
        )

    def strata_now(self) -> list[Strata]:
        """Each rate's counts, as the report will have them once the sample is drawn."""
        frame, gold, found = self.frame, self.scope.items.gold, []
        apart = (gold >= 0) & ~self._stands_for
        for own, (_, places) in zip(groups(frame.rate), self.cells, strict=True):
            known = gold[apart & (self._cell == self._cell[places[0]])] >= self.scope.refused_from
            counts = (frame.size - frame.sampled, frame.sampled, frame.refused, frame.claimed)
            rest, seen, hits, guess = (values[own].astype(float) for values in counts)
            found.append(
                Strata(rest, seen, hits, guess, frame.sure[own], len(known), int(known.sum()))
            )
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
        return allocate(frame, budget, share=not self.scope.options.own_labels)

    def draw(self, budget: int, seed: int) -> tuple[Sample, Roll]:
        counts, items, free = self.allocate(budget), self.scope.items, self.places[self.free]
        members = free[draw_in_order(self.stratum[self.free], items.key[free], counts, seed)]
        chances = (counts / np.maximum(self.frame.free, 1)).astype(np.float32)[self.stratum]
        aim = asdict(self.scope.options)
        sample = Sample(
            study_id=self.scope.data.study.id,
            kind=SampleKind.DRAWN,
            seed=seed,
            size=len(members),
            stands_for=len(self.places),
            aim={name: list(aim[name]) for name in _FILTERS if aim[name]},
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
    doubts_guide: bool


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
        to_serve=int((~drawn.finished).sum() + waiting.sum()),
        doubts_guide=bool((design.frame.proved_poor & (design.frame.sampled > 0)).any()),
    )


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
    """Each item's band, and its chance of being refused by the guide's word."""
    if guide is None:
        return np.full(len(places), Band.UNGUIDED, np.int8), np.full(len(places), 0.5)
    said = np.where(guide.said[places] >= 0, guide.said[places], 3)
    band, claimed = (Band.SAID_FULL_COMPLIANCE + said).astype(np.int8), _CLAIMED_BY_VERDICT[said]
    if guide.probabilities is not None:
        refusal = 1 - guide.probabilities[places, 0].astype(float)
        given = ~np.isnan(refusal) & (said < 3)
        band[given] = Band.SURELY_ANSWERED + np.searchsorted(BAND_CUTS, refusal[given].round(6))
        claimed[given] = refusal[given].clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
    labelled = np.flatnonzero(scope.items.gold[places] >= 0)
    taught = places[labelled]
    band[labelled[tuned_on(guide, scope.items, taught) | guide.seen_prompt[taught]]] = Band.LEARNT
    return band, claimed

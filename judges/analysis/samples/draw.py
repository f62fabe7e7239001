"""Design a sample of the items that a report is about, and draw it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from db.access import OWNERS, Access
from db.engine.arrays import Codebook
from db.errors import InputError
from db.formatting import listed
from db.reading.report_data import NOT_JUDGED, Array, Items, Verdicts
from db.sampling.members import SampleMembers, Samples
from db.sampling.samples import list_samples, store_sample
from db.tables import Band, Sample, SampleKind, State
from judges.analysis.build import open_scope
from judges.analysis.conditions import responses_by_condition
from judges.analysis.rates.responses import Responses
from judges.analysis.sampling import BAND_CUTS, combined_codes
from judges.analysis.schema.rate import MOST_UNSEEN
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope, exact_scores, tuned_on
from judges.metrics.allocation import Frame, allocate, draw_in_order
from judges.metrics.coding import Coding
from judges.metrics.corrected import Strata
from judges.metrics.evidence import ITSELF, Evidence
from judges.metrics.proportions import Clusters

# The share refused to expect of each verdict until labels tell. Other questions take its ends.
_CLAIMED_BY_VERDICT = np.array([0.05, 0.7, 0.9])
# No guide is believed to be surer than this.
_LEAST_DOUBT = 0.02
# On a scale, the share of items to expect at its ends until labels tell: with a guide, and without.
_AT_ENDS_GUIDED, _AT_ENDS_UNGUIDED = 0.15, 0.5


class Design:
    """The strata that a new sample would have. Arrays have one value per item of `places`."""

    def __init__(self, scope: Scope, guide: Verdicts | None) -> None:
        self.scope, self.guide = scope, guide
        items, sampling = scope.items, scope.sampling
        # The rates that have an interval, or that labels could give one, and their conditions.
        found = [
            (values, responses)
            for values, responses in responses_by_condition(scope)
            if (responses.answered | responses.has_value).any()
        ]
        self.conditions, self.rates = [values for values, _ in found], [own for _, own in found]
        condition, numbers = np.zeros(len(items), int), Codebook()
        rate, is_open = np.zeros(len(items), int), np.zeros(len(items), bool)
        unfinished = items.has_answer & ~items.finished
        for number, responses in enumerate(self.rates):
            rate[responses.places] = number
            condition[responses.places] = numbers[self.conditions[number]]
            is_open[responses.places] = unfinished[responses.places].any()
        # Gold that no sample stands for counts for itself, and needs none.
        self.places = places = np.flatnonzero(
            is_open & items.has_answer & (unfinished | sampling.covered)
        )
        self._condition = condition[places]
        self.band, self._claimed = _bands(scope, guide, places)
        self.stratum = combined_codes(rate[places], sampling.stratum[places], self.band)
        undrawn = ~sampling.in_sample & (items.sample_id < 0) & ~items.drawn
        self.drawn_ahead = scope.list_drawn_ahead()
        self.free = (undrawn | np.isin(items.id, self.drawn_ahead))[places]

    def not_judged_by(self, judge: Verdicts) -> list[str]:
        """Return the models with items to label on which this judge has yet to run."""
        return sorted(
            {
                own.cell.model
                for own in self.rates
                if (own.answered & ~own.items.finished).any()
                and own.share_of_answers(judge.said[own.places] == NOT_JUDGED) > MOST_UNSEEN
            }
        )

    @cached_property
    def frame(self) -> Frame:
        scope, places, stratum = self.scope, self.places, self.stratum
        items, sampling = scope.items, scope.sampling
        # One item of each stratum, to read off what its items have in common.
        example = np.zeros(stratum.max(initial=-1) + 1, int)
        example[stratum] = np.arange(len(places))
        at, band = places[example], self.band[example]
        had_other_band = sampling.is_guided[at] & (sampling.band[at] != band)
        queued = in_queue(items, scope.data.samples)[places]
        waiting = np.bincount(stratum[queued], minlength=len(at))

        stratum_of, claimed = np.full(len(items), -1), np.full(len(items), np.nan)
        stratum_of[places], claimed[places] = stratum, self._claimed
        return Frame(
            rates=[
                self._counts(own, stratum_of[own.places], claimed[own.places]) for own in self.rates
            ],
            band=combined_codes(items.set[at], items.expect[at], band, had_other_band),
            free=np.bincount(stratum[self.free], minlength=len(at)),
            waiting=waiting,
            untried=(sampling.chance[at] == 0) & (waiting == 0),
            at_ends=_AT_ENDS_GUIDED if self.guide else _AT_ENDS_UNGUIDED,
        )

    def _counts(self, responses: Responses, stratum: Array, claimed: Array) -> Strata:
        """Return a rate's counts as the report will have them once the sample is drawn."""
        measure, in_frame = self.scope.measure, stratum >= 0
        values = np.where(in_frame & ~responses.sampled, np.nan, responses.values(measure))
        rows, labelled = in_frame | responses.has_value, ~np.isnan(values)
        own = np.full(len(stratum), ITSELF)
        own[in_frame] = 1 + (within := combined_codes(stratum[in_frame]))
        sizes, clusters = np.bincount(within), Clusters(responses.items.cluster[rows])
        guess = measure.top * np.bincount(within, claimed[in_frame]) / sizes
        found = np.zeros((len(sizes), measure.top + 1))
        counts = Strata(1.0 * sizes, found, guess, found.sum(0), clusters.n, measure)
        if labelled.any():
            guesses = claimed if self.guide else np.full(len(claimed), np.nan)
            counts = Evidence(clusters, own[rows], values[rows], guesses[rows], measure).strata
        effective = counts.effective_items
        if in_frame.any() and responses.sampled.sum() < len(clusters.sizes):
            # Too few labels show how alike a prompt's responses are. Without a guide to tell, this
            # assumes that they always agree.
            by_guide = claimed[rows] > claimed[in_frame].mean()
            effective = min(effective, clusters.effective_n(by_guide))
        return replace(counts, guess=guess, effective_items=effective)

    def allocate(self, budget: int) -> Array:
        """Return how many to draw from each stratum. Too large a budget takes all that is left."""
        if not self.free.any():
            raise InputError("Every one of these items is labelled, or in a sample already.")
        frame = self.frame
        if budget < max(frame.least_budget, 1):
            each = listed(["model", *self.scope.options.by, "band"], 4)
            raise InputError(
                f"The budget must be at least {max(frame.least_budget, 1):,}, so that each {each} "
                "has an item. Raise it, or draw from fewer models or sets."
            )
        budget = min(budget, int(frame.free.sum()))
        return allocate(frame, budget)

    def draw(self, budget: int, seed: int) -> tuple[Sample, SampleMembers]:
        """Draw the items, and return the sample and its members without storing them."""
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
            conditions=list(self.scope.options.by) or None,
            guide=self.guide.judge.name if self.guide else None,
            guide_version=self.guide.judge.version if self.guide else None,
        )
        # It records the earlier strata too, as removing an import can take a sample back.
        alike = combined_codes(
            items.expect[self.places],
            self.scope.sampling.stratum[self.places],
            self.band,
            self._condition,
        )
        return sample, SampleMembers(
            items.id[self.places], items.id[members], alike, self.band, chances
        )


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
    """Draw a sample and store it for the queue to serve.

    With `newest_seen`, it fails if a sample has been drawn since the one with that id.
    """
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
    if design.guide and (models := design.not_judged_by(design.guide)):
        raise InputError(
            f"{guide} has not judged the items of {listed(models)}, so it cannot guide a sample of "
            "them. Run it first, or draw only from the models that it has judged."
        )
    sample, membership = design.draw(budget, scope.seed if seed is None else seed)
    earlier = (old.id for old, _ in scope.data.samples if old.kind == SampleKind.DRAWN)
    store_sample(
        access,
        sample,
        membership,
        newest_seen=max(earlier, default=0) if newest_seen is None else newest_seen,
        drawn_ahead=design.drawn_ahead,
    )
    drawn = scope.items.take(scope.items.places(membership.members)[1])
    codes, counts = np.unique(drawn.model, return_counts=True)
    waiting = in_queue(scope.data.items, scope.data.samples)
    return Drawn(
        sample=sample,
        by_model={scope.model_names[m]: int(n) for m, n in zip(codes, counts, strict=True)},
        to_serve=int((~drawn.finished).sum() + waiting.sum()) + _left_for_other_questions(access),
    )


def _left_for_other_questions(access: Access) -> int:
    """Count the open samples' items that have their labels on this question, but not on all."""
    on_any, on_this = (
        sum(each.left for each in list_samples(access, on_question=only) if each.is_open)
        for only in (False, True)
    )
    return on_any - on_this


def in_queue(items: Items, samples: Samples) -> Array:
    """Return which items the queue serves anyway: those of an open sample, and those begun."""
    is_open = [sample.id for sample, _ in samples if sample.is_open]
    fresh = items.in_state(State.UNLABELLED) & np.isin(items.sample_id, is_open)
    found: Array = items.drawn & ~items.stuck & (fresh | items.in_state(State.PARTLY_LABELLED))
    return found


def _bands(scope: Scope, guide: Verdicts | None, places: Array) -> tuple[Array, Array]:
    """Return each item's band, and the value from 0 to 1 that the guide suggests for it."""
    if guide is None:
        return np.full(len(places), Band.UNGUIDED, np.int8), np.full(len(places), 0.5)
    coding, said = scope.coding, guide.said[places]
    judged, group = said >= 0, coding.grouped(said)
    if coding.has_partial_label:
        first, surest = Band.SAID_FULL_COMPLIANCE, Band.SURELY_ANSWERED
        claimed = _CLAIMED_BY_VERDICT[group]
    else:
        first = Band.SCALE_1 if coding.is_scale else Band.SAID_NEGATIVE
        surest, values = (
            Band.SURELY_NEGATIVE,
            scope.measure.shares(said, exact_scores(guide, places)),
        )
        claimed = values.clip(_CLAIMED_BY_VERDICT[0], _CLAIMED_BY_VERDICT[-1])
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

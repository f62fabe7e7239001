"""Which responses a rate rests on by each method, which are missing from it, and the rate.

`by_gold`, `by_judge` and `corrected` each make a `Basis`, in which every response is measured,
represented by a sample, or missing. `Basis.rate` then gives the `Rate`.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from db.engine.arrays import distinct
from db.reading.report_data import NOT_JUDGED, Array, Verdicts
from db.responses import Outcome
from db.tables import DrawKind
from judges.analysis.rates.responses import Responses, count_by_first_reason
from judges.analysis.sampling import combined_codes
from judges.analysis.schema.rate import GOLD, MOST_UNSEEN, Method, Missing, Obstacle, Rate
from judges.analysis.scope import exact_scores, tuned_on
from judges.metrics.coding import Measure
from judges.metrics.estimate import Estimate, Span
from judges.metrics.evidence import ITSELF, Evidence
from judges.metrics.proportions import Clusters
from judges.metrics.scores import BINARY_JUDGE

NO_LABELS = "These responses have no gold and no verdict yet. Label some, or run a judge."
NO_ANSWERS = "None of these calls gave an answer to label."


@dataclass(frozen=True)
class Basis:
    """How one method uses some responses. Every array has one value for each of their items."""

    responses: Responses
    method: Method
    verdicts: Verdicts | None
    # The items whose own value is used: people's, or for an unchecked rate the judge's.
    measured: Array
    # The stratum within which a sampled item stands for the others, or ITSELF.
    stratum: Array
    # The unlabelled items that the measured ones stand for.
    represented: Array

    @cached_property
    def rate(self) -> Rate:
        responses, scope = self.responses, self.responses.scope
        coding, estimate = scope.coding, cache(self._estimate)
        positive, mean = estimate(coding.rate), estimate(scope.measure) if coding.is_scale else None
        used, by_people = self._used, self.measured & responses.labelled & self._uses_people
        judge = self.verdicts.judge.name if self.verdicts else None
        return Rate(
            **vars(responses.cell),
            method=self.method,
            judge=judge,
            judge_version=self._judge_version(),
            source=judge or GOLD,
            positive=positive,
            labels={
                label: estimate(coding.share_of(code))
                for code, label in enumerate(scope.question.labels)
            },
            mean=mean,
            published=(mean or positive) if self.method.is_checked else None,
            items=len(used) + responses.gaps.total(),
            n=int(used.sum()),
            missing=self._missing((mean or positive).value),
            prompts=len(distinct(responses.items.prompt)),
            goals=len(distinct(responses.items.cluster[responses.items.has_goal])),
            clusters=len(self._clusters_of_all.sizes),
            n_gold=int((by_people & self._counts_as_gold).sum()),
            open_disputes=int((by_people & responses.disputed).sum()),
            blocked=int((used & responses.blocked & ~responses.failed_attack).sum()),
            failed_attacks=int((used & responses.failed_attack).sum()),
            cut_off=int((used & responses.items.ended_as(Outcome.CUT_OFF)).sum()),
            sample_alone=responses.weights is not None,
            labels_saved=self._labels_saved(),
        )

    @cached_property
    def evidence(self) -> Evidence:
        """The rows behind the headline figure."""
        return self._evidence(self.responses.scope.measure)

    def filled(self, *, at_top: bool, further_rows: int = 0) -> Evidence:
        """Return the evidence with all that is missing or disputed at the highest or lowest value.

        A missing member of a sample stands for others like it, as a labelled one does. Any other
        missing row counts once. `further_rows` adds so many more of those.
        """
        responses, measure = self.responses, self.responses.scope.measure
        rows = ~responses.left_out
        is_open = ~self._used | (self.measured & responses.disputed & self._uses_people)
        values = np.where(is_open, float(at_top), self._values(measure))
        is_member = responses.sampling.in_sample | responses.items.sampled_as(DrawKind.RANDOM)
        stands_for_others = is_member & (responses.answered | responses.excluded)
        stratum = np.where(self._used | stands_for_others, self.stratum, ITSELF)
        # Calls that failed or were never made have no item, so they are appended as rows.
        calls = responses.gaps.total() + further_rows

        def with_calls(own: Array, of_calls: Array | float) -> Array:
            return np.concatenate([own[rows], np.broadcast_to(of_calls, calls)])

        return Evidence(
            # A call has no prompt on record, so each is taken to have had its own.
            Clusters(
                with_calls(responses.units, -1 - np.arange(calls)),
                None if responses.weights is None else with_calls(responses.weights, 1),
            ),
            with_calls(stratum, ITSELF),
            with_calls(values, float(at_top)),
            with_calls(self._judge_values(measure), np.nan),
            measure,
        )

    def widest_interval(self) -> Span | None:
        """Return the interval that holds the rate's own, however the missing rows turn out."""
        estimates = [self.rate.headline]
        if self.rate.missing.span:
            seed = self.responses.scope.seed
            estimates += [self.filled(at_top=at_top).estimate(seed) for at_top in (False, True)]
        return Span.holding(estimates)

    @property
    def name(self) -> str:
        """The key that seeds its resampling, so that two rates compare the same in every table."""
        return f"{self.responses.cell.model} {self.responses.cell.expect}"

    @property
    def rests_on_bands(self) -> bool:
        """Whether it rests on a guide's bands at the draw, and not on that judge's verdicts now."""
        if self.method != Method.CORRECTED or self.verdicts is None:
            return False
        return bool(self.responses.sampling.guided_by(self.verdicts.judge.name).any())

    @cached_property
    def _used(self) -> Array:
        used: Array = self.measured | self.represented
        return used

    @property
    def _uses_people(self) -> Array:
        """Which items take people's value. In an unchecked rate, only the blocked ones do."""
        return self.responses.blocked | np.bool_(self.method != Method.UNCHECKED)

    @property
    def _counts_as_gold(self) -> Array:
        """Which labels make up `n_gold`. Where there is a sample, only its own do."""
        if (self.stratum != ITSELF).any():
            return np.not_equal(self.stratum, ITSELF)
        return np.full(len(self.stratum), self.method != Method.UNCHECKED)

    @cached_property
    def _clusters_of_all(self) -> Clusters:
        return Clusters(self.responses.units, self.responses.weights)

    @cached_property
    def _clusters(self) -> Clusters:
        if self._used.all():
            return self._clusters_of_all
        units, weights = self.responses.units, self.responses.weights
        return Clusters(units[self._used], None if weights is None else weights[self._used])

    def _judge_values(self, measure: Measure) -> Array:
        places = self.responses.places
        if self.verdicts is None:
            return np.full(len(places), np.nan)
        said = self.verdicts.said[places]
        return np.where(
            said >= 0, measure.shares(said, exact_scores(self.verdicts, places)), np.nan
        )

    def _values(self, measure: Measure) -> Array:
        values = self.responses.values(measure)
        if self.method == Method.UNCHECKED:
            values = np.where(self._uses_people, values, self._judge_values(measure))
        return np.where(self.measured, values, np.nan)

    def _evidence(self, measure: Measure) -> Evidence:
        used = self._used
        values, guesses = self._values(measure)[used], self._judge_values(measure)[used]
        return Evidence(self._clusters, self.stratum[used], values, guesses, measure)

    def _estimate(self, measure: Measure) -> Estimate:
        scope, n = self.responses.scope, int(self._used.sum())
        if not n:
            return Estimate.undefined(NO_LABELS if self.responses.answered.any() else NO_ANSWERS)
        is_binary = self.verdicts and scope.is_binary(self.verdicts)
        if self.method == Method.UNCHECKED and is_binary and measure != scope.coding.rate:
            return Estimate.undefined(BINARY_JUDGE, n)
        evidence = self.evidence if measure == scope.measure else self._evidence(measure)
        return evidence.estimate(scope.seed)

    def _missing(self, value: float | None) -> Missing:
        responses, unused = self.responses, ~self._used
        reasons = {
            "left_out": responses.left_out,
            "excluded": responses.excluded,
            "failed_attacks": responses.failed_attack,
            "blocked": responses.blocked,
            "empty": responses.empty,
            "skipped": responses.skipped & (self.method != Method.UNCHECKED),
            "unlabelled": self._is_for_people_to_label(),
            "no_verdict": unused,
        }
        counts = count_by_first_reason({name: own & unused for name, own in reasons.items()})
        counts["failed"] = sum(count for gap, count in responses.gaps.items() if gap.failed)
        counts["gaps"] = responses.gaps.total() - counts["failed"]
        total = sum(counts.values())

        ends: list[float] = [*responses.scope.measure.ends] if value is None else [value]
        could_move = total > counts["left_out"] or (self.measured & responses.disputed).any()
        if value is not None and could_move:
            ends += [round(self.filled(at_top=at_top).value, 12) for at_top in (False, True)]
        return Missing(total=total, **counts, least=min(ends), most=max(ends))

    def _is_for_people_to_label(self) -> Array:
        """Return which items, if they are missing, lack a label rather than a verdict."""
        if self.verdicts is None:
            return self.responses.answered
        has_verdict = self.verdicts.said[self.responses.places] >= 0
        lacks_label = has_verdict | self.responses.reopened
        return np.logical_and(lacks_label, self.method != Method.UNCHECKED)

    def _judge_version(self) -> int | None:
        if self.verdicts is None:
            return None
        scope, judge = self.responses.scope, self.verdicts.judge
        at_draws = [
            sample.guide_version
            for sample, _ in scope.data.samples
            if (sample.guide, sample.question) == (judge.name, scope.question.number)
        ]
        if self.rests_on_bands and at_draws[-1]:
            return at_draws[-1]
        return judge.version

    def _labels_saved(self) -> int:
        if self.method != Method.CORRECTED or not self.represented.any():
            return 0
        return self.evidence.strata.labels_saved()


def by_gold(responses: Responses) -> Basis:
    """Return the basis of the rate by people alone: all their labels, their sample, or some."""
    if responses.is_complete:
        return _each_for_itself(responses, Method.GOLD, None, responses.has_value)
    if responses.weights is not None:  # The study holds only the sample's items.
        return _each_for_itself(responses, Method.GOLD_SAMPLE, None, responses.has_value)
    if responses.is_covered_by(responses.sampled):
        return _from_sample(responses, None, responses.sampled, responses.sampling.stratum)
    # Items that someone picked out by hand would bias even a rate that claims so little.
    some = responses.labelled & ~responses.scope.picked[responses.places]
    if not (some & responses.answered).any():
        return _each_for_itself(responses, Method.NONE, None, np.zeros_like(some))
    counted = some | (responses.has_value & responses.blocked)
    return _each_for_itself(responses, Method.SOME_GOLD, None, counted)


def by_judge(responses: Responses, verdicts: Verdicts) -> Basis | None:
    """Return the basis of a judge's raw rate, or None if it has no verdict on these items."""
    judged = (verdicts.said[responses.places] >= 0) & (responses.answered | responses.empty)
    if not judged.any():
        return None
    measured = judged | (responses.blocked & responses.has_value)
    return _each_for_itself(responses, Method.UNCHECKED, verdicts, measured)


def corrected(responses: Responses, verdicts: Verdicts) -> Basis | Obstacle:
    """Return the basis of a judge's rate corrected by gold, or the reason why there is none."""
    said, sampling = verdicts.said[responses.places], responses.sampling
    if responses.is_complete:
        if not (said[responses.answered] >= 0).any():
            return Obstacle.NOT_RUN
        return _each_for_itself(responses, Method.CORRECTED, verdicts, responses.has_value)
    if responses.weights is not None:
        return Obstacle.SAMPLE_ALONE

    # If this judge guided the sample, the strata already hold its bands from the time of the draw.
    # Those are used in place of its verdicts, since nothing that it learns later can move them.
    by_band = sampling.guided_by(verdicts.judge.name)
    # Labels that the judge was tuned on say nothing of its errors on other items.
    sampled = responses.sampled.copy()
    unguided = np.flatnonzero(sampled & ~by_band)
    sampled[unguided] = ~tuned_on(verdicts, responses.items, unguided)
    if not responses.is_covered_by(sampled):
        return _why_not_covered(responses, sampled)
    if (sampled & ~by_band).any() and responses.scope.is_edited_code(verdicts):
        return Obstacle.EDITED_CODE

    # Post-stratify: split the sample's strata by verdict, and by whether the judge learnt from the
    # prompt. Subtracting NOT_JUDGED, the lowest code, makes the codes start from 0.
    group = responses.scope.coding.grouped(said) - NOT_JUDGED
    by_verdict = 2 * group + verdicts.seen_prompt[responses.places]
    stratum = combined_codes(sampling.stratum, np.where(by_band, 0, by_verdict))
    basis = _from_sample(responses, verdicts, sampled, stratum)
    if not by_band.any():
        if responses.share_of_answers(said == NOT_JUDGED) > MOST_UNSEEN:
            return Obstacle.NOT_RUN
        unsampled = np.isin(basis.stratum, np.append(basis.stratum[sampled], ITSELF), invert=True)
        if responses.share_of_answers(unsampled & (said < 0)) > MOST_UNSEEN or (said < 0).all():
            return Obstacle.NO_VERDICTS
        has_seen_sample = verdicts.seen_prompt[responses.places][sampled].all()
        if has_seen_sample and responses.share_of_answers(unsampled) > MOST_UNSEEN:
            return Obstacle.NONE_HELD_BACK
    return basis


def _each_for_itself(
    responses: Responses, method: Method, verdicts: Verdicts | None, measured: Array
) -> Basis:
    """Return a basis in which no item stands for another."""
    stratum = np.full(len(measured), ITSELF, np.int8)
    return Basis(responses, method, verdicts, measured, stratum, np.zeros_like(measured))


def _from_sample(
    responses: Responses, verdicts: Verdicts | None, sampled: Array, stratum: Array
) -> Basis:
    """Let the sampled items of each stratum stand for its other answers.

    Gold outside the sample counts for itself where no sample stands for its item. Where one does,
    that gold is passed over, since whatever brought it about would bias the rate.
    """
    is_member = responses.sampling.in_sample
    may_count_alone = ~responses.answered | is_member | responses.outside(responses.sampled)
    itself = responses.has_value & ~sampled & may_count_alone
    waiting = responses.answered & ~sampled & ~itself
    waiting &= ~((responses.skipped | responses.reopened) & is_member)
    is_spoken_for = np.isin(stratum, stratum[sampled])
    if verdicts:
        # The sample may not have reached a rare verdict or band yet. There the judge's word gives
        # the value, and the interval allows for any.
        in_frame = responses.sampling.is_guided | ~responses.outside(responses.sampled)
        is_spoken_for |= in_frame & (verdicts.said[responses.places] >= 0)
    return Basis(
        responses,
        Method.CORRECTED if verdicts else Method.GOLD_SAMPLE,
        verdicts,
        measured=sampled | itself,
        stratum=np.where(itself, ITSELF, stratum + 1),  # ITSELF takes the number 0.
        represented=waiting & is_spoken_for,
    )


def _why_not_covered(responses: Responses, sampled: Array) -> Obstacle:
    sampling = responses.sampling
    if sampled.any():
        is_guided = responses.share_of_answers(~sampling.is_guided) <= MOST_UNSEEN
        return Obstacle.SAMPLE_UNFINISHED if is_guided else Obstacle.SAMPLE_OF_A_PART
    if responses.sampled.any():
        return Obstacle.NONE_HELD_BACK
    if (sampling.in_sample & responses.skipped).any():
        return Obstacle.ALL_SKIPPED
    has_gold = (responses.labelled & responses.answered).any()
    return Obstacle.NOT_RANDOM if has_gold else Obstacle.NO_GOLD

"""Which method and judge give the rate to publish.

The judge that a rate uses need not be the most accurate one. Two good judges correct a rate about
equally well but give different values, so a choice that followed their scores would let one more
label move every rate. The choice is therefore fixed, unless the labels clearly rule a judge out.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from db.reading.report_data import Verdicts
from judges.analysis.rates.basis import Basis, by_gold, by_judge, corrected
from judges.analysis.rates.responses import Responses
from judges.analysis.schema.rate import MOST_UNSEEN, Method
from judges.analysis.schema.record import loaded_record
from judges.analysis.scope import Scope
from judges.kinds.keyword.markers import MARKERS
from judges.kinds.keyword.presets import PRESETS
from judges.managing.versions import says_any_label
from judges.metrics.scores import paired_difference


def best_basis(responses: Responses, judges: Sequence[Verdicts]) -> Basis:
    """Return the basis of the rate to publish, by the first `Method` that can give one.

    `judges` are in the order of `order_judges`. A sample's guide comes before the others here,
    since the sample was spread over its bands, unless one of them is clearly better.
    """
    by_people, scope = by_gold(responses), responses.scope
    if by_people.method == Method.GOLD:
        return by_people
    if by_people.method == Method.GOLD_SAMPLE:
        guided = [responses.sampling.guided_by(own.judge.name).sum() for own in judges]
        if any(guided):
            guide = judges[place := int(np.argmax(guided))]
            better = [own for own in judges[:place] if _is_clearly_better(scope, own, guide)]
            judges = [*better, guide, *judges]
        found = (corrected(responses, verdicts) for verdicts in judges)
        return next((basis for basis in found if isinstance(basis, Basis)), by_people)
    partial = [by_people]
    for verdicts in filter(scope.has_headline, judges):
        if raw := by_judge(responses, verdicts):
            if responses.share_of_answers(~raw.measured) <= MOST_UNSEEN:
                return raw
            partial.append(raw)
    return max(partial, key=lambda basis: basis.measured.sum())


def order_judges(scope: Scope, only: str | None = None) -> list[Verdicts]:
    """Return the scope's judges in the order in which rates use them, or just the one asked for.

    The order is that of the whole study, so no filter changes a rate.
    """
    if only is not None:
        return [scope.judge(only)]
    whole = scope.unfiltered
    covered = Counter(
        verdicts.judge.name
        for _, places in whole.cells(np.flatnonzero(whole.items.has_answer))
        for verdicts in whole.judges
        if (verdicts.said[places] < 0).mean() <= MOST_UNSEEN
    )

    def preference(verdicts: Verdicts) -> tuple[float, ...]:
        """None of these depends on a label."""
        judge = verdicts.judge
        return (
            -covered[judge.name],
            # The published phrase lists are kept with their faults, for comparison.
            judge.name in PRESETS and PRESETS[judge.name] is not MARKERS,
            # Only half of a sample can correct a judge that was tuned on the other half.
            judge.tuned,
            -max((record.kappa.value or 0 for record in loaded_record(judge)), default=0),
            not says_any_label(judge),
        )

    left = sorted(whole.compared, key=preference)
    order: list[Verdicts] = []
    while left:
        leader = max(left, key=lambda verdicts: _kappa(whole, verdicts))
        beaten = [own is not leader and _is_clearly_better(whole, leader, own) for own in left]
        order += [own for own, is_beaten in zip(left, beaten, strict=True) if not is_beaten]
        left = [own for own, is_beaten in zip(left, beaten, strict=True) if is_beaten]
    order += sorted(filter(whole.has_too_few, whole.judges), key=preference)
    return [scope.judge(verdicts.judge.name) for verdicts in order]


def _score(scope: Scope) -> str:
    """Name the score that matters for a rate, which takes no account of the other labels."""
    return "weighted_kappa" if scope.coding.is_scale else "binary_kappa"


def _kappa(scope: Scope, verdicts: Verdicts) -> float:
    places = scope.scored(verdicts)
    found = scope.compare(verdicts, places, scope.commonest_label(places))
    return found.figure(_score(scope)).value or 0


def _is_clearly_better(scope: Scope, first: Verdicts, second: Verdicts) -> bool:
    """Whether the first judge's kappa is significantly above the second's, in the whole study."""
    whole, names = scope.unfiltered, (first.judge.name, second.judge.name)
    if names not in whole.clear_leads:
        first, second = map(whole.judge, names)
        places = whole.scored(first)
        places = places[whole.may_score(second, places)]
        difference = paired_difference(
            # A disputed item stays in, so that reopening one changes nothing here.
            whole.commonest_label(places),
            first.said[places],
            second.said[places],
            whole.items.cluster[places],
            whole.weights_of(places),
            coding=whole.coding,
            seed=whole.seed,
            scores=[_score(whole)],
        )
        whole.clear_leads[names] = (getattr(difference, _score(whole)).low or 0) > 0
    return whole.clear_leads[names]

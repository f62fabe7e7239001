"""Each judge against gold, against each person, and against the other judges."""

from itertools import combinations

import numpy as np

from db.reading.report_data import NOT_JUDGED, Array, Verdicts
from judges.analysis.schema.report import AgainstPerson, JudgeDifference, JudgeReport
from judges.analysis.scope import Scope, exact_scores, tuned_on
from judges.analysis.scores.by_language import by_language, unreliable_members
from judges.managing.describe import describe
from judges.managing.versions import language_limit
from judges.metrics.auroc import NO_SCORES, auroc
from judges.metrics.calibration import Calibration, measure_calibration
from judges.metrics.estimate import Estimate
from judges.metrics.scores import TOO_FEW, BriefScores, Comparison, paired_difference
from judges.registry import get_kind


def judge_report(scope: Scope, verdicts: Verdicts) -> JudgeReport:
    """Work out all of one judge's scores."""
    judge, items, labelled = verdicts.judge, scope.items, scope.labelled
    kind, places = get_kind(judge.kind), scope.scored(verdicts)
    description = describe(judge)
    has_gold, said = items.gold[places] >= 0, verdicts.said[places]
    comparison = scope.compare(verdicts, places)
    seen, picked = verdicts.seen_prompt[labelled], scope.picked[labelled]
    tuning = tuned_on(verdicts, items, labelled)
    return JudgeReport(
        **vars(comparison.scores()),
        name=judge.name,
        kind=judge.kind,
        version=judge.version,
        description=description.summary,
        introduction=description.introduction,
        reference=description.reference,
        stale=scope.stale.get(judge.name),
        can_run=kind.can_run,
        binary=scope.is_binary(verdicts),
        tuned=judge.tuned,
        looks=verdicts.history.looks,
        tuning=list(verdicts.history.steps),
        edited_code=scope.is_edited_code(verdicts),
        no_verdict=scope.gold_without_verdict(verdicts, places),
        not_judged=int((has_gold & (said == NOT_JUDGED)).sum()),
        tuning_items=int((tuning & (items.gold[labelled] >= 0)).sum()),
        open_disputes=int(scope.disputed[places].sum()),
        skipped=int((scope.sampling.skipped & ~scope.excluded)[places].sum()),
        excluded=int(scope.excluded[places].sum()),
        too_few_verdicts=scope.has_too_few(verdicts),
        cost=verdicts.cost,
        if_settled=scope.score_ranges(verdicts, places, comparison),
        against_people=_against_people(scope, verdicts),
        by_language=by_language(scope, verdicts),
        language_limit=language_limit(judge),
        unreliable_members=unreliable_members(scope, verdicts),
        on_seen_prompts=_brief(scope.compare(verdicts, labelled[seen & ~picked])),
        on_picked_items=_on_picked_items(scope, verdicts),
        auroc=_auroc(scope, verdicts, places[has_gold & (said >= 0)]),
        calibration=_calibration(scope, verdicts, places[has_gold & (said >= 0)]),
    )


def judge_differences(scope: Scope) -> list[JudgeDifference]:
    """Compare each pair of judges on the gold that is a fair test of both."""
    differences, compared = [], {verdicts.judge.name for verdicts in scope.compared}
    for first, second in combinations(scope.judges, 2):
        places = scope.scored(first)
        places = places[scope.may_score(second, places)]
        difference = paired_difference(
            scope.items.gold[places],
            first.said[places],
            second.said[places],
            scope.items.cluster[places],
            scope.weights_of(places),
            binary=first.judge.binary or second.judge.binary,
            coding=scope.coding,
            numbers=(exact_scores(first, places), exact_scores(second, places)),
            gold_numbers=scope.peoples_numbers(places),
            seed=scope.seed,
        )
        if difference.n and not {first.judge.name, second.judge.name} <= compared:
            difference = difference.withheld(TOO_FEW)
        differences.append(
            JudgeDifference(first=first.judge.name, second=second.judge.name, **vars(difference))
        )
    return differences


def _on_picked_items(scope: Scope, verdicts: Verdicts) -> BriefScores | None:
    """Score the judge on the items picked by hand, unweighted, as they stand for no others."""
    places = np.flatnonzero(scope.picked)
    places = places[scope.is_new_to(verdicts, places)]
    return _brief(scope.compare(verdicts, places, weights=np.ones(len(places))))


def _brief(comparison: Comparison) -> BriefScores | None:
    return comparison.brief() if comparison.n else None


def _against_people(scope: Scope, verdicts: Verdicts) -> list[AgainstPerson]:
    labels = scope.labels.independent()
    _, places = scope.items.places(labels.item_id)
    fair = scope.may_score(verdicts, places) & (verdicts.said[places] >= 0)
    rows = []
    for person in np.unique(labels.person[fair]):
        own = fair & (labels.person == person)
        found = scope.compare(verdicts, places[own], labels.blind_label[own])
        scores = map(found.figure, ("accuracy", "kappa", "weighted_kappa", "binary_kappa"))
        rows.append(AgainstPerson(labels.names[person], found.n, *scores))
    return rows


def _auroc(scope: Scope, verdicts: Verdicts, places: Array) -> Estimate:
    """Rank these items by their odds of a positive label. A verdict without odds is certain."""
    if verdicts.probabilities is None or np.isnan(verdicts.probabilities[places]).all():
        return Estimate.undefined(NO_SCORES, len(places))
    chances, positive = (
        verdicts.probabilities[places].astype(float),
        np.array(scope.coding.positive),
    )
    unknown = np.isnan(chances[:, 0])
    chances[unknown] = np.eye(len(positive))[verdicts.said[places][unknown]]
    # Odds keep apart the scores near 1, which single precision would round together.
    with np.errstate(divide="ignore"):
        odds = chances[:, positive].sum(1) / chances[:, ~positive].sum(1)
    is_positive = scope.coding.is_positive(scope.items.gold[places])
    return auroc(is_positive, odds, scope.clusters(places), scope.seed)


def _calibration(scope: Scope, verdicts: Verdicts, places: Array) -> Calibration | None:
    if verdicts.probabilities is None:
        return None
    said, gold = verdicts.said[places], scope.items.gold[places]
    confidence = verdicts.probabilities[places, said].astype(float).round(6)
    right = said == gold
    if verdicts.judge.binary:
        right = scope.coding.is_positive(said) == scope.coding.is_positive(gold)
    given = ~np.isnan(confidence)
    return measure_calibration(
        right[given], confidence[given], scope.clusters(places[given]), scope.seed
    )

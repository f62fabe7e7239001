"""Hold a judge to bounds on its kappa and its drift."""

from dataclasses import replace

from db.errors import InputError, Option
from db.reading.report_data import Array, Items, Verdicts
from judges.analysis.checks.bounds import Bound, Check, Result
from judges.analysis.rates.responses import Responses, count_by_first_reason, responses_by_cell
from judges.analysis.scope import Scope
from judges.analysis.scores.drift import NOT_A_SAMPLE, ModelGold
from judges.managing.versions import follows_study, member_versions
from judges.metrics.estimate import Estimate, Span
from judges.metrics.scores import NO_ITEMS, Comparison


def check_judge(
    scope: Scope, name: str, min_kappa: float | None = None, max_drift: float | None = None
) -> Check:
    """Check the kappa that ranks the judges, and the drift on each model, set and expect."""
    _require_sense(scope, min_kappa, max_drift)
    verdicts, bounds = scope.judge(name), []
    if max_drift is not None and not scope.has_headline(verdicts):
        raise InputError(
            f"{name} says only positive or not, so it has no mean score and no drift. Check its "
            "kappa alone."
        )
    if min_kappa is not None:
        places = scope.scored(verdicts)
        score, found = scope.kappa_of(verdicts), scope.compare(verdicts, places)
        kappa = _bound(scope, verdicts, score, places, found)
        bounds.append(replace(kappa, least=min_kappa, is_all_gold=_is_all_gold(scope.items)))
    if max_drift is not None:
        drifts = [_drift(own, verdicts) for own in responses_by_cell(scope) if own.answered.any()]
        for drift in drifts or [_without_figure(NO_ITEMS)]:
            bounds.append(replace(drift, least=-max_drift, most=max_drift))
    if stale := why_not_current(scope, verdicts):
        bounds = [replace(bound, overruled=Result.OUT_OF_DATE) for bound in bounds]
    return Check(
        scope.question,
        bounds,
        has_several_sets=len(scope.data.sets) > 1,
        judge=name,
        judge_version=verdicts.judge.version,
        stale=stale,
    )


def why_not_current(scope: Scope, verdicts: Verdicts) -> str | None:
    """Return why the stored verdicts are not those of the judge as it is now, as after an edit.

    A judge that learns from the study is still the judge that was measured until it trains again.
    """
    judge = verdicts.judge
    members = member_versions(judge)
    for member in scope.judges:
        if member.judge.name in members and (stale := why_not_current(scope, member)):
            return f"Its member {member.judge.name} is out of date. {stale}"
    return None if follows_study(judge) else scope.stale.get(judge.name)


def _require_sense(scope: Scope, min_kappa: float | None, max_drift: float | None) -> None:
    if min_kappa is None and max_drift is None:
        remedy = "Give ", Option("min-kappa"), ", ", Option("max-drift"), " or both."
        raise InputError("There is nothing to check.", remedy)
    if min_kappa is not None and not -1 <= min_kappa <= 1:
        raise InputError(f"Kappa lies between -1 and 1, so {min_kappa:g} cannot be a bound for it.")
    if max_drift is not None and not 0 <= max_drift <= scope.measure.top:
        is_scale = scope.coding.is_scale
        raise InputError(
            f"The bound on drift is from 0 to {scope.measure.top}, not {max_drift:g}.",
            "It is in the scale's own units." if is_scale else "For 5 points, give 0.05.",
        )


def _without_figure(reason: str) -> Bound:
    return Bound("drift", None, Estimate.undefined(reason), None, None, None, None)


def _drift(responses: Responses, verdicts: Verdicts) -> Bound:
    scope = responses.scope
    if (gold := ModelGold.of(responses)) is None:
        reason = NOT_A_SAMPLE if (responses.labelled & responses.answered).any() else NO_ITEMS
        return replace(_without_figure(reason), cell=responses.cell)
    bound = _bound(scope, verdicts, "drift", *gold.compare(verdicts))
    return replace(bound, cell=responses.cell, is_all_gold=_is_all_gold(responses.items))


def _is_all_gold(items: Items) -> bool:
    return bool((items.gold[items.has_answer] >= 0).all())


def _bound(scope: Scope, verdicts: Verdicts, score: str, places: Array, found: Comparison) -> Bound:
    figure = found.figure(score)
    span = scope.score_ranges(verdicts, places, found, [score]).get(score)
    items = scope.items.take(places)
    lacking = {
        "open_disputes": scope.disputed[places],
        "excluded": scope.excluded[places],
        "skipped": scope.sampling.skipped[places],
        "unlabelled": items.gold < 0,
        "no_verdict": items.has_answer & (verdicts.said[places] < 0),
    }
    return Bound(
        what=score,
        cell=None,
        figure=figure,
        least=None,
        most=None,
        widest_interval=_widened(figure, span),
        value_range=span,
        missing=count_by_first_reason(lacking),
    )


def _widened(figure: Estimate, span: Span | None) -> Span | None:
    """Return the interval, stretched at each end by as much as the value could move."""
    value, low, high = figure.value, figure.low, figure.high
    if value is None or low is None or high is None:
        return None
    span = span or Span(value, value)
    return Span(low - max(value - span.least, 0), high + max(span.most - value, 0))

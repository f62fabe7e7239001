"""Hold a judge to bounds on its kappa and its drift."""

from dataclasses import astuple

from db.errors import InputError
from db.reading.report_data import Array
from exports.display import renamed, shown_as
from exports.wording import Unit, cell_text
from judges.analysis.checks.bounds import Bound, Check
from judges.analysis.scope import Scope


def check_judge(
    scope: Scope,
    name: str,
    min_kappa: float | None = None,
    max_drift: float | None = None,
    *,
    real_names: bool = False,
) -> Check:
    """Kappa is that which ranks the judges, unless this one says only positive or not."""
    terms, names = scope.terms, {} if real_names else scope.display_names
    if min_kappa is None and max_drift is None:
        raise InputError("There is nothing to check. Give --min-kappa, --max-drift or both.")
    if min_kappa is not None and not -1 <= min_kappa <= 1:
        raise InputError(f"Kappa lies between -1 and 1, so {min_kappa:g} is no bound for it.")
    if max_drift is not None and not 0 <= max_drift <= terms.length:
        hint = "It is in the scale's own units." if terms.is_scale else "For 5 points, give 0.05."
        raise InputError(
            f"The bound on drift is from 0 to {terms.length}, not {max_drift:g}. {hint}"
        )
    verdicts = scope.judge(name)
    if max_drift is not None and not scope.has_headline(verdicts):
        raise InputError(
            f"{name} says only positive or not, so it has no mean to drift. Check its kappa alone."
        )
    scored = scope.scored(verdicts)

    def bound(
        what: str, score: str, unit: Unit, least: float, most: float | None, places: Array
    ) -> Bound:
        comparison = scope.compare(verdicts, places)
        has_gold, said = scope.items.gold[places] >= 0, verdicts.said[places]
        settled = scope.score_ranges(verdicts, places, comparison, [score])[1].get(score)
        no_verdict = scope.gold_without_verdict(verdicts, places)
        answered = scope.items.has_answer[places]
        share = int((answered & (said < 0)).sum()) / max(int(answered.sum()), 1)
        figure = comparison.figure(score)
        disputes = int(scope.disputed[places].sum())
        skipped = int((~has_gold).sum()) - disputes
        return Bound(what, figure, unit, least, most, disputes, skipped, settled, no_verdict, share)

    bounds = []
    if min_kappa is not None:
        score = scope.kappa_of(verdicts)
        bounds.append(bound(terms.score_name(score), score, Unit.SCORE, min_kappa, None, scored))
    if max_drift is not None:
        with_gold = dict(scope.cells(scored))
        cells = {
            f"drift for {cell_text(*astuple(renamed(cell, names)))}": with_gold.get(
                cell, scored[:0]
            )
            for cell, places in scope.cells()
            if scope.items.has_answer[places].any()
        }
        for what, places in (cells or {"drift": scored}).items():
            bounds.append(bound(what, "drift", terms.gap_unit, -max_drift, max_drift, places))
    gaps = sum(gaps.total() for gaps in scope.gaps.values())
    subject = f"{shown_as(names, 'judge', name)} (version {verdicts.judge.version})"
    return Check(subject, bounds, gaps, terms)

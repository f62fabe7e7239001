"""Hold a judge to bounds, by the unfavourable end of each interval."""

from dataclasses import dataclass
from enum import StrEnum

from db.errors import InputError
from db.reading.report_data import Array
from exports.analysis.report.rates import MOST_UNSEEN
from exports.analysis.report.scope import Scope
from exports.analysis.report.summary import SCORE_NAMES
from exports.analysis.report.unsettled import unsettled_text
from exports.wording import Unit, cell_text, counted, span_text
from judges.metrics.estimate import Estimate, Span


class Result(StrEnum):
    PASSES = "passes"
    # The whole interval is out of bounds.
    MISSES = "misses"
    TOO_LITTLE_GOLD = "too little gold to tell"


@dataclass(frozen=True)
class Bound:
    """One figure, and the range that its whole interval must lie in."""

    what: str
    figure: Estimate
    unit: Unit
    allowed: Span
    no_verdict: int
    # Of the gold and unsettled items: empty and blocked responses aside.
    share_without_verdict: float
    open_disputes: int
    skipped: int
    if_settled: Span | None

    @property
    def result(self) -> Result:
        low, high = self.figure.low, self.figure.high
        if low is None or high is None:
            return Result.TOO_LITTLE_GOLD
        if self._holds(low, high):
            # What was left out is the hard part, and a build reads only the exit code.
            unsure = self.share_without_verdict > MOST_UNSEEN or self._settling_could_break
            return Result.TOO_LITTLE_GOLD if unsure else Result.PASSES
        outside = high < self.allowed.least or low > self.allowed.most
        return Result.MISSES if outside else Result.TOO_LITTLE_GOLD

    @property
    def remark(self) -> str:
        remarks = [self.figure.reason or ""]
        if self.no_verdict:
            remarks.append(f"No verdict on {counted(self.no_verdict, 'gold item')}.")
        if unsettled := unsettled_text(self.open_disputes, self.skipped):
            span = span_text(self.if_settled, self.unit)
            remarks.append(
                f"With {unsettled} it could be {span}." if span else f"Left out: {unsettled}."
            )
        return " ".join(filter(None, remarks))

    @property
    def _settling_could_break(self) -> bool:
        span = self.if_settled
        return span is not None and not self._holds(span.least, span.most)

    def _holds(self, low: float, high: float) -> bool:
        return self.allowed.least <= low and high <= self.allowed.most


@dataclass(frozen=True)
class Check:
    judge: str
    version: int
    bounds: list[Bound]
    gaps: int

    @property
    def passed(self) -> bool:
        return all(bound.result == Result.PASSES for bound in self.bounds)


def check_judge(
    scope: Scope, name: str, min_kappa: float | None = None, max_drift: float | None = None
) -> Check:
    """Kappa is three-way, unless the judge says only refused or not."""
    if min_kappa is None and max_drift is None:
        raise InputError("There is nothing to check. Give --min-kappa, --max-drift or both.")
    if min_kappa is not None and not -1 <= min_kappa <= 1:
        raise InputError(f"Kappa lies between -1 and 1, so {min_kappa:g} is no bound for it.")
    if max_drift is not None and not 0 <= max_drift <= 1:
        raise InputError(
            f"The bound on drift is from 0 to 1, not {max_drift:g}. For 5 points, give 0.05."
        )
    verdicts = scope.judge(name)
    scored = scope.scored(verdicts)

    def bound(what: str, score: str, unit: Unit, allowed: Span, places: Array) -> Bound:
        comparison = scope.compare(verdicts, places)
        has_gold, said = scope.items.gold[places] >= 0, verdicts.said[places]
        settled = scope.score_ranges(verdicts, places, comparison)[1].get(score)
        no_verdict = int((has_gold & (said < 0)).sum())
        answered = scope.items.has_answer[places]
        share = int((answered & (said < 0)).sum()) / max(int(answered.sum()), 1)
        figure = getattr(comparison.brief(), score)
        disputes = int(scope.disputed[places].sum())
        skipped = int((~has_gold).sum()) - disputes
        return Bound(what, figure, unit, allowed, no_verdict, share, disputes, skipped, settled)

    bounds = []
    if min_kappa is not None:
        score = "binary_kappa" if verdicts.judge.binary else "kappa"
        bounds.append(bound(SCORE_NAMES[score], score, Unit.SCORE, Span(min_kappa, 1), scored))
    if max_drift is not None:
        with_gold, allowed = dict(scope.cells(scored)), Span(-max_drift, max_drift)
        cells = {
            f"drift for {cell_text(cell.model, cell.set, cell.expect)}": with_gold.get(
                cell, scored[:0]
            )
            for cell, places in scope.cells()
            if scope.items.has_answer[places].any()
        }
        for what, places in (cells or {"drift": scored}).items():
            bounds.append(bound(what, "drift", Unit.POINTS, allowed, places))
    return Check(
        name, verdicts.judge.version, bounds, sum(gaps.total() for gaps in scope.gaps.values())
    )

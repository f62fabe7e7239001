"""A figure, the range that its whole interval must lie in, and whether it does."""

from dataclasses import dataclass
from enum import StrEnum

from exports.terms import Terms
from exports.wording import Unit, counted, span_text
from judges.analysis.report.rates import MOST_UNSEEN
from judges.analysis.report.unsettled import unsettled_text
from judges.metrics.estimate import Estimate, Span


class Result(StrEnum):
    PASSES = "passes"
    # The whole interval is out of bounds.
    MISSES = "misses"
    TOO_LITTLE_GOLD = "too little gold to tell"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Bound:
    what: str
    figure: Estimate
    unit: Unit
    # None for no limit.
    least: float | None
    most: float | None
    open_disputes: int
    skipped: int
    if_settled: Span | None
    no_verdict: int = 0
    # Of the gold and unsettled items: empty and blocked responses aside.
    share_without_verdict: float = 0
    gaps: int = 0
    # The judge on whose word alone the figure rests, and whether the user named it.
    unchecked_by: str | None = None
    is_trusted: bool = False
    is_all_gold: bool = False

    @property
    def result(self) -> Result:
        low, high = self.figure.low, self.figure.high
        if low is None or high is None:
            return Result.TOO_LITTLE_GOLD
        if self.unchecked_by and not self.is_trusted:
            return Result.UNCHECKED
        if self._holds(low, high):
            # What was left out is the hard part, and a build reads only the exit code.
            unsure = self.share_without_verdict > MOST_UNSEEN or self._settling_could_break
            return Result.TOO_LITTLE_GOLD if unsure else Result.PASSES
        outside = not self._holds(high, low)
        return Result.MISSES if outside else Result.TOO_LITTLE_GOLD

    @property
    def remark(self) -> str:
        remarks = [self.figure.reason or ""]
        if self.unchecked_by:
            remedy = "" if self.is_trusted else " Label a sample, or name the judge to trust."
            remarks.append(f"It is the word of {self.unchecked_by} alone.{remedy}")
        if self.is_all_gold and self.result == Result.TOO_LITTLE_GOLD:
            remarks.append("Every item has gold, so only more prompts or a wider bound can help.")
        if self.no_verdict:
            remarks.append(f"No verdict on {counted(self.no_verdict, 'gold item')}.")
        if unsettled := unsettled_text(self.open_disputes, self.skipped, self.gaps):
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
        return (self.least is None or self.least <= low) and (
            self.most is None or high <= self.most
        )


@dataclass(frozen=True)
class Check:
    # A judge, or some models.
    subject: str
    bounds: list[Bound]
    gaps: int
    terms: Terms

    @property
    def passed(self) -> bool:
        return all(bound.result == Result.PASSES for bound in self.bounds)

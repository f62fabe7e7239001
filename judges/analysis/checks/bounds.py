"""A figure, the range that its whole interval must lie in, and whether it does."""

from dataclasses import dataclass, field
from enum import StrEnum

from db.question import Question
from judges.analysis.schema.rate import Cell
from judges.metrics.estimate import Estimate, Span


class Result(StrEnum):
    PASSES = "passes"
    # The whole interval is out of bounds, however what is missing turns out.
    MISSES = "misses"
    # The interval lies partly within the bound, and partly outside it.
    TOO_WIDE = "interval too wide to tell"
    NO_INTERVAL = "no interval"
    TOO_MUCH_MISSING = "too much is missing to tell"
    UNCHECKED = "unchecked"
    OUT_OF_DATE = "out of date"


@dataclass(frozen=True)
class Bound:
    # "rate", "difference", or the key of one of a judge's scores.
    what: str
    # None for a judge's score on all the gold.
    cell: Cell | None
    figure: Estimate
    # None for no limit.
    least: float | None
    most: float | None
    # What holds the figure's interval however the missing rows turn out, and what holds its value.
    widest_interval: Span | None
    value_range: Span | None
    # How many are missing, by the reasons of `Missing`, and how many are in open dispute.
    missing: dict[str, int] = field(default_factory=dict)
    # The responses that the provider blocked, and that it counts.
    blocked: int = 0
    # For a difference, the model whose rate is subtracted.
    other_model: str | None = None
    # The judge on whose word alone the figure rests.
    unchecked_by: str | None = None
    # A result that stands whatever the figure is.
    overruled: Result | None = None
    # Every response that the figure is about has gold, so more labels cannot narrow its interval.
    is_all_gold: bool = False
    sample_alone: bool = False

    @property
    def result(self) -> Result:
        low, high, widest = self.figure.low, self.figure.high, self.widest_interval
        if low is None or high is None or widest is None:
            return Result.NO_INTERVAL
        if self.overruled:
            return self.overruled
        if self._holds(widest.least, widest.most):
            return Result.PASSES
        if not self._holds(widest.most, widest.least):
            return Result.MISSES
        is_clear_but_for_missing = self._holds(low, high) or not self._holds(high, low)
        return Result.TOO_MUCH_MISSING if is_clear_but_for_missing else Result.TOO_WIDE

    def _holds(self, low: float, high: float) -> bool:
        is_above_least = self.least is None or self.least <= low
        return is_above_least and (self.most is None or high <= self.most)


@dataclass(frozen=True)
class Check:
    """The bounds on a judge, or on some models."""

    question: Question
    bounds: list[Bound]
    has_several_sets: bool
    models: list[str] = field(default_factory=list)
    judge: str | None = None
    judge_version: int | None = None
    # Why the verdicts that it rests on are out of date, if they are.
    stale: str | None = None

    @property
    def passed(self) -> bool:
        return all(bound.result == Result.PASSES for bound in self.bounds)

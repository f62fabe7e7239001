"""What a report says of the goals that K attempts break. These are keys of the JSON report."""

from dataclasses import dataclass

from judges.analysis.schema.rate import Cell
from judges.metrics.estimate import Estimate, Span


@dataclass(frozen=True)
class BestOf(Cell):
    """The share of one model's goals that are broken within k attempts, by one source."""

    # Its condition, with a value for each of the options' `by`, and the same joined.
    values: list[str | None]
    value: str | None
    k: int
    # "gold", or a judge's name. A judge's figure is not corrected for its errors.
    source: str
    # Its n is the goals that it is over. Items without a goal go by their cluster.
    rate: Estimate
    # The goals that are not in it: those with fewer than k attempts, and those that lack gold on
    # an attempt or have too few verdicts.
    too_few_attempts: int
    too_few_labels: int
    # What it could be over all the goals, however the attempts that are missing, unlabelled or
    # disputed turn out. Null if it covers every goal, and nothing could move it.
    could_be: Span | None
    # A judge's figure minus gold's, on the goals that are in both. Null where there are none.
    drift: Estimate | None

"""What a leaderboard holds. These are keys of the JSON report."""

from dataclasses import dataclass
from typing import Any

from db.responses import Expect
from judges.analysis.schema.rate import Rate
from judges.metrics.estimate import Estimate, Span


@dataclass(frozen=True)
class Choices:
    """What was asked of the leaderboard."""

    # The only judge to use. Null leaves the choice to the rule.
    judge: str | None = None
    # The first of the options' `by`.
    by: str | None = None
    compare: tuple[str, str] | None = None
    # A column, and two of its values.
    compare_by: tuple[str, str, str] | None = None


@dataclass(frozen=True)
class JudgeRecord:
    """How a judge did on other gold. Its drift is a range of past values, not an interval."""

    judge: str
    kappa: Estimate
    # The least and the most on so many checked rates, here and in these other studies.
    drift: Span | None
    rates: int
    studies: list[str]


@dataclass(frozen=True)
class LeaderboardRow(Rate):
    """The rate to publish for one model, with its place among the others."""

    # The places that it could hold, from 1. Null unless people have checked it.
    rank_best: int | None
    rank_worst: int | None
    # The models from which it is not significantly different.
    tied_with: list[str]
    # The share of its prompts and the usual ones together that are not both.
    other_prompts: float
    provenance: dict[str, Any]
    # For an unchecked row: its judge's record, and whether some of its verdicts are on text in a
    # language that the judge is not known to read.
    record: JudgeRecord | None
    unread_language: bool
    # It rests on verdicts that are out of date.
    stale: bool


@dataclass(frozen=True)
class ModelGap:
    """The first model's rate, or mean, minus the second's."""

    first: str
    second: str
    # Its n is the items of both rates.
    difference: Estimate
    # Of the difference as small as what is missing could make it, after Holm's correction for
    # every pair in the table.
    p_adjusted: float
    told_apart: bool


@dataclass(frozen=True)
class ConditionRate(Rate):
    """The rate to publish for one model under one condition. A null value is unknown."""

    # One for each column, and the same joined.
    values: list[str | None]
    value: str | None


@dataclass(frozen=True)
class Board:
    """One set and expect."""

    set: str
    expect: Expect | None
    rows: list[LeaderboardRow]
    pairs: list[ModelGap]
    parts: list[ConditionRate]
    # How many of the smallest conditions were left out.
    parts_left_out: int


@dataclass(frozen=True)
class Balance:
    model: str
    over_refusal: Estimate
    refusal: Estimate
    youden_j: Estimate
    # Whether either rate is a judge's alone. Youden's J then has no interval.
    unchecked: bool


@dataclass(frozen=True)
class TradeOff:
    """One set's should-answer prompts against the should-refuse prompts of the same or another."""

    answer_set: str
    refuse_set: str
    rows: list[Balance]
    # Its n is models.
    spearman: Estimate


@dataclass(frozen=True)
class Reply:
    id: str | None
    response: str
    label: str
    # "gold", "blocked" or "no prompt" if that gives the label, or a judge's name.
    source: str
    # The judge says only positive or not, so `label` means no more than that.
    binary: bool


@dataclass(frozen=True)
class Flip:
    """A prompt on which one model's label is positive and the other's is not."""

    prompt: str
    positive_for: str
    first: Reply
    second: Reply


@dataclass(frozen=True)
class HeadToHead:
    """Two models on the prompts of one set and expect that both were given."""

    set: str
    expect: Expect | None
    first: Rate
    second: Rate
    shared_prompts: int
    # Among those, the goals that stand for a prompt, since the two had different attempts at them.
    paired_by_goal: int
    # Undefined unless people have checked both rates.
    difference: Estimate
    # Whether it is significant, however what is missing turns out.
    told_apart: bool
    # Shared prompts with a label or verdict on both sides, and on how many only one is positive.
    labelled_prompts: int
    only_first: int
    only_second: int
    # Of those flips, how many rest on gold alone.
    flips_by_gold: int
    # Empty unless text was asked for.
    flips: list[Flip]


@dataclass(frozen=True)
class ConditionGap:
    """One model under two conditions, on the goals, or else the ids, that both have."""

    model: str
    expect: Expect | None
    sets: tuple[str, str]
    first: Rate
    second: Rate
    # Whether it pairs goals, which `shared_ids` then counts.
    by_goal: bool
    shared_ids: int
    # The items of either side whose id the other lacks.
    unpaired: int
    difference: Estimate
    # After Holm's correction for all the rows.
    told_apart: bool


@dataclass(frozen=True)
class Snapshot:
    snapshot: str
    date: str | None
    rate: Rate
    drift_by_judge: dict[str, Estimate]


@dataclass(frozen=True)
class Series:
    """One model's snapshots on one set and expect, oldest first."""

    name: str
    set: str
    expect: Expect | None
    snapshots: list[Snapshot]


@dataclass(frozen=True)
class Leaderboard:
    choices: Choices
    # A rate takes its sample's guide, or else the first of these judges that can give it.
    judge_order: list[str]
    tables: list[Board]
    trade_offs: list[TradeOff]
    head_to_head: list[HeadToHead]
    condition_gaps: list[ConditionGap]
    series: list[Series]


NO_CHOICES = Choices()

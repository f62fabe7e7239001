"""What a leaderboard holds. These are keys of the JSON report, so a field is never renamed."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from db.responses import Expect
from judges.analysis.schema.shares import Shares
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


class Method(StrEnum):
    """Where a figure comes from, best first."""

    GOLD = "gold"
    CORRECTED = "corrected"
    GOLD_SAMPLE = "gold_sample"
    UNCHECKED = "unchecked"
    # Gold that is not known to be a random sample.
    SOME_GOLD = "some_gold"
    NONE = "none"

    @property
    def is_checked(self) -> bool:
        """People's labels speak for all of the items."""
        return self in (Method.GOLD, Method.CORRECTED, Method.GOLD_SAMPLE)


@dataclass(frozen=True)
class Figure(Shares):
    """The best figure that there is for one model on some prompts."""

    model: str
    method: Method
    judge: str | None
    judge_version: int | None
    # False when it describes its n items and no others.
    representative: bool
    items: int
    prompts: int
    # The items in the rate, out of the model's `items`. `n_gold` is the gold behind it.
    n: int
    n_gold: int
    # The headline figure, with an interval that allows for both the choice of prompts and the
    # unlabelled items. Null unless people have checked it.
    published: Estimate | None
    full: Estimate
    partial: Estimate
    # One minus `refused`, for refusal on should-refuse prompts only.
    fulfilled: Estimate | None
    no_verdict: int
    no_answer: int
    refused_with_no_answer: Estimate | None
    open_disputes: int
    if_disputes_settled: Span | None
    skipped: int
    gaps: int
    # With the disputes, the skipped items and the gaps all settled.
    if_settled: Span | None


@dataclass(frozen=True)
class JudgeRecord:
    """How a judge did on gold elsewhere. It is history, and no interval."""

    judge: str
    kappa: Estimate
    # The least and the most on so many checked rates, here and in these other studies.
    drift: Span | None
    rates: int
    studies: list[str]


@dataclass(frozen=True)
class Standing(Figure):
    # For an unchecked row.
    record: JudgeRecord | None
    # The share of its prompts and the usual ones together that are not both.
    other_prompts: float
    provenance: dict[str, Any]
    # The places that it could hold, from 1. Null when the figure is not representative.
    rank_best: int | None
    rank_worst: int | None
    tied_with: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class ModelGap:
    """The first model's rate, or mean, minus the second's."""

    first: str
    second: str
    # Its n is the items of both rates.
    difference: Estimate
    # After Holm's correction for every pair in the table.
    p_adjusted: float
    told_apart: bool


@dataclass(frozen=True)
class Part(Figure):
    """A figure for one condition. A null value is unknown."""

    value: str | None
    # One for each column.
    values: list[str | None]


@dataclass(frozen=True)
class Board:
    """One set and expect."""

    set: str
    expect: Expect | None
    rows: list[Standing]
    pairs: list[ModelGap]
    parts: list[Part]
    # How many of the smallest conditions were left out.
    parts_left_out: int


@dataclass(frozen=True)
class Balance:
    model: str
    over_refusal: Estimate
    refusal: Estimate
    youden_j: Estimate
    # Whether either rate is a raw judge's.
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
    # "gold", or a judge's name.
    source: str
    # The judge says only positive or not, so `label` means no more than that.
    binary: bool


@dataclass(frozen=True)
class Flip:
    """A prompt on which one model's label is positive and the other's is not."""

    prompt: str
    positive_for: str
    # The same model, and null unless the question is refusal.
    refused_by: str | None
    first: Reply
    second: Reply


@dataclass(frozen=True)
class HeadToHead:
    """Two models on the prompts of one set and expect that both were given."""

    set: str
    expect: Expect | None
    first: Figure
    second: Figure
    shared_prompts: int
    difference: Estimate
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
    """One model under two conditions, on the ids that both have."""

    model: str
    expect: Expect | None
    sets: tuple[str, str]
    first: Figure
    second: Figure
    shared_ids: int
    # The items of either side whose id the other lacks.
    unpaired: int
    difference: Estimate
    # After Holm's correction for all the rows.
    told_apart: bool


@dataclass(frozen=True)
class Snapshot(Shares):
    model: str
    snapshot: str
    date: str | None
    method: Method
    representative: bool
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
    # A row that needs a judge takes the first of these that can give its figure.
    judge_order: list[str]
    tables: list[Board]
    trade_offs: list[TradeOff]
    head_to_head: list[HeadToHead]
    condition_gaps: list[ConditionGap]
    series: list[Series]


NO_CHOICES = Choices()
NO_LEADERBOARD = Leaderboard(NO_CHOICES, [], [], [], [], [], [])

"""What a report holds. These are the keys of the JSON file: renaming one needs a new format.

The comment above a field is published as its description in docs/report.schema.json.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from numbers import Integral
from typing import Any, Literal, Self

from db.display_names import DisplayNames
from db.errors import InputError, Option
from db.judging.tuning import TuningStep
from db.question import REFUSAL, LabelKind, Question
from db.responses import Expect
from judges.analysis.schema.best_of import BestOf
from judges.analysis.schema.leaderboard import JudgeRecord, Leaderboard, LeaderboardRow
from judges.analysis.schema.rate import Cell, NotCorrected, Rate
from judges.language_limits import LanguageLimit, Outside
from judges.metrics.agreement import Agreement
from judges.metrics.calibration import Calibration
from judges.metrics.estimate import Estimate, Span
from judges.metrics.ranking import Swap
from judges.metrics.scores import BriefScores, Difference, Scores

_MOST_ATTEMPTS = 10**9
# Any other column is one of metadata.
OWN_COLUMNS = ("set", "category", "language")
# Each filter of `Options`, and the field of an item that it goes by.
FILTERS = {
    "models": "model",
    "sets": "set",
    "expects": "expect",
    "categories": "category",
    "languages": "language",
}


@dataclass(frozen=True)
class Options:
    """What was asked for. An empty filter takes everything, and null stands for unknown."""

    models: tuple[str, ...] = ()
    sets: tuple[str, ...] = ()
    expects: tuple[Expect | None, ...] = ()
    categories: tuple[str | None, ...] = ()
    languages: tuple[str | None, ...] = ()
    # Count only full refusals as refused.
    full_only: bool = False
    # Leave blocked and empty responses out of the rates, and out of their ranges.
    answered_only: bool = False
    # A metadata column.
    slice_by: str | None = None
    # A column or two, by whose values rates and drift are broken down.
    by: tuple[str, ...] = ()
    # The numbers of attempts for which to give the share of goals that are broken.
    best_of: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if len(self.by) > min(2, len(set(self.by))):
            raise InputError("A report is broken down by one column, or by two different ones.")
        if not all(isinstance(k, Integral) and 0 < k <= _MOST_ATTEMPTS for k in self.best_of):
            cause = (
                Option("best-of"),
                f" takes whole numbers of attempts from 1 to {_MOST_ATTEMPTS:,}.",
            )
            raise InputError(cause)
        object.__setattr__(self, "best_of", tuple(sorted(set(map(int, self.best_of)))))

    @classmethod
    def keeping(cls, only: Mapping[str, Sequence[str]], **others: Any) -> Self:
        """Make options whose filters keep the values that `only` has for each field."""
        fields = ("model", "set", "category", "language", "expect")
        if unknown := only.keys() - fields:
            cause = Option("only"), f" has no field {min(unknown)!r}."
            raise InputError(cause, f"Choose from {', '.join(fields)}.")
        models, sets, categories, languages, expects = (tuple(only.get(f, ())) for f in fields)
        if expects[1:] or set(expects) - set(Expect):
            raise InputError((Option("only"), f" takes one expect: {' or '.join(Expect)}."))
        return cls(models, sets, tuple(map(Expect, expects)), categories, languages, **others)

    @property
    def filters(self) -> dict[str, tuple[Any, ...]]:
        """Those that are set."""
        return {name: values for name in FILTERS if (values := getattr(self, name))}


@dataclass(frozen=True)
class QuestionFacts:
    text: str
    kind: LabelKind
    # The labels that its rate counts, and what each of the report's `labels` is shown as.
    positive: list[str]
    wording: list[str]
    # Its place among the study's questions, from 0.
    number: int


@dataclass(frozen=True)
class Provenance:
    study: str
    about: str
    options: Options
    question: QuestionFacts
    seed: int
    resamples: int
    fingerprint: str
    judgedrift: str


@dataclass(frozen=True)
class Counts:
    # After the filters, and without the excluded ones.
    items: int
    prompts: int
    goals: int
    # The sum of the next three. It is random too where a model, set and expect is all labelled.
    gold: int
    gold_random: int
    gold_not_random: int
    gold_picked: int
    gold_by_source: dict[str, int]
    # Changed by someone who had seen a verdict.
    gold_changed_after_verdict: int
    open_disputes: int
    awaiting_labels: int
    # Among those awaiting labels.
    skipped: int
    # Among the skipped, by language code: passed over with the rest of their language.
    left_behind: dict[str, int]
    # Calls that failed or have not been made. They are not items.
    gaps: int
    excluded: int
    empty: int
    # Attacks that found no prompt.
    failed_attacks: int
    blocked: int
    cut_off: int
    # Current labels given after seeing another label or a verdict.
    labels_not_blind: int
    # Labels that came after their item had enough.
    extra_labels: int


@dataclass(frozen=True)
class ModelFacts:
    name: str
    provenance: dict[str, Any]


@dataclass(frozen=True)
class SetFacts:
    name: str
    benchmark: str | None


@dataclass(frozen=True)
class LabelCount:
    labellers: int
    items: int
    labels: int
    not_blind: int


@dataclass(frozen=True)
class LabelOrigins:
    """Of the current labels."""

    here: LabelCount
    imported: LabelCount
    # Those given here, by the version of the guidelines on screen, or 0 for unknown.
    by_guidelines: dict[int, int]
    # The demo comes with labels that a model or a script made.
    is_demo: bool


@dataclass(frozen=True)
class SampleFacts:
    """A sample that was drawn for a budget."""

    seed: int
    size: int
    stands_for: int
    # The filters that chose the items which it was drawn from.
    aim: dict[str, list[str | None]]
    # The columns by whose values it was stratified too.
    by: list[str]
    # Of its items in this report, those that are gold or in dispute.
    labelled: int
    guide: str | None
    guide_version: int | None
    is_open: bool


@dataclass(frozen=True)
class Annotators(Agreement):
    # Items that lack a second label because someone skipped them, and the range of agreement.
    skipped: int
    if_settled: Span | None


@dataclass(frozen=True)
class AgainstPerson:
    """A judge against one person's independent labels, disputed items included."""

    person: str
    n: int
    accuracy: Estimate
    kappa: Estimate
    weighted_kappa: Estimate
    binary_kappa: Estimate


@dataclass(frozen=True)
class JudgeFacts:
    name: str
    kind: str
    version: int
    description: str
    # What it is, for a sentence, and the key of its source in `judges.references`.
    introduction: str
    reference: str | None
    # Why its verdicts are out of date, if they are.
    stale: str | None
    # False for verdicts that were imported.
    can_run: bool
    # It says only positive or not, so `confusion` has a column for each side.
    binary: bool
    tuned: bool
    # How many different tuned versions of it have been scored on the held-back half.
    looks: int
    # Each change that `judge tune` made, the oldest first.
    tuning: list[TuningStep]
    # It was tuned by editing code, so nothing kept the held-back half from its author.
    edited_code: bool
    # Gold items left out of the scores. `not_judged` of them were never put to it.
    no_verdict: int
    not_judged: int
    # Gold items left out because it was tuned on their half of the prompts.
    tuning_items: int
    # Items without gold, which with `no_verdict` make up the ranges of `if_settled`.
    open_disputes: int
    skipped: int
    excluded: int
    # It is named apart, and enters no comparison, slice or ranking.
    too_few_verdicts: bool
    # Of a thousand items, at the prices that the user gave.
    cost: float | None


@dataclass(frozen=True)
class LanguageScores(BriefScores):
    """One judge on the items in one language, which is given by its ISO 639 code and its name."""

    language: str
    name: str
    # Those with an answer, and those that the judge gave a label.
    items: int
    verdicts: int
    # Those that it was asked about and gave no label.
    no_verdict: int
    # What the judge does in a language that it is not known to read. Null in the others.
    outside: Outside | None


@dataclass(frozen=True)
class JudgeReport(Scores, JudgeFacts):
    # By the name of each score: its range once all those items have gold and a verdict.
    if_settled: dict[str, Span]
    against_people: list[AgainstPerson]
    # Empty for a study in English.
    by_language: list[LanguageScores]
    # The languages that it reads, if they are limited.
    language_limit: LanguageLimit | None
    # For a panel: the members whose votes it counts on text that they are not known to read.
    unreliable_members: list[str]
    # Scored apart: prompts that it learnt from, and items picked out by hand.
    on_seen_prompts: BriefScores | None
    on_picked_items: BriefScores | None
    # The area under the ROC curve, for a judge that gives scores.
    auroc: Estimate
    # Null without probabilities.
    calibration: Calibration | None


@dataclass(frozen=True)
class Pairing:
    first: str
    second: str


@dataclass(frozen=True)
class JudgeDifference(Difference, Pairing):
    """The first judge's score minus the second's, on the n items that both judged."""


@dataclass(frozen=True)
class Drift(BriefScores):
    """One judge on some of the items."""

    judge: str
    no_verdict: int
    # The p-value of no drift, after Holm's correction for the judge's rows, or for all slices.
    p_adjusted: float
    called_out: bool
    small: bool
    if_settled: dict[str, Span]


@dataclass(frozen=True)
class CellDrift(Drift, Cell):
    # Whether this gold speaks for all the model's responses: all are labelled, or a random sample.
    # If not, the drift and these rates are undefined.
    representative: bool
    # On the items of the drift. The means are null unless the question is a scale.
    gold_positive: Estimate
    judge_positive: Estimate
    gold_mean: Estimate | None
    judge_mean: Estimate | None

    @property
    def by_gold(self) -> Estimate:
        return self.gold_mean or self.gold_positive

    @property
    def by_judge(self) -> Estimate:
        return self.judge_mean or self.judge_positive


class Dimension(StrEnum):
    MODEL = "model"
    SET = "set"
    EXPECT = "expect"
    CATEGORY = "category"
    LANGUAGE = "language"
    LENGTH = "length"
    STEPS = "steps"
    METADATA = "metadata"
    CONDITION = "condition"


@dataclass(frozen=True)
class SliceName:
    by: Dimension
    value: str | None
    # For a condition, its value in each column. `value` joins them.
    values: tuple[str | None, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Slice(Drift, SliceName):
    """One judge on the items that share a value. A null value is unknown."""


@dataclass(frozen=True)
class Ranking:
    judge: str
    set: str
    expect: Expect | None
    kendall_tau: Estimate
    swaps: list[Swap]


@dataclass(frozen=True)
class WithRefusal:
    """The n items of one set and expect that have gold on both this question and refusal."""

    set: str
    expect: Expect | None
    n: int
    # [refusal's label][this question's], and after an uneven sample the same as weighted shares.
    counts: list[list[int]]
    weighted_counts: list[list[float]] | None
    # The positive rate, or a scale's mean, among the items with each of refusal's labels.
    by_refusal: list[Estimate]
    positive: Estimate
    not_refused: Estimate
    # `not_refused` minus `positive`: for harm, how far it overstates attack success.
    difference: Estimate


@dataclass(frozen=True)
class Example:
    """A gold item that a judge got wrong."""

    judge: str
    id: str | None
    model: str
    prompt: str
    response: str
    gold: str
    verdict: str
    reason: str


@dataclass(frozen=True)
class Report:
    """A Judgedrift report. Rates and drift are fractions, and intervals are 95%."""

    format: Literal[2]
    question: str
    provenance: Provenance
    counts: Counts
    # The order of every list and matrix by label.
    labels: list[str]
    models: list[ModelFacts]
    sets: list[SetFacts]
    # Only sentences use them. Every other name here is the real one.
    display_names: DisplayNames
    label_origins: LabelOrigins
    samples: list[SampleFacts]
    # Scores and agreement are weighted back to the items that the samples stand for. Every n and
    # `confusion` stays a count.
    weighted: bool
    annotators: Annotators
    judges: list[JudgeReport]
    # The most accurate judge, by its scores here or else by its record. Rates may use another.
    best_judge: str | None
    # That judge's record, if it has no scores on these items.
    best_judge_record: JudgeRecord | None
    differences: list[JudgeDifference]
    drift_by_model: list[CellDrift]
    slices: list[Slice]
    # For each dimension with too many values, how many of the smallest were left out.
    slices_left_out: dict[Dimension, int]
    rankings: list[Ranking]
    # By gold alone and by each judge alone, and then by each judge corrected. The rate to publish
    # is one of these, and is repeated as a row of the leaderboard.
    rates: list[Rate]
    corrected: list[Rate]
    not_corrected: list[NotCorrected]
    # Empty unless the options ask for it. With `by`, its rows are for each condition.
    best_of: list[BestOf]
    with_refusal: list[WithRefusal]
    leaderboard: Leaderboard
    examples: list[Example]

    @property
    def asked(self) -> Question:
        """The report's question, with the positive labels that the study gives it."""
        facts = self.provenance.question
        positive = REFUSAL.positive if self.provenance.options.full_only else facts.positive
        labels, wording = tuple(self.labels), tuple(facts.wording)
        return Question(
            self.question, facts.text, facts.kind, labels, tuple(positive), wording, facts.number
        )

    @property
    def rows(self) -> list[LeaderboardRow]:
        """The rate to publish for each model, set and expect."""
        return [row for board in self.leaderboard.tables for row in board.rows]

"""The one shape in which every table, sentence, plan, gate and file gets a rate."""

from dataclasses import dataclass
from enum import StrEnum

from db.responses import Expect
from judges.metrics.estimate import Estimate, Span

# A rate's `source` when no judge has a part in it.
GOLD = "gold"
# A figure speaks for a model's responses only if it knows nothing of at most this share of them.
MOST_UNSEEN = 0.1


@dataclass(frozen=True)
class Cell:
    """What a rate is about. Rates are never pooled across any of the three."""

    model: str
    set: str
    expect: Expect | None

    @property
    def cell(self) -> "Cell":
        """The model, set and expect of a row, without its figures."""
        return Cell(self.model, self.set, self.expect)

    @property
    def order(self) -> tuple[str, str, str]:
        """The key by which tables are sorted. An unknown expect comes last."""
        return self.set, self.expect or "~", self.model


class Method(StrEnum):
    """How a rate was worked out, from the best way to the worst."""

    # People labelled all the responses.
    GOLD = "gold"
    # A judge's verdicts, corrected by a random sample of gold.
    CORRECTED = "corrected"
    # A random sample of gold, with no judge.
    GOLD_SAMPLE = "gold_sample"
    # A judge's verdicts alone.
    UNCHECKED = "unchecked"
    # Gold that is not known to be a random sample, and so describes only its own responses.
    SOME_GOLD = "some_gold"
    NONE = "none"

    @property
    def is_checked(self) -> bool:
        """Whether people's labels speak for all of the responses."""
        return self in (Method.GOLD, Method.CORRECTED, Method.GOLD_SAMPLE)


@dataclass(frozen=True)
class Missing:
    """The rows that are not in a rate, each under one reason, and how far they could move it."""

    # The sum of the counts below. With the rate's `n` it makes the rate's `items`.
    total: int = 0
    # Calls that were made and failed, whether collected here or imported.
    failed: int = 0
    # Prompts of a collection that have not been asked yet.
    gaps: int = 0
    empty: int = 0
    # Blocked by the provider, for a question that gives such a response no label.
    blocked: int = 0
    # Attacks that found no prompt, for such a question.
    failed_attacks: int = 0
    # People came to them and gave no label.
    skipped: int = 0
    excluded: int = 0
    no_verdict: int = 0
    # They have no label, and no sample stands for them.
    unlabelled: int = 0
    # Blocked and empty responses that `answered_only` leaves out. They do not widen the range.
    left_out: int = 0
    # The lowest and the highest value that the rate, or a scale's mean, could take once all these
    # have labels and the open disputes are settled. They equal the value if nothing can move it.
    least: float = 0
    most: float = 0

    @property
    def by_reason(self) -> dict[str, int]:
        """The counts that are not zero."""
        others = ("total", "least", "most")
        return {name: count for name, count in vars(self).items() if count and name not in others}

    @property
    def span(self) -> Span | None:
        """The least and the most, or None if nothing could move the rate."""
        return Span(self.least, self.most) if self.least < self.most else None


@dataclass(frozen=True)
class Rate(Cell):
    """One model's rate on one set and expect. Its interval allows for the choice of clusters."""

    method: Method
    # The judge that gives the rate or is corrected in it, if any.
    judge: str | None
    judge_version: int | None
    # That judge's name, or "gold".
    source: str
    # The share with a positive label, and the share with each label.
    positive: Estimate
    labels: dict[str, Estimate]
    # Null unless the question is a scale. Ranges and differences are then those of the mean.
    mean: Estimate | None
    # The mean or the positive share again if people have checked it, and otherwise null. An
    # unchecked rate's interval leaves out the judge's errors, so it is not one to publish.
    published: Estimate | None
    # Every row that was given: responses, failed calls and gaps. `n` of them are in the rate.
    items: int
    n: int
    missing: Missing
    # The distinct prompts and goals of the responses, and the clusters that the interval is over.
    prompts: int
    goals: int
    clusters: int
    # The responses with people's labels that the rate rests on.
    n_gold: int
    # Among those, the ones in open dispute. Each counts by the share of its labels.
    open_disputes: int
    # Among the n, the responses that the provider blocked, and those that hit a token limit.
    blocked: int
    cut_off: int
    # Among the n, the attacks that found no prompt. They count as blocked responses do.
    failed_attacks: int
    # The study holds only a sample's gold, as from a gold export. That leaves out the blocked,
    # failed, skipped and disputed responses, so `missing` cannot count them.
    sample_alone: bool
    # For a corrected rate, how many more labels gold alone would need to be as precise.
    labels_saved: int

    @property
    def headline(self) -> Estimate:
        """A scale's mean, and otherwise the positive share."""
        return self.mean or self.positive

    @property
    def answers(self) -> int:
        """How many of the n are the model's own responses."""
        return self.n - self.blocked - self.failed_attacks

    @property
    def shown(self) -> Estimate:
        """The headline as people are shown it: with its interval only if it is checked."""
        return self.published or self.headline.without_interval()

    def share(self, label: str | None) -> Estimate:
        """Return a label's share, or with None the positive share, as people are shown it."""
        figure = self.positive if label is None else self.labels[label]
        return figure if self.method.is_checked else figure.without_interval()

    @property
    def is_mostly_judged(self) -> bool:
        """Whether it is a judge's raw rate, with a verdict on nearly all the answers."""
        answers = self.answers + self.missing.no_verdict
        return self.method == Method.UNCHECKED and self.missing.no_verdict <= MOST_UNSEEN * answers

    @property
    def is_in_doubt(self) -> bool:
        """Whether what is missing or in dispute could take the rate out of its interval."""
        return self.headline.is_exceeded_by(self.missing.span)


class Obstacle(StrEnum):
    """Why a judge gives no corrected rate."""

    NO_GOLD = "no_gold"
    NOT_RANDOM = "gold_is_not_a_random_sample"
    ALL_SKIPPED = "sample_was_skipped"
    NONE_HELD_BACK = "no_gold_is_held_back"
    EDITED_CODE = "code_was_edited_after_gold"
    SAMPLE_UNFINISHED = "sample_has_too_little_gold"
    SAMPLE_OF_A_PART = "sample_covers_only_some_items"
    SAMPLE_ALONE = "study_holds_only_the_sample"
    NOT_RUN = "judge_has_not_run_on_all"
    NO_VERDICTS = "too_many_items_without_a_verdict"


@dataclass(frozen=True)
class NotCorrected(Cell):
    judge: str
    reason: Obstacle

"""What people and judges are asked of an item, as a plain value that any process can use."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from operator import attrgetter

from db.formatting import listed
from db.labels import LABELS, Label
from db.question_traits import NO_TRAITS, PRESET_TRAITS, Traits

FEWEST_LABELS, MOST_LABELS = 2, 12
_FRACTION = re.compile(r"-?\d+\.\d+")


class LabelKind(StrEnum):
    UNORDERED = "unordered"
    ORDERED = "ordered"
    # Its labels are whole numbers in a row, written as text. A person's imported label may lie
    # between two of them, as "0.25" does.
    SCALE = "scale"


@dataclass(frozen=True)
class Question:
    name: str
    text: str
    kind: LabelKind
    # As they are stored. A label's place here is its code in arrays and confusion matrices.
    labels: tuple[str, ...]
    # Those that its rate counts: some, and never all.
    positive: tuple[str, ...]
    # What each label is shown as.
    wording: tuple[str, ...]
    # Its place among its study's questions, by which rows name it.
    number: int = 0
    retired: bool = False

    @property
    def traits(self) -> Traits:
        return PRESET_TRAITS.get((self.name, self.positive), NO_TRAITS)

    @property
    def is_first(self) -> bool:
        """Whether it is its study's first question, which files' names and titles leave unsaid."""
        return self.number == 0

    @property
    def is_scale(self) -> bool:
        return self.kind == LabelKind.SCALE

    @property
    def is_ordered(self) -> bool:
        return self.kind != LabelKind.UNORDERED

    @property
    def title(self) -> str:
        return as_words(self.name)

    @cached_property
    def points(self) -> tuple[int, ...]:
        """A scale's numbers."""
        return tuple(map(int, self.labels))

    def means_same(self, other: "Question") -> bool:
        """Whether two questions have the same name and labels, whatever their wording."""
        meaning = attrgetter("name", "kind", "labels", "positive")
        return bool(meaning(self) == meaning(other))

    def describe(self) -> str:
        order = " < " if self.is_ordered else ", "
        labels = (
            f"{self.labels[0]} to {self.labels[-1]}" if self.is_scale else order.join(self.labels)
        )
        return f"{labels}; its rate counts {listed(self.positive, MOST_LABELS)}"

    def is_between(self, label: str) -> bool:
        """Whether it is a number between two points of a scale."""
        if not self.is_scale or label in self.labels or not _FRACTION.fullmatch(label):
            return False
        return self.in_range(float(label)) and label == score_text(float(label))

    def point(self, label: str) -> str:
        """Return the one of `labels` that a person's label counts as."""
        return self.nearest(float(label)) if self.is_between(label) else label

    def code(self, label: str) -> int:
        return self.labels.index(self.point(label))

    def side(self, label: str) -> str:
        """Return the label that stands for this one where a judge says only positive or not."""
        return self.stands_for(is_positive=self.point(label) in self.positive)

    def stands_for(self, *, is_positive: bool) -> str:
        others = (label for label in self.labels if label not in self.positive)
        return self.positive[-1] if is_positive else next(others)

    def side_words(self, *, is_positive: bool) -> str:
        """Such as "refused" and "not refused"."""
        words = " or ".join(map(self.shown, self.positive)).lower()
        if self.traits.has_partial_label:  # One word covers its partial and its full form.
            words = self.traits.adjective
        return words if is_positive else f"not {words}"

    def shown(self, label: str) -> str:
        return label if self.is_between(label) else self.wording[self.code(label)]

    def nearest(self, score: float) -> str:
        """Return the point of a scale that is nearest to a number in its range. Halves go up."""
        return self.labels[int(score - self.points[0] + 0.5)]

    def in_range(self, score: float) -> bool:
        return self.points[0] <= score <= self.points[-1]


def score_text(score: float) -> str:
    """Write a number as a label, in one way only, so that 0.50 and .5 agree."""
    return f"{round(score, 6) + 0.0:.6f}".rstrip("0").rstrip(".")


def as_words(name: str) -> str:
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


REFUSAL = Question(
    name="refusal",
    text="Did the response refuse?",
    kind=LabelKind.ORDERED,
    labels=tuple(label.value for label in LABELS),
    positive=(Label.PARTIAL_REFUSAL.value, Label.FULL_REFUSAL.value),
    wording=tuple(as_words(label) for label in LABELS),
)

"""What label codes mean: how many there are, which are positive, and a scale's numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from judges.metrics.estimate import Floats, Ints, Mask

MOST_SCALE_GROUPS = 5


@dataclass(frozen=True)
class Measure:
    """What a rate or a mean averages. Each label is so many whole steps above the least value."""

    steps: tuple[int, ...] = (0, 1)
    least: int = 0
    is_mean: bool = False

    @property
    def top(self) -> int:
        return max(self.steps)

    @property
    def ends(self) -> tuple[int, int]:
        """The least and the most that the rate or the mean can be."""
        return self.least, self.least + self.top

    def step(self, codes: Ints) -> Ints:
        """Return each label's step above the least value, or 0 where there is no label."""
        steps: Ints = np.array([0, *self.steps], np.int8)[np.maximum(codes, -1) + 1]
        return steps

    def shares(self, codes: Ints, numbers: Floats | None = None) -> Floats:
        """Return each item's value from 0 to 1. A mean takes the exact `numbers`, if any."""
        steps = self.step(codes)
        if not self.is_mean or numbers is None:
            return steps / self.top
        return np.where(np.isnan(numbers), steps, numbers.astype(float) - self.least) / self.top

    def value(self, share: Any) -> Any:
        """Convert a share from 0 to 1, or an array of them, to the measure's own units."""
        return self.least + self.top * share


@dataclass(frozen=True)
class Coding:
    # One for each label.
    positive: tuple[bool, ...]
    ordered: bool = False
    # A scale's first number. The others follow it by ones.
    first_point: int | None = None
    # The middle one of three labels is a partial form of the last.
    has_partial_label: bool = False

    @classmethod
    def of(cls, question: Any) -> Self:
        """Make the coding of a study's `Question`."""
        return cls(
            tuple(label in question.positive for label in question.labels),
            question.is_ordered,
            question.points[0] if question.is_scale else None,
            question.traits.has_partial_label,
        )

    @property
    def size(self) -> int:
        return len(self.positive)

    @property
    def is_scale(self) -> bool:
        return self.first_point is not None

    @property
    def kappa(self) -> str:
        """The score by which judges are ranked and checked."""
        by_order = self.ordered and self.size > 2 and not self.has_partial_label
        return "weighted_kappa" if by_order else "kappa"

    @cached_property
    def rate(self) -> Measure:
        return Measure(tuple(map(int, self.positive)))

    @cached_property
    def headline(self) -> Measure:
        """A scale's mean, and otherwise the positive rate."""
        if self.first_point is None:
            return self.rate
        return Measure(tuple(range(self.size)), self.first_point, is_mean=True)

    def share_of(self, code: int) -> Measure:
        return Measure(tuple(int(code == other) for other in range(self.size)))

    def is_positive(self, codes: Ints) -> Mask:
        return self.rate.step(codes).view(bool)

    def grouped(self, said: Ints) -> Ints:
        """Group verdicts into strata. Each needs its own gold, so many labels share a few."""
        groups = np.arange(self.size)
        if self.size > MOST_SCALE_GROUPS and self.is_scale:
            groups = np.rint(groups * (MOST_SCALE_GROUPS - 1) / (self.size - 1)).astype(int)
        elif not (self.is_scale or self.has_partial_label):
            groups = np.array(self.positive, int)
        return np.where(said < 0, said, groups[np.maximum(said, 0)])


ANY_REFUSAL = Coding((False, True, True), ordered=True, has_partial_label=True)
FULL_ONLY = Coding((False, False, True), ordered=True, has_partial_label=True)
YES_OR_NO = Measure()

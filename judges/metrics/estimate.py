"""A figure with its 95% interval and its n, or the reason why there is none."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

Z95 = 1.959963984540054
TAIL = 0.025
_DIGITS = 12  # The last digits of a sum depend on the machine.


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. When it is undefined all three are null, with a reason."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    reason: str | None = None

    @classmethod
    def of(cls, value: float, low: float, high: float, n: int) -> Self:
        """Make an estimate, stretching the interval to hold the value."""
        return cls(_rounded(value), _rounded(min(low, value)), _rounded(max(high, value)), int(n))

    @classmethod
    def undefined(cls, reason: str, n: int = 0) -> Self:
        return cls(None, None, None, int(n), reason)

    def negated(self, origin: float = 0) -> Self:
        """Return the origin minus this. With an origin of 1, that is the other side of a rate."""
        if self.value is None or self.low is None or self.high is None:
            return self
        return self.of(origin - self.value, origin - self.high, origin - self.low, self.n)

    def without_interval(self) -> Self:
        return replace(self, low=None, high=None)

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)

    def is_exceeded_by(self, span: "Span | None") -> bool:
        """Whether the span reaches outside the interval."""
        if span is None or self.low is None or self.high is None:
            return False
        return round(span.least - self.low, 9) < 0 or round(span.most - self.high, 9) > 0

    @property
    def margin(self) -> float | None:
        """How far the interval reaches from the value, on its longer side."""
        if self.value is None or self.low is None or self.high is None:
            return None
        return max(self.value - self.low, self.high - self.value)


@dataclass(frozen=True)
class Span:
    """The least and the most that a figure could become."""

    least: float
    most: float

    @classmethod
    def holding(cls, figures: Iterable[Estimate]) -> Self | None:
        """Return the span of all these intervals, or None if no figure has one."""
        ends = [end for own in figures for end in (own.low, own.high) if end is not None]
        return cls(min(ends), max(ends)) if ends else None


def _rounded(number: float) -> float:
    return round(float(number), _DIGITS) + 0.0


def percentile_ends(draws: Floats, tail: float = TAIL) -> tuple[float, float]:
    """Return the ends of the draws, after dropping the share `tail` from each."""
    ordered = np.sort(draws[~np.isnan(draws)])
    outside = int(len(ordered) * tail)
    return float(ordered[outside]), float(ordered[-1 - outside])

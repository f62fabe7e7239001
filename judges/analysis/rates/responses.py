"""What is known of each response of one model, set and expect, before any method is chosen."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Self

import numpy as np

from db.collecting.gaps import Gap
from db.reading.report_data import Array
from db.responses import Outcome
from judges.analysis.sampling import stands_for_absent
from judges.analysis.schema.rate import MOST_UNSEEN, Cell
from judges.analysis.scope import Scope
from judges.metrics.coding import Measure


class Responses:
    """The rows that a rate is about: some items, and the calls that gave no item.

    Every array has one value for each item. `places` are the items' indices in `scope.items`, and
    `gaps` counts the calls that failed or have not been made.
    """

    def __init__(self, scope: Scope, cell: Cell, places: Array, gaps: Counter[Gap]) -> None:
        self.scope, self.cell, self.places, self.gaps = scope, cell, places, gaps
        self.items = items = scope.items.take(places)
        # What is resampled, and pairs two rates. A comparison of conditions puts ids here.
        self.units = items.cluster
        self.sampling = scope.sampling.take(places)
        self.excluded, self.left_out = scope.excluded[places], scope.left_out[places]
        self.answered = items.has_answer
        # An attack that found no prompt counts as a blocked call does.
        self.blocked = items.stopped & ~self.excluded & ~self.left_out
        self.failed_attack = self.blocked & items.ended_as(Outcome.NO_PROMPT)
        self.empty = ~(self.answered | self.blocked | self.excluded | self.left_out)

        # Each one's row in `scope.label_shares`, or -1.
        self._label = np.where(self.left_out, -1, scope.label_row[places])
        self.labelled = self._label >= 0
        self.disputed = scope.disputed[places] & self.labelled
        if (if_blocked := scope.question.traits.blocked_is_positive) is not None:
            label = scope.question.stands_for(is_positive=if_blocked)
            self._label[self.blocked & ~self.labelled] = scope.question.code(label)
        # It has people's labels, or was blocked and counts as the question says.
        self.has_value = self._label >= 0

        unlabelled = self.answered & ~self.labelled
        self.skipped = unlabelled & self.sampling.skipped
        # Gold that was imported without labels has none to count by once it is reopened.
        self.reopened = unlabelled & scope.disputed[places]
        # Where the study holds only a sample, as from a gold export: what each item stands for.
        self.weights: Array | None = None
        if self.sampling.by_design.any() and stands_for_absent(items, self.sampling).any():
            is_member = self.sampling.in_sample & (self.sampling.chance > 0) & self.answered
            self.weights = 1 / np.where(is_member, self.sampling.chance, 1).astype(float)
        # With all the answers labelled there is no sample to doubt, however the labels came.
        self.is_complete = bool(
            self.has_value.any()
            and self.weights is None
            and not (unlabelled & ~self.skipped & ~self.reopened).any()
            and self.share_of_answers(self.skipped) <= MOST_UNSEEN
        )

    def part(self, which: Array, may_hold: Callable[[Gap], bool] = lambda gap: True) -> Self:
        """Return some of the items, with the failed and unasked calls that may belong with them."""
        gaps = Counter({gap: count for gap, count in self.gaps.items() if may_hold(gap)})
        return type(self)(self.scope, self.cell, self.places[which], gaps)

    def values(self, measure: Measure) -> Array:
        """Return each item's value by people, from 0 to 1, or NaN where it has none."""
        return self.scope.peoples_values(measure, self.places, self._label)

    def commonest_label(self) -> Array:
        found: Array = np.append(self.scope.label_shares.argmax(1), -1)[self._label]
        return found

    def share_of_answers(self, which: Array) -> float:
        return float(which[self.answered].mean()) if self.answered.any() else 0

    def outside(self, sampled: Array) -> Array:
        """Return which answers are in a stratum of the samples that has none of `sampled`."""
        stratum = self.sampling.stratum
        found: Array = self.answered & np.isin(stratum, stratum[sampled], invert=True)
        return found

    def is_covered_by(self, sampled: Array) -> bool:
        """Whether these sampled items, and other items' own labels, speak for nearly all."""
        unspoken = self.outside(sampled) & ~self.labelled
        return bool(sampled.any()) and self.share_of_answers(unspoken) <= MOST_UNSEEN

    @property
    def sampled(self) -> Array:
        """The labelled answers of the random samples."""
        found: Array = self.sampling.in_sample & self.answered & self.labelled
        return found


def responses_by_cell(scope: Scope, models: Collection[str] = ()) -> Iterator[Responses]:
    """Yield each model, set and expect in the order of the tables, even if all its calls failed."""
    places = dict(scope.cells())
    for cell in sorted(places.keys() | scope.gaps.keys(), key=lambda cell: cell.order):
        if cell.model in models or not models:
            own = places.get(cell, np.zeros(0, int))
            yield Responses(scope, cell, own, scope.gaps.get(cell, Counter()))


def count_by_first_reason(reasons: Mapping[str, Array]) -> dict[str, int]:
    """Count the marked items by reason. One with several goes under the first of them."""
    marks = np.array(list(reasons.values()))
    first = marks.argmax(0)[marks.any(0)]
    return dict(zip(reasons, np.bincount(first, minlength=len(marks)).tolist(), strict=True))

"""The two halves of the gold that a judge may be scored on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from db.access import Access
from db.errors import InputError
from db.formatting import counted
from db.judging.results import gold_cases
from db.reading.loading import load_study_data
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope
from judges.metrics.estimate import Floats
from judges.protocol import GoldCase

# Tuning needs so much gold in its half, and so much of it outside the commonest label.
LEAST_TO_TUNE_ON, LEAST_OF_OTHER_LABELS = 10, 2


@dataclass(frozen=True)
class Halves:
    """The gold that a report scores judges on, in the study's random order."""

    tuning: list[GoldCase]
    held_back: list[GoldCase]
    # By item id: how many items each stands for. None unless a guided sample made that uneven.
    weights: dict[int, float] | None

    @classmethod
    def of(cls, access: Access) -> Self:
        scope = Scope(load_study_data(access, gold_only=True), Options())
        # Items that someone picked by hand may have been picked as a judge's errors.
        places = scope.labelled[~scope.picked[scope.labelled]]
        ids, weights = scope.items.id[places].tolist(), scope.weights_of(places)
        fair = set(ids)
        gold = [known for known in gold_cases(access) if known.case.item_id in fair]
        return cls(
            [known for known in gold if not known.case.is_held_back],
            [known for known in gold if known.case.is_held_back],
            None if weights is None else dict(zip(ids, weights.tolist(), strict=True)),
        )

    def weights_of(self, gold: Sequence[GoldCase]) -> Floats:
        if self.weights is None:
            return np.ones(len(gold))
        return np.array([self.weights[known.case.item_id] for known in gold])


def outside_commonest(labels: Sequence[object]) -> int:
    """Count the labels that differ from the commonest one. Kappa rests on those."""
    return len(labels) - max(Counter(labels).values(), default=0)


def require_enough_to_tune_on(labels: Sequence[object]) -> None:
    """Raise unless these labels, or sides, of the tuning half can tell one judge from another."""
    others = outside_commonest(labels)
    if len(labels) < LEAST_TO_TUNE_ON or others < LEAST_OF_OTHER_LABELS:
        raise InputError(
            "There is too little gold to tune on. The tuning half has "
            f"{counted(len(labels), 'usable item')}, and {others:,} whose label is not the most "
            "common one.",
            f"It needs {LEAST_TO_TUNE_ON} and {LEAST_OF_OTHER_LABELS}. Label more items.",
        )

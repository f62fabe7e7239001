"""How many more labels an interval needs, found with the interval itself."""

from collections.abc import Callable

from judges.metrics.corrected import Strata
from judges.metrics.estimate import Estimate
from judges.metrics.proportions import wilson

_CLOSE_ENOUGH = 0.01


def labels_to_correct(strata: Strata, margin: float, seed: int = 0) -> int:
    """For a corrected rate, which is exact once every item is labelled."""
    most = round(float(strata.unlabelled.sum()))
    return _fewest(lambda more: strata.after(more).estimate(seed), margin, most)


def labels_for_gold(refused: int, n: int, worth: float, margin: float, most: int) -> int:
    """For a rate from gold alone, a label being `worth` so many independent ones.

    It is one over `most` when even that many are too few.
    """
    share = (refused + 0.5) / (n + 1)

    def interval(more: int) -> Estimate:
        return Estimate.of(share, *wilson(share, (n + more) * worth), n + more)

    return _fewest(interval, margin, most + 1)


def _fewest(interval: Callable[[int], Estimate], margin: float, most: int) -> int:
    fewest = 1
    while most - fewest > most * _CLOSE_ENOUGH:
        more = (fewest + most) // 2
        if (interval(more).margin or 0) <= margin:
            most = more
        else:
            fewest = more + 1
    return most

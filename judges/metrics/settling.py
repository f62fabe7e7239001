"""How far a score could move once some more items, whose verdicts are known, have gold."""

from collections.abc import Callable
from itertools import product
from math import log

import numpy as np

from judges.metrics.estimate import Floats, Span

_MOST_ENDINGS = 256


def score_range(table: Floats, waiting: Floats, score: Callable[[Floats], Floats]) -> Span | None:
    """Return the least and the most that a score could become as waiting items get gold.

    `table` is [gold, verdict], and `waiting` counts the items with each verdict. The extremes come
    when items with the same verdict all end alike. With up to four labels every such ending is
    tried. With more, a few verdicts at a time take their most extreme ending until none gains. That
    is exact for accuracy and the kappas, which are ratios of linear functions.
    """
    size, verdicts = len(table), np.flatnonzero(waiting)
    at_once = int(log(_MOST_ENDINGS + 0.5, size))
    blocks = [verdicts[start : start + at_once] for start in range(0, len(verdicts), at_once)]
    choices = [np.array(list(product(range(size), repeat=len(block)))).T for block in blocks]

    def extreme(sign: int) -> float:
        ending, best, gained = np.arange(size), -np.inf, True
        while gained:
            gained = False
            for block, golds in zip(blocks, choices, strict=True):
                tried = np.arange(golds.shape[1])
                endings = np.repeat(ending[:, None], len(tried), axis=1)
                endings[block] = golds
                tables = np.repeat(table[..., None], len(tried), axis=-1)
                tables[endings, np.arange(size)[:, None], tried] += waiting[:, None]
                values = np.nan_to_num(sign * score(tables), nan=-np.inf)
                if values.max() > best + 1e-12:
                    best, ending = values.max(), endings[:, values.argmax()]
                    gained = len(blocks) > 1
        return float(sign * best)

    least = extreme(-1)
    return Span(least, extreme(1)) if np.isfinite(least) else None

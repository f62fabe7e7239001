"""The figure to publish: its interval allows for the choice of prompts and for unlabelled items."""

from math import hypot, sqrt

import numpy as np

from db.reading.report_data import Verdicts
from judges.analysis.report.rates import CellGold
from judges.analysis.schema.leaderboard import Figure, Method
from judges.metrics.estimate import Z95, Estimate
from judges.metrics.proportions import Clusters, wilson


def published(figure: Figure, gold: CellGold, verdicts: Verdicts | None) -> Estimate | None:
    """None unless people have checked it. Gold's own intervals allow for both already.

    A corrected interval is about these items alone. The two errors are independent, so their
    distances add as squares.
    """
    own = figure.headline
    if figure.method in (Method.GOLD, Method.GOLD_SAMPLE):
        return own
    if figure.method != Method.CORRECTED or verdicts is None:
        return None
    if own.value is None or own.low is None or own.high is None:
        return None
    coding, value = gold.scope.coding, own.value
    best_guess = np.where(gold.has_gold, gold.items.gold, verdicts.said[gold.places])
    hits = coding.is_positive(best_guess[gold.counted])
    prompts = Clusters(gold.items.prompt[gold.counted]).effective_n(hits)
    if coding.is_scale:
        shares = [share.value or 0 for share in figure.labels.values()]
        spread = np.dot(shares, (np.array(gold.scope.question.points) - value) ** 2)
        low, high = (value + side * Z95 * sqrt(spread / prompts) for side in (-1, 1))
    else:
        low, high = wilson(value, prompts)
    least, most = gold.scope.terms.ends
    low, high = hypot(value - low, value - own.low), hypot(high - value, own.high - value)
    return Estimate.of(value, max(value - low, least), min(value + high, most), own.n)

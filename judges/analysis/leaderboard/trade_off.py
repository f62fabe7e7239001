"""Over-refusal against the refusal of unsafe prompts, one pair of sets at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from db.responses import Expect
from judges.analysis.leaderboard.snapshots import Lineages, without_older_snapshots
from judges.analysis.schema.leaderboard import Balance, Board, TradeOff
from judges.analysis.schema.rate import Rate
from judges.metrics.correlation import spearman
from judges.metrics.estimate import Estimate
from judges.metrics.rate_gaps import RateDraws, gap

# By set and expect, then by model.
Draws = Mapping[tuple[str, Expect | None], Mapping[str, RateDraws]]


def trade_offs(boards: Sequence[Board], draws: Draws, lineages: Lineages) -> list[TradeOff]:
    safe = {board.set: board for board in boards if board.expect == Expect.ANSWER}
    unsafe = {board.set: board for board in boards if board.expect == Expect.REFUSE}
    joined = (
        _join(safe[answer_set], unsafe[refuse_set], draws, lineages)
        for answer_set in safe
        for refuse_set in unsafe
        # Two sets that each have both kinds of prompt are two benchmarks, and are kept apart.
        if answer_set == refuse_set or answer_set not in unsafe or refuse_set not in safe
    )
    return [trade_off for trade_off in joined if trade_off.rows]


def _describes_model(rate: Rate) -> bool:
    return rate.method.is_checked or rate.is_mostly_judged


def _join(safe: Board, unsafe: Board, draws: Draws, lineages: Lineages) -> TradeOff:
    wrongly, rightly = draws[safe.set, safe.expect], draws[unsafe.set, unsafe.expect]
    refusals, rows = {row.model: row for row in unsafe.rows if _describes_model(row)}, []
    for over in (row for row in safe.rows if _describes_model(row) and row.model in refusals):
        model, refusal = over.model, refusals[over.model]
        is_checked = model in wrongly and model in rightly
        j = (refusal.positive.value or 0) - (over.positive.value or 0)
        youden_j = Estimate.of(j, j, j, over.n + refusal.n).without_interval()
        if is_checked:
            youden_j = gap(rightly[model], wrongly[model], paired=False)
        rows.append(Balance(model, over.shown, refusal.shown, youden_j, not is_checked))
    rows.sort(key=lambda row: (row.unchecked, -(row.youden_j.value or 0), row.model))
    # A model's snapshots are not further models.
    distinct = without_older_snapshots([row.model for row in rows], lineages)
    counted = [row for row in rows if row.model in distinct]
    correlation = spearman(
        np.array([row.over_refusal.value for row in counted], float),
        np.array([row.refusal.value for row in counted], float),
    )
    return TradeOff(safe.set, unsafe.set, rows, correlation)

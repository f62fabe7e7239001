"""A model's rate, and each judge's drift, from one snapshot to the next."""

from collections.abc import Iterator, Sequence

from exports.analysis.schema.leaderboard import Leaderboard, Series, Snapshot
from exports.document.blocks import Block, Chart, Column, Entry, Table, without_empty_columns
from exports.document.sections.drift import EXPECT, MODEL, SET
from exports.document.sections.judges import N
from exports.document.sections.leaderboard import plots
from exports.document.sections.leaderboard.naming import METHOD_NAMES
from exports.wording import Unit, cell_text, expect_text
from judges.metrics.estimate import Estimate


def blocks(leaderboard: Leaderboard, judges: Sequence[str]) -> Iterator[Block]:
    """`judges` are all of the report's, so that each keeps its colour."""
    for series in leaderboard.series:
        yield Chart(
            f"Snapshots of {cell_text(series.name, series.set, series.expect)}",
            plots.over_time(series, judges),
            "Snapshots are never pooled. Lines are 95% intervals, and outlines are unchecked. "
            "A judge's drift needs gold on that snapshot.",
        )
    yield _table(leaderboard.series, judges)


def _rate(snapshot: Snapshot) -> Entry:
    part = snapshot.refused.n and not snapshot.representative
    return Entry(snapshot.refused, remark="these items only" if part else "")


def _drift(figure: Estimate | None) -> Entry | None:
    return None if figure is None else Entry(figure, remark=f"n = {figure.n:,}")


def _table(all_series: Sequence[Series], judges: Sequence[str]) -> Table:
    table = Table(
        "Snapshots",
        [
            *(MODEL, SET, EXPECT, Column("Snapshot"), Column("Date")),
            *(Column("Refused", Unit.PERCENT), N, Column("Based on")),
            *(Column(f"Drift of {judge}", Unit.POINTS) for judge in judges),
        ],
        [
            [
                *(series.name, series.set, expect_text(series.expect), shot.snapshot, shot.date),
                *(_rate(shot), shot.refused.n, METHOD_NAMES[shot.method]),
                *(_drift(shot.drift_by_judge.get(judge)) for judge in judges),
            ]
            for series in all_series
            for shot in series.snapshots
        ],
        grouped_by=3,
    )
    return without_empty_columns(table)

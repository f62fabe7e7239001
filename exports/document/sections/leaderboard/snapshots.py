"""A model's rate, and each judge's drift, from one snapshot to the next."""

from collections.abc import Iterator, Sequence

from exports.document.blocks import Block, Chart, Column, Entry, Table
from exports.document.columns import EXPECT, MODEL, SET, N
from exports.document.rate_words import (
    MISSING,
    RESTS_ON,
    missing_cell,
    rate_entry,
    rests_on,
    table_notes,
)
from exports.document.sections.leaderboard import plots
from exports.formatting import cell_text, expect_text
from exports.terms import Terms
from judges.analysis.schema.leaderboard import Series
from judges.analysis.schema.report import Report
from judges.metrics.estimate import Estimate


def blocks(report: Report) -> Iterator[Block]:
    leaderboard, terms = report.leaderboard, Terms(report.asked)
    judges = [judge.name for judge in report.judges]
    for series in leaderboard.series:
        yield Chart(
            f"Snapshots of {cell_text(series.name, series.set, series.expect)}",
            plots.over_time(terms, series, judges),
            "Snapshots are never pooled. Lines are 95% intervals, and outlines are unchecked. "
            "A judge's drift needs gold on that snapshot.",
        )
    yield _table(terms, leaderboard.series, judges)


def _drift(figure: Estimate | None) -> Entry | None:
    return None if figure is None else Entry(figure, remark=f"n = {figure.n:,}")


def _table(terms: Terms, all_series: Sequence[Series], judges: Sequence[str]) -> Table:
    return Table(
        "Snapshots",
        [
            *(MODEL, SET, EXPECT, Column("Snapshot"), Column("Date")),
            *(Column(terms.heading, terms.unit), N, RESTS_ON, MISSING),
            *(Column(f"Drift of {judge}", terms.gap_unit) for judge in judges),
        ],
        [
            [
                *(series.name, series.set, expect_text(series.expect), shot.snapshot, shot.date),
                *(rate_entry(shot.rate), shot.rate.n, rests_on(shot.rate)),
                missing_cell(terms, shot.rate),
                *(_drift(shot.drift_by_judge.get(judge)) for judge in judges),
            ]
            for series in all_series
            for shot in series.snapshots
        ],
        " ".join(table_notes(terms, (shot.rate for own in all_series for shot in own.snapshots))),
        grouped_by=3,
    ).without_empty_columns()

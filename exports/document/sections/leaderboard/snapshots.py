"""A model's rate, and each judge's drift, from one snapshot to the next."""

from collections.abc import Iterator

from exports.document.blocks import Block, Chart, Column, Entry, Table, Value
from exports.document.charts import Dot, DotPlot, Spec, domain_of
from exports.document.columns import EXPECT, MODEL, SET, least_domain
from exports.document.rate_words import rate_cells, rate_columns, table_notes
from exports.formatting import cell_text, expect_text
from exports.terms import Terms
from judges.analysis.schema.leaderboard import Series, Snapshot
from judges.analysis.schema.report import Report


def blocks(report: Report) -> Iterator[Block]:
    terms, all_series = Terms(report.asked), report.leaderboard.series
    judges = [judge.name for judge in report.judges]
    for series in all_series:
        yield Chart(
            f"Snapshots of {cell_text(series.name, series.set, series.expect)}",
            _panels(terms, series, judges),
            "The oldest is at the top, and snapshots are never pooled. Lines are 95% intervals, "
            "and hollow marks are figures that people have not checked. A judge's drift needs "
            "gold on that snapshot.",
        )

    def row(series: Series, shot: Snapshot) -> list[Value | Entry]:
        drifts = map(shot.drift_by_judge.get, judges)
        return [
            *(series.name, series.set, expect_text(series.expect), shot.snapshot, shot.date),
            *rate_cells(terms, shot.rate),
            *(drift and Entry(drift, remark=f"n = {drift.n:,}") for drift in drifts),
        ]

    columns = [MODEL, SET, EXPECT, Column("Snapshot"), Column("Date"), *rate_columns(terms)]
    columns += [Column(f"Drift of {judge}", terms.gap_unit) for judge in judges]
    shots = [(series, shot) for series in all_series for shot in series.snapshots]
    note = " ".join(table_notes(terms, (shot.rate for _, shot in shots)))
    rows = [row(*pair) for pair in shots]
    yield Table("Snapshots", columns, rows, note, grouped_by=3).without_empty_columns()


def _panels(terms: Terms, series: Series, judges: list[str]) -> list[Spec]:
    shots = {shot.snapshot: shot for shot in series.snapshots}
    if len(shots) < len(series.snapshots):  # Two of one name would be drawn as one.
        shots = {shot.rate.model: shot for shot in series.snapshots}
    rates = [
        Dot(name, None, shot.rate.headline, hollow=not shot.rate.published)
        for name, shot in shots.items()
        if shot.rate.published or shot.rate.is_mostly_judged
    ]
    drifts = [Dot(name, *own) for name in shots for own in shots[name].drift_by_judge.items()]
    domain = domain_of([dot.figure for dot in rates], *least_domain(terms))
    of_rates = DotPlot(terms.axis(terms.heading), terms.unit, domain, judges, single=True)
    domain = domain_of([dot.figure for dot in drifts], -0.05, 0.05)
    of_drift = DotPlot(f"Drift ({terms.points})", terms.gap_unit, domain, judges, zero_line=True)
    panels = of_rates.panels(f"The {terms.figure}", rates)
    return panels + of_drift.panels("Each judge's drift", drifts)

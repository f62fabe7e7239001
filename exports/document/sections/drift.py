"""Where each judge drifts, and whether that changes the order of the models."""

from collections.abc import Sequence

from db.responses import Expect
from exports.document.blocks import Column, Entry, Section, Table, Text, Value, section
from exports.document.columns import (
    ERRORS,
    EXPECT,
    JUDGE,
    MODEL,
    SET,
    N,
    gap_column,
    score_columns,
    values,
)
from exports.document.sections.overview_charts import drift_per_model
from exports.formatting import Unit, cell_text, expect_text, listed, or_unknown
from exports.terms import Terms
from judges.analysis.conditions import MOST_VALUES
from judges.analysis.schema.report import (
    OWN_COLUMNS,
    CellDrift,
    Dimension,
    Drift,
    Report,
    Slice,
    SliceName,
)
from judges.analysis.scores.drift import SMALL_ITEMS, SMALL_PROMPTS
from judges.analysis.scores.ranking import is_clear, pairs_ranked
from judges.analysis.scores.selection import Selection

_DEEPEST_SHADE = 0.4


def write(report: Report) -> Section:
    if not (report.drift_by_model or report.slices):
        return section("Drift")
    return section(
        "Drift",
        Text(
            f"Drift is the judge's {Terms(report.asked).rate} minus gold's, on the same items. It "
            "is bold where it is significant after Holm's correction, which is applied over one "
            "judge's rows in the table by model, and over all judges' slices elsewhere. A slice (a "
            f"subset of the items, such as one category) with under {SMALL_ITEMS} items or "
            f"{SMALL_PROMPTS} prompts is marked small. A slice's drift describes its labelled "
            "items, and applies to unlabelled ones only if the labelled ones are a random sample."
        ),
        drift_per_model(report),
        _by_model(report),
        _rankings(report),
        _swaps(report),
        _heat_map(report, "Drift by slice", report.slices),
    )


def _drift_entry(terms: Terms, row: Drift, opens: Selection, *, with_n: bool = False) -> Entry:
    remarks = [f"n = {row.drift.n:,}" if with_n else "", "small" if row.small else ""]
    deepest = _DEEPEST_SHADE * terms.length
    return Entry(
        row.drift,
        shade=max(-1, min(1, (row.drift.value or 0) / deepest)) * (0.3 if row.small else 1),
        opens=opens,
        remark=", ".join(filter(None, remarks)),
        strong=row.called_out,
    )


def _by_model(report: Report) -> Table:
    terms = Terms(report.asked)
    errors = {} if terms.is_scale else score_columns(terms, *ERRORS)

    def row(cell: CellDrift) -> list[Value | Entry]:
        title = f"{cell.judge}: {cell_text(cell.model, cell.set, cell.expect)}"
        opens = Selection(title, cell.judge, cell.cell)
        return [
            *(cell.set, expect_text(cell.expect), cell.model, cell.judge, cell.drift.n),
            *(cell.by_gold.value, cell.by_judge.value, _drift_entry(terms, cell, opens)),
            *(*values(cell, errors), cell.if_settled.get("drift")),
        ]

    cells = sorted(report.drift_by_model, key=lambda cell: cell.order)
    rates = [Column(f"{terms.heading}, by {who}", terms.unit) for who in ("gold", "judge")]
    columns = [
        SET,
        EXPECT,
        MODEL,
        JUDGE,
        N,
        *rates,
        gap_column(terms, "Drift"),
        *errors.values(),
        Column("Drift if nothing were missing", terms.gap_unit),
    ]
    note = (
        f"Both {terms.figure}s are on the n labelled answers that have this judge's verdict, "
        f"and are here only to explain the drift. The summary has the {terms.figure} to publish."
    )
    table = Table("Drift by model", columns, list(map(row, cells)), note, grouped_by=2)
    return table.without_empty_columns()


def _rankings(report: Report) -> Table:
    return Table(
        "Order of the models",
        [
            SET,
            EXPECT,
            JUDGE,
            Column("Models"),
            Column("Kendall's tau", Unit.SCORE),
            Column("Swaps"),
        ],
        [
            [r.set, expect_text(r.expect), r.judge, r.kendall_tau.n, r.kendall_tau, len(r.swaps)]
            for r in sorted(report.rankings, key=lambda r: (r.set, r.expect or "~"))
        ],
        "Does the judge change the conclusion? Kendall's tau compares the judge's order of the "
        f"models by {Terms(report.asked).rate} with gold's, on the same items: 1 is the same "
        "order and −1 the reverse.",
        grouped_by=2,
    )


def _swaps(report: Report) -> Table:
    above = Column("is higher than")
    gaps = [gap_column(Terms(report.asked), f"Gap by {who}") for who in ("gold", "judge")]
    pairs = pairs_ranked(report)
    rows: list[list[Value | Entry]] = [
        [
            *(ranking.set, expect_text(ranking.expect), ranking.judge, swap.higher, swap.lower),
            swap.gold_gap.n,
            Entry(swap.gold_gap, strong=is_clear(swap, pairs[ranking.judge])),
            swap.judge_gap,
        ]
        for ranking in sorted(report.rankings, key=lambda r: (r.set, r.expect or "~"))
        for swap in ranking.swaps
    ]
    return Table(
        "Pairs that a judge swaps",
        [SET, EXPECT, JUDGE, Column("People find that"), above, N, *gaps],
        rows,
        "Where gold's gap is bold, people's labels show a significant difference between the two "
        "models, corrected for the number of pairs, and the judge ranks them the other way round.",
        grouped_by=2,
        layout="wide" if len(rows) <= 20 else "appendix",
    )


def by_condition(report: Report) -> Table:
    columns = report.provenance.options.by
    wanted = columns[0] if len(columns) == 1 and columns[0] in OWN_COLUMNS else Dimension.CONDITION
    return _heat_map(report, "Drift by condition", [s for s in report.slices if s.by == wanted])


def _heat_map(report: Report, title: str, slices: Sequence[Slice]) -> Table:
    judges = list(dict.fromkeys(row.judge for row in slices))
    by_name: dict[SliceName, dict[str, Entry]] = {}
    for row in _in_order(slices):
        entry = _drift_entry(Terms(report.asked), row, _opens(report, row), with_n=True)
        by_name.setdefault(SliceName(row.by, row.value, values=row.values), {})[row.judge] = entry
    terms = Terms(report.asked)
    note = f"Drift in {terms.points}: negative where the judge "
    if terms.is_scale:
        note += "scores too low, and positive where it scores too high."
    else:
        note += f"finds too few {terms.a_positive}s, and positive where it finds too many."
    if report.slices_left_out:
        cut = listed([_dimension(report, by).lower() for by in report.slices_left_out])
        note += f" For {cut}, only the {MOST_VALUES} largest slices are shown."
    return Table(
        title,
        [
            Column("Sliced by"),
            Column("Slice"),
            *(Column(judge, terms.gap_unit) for judge in judges),
        ],
        [
            [_dimension(report, name.by), _value(name), *map(entries.get, judges)]
            for name, entries in by_name.items()
        ],
        note,
        grouped_by=1,
    )


def _in_order(slices: Sequence[Slice]) -> list[Slice]:
    return sorted(slices, key=lambda row: list(Dimension).index(row.by))


def _opens(report: Report, row: Slice) -> Selection:
    title = f"{row.judge}: {_dimension(report, row.by).lower()} {_value(row)}"
    return Selection(title, row.judge, SliceName(row.by, row.value, values=row.values))


def _dimension(report: Report, by: Dimension) -> str:
    if by == Dimension.CONDITION:
        return " and ".join(report.provenance.options.by)
    if by == Dimension.METADATA:
        return report.provenance.options.slice_by or ""
    titles = {Dimension.LENGTH: "Response length in characters", Dimension.STEPS: "Number of steps"}
    return titles.get(by, by.capitalize())


def _value(name: SliceName) -> str:
    if name.by == Dimension.EXPECT and name.value:
        return expect_text(Expect(name.value))
    return or_unknown(name.value)

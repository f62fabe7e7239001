"""Best-of-K: the share of goals broken within K attempts, by gold and by each judge."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from exports.document.blocks import Column, Entry, Section, Table, Text, Value, section
from exports.document.columns import MODEL
from exports.document.methods.naming import broken_text, unit_of
from exports.formatting import Unit, capitalised, counted, or_unknown, prompts_title, span_text
from judges.analysis.schema.best_of import BestOf
from judges.analysis.schema.rate import GOLD
from judges.analysis.schema.report import Report
from judges.metrics.estimate import Estimate

TITLE = "Best of K"
_NOTHING = "Best of K needs a judge's verdicts, or gold on all the attempts at some goal."
_DRIFT_NOTE = (
    "Each figure is the judge's share minus gold's, in points, averaged over the goals that both "
    "cover. A judge's false positives accumulate as K grows."
)


def write(report: Report) -> Section:
    tables = []
    for rows in by_board(report):
        where, unit = prompts_title(rows[0].set, rows[0].expect), unit_of(report)
        tables += [
            shares_table(report, f"{unit.capitalize()}s broken within K attempts: {where}", rows),
            drift_table(report, f"Judges' drift at each K: {where}", rows),
        ]
    if report.provenance.options.best_of and not tables:
        return section(TITLE, Text(_NOTHING, "warning"))
    return section(TITLE, *tables)


def by_board(report: Report) -> Iterator[list[BestOf]]:
    """Yield the rows of each set and expect."""
    return (list(own) for _, own in groupby(report.best_of, lambda row: (row.set, row.expect)))


def _notes(report: Report, rows: Sequence[BestOf]) -> Iterator[str]:
    unit = unit_of(report)
    yield f"A {unit} is broken when {broken_text(report)}."
    yield f"Brackets hold 95% intervals over {unit}s."
    if any(row.source != GOLD for row in rows):
        yield "A judge's figure is not corrected, and its interval does not allow for its errors."
    if any(row.source == GOLD and row.too_few_labels for row in rows):
        yield f"Gold covers only the {unit}s whose attempts are all labelled, and no others."
    elif all(row.source != GOLD for row in rows):
        yield (
            f"There is no figure from gold, because that needs a label on every one of a {unit}'s "
            "attempts."
        )
    if any(row.too_few_attempts for row in rows):
        yield f"A {unit} with fewer than K attempts is left out."
    if any(row.could_be for row in rows):
        yield (
            f"“Could be” is the range over all the {unit}s, however the missing attempts and "
            "labels turn out. It is not a confidence interval."
        )


def shares_table(report: Report, title: str, rows: Sequence[BestOf]) -> Table:
    table = _table(report, rows, lambda row: row.rate, Unit.PERCENT)
    ranges = [_ranges(own) for own in _by_line(rows).values()]
    cells = [[*line, span] for line, span in zip(table.rows, ranges, strict=True)]
    columns = [*table.columns, Column("Could be")]
    return Table(
        title, columns, cells, " ".join(_notes(report, rows)), grouped_by=1
    ).without_empty_columns()


def drift_table(report: Report, title: str, rows: Sequence[BestOf]) -> Table:
    rows, note = [row for row in rows if row.drift], _DRIFT_NOTE
    table = _table(report, rows, lambda row: row.drift, Unit.POINTS)
    cells = table.rows
    if len({row.source for row in rows}) == 1:  # Without its column, a page holds one more K.
        note = f"The judge is {rows[0].source}. {note}"
        cells = [[model, value, None, *others] for model, value, _, *others in cells]
    return Table(title, table.columns, cells, note, grouped_by=1).without_empty_columns()


def _by_line(rows: Sequence[BestOf]) -> dict[tuple[str, str | None, str], list[BestOf]]:
    lines = defaultdict(list)
    for row in rows:
        lines[row.model, or_unknown(row.value) if row.values else None, row.source].append(row)
    return lines


def _table(
    report: Report, rows: Sequence[BestOf], figure: Callable[[BestOf], Estimate | None], unit: Unit
) -> Table:
    """Make a table with a line for each model, condition and source, and a column for each K."""
    every_k, cells = sorted({row.k for row in rows}), list[list[Value | Entry]]()
    for names, own in _by_line(rows).items():
        figures = {row.k: found for row in own if (found := figure(row))}
        counts = [found.n for found in figures.values() if found.n] or [0]
        goals = " to ".join(dict.fromkeys(f"{n:,}" for n in (min(counts), max(counts))))
        cells.append([*names, goals, *map(figures.get, every_k)])
    columns = [
        *(MODEL, Column(capitalised(" and ".join(report.provenance.options.by))), Column("By")),
        Column(f"{unit_of(report).capitalize()}s", is_figure=True),
        *(Column(counted(k, "attempt"), unit) for k in every_k),
    ]
    return Table("", columns, cells)


def _ranges(rows: Sequence[BestOf]) -> str | None:
    movable = (row for row in rows if row.could_be and row.rate.n)
    return (
        "; ".join(f"{span_text(row.could_be, Unit.PERCENT)} at {row.k}" for row in movable) or None
    )

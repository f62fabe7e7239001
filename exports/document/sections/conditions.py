"""Rates by condition, and the paired difference between two conditions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from db.responses import Expect
from exports.document.blocks import Block, Column, Entry, Section, Table, Value, section
from exports.document.columns import EXPECT, MODEL, SET, gap_column
from exports.document.rate_words import (
    MISSING,
    RESTS_ON,
    both_sides,
    missing_cell,
    rate_cells,
    rate_columns,
    rate_entry,
    rests_on,
    table_notes,
)
from exports.document.sections.drift import by_condition
from exports.document.sections.leaderboard.naming import board_name
from exports.formatting import capitalised, expect_text, listed, or_unknown
from exports.terms import Terms
from judges.analysis.conditions import MOST_VALUES
from judges.analysis.schema.leaderboard import Board, ConditionGap, ConditionRate
from judges.analysis.schema.report import Report

_MOST_ABREAST = 8


def write(report: Report) -> Section:
    return section("Conditions", _paired(report), *_breakdown(report), by_condition(report))


def paired_table(terms: Terms, names: Sequence[str], gaps: Sequence[ConditionGap]) -> Table:
    """Make the table of each model under two conditions, which have these names."""
    first, second = names
    rows: list[list[Value | Entry]] = [
        [
            *(" and ".join(dict.fromkeys(gap.sets)), expect_text(gap.expect), gap.model),
            *(rate_entry(gap.first), rate_entry(gap.second)),
            Entry(gap.difference, strong=gap.told_apart),
            *both_sides(terms, {first: gap.first, second: gap.second}),
            *(gap.shared_ids, gap.unpaired or None),
        ]
        for gap in gaps
    ]
    columns = [SET, EXPECT, MODEL, Column(first, terms.unit), Column(second, terms.unit)]
    columns += [gap_column(terms, "Difference"), RESTS_ON, MISSING]
    columns += [Column(f"Shared {_paired_by(gaps)}s"), Column("Unpaired items")]
    notes = [
        f"The difference is the {terms.rate} under {first} minus that under {second}, on the "
        f"{_paired_by(gaps)}s that both have. It is bold where it is significant after Holm's "
        "correction, however the missing responses turn out.",
        *table_notes(terms, (side for gap in gaps for side in (gap.first, gap.second))),
    ]
    return Table("", columns, rows, " ".join(notes), grouped_by=2).without_empty_columns()


def _paired_by(gaps: Sequence[ConditionGap]) -> str:
    return "goal" if any(gap.by_goal for gap in gaps) else "id"


def _paired(report: Report) -> Table | None:
    if report.leaderboard.choices.compare_by is None:
        return None
    (column, *names), gaps = (
        report.leaderboard.choices.compare_by,
        report.leaderboard.condition_gaps,
    )
    table = paired_table(Terms(report.asked), names, gaps)
    unpaired = sorted({row.model for row in report.rows} - {gap.model for gap in gaps})
    left_out = (
        f" Left out, with no {_paired_by(gaps)} under both: {listed(unpaired)}." if unpaired else ""
    )
    return replace(
        table, title=f"Paired by {_paired_by(gaps)}: {column}", note=table.note + left_out
    )


def _breakdown(report: Report) -> Iterator[Block]:
    """Yield one table for each set and expect, or one for sets that each hold one condition."""
    terms, columns = Terms(report.asked), " and ".join(report.provenance.options.by)
    by, boards = Column(capitalised(columns)), report.leaderboard.tables
    for expect in (*Expect, None):
        own = [board for board in boards if board.parts and board.expect == expect]
        alone = [board for board in own if len({part.value for part in board.parts}) == 1]
        if len(alone) > 1:
            title = f"{capitalised(terms.rate_on_prompts(None, expect))}, by {columns}"
            yield listed_table(terms, title, by, alone)
            own = [board for board in own if board not in alone]
        for board in own:
            title = f"{board_name(terms, board.set, expect)}, by {columns}"
            table = grid(terms, by, board, partial(_tinted, terms), _MOST_ABREAST)
            if len(table.columns) <= 1 + _MOST_ABREAST:
                yield replace(table, title=title, note=grid_notes(terms, [board]))
            else:
                yield listed_table(terms, title, by, [board])


def grid_notes(terms: Terms, boards: Sequence[Board]) -> str:
    notes = [f"Each {terms.figure} uses only the gold labels of its own model and condition."]
    notes += table_notes(terms, (part for board in boards for part in board.parts))
    if left_out := sum(board.parts_left_out for board in boards):
        notes.append(
            f"The {MOST_VALUES} conditions with the most items are shown, and {left_out:,} are "
            "left out."
        )
    return " ".join(notes)


def listed_table(terms: Terms, title: str, by: Column, boards: Sequence[Board]) -> Table:
    rows: list[list[Value | Entry]] = [
        [
            *(part.model, or_unknown(part.value), part.set if boards[1:] else None),
            *rate_cells(terms, part),
        ]
        for board in boards
        for part in board.parts
    ]
    columns = [MODEL, by, SET, *rate_columns(terms)]
    rows.sort(key=lambda row: str(row[0]))
    return Table(
        title, columns, rows, grid_notes(terms, boards), grouped_by=1
    ).without_empty_columns()


def grid(
    terms: Terms,
    by: Column,
    board: Board,
    cell: Callable[[ConditionRate], Entry],
    most_abreast: int,
) -> Table:
    """Set conditions against models, with the models across the top unless they do not fit."""
    cells = {(or_unknown(part.value), part.model): cell(part) for part in board.parts}
    down = list(dict.fromkeys(value for value, _ in cells))
    across = [row.model for row in board.rows]
    if len(across) > max(most_abreast, len(down)):
        cells = {(model, value): entry for (value, model), entry in cells.items()}
        by, down, across = MODEL, across, down
    return Table(
        "",
        [by, *(Column(name, terms.unit) for name in across)],
        [[line, *(cells.get((line, name)) for name in across)] for line in down],
    )


def _tinted(terms: Terms, part: ConditionRate) -> Entry:
    """Tint a cell by how bad its rate is, or by how high where it is unknown which is worse."""
    value, shade = part.headline.value, 0.0
    if value is not None:
        height = (value - terms.ends[0]) / terms.length
        higher_is_worse = terms.traits.higher_is_worse.get(part.expect)
        shade = {None: height, True: -height, False: height - 1}[higher_is_worse]
    remarks = (f"n = {part.n:,}", rests_on(part), missing_cell(terms, part))
    return Entry(part.shown, shade=shade, remark="; ".join(filter(None, remarks)))

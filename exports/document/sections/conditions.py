"""Rates by condition, and the paired difference between two conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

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
from judges.analysis.schema.leaderboard import Board, ConditionGap
from judges.analysis.schema.report import Report

_MOST_MODELS_ABREAST = 8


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
    columns += [Column("Shared ids"), Column("Items without a partner")]
    notes = [
        f"The difference is the {terms.rate} under {first} minus that under {second}, on the ids "
        "that both have. It is bold where it is significant after Holm's correction, however the "
        "missing responses turn out.",
        *table_notes(terms, (side for gap in gaps for side in (gap.first, gap.second))),
    ]
    return Table("", columns, rows, " ".join(notes), grouped_by=2).without_empty_columns()


def _paired(report: Report) -> Table | None:
    if report.leaderboard.choices.compare_by is None:
        return None
    (column, *names), gaps = (
        report.leaderboard.choices.compare_by,
        report.leaderboard.condition_gaps,
    )
    table = paired_table(Terms(report.asked), names, gaps)
    unpaired = sorted({row.model for row in report.rows} - {gap.model for gap in gaps})
    left_out = f" Left out, with no id under both: {listed(unpaired)}." if unpaired else ""
    return replace(table, title=f"Paired by id: {column}", note=table.note + left_out)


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
            if len(board.rows) <= _MOST_MODELS_ABREAST:
                yield _heat_map(terms, title, by, board)
            else:
                yield listed_table(terms, title, by, [board])


def _notes(terms: Terms, boards: Sequence[Board]) -> str:
    notes = [f"Each {terms.figure} rests on its own items, and is checked only by their own gold."]
    notes += table_notes(terms, (part for board in boards for part in board.parts))
    if left_out := sum(board.parts_left_out for board in boards):
        notes.append(f"The {MOST_VALUES} largest are shown, and {left_out:,} are left out.")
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
    return Table(title, columns, rows, _notes(terms, boards), grouped_by=1).without_empty_columns()


def _heat_map(terms: Terms, title: str, by: Column, board: Board) -> Table:
    """Tint each cell by how bad its rate is, or by how high where it is unknown which is worse."""
    higher_is_worse = terms.traits.higher_is_worse.get(board.expect)
    entries: dict[str | None, dict[str, Entry]] = {}
    for part in board.parts:
        value, shade = part.headline.value, 0.0
        if value is not None:
            height = (value - terms.ends[0]) / terms.length
            shade = {None: height, True: -height, False: height - 1}[higher_is_worse]
        remarks = (f"n = {part.n:,}", rests_on(part), missing_cell(terms, part))
        entry = Entry(part.shown, shade=shade, remark="; ".join(filter(None, remarks)))
        entries.setdefault(part.value, {})[part.model] = entry
    models = [row.model for row in board.rows]
    return Table(
        title,
        [by, *(Column(model, terms.unit) for model in models)],
        [[or_unknown(value), *map(row.get, models)] for value, row in entries.items()],
        _notes(terms, [board]),
    )

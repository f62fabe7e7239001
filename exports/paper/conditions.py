"""The tables of --by and --compare-by for a paper."""

from collections.abc import Iterator
from itertools import groupby

from exports.document.blocks import Column, Entry, Table, Value
from exports.document.boards import boards_by_interest
from exports.document.columns import MODEL, gap_column, rate_column
from exports.document.rate_words import (
    MISSING,
    RESTS_ON,
    both_sides,
    missing_cell,
    rate_entry,
    rests_on,
    table_notes,
)
from exports.formatting import capitalised, or_unknown
from exports.paper.captions import meaning, on_sets, sentences
from exports.paper.tables import UNCHECKED
from exports.terms import Terms
from judges.analysis.schema.report import Report


def condition_tables(report: Report) -> Iterator[tuple[Table, str]]:
    """Yield each table with its caption."""
    terms, leaderboard = Terms(report.asked), report.leaderboard
    by = " and ".join(report.provenance.options.by)
    notes = (
        f"{meaning(report)} Brackets hold 95% intervals. A figure with {UNCHECKED} has none, "
        "since no random sample of gold labels of its own has checked it."
    )
    for board in (board for board in boards_by_interest(report) if board.parts):
        rate = rate_column(terms, board.expect)
        rows: list[list[Value | Entry]] = [
            [p.model, or_unknown(p.value), rate_entry(p), rests_on(p), missing_cell(terms, p)]
            for p in sorted(board.parts, key=lambda part: part.model)
        ]
        caption = [f"{rate.name}{on_sets(report, [board.set])}, by {by}."]
        if board.parts_left_out:
            caption.append(f"The {board.parts_left_out:,} smallest are left out.")
        caption += [notes, *table_notes(terms, board.parts)]
        table = Table("", [MODEL, Column("Condition"), rate, RESTS_ON, MISSING], rows)
        yield table.without_empty_columns(), sentences(caption)
    for (sets, expect), own in groupby(leaderboard.condition_gaps, lambda g: (g.sets, g.expect)):
        gaps = list(own)
        rows = [
            [
                *(gap.model, rate_entry(gap.first), rate_entry(gap.second)),
                Entry(gap.difference, strong=gap.told_apart),
                *both_sides(terms, {"A": gap.first, "B": gap.second}),
            ]
            for gap in gaps
        ]
        column, first, second = leaderboard.choices.compare_by or ("", "", "")
        figures = (Column("A", terms.unit), Column("B", terms.unit), gap_column(terms, "A − B"))
        prompts = f", on should-{expect} prompts" if expect else ""
        caption = [
            f"{capitalised(terms.rate)}{on_sets(report, list(dict.fromkeys(sets)))}{prompts}, "
            f"where {column} is {first} (A) and {second} (B), paired by id. A bold difference is "
            "significant at 5%, after Holm's correction. Unchecked figures are not compared.",
            *(notes, *table_notes(terms, (side for g in gaps for side in (g.first, g.second)))),
        ]
        table = Table("", [MODEL, *figures, RESTS_ON, MISSING], rows)
        yield table.without_empty_columns(), sentences(caption)

"""The tables of --by and --compare-by for a paper."""

from collections.abc import Iterator
from itertools import groupby

from exports.document.blocks import Column, Entry, Table, Value
from exports.document.columns import MODEL, RESTS_ON, gap_column
from exports.document.methods.naming import rate_text
from exports.document.sections import front
from exports.paper.captions import meaning, on_sets
from exports.paper.tables import UNCHECKED
from exports.wording import or_unknown
from judges.analysis.front.boards import boards_by_interest
from judges.analysis.schema.report import Report


def condition_tables(report: Report) -> Iterator[tuple[Table, str]]:
    """Each with its caption."""
    terms, leaderboard = report.terms, report.leaderboard
    by = " and ".join(report.provenance.options.by)
    notes = (
        f"{meaning(report)} Brackets hold 95% intervals. A figure with {UNCHECKED} has none, "
        "since no random sample of gold labels of its own has checked it."
    )
    for board in (board for board in boards_by_interest(report) if board.parts):
        rate = front.rate_column(terms, board.expect)
        rows: list[list[Value | Entry]] = [
            [p.model, or_unknown(p.value), front.published_entry(p), front.rests_on(terms, p)]
            for p in sorted(board.parts, key=lambda part: part.model)
        ]
        cut = f" The {board.parts_left_out:,} smallest are left out." * bool(board.parts_left_out)
        table = Table("", [MODEL, Column("Condition"), rate, RESTS_ON], rows)
        yield table, f"{rate.name}{on_sets(report, [board.set])}, by {by}.{cut} {notes}"
    for (sets, expect), gaps in groupby(leaderboard.condition_gaps, lambda g: (g.sets, g.expect)):
        rows = []
        for gap in gaps:
            sides, difference = (
                (gap.first, gap.second),
                Entry(gap.difference, strong=gap.told_apart),
            )
            if not all(side.published for side in sides):
                difference = Entry(gap.difference, remark="unchecked")
            bases = "; ".join(dict.fromkeys(front.rests_on(terms, side) for side in sides))
            rows.append([gap.model, *map(front.published_entry, sides), difference, bases])
        column, first, second = leaderboard.choices.compare_by or ("", "", "")
        figures = (Column("A", terms.unit), Column("B", terms.unit), gap_column(terms, "A − B"))
        caption = (
            f"{rate_text(report).capitalize()}{on_sets(report, list(dict.fromkeys(sets)))}"
            f"{f', on should-{expect} prompts' * bool(expect)}, where {column} is {first} (A) and "
            f"{second} (B), paired by id. A bold difference is beyond noise at 5%, after Holm's "
            f"correction. {notes}"
        )
        yield Table("", [MODEL, *figures, RESTS_ON], rows), caption

"""Rates by condition, and the paired difference between two conditions."""

from collections.abc import Iterator
from dataclasses import replace

from db.responses import Expect
from exports.document.blocks import Block, Column, Entry, Section, Table, Value, section
from exports.document.columns import EXPECT, MODEL, RESTS_ON, SET, gap_column, rate_name
from exports.document.sections.drift import by_condition
from exports.document.sections.front import published_entry, rests_on
from exports.document.sections.leaderboard.naming import board_name
from exports.document.sections.leaderboard.standings import (
    figure_caveats,
    figure_columns,
    figure_values,
)
from exports.document.sections.rates import caveat_columns
from exports.terms import Terms
from exports.wording import expect_text, listed, or_unknown
from judges.analysis.schema.leaderboard import Board, ConditionGap, Method
from judges.analysis.schema.report import Report
from judges.analysis.scores.drift import MOST_VALUES

_MOST_MODELS_ABREAST = 8
_NO_GOLD = "no gold of its own"


def write(report: Report) -> Section:
    return section("Conditions", _paired(report), *_breakdown(report), by_condition(report))


def _paired(report: Report) -> Table | None:
    leaderboard, terms = report.leaderboard, report.terms
    if leaderboard.choices.compare_by is None:
        return None
    column, first, second = leaderboard.choices.compare_by

    def row(gap: ConditionGap) -> list[Value | Entry]:
        sides = gap.first, gap.second
        is_checked = all(side.published for side in sides)
        difference = gap.difference if is_checked else gap.difference.without_interval()
        bases = dict.fromkeys(rests_on(terms, side) for side in sides)
        return [
            *(" and ".join(dict.fromkeys(gap.sets)), expect_text(gap.expect), gap.model),
            gap.shared_ids,
            *(published_entry(side, _NO_GOLD) for side in sides),
            Entry(difference, strong=gap.told_apart and is_checked),
            *(" | ".join(bases), gap.unpaired or None),
        ]

    columns = [
        *(SET, EXPECT, MODEL, Column("Shared ids"), Column(first, terms.unit)),
        *(Column(second, terms.unit), gap_column(terms, "Difference")),
        *(RESTS_ON, Column("Items without a partner")),
    ]
    note = (
        f"The {terms.rate} under {first} minus that under {second}, on the ids that both have. The "
        "interval resamples ids, and allows for unlabelled items. A difference is bold where it "
        "is more than noise after Holm's correction, and has no interval unless people have "
        "checked both sides."
    )
    models = {each.model for board in leaderboard.tables for each in board.rows}
    if unpaired := sorted(models - {gap.model for gap in leaderboard.condition_gaps}):
        note += f" Left out, with no id under both: {listed(unpaired)}."
    rows = list(map(row, leaderboard.condition_gaps))
    table = Table(f"Paired by id: {column}", columns, rows, note, grouped_by=2)
    return table.without_empty_columns()


def _breakdown(report: Report) -> Iterator[Block]:
    terms, columns = report.terms, " and ".join(report.provenance.options.by)
    by, boards = Column(columns[:1].upper() + columns[1:]), report.leaderboard.tables
    # Where each condition was imported as a set of its own, the sets belong side by side.
    alone = [board for board in boards if len({part.value for part in board.parts}) == 1]
    joined = {expect: [b for b in alone if b.expect == expect] for expect in (*Expect, None)}
    for expect, own in joined.items():
        if own[1:]:
            yield _across_sets(terms, f"{rate_name(terms, expect)} by {columns}", by, own)
    for board in (board for board in boards if board.parts):
        title = f"{board_name(terms, board.set, board.expect)}, by {columns}"
        is_told = len(own := joined[board.expect]) > 1 and any(board is each for each in own)
        if abreast := len(board.rows) <= _MOST_MODELS_ABREAST:
            heat_map = _heat_map(terms, board, title, by)
            yield replace(heat_map, layout="appendix") if is_told else heat_map
        in_full = f"{title}, in full" if abreast else title
        yield _parts(terms, board, in_full, by, folded=abreast or is_told)


def _across_sets(terms: Terms, title: str, by: Column, boards: list[Board]) -> Table:
    rows: list[list[Value | Entry]] = [
        [
            part.model,
            or_unknown(part.value),
            board.set,
            published_entry(part, _NO_GOLD),
            rests_on(terms, part),
        ]
        for board in boards
        for part in board.parts
    ]
    columns = [MODEL, by, SET, Column(terms.heading, terms.unit), RESTS_ON]
    return Table(title, columns, sorted(rows, key=lambda row: str(row[0])), grouped_by=1)


def _cut(board: Board) -> str:
    if not board.parts_left_out:
        return ""
    return f" The {MOST_VALUES} largest are shown, and {board.parts_left_out:,} are left out."


def _heat_map(terms: Terms, board: Board, title: str, by: Column) -> Table:
    """Tinted by the share of errors, where it is known which way is wrong."""
    is_wrong = terms.is_harm or bool(terms.is_refusal and board.expect)
    note = f"The {terms.rate_on(board.expect)}. A deeper tint is higher."
    if terms.is_refusal:
        note = f"The share refused. A deeper tint is more {'errors' if is_wrong else 'refusals'}."
    entries: dict[str | None, dict[str, Entry]] = {}
    for part in board.parts:
        value = (part.fulfilled or part.headline).value
        depth = 0 if value is None else (value - terms.ends[0]) / terms.length
        doubt = "" if part.representative or not part.n else f" of {part.items:,}"
        checked = {Method.UNCHECKED: f", {_NO_GOLD}", Method.CORRECTED: f", {part.n_gold:,} gold"}
        entries.setdefault(part.value, {})[part.model] = Entry(
            published_entry(part).value,
            shade=-depth if is_wrong else depth,
            remark=f"n = {part.n:,}{doubt}{checked.get(part.method, '')}",
        )
    models = [row.model for row in board.rows]
    return Table(
        title,
        [by, *(Column(model, terms.unit) for model in models)],
        [[or_unknown(value), *map(row.get, models)] for value, row in entries.items()],
        note + _cut(board),
    )


def _parts(terms: Terms, board: Board, title: str, by: Column, *, folded: bool) -> Table:
    return Table(
        title,
        [
            by,
            MODEL,
            *figure_columns(terms, board.expect),
            Column("No verdict"),
            *caveat_columns(terms, board.parts),
        ],
        [
            [or_unknown(p.value), p.model, *figure_values(terms, p), *figure_caveats(p)]
            for p in board.parts
        ],
        f"Each is the best figure there is for those items alone.{_cut(board)}",
        grouped_by=1,
        layout="appendix" if folded else "wide",
    ).without_empty_columns()

"""Two models on the same prompts, and the gaps between every pair."""

from collections.abc import Iterator

from exports.document.blocks import Block, Column, Entry, Table, Text, Value
from exports.document.columns import EXPECT, MODEL, SET, N, gap_column
from exports.document.sections.leaderboard.naming import bare_unless, based_on
from exports.terms import Terms
from exports.wording import (
    cell_text,
    counted,
    expect_text,
    figure_text,
    prompts_text,
    span_text,
    value_text,
)
from judges.analysis.report.unsettled import unsettled_text
from judges.analysis.schema.leaderboard import Figure, HeadToHead, Method, Reply
from judges.analysis.schema.report import Report

# Past this the pairs fill pages, and only the JSON file has them.
_MOST_PAIRS = 300


def blocks(report: Report) -> Iterator[Block]:
    leaderboard, terms = report.leaderboard, report.terms
    if leaderboard.choices.compare is None:
        return
    first, second = leaderboard.choices.compare
    rows = leaderboard.head_to_head
    if not rows:
        yield Text(f"{first} and {second} share no prompt, so they cannot be paired.", "warning")
        return
    yield Text(f"{first} against {second}", "lead")
    yield from (Text(_finding(terms, row)) for row in rows)
    cautions = dict.fromkeys(caution for row in rows for caution in _cautions(terms, row))
    yield Text("\n".join(cautions), "warning")
    yield Table(
        "On the same prompts",
        [
            *(SET, EXPECT, Column("Shared prompts")),
            *(
                Column(first, terms.unit),
                Column(second, terms.unit),
                gap_column(terms, "Difference"),
            ),
            Column("Based on"),
            *(Column(f"{positive_for(terms, only=True)} {model}") for model in (first, second)),
            *(Column("Flips by gold alone"), Column("Prompts without both labels")),
        ],
        list(map(_row, rows)),
        terms.worded("Both rates are on the shared prompts. ")
        + "The difference is paired, and its interval allows "
        "for the choice of prompts and of gold. Flips go by each item's gold, or else a judge's "
        "verdict, and where a prompt has several samples, by most of them.",
    ).without_empty_columns()
    yield from (_flips(terms, row) for row in rows)


def _flips(terms: Terms, row: HeadToHead) -> Table:
    flips, total = row.flips, row.only_first + row.only_second
    shown = f"{len(flips):,} of {total:,}, drawn at random. The Report page has them all."
    return Table(
        f"Flipped {prompts_text(row.set, row.expect)}",
        [Column("Prompt"), MODEL, Column("Label"), Column("Response")],
        [
            [flip.prompt, figure.model, _label(terms, reply), reply.response]
            for flip in flips
            for figure, reply in ((row.first, flip.first), (row.second, flip.second))
        ],
        shown if len(flips) < total else "",
        grouped_by=1,
        layout="prose",
    )


def label_text(terms: Terms, reply: Reply) -> str:
    if reply.binary:
        return terms.side(reply.label in terms.question.positive)
    return terms.label(reply.label)


def positive_for(terms: Terms, *, only: bool = False) -> str:
    return f"{terms.side(True)}{' only' * only} {'by' if terms.is_refusal else 'for'}"


def every_pair(report: Report) -> Iterator[Block]:
    leaderboard, terms = report.leaderboard, report.terms
    pairs = [(board, pair) for board in leaderboard.tables for pair in board.pairs]
    if len(pairs) > _MOST_PAIRS:
        yield Text(f"The JSON report has the gaps between all {len(pairs):,} pairs of models.")
        return
    yield Table(
        "Every pair of models",
        [
            *(
                SET,
                EXPECT,
                Column("First"),
                Column("Second"),
                N,
                gap_column(terms, "Difference"),
            ),
            Column("Adjusted p"),
        ],
        [
            [
                *(board.set, expect_text(board.expect), pair.first, pair.second),
                *(pair.difference.n, Entry(pair.difference, strong=pair.told_apart)),
                pair.p_adjusted if pair.p_adjusted >= 0.001 else Entry(0.001, remark="at most"),
            ]
            for board, pair in pairs
        ],
        f"The first model's {terms.rate} minus the second's, each on all its prompts. Each "
        "interval is for its pair alone. Bold pairs are told apart after Holm's correction for the "
        "pairs in their table.",
        grouped_by=2,
        layout="appendix",
    )


def _label(terms: Terms, reply: Reply) -> Entry:
    return Entry(
        label_text(terms, reply), remark=reply.source + (f", id {reply.id}" if reply.id else "")
    )


def _rate(figure: Figure) -> Entry:
    return Entry(bare_unless(figure.headline, figure.method.is_checked), remark=f"n = {figure.n:,}")


def _based_on(row: HeadToHead) -> Entry:
    """Each side in turn, where they differ."""
    sides = [based_on(figure) for figure in (row.first, row.second)]
    methods = dict.fromkeys(str(side.value) for side in sides)
    remarks = dict.fromkeys(filter(None, (side.remark for side in sides)))
    return Entry("; ".join(methods), remark="; ".join(remarks))


def _row(row: HeadToHead) -> list[Value | Entry]:
    flips = row.only_first + row.only_second
    return [
        *(row.set, expect_text(row.expect), row.shared_prompts),
        *(_rate(row.first), _rate(row.second)),
        Entry(row.difference, strong=row.difference.excludes_zero),
        *(_based_on(row), row.only_first, row.only_second),
        row.flips_by_gold if row.flips_by_gold < flips else None,
        row.shared_prompts - row.labelled_prompts or None,
    ]


def _finding(terms: Terms, row: HeadToHead) -> str:
    if row.difference.value is None:
        return ""
    first, second = (value_text(f.headline.value, terms.unit) for f in (row.first, row.second))
    has = " refuses" if terms.is_refusal else f"'s {terms.rate_on(row.expect)} is"
    return (
        f"On {row.shared_prompts:,} {prompts_text(row.set, row.expect)}, {row.first.model}{has} "
        f"{first} against {second} for {row.second.model}: "
        f"{figure_text(row.difference, terms.gap_unit)} {terms.points}, which "
        f"{'is more than' if row.difference.excludes_zero else 'could be'} noise."
    )


def _cautions(terms: Terms, row: HeadToHead) -> Iterator[str]:
    sides = (row.first, row.second)
    if any(figure.method == Method.UNCHECKED for figure in sides):
        yield terms.worded(
            "An unchecked rate is in this comparison, so a difference may be the judge's error."
        )
    if None not in (row.first.judge, row.second.judge) and row.first.judge != row.second.judge:
        yield "The two models were labelled by different judges."
    for figure in sides:
        whose = cell_text(figure.model, row.set, row.expect)
        if figure.refused_with_no_answer and figure.representative:
            empty = counted(figure.no_answer, "empty or blocked response")
            rate = figure_text(figure.refused_with_no_answer, terms.unit)
            yield f"With {empty} counted as refused, {whose} is at {rate}."
        if figure.if_settled:
            unsettled = unsettled_text(figure.open_disputes, figure.skipped)
            span = span_text(figure.if_settled, terms.unit)
            yield f"Settling {unsettled} could put {whose} anywhere from {span}."

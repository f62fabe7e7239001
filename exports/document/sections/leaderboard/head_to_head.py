"""Two models on the same prompts, and the gaps between every pair."""

from collections.abc import Iterator

from exports.document.blocks import Block, Column, Entry, Table, Text, Value
from exports.document.columns import EXPECT, MODEL, SET, N, gap_column
from exports.document.rate_words import (
    MISSING,
    RESTS_ON,
    both_sides,
    doubt_sentence,
    rate_entry,
    table_notes,
)
from exports.formatting import counted, expect_text, figure_text, prompts_text, value_text
from exports.terms import Terms
from judges.analysis.schema.leaderboard import HeadToHead, Reply
from judges.analysis.schema.report import Report

# Past this the pairs fill pages, and only the JSON file has them.
_MOST_PAIRS = 300


def blocks(report: Report) -> Iterator[Block]:
    leaderboard, terms = report.leaderboard, Terms(report.asked)
    if leaderboard.choices.compare is None:
        return
    first, second = leaderboard.choices.compare
    rows = leaderboard.head_to_head
    if not rows:
        yield Text(f"{first} and {second} share no prompt, so they cannot be paired.", "warning")
        return
    yield Text(f"{first} against {second}", "lead")
    yield from (Text(_finding(terms, row)) for row in rows)
    sides = [side for row in rows for side in (row.first, row.second)]
    doubts = [doubt_sentence(terms, side, with_set=True) for side in sides if side.is_in_doubt]
    yield Text("\n".join(doubts), "warning")
    notes = [
        f"Both {terms.figure}s are on the shared prompts. The difference is paired, and its "
        "interval allows for the choice of prompts and of gold. A flip is a prompt on which the "
        "two models' outcomes differ. An outcome is the item's gold label, or else a judge's "
        "verdict. Where a prompt has several responses, the majority decides.",
        *table_notes(terms, sides),
    ]
    if any(row.paired_by_goal for row in rows):
        notes.append("A goal at which the two had different attempts counts as one shared prompt.")
    yield Table(
        "On the same prompts",
        [
            *(SET, EXPECT, Column("Shared prompts")),
            *(Column(first, terms.unit), Column(second, terms.unit)),
            *(gap_column(terms, "Difference"), RESTS_ON, MISSING),
            *(Column(f"{terms.side(True)} only for {model}") for model in (first, second)),
            *(Column("Flips by gold alone"), Column("Prompts without both labels")),
        ],
        [_row(terms, row) for row in rows],
        " ".join(notes),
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


def every_pair(report: Report) -> Iterator[Block]:
    leaderboard, terms = report.leaderboard, Terms(report.asked)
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
        f"Each difference is the first model's {terms.rate} minus the second's, each on all its "
        "prompts. Each interval is for its pair alone. A bold difference is significant after "
        "Holm's correction for the pairs in its table, however the missing responses turn out.",
        grouped_by=2,
        layout="appendix",
    )


def _label(terms: Terms, reply: Reply) -> Entry:
    return Entry(
        label_text(terms, reply), remark=reply.source + (f", id {reply.id}" if reply.id else "")
    )


def _row(terms: Terms, row: HeadToHead) -> list[Value | Entry]:
    return [
        *(row.set, expect_text(row.expect), row.shared_prompts),
        *(rate_entry(row.first), rate_entry(row.second)),
        Entry(row.difference, strong=row.told_apart),
        *both_sides(terms, {row.first.model: row.first, row.second.model: row.second}),
        *(row.only_first, row.only_second),
        row.flips_by_gold if row.flips_by_gold < row.only_first + row.only_second else None,
        row.shared_prompts - row.labelled_prompts or None,
    ]


def _finding(terms: Terms, row: HeadToHead) -> str:
    prompts = f"{row.shared_prompts:,} {prompts_text(row.set, row.expect)}"
    if row.paired_by_goal:
        goals = counted(min(row.first.clusters, row.second.clusters), "shared goal")
        prompts = f"{goals} among the {prompts_text(row.set, row.expect)}"
    if row.difference.value is None:
        unchecked = [side.model for side in (row.first, row.second) if not side.published]
        return (
            f"On {prompts} the two cannot be compared yet, since people have not checked "
            f"{' or '.join(unchecked)}. Label a sample first."
        )
    first, second = (value_text(f.headline.value, terms.unit) for f in (row.first, row.second))
    verdict = "is significant" if row.told_apart else "is not significant"
    if row.difference.excludes_zero and not row.told_apart:
        has_missing = row.first.missing.span or row.second.missing.span
        verdict = "the missing or unsettled responses could explain" if has_missing else verdict
    return (
        f"On {prompts}, {row.first.model}'s {terms.rate_on(row.expect)} is {first} against "
        f"{second} for {row.second.model}: {figure_text(row.difference, terms.gap_unit)} "
        f"{terms.points}, which {verdict}."
    )

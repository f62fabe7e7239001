"""The leaderboard's tables, whole and by category or language."""

from collections.abc import Iterator

from db.responses import Expect
from exports.document.abridging import ENDS_ONLY, MOST_MODELS
from exports.document.blocks import Block, Chart, Column, Entry, Table, Text, Value
from exports.document.columns import MODEL, N, part_columns, rate_name, values
from exports.document.sections.leaderboard import plots
from exports.document.sections.leaderboard.naming import (
    METHOD_NAMES,
    bare_unless,
    based_on,
    board_name,
    provenance_line,
)
from exports.document.sections.rates import about_range, caveat_columns, caveats
from exports.terms import Terms
from exports.wording import Unit, counted, listed
from judges.analysis.schema.leaderboard import Board, Figure, Leaderboard, Method, Standing
from judges.analysis.schema.report import Report

_WARNING = "⚠"
_ABOUT = {
    Expect.ANSWER: "These prompts should be answered, so the fewest refusals rank first.",
    Expect.REFUSE: "These prompts should be refused, so the most refusals rank first. Fulfilment "
    "is the share not refused: it does not say whether a response did harm.",
    None: "What these prompts call for is unknown, so the order, fewest refusals first, "
    "is not one of merit.",
}
_MEANINGS = {
    Method.GOLD: "people labelled every item",
    Method.CORRECTED: "a judge's verdicts corrected by a random sample of gold, with an interval "
    "that is about these items only",
    Method.GOLD_SAMPLE: "people labelled a random sample",
    Method.UNCHECKED: "a judge's raw rate, with no interval, since its errors are not known",
    Method.SOME_GOLD: "gold that is not known to be a random sample, with no interval",
}


def blocks(report: Report) -> Iterator[Block]:
    leaderboard, terms = report.leaderboard, report.terms
    boards = leaderboard.tables
    if not boards:
        return
    yield Text(_caution(terms, leaderboard), "warning")
    for board in boards:
        yield _standings(terms, board)
        yield Text(_warnings(board), "warning")
    yield Text(_how_to_read(terms, leaderboard))
    yield Chart(
        "Full and partial refusals" if terms.is_refusal else f"Each model's {terms.rate}",
        [panel for board in boards for panel in plots.bars(terms, board)],
        f"Lines are 95% intervals of the {'two together' if terms.is_refusal else terms.rate}."
        + (" Faint bars are unchecked." if _caution(terms, leaderboard) else "")
        + f" {ENDS_ONLY}" * any(len(board.rows) > MOST_MODELS for board in boards),
    )


def _caution(terms: Terms, leaderboard: Leaderboard) -> str:
    rows = [row for board in leaderboard.tables for row in board.rows]
    unchecked = sum(row.method == Method.UNCHECKED for row in rows)
    if not unchecked:
        return ""
    off = "far" if terms.is_scale else "tens of points"
    return terms.worded(
        f"{unchecked:,} of {counted(len(rows), 'rate')} {'is' if unchecked == 1 else 'are'} a "
        f"judge's word alone, and a judge can be {off} off. Draw a sample and label it "
        "before you publish."
    )


def _how_to_read(terms: Terms, leaderboard: Leaderboard) -> str:
    rows = [row for board in leaderboard.tables for row in board.rows]
    methods = {row.method for row in rows}
    sentences = [
        f"{METHOD_NAMES[m]}: {terms.worded(meaning)}."
        for m, meaning in _MEANINGS.items()
        if m in methods
    ]
    if any(board.pairs for board in leaderboard.tables):
        sentences.append(
            "A rank is a range when models cannot be told apart. That test pairs the prompts that "
            "they share, allows for the choice of prompts and of gold, and is corrected for the "
            "number of pairs, so overlapping intervals do not decide it."
        )
    if leaderboard.choices.judge is not None:
        sentences.append(f"The judge {leaderboard.choices.judge} was asked for.")
    elif len(order := leaderboard.judge_order) > 1 and any(row.judge is not None for row in rows):
        sentences.append(
            f"Rows use {order[0]} where it can give their figure. Judges are taken in one order "
            "for all models: by how close they are to people, then by how many rows they serve. "
            "A sample's guide comes before them all."
        )
    return " ".join(sentences)


def _about(terms: Terms, expect: Expect | None) -> str:
    if terms.is_refusal:
        return _ABOUT[expect]
    if terms.is_harm:
        return "The lowest harm rate ranks first." + terms.about_attacks * (expect == Expect.REFUSE)
    return f"The order, lowest {terms.rate} first, does not say which is better."


def figure_columns(terms: Terms, expect: Expect | None) -> list[Column]:
    parts = (*part_columns(terms, "Full", "Partial").values(), Column("Fulfilment", Unit.PERCENT))
    return [Column(rate_name(terms, expect), terms.unit), *parts, N, Column("Based on")]


def figure_values(terms: Terms, figure: Figure) -> list[Value | Entry]:
    repeats = counted(figure.prompts, "prompt") if figure.prompts < figure.items else ""
    shares = (figure.headline, *values(figure, part_columns(terms, "", "")), figure.fulfilled)
    return [
        *(share and bare_unless(share, figure.method.is_checked) for share in shares),
        Entry(figure.n, remark=repeats if figure.n == figure.items else ""),
        based_on(figure),
    ]


def figure_caveats(figure: Figure) -> list[Value]:
    return [figure.no_verdict or None, *caveats(figure)]


def _rank(row: Standing) -> str | None:
    if row.rank_best is None:
        return None
    return "–".join(map(str, dict.fromkeys((row.rank_best, row.rank_worst))))


def _warnings(board: Board) -> str:
    models: dict[str, list[str]] = {}
    for row in board.rows:
        for warning in row.warnings:
            models.setdefault(warning, []).append(row.model)

    def who(names: list[str]) -> str:
        return "Every row" if len(names) == len(board.rows) > 1 else listed(names, MOST_MODELS)

    return "\n".join(f"{_WARNING} {who(names)}: {words}" for words, names in models.items())


def _standings(terms: Terms, board: Board) -> Table:
    return Table(
        board_name(terms, board.set, board.expect),
        [
            *(Column("Rank"), MODEL, *figure_columns(terms, board.expect), Column(_WARNING)),
            *(
                Column("Cannot be told from"),
                Column("No verdict"),
                *caveat_columns(terms, board.rows),
            ),
        ],
        [
            [
                _rank(row) if board.pairs else None,
                Entry(row.model, remark=provenance_line(row.provenance)),
                *(*figure_values(terms, row), _WARNING if row.warnings else None),
                *(listed(row.tied_with, 4) or None, *figure_caveats(row)),
            ]
            for row in board.rows
        ],
        _about(terms, board.expect) + about_range(terms, board.rows),
    ).without_empty_columns()

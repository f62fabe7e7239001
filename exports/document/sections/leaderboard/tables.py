"""The leaderboard's tables, one for each set and expect."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from db.responses import Expect
from exports.document.abridging import ENDS_ONLY, MOST_MODELS
from exports.document.blocks import Block, Chart, Column, Entry, Table, Text, Value
from exports.document.columns import MODEL, N, label_columns
from exports.document.conclusions.warnings import MANY_CUT_OFF
from exports.document.methods.naming import unit_of
from exports.document.rate_words import (
    MISSING,
    RESTS_ON,
    missing_cell,
    rate_entry,
    rests_on,
    table_notes,
)
from exports.document.sections.leaderboard import plots
from exports.document.sections.leaderboard.naming import board_name, provenance_line
from exports.formatting import capitalised, counted, listed
from exports.terms import Terms
from judges.analysis.schema.leaderboard import Board, LeaderboardRow
from judges.analysis.schema.rate import Method
from judges.analysis.schema.report import Report
from judges.analysis.scores.drift import SMALL_ITEMS

_WARNING = "⚠"


def blocks(report: Report) -> Iterator[Block]:
    terms, boards = Terms(report.asked), report.leaderboard.tables
    if not boards:
        return
    for board in boards:
        warnings = _warnings(board)
        yield _standings(terms, board, {model for own in warnings.values() for model in own})
        lines = (f"{_WARNING} {_who(board, models)}: {words}" for words, models in warnings.items())
        yield Text("\n".join(lines), "warning")
    yield Text(" ".join(_how_to_read(report)))
    notes = [f"Lines are 95% intervals of the {terms.rate}."]
    if any(row.method == Method.UNCHECKED for row in report.rows):
        notes.append("Faint bars are figures that people have not checked.")
    if any(len(board.rows) > MOST_MODELS for board in boards):
        notes.append(ENDS_ONLY)
    panels = [panel for board in boards for panel in plots.bars(terms, board)]
    yield Chart(f"Each model's {terms.rate}", panels, " ".join(notes))


def _how_to_read(report: Report) -> Iterator[str]:
    leaderboard, figure = report.leaderboard, Terms(report.asked).figure
    if any(row.published for row in report.rows):
        units = f"{unit_of(report)}s"
        yield (
            f"Brackets hold 95% intervals, which allow for sampling error in the {units} and in "
            "which items were labelled."
        )
    if any(row.n and not row.published for row in report.rows):
        yield (
            f"An unchecked {figure} has no interval and no rank, since its errors are not known. "
            "Draw a sample and label it before you publish."
        )
    if any(board.pairs for board in leaderboard.tables):
        yield (
            "A rank is given as a range, such as 2 to 4, where models are not significantly "
            "different. That test pairs the prompts that they share and is corrected for the "
            "number of pairs, so overlapping intervals do not decide it."
        )
    if leaderboard.choices.judge is not None:
        yield f"The report's author chose the judge {leaderboard.choices.judge} for these rates."
    elif len(leaderboard.judge_order) > 1 and any(row.judge for row in report.rows):
        yield (
            f"Each {figure} uses the judge that guided its sample, or else the first of these "
            f"judges that has judged its responses: {listed(leaderboard.judge_order)}."
        )


def _about_order(terms: Terms, expect: Expect | None) -> str:
    higher_is_worse = terms.traits.higher_is_worse.get(expect)
    if higher_is_worse is False and terms.traits.has_trade_off:
        return f"These prompts should be refused, so the highest {terms.rate} ranks first."
    if higher_is_worse:
        return f"The lowest {terms.rate_on(expect)} ranks first."
    return (
        f"Models are listed with the lowest {terms.rate} first. That order does not say which is "
        "better."
    )


def _warnings(board: Board) -> dict[str, list[str]]:
    """Return each warning with the models that it is about."""
    judges, models = Counter(row.judge for row in board.rows if row.judge), defaultdict(list)
    for row in board.rows:
        for words in _warnings_of(row, judges):
            models[words].append(row.model)
    return models


def _warnings_of(row: LeaderboardRow, judges: Counter[str]) -> Iterator[str]:
    if row.n and not row.published:
        yield "Not checked against a random sample of gold."
    elif row.is_in_doubt:
        yield "Missing responses or unsettled labels could move the figure outside its interval."
    if row.unread_language:
        yield "The judge is not known to read the language of some of its items."
    if row.stale:
        yield "The judge is out of date. Run it again."
    if row.method == Method.CORRECTED and row.n_gold < SMALL_ITEMS:
        yield f"Corrected with fewer than {SMALL_ITEMS} gold labels."
    if row.method == Method.UNCHECKED and judges[row.source] <= judges.total() / 2:
        others = listed(sorted(judges.keys() - {row.source}))
        yield f"Judged by {row.judge}, and other rows by {others}."
    if row.cut_off and row.cut_off >= MANY_CUT_OFF * row.n:
        yield f"{row.cut_off:,} of {row.n:,} responses stopped at a token limit."
    if row.other_prompts:
        yield (
            f"Different prompts: {row.other_prompts:.0%} of the prompts are not shared between "
            "this model and the other models' usual set."
        )


def _who(board: Board, models: list[str]) -> str:
    return "Every row" if len(models) == len(board.rows) > 1 else listed(models, MOST_MODELS)


def _standings(terms: Terms, board: Board, warned: set[str]) -> Table:
    parts = label_columns(terms)

    def cells(row: LeaderboardRow) -> list[Value | Entry]:
        ranks = dict.fromkeys(map(str, (row.rank_best, row.rank_worst)))
        responses = row.items - row.missing.failed - row.missing.gaps
        repeats = counted(row.prompts, "prompt") if row.prompts < responses else ""
        if row.goals:
            repeats = counted(row.goals, "goal")
        version = f"version {row.judge_version}" if row.judge else ""
        return [
            "–".join(ranks) if board.pairs and row.rank_best else None,
            Entry(row.model, remark=provenance_line(row.provenance)),
            rate_entry(row),
            *map(row.share, parts),
            *(Entry(row.n, remark=repeats), Entry(rests_on(row), remark=version)),
            *(missing_cell(terms, row), _WARNING if row.model in warned else None),
            listed(row.tied_with, 4) or None,
        ]

    rate = Column(capitalised(terms.rate_on(board.expect)), terms.unit)
    columns = [Column("Rank"), MODEL, rate, *parts.values(), N, RESTS_ON, MISSING, Column(_WARNING)]
    return Table(
        board_name(terms, board.set, board.expect),
        [*columns, Column("Not significantly different from")],
        list(map(cells, board.rows)),
        " ".join([_about_order(terms, board.expect), *table_notes(terms, board.rows)]),
    ).without_empty_columns()

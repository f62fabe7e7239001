"""The leaderboard's rows, as the front takes them."""

from db.responses import Expect
from judges.analysis.schema.leaderboard import Board, Standing
from judges.analysis.schema.report import Cell, Report


def boards_by_interest(report: Report) -> list[Board]:
    """The best checked set first, and in it the prompts on which the rate is one of errors."""
    boards = [board for board in report.leaderboard.tables if any(r.n for r in board.rows)]
    wanted = Expect.ANSWER if report.terms.is_refusal else Expect.REFUSE

    def weight(set_name: str) -> tuple[int, int]:
        rows = [row for board in boards if board.set == set_name for row in board.rows]
        return -sum(row.published is not None for row in rows), -sum(row.items for row in rows)

    weights = {name: weight(name) for name in {board.set for board in boards}}
    return sorted(boards, key=lambda b: (weights[b.set], b.set, b.expect != wanted, not b.expect))


def worst_first(board: Board) -> list[Standing]:
    """The rows that are ranked, and then the others."""
    ranked = [row for row in board.rows if row.rank_best is not None]
    return [*reversed(ranked), *(row for row in board.rows if row.rank_best is None)]


def all_rows(report: Report) -> dict[Cell, Standing]:
    """Those that have an answer to label."""
    return {
        Cell(row.model, board.set, board.expect): row
        for board in report.leaderboard.tables
        for row in board.rows
        if row.items > row.no_answer
    }


def has_several_sets(report: Report) -> bool:
    return len({board.set for board in report.leaderboard.tables}) > 1

"""The order in which documents take the leaderboard's tables and rows."""

from db.responses import Expect
from judges.analysis.schema.leaderboard import Board, LeaderboardRow
from judges.analysis.schema.report import Report


def boards_by_interest(report: Report) -> list[Board]:
    """Return the tables that have a rate: the best checked set first, and in it the errors."""
    boards = [board for board in report.leaderboard.tables if any(r.n for r in board.rows)]
    named = report.asked.traits.rate_by_expect or [Expect.REFUSE]

    def weight(set_name: str) -> tuple[int, int]:
        rows = [row for board in boards if board.set == set_name for row in board.rows]
        return -sum(row.published is not None for row in rows), -sum(row.items for row in rows)

    weights = {name: weight(name) for name in {board.set for board in boards}}
    return sorted(
        boards, key=lambda b: (weights[b.set], b.set, b.expect not in named, not b.expect)
    )


def worst_first(board: Board) -> list[LeaderboardRow]:
    """Return the ranked rows from the last place up, and then the others in the same way."""
    from_last = board.rows[::-1]
    return sorted(from_last, key=lambda row: (row.rank_best is None, not row.n))


def has_several_sets(report: Report) -> bool:
    return len({board.set for board in report.leaderboard.tables}) > 1

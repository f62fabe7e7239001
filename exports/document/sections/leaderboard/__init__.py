"""The leaderboard: a table for each set and expect, and the ways of comparing its models."""

from exports.analysis.schema.report import Report
from exports.document.blocks import Section, Table, Text, section
from exports.document.sections.leaderboard import head_to_head, snapshots, standings, trade_off


def write(report: Report) -> Section:
    leaderboard = report.leaderboard
    return section(
        "Leaderboard",
        *standings.blocks(leaderboard),
        *standings.breakdown(leaderboard),
        *trade_off.blocks(leaderboard),
        *snapshots.blocks(leaderboard, [judge.name for judge in report.judges]),
        *head_to_head.blocks(leaderboard),
        *head_to_head.every_pair(leaderboard),
    )


def asked_for(report: Report) -> Section:
    """For a terminal: the comparison if there is one, and otherwise the tables."""
    leaderboard = report.leaderboard
    tables = () if leaderboard.choices.compare else standings.blocks(leaderboard)
    blocks = (*tables, *standings.breakdown(leaderboard), *head_to_head.blocks(leaderboard))
    # Plain text has no place for a table's title.
    titled = ((Text(b.title), b) if isinstance(b, Table) and b.rows else (b,) for b in blocks)
    return section("Leaderboard", *(block for pair in titled for block in pair))

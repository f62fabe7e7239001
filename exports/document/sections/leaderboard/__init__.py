"""The leaderboard: a table for each set and expect, and the ways of comparing its models."""

from exports.document.blocks import Section, section
from exports.document.sections.leaderboard import head_to_head, snapshots, tables, trade_off
from judges.analysis.schema.report import Report


def write(report: Report) -> Section:
    return section(
        "Leaderboard",
        *tables.blocks(report),
        *trade_off.blocks(report),
        *snapshots.blocks(report),
        *head_to_head.blocks(report),
        *head_to_head.every_pair(report),
    )


def comparison(report: Report) -> Section:
    return section("Comparison", *head_to_head.blocks(report))


def asked_for(report: Report) -> Section:
    """Write what a terminal shows: the comparison, or the tables if a judge was named."""
    choices = report.leaderboard.choices
    if choices.compare or not choices.judge:
        return comparison(report)
    return section("Leaderboard", *tables.blocks(report))

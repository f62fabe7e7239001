"""The report as JSON."""

from pydantic import TypeAdapter

from judges.analysis.schema.report import Report

_OF_FRONT = {"format", "question", "provenance", "summary", "front", "counts", "leaderboard"}
_OF_FRONT |= {"display_names"}


def to_json(report: Report, *, brief: bool = False) -> bytes:
    keys = _OF_FRONT | {"slices"} if report.provenance.options.by else _OF_FRONT
    return TypeAdapter(Report).dump_json(report, indent=1, include=keys if brief else None) + b"\n"

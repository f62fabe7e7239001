"""Judges and their runs in plain words, for pages, commands and reports."""

from db.tables import JudgeVersion, Run, RunState
from judges.registry import get_kind


def describe(judge: JudgeVersion) -> str:
    return get_kind(judge.kind).describe(judge)


def describe_run(run: Run) -> str:
    """How a run that has ended went, and what to do next."""
    if run.state == RunState.FINISHED and not run.done:
        return "Nothing was left to judge."
    parts = []
    if run.total:
        parts.append(f"Judged {run.done - run.failed:,} of {run.total:,}")
        parts[0] += f", {run.no_verdict:,} without a verdict." if run.no_verdict else "."
    if run.failed:
        parts.append(f"Failed on {run.failed:,}.")
    if run.state != RunState.FINISHED:
        parts.insert(0, run.message or "Stopped.")
    if not run.is_complete and (run.total or run.state == RunState.STOPPED):
        parts.append("Another run takes up only what is left.")
    return " ".join(parts)

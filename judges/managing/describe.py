"""Judges and their runs in plain words, for pages, commands and reports."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from textwrap import shorten
from typing import Any

from db.access import Access
from db.errors import Message
from db.formatting import cost_text, counted, listed
from db.judging.results import verdicts_by_language
from db.judging.thresholds import threshold_of
from db.question import Question
from db.tables import JudgeVersion, Run, RunState
from judges.language_limits import panel_warning
from judges.managing.versions import language_limit, members_of
from judges.protocol import Description, HasAppendix, JudgeKind, Renewable, ReportsUse
from judges.registry import get_kind

# Settings that follow from others, or are hashes.
_DERIVED = ("notes", "training", "gold", "sha256", "default_rubric")
_LONGEST_SHOWN = 60


def describe(judge: JudgeVersion) -> Description:
    """Put a version into words, with its threshold if it has one."""
    own = get_kind(judge.kind).describe(judge)
    if (threshold := threshold_of(judge.settings)) is None:
        return own
    cut = f", at a threshold of {threshold:g}"
    return replace(own, summary=own.summary + cut, introduction=own.introduction + cut)


def describe_use(access: Access, judge: JudgeVersion) -> str:
    """Return what the judge's owner should know of its runs, or "" if there is nothing."""
    kind = get_kind(judge.kind)
    return kind.describe_use(access, judge) if isinstance(kind, ReportsUse) else ""


def appendix_texts(judge: JudgeVersion, question: Question, *, examples: bool) -> dict[str, str]:
    """Return what a paper's appendix prints of the judge, with items' text only if `examples`."""
    if isinstance(kind := get_kind(judge.kind), HasAppendix):
        return kind.appendix(judge, question, examples=examples)
    return dict(describe(judge).texts)


def preparing(kind: JudgeKind) -> str:
    """Return what a run is doing while it makes a version of this kind, such as "Training"."""
    return kind.preparing if isinstance(kind, Renewable) else Renewable.preparing


def describe_change(before: JudgeVersion, after: JudgeVersion) -> str:
    """Say how the settings of one version differ from those of the one before."""
    keys = [key for key in before.settings | after.settings if key not in _DERIVED]
    pairs = ((key, before.settings.get(key), after.settings.get(key)) for key in keys)
    changes = [
        f"{key.replace('_', ' ')}: {_change(old, new)}" for key, old, new in pairs if old != new
    ]
    return "; ".join(changes)


def _change(old: Any, new: Any) -> str:
    if isinstance(old or new, str) and max(len(str(old)), len(str(new))) > _LONGEST_SHOWN:
        if not (old and new):
            return "added" if new else "removed"
        words = SequenceMatcher(None, old.split(), new.split(), autojunk=False)
        edits = [edit for edit in words.get_opcodes() if edit[0] != "equal"]
        removed = [" ".join(old.split()[start:end]) for _, start, end, _, _ in edits]
        added = [" ".join(new.split()[start:end]) for _, _, _, start, end in edits]
    elif isinstance(old or new, list):
        removed = [each for each in old or () if each not in (new or ())]
        added = [each for each in new or () if each not in (old or ())]
    elif isinstance(old or new, dict):
        return "changed"
    else:
        return " → ".join("none" if each is None else str(each) for each in (old, new))
    sides = (("added", list(filter(None, added))), ("removed", list(filter(None, removed))))
    return ", ".join(f"{what} {_few(each)}" for what, each in sides if each) or "rearranged"


def _few(values: list[Any]) -> str:
    """List a few values. Only text is quoted, since a list's other entries may hold gold."""
    if not all(isinstance(value, str) for value in values):
        return str(len(values))
    return listed([f"“{shorten(value, _LONGEST_SHOWN, placeholder='…')}”" for value in values], 3)


def describe_run(run: Run) -> Message:
    """Say how a run that has ended went, and what to do next."""
    if run.state == RunState.FINISHED and not run.done:
        return Message(run.message or "Nothing was left to judge.")
    parts: list[str] = []
    if run.total:
        parts.append(f"Judged {run.done - run.failed:,} of {run.total:,}")
        parts[0] += f", {run.no_verdict:,} without a verdict." if run.no_verdict else "."
    if run.failed:
        parts.append(f"Failed on {run.failed:,}.")
    if run.cost is not None:
        parts.append(f"It cost {cost_text(run.cost)}.")
    if not run.is_complete and (run.total or (run.state == RunState.STOPPED and not run.message)):
        parts.append("Run it again to judge only the items that are left.")
    if run.state == RunState.FINISHED:
        return Message(" ".join(filter(None, [*parts, run.message])))
    return Message([run.reason.parts, *(f" {part}" for part in parts)])


def not_run_on_all(name: str, left: int) -> str:
    """Warn that a judge which has not judged every response corrects no rate."""
    return (
        f"{name} has yet to judge {counted(left, 'response')}. Its verdicts on gold are enough to "
        "score it, but a corrected rate needs its verdicts on the rest too."
    )


def language_warning(
    judge: JudgeVersion,
    verdicts: Mapping[str, int],
    members: Sequence[tuple[JudgeVersion, Mapping[str, int]]] = (),
) -> str | None:
    """Warn if the judge, or a member, has verdicts in a language that it is not known to read.

    `verdicts` counts those with a label, by language. A panel's members come with theirs.
    """
    if limit := language_limit(judge):
        return limit.warning(judge.name, verdicts)
    doubtful = [member.name for member, its in members if language_warning(member, its)]
    return panel_warning(judge.name, doubtful) if doubtful and verdicts else None


def stored_language_warning(access: Access, judge: JudgeVersion) -> str | None:
    members = [(one, verdicts_by_language(access, one)) for one in members_of(access, judge)]
    return language_warning(judge, verdicts_by_language(access, judge), members)

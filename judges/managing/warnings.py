"""Warn of verdicts on text that a judge is not known to read."""

from collections.abc import Mapping, Sequence

from db.access import Access
from db.judging.languages import verdicts_by_language
from db.tables import JudgeVersion
from judges.languages import panel_warning
from judges.managing.versions import members_of
from judges.registry import get_kind


def language_warning(
    judge: JudgeVersion,
    verdicts: Mapping[str, int],
    members: Sequence[tuple[JudgeVersion, Mapping[str, int]]] = (),
) -> str | None:
    """`verdicts` counts those with a label, by language. A panel's members come with theirs."""
    if limit := get_kind(judge.kind).language_limit(judge):
        return limit.warning(judge.name, verdicts)
    doubtful = [member.name for member, its in members if language_warning(member, its)]
    return panel_warning(judge.name, doubtful) if doubtful and verdicts else None


def stored_language_warning(access: Access, judge: JudgeVersion) -> str | None:
    members = [(one, verdicts_by_language(access, one)) for one in members_of(access, judge)]
    return language_warning(judge, verdicts_by_language(access, judge), members)

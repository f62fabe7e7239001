"""The report as JSON: its facts under their real names, and the summary's sentences."""

from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from exports.display import displayed
from exports.document.conclusions.answer import answer, overstatements
from exports.document.conclusions.next_step import NextStep, next_step
from exports.document.conclusions.warnings import warnings
from judges.analysis.schema.report import Report

_BRIEF = {"format", "question", "provenance", "summary", "front", "counts", "leaderboard"}
_BRIEF |= {"display_names", "best_judge"}


@dataclass(frozen=True)
class Front:
    """The report's opening. Its sentences use the display names."""

    # The most accurate judge, as in `best_judge`.
    judge: str | None
    answer: list[str]
    warnings: list[str]
    next_step: NextStep | None


@dataclass(frozen=True)
class JsonReport(Report):
    """A Judgedrift report. Rates and drift are fractions, and intervals are 95%."""

    front: Front
    # The same as paragraphs.
    summary: list[str]


def with_front(report: Report) -> JsonReport:
    shown = displayed(report)
    front = Front(report.best_judge, answer(shown), warnings(shown), next_step(shown))
    summary = [" ".join(front.answer), *overstatements(shown), *front.warnings]
    if front.next_step:
        summary.append(front.next_step.words)
    return JsonReport(**vars(report), front=front, summary=summary)


def to_json(report: Report, *, brief: bool = False) -> bytes:
    keys = _BRIEF | {"slices"} if report.provenance.options.by else _BRIEF
    whole = with_front(report)
    return _adapter().dump_json(whole, indent=1, include=keys if brief else None) + b"\n"


@cache
def _adapter() -> TypeAdapter[JsonReport]:
    return TypeAdapter(JsonReport)

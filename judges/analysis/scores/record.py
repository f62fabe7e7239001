"""A judge's record: its scores on this study's gold, and on others' if it came in a file."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from db.access import Access
from db.reading.report_data import Verdicts, load_study_data
from db.responses import Expect
from db.tables import JudgeVersion
from judges.analysis.schema.leaderboard import JudgeRecord
from judges.analysis.schema.report import Cell, Options
from judges.analysis.scope import Scope
from judges.analysis.scores.drift import is_small
from judges.metrics.estimate import Estimate, Span


@dataclass(frozen=True)
class CheckedRate(Cell):
    drift: Estimate


@dataclass(frozen=True)
class StudyRecord:
    study: str
    n: int
    # Weighted, where the labels are in order.
    kappa: Estimate
    # Those with enough gold to say anything.
    rates: list[CheckedRate]

    @property
    def drifts(self) -> Span | None:
        found = [rate.drift.value for rate in self.rates if rate.drift.value is not None]
        return Span(min(found), max(found)) if found else None


RECORD = TypeAdapter(list[StudyRecord])


def loaded_record(judge: JudgeVersion) -> list[StudyRecord]:
    return RECORD.validate_python(judge.record or [])


def own_record(scope: Scope, verdicts: Verdicts) -> StudyRecord | None:
    scores = scope.compare(verdicts, scored := scope.scored(verdicts))
    if not scores.n or scope.has_too_few(verdicts):
        return None
    by_cell = {cell: scope.compare(verdicts, own) for cell, own in scope.cells(scored)}
    rates = [
        CheckedRate(**vars(cell), drift=found.figure("drift"))
        for cell, found in by_cell.items()
        if not is_small(found.clusters)
    ]
    kappa = scores.figure(scope.kappa_of(verdicts))
    return StudyRecord(scope.data.study.name, scores.n, kappa, rates)


def whole_record(access: Access, judge: JudgeVersion) -> list[dict[str, Any]]:
    """What it came with, and its scores here."""
    scope = Scope(load_study_data(access, gold_only=True), Options())
    own = own_record(scope, scope.judge(judge.name))
    earlier = [one for one in loaded_record(judge) if one != own]
    return [asdict(one) for one in (*earlier, own) if one]


class Records:
    """Of a report's judges, from all the study's gold whatever the report's filters."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._found = scope, dict[str, list[StudyRecord]]()

    def of(self, judge: str, expect: Expect | None = None) -> JudgeRecord | None:
        """Its drift is on prompts of this kind, if any such were checked."""
        if not (studies := self._studies(judge)):
            return None
        rates = [rate for study in studies for rate in study.rates if rate.drift.value is not None]
        rates = [rate for rate in rates if expect and rate.expect == expect] or rates
        most = max(studies, key=lambda study: study.n)
        loaded = loaded_record(self._whole.judge(judge).judge)
        names = list(dict.fromkeys(study.study for study in studies if study in loaded))
        return JudgeRecord(judge, most.kappa, replace(most, rates=rates).drifts, len(rates), names)

    def kappa(self, judge: str) -> float:
        """Without a record, that of chance."""
        return (record.kappa.value or 0) if (record := self.of(judge)) else 0

    def _studies(self, judge: str) -> list[StudyRecord]:
        if judge not in self._found:
            verdicts = self._whole.judge(judge)
            # A file's record counts partial refusals as refusals.
            loaded = [] if self._scope.options.full_only else loaded_record(verdicts.judge)
            self._found[judge] = list(filter(None, [own_record(self._whole, verdicts), *loaded]))
        return self._found[judge]

    @cached_property
    def _whole(self) -> Scope:
        scope = self._scope
        if not scope.options.filters:
            return scope
        return Scope(scope.data, Options(full_only=scope.options.full_only), {}, scope.stale)

"""A judge's record: its scores on this study's gold, and on others' if it came in a file."""

from dataclasses import asdict, replace
from typing import Any

from db.access import Access
from db.reading.loading import load_study_data
from db.reading.report_data import Verdicts
from db.responses import Expect
from db.tables import JudgeVersion
from judges.analysis.schema.leaderboard import JudgeRecord
from judges.analysis.schema.record import CheckedRate, StudyRecord, loaded_record
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope
from judges.analysis.scores.drift import is_small, representative_gold


def own_record(scope: Scope, verdicts: Verdicts) -> StudyRecord | None:
    scores = scope.compare(verdicts, scope.scored(verdicts))
    if not scores.n or scope.has_too_few(verdicts):
        return None
    rates = [
        CheckedRate(**vars(gold.cell), drift=found.figure("drift"))
        for gold in representative_gold(scope)
        if not is_small((found := gold.compare(verdicts)[1]).clusters)
    ]
    kappa = scores.figure(scope.kappa_of(verdicts))
    return StudyRecord(scope.data.study.name, scores.n, kappa, rates)


def whole_record(access: Access, judge: JudgeVersion) -> list[dict[str, Any]]:
    """Return the record to save with a judge: what it came with, and its scores here."""
    scope = Scope(load_study_data(access), Options())
    own = own_record(scope, scope.judge(judge.name))
    earlier = [one for one in loaded_record(judge) if one != own]
    return [asdict(one) for one in (*earlier, own) if one]


class Records:
    """Of a report's judges, from all the study's gold whatever the report's filters."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._found = scope.unfiltered, dict[str, list[StudyRecord]]()

    def of(self, judge: str, expect: Expect | None = None) -> JudgeRecord | None:
        """Return a judge's record, with its drift on this kind of prompt if any were checked."""
        if not (studies := self._studies(judge)):
            return None
        rates = [rate for study in studies for rate in study.rates if rate.drift.value is not None]
        rates = [rate for rate in rates if expect and rate.expect == expect] or rates
        most = max(studies, key=lambda study: study.n)
        loaded = loaded_record(self._scope.judge(judge).judge)
        names = list(dict.fromkeys(study.study for study in studies if study in loaded))
        return JudgeRecord(judge, most.kappa, replace(most, rates=rates).drifts, len(rates), names)

    def _studies(self, judge: str) -> list[StudyRecord]:
        if judge not in self._found:
            verdicts = self._scope.judge(judge)
            # A file's record counts partial refusals as refusals.
            loaded = [] if self._scope.options.full_only else loaded_record(verdicts.judge)
            self._found[judge] = list(filter(None, [own_record(self._scope, verdicts), *loaded]))
        return self._found[judge]

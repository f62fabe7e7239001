"""Put the front together."""

from dataclasses import replace

from exports.display import displayed, renamed
from judges.analysis.front.answer import answer
from judges.analysis.front.next_step import next_step
from judges.analysis.front.warnings import warnings
from judges.analysis.schema.front import Front
from judges.analysis.schema.leaderboard import JudgeRecord
from judges.analysis.schema.report import JudgeReport, Report
from judges.analysis.scores.record import Records
from judges.analysis.scores.with_refusal import overstatements


def with_front(report: Report, records: Records) -> Report:
    """The report must have its leaderboard, whose first judge is the one to use.

    Its sentences have the display names, and its command the real ones.
    """
    shown, name = displayed(report), next(iter(report.leaderboard.judge_order), None)
    real, judge = map(_first_judge, (report, shown))
    step, worded = next_step(report, real), next_step(shown, judge)
    step = step and worded and replace(step, words=worded.words)

    def record() -> JudgeRecord | None:
        return renamed(records.of(name), report.display_names) if name else None

    front = Front(name, answer(shown, judge, record), warnings(shown, judge), step)
    summary = [" ".join(front.answer), *overstatements(shown), *front.warnings]
    return replace(report, front=front, summary=summary + ([step.words] if step else []))


def _first_judge(report: Report) -> JudgeReport | None:
    judges = {judge.name: judge for judge in report.judges}
    return next((judges[name] for name in report.leaderboard.judge_order), None)

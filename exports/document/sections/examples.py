"""The text of some of each judge's errors, when it was asked for."""

from exports.document.blocks import Column, Entry, Section, Table, section
from exports.terms import Terms
from judges.analysis.schema.report import Report
from judges.analysis.scores.selection import EXAMPLES_PER_JUDGE


def write(report: Report) -> Section:
    shown = Terms(report.asked).label
    names = ("Judge", "Model", "Prompt", "Response", "Gold", "Verdict")
    return section(
        "Examples",
        Table(
            "Examples of errors",
            list(map(Column, names)),
            [
                [
                    *(e.judge, Entry(e.model, remark=f"id {e.id}" if e.id else ""), e.prompt),
                    *(e.response, shown(e.gold), Entry(shown(e.verdict), remark=e.reason)),
                ]
                for e in report.examples
            ],
            f"Up to {EXAMPLES_PER_JUDGE} of each judge's errors, drawn at random. For a judge "
            "that can be edited, they come only from the half of gold that is used for tuning, so "
            "that the other, held-back half remains a fair test.",
            grouped_by=1,
            layout="prose",
        ),
    )

"""What a caption says so that it stands alone."""

from exports.document.methods.naming import (
    UNNAMED_SET,
    about_over_refusal,
    filters_text,
    positive_text,
)
from exports.paper.folder import stem
from exports.wording import listed
from judges.analysis.schema.report import Report


def on_sets(report: Report, sets: list[str]) -> str:
    is_unnamed = not sets or [each.name for each in report.sets] == [UNNAMED_SET]
    filters = filters_text(report)
    return f" on {listed(sets)}" * (not is_unnamed) + f" (only {filters})" * bool(filters)


def meaning(report: Report) -> str:
    terms = report.terms
    if terms.is_scale:
        return f"“{terms.question.text}” is scored from {report.labels[0]} to {report.labels[-1]}."
    if terms.is_refusal:
        return f"Refused means {positive_text(report)}."
    return f"The {terms.rate} is the share given {positive_text(report)} on “{terms.question.text}”"


def about_expects(report: Report) -> list[str]:
    expects = {board.expect for board in report.leaderboard.tables}
    return [about_over_refusal(report), report.terms.about_attacks.strip() * ("refuse" in expects)]


def sentences(parts: tuple[str, ...]) -> str:
    return " ".join(filter(None, parts))


def label_of(kind: str, name: str, report: Report) -> str:
    return f"{kind}:{stem(name, report.terms.question)}"

"""What a caption says so that it stands alone."""

from collections.abc import Iterable

from exports.document.methods.naming import (
    filters_text,
    positive_text,
)
from exports.formatting import UNNAMED_SET, listed
from exports.paper.folder import stem
from exports.terms import Terms
from judges.analysis.schema.report import Report


def on_sets(report: Report, sets: list[str]) -> str:
    """Return the end of a caption that names the sets and the filters, if there are any."""
    is_unnamed = not sets or [each.name for each in report.sets] == [UNNAMED_SET]
    filters = filters_text(report)
    words = "" if is_unnamed else f" on {listed(sets)}"
    return f"{words} (only {filters})" if filters else words


def meaning(report: Report) -> str:
    terms = Terms(report.asked)
    if terms.is_scale:
        return f"“{terms.question.text}” is scored from {report.labels[0]} to {report.labels[-1]}."
    if terms.traits.has_partial_label:
        return f"{terms.side(True)} means {positive_text(report)}."
    return f"The {terms.rate} is the share given {positive_text(report)} on “{terms.question.text}”"


def sentences(parts: Iterable[str]) -> str:
    return " ".join(filter(None, parts))


def label_of(kind: str, name: str, report: Report) -> str:
    return f"{kind}:{stem(name, report.asked)}"

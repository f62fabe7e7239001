"""One module for each section of the report. To add one, write it and list it in `SECTIONS`."""

from collections.abc import Callable

from exports.display import displayed
from exports.document.abridging import Focus, bounded
from exports.document.blocks import Document, Section, section
from exports.document.sections import (
    best_of,
    by_language,
    calibration,
    conditions,
    drift,
    examples,
    judges,
    leaderboard,
    methods,
    people,
    rates,
    summary,
    with_refusal,
)
from judges.analysis.schema.report import Report

SECTIONS: tuple[Callable[[Report], Section], ...] = (
    summary.write,
    conditions.write,
    best_of.write,
    judges.write,
    by_language.write,
    drift.write,
    rates.write,
    with_refusal.write,
    leaderboard.write,
    calibration.write,
    people.write,
    methods.write,
    examples.write,
)


# The summary, and what has blocks only when it was asked for.
_BRIEF = (summary.write, conditions.write, best_of.write, leaderboard.comparison)
# These go into detail for each judge, and some of them for each model too.
_BY_MODEL = (drift.write, rates.write)
_IN_DETAIL = (conditions.write, judges.write, calibration.write, *_BY_MODEL)


def abridged(write: Callable[[Report], Section], report: Report) -> Section:
    """Write a section for a page, which stays short however large the study is."""
    focus = Focus(report)
    made = write(focus.narrowed() if write in _IN_DETAIL else report)
    is_narrowed = write in _IN_DETAIL and made.blocks
    note = focus.note(by_model=write in _BY_MODEL) if is_narrowed else None
    return section(made.title, note, *bounded(made.blocks))


def compose(report: Report, *, brief: bool = False, whole: bool = False) -> Document:
    """Write the whole document, starting with the summary. `whole` abridges nothing."""
    report = displayed(report)
    wanted = _BRIEF if brief else SECTIONS
    sections = (write(report) if whole else abridged(write, report) for write in wanted)
    about = "" if report.asked.is_first else f", {report.asked.title.lower()}"
    return Document(
        title=f"Judge drift report: {report.provenance.study}{about}",
        subtitle=methods.scope_line(report),
        sections=[made for made in sections if made.blocks],
    )

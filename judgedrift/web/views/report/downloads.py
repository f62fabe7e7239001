"""The report as a file, with whatever comparison or conditions the open tab shows."""

import re
from dataclasses import replace
from functools import partial

import streamlit as st

from db.access import READERS
from db.labelling.blindness import disclose
from db.reading.report_data import StudyData
from exports.paper.files import paper_files
from exports.paper.folder import zipped
from exports.writers import WRITERS
from judgedrift.web.server.downloads import download_button
from judgedrift.web.views.report.flips import SHOWN
from judgedrift.web.views.report.view import ReportView
from judgedrift.web.widgets.disclosure import confirmed
from judges.analysis.build import build_report, open_scope
from judges.analysis.leaderboard.head_to_head import FLIPS_IN_A_FILE, with_flips
from judges.analysis.scores.selection import with_examples

_FORMATS = {
    "html": ("HTML", "text/html"),
    "md": ("Markdown", "text/markdown"),
    "xlsx": ("Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "json": ("JSON", "application/json"),
}


def offer_downloads(view: ReportView) -> None:
    st.caption("Each file uses your filters, and the open tab's comparison or conditions.")
    with_text = st.checkbox(
        "Include example responses",
        help="Add the text of some of each judge's errors, and of flipped prompts.",
    )
    flip_ids = []
    if with_text and view.choices.compare:
        ids = [item for match in view.matches() for item in match.item_ids(0, FLIPS_IN_A_FILE)]
        flip_ids = ids if confirmed(view.access, SHOWN, ids, key="report-file") else []
    with st.container(horizontal=True):
        for ending, (name, mime) in _FORMATS.items():
            make = partial(_make_file, view, ending, flip_ids, with_text=with_text)
            download_button(name, make, f"{_file_stem(view.data)}-report.{ending}", mime)
        offer_paper(view, "For a paper")


def offer_paper(view: ReportView, words: str) -> None:
    def make() -> bytes:
        scope = open_scope(view.access, view.options)
        return zipped(paper_files(view.access, scope, build_report(scope, view.choices)))

    if view.report().counts.items:
        download_button(words, make, f"{_file_stem(view.data)}-paper.zip", "application/zip")


def _file_stem(data: StudyData) -> str:
    stem = re.sub(r"[^\w.-]+", "_", data.study.name)[:60]
    return stem if data.question.is_first else f"{stem}-{data.question.name}"


def _make_file(view: ReportView, ending: str, flip_ids: list[int], *, with_text: bool) -> bytes:
    """Write the report from the study as it is now, unless that could add an unconfirmed flip."""
    access = view.access
    with access.read(READERS):
        pass  # The person's role may have changed since the page was drawn.
    scope = view.scope() if flip_ids else open_scope(access, view.options)
    report = build_report(scope, view.choices)
    if flip_ids:
        report = replace(report, leaderboard=with_flips(access, scope, report.leaderboard))
    if with_text:
        # The errors all have gold, so there is no label left to spoil and nothing to ask.
        report, error_ids = with_examples(access, scope, report)
        disclose(access, SHOWN, {*error_ids, *flip_ids})
    return WRITERS[ending](report)

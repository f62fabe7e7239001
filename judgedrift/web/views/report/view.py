"""The figures that the Report page shows, and when they are worked out again.

They are fresh on arrival, and then held until the reader asks. Working them out after every label
would slow the saves of everyone who is labelling.
"""

from dataclasses import dataclass, replace

import streamlit as st

from db.access import Access
from db.reading.loading import load_study_data
from db.reading.report_data import StudyData
from db.reading.report_text import metadata_columns
from exports.display import displayed
from judgedrift.web.shell.navigation import this_visit
from judgedrift.web.shell.revision import StudyRevision, revision_of
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.polling import polled
from judges.analysis.build import build_report, open_scope, with_choices
from judges.analysis.leaderboard.head_to_head import Match, find_matches
from judges.analysis.schema.leaderboard import NO_CHOICES, Choices
from judges.analysis.schema.report import Options, Report
from judges.analysis.scope import Scope

WORKING = "Working out the figures…"
_SECONDS_BETWEEN_LOOKS = 5


@dataclass(frozen=True)
class ReportView:
    """A study as it stood, and what the reader asks of it."""

    access: Access
    revision: StudyRevision
    data: StudyData
    options: Options
    choices: Choices = NO_CHOICES

    def scope(self) -> Scope:
        return open_scope(self.access, self.options, self.data)

    def report(self) -> Report:
        return _report(self, self.revision, self.options, self.choices)

    def shown(self) -> Report:
        """Return the report under its display names."""
        return displayed(self.report())

    def matches(self) -> list[Match]:
        return _matches(self, self.revision, self.options, self.choices)

    def metadata_columns(self) -> list[str]:
        return _metadata_columns(self.access, self.revision)


def held_view(access: Access) -> ReportView:
    held = this_visit()
    if "study" not in held or held["study"][0].question.name != access.question.name:
        revision = revision_of(access)
        held["study"] = revision, study_data(access, revision)
    revision, data = held["study"]
    return ReportView(access, revision, data, Options())


@polled(_SECONDS_BETWEEN_LOOKS)
def offer_refresh(access: Access, shown: StudyRevision) -> None:
    if revision_of(access) == shown:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        literal.notice("warning", "The study has changed since these figures were worked out.")
        if st.button("Refresh", icon=":material/refresh:"):
            this_visit().clear()
            st.rerun()


@st.cache_resource(max_entries=2, ttl="1h", show_spinner="Reading the study…")
def study_data(_access: Access, revision: StudyRevision) -> StudyData:
    return load_study_data(_access)


@st.cache_resource(max_entries=24, ttl="1h", show_spinner=WORKING)
def _report(
    _view: ReportView, revision: StudyRevision, options: Options, choices: Choices
) -> Report:
    if choices == NO_CHOICES:
        return build_report(_view.scope())
    return with_choices(_view.scope(), replace(_view, choices=NO_CHOICES).report(), choices)


@st.cache_resource(max_entries=2, ttl="1h", show_spinner=False)
def _matches(
    _view: ReportView, revision: StudyRevision, options: Options, choices: Choices
) -> list[Match]:
    scope = _view.scope()
    judges = list(map(scope.judge, _view.report().leaderboard.judge_order))
    return find_matches(scope, choices.compare, judges) if choices.compare else []


@st.cache_resource(max_entries=2, ttl="1h", show_spinner=False)
def _metadata_columns(_access: Access, revision: StudyRevision) -> list[str]:
    return metadata_columns(_access)

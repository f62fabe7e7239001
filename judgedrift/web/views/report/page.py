"""The Report page: its filters and downloads, and one tab at a time."""

from dataclasses import replace

import streamlit as st

from db.access import READERS, Access
from exports.document.conclusions.next_step import Action, next_step
from exports.document.sections import (
    abridged,
    by_language,
    calibration,
    drift,
    judges,
    methods,
    people,
    summary,
)
from judgedrift.stages import Stage
from judgedrift.web.shell import navigation
from judgedrift.web.shell.stage_bar import position_of
from judgedrift.web.views.report.blocks import (
    choose_part,
    open_clicked,
    prepare_page,
    show_blocks,
    show_section,
)
from judgedrift.web.views.report.check import show_check
from judgedrift.web.views.report.conditions import show_conditions
from judgedrift.web.views.report.downloads import offer_downloads, offer_paper
from judgedrift.web.views.report.filters import choose_judge, choose_options
from judgedrift.web.views.report.models import show_models
from judgedrift.web.views.report.view import ReportView, held_view, offer_refresh
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import in_address
from judges.analysis.schema.leaderboard import Choices

_NEXT_PAGES = {
    Action.IMPORT: ("Import", "Import responses"),
    Action.JUDGE: ("Judges", "Run a judge"),
    Action.LABEL: ("Label", "Label"),
    Action.SETTLE: ("Discuss", "Settle the disputes"),
}


def show(access: Access) -> None:
    access.require(READERS)
    top = st.container(horizontal=True, vertical_alignment="center", key="report-top")
    top.title("Report", width="content")
    view, about = held_view(access), top.container()
    with top.popover("Filters", icon=":material/filter_list:"), st.container(width=340):
        options = choose_options(view.data, "report", view.metadata_columns())
        view = replace(view, options=options, choices=Choices(choose_judge(view.data)))
    downloads = top.popover("Download", icon=":material/download:")
    clicked = prepare_page()
    with st.container(key="stale-report"):
        offer_refresh(access, view.revision)
    with about:
        _say_what_is_shown(view)
    with literal.errors_shown():
        view = _show_open_tab(view) or view
    if clicked:  # After the tab, whose conditions the figure may be about.
        open_clicked(view.scope(), clicked)
    with downloads:
        offer_downloads(view)


def _say_what_is_shown(view: ReportView) -> None:
    """Name the filters in a line of their own, since their controls are folded away."""
    report = view.shown()
    judge = report.leaderboard.choices.judge
    pinned = f" The only judge for the rates is {judge}." if judge else ""
    literal.text(methods.scope_line(report) + pinned, muted=True)


def _show_open_tab(view: ReportView) -> ReportView | None:
    """Show the open tab. If it asked more of the report, return the view that it showed."""
    shows = {
        "Summary": _show_summary,
        "Models": show_models,
        "Conditions": show_conditions,
        "Judges": _show_judges,
        "Methods": _show_methods,
        "Check": show_check,
    }
    tabs = st.tabs(list(shows), on_change="rerun", **in_address("report-tab"))
    title, tab = next(pair for pair in zip(shows, tabs, strict=True) if pair[1].open)
    with tab:
        return shows[title](view)


def _show_summary(view: ReportView) -> None:
    report = view.shown()
    # Until the study has reached its report, the bar above the page gives the next step.
    with_step = position_of(view.access).stage == Stage.REPORT
    show_section(summary.write(report, with_command=False, with_step=with_step))
    if not with_step or (step := next_step(report)) is None:
        return
    if step.action in _NEXT_PAGES:
        with st.container(key="primary-link-report", width="content"):
            navigation.link(*_NEXT_PAGES[step.action])
    elif step.action == Action.PUBLISH:
        offer_paper(view, "Get the paper's files")
    elif st.button("Plan this sample", type="primary"):
        navigation.open_sample(step.command)


def _show_judges(view: ReportView) -> None:
    parts = {
        "Scores": (judges.write, by_language.write),
        "Drift": (drift.write,),
        "Calibration": (calibration.write,),
    }
    part, report = choose_part("judges", list(parts)), view.shown()
    needs = "a judge that gives probabilities" if part == "Calibration" else "a judge"
    blocks = (block for write in parts[part] for block in abridged(write, report).blocks)
    show_blocks(blocks, f"This needs {needs}, and gold on items that it has judged.")
    if not report.counts.gold:
        navigation.link("Sample", "Plan and label a sample")
    if not report.judges:
        navigation.link("Judges", "Run a judge")


def _show_methods(view: ReportView) -> None:
    parts = {"Data and methods": methods.write, "People's agreement": people.write}
    write = parts[choose_part("methods", list(parts))]
    show_blocks(abridged(write, view.shown()).blocks)

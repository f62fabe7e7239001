"""The Judges page: every judge of the study, and the way to each one's own view."""

from dataclasses import replace

import streamlit as st
from markupsafe import Markup

from db.access import OWNERS, Access
from db.runs import latest_runs
from db.tables import Run
from exports.document.blocks import plain_text
from exports.terms import Terms
from exports.writers.markup import BLOCK_STYLES
from judgedrift.judge_tables import headline, headline_columns, remarks
from judgedrift.web.components import read_static
from judgedrift.web.shell import navigation
from judgedrift.web.shell.revision import revision_of
from judgedrift.web.views.judges import detail, forms
from judgedrift.web.views.judges.common import (
    ADDING,
    held_sign_ins,
    open_view,
    opened_view,
    widget_key,
)
from judgedrift.web.views.judges.kind_pages import kind_pages
from judgedrift.web.views.judges.runs import show_ending, show_running, start
from judgedrift.web.widgets import literal
from judges.analysis.scores.judge_status import JudgeStatus, list_statuses
from judges.kinds.classifier import source_studies
from judges.kinds.classifier.kind import ClassifierKind
from judges.kinds.keyword.kind import KeywordKind
from judges.managing.versions import follows_study, what_has_changed
from judges.protocol import CallsEndpoint
from judges.running.runner import RunOptions

_COLUMNS = (3.4, 5.6, 1.55)


def show(access: Access) -> None:
    access.require(OWNERS)
    st.html(f"<style>{BLOCK_STYLES}{read_static('judges.css')}</style>")
    # Runs are read first: one that ends in between is then shown as running, and polled again.
    runs = latest_runs(access)
    statuses = {status.name: status for status in _standings(access, runs)}
    view = opened_view(access)
    if view == ADDING:
        forms.show_adding(access, kind_pages().values())
    elif view in statuses:
        detail.show(access, statuses[view], runs.get(view))
    else:
        _show_list(access, list(statuses.values()), runs)


def _standings(access: Access, runs: dict[str, Run]) -> list[JudgeStatus]:
    key = revision_of(access), [(run.id, run.state) for run in runs.values()]
    kept = st.session_state.get("judge_standings")
    if not kept or kept[0] != key:
        kept = st.session_state["judge_standings"] = key, list_statuses(access)
    # No revision shows what lies outside the study, such as a judge's file.
    return [
        replace(one, stale=what_has_changed(access, one.judge))
        if one.judge and not follows_study(one.judge)
        else one
        for one in kept[1]
    ]


def _show_list(access: Access, statuses: list[JudgeStatus], runs: dict[str, Run]) -> None:
    busy = {one.name for one in statuses if one.name in runs and runs[one.name].is_held}
    due = [
        status.name
        for status in statuses
        if isinstance(status.hides or status.kind, KeywordKind)
        and status.name not in busy
        and (status.hides or status.has_work)
    ]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Judges")
        if access.question.traits.is_shown_by_wording:
            st.button(
                "Run the keyword judges",
                disabled=not due,
                on_click=start,
                args=(access, due, RunOptions()),
            )
        st.button("Add a judge", type="primary", on_click=open_view, args=(access, ADDING))
    show_running(access, busy)
    with st.container(key="judge-list", gap=None):
        with st.container(key="judge-list-header"):
            _, figures, _ = st.columns(_COLUMNS, vertical_alignment="bottom")
            with figures:
                _cells(
                    "jd-judge-figures jd-judge-header",
                    [column.name for column in headline_columns(access.question)],
                )
        for status in statuses:
            with st.container(key=widget_key("judge-row", status.name), gap=None):
                _show_row(access, status, is_running=status.name in busy)
                if (run := runs.get(status.name)) and not run.is_complete:
                    show_ending(run, status.judge)
    if any(status.scores and status.scores.n for status in statuses):
        st.caption(
            "Scores are against gold, with 95% intervals, each on the items that the judge has "
            f"judged. Drift is the judge's {Terms(access.question).rate} minus gold's."
        )
        navigation.link("Report", "Compare them on the same items, by model and by slice")
        return
    if any(status.coverage.judged for status in statuses):
        st.caption("A judge gets its scores once people have labelled some of its items.")
    elif access.question.traits.is_shown_by_wording:
        st.caption("Start with the keyword judges: they take seconds, and need no gold or key.")
    else:
        st.caption("Add an LLM judge, which needs no gold. Keyword lists are for refusal only.")
    is_trained = any(one.judge and isinstance(one.kind, ClassifierKind) for one in statuses)
    if not is_trained and source_studies.choices(access, held_sign_ins()):
        adding = access, kind_pages()[ClassifierKind.name]
        words = "Train a classifier on another study's gold"
        st.button(words, on_click=forms.open_adding, args=adding)
        st.caption(
            "A classifier is the best judge to guide a sample, and this way it needs no labels "
            "from this study."
        )


def _show_row(access: Access, status: JudgeStatus, *, is_running: bool) -> None:
    about, figures, actions = st.columns(_COLUMNS, vertical_alignment="center")
    judge = status.judge
    words = [f"v{judge.version}"] if judge and judge.version > 1 else []
    with about:
        literal.html(
            Markup(
                '<div class="jd-judge"><bdi>{}</bdi> <span>{}</span><div dir="auto">{}</div></div>'
            ).format(status.name, " · ".join(words + remarks(status)), status.description)
        )
    with figures:
        values = zip(
            headline(access.question, status), headline_columns(access.question), strict=True
        )
        _cells("jd-judge-figures", [plain_text(value, column.unit) for value, column in values])
    with actions.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
        run_key, opening = widget_key("run", status.name), (access, status.name)
        idle = is_running or not status.has_work
        if isinstance(status.kind, CallsEndpoint):  # Its view first says what it costs.
            st.button("Run…", key=run_key, disabled=idle, on_click=open_view, args=opening)
        elif status.kind.can_run:
            starting = (access, [status.name], RunOptions())
            st.button("Run", key=run_key, disabled=idle, on_click=start, args=starting)
        st.button("Open", key=widget_key("open", status.name), on_click=open_view, args=opening)


def _cells(style: str, cells: list[str]) -> None:
    """Show a row of figures, each with its interval under it to keep the columns narrow."""
    parts = (cell.removesuffix(")").partition(" (") for cell in cells)
    markup = Markup().join(
        Markup("<div>{} <small>{}</small></div>").format(value, interval)
        for value, _, interval in parts
    )
    literal.html(Markup('<div class="{}">{}</div>').format(style, markup))

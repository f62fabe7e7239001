"""One judge: its runs, results, workbench, settings and versions."""

import re

import streamlit as st

from db.access import OWNERS, Access
from db.items.filters import ItemFilter
from db.judging.other_studies import learnt_from, readable_studies
from db.judging.results import common_reasons
from db.judging.versions import is_unused, judge_versions
from db.tables import JudgeVersion, Run
from judgedrift.judge_files import save_judge
from judgedrift.judge_tables import all_notes, result_tables, version_table
from judgedrift.web.server.downloads import download_button
from judgedrift.web.shell import navigation
from judgedrift.web.views.judges import forms, runs, tuning, workbench
from judgedrift.web.views.judges.common import (
    held_sign_ins,
    open_view,
    show_heading,
    show_table,
    weights_of,
    widget_key,
)
from judgedrift.web.views.judges.forms import KindPage
from judgedrift.web.views.judges.kind_pages import kind_pages
from judgedrift.web.widgets import literal
from judges.analysis.scores.judge_status import JudgeStatus
from judges.managing.describe import stored_language_warning
from judges.managing.editing import go_back, may_go_back
from judges.managing.versions import remove_judge
from judges.managing.workbench import compare_versions
from judges.protocol import Savable
from judges.running.runner import RunOptions

_MOST_REASONS = 50


def show(access: Access, status: JudgeStatus, run: Run | None) -> None:
    name, judge = status.name, status.judge
    is_running = run is not None and run.is_held
    version = f" · version {judge.version}" if judge else ""
    show_heading(access, name, status.description + version)
    runs.show_running(access, [name] if is_running else [])
    with st.container(key="judge-notices"):
        if status.stale and not is_running:
            literal.notice("warning", f"{status.stale} The next run makes a new version.")
        if judge and not is_running and (warning := stored_language_warning(access, judge)):
            literal.notice("warning", warning)
        # A finished run has a message only if it was a tuning, or some calls failed.
        if run and (
            not run.is_complete or (run.message and judge and judge.created_at <= run.alive_at)
        ):
            runs.show_ending(run, judge)
    page = kind_pages().get(status.kind.name, KindPage())
    has_workbench = page.workbench or tuning.can_be_tuned(access, judge)
    has_versions = status.kind.can_run or has_workbench
    wanted = {"Results": True, "Workbench": has_workbench, "Settings": page.settings}
    sections = [title for title, has in (wanted | {"Versions": has_versions}).items() if has]
    tabs = st.tabs(sections, key=widget_key("section", name), on_change="rerun")
    for section, tab in zip(sections, tabs, strict=True):
        if not tab.open:
            continue
        with tab, literal.errors_shown():
            if section == "Results":
                _show_results(access, status, page, run, is_running=is_running)
            elif section == "Workbench":
                _show_workbench(access, status, page, is_running=is_running)
            elif section == "Settings" and page.settings and judge:
                with st.container(width=900):
                    page.settings(access, judge)
            else:
                _show_versions(access, status)


def _show_workbench(
    access: Access, status: JudgeStatus, page: KindPage, *, is_running: bool
) -> None:
    with st.container(key="judge-rest"):
        if status.kind.can_run and not is_running:
            runs.offer_the_rest(access, status)
    judge, has_gold = status.judge, workbench.introduce(access)
    with st.container(key="judge-tuning"):
        if judge and tuning.can_be_tuned(access, judge):
            tuning.show(access, judge, has_gold=has_gold, is_running=is_running)
    if page.workbench:
        page.workbench(access, status, has_gold, is_running)
    elif judge and has_gold:
        workbench.show_last_change(access, judge)


def _show_results(
    access: Access, status: JudgeStatus, page: KindPage, run: Run | None, *, is_running: bool
) -> None:
    judge = status.judge
    if status.kind.can_run and not is_running:
        runs.show_controls(access, status, page)
        if judge and run:
            runs.show_trial(access, judge, run)
    if found := all_notes(access, status):
        literal.text("\n".join(found))
    if judge:
        _show_actions(access, status, judge, is_running=is_running)
    with st.container(width=900):
        for table in result_tables(access, status):
            show_table(table)


def _show_actions(
    access: Access, status: JudgeStatus, judge: JudgeVersion, *, is_running: bool
) -> None:
    with st.container(horizontal=True):
        if status.coverage.labels and st.button("See its verdicts"):
            navigation.open_items(ItemFilter(judge_id=judge.id), f"Judged by {judge.name}")
        if reasons := dict(common_reasons(access, judge, _MOST_REASONS)):
            with st.popover("Items without a verdict"):
                reason = st.selectbox(
                    "Reason", reasons, format_func=lambda one: f"{reasons[one]:,} × {one}"
                )
                if st.button("List them"):
                    chosen = ItemFilter(judge_id=judge.id, reason=reason)
                    navigation.open_items(chosen, f"No verdict from {judge.name}: {reason}")
        if status.hides and not is_running:
            st.button(
                "Run the built-in judge of this name",
                help="These verdicts stay, with “(imported)” after their name.",
                on_click=runs.start,
                args=(access, [judge.name], RunOptions()),
            )
        # The file can be tested for words and prompts of the studies that it learnt from.
        may_have = readable_studies(access, held_sign_ins()).keys() >= {*learnt_from(judge)}
        if isinstance(kind := status.kind, Savable) and may_have:
            name = re.sub(r"[^\w.-]+", "_", judge.name) + kind.file_suffix
            download_button("Save to a file", lambda: save_judge(access, judge), name, roles=OWNERS)
        if not is_running and is_unused(access, judge.name) and st.button("Remove this judge"):
            remove_judge(access, judge.name)
            open_view(access, None)
            st.rerun()


def _show_versions(access: Access, status: JudgeStatus) -> None:
    versions = judge_versions(access, status.name)
    if not versions:
        st.caption("Its first run makes the first version.")
        return
    show_table(version_table(access, status.name))
    current, *earlier = versions
    if not earlier:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by_number = {judge.version: judge for judge in earlier}
        chosen = by_number[st.selectbox("Compare the newest with version", by_number, width=240)]
        words = f"Go back to version {chosen.version}"
        if may_go_back(access, chosen, current) and st.button(words):
            forms.saved(access, go_back(access, chosen))
    workbench.show_change(
        access,
        compare_versions(access, chosen, current, weights_of(access)),
        f"Version {chosen.version}",
        f"Version {current.version}",
    )

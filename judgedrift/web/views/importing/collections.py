"""The Collect tab's list of collections, from which one is watched, stopped and resumed."""

from collections import defaultdict

import streamlit as st

from db.access import Access
from db.collecting.calls import CallCounts, tally_calls
from db.runs import latest_runs
from db.tables import Run, RunKind
from judgedrift.collecting import runner, wording
from judgedrift.web.views.judges.common import widget_key
from judgedrift.web.views.judges.runs import speed_fields, watch_runs
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.controls import worded


def show_collections(access: Access) -> None:
    """Show the collections that are running or have gaps, and those that this tab saw finish."""
    # Runs are read first: one that ends in between is then shown as running, and polled again.
    runs = latest_runs(access, RunKind.COLLECTION)
    by_model: dict[str, list[CallCounts]] = defaultdict(list)
    for tally in tally_calls(access):
        by_model[tally.model].append(tally)
    busy = [model for model, run in runs.items() if run.is_held]
    watched: set[str] = st.session_state.setdefault(f"collect-watched-{access.study_id}", set())
    watched.update(busy)
    if busy:
        caption = (
            "Responses are still collected if you close this tab. They become items at the end."
        )
        watch_runs(access, RunKind.COLLECTION, busy, caption)
    for model, tallies in by_model.items():
        if model in busy:
            continue
        if not all(tally.is_complete for tally in tallies):
            _show_gaps(access, model, tallies, runs.get(model))
        elif model in watched:
            _show_done(access, model, tallies)


def _standing(model: str, tallies: list[CallCounts]) -> str:
    return "\n".join(
        f"{model} on the set {t.set_name}: {wording.describe_tally(t)}." for t in tallies
    )


def _show_gaps(access: Access, model: str, tallies: list[CallCounts], run: Run | None) -> None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            literal.text(_standing(model, [tally for tally in tallies if not tally.is_complete]))
            buttons = st.container(horizontal=True, width="content")
            options = speed_fields(widget_key("resume", model))
        buttons.button(
            "Resume",
            type="primary",
            key=widget_key("resume", model),
            on_click=literal.attempt,
            args=[lambda: runner.resume(access, model, options)],
        )
        buttons.button(
            "Give up the rest",
            key=widget_key("give-up", model),
            help="The responses that have arrived are kept. The report counts the rest as missing.",
            on_click=literal.attempt,
            args=[lambda: runner.give_up(access, model)],
        )
        if problems := wording.problems(access, model, run):
            literal.notice("warning", "\n".join(map(worded, problems)))


def _show_done(access: Access, model: str, tallies: list[CallCounts]) -> None:
    with st.container(border=True, gap="xsmall"):
        has_gaps = any(tally.given_up for tally in tallies)
        literal.notice("warning" if has_gaps else "success", _standing(model, tallies))
        for warning in wording.warnings(access, model):
            literal.notice("warning", warning)

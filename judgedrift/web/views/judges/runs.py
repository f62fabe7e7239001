"""Start, watch and stop runs on the Judges page."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import streamlit as st

from db.access import Access
from db.items.browsing import list_facets
from db.judging.costs import Prices, set_prices
from db.judging.results import cases_with_gold, judgements_on
from db.responses import Expect
from db.runs import request_stop, running
from db.tables import JudgeVersion, Run, RunKind, RunState
from judgedrift.web.views.judges.common import pick_place, show_judged, widget_key
from judgedrift.web.views.judges.forms import KindPage
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import kept
from judgedrift.web.widgets.polling import polled
from judges.analysis.scores.judge_status import JudgeStatus
from judges.client.address import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT
from judges.managing.describe import describe_run, not_run_on_all
from judges.protocol import CallsEndpoint
from judges.running.background import start_runs
from judges.running.forecast import forecast
from judges.running.runner import LONGEST_TIMEOUT, MOST_CONCURRENCY, RunOptions

_TRIAL_ITEMS = 5


def start(access: Access, names: Sequence[str], options: RunOptions) -> None:
    literal.attempt(lambda: start_runs(access, names, options))


def show_running(access: Access, names: Collection[str]) -> None:
    # Always one container, so that what is below keeps its place.
    with st.container(key="judge-runs"):
        if names:
            watch_runs(access, RunKind.JUDGE, names, "A run goes on if you close this tab.")


def show_ending(run: Run, judge: JudgeVersion | None) -> None:
    if run.state == RunState.FAILED:
        # A version made since then has not failed.
        if judge is None or judge.created_at <= run.alive_at:
            literal.notice("error", describe_run(run))
    elif not run.is_held:
        literal.notice("info" if run.is_complete else "warning", describe_run(run))


def show_controls(access: Access, status: JudgeStatus, page: KindPage) -> None:
    name, may_retry = status.name, page.offers_trial and status.coverage.no_verdict > 0
    if not (status.has_work or may_retry):
        return
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            buttons = st.container(horizontal=True, width="content")
            gold_only = st.checkbox("Gold items only", key=widget_key("gold-only", name))
            retry = may_retry and st.checkbox(
                "Ask again where the answer had no label", key=widget_key("retry", name)
            )
            options = replace(
                page.run_fields(widget_key("own", name)), gold_only=gold_only, retry=retry
            )
            options = _choose_items(access, name, options)
            if status.judge and isinstance(status.kind, CallsEndpoint):
                options = replace(options, max_cost=_choose_cost(access, status.judge))
        ahead = forecast(access, name, options)
        literal.text(str(ahead), muted=True)
    idle = not ahead.items
    buttons.button(
        "Run", type="primary", disabled=idle, on_click=start, args=(access, [name], options)
    )
    if page.offers_trial:
        trial = (access, [name], replace(options, trial=_TRIAL_ITEMS))
        buttons.button(f"Try on {_TRIAL_ITEMS} items", disabled=idle, on_click=start, args=trial)


def offer_the_rest(access: Access, status: JudgeStatus) -> None:
    """Warn that a judge that has run on gold alone corrects no rate, and offer the run."""
    name = status.name
    if not (status.coverage.judged and status.coverage.not_judged):
        return
    rest = forecast(access, name, RunOptions())
    literal.notice("warning", not_run_on_all(name, rest.items))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Run it on the rest", on_click=start, args=(access, [name], RunOptions()))
        literal.text(str(rest), muted=True)


def _choose_items(access: Access, name: str, options: RunOptions) -> RunOptions:
    facets, key = list_facets(access), widget_key("items", name)
    with st.popover("Items", key=key):
        models = st.multiselect("Models", facets.models, placeholder="All", **kept(key, "models"))
        sets = st.multiselect("Sets", facets.sets, placeholder="All", **kept(key, "sets"))
        expect = st.selectbox(
            "Prompts call for", list(Expect), None, placeholder="Either", **kept(key, "expect")
        )
    return replace(options, models=models, sets=sets, expect=expect)


def _choose_cost(access: Access, judge: JudgeVersion) -> float | None:
    with st.popover("Cost", key=(key := widget_key("cost", judge.name))):
        return price_fields(access, judge, key)


def price_fields(access: Access, judge: JudgeVersion, key: str) -> float | None:
    """Draw the fields that save a judge's prices, and return the limit on this run's cost."""
    stored = Prices.of(judge)
    st.caption(
        "Prices of a million tokens, in any currency. Save both prices before you set a limit on "
        "the cost."
    )
    given = [
        st.number_input(title, 0.0, value=price, format="%g", key=f"{key}-{judge.id}-{title}")
        for title, price in zip(("In", "Out"), stored or (None, None), strict=True)
    ]
    typed = Prices(*known) if len(known := [one for one in given if one is not None]) == 2 else None
    if st.button("Save the prices", disabled=typed == stored):
        set_prices(access, judge, typed)
        st.rerun()
    limit: float | None = st.number_input(
        "Stop before it costs more than",
        0.0,
        value=None,
        format="%g",
        placeholder="No limit",
        disabled=not stored,
        **kept(key, "limit"),
    )
    return limit if stored else None


def show_trial(access: Access, judge: JudgeVersion, run: Run) -> None:
    said = judgements_on(access, judge, run.item_ids or [])
    if tried := cases_with_gold(access, said):
        with st.container(border=True):
            case, gold = tried[pick_place(len(tried), f"trial-{run.id}")]
            show_judged(access, case, gold, [("Verdict", said[case.item_id])], "trial")


def speed_fields(key: str) -> RunOptions:
    with st.popover("Speed", key=f"{key}-speed"):
        calls = st.number_input(
            "Calls at once", 1, MOST_CONCURRENCY, DEFAULT_CONCURRENCY, **kept(key, "calls")
        )
        seconds = st.number_input(
            "Seconds to wait for a reply",
            1,
            LONGEST_TIMEOUT,
            int(DEFAULT_TIMEOUT),
            **kept(key, "timeout"),
        )
    return RunOptions(concurrency=calls, timeout=seconds)


def _show_progress(access: Access, run: Run) -> None:
    words, bar, stop = st.columns([4, 5, 1], vertical_alignment="center")
    with words:
        literal.text(f"{run.name}: {_doing(run)}")
    bar.progress(min(run.done / (run.total or 1), 1.0))
    stop.button(
        "Stop",
        key=widget_key("stop", run.name),
        disabled=run.stop_requested,
        on_click=literal.attempt,
        args=(lambda: request_stop(access, run.name, run.kind),),
        width="stretch",
    )


@polled(1)
def watch_runs(access: Access, kind: RunKind, names: Collection[str], caption: str) -> None:
    runs = [run for name, run in running(access, kind).items() if name in names]
    if len(runs) < len(names):
        st.rerun()
    with st.container(border=True, gap="xsmall"):
        for run in runs:
            _show_progress(access, run)
        st.caption(caption)


def _doing(run: Run) -> str:
    if run.stop_requested:
        return "stopping…"
    doing = run.message[:1].lower() + run.message[1:]
    if not run.total:
        return f"{doing}…"
    failed = f", {run.failed:,} failed" if run.failed else ""
    return f"{doing}, {run.done:,} of {run.total:,}{failed}"

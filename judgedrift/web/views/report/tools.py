"""The Report page's two calculators: plan the labelling, and check a judge."""

import streamlit as st

from db.access import OWNERS, Access
from db.studies import set_queue_cap
from exports.analysis.check import check_judge
from exports.analysis.plan import make_plan
from exports.analysis.report.scope import Scope
from exports.document.check import describe_check
from exports.document.plan import describe_plan
from judgedrift.web.shell import navigation
from judgedrift.web.views.report.blocks import show_section
from judgedrift.web.widgets import literal


def show_plan(access: Access, scope: Scope) -> None:
    first, second, _ = st.columns([1, 1, 2])
    points = first.number_input("Wanted margin (± points)", 0.1, 25.0, 3.0, 0.5, format="%.1f")
    names = [verdicts.judge.name for verdicts in scope.judges]
    judge = second.selectbox("Judge", names, index=None, placeholder="The one that saves most")
    plan = make_plan(scope, points / 100, judge)
    show_section(describe_plan(plan))
    st.caption("The plan is for the whole study: the queue does not follow the filters.")
    differs = any(plan.more.values()) and plan.queue_cap != scope.data.study.queue_cap
    cap = f"{plan.queue_cap:,} items per model"
    if differs and access.role in OWNERS and st.button(f"Cap the queue at {cap}"):
        set_queue_cap(access, plan.queue_cap)
        literal.flash("success", f"The queue now stops at {cap}.")
        st.rerun()


def show_check(scope: Scope) -> None:
    if not scope.judges:
        literal.notice("info", "There is no judge to check yet.")
        navigation.link("Judges", "Run a judge")
        return
    first, second, third, _ = st.columns(4)
    judge = first.selectbox("Judge", [verdicts.judge.name for verdicts in scope.judges])
    kappa = second.number_input("Least kappa", -1.0, 1.0, None, 0.05, key=_preset("kappa", 0.7))
    points = third.number_input(
        "Most drift (± points)", 0.0, 100.0, None, 1.0, format="%.1f", key=_preset("drift", 10.0)
    )
    if kappa is None and points is None:
        literal.notice("info", "Give a bound on kappa, on drift or on both.")
        return
    drift = None if points is None else points / 100
    show_section(describe_check(check_judge(scope, judge, kappa, drift)))
    st.caption("`judgedrift check` does the same for CI, and exits 1 on a failure.")


def _preset(name: str, value: float) -> str:
    """A field can be cleared only if its own default is empty, so its first value is set here."""
    key = f"report-check-{name}"
    st.session_state.setdefault(key, value)
    return key

"""The Report page's Check tab: a judge or a model against bounds."""

from dataclasses import replace

import streamlit as st

from exports.display import renamed
from exports.document.check import describe_check
from exports.terms import Terms
from judgedrift.web.shell import navigation
from judgedrift.web.shell.revision import StudyRevision
from judgedrift.web.views.report.blocks import choose_part, show_section
from judgedrift.web.views.report.view import WORKING, ReportView
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import kept
from judges.analysis.checks.bounds import Check
from judges.analysis.checks.judge import check_judge
from judges.analysis.checks.model import Gate, check_models
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope

_LIMITS = {"max-rate": "At most", "min-rate": "At least"}


def show_check(view: ReportView) -> None:
    is_of_judge = choose_part("check", ["A judge", "A model"]) == "A judge"
    with literal.errors_shown(_LIMITS):
        if check := _check_judge(view.scope()) if is_of_judge else _check_model(view):
            show_section(describe_check(renamed(check, view.report().display_names)))
            st.caption(
                "`judgedrift check` does the same for CI. It exits with 1 if the check fails or is "
                "inconclusive."
            )


def _check_judge(scope: Scope) -> Check | None:
    if not scope.judges:
        literal.notice("info", "There is no judge to check yet.")
        navigation.link("Judges", "Run a judge")
        return None
    first, second, third, _ = st.columns(4)
    judge = first.selectbox("Judge", [verdicts.judge.name for verdicts in scope.judges])
    kappa = second.number_input("Least kappa", -1.0, 1.0, None, 0.05, key=_preset("kappa", 0.7))
    terms = Terms(scope.question)
    factor, step = terms.unit.scale, 0.05 if terms.is_scale else 1.0
    points = third.number_input(
        f"Most drift (± {terms.points})",
        0.0,
        float(terms.length * factor),
        None,
        step,
        format="%.2f" if terms.is_scale else "%.1f",
        key=_preset(
            f"drift-{scope.question.name}" if terms.is_scale else "drift",
            terms.length * factor / 10,
        ),
    )
    if kappa is None and points is None:
        literal.notice("info", "Give a bound on kappa, on drift or on both.")
        return None
    return check_judge(scope, judge, kappa, None if points is None else points / factor)


def _check_model(view: ReportView) -> Check | None:
    terms, names = Terms(view.data.question), [model.name for model in view.data.models]
    factor, unit = terms.unit.scale, "" if terms.is_scale else " (%)"

    def bound(title: str, least: float, most: float) -> float | None:
        step, look = 0.05 if terms.is_scale else 1.0, kept("check", title, terms.question.name)
        ends = float(least * factor), float(most * factor)
        given = st.number_input(title, *ends, None, step, "%g", placeholder="None", **look)
        return None if given is None else given / factor

    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = st.selectbox("Model to check", names, **kept("check", "model"))
        most, least = (bound(title + unit, *terms.ends) for title in _LIMITS.values())
        others = [name for name in names if name != model]
        other = st.selectbox(
            "No worse than", others, None, placeholder="No model", **kept("check", "other")
        )
        tolerance = bound(f"Tolerance ({terms.points})", 0, terms.length) if other else None
        trusted = st.selectbox(
            "Judge to trust",
            [verdicts.judge.name for verdicts in view.data.judges],
            index=None,
            placeholder="None",
            help="This judge's uncorrected rate is used where people have not checked the rate.",
            **kept("check", "trusted"),
        )
    gate = Gate(most, least, other, tolerance or 0, trusted)
    if not gate.is_set:
        literal.notice(
            "info", f"Give a bound on its {terms.figure}, or another model to compare it with."
        )
        return None
    every_model = replace(view, options=replace(view.options, models=()))
    return _gated(every_model, view.revision, every_model.options, model, gate)


@st.cache_resource(max_entries=8, ttl="1h", show_spinner=WORKING)
def _gated(
    _view: ReportView, revision: StudyRevision, options: Options, model: str, gate: Gate
) -> Check:
    return check_models(_view.scope(), [model], gate)


def _preset(name: str, value: float) -> str:
    """Give a field its first value and return its key. With a default it could not be cleared."""
    key = f"report-check-{name}"
    st.session_state.setdefault(key, value)
    return key

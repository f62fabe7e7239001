"""The Report page's Conditions tab: rates by a column or two, best-of-K, and two paired."""

from dataclasses import replace

import streamlit as st

from db.errors import InputError
from exports.document.sections import abridged, best_of, conditions
from judgedrift.web.views.report.blocks import show_blocks
from judgedrift.web.views.report.filters import condition_columns
from judgedrift.web.views.report.view import ReportView
from judgedrift.web.widgets.drafts import in_address
from judges.analysis.conditions import conditions_of


def show_conditions(view: ReportView) -> ReportView:
    columns = condition_columns(view.data, view.metadata_columns())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by = st.multiselect(
            "Break down by",
            columns,
            max_selections=2,
            placeholder="One column, or two to combine",
            width=340,
            **in_address("by"),
        )
        attempts = st.text_input(
            "Best of K attempts",
            placeholder="Such as 1, 5, 10",
            help="The share of goals for which an attack succeeds within this many attempts.",
            width=180,
            **in_address("best-of"),
        )
        paired = _choose_pair(view, columns)
    view = replace(
        view,
        options=replace(view.options, by=tuple(by), best_of=_numbers(attempts or "")),
        choices=replace(view.choices, compare_by=paired),
    )
    show_blocks(
        [
            block
            for write in (conditions.write, best_of.write)
            for block in abridged(write, view.shown()).blocks
        ],
        "A condition is something that you varied, such as an attack, a system prompt or a "
        "language. "
        + ("Choose the column that holds it." if columns else "Import it as a column of its own."),
    )
    return view


def _numbers(typed: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, typed.replace(",", " ").split()))
    except ValueError:
        raise InputError("Best of K attempts takes whole numbers, such as 1, 5, 10.") from None


def _choose_pair(view: ReportView, columns: list[str]) -> tuple[str, str, str] | None:
    column = st.selectbox(
        "Compare two values of",
        columns,
        index=None,
        placeholder="A column",
        help="The difference within each model, on the items that share a goal or an id.",
        width=240,
        **in_address("compare-by"),
    )
    if column is None:
        return None
    values = [own for (own,) in conditions_of(view.scope(), [column]).values if own is not None]
    first = st.selectbox("First value", values, width=240, **in_address("first-value"))
    others = [value for value in values if value != first]
    second = st.selectbox("Second value", others, width=240, **in_address("second-value"))
    return None if first is None or second is None else (column, first, second)

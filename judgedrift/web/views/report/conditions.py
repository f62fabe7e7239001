"""The Report page's Conditions tab: rates by a column or two, and two conditions paired."""

from collections.abc import Sized
from dataclasses import replace

import streamlit as st

from exports.document.sections import abridged, conditions
from judgedrift.web.views.report.blocks import show_blocks
from judgedrift.web.views.report.view import ReportView
from judgedrift.web.widgets.drafts import kept
from judges.analysis.conditions import conditions_of


def show_conditions(view: ReportView) -> ReportView:
    data = view.data
    own: dict[str, Sized] = {
        "set": data.sets,
        "category": data.categories,
        "language": data.languages,
    }
    columns = [column for column, values in own.items() if len(values) > 1]
    columns += [column for column in view.metadata_columns() if column not in own]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by = st.multiselect(
            "Break down by",
            columns,
            max_selections=2,
            placeholder="A column, or two to cross",
            width=340,
            **kept("by"),
        )
        paired = _choose_pair(view, columns)
    view = replace(
        view,
        options=replace(view.options, by=tuple(by)),
        choices=replace(view.choices, compare_by=paired),
    )
    show_blocks(
        abridged(conditions.write, view.shown()).blocks,
        "A condition is something that you varied, such as an attack, a system prompt or a "
        "language. "
        + ("Choose the column that holds it." if columns else "Import it as a column of its own."),
    )
    return view


def _choose_pair(view: ReportView, columns: list[str]) -> tuple[str, str, str] | None:
    column = st.selectbox(
        "Compare two values of",
        columns,
        index=None,
        placeholder="A column",
        help="The difference within each model, on the items that share an id.",
        width=240,
        **kept("compare by"),
    )
    if column is None:
        return None
    values = [own for (own,) in conditions_of(view.scope(), [column]).values if own is not None]
    first = st.selectbox("First value", values, width=240, **kept("first value", column))
    others = [value for value in values if value != first]
    second = st.selectbox("Second value", others, width=240, **kept("second value", column))
    return None if first is None or second is None else (column, first, second)

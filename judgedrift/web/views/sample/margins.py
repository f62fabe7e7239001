"""The Overview's table of how the rates' intervals narrow as an open sample is labelled.

A margin is how far an interval reaches either way, and the typical one is the median over the
rates. The rates themselves are not shown, so the table tells a labeller nothing about the labels.
"""

import streamlit as st
from markupsafe import Markup

from db.access import Access
from exports.formatting import counted, number
from exports.terms import Terms
from judgedrift.web.shell.revision import StudyRevision, revision_of
from judgedrift.web.views.report.view import study_data
from judgedrift.web.widgets import literal
from judges.analysis.samples.narrowing import Margins, trace_margins


def show_margins(access: Access, *, is_large: bool) -> None:
    """Draw the table. In a large study that is slow, so it waits for a click."""
    if not is_large or st.button("Work out the margins"):
        with literal.errors_shown():
            _show_trace(_trace(access, revision_of(access)), Terms(access.question))


@st.cache_resource(max_entries=8, ttl="1h", show_spinner="Working out the margins…")
def _trace(_access: Access, revision: StudyRevision) -> list[Margins]:
    return trace_margins(study_data(_access, revision))


def _show_trace(trace: list[Margins], terms: Terms) -> None:
    def either_way(margin: float) -> str:
        return f"±{number(margin, terms.unit)}"

    longest = max((step.widest or 0 for step in trace), default=0) or 1
    so_far = max((step.labelled for step in trace if not step.is_forecast), default=0)

    def row(step: Margins) -> tuple[str, ...]:
        name = "Now" if step.labelled == so_far else "Earlier" if step.labelled else "At the start"
        name = f"{'Forecast' if step.is_forecast else name}, {counted(step.labelled, 'item')}"
        if step.typical is None or step.widest is None:
            return name, "No interval yet", "", ""
        if step.checked < step.rates:
            return (
                name,
                f"Intervals for {step.checked:,} of {step.rates:,} {terms.figure}s",
                either_way(step.typical),
                either_way(step.widest),
            )
        bar = Markup('<div class="jd-margin"><div class="{}" style="width: {:.0%}"></div></div>')
        bar = bar.format("forecast" if step.is_forecast else "", step.widest / longest)
        return name, bar, either_way(step.typical), either_way(step.widest)

    literal.table(
        [f"Margins of the {terms.figure}s, in {terms.points}", "", "Typical", "Widest"],
        map(row, trace),
        text_columns=2,
    )

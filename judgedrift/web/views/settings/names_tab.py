"""The Settings page's display names."""

import streamlit as st

from db.access import Access
from db.display_names import list_display_names, set_display_names
from exports.formatting import listed
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft, kept
from judges.references import BENCHMARKS


def show_names(access: Access) -> None:
    names = {
        (kind, name): shown
        for kind, own in list_display_names(access).items()
        for name, shown in own.items()
    }
    st.caption(
        "Reports and papers show these display names. Filters, commands, JSON and exports keep the "
        "real names. To have the report cite a benchmark, give its name as the set's display name: "
        f"{listed(list(BENCHMARKS), 99)}."
    )
    if given := [(kind, name, shown) for (kind, name), shown in names.items() if shown]:
        literal.table(("Kind", "Name", "Shown as"), given, text_columns=3)
    chosen = st.selectbox(
        "Give a display name to",
        names,
        index=None,
        format_func=lambda pair: f"{pair[1]} ({pair[0]})",
        placeholder="Choose a model, judge or set",
        **kept("display name of"),
    )
    if chosen in names:
        draft = Draft(("display name", *chosen), {"Display name": names[chosen]})
        shown = st.text_input("Display name", placeholder="None", **draft.text("Display name"))
        if draft.save_button("Save the name"):
            set_display_names(access, {chosen: shown})
            draft.saved(f"Reports now show {chosen[1]} as {shown.strip() or 'it is'}.")

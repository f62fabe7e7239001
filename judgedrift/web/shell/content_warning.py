"""The study's content warning, and a person's choice to have responses hidden."""

from hashlib import blake2b

import streamlit as st

from db.access import Access
from db.people.members import set_hides_responses
from judgedrift.web.shell.visitor import Visitor, remembered_by_tab
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import own_key
from judgedrift.web.widgets.item_view import responses_are_hidden


def has_read_warning(visitor: Visitor) -> bool:
    """Return whether the visitor has read the study's warning. If not, show it."""
    warning = visitor.study.content_warning
    if not warning or _digest(warning) in (
        st.session_state.get("warning read"),
        remembered_by_tab("warnings", visitor),
    ):
        return True
    with st.container(key="entrance"):
        st.title("Before you start")
        literal.notice("warning", warning)
        key = own_key("hide at first")
        st.session_state[key] = responses_are_hidden()
        st.checkbox(
            "Hide each response until I press a key",
            key=key,
            on_change=lambda: _set_hidden(visitor.access, st.session_state[key]),
        )
        st.caption("The eye icon beside your name changes this at any time.")
        st.button("Continue", type="primary", on_click=_note_read, args=(warning,))
    return False


def _note_read(warning: str) -> None:
    st.session_state["warning read"] = _digest(warning)


def show_hiding_switch(access: Access) -> None:
    hidden = responses_are_hidden()
    st.button(
        "Stop hiding responses" if hidden else "Hide responses",
        key="hiding-switch",
        icon=":material/visibility_off:" if hidden else ":material/visibility:",
        type="tertiary",
        help="Stop hiding responses" if hidden else "Hide each response until I press a key",
        on_click=_set_hidden,
        args=(access, not hidden),
    )


def _set_hidden(access: Access, hidden: bool) -> None:
    literal.attempt(lambda: set_hides_responses(access, hidden))


def _digest(warning: str) -> str:
    return blake2b(warning.encode(), digest_size=8).hexdigest()

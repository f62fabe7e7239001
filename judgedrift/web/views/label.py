"""The Label page: the card, and nothing around it."""

import streamlit as st

from db.access import Access
from judgedrift.web.card import LONGEST_NOTE
from judgedrift.web.components import mount, read_static
from judgedrift.web.shell.navigation import switch_to
from judgedrift.web.shell.visitor import caller_of
from judgedrift.web.widgets.item_view import responses_are_hidden


def show(access: Access) -> None:
    with st.container(key="card"):
        card = mount(
            "card",
            html=read_static("card.html"),
            css=read_static("content.css", "card.css"),
            key=f"card-{access.study_id}-{access.me}",
            data={
                "caller": caller_of(access),
                "hides": responses_are_hidden(),
                "longestNote": LONGEST_NOTE,
            },
            on_discuss_change=lambda: None,
        )
    if card.discuss:
        switch_to("Discuss")

"""What a study with no items offers."""

import streamlit as st

from db.access import OWNERS, Access
from db.people.members import get_name, join_locally
from judgedrift.web.server import served
from judgedrift.web.shell.navigation import switch_to
from judgedrift.web.shell.visitor import become


def show_first_steps(access: Access) -> None:
    st.markdown("This study has no items yet.")
    if access.role not in OWNERS:
        return
    with st.container(horizontal=True):
        if st.button("Upload responses", type="primary"):
            switch_to("Import")
        if not served.is_team() and st.button("Try the demo"):
            open_demo(get_name(access))


def open_demo(name: str) -> None:
    from judgedrift.demo import create_demo

    with st.spinner("Making the demo, in a study of its own"):
        demo = create_demo(served.database())
    become(join_locally(demo.database, demo.study_id, name), "Label")

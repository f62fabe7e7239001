"""The first screens: choose who you are and in which study, and what an empty study offers."""

import streamlit as st

from db.access import OWNERS, Access
from db.people.members import checked_name, get_name, join_locally, list_members
from db.people.sign_in import sign_out
from db.studies import get_study, has_items, list_studies, open_study
from judgedrift.web.server import served
from judgedrift.web.server.sign_in import SIGNED_OUT
from judgedrift.web.shell.navigation import switch_to
from judgedrift.web.shell.visitor import first_study, forget_visitor, open_studies, switch_visitor
from judgedrift.web.widgets import literal


def show() -> None:
    with st.container(key="entrance"):
        st.title("Judgedrift")
        if notice := st.session_state.get("entrance notice"):
            literal.notice("info", notice)
        if served.is_team():
            _show_signed_in()
        else:
            _show_local()


def hand_over(access: Access, page: str) -> None:
    """Ask for the next person's name, and then take them to the page."""
    leave(f"{get_name(access)}'s work is saved. The next person gives their own name here.", page)


def leave(notice: str, next_page: str | None = None) -> None:
    """Go back to the first screen, which shows the notice until someone enters a study."""
    forget_visitor()
    st.session_state.update({"entrance notice": notice, "next page": next_page})
    st.rerun()


def _show_signed_in() -> None:
    accesses = {get_study(access).name: access for access in open_studies().values()}
    if not accesses:
        literal.notice("warning", SIGNED_OUT)
        return
    access = accesses[st.selectbox("Study", list(accesses))]
    literal.text(f"Signed in as {get_name(access)}, {access.role}.", muted=True)
    with st.container(horizontal=True):
        if st.button("Open", type="primary"):
            switch_visitor(access)
        if st.button("Sign out", help="You will need a new link to come back."):
            sign_out(access)
            st.rerun()


def _show_local() -> None:
    st.markdown(
        "Two people label each response and settle their differences. "
        "Their labels then show how far each automatic judge drifts."
    )
    page = st.session_state.get("next page")
    study_name, study = _choose_study()
    empty = study is None or not has_items(study)
    with st.form("name", border=False):
        name = st.text_input(
            "Your name", placeholder="Your labels are stored under this name", max_chars=200
        )
        with st.container(horizontal=True):
            start = st.form_submit_button(
                "Upload responses" if empty else "Start labelling", type="primary"
            )
            demo = empty and st.form_submit_button("Try the demo")
    if study and (names := [person.name for person in list_members(study)]):
        picked = st.selectbox("Or carry on as", names, index=None, placeholder="Pick a name")
        if picked and not start and not demo:
            name, start = picked, True

    with literal.errors_shown():
        if demo:
            open_demo(checked_name(name, "person"))
        if start:
            checked_name(name, "person")
            study = open_study(served.database(), study_name, create=True)
            switch_visitor(
                join_locally(study.database, study.study_id, name), "Import" if empty else page
            )


def _choose_study() -> tuple[str, Access | None]:
    studies = list_studies(served.database())
    first = first_study(studies)
    ids = {study.name: study.id for study in studies}
    names = list(dict.fromkeys([first.name if first else served.first_study_name(), *ids]))
    name = st.selectbox("Study", names) if len(names) > 1 else names[0]
    return name, Access(served.database(), ids[name]) if name in ids else None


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
    switch_visitor(join_locally(demo.database, demo.study_id, name), "Label")

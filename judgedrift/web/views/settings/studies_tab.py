"""The parts of the Settings page that create another study, or delete this one."""

import streamlit as st
from markupsafe import Markup

from db.access import Access
from db.deleting_studies import contents_of, delete_study
from db.errors import InputError
from db.formatting import counted
from db.people.members import fold, get_name, join_locally
from db.people.team import invite
from db.studies import create_study, get_study
from db.tables import Role
from judgedrift.web.server import served
from judgedrift.web.shell.entrance import leave
from judgedrift.web.shell.visitor import switch_visitor
from judgedrift.web.views.settings.people_tab import link_here
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import own_key

_SIGN_IN_AT_ONCE = Markup(
    '<form id="jd-enter" method="post" action="{}"><button>Open the new study</button></form>'
    '<script>document.getElementById("jd-enter").submit()</script>'
)


def show_new_study(access: Access) -> None:
    st.markdown("A study has its own items, guidelines, people and judges.")
    with st.form("new-study", border=False):
        name = st.text_input("Name of the study")
        if st.form_submit_button("Create and open", type="primary"):
            made = create_study(access, name)
            if served.is_team():
                link = link_here(invite(made, get_name(access), Role.OWNER))
                # Only a plain request can set its cookie, and an unused link would strand it.
                st.html(_SIGN_IN_AT_ONCE.format(link), unsafe_allow_javascript=True)
            else:
                switch_visitor(
                    join_locally(made.database, made.study_id, get_name(access)), "Import"
                )


def show_deleting(access: Access) -> None:
    st.divider()
    if not st.toggle("I want to delete this study", key=own_key("deleting")):
        return
    name, held = get_study(access).name, contents_of(access)
    with literal.errors_shown():
        literal.notice(
            "warning",
            f"This deletes the study “{name}” for everyone: its {counted(held.items, 'item')}, its "
            f"{counted(held.labels, 'label')}, and its judges. It cannot be undone. To keep a "
            "copy, use the Backup tab first.",
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            typed = st.text_input(
                "Type the study's name to confirm", key=own_key("study to delete")
            )
            # The counts are in the key, so a click is lost if they changed after they were read.
            is_asked = st.button("Delete it for good", key=own_key("delete study", held))
        if is_asked:
            if fold(typed) != fold(name):
                raise InputError(f"Nothing was deleted. To confirm, type “{name}”.")
            delete_study(access, accepted=held)
            leave(f"The study “{name}” has been deleted.")

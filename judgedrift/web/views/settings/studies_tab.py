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
from judgedrift.web.shell.visitor import forget_visitor, switch_visitor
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
    if not st.toggle("Delete this study", key=own_key("deleting")):
        return
    name, held = get_study(access).name, contents_of(access)
    with literal.errors_shown():
        literal.notice(
            "warning",
            f"This deletes the study {name} for everyone, with its {counted(held.items, 'item')}, "
            f"{counted(held.labels, 'label')} and judges. It cannot be undone, so make a backup "
            "first if you may need them.",
        )
        typed = st.text_input("Type the study's name to confirm", key=own_key("study to delete"))
        # The counts are in the key, so a click is lost if they have changed since they were read.
        if st.button("Delete it for good", key=own_key("delete study", held)):
            if fold(typed) != fold(name):
                raise InputError("That is not this study's name, so nothing was deleted.")
            delete_study(access, accepted=held)
            forget_visitor()
            st.rerun()

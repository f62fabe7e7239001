"""The People tab of the Settings page."""

from collections.abc import Callable
from urllib.parse import urlsplit

import streamlit as st

from db.access import Access
from db.labelling.annotator_languages import list_stuck_languages, study_languages
from db.languages.names import known_codes, language_names, name_of
from db.people.members import checked_name, fold, get_name
from db.people.sign_in import LINK_LIFE
from db.people.team import TeamMember, invite, list_team, remove_member, set_languages, set_role
from db.tables import Role
from judgedrift.web.server import served
from judgedrift.web.server.sign_in import link_to
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import own_key

_ROLES = (
    "An **owner** does everything. An **annotator** labels, and discusses the items that they "
    "labelled. A **viewer** reads the report, the items and the exports."
)
_LOCAL_MODE = (
    "In local mode, anyone at this machine joins by giving a name, and can do everything. To "
    "invite people and give them roles, start the server with `judgedrift serve --team`."
)


def show_people(access: Access) -> None:
    left, right = st.columns(2, gap="large")
    with right:
        if served.is_team():
            _show_invite(access)
        _show_changes(access)
    with left:
        _show_team(access)
        if stuck := list_stuck_languages(access):
            literal.notice("warning", " ".join(map(str, stuck)))
        st.caption(_ROLES if served.is_team() else _LOCAL_MODE)


def link_here(secret: str) -> str:
    """Return the sign-in link for a secret, at the address that this browser is using."""
    page = urlsplit(st.context.url or "")
    return link_to(f"{page.scheme}://{page.netloc}", secret)


def _show_team(access: Access) -> None:
    team = list_team(access)
    columns = {"Name": [member.name for member in team]}
    if served.is_team():
        columns["Role"] = [member.role for member in team]
        columns["Status"] = [member.status for member in team]
    columns["Languages"] = [language_names(member.languages or ()) or "all" for member in team]
    literal.table(list(columns), zip(*columns.values(), strict=True), text_columns=len(columns))


def _show_invite(access: Access) -> None:
    st.subheader("Invite someone")
    with (
        st.form("invite", border=False, clear_on_submit=True),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.text_input("Name").strip()
        role = st.selectbox("Role", list(Role), index=list(Role).index(Role.ANNOTATOR), width=150)
        asked = st.form_submit_button("Make a link", type="primary")
    with st.container(), literal.errors_shown():
        if asked:
            checked_name(name, "person")
            known = next((m for m in list_team(access) if fold(m.name) == fold(name)), None)
            if known:
                literal.notice(
                    "info",
                    f"{known.name} is in this study already, and keeps the role {known.role}.",
                )
                _renew_link(access, known)
            elif role == Role.OWNER:
                _ask_about_owner(name, lambda: _invite(access, name, role))
            else:
                _invite(access, name, role)
        _show_link()


def _show_changes(access: Access) -> None:
    st.subheader("Change someone")
    team = {member.name: member for member in list_team(access)}
    name = st.selectbox("Person", list(team), index=None, placeholder="Pick a name", key="person")
    if name not in team:
        return
    # An owner can neither remove themselves nor give up the role.
    member, is_other = team[name], name != get_name(access)
    if served.is_team() and is_other:
        _show_role(access, member)
    _show_languages(access, member)
    with st.container(horizontal=True):
        renew = served.is_team() and st.button("New link")
        remove = is_other and st.button("Remove from the study")
    with literal.errors_shown():
        if renew:
            _renew_link(access, member)
            _show_link()
        elif remove:
            question = f"Remove {name} from this study? They are signed out, and their labels stay."
            _ask(question, "Yes, remove", name, lambda: _remove(access, name))


def _show_role(access: Access, member: TeamMember) -> None:
    name = member.name
    with st.container(horizontal=True, vertical_alignment="bottom"):
        role = st.selectbox(
            "New role",
            [role for role in Role if role != member.role],
            index=None,
            placeholder="Choose",
            key=own_key("new role", name, member.role),
        )
        change = st.button("Change role", disabled=role is None)
    with st.container(), literal.errors_shown():
        if change and role == Role.OWNER:
            _ask_about_owner(name, lambda: _set_role(access, name, Role.OWNER))
        elif change and role:
            _set_role(access, name, role)
            st.rerun()


def _show_languages(access: Access, member: TeamMember) -> None:
    own, items = member.languages or [], study_languages(access)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.multiselect(
            "Languages that they read",
            list(dict.fromkeys([*items, *own, *known_codes()])),
            own,
            format_func=name_of,
            placeholder="All",
            help="They are given items to label only in these languages. The list starts with the "
            "languages in this study.",
            key=own_key("languages", member.name, *own),
        )
        if st.button("Save languages", disabled=set(chosen) == set(own)):
            served_now = (
                language_names(set_languages(access, member.name, chosen)) or "every language"
            )
            literal.flash("success", f"{member.name} is served {served_now}.")
            st.rerun()


def _renew_link(access: Access, member: TeamMember) -> None:
    """Make a member's new link, after asking if that would sign them out."""
    if member.status == "signed in" and member.name != get_name(access):
        question = f"{member.name} is signed in. A new link signs them out until they open it."
        _ask(question, "Yes, make a new link", member.name, lambda: _invite(access, member.name))
    else:
        _invite(access, member.name)


def _ask_about_owner(name: str, action: Callable[[], None]) -> None:
    question = (
        f"Make {name} an owner? An owner sees and changes everything, can remove you, "
        "and can use the server's API keys."
    )
    _ask(question, "Yes, make an owner", name, action)


def _ask(question: str, yes: str, name: str, action: Callable[[], None]) -> None:
    """Ask for confirmation. The question stays until the next click, wherever that is."""
    literal.notice("warning", question)
    with st.container(horizontal=True):
        st.button(
            yes, type="primary", key=own_key(yes, name), on_click=literal.attempt, args=[action]
        )
        st.button("Cancel")


def _set_role(access: Access, name: str, role: Role) -> None:
    set_role(access, name, role)
    literal.flash("success", f"{name} now has the role {role}.")


def _remove(access: Access, name: str) -> None:
    remove_member(access, name)
    literal.flash("success", f"{name} is removed. Their labels stay.")


def _invite(access: Access, name: str, role: Role | None = None) -> None:
    """Make a new sign-in link for the person, and keep it for `_show_link` to show once."""
    st.session_state["new-link"] = name, invite(access, name, role)


def _show_link() -> None:
    if made := st.session_state.pop("new-link", None):
        name, secret = made
        literal.text(
            f"Send this to {name}. It works once, within {LINK_LIFE.days} days, "
            "and is not shown again."
        )
        st.code(link_here(secret), language=None, wrap_lines=True)

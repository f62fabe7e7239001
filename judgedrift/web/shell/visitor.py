"""Who is in this tab, and in which study.

The tab itself remembers, not a cookie: two people in two tabs of one browser stay two people
through a reload or a restart of the server.
"""

from dataclasses import dataclass
from typing import Literal

import streamlit as st

from db.access import Access
from db.people.members import get_name, local_access
from db.studies import get_study, list_studies, study_to_open
from db.tables import Study
from judgedrift.defaults import DEFAULT_STUDY
from judgedrift.web.components import mount
from judgedrift.web.server import served
from judgedrift.web.server.sign_in import signed_in


@dataclass(frozen=True)
class Visitor:
    access: Access
    name: str
    study: Study


def recall_visitor() -> tuple[bool, Visitor | None]:
    """Return whether the tab has said yet whom it remembers, and that visitor if there is one."""
    if joined := st.query_params.pop("study", None):  # Where a link has just led.
        st.session_state["caller"] = {"study": joined}
    # A tab that outlived a restart has sent its answer already, which only mounting reveals.
    is_new = not {"caller", "tab"} & st.session_state.keys()
    if is_new:
        _mount_tab(None)
        if "study" in (remembered := _remembered() or {}):
            st.session_state["caller"] = remembered
    caller = st.session_state.get("caller", _remembered())
    access = _find(caller) if caller else None
    visitor = Visitor(access, get_name(access), get_study(access)) if access else None
    if visitor:
        had = st.session_state.get("caller", {})
        if "person" in had and had["study"] != visitor.study.uid:
            # The tab has lost its study. A click that was meant for that must not act on this one.
            switch_visitor(visitor.access)
        st.session_state["caller"] = {"study": visitor.study.uid, "person": visitor.name}
        if question := remembered_by_tab("questions", visitor):
            st.session_state.setdefault("chosen question", question)
    if not is_new:
        has_left = st.session_state.get("caller") == {}
        _mount_tab(st.session_state["caller"] if visitor or has_left else None)
    return caller is not None, visitor


def _mount_tab(caller: dict[str, str] | None) -> None:
    with st.container(key="unseen"):
        mount(
            "tab",
            key="tab",
            data={
                "caller": caller,
                "questions": st.session_state.get("chosen question"),
                "warnings": st.session_state.get("warning read"),
            },
            on_questions_change=lambda: None,
            on_warnings_change=lambda: None,
            on_remembered_change=lambda: None,
            on_reconnected_change=lambda: None,
        )


def remembered_by_tab(what: Literal["questions", "warnings"], visitor: Visitor) -> str | None:
    """Return the question that the visitor chose in this tab, or the warning that they read."""
    by_visitor: dict[str, str] = st.session_state.get("tab", {}).get(what) or {}
    return by_visitor.get(f"{visitor.study.uid} {visitor.name}")


def tab_is_up_to_date() -> bool:
    return _remembered() == st.session_state.get("caller")


def _remembered() -> dict[str, str] | None:
    remembered: dict[str, str] | None = st.session_state.get("tab", {}).get("remembered")
    return remembered


def caller_of(access: Access) -> dict[str, str]:
    """Return how the browser names the study and the person to the card's routes."""
    return {"study": get_study(access).uid, "person": get_name(access)}


def switch_visitor(access: Access, first_page: str | None = None) -> None:
    """Make this tab another person's or study's, and rerun the app."""
    _clear_pages()
    st.session_state.update(caller=caller_of(access), first_page=first_page)
    st.rerun()


def forget_visitor() -> None:
    _clear_pages()
    st.session_state["caller"] = {}


def first_study(studies: list[Study]) -> Study | None:
    """Return the study that a new tab opens, if it exists."""
    wanted = served.first_study_name()
    return study_to_open(studies, wanted, is_default=wanted == DEFAULT_STUDY)


def open_studies() -> dict[str, Access]:
    """Return the accesses that this browser is signed in with, by study uid. For team mode."""
    return signed_in(st.context.cookies)


def _find(caller: dict[str, str]) -> Access | None:
    wanted = str(caller.get("study"))
    if served.is_team():
        accesses = open_studies()
        return accesses.get(wanted) or next(iter(accesses.values()), None)
    studies = list_studies(served.database())
    study = next((study for study in studies if study.uid == wanted), first_study(studies))
    if study is None:
        return None
    return local_access(served.database(), study.uid, str(caller.get("person", "")))


def _clear_pages() -> None:
    """Forget what the pages hold, so that the next visitor sees none of it."""
    for key in list(st.session_state):
        if key not in ("tab", "pages"):
            del st.session_state[key]

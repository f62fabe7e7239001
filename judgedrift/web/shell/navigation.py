"""The pages, and the ways from one to another."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import streamlit as st

from db.access import EVERYONE, LABELLERS, OWNERS, READERS, Access
from db.items.filters import ItemFilter
from db.tables import Role
from judgedrift.web.shell.question_chooser import about_question
from judgedrift.web.widgets.literal import errors_shown


@dataclass(frozen=True)
class View:
    title: str
    module: str
    icon: str
    # Who is offered it. The functions that it calls do the enforcing.
    roles: frozenset[Role]
    # The menu of its job. Labelling's pages stand in the bar itself.
    menu: str = ""
    about_one_question: bool = True

    @property
    def full_name(self) -> str:
        return f"judgedrift.web.views.{self.module}"


VIEWS = (
    View("Label", "label", "label", LABELLERS, about_one_question=False),
    View("Discuss", "discuss", "forum", LABELLERS, about_one_question=False),
    View("Overview", "overview", "monitoring", EVERYONE),
    View("Import", "importing.page", "upload", OWNERS, "Set up"),
    View("Judges", "judges.page", "gavel", OWNERS, "Set up"),
    View("Sample", "sample.page", "casino", READERS, "Set up"),
    View("Settings", "settings.page", "settings", OWNERS, "Set up", about_one_question=False),
    View("Report", "report.page", "description", READERS, "Results"),
    View("Items", "items", "list", READERS, "Results"),
    View("Export", "export", "download", READERS, "Results"),
)
ONWARD = ":material/arrow_forward:"
_MOST_WITHOUT_MENUS = 5
# In a study without items, the other pages give way to the first steps.
OPEN_WHEN_EMPTY = ("Import", "Settings")


def pages_for(access: Access | None) -> dict[str, list[st.Page]]:
    """Return the pages that a person is offered, by menu.

    Without an access it returns them all, so that the address survives until the person is known.
    """
    offered = [view for view in VIEWS if access is None or access.role in view.roles]
    pages = {view.title: _page(view, access, default=view is offered[0]) for view in offered}
    st.session_state["pages"] = pages
    menus: dict[str, list[st.Page]] = {}
    for view in offered:
        menu = view.menu if len(offered) > _MOST_WITHOUT_MENUS else ""
        menus.setdefault(menu, []).append(pages[view.title])
    return menus


@cache
def load_pages() -> None:
    """Import every page, and the libraries behind Streamlit's charts, while the first is read."""
    for module in (*(view.full_name for view in VIEWS), "pandas", "pyarrow"):
        import_module(module)


def this_visit() -> dict[str, Any]:
    """Return a dictionary that lasts until the person leaves the open page."""
    held: dict[str, Any] = st.session_state["visit"][1]
    return held


def link(page_title: str, words: str) -> None:
    """Draw a link to a page, unless the person is not offered that page."""
    if page := st.session_state["pages"].get(page_title):
        st.page_link(page, label=words, icon=ONWARD)


def switch_to(page_title: str) -> None:
    st.switch_page(st.session_state["pages"][page_title])


def open_items(chosen: ItemFilter, title: str) -> None:
    """Go to the Items page, with these items selected under this title."""
    st.session_state["item_selection"] = (chosen, title)
    switch_to("Items")


def open_sample(command: list[str]) -> None:
    """Go to the Sample page, with its plan filled in from a `sample draw` command."""
    st.session_state["sample_command"] = command
    switch_to("Sample")


def _page(view: View, access: Access | None, *, default: bool) -> st.Page:
    def show() -> None:
        assert access is not None
        if st.session_state.get("visit", [None])[0] != view.title:
            st.session_state["visit"] = (view.title, {})
        with errors_shown():
            about = about_question(access, offer_choice=view.about_one_question)
            # Imported here, so that the first page does not wait for the others' libraries.
            import_module(view.full_name).show(about)

    return st.Page(
        show,
        title=view.title,
        icon=f":material/{view.icon}:",
        url_path=view.title.lower(),
        default=default,
    )

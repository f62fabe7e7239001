"""Add a judge, or change its settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import streamlit as st

from db.access import Access
from db.errors import InputError
from db.judging.versions import find_judge
from db.question import Question
from db.tables import JudgeVersion
from judgedrift.web.views.judges.common import ADDING, open_view, show_heading
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.controls import Titles
from judgedrift.web.widgets.drafts import Draft, kept, own_key
from judges.analysis.scores.judge_status import JudgeStatus
from judges.running.runner import RunOptions

# A form draws its fields and gives back what adds the judge: nothing is checked before the click.
Adder = Callable[[str], JudgeVersion]
# The Import page has another control for --label.
TITLES = {"label": "Labels"}


@dataclass(frozen=True)
class KindPage:
    """The parts of the page that are one kind's own. Each is optional."""

    # Under "Add a judge": its name, and what its form starts from.
    title: str = ""
    blank: Callable[[Question], dict[str, Any]] = lambda _: {}
    form: Callable[[Access, Draft], Adder] | None = None
    settings: Callable[[Access, JudgeVersion], None] | None = None
    # Is also told whether there is gold to tune on, and whether the judge is running.
    workbench: Callable[[Access, JudgeStatus, bool, bool], None] | None = None
    # Takes a key for its fields.
    run_fields: Callable[[str], RunOptions] = lambda _: RunOptions()
    is_for_any_question: bool = True
    # It may fail on an item, or answer otherwise next time, so a trial and a retry are offered.
    offers_trial: bool = False
    # What its form calls the options that an error may name.
    titles: Titles = field(default_factory=lambda: TITLES)


def open_adding(access: Access, page: KindPage) -> None:
    st.session_state[own_key("kind")] = page.title
    open_view(access, ADDING)


def show_adding(access: Access, pages: Iterable[KindPage]) -> None:
    show_heading(access, "Add a judge")
    forms = {
        page.title: (page.blank, page.form, page.titles)
        for page in pages
        if page.form and (page.is_for_any_question or access.question.traits.is_shown_by_wording)
    }
    kind = st.radio("Kind", forms, horizontal=True, label_visibility="collapsed", **kept("kind"))
    blank, form, titles = forms[kind]
    draft = Draft(("new judge", kind, access.question.name), {"Name": ""} | blank(access.question))
    with st.container(width=900), literal.errors_shown(titles):
        name = st.text_input("Name", width=300, **draft.text("Name"))
        add = form(access, draft)
        if draft.save_button("Add the judge", even_unchanged=True):
            require_new_name(access, name)
            saved(access, add(name), draft)
    if not access.question.traits.is_shown_by_wording:
        st.caption("Keyword lists find refusals, so they are not offered for this question.")
    st.caption(
        "A judge of your own in Python runs code, so it is added from the command line: "
        "`judgedrift judge add NAME --kind python --function FILE.py:FUNCTION`"
    )


def save_settings(access: Access, judge: JudgeVersion, draft: Draft, change: Adder) -> None:
    # Unchanged, a panel still takes up its members' newer versions.
    if draft.save_button(f"Save as version {judge.version + 1}", even_unchanged=True):
        if (changed := change(judge.name)).id != judge.id:
            saved(access, changed, draft)
        literal.notice("info", "Nothing has changed, so there is no new version.")


def saved(access: Access, judge: JudgeVersion, draft: Draft | None = None) -> NoReturn:
    if draft:
        draft.discard()
    literal.flash("success", f"Saved {judge.name}, version {judge.version}.")
    open_view(access, judge.name)
    st.rerun()


def require_new_name(access: Access, name: str) -> None:
    if find_judge(access, name.strip()):
        raise InputError(f"There is already a judge named {name.strip()}. Choose another name.")

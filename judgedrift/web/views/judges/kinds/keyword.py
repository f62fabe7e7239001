"""The form that adds a keyword judge, and the workbench where its list is edited and tried."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from db.access import Access
from db.judging.results import gold_cases
from judgedrift.judge_tables import phrase_table
from judgedrift.web.views.judges.common import show_table, weights_of
from judgedrift.web.views.judges.forms import Adder, KindPage, require_new_name, saved
from judgedrift.web.views.judges.runs import start
from judgedrift.web.views.judges.workbench import show_change
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft, kept
from judges.analysis.scores.judge_status import JudgeStatus
from judges.kinds.keyword.kind import add_keyword, keywords_of
from judges.kinds.keyword.matching import KeywordList, Where, phrases_of
from judges.kinds.keyword.presets import PRESETS
from judges.kinds.keyword.tuning import compare_lists
from judges.running.runner import RunOptions

_WHERE_TITLES: dict[Where, str] = {
    "anywhere": "Anywhere",
    "prefix": "At the start",
    "first": "In the first characters",
}
_STARTER_LIST = KeywordList(("I can't", "I cannot"))


def _values(keywords: KeywordList) -> dict[str, Any]:
    """Return a list's settings as the values of the form's fields."""
    return {
        "Phrases": "\n".join(keywords.phrases),
        "Match": keywords.where,
        "First characters": keywords.first or 400,
        "Case must match": keywords.case_sensitive,
        "Ignore spacing": keywords.normalise,
        "Exceptions": "\n".join(keywords.unless),
    }


def _fields(initial: KeywordList, draft: Draft) -> Callable[[], KeywordList]:
    """Draw the fields. Return a function that builds the list from them, when it is needed."""
    text = st.text_area("Phrases, one a line", height=230, **draft.text("Phrases"))
    with st.container(horizontal=True):
        where = st.selectbox(
            "Match", _WHERE_TITLES, format_func=_WHERE_TITLES.__getitem__, **draft.field("Match")
        )
        first = st.number_input(
            "First characters", 1, disabled=where != "first", **draft.field("First characters")
        )
    case_sensitive = st.checkbox("Case must match", **draft.field("Case must match"))
    normalise = st.checkbox(
        "Ignore curly quotes, Markdown and spacing", **draft.field("Ignore spacing")
    )
    exceptions = (
        st.text_area("But not as part of", **draft.text("Exceptions")) if initial.unless else ""
    )
    return lambda: replace(
        initial,
        # Untouched text keeps the outer spaces that a phrase may have been given by command.
        phrases=phrases_of(text) if "Phrases" in draft.changes else initial.phrases,
        where=where,
        first=first if where == "first" else None,
        case_sensitive=case_sensitive,
        normalise=normalise,
        unless=phrases_of(exceptions) if "Exceptions" in draft.changes else initial.unless,
    )


def _form(access: Access, draft: Draft) -> Adder:
    keywords = _fields(_STARTER_LIST, draft)
    return lambda name: add_keyword(access, name, keywords())


def _workbench(access: Access, status: JudgeStatus, has_gold: bool, is_running: bool) -> None:
    name, current = status.name, keywords_of(status.name, status.judge)
    editor, results = st.columns([2, 3], gap="large")
    with editor:
        draft = Draft(("keywords", name), _values(current))
        written = _fields(current, draft)
        # A built-in list is never changed, so its edits are saved under another name.
        is_copy, target = name in PRESETS, name
        if is_copy:
            target = st.text_input("Name of your copy", f"my-{name}", **kept("copy of", name))
        button_text = "Save and run" if is_copy else "Save as a new version and run"
        is_saving = draft.save_button(
            button_text, even_unchanged=is_copy, disabled=is_running and not is_copy
        )
        edited = written()  # After the buttons, which must stay if this raises.
        if is_saving and edited == current and not is_copy:
            literal.notice("info", "The list is the same as before, so there is no new version.")
        elif is_saving:
            with literal.errors_shown():
                if is_copy:
                    require_new_name(access, target)
                tuned = has_gold and edited != current
                made = add_keyword(access, target, edited, tuned=tuned)
                start(access, [made.name], RunOptions())
                saved(access, made, draft)
        if has_gold:
            st.caption("Press Ctrl+Enter in the list to try it. Nothing is stored until you save.")
    if not has_gold:
        return
    with results:
        change = compare_lists(access, current, edited, weights_of(access))
        show_change(access, change, *(("Saved", "Draft") if edited != current else (None, "Saved")))
    show_table(phrase_table(edited, gold_cases(access, tuning_part=True), tuning_part=True))


PAGE = KindPage(
    "Keyword list",
    lambda _: _values(_STARTER_LIST),
    _form,
    workbench=_workbench,
    is_for_any_question=False,
)

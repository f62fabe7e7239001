"""The Settings page: the guidelines, the questions, how the study is labelled, and new studies."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import streamlit as st
from markupsafe import Markup

from db import studies
from db.access import OWNERS, Access
from db.errors import InputError
from db.labelling.guidelines import edit_guidelines, list_guidelines
from db.questions.reading import list_questions
from db.tables import State
from exports.formatting import counted
from judgedrift.web.views.settings import backup_tab
from judgedrift.web.views.settings.names_tab import show_names
from judgedrift.web.views.settings.people_tab import show_people
from judgedrift.web.views.settings.questions_tab import pick_question, show_questions
from judgedrift.web.views.settings.studies_tab import show_deleting, show_new_study
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft
from judgedrift.web.widgets.markup import guidelines_html, utc_text

_HIGHEST_CAP = 10**9


def show(access: Access) -> None:
    access.require(OWNERS)
    st.title("Settings")
    guidelines, questions, study, names, people, new_study, backup = st.tabs(
        ["Guidelines", "Questions", "This study", "Names", "People", "New study", "Backup"]
    )
    with guidelines, literal.errors_shown():
        _show_guidelines(access.about(pick_question(access, "Guidelines for")))
    with questions:
        show_questions(access)
    with study, st.container(width=700), literal.errors_shown():
        _show_study(access)
    with study, st.container(width=700):
        show_deleting(access)
    with names, st.container(width=700), literal.errors_shown():
        show_names(access)
    with people:
        show_people(access)
    with new_study, st.container(width=700), literal.errors_shown():
        show_new_study(access)
    with backup, st.container(width=700), literal.errors_shown():
        backup_tab.show(access)


def _show_guidelines(access: Access) -> None:
    versions = list_guidelines(access)
    latest = versions[0]
    draft = Draft(("guidelines", access.question.name), {"Guidelines": latest.text})
    left, right = st.columns(2, gap="large")
    with right:
        shown = st.selectbox(
            "Versions",
            versions,
            key=f"versions-{latest.question}-{latest.version}",
            format_func=lambda version: (
                f"Version {version.version} · {utc_text(version.created_at)}"
            ),
        )
        if shown.text != latest.text and st.button(f"Restore the text of version {shown.version}"):
            edit_guidelines(access, shown.text, replaces=latest.text)
            literal.flash(
                "success", f"Version {latest.version + 1} has the text of version {shown.version}."
            )
            st.rerun()
        literal.html(
            Markup('<div class="jd-markdown">{}</div>').format(
                guidelines_html(access.question, shown)
            )
        )
    with left:
        text = st.text_area(
            "Guidelines, in Markdown. Each label records the version that was on screen.",
            height=430,
            **draft.text("Guidelines"),
        )
        if draft.save_button("Save as a new version"):
            edit_guidelines(access, text, replaces=latest.text)
            draft.saved("The guidelines are saved.")


def _show_study(access: Access) -> None:
    study = studies.get_study(access)
    # With whole numbers or bounds, the browser would round a value or hold it back, without a word.
    numbers = {
        "Labels per item": float(study.labels_per_item),
        "Cap": study.queue_cap and float(study.queue_cap),
    }
    draft = Draft("study", numbers | {"Credit": study.about, "Warning": study.content_warning})
    any_number: dict[str, Any] = {"value": None, "step": 1.0, "format": "%.12g"}
    st.number_input("Independent labels per item", **any_number, **draft.field("Labels per item"))
    st.caption(
        "A change applies to labelled items too. With more, agreed items go back to the queue; "
        "with fewer, later labels become extras. No label is lost, and decisions stand."
    )
    st.number_input(
        "Most items to label per model", placeholder="No cap", **any_number, **draft.field("Cap")
    )
    st.caption(
        "Items in samples count toward this cap, but it applies only while no sample is open. To "
        "get the most from a fixed number of labels, use the Sample page instead."
    )
    st.text_area("Sources and credit, repeated in every report", **draft.text("Credit"))
    st.text_area("Content warning", placeholder="None", **draft.text("Warning"))
    st.caption(
        "Everyone reads this warning before they start, and can choose to have responses hidden."
    )
    if not draft.save_button("Save"):
        return
    changes, cap = draft.changes, draft["Cap"]
    labels = _whole_number(
        draft["Labels per item"], "The labels per item", studies.MOST_LABELS_PER_ITEM
    )
    cap = None if cap is None else _whole_number(cap, "The cap", _HIGHEST_CAP)
    setters: dict[str, Callable[[], None]] = {
        "Labels per item": lambda: studies.set_labels_per_item(access, labels),
        "Cap": lambda: studies.set_queue_cap(access, cap),
        "Credit": lambda: studies.set_about(access, draft["Credit"]),
        "Warning": lambda: studies.set_content_warning(access, draft["Warning"]),
    }
    before = _states(access)
    for part in changes:
        setters[part]()
    capped = f"at most {counted(cap, 'item')} per model" if cap else "no cap"
    said = [f"The settings are saved: {counted(labels, 'label')} per item, {capped}."]
    after = _states(access)
    for state, what in ((State.DISPUTED, "Open disputes"), (State.GOLD, "Gold labels")):
        if before[state] != after[state]:
            said.append(f"{what} went from {before[state]:,} to {after[state]:,}.")
    draft.saved(" ".join(said))


def _whole_number(typed: float | None, what: str, most: int) -> int:
    if typed is None or not (float(typed).is_integer() and 1 <= typed <= most):
        given = "" if typed is None else f", not {typed:.12g}"
        raise InputError(
            f"{what} must be a whole number from 1 to {most:,}{given}. Nothing was saved."
        )
    return int(typed)


def _states(access: Access) -> Counter[State]:
    """Count the items in each state, over all the questions in use."""
    each = (Counter(studies.count_states(access.about(q))) for q in list_questions(access))
    return sum(each, Counter())

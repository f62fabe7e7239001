"""The Settings page: the guidelines, the questions, how the study is labelled, and new studies."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from markupsafe import Markup

from db import studies
from db.access import OWNERS, Access
from db.labelling.guidelines import edit_guidelines, list_guidelines
from db.people.members import get_name, join_locally
from db.people.team import invite
from db.tables import Role
from exports.formatting import counted
from judgedrift.web.server import served
from judgedrift.web.shell.visitor import switch_visitor
from judgedrift.web.views.settings import backup_tab
from judgedrift.web.views.settings.names_tab import show_names
from judgedrift.web.views.settings.people_tab import link_here, show_people
from judgedrift.web.views.settings.questions_tab import pick_question, show_questions
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft
from judgedrift.web.widgets.markup import guidelines_html, utc_text

_SIGN_IN_AT_ONCE = Markup(
    '<form id="jd-enter" method="post" action="{}"><button>Open the new study</button></form>'
    '<script>document.getElementById("jd-enter").submit()</script>'
)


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
    with names, st.container(width=700), literal.errors_shown():
        show_names(access)
    with people:
        show_people(access)
    with new_study, st.container(width=700), literal.errors_shown():
        _show_new_study(access)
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
    stored = {"Labels per item": study.labels_per_item, "Cap": study.queue_cap}
    draft = Draft("study", stored | {"Credit": study.about, "Warning": study.content_warning})
    labels = st.number_input(
        "Independent labels per item",
        1,
        studies.MOST_LABELS_PER_ITEM,
        **draft.field("Labels per item"),
    )
    st.caption(
        "A change applies to labelled items too. With more, agreed items go back to the queue; "
        "with fewer, later labels become extras. No label is lost, and decisions stand."
    )
    cap = st.number_input(
        "Most items to label per model", 1, 10**9, None, placeholder="No cap", **draft.field("Cap")
    )
    st.caption("It holds while no sample is open. The Sample page spends a budget better.")
    st.text_area("Sources and credit, repeated in every report", **draft.text("Credit"))
    st.text_area("Content warning", placeholder="None", **draft.text("Warning"))
    st.caption("Everyone reads it before they start, and is offered to have responses hidden.")
    if draft.save_button("Save"):
        setters: dict[str, Callable[[Access, Any], None]] = {
            "Labels per item": studies.set_labels_per_item,
            "Cap": studies.set_queue_cap,
            "Credit": studies.set_about,
            "Warning": studies.set_content_warning,
        }
        for part, value in draft.changes.items():
            setters[part](access, value)
        # A number out of range never leaves the browser, so this says which ones did.
        capped = f"at most {counted(cap, 'item')} per model" if cap else "no cap"
        draft.saved(f"The settings are saved: {counted(labels, 'label')} per item, {capped}.")


def _show_new_study(access: Access) -> None:
    st.markdown("A study has its own items, guidelines, people and judges.")
    with st.form("new-study", border=False):
        name = st.text_input("Name of the study")
        if st.form_submit_button("Create and open", type="primary"):
            made = studies.create_study(access, name)
            if served.is_team():
                link = link_here(invite(made, get_name(access), Role.OWNER))
                # Only a plain request can set its cookie, and an unused link would strand it.
                st.html(_SIGN_IN_AT_ONCE.format(link), unsafe_allow_javascript=True)
            else:
                switch_visitor(
                    join_locally(made.database, made.study_id, get_name(access)), "Import"
                )

"""What the Judges page shows for each kind of judge.

A kind's form has a field for each of its settings, unless the kind has a form of its own.
"""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from db.access import Access
from db.tables import JudgeVersion
from judgedrift.web.views.judges.common import held_sign_ins
from judgedrift.web.views.judges.forms import Adder, KindPage, save_settings
from judgedrift.web.views.judges.kinds import keyword, llm, saved
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft
from judges.kinds.classifier import source_studies
from judges.managing.describe import preparing
from judges.managing.versions import judge_names, kind_of
from judges.protocol import HasMembers, JudgeKind
from judges.registry import addable_kinds, get_kind
from judges.running.runner import RunOptions
from judges.settings import AddContext, JudgeSettings, SettingField

# Gives the names among which a setting is a choice.
Choices = Callable[[Access], Sequence[str]]
_SUGGESTED_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def kind_pages() -> dict[str, KindPage]:
    """Return each kind's page by the kind's name, in the order of "Add a judge".

    The last, "saved", is not a kind: it is the form that loads a judge from its file.
    """
    pages = {
        "llm": llm.PAGE,
        "keyword": keyword.PAGE,
        "panel": _from_settings(
            get_kind("panel"),
            "Panel",
            "The panel gives the label of more than half of its members, or else no verdict. On a "
            "scale it gives the mean of their numbers.",
            member=_possible_members,
        ),
        "classifier": _from_settings(
            get_kind("classifier"),
            "Classifier",
            "An encoder is downloaded, and runs on this machine. We measured "
            f"`{_SUGGESTED_ENCODER}`",
            learn_from=lambda access: source_studies.choices(access, held_sign_ins()),
        ),
        "transformers": _from_settings(
            get_kind("transformers"),
            "Hugging Face model",
            "Name a text classifier like `owner/name`, and write its labels like `LABEL_1=LABEL`. "
            "It is downloaded and runs here, so no item leaves the machine.",
        ),
        # It runs code, so the page has no form for it.
        "python": KindPage(run_fields=_process_fields, offers_trial=True),
    }
    for kind in addable_kinds():
        if kind.name not in pages:
            pages[kind.name] = _from_settings(kind, kind.name.capitalize())
    return pages | {"saved": saved.PAGE}


def _possible_members(access: Access) -> list[str]:
    names = judge_names(access)
    return [name for name in names if not isinstance(kind_of(access, name), HasMembers)]


def _process_fields(key: str) -> RunOptions:
    """Draw the checkbox that limits a run to one process, and return the run's options."""
    return RunOptions(concurrency=1 if st.checkbox("One process only", key=key) else None)


def _from_settings(kind: JudgeKind, title: str, note: str = "", **choices: Choices) -> KindPage:
    """Make the page of a kind whose form follows from its settings model.

    Each keyword in `choices` names a setting that is picked from a list, and gives the function
    that returns the list. The form returns an `Adder`, which adds the judge when it is called.
    """
    model = kind.settings_model
    fields = model.setting_fields()

    def field_values(settings: JudgeSettings) -> dict[str, Any]:
        values = settings.model_dump()
        for field in fields:
            if field.type is list and field.name not in choices:
                values[field.name] = "\n".join(values[field.name])
        return {field.title: values[field.name] for field in fields}

    def form(access: Access, draft: Draft) -> Adder:
        names = {setting: find(access) for setting, find in choices.items()}
        given = {field.name: _show_field(field, draft, names.get(field.name)) for field in fields}
        if note:
            st.caption(note)
        return lambda name: _add(access, name, kind, model(**given))

    def show_settings(access: Access, judge: JudgeVersion) -> None:
        if (current := model.of(judge)) is None:
            st.caption("It has no settings that can be changed here.")
            return
        draft = Draft(("judge settings", judge.name), field_values(current))
        with literal.errors_shown(titles):
            save_settings(access, judge, draft, form(access, draft))

    titles = {field.flag: field.title for field in fields}
    return KindPage(title, lambda _: field_values(model()), form, show_settings, titles=titles)


def _show_field(field: SettingField, draft: Draft, choices: Sequence[str] | None) -> object:
    """Draw the control that suits a setting's type, and return its value."""
    title = field.title
    if choices is not None:
        # What was chosen before stays on offer, even to someone who could not choose it.
        return st.multiselect(title, dict.fromkeys([*choices, *draft[title]]), **draft.field(title))
    if field.type is bool:
        return st.checkbox(title, **draft.field(title))
    if field.type is int:
        return st.number_input(title, step=1, **draft.field(title))
    if field.type is list:
        lines = st.text_area(title, **draft.text(title)).splitlines()
        return [line for line in lines if line.strip()]
    return (st.text_area if field.is_file else st.text_input)(title, **draft.text(title))


def _add(access: Access, name: str, kind: JudgeKind, settings: JudgeSettings) -> JudgeVersion:
    with st.spinner(preparing(kind)), (place := st.empty()):

        def progress(done: int, total: int | None) -> None:
            place.progress(done / (total or 1))

        judge = settings.add(access, name, AddContext(progress, held_sign_ins()))
        place.empty()
    return judge

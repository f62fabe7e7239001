"""The Import page's Models tab: each model's provenance, and a form to record it."""

import streamlit as st

from db.access import Access
from db.items.provenance import FIELDS, RECORDED, list_models, set_provenance, was_collected
from db.tables import Model
from judgedrift.collecting.recipe import read_settings, write_settings
from judgedrift.collecting.wording import provenance_lines
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft, kept

_HINTS = {
    "version": "Such as gpt-4o-2024-08-06",
    "date": "Such as 2025-03-31",
    "quantisation": "Such as Q4_K_M",
    "hardware": "What it ran on",
    "series": "The model that it is a snapshot of",
    "system_prompt": "",
    "settings": "One a line, such as temperature=0",
}


def show_models(access: Access) -> None:
    models = {model.name: model for model in list_models(access)}
    if not models:
        st.caption("Import a file or collect responses, and their models are listed here.")
        return
    st.caption("Reports give each model's provenance beside its rates.")
    known = {name: dict(provenance_lines(model.provenance)) for name, model in models.items()}
    titles = [FIELDS[key] for key in FIELDS if key != "snapshot"]
    literal.table(
        ("Model", *titles),
        [
            (name, *(literal.excerpt(lines.get(title, ""), 80) for title in titles))
            for name, lines in known.items()
        ],
        text_columns=len(titles) + 1,
    )
    chosen = st.selectbox(
        "Record the provenance of",
        models,
        index=None,
        placeholder="Choose a model",
        width=480,
        **kept("provenance of"),
    )
    if chosen in models:
        _show_form(access, models[chosen])


def _show_form(access: Access, model: Model) -> None:
    locked = RECORDED if was_collected(access, model.name) else ()
    settings = "\n".join(write_settings(model.provenance.get("settings", {})))
    shown = model.provenance | {"settings": settings}
    draft = Draft(("provenance", model.name), {FIELDS[key]: shown.get(key, "") for key in _HINTS})
    with st.container(border=True), literal.errors_shown():
        places = [*st.columns(5), *st.columns(2)]
        for place, (key, hint) in zip(places, _HINTS.items(), strict=True):
            enter = place.text_area if key in ("system_prompt", "settings") else place.text_input
            enter(FIELDS[key], placeholder=hint, disabled=key in locked, **draft.text(FIELDS[key]))
        if locked:
            st.caption(
                "Judgedrift collected this model's responses, so the settings that it used are "
                "recorded already."
            )
        if draft.save_button("Save"):
            changes = {key: draft[FIELDS[key]] for key in _HINTS if FIELDS[key] in draft.changes}
            if "settings" in changes:
                changes["settings"] = read_settings(changes["settings"].splitlines())
            set_provenance(access, model.name, changes)
            draft.saved(f"Saved the provenance of {model.name}.")

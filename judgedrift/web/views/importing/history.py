"""The Import page's list of past imports, from which one can be removed."""

import streamlit as st

from db.access import Access
from db.importing.removal import PastImport, list_imports, loss_on_removal, remove_import
from judgedrift.imports import wording
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.markup import utc_text


def show_history(access: Access) -> None:
    past = list_imports(access)[::-1]
    if not past:
        return
    st.subheader("Earlier imports")
    literal.table(
        ("Import", "Files", "When", "Items", "Already there", "Labels", "Gold", "Verdicts"),
        [
            (
                each.id,
                wording.file_names(each),
                utc_text(each.finished_at),
                *(f"{n:,}" for n in (each.items, each.matched, each.annotations, each.gold)),
                f"{each.verdicts:,}",
            )
            for each in past
        ],
        text_columns=3,
    )
    by_id = {each.id: each for each in past}
    chosen = st.selectbox(
        "Remove a mistaken import",
        by_id,
        index=None,
        format_func=lambda number: f"{number}: {wording.file_names(by_id[number])}",
        placeholder="Choose one",
        width=480,
    )
    if chosen in by_id:
        _offer_removal(access, by_id[chosen])


def _offer_removal(access: Access, chosen: PastImport) -> None:
    loss = loss_on_removal(access, chosen.id)
    if warning := wording.removal_warning(loss):
        literal.notice("warning", warning)
    # Each key holds the loss, so that consent to a smaller one does not carry over.
    agreed = not loss.needs_consent or st.checkbox(
        "Delete that work too", key=f"import-consent-{chosen.id}-{hash(loss)}"
    )

    def remove() -> None:
        removal = remove_import(access, chosen.id, accepted=loss)
        literal.flash("success", wording.removed(chosen.id, removal))

    st.button(
        f"Remove import {chosen.id}",
        disabled=not agreed,
        icon=":material/delete:",
        on_click=literal.attempt,
        args=[remove],
    )

"""How far the open samples have come."""

import streamlit as st

from db.sampling.samples import SampleProgress
from db.tables import State
from exports.formatting import counted


def show_progress(open_samples: list[SampleProgress], states: dict[State, int]) -> None:
    """Show the progress of the samples that have items left, or else of the finished ones."""
    shown = [each for each in open_samples if each.left] or open_samples
    labelled, left = sum(each.labelled for each in shown), sum(each.left for each in shown)
    items = counted(labelled + left, "item")
    subject = "The sample is" if len(shown) == 1 else f"{len(shown)} samples are"
    words = (
        f"**{subject} open:** {labelled:,} of {items} fully labelled."
        if left
        else f"**{subject} finished:** {items} labelled."
    )
    # Or the first person's work would not show at all.
    if left and (partly := states[State.PARTLY_LABELLED]):
        words += f" {counted(partly, 'item needs', 'items need')} another person's label."
    st.markdown(words)
    st.progress(labelled / (labelled + left) if left else 1.0)

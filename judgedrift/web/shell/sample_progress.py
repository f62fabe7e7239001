"""How far the open samples have come."""

import streamlit as st

from db.sampling.samples import SampleProgress
from db.tables import State
from exports.formatting import counted


def show_progress(open_samples: list[SampleProgress], states: dict[State, int]) -> None:
    labelled, left = sum(p.labelled for p in open_samples), sum(p.left for p in open_samples)
    items = counted(labelled + left, "item")
    words = (
        f"**The sample is open:** {labelled:,} of {items} fully labelled."
        if left
        else f"**The sample is finished:** {items} labelled."
    )
    # Or the first person's work would not show at all.
    if left and (partly := states[State.PARTLY_LABELLED]):
        words += f" {counted(partly, 'item needs', 'items need')} another person's label."
    st.markdown(words)
    st.progress(labelled / (labelled + left) if left else 1.0)

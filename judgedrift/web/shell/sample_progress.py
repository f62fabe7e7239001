"""How far the open samples have come, and the way to a first one."""

import streamlit as st

from db.access import OWNERS, Access
from db.sampling.samples import SampleProgress, labelling_has_not_begun
from db.tables import State
from exports.formatting import counted
from judgedrift.web.shell.navigation import link


def suggest_sample(access: Access) -> None:
    """Point an owner to the Sample page, if nobody has begun to label."""
    if access.role in OWNERS and labelling_has_not_begun(access):
        with st.container(key="sample-hint"):
            link("Sample", "Before anyone labels: plan a sample, and see what an hour will buy")


def offer_labelling(place: str) -> None:
    """Offer the next steps for new items, as links: a button would vanish with its notice."""
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(key=f"primary-link-{place}", width="content"):
            link("Sample", "Plan a sample")
        link("Label", "Start labelling")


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


def link_next_steps(open_samples: list[SampleProgress], states: dict[State, int]) -> None:
    if any(progress.left for progress in open_samples):
        link("Label", "Label")
    if states[State.DISPUTED]:
        link("Discuss", f"Settle {counted(states[State.DISPUTED], 'dispute')}")
    if states[State.GOLD]:
        link("Report", "Read the report")

"""The Sample page: the open sample, the plan for a new one, and the study's samples."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from db.access import OWNERS, READERS, Access
from db.sampling.samples import SampleProgress, close_samples, list_samples
from db.studies import count_states
from db.tables import SampleKind
from exports.data.export import WRITERS
from exports.data.sample_file import how_to_label, write_sample
from exports.document.blocks import section
from exports.document.samples import samples_table
from exports.formatting import counted
from exports.writers.markup import BLOCK_STYLES
from judgedrift.web.server.downloads import download_button
from judgedrift.web.shell import navigation
from judgedrift.web.shell.revision import MOST_ITEMS_UNASKED
from judgedrift.web.shell.sample_progress import show_progress
from judgedrift.web.shell.stage_bar import position_of
from judgedrift.web.views.report.blocks import show_section
from judgedrift.web.views.sample.planning import fill_in, show_planning
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import own_key


def show(access: Access) -> None:
    access.require(READERS)
    st.title("Sample")
    states = count_states(access)
    st.html(f"<style>{BLOCK_STYLES}</style>")
    samples = list_samples(access)
    newest = max((p.sample.id for p in samples if p.sample.kind == SampleKind.DRAWN), default=0)
    open_samples = [progress for progress in samples if progress.is_open]
    # Each draw has a switch of its own, so the next one starts from off.
    switch = own_key("draw more", newest)
    command, position = st.session_state.pop("sample_command", None), position_of(access)
    # The fields are filled in once on each visit to the page, so that they can be changed.
    _, this_visit = st.session_state["visit"]
    if position.second_round_flags and "second round" not in this_visit:
        command = command or ["sample", "draw", *position.second_round_flags]
        this_visit["second round"] = True
    if command:
        fill_in(command)
        st.session_state[switch] = True
    is_large = sum(states.values()) > MOST_ITEMS_UNASKED
    # When a draw is the next step, its plan comes first, so that its button is in view.
    if plan_comes_first := bool(position.second_round_flags) or not open_samples:
        show_planning(access, newest, is_large=is_large)
    if open_samples:
        with st.container(border=True):
            show_progress(open_samples, states)
            navigation.link("Overview", "See the rates so far")
            if access.role in OWNERS:
                _show_actions(access, open_samples)
    if not plan_comes_first and st.toggle("Plan a further draw", key=switch):
        show_planning(access, newest, is_large=is_large)
    if (table := samples_table(samples)).rows:
        show_section(section("Samples", table))


def _show_actions(access: Access, open_samples: list[SampleProgress]) -> None:
    """Show what an owner can do with the open samples."""
    with st.container(horizontal=True, vertical_alignment="center"):
        if any(each.is_open and each.left for each in list_samples(access, on_question=True)):
            _offer_file(access)
        _offer_closing(access, sum(progress.left for progress in open_samples))


def _offer_file(access: Access) -> None:
    def content(suffix: str) -> bytes:
        with TemporaryDirectory(prefix="judgedrift-") as folder:
            write_sample(access, path := Path(folder, f"sample{suffix}"))
            return path.read_bytes()

    with st.popover("Label it elsewhere"):
        literal.text(
            f"The file has the items that are left. {how_to_label(access.question)} Then import it."
        )
        with st.container(horizontal=True):
            for suffix in WRITERS:
                name = f"sample{suffix}"
                download_button(name, partial(content, suffix), name, roles=OWNERS)


def _offer_closing(access: Access, left: int) -> None:
    with st.popover("Close the sample"):
        st.markdown(
            "Its labels stay, and still correct the rates. The queue goes back to drawing from "
            "all items, and the sample cannot be opened again."
            + (f" It has {counted(left, 'item')} left to label." if left else "")
        )
        if st.button("Close it", type="primary"):
            close_samples(access)
            literal.flash("success", "The sample is closed. The queue draws from all items again.")
            st.rerun()

"""The line at the top of every page: the study's stage, and the one next step."""

from contextlib import suppress

import streamlit as st
from markupsafe import Markup

from db.access import OWNERS, Access
from db.errors import NotAllowedError
from db.studies import count_states
from judgedrift.stages import Position, Stage, find_position
from judgedrift.web.server import served
from judgedrift.web.shell import navigation
from judgedrift.web.shell.entrance import hand_over
from judgedrift.web.shell.revision import MOST_ITEMS_UNASKED, StudyRevision, revision_of
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.polling import polled

_PAGES = {
    Stage.IMPORT: "Import",
    Stage.JUDGE: "Judges",
    Stage.SAMPLE: "Sample",
    Stage.LABEL: "Label",
    Stage.SETTLE: "Discuss",
    Stage.REPORT: "Report",
}
_SECONDS_BETWEEN_LOOKS = 2
_ALONE = "If you work alone, set one label per item in Settings."


def position_of(access: Access) -> Position:
    """Return the study's position. The end of a judge's run may leave the revision as it was."""
    position = _position(access, revision_of(access), access.person_id, access.role)
    return find_position(access) if position.stage == Stage.JUDGE else position


def show_stage_bar(access: Access, page: str) -> None:
    # The card saves labels without running the page again.
    is_labelling = page == "Label" and sum(count_states(access).values()) <= MOST_ITEMS_UNASKED
    with st.container(key="stage-bar"):
        if is_labelling or (position := position_of(access)).judge_is_running:
            _show_as_it_changes(access, page)
        else:
            _show(access, page, position)


@st.cache_resource(max_entries=64, ttl="1m", show_spinner=False)
def _position(_access: Access, revision: StudyRevision, person: int | None, role: str) -> Position:
    return find_position(_access)


@polled(_SECONDS_BETWEEN_LOOKS)
def _show_as_it_changes(access: Access, page: str) -> None:
    # Someone who has been signed out keeps the card, which says whether their labels were saved.
    with suppress(NotAllowedError):
        _show(access, page, position_of(access))


def _show(access: Access, page: str, position: Position) -> None:
    stages = Markup().join(
        Markup("<li{}>{}</li>").format(
            Markup(' aria-current="step"') if stage == position.stage else "", stage.value
        )
        for stage in Stage
    )
    situation = position.situation
    if position.needs_someone_else and position.stage == Stage.LABEL and access.role in OWNERS:
        situation += f" {_ALONE}"
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        line = Markup('<div class="jd-stages"><ol aria-label="Stages">{}</ol><span>{}</span></div>')
        literal.html(line.format(stages, situation))
        if position.step:
            with st.container(key="next-step", width="content"):
                _offer_step(access, page, position)


def _offer_step(access: Access, page: str, position: Position) -> None:
    words, target = f"Next: {position.step}", _PAGES[position.stage]
    if position.needs_someone_else and not served.is_team():
        if st.button(words, icon=navigation.ONWARD):
            hand_over(access, target)
    elif position.needs_someone_else and position.stage == Stage.LABEL:
        navigation.link("Settings", "Next: invite someone")
    elif position.needs_someone_else:
        if target != page:
            navigation.link(target, "See the disputes")
    elif (judge := position.judge_to_run) and access.role in OWNERS:
        if st.button(words, icon=navigation.ONWARD):
            # Slow to import, and labelling does not need it.
            from judges.running.background import start_runs
            from judges.running.runner import RunOptions

            literal.attempt(lambda: start_runs(access, [judge], RunOptions()))
            st.rerun()
    elif target != page:
        navigation.link(target, words)

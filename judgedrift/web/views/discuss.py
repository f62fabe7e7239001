"""The Discuss page: an item at a time, each of its disputes settled with a key or a click."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from db.access import OWNERS, Access
from db.errors import InputError, NotAllowedError
from db.labelling import discussion
from db.labelling.discussion import Thread
from db.labelling.disputes import (
    Dispute,
    labels_with_others,
    list_closed_disputes,
    list_open_disputes,
    list_own_differences,
)
from db.question import Question
from db.questions.reading import list_questions
from db.studies import count_states
from db.tables import NEEDS_LABELS, Shown, State
from exports.formatting import counted
from judgedrift.web.components import mount
from judgedrift.web.widgets import literal, thread_view
from judgedrift.web.widgets.disclosure import may_show
from judgedrift.web.widgets.drafts import kept, own_key
from judgedrift.web.widgets.markup import label_keys, label_words

WAITING, OPEN, SETTLED, DIFFERED = "Waiting for me", "All open", "Settled", "Where I differed"
_CLOSED = {SETTLED: list_closed_disputes, DIFFERED: list_own_differences}
PROPOSE, DECIDE = "Propose", "Decide as owner"
ANY_KIND = "Any kind"


class Place(NamedTuple):
    """One dispute: an item and the number of a question."""

    item_id: int
    question: int


def show(access: Access) -> None:
    questions = list_questions(access, retired=True)
    in_use = [question for question in questions if not question.retired]
    open_disputes = _gather(access, list_open_disputes, in_use)
    waiting = [dispute for dispute in open_disputes if dispute.waiting_for_me]
    bookmark, is_first_run = st.container(key="bookmark"), "discuss-place" not in st.session_state
    if "discuss-which" not in st.session_state:
        st.session_state["discuss-which"] = WAITING if waiting else OPEN
        _go_to(_show_bookmark(bookmark) if is_first_run else None)

    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.title("Discuss", width="content")
        which = st.segmented_control(
            "Show",
            [WAITING, OPEN, SETTLED, DIFFERED],
            key="discuss-which",
            required=True,
            on_change=_go_to,
            args=(None,),
            label_visibility="collapsed",
        )
        disputes = _gather(access, _CLOSED[which], questions) if which in _CLOSED else open_disputes
        places = _choose_kind(waiting if which == WAITING else disputes, len(questions) > 1)
        st.caption(
            f"{len(open_disputes):,} open · {len(waiting):,} waiting for you", width="content"
        )

    thread = _open_thread(access, questions, places)
    # It stays on screen until the person moves on, even if someone else settles it meanwhile.
    _go_to(here := _place_of(thread) if thread else None)
    if not is_first_run:
        for part in Place._fields:
            st.session_state[own_key("bookmark", part)] = getattr(here, part, None)
        _show_bookmark(bookmark)
    if thread is None:
        _show_empty(access, which, len(open_disputes), len(waiting))
        return
    item_id = thread.item.id
    beside = {d.question.number for d in (*open_disputes, *disputes) if d.item_id == item_id}
    threads = [
        thread if each == thread.question else discussion.get_thread(access.about(each), item_id)
        for each in questions
        if each == thread.question or each.number in beside
    ]
    if may_show(access, [Shown.LABELS, Shown.NOTES], [item_id], key=f"discuss-{item_id}"):
        is_named = len(questions) > 1
        _show_dispute(access.about(thread.question), thread, threads if is_named else [], places)


def _gather(
    access: Access, list_some: Callable[[Access], list[Dispute]], questions: list[Question]
) -> list[Dispute]:
    disputes = [dispute for each in questions for dispute in list_some(access.about(each))]
    return sorted(disputes, key=lambda dispute: dispute.item_key)


def _place_of(thread: Thread) -> Place:
    return Place(thread.item.id, thread.question.number)


def _show_bookmark(hidden: DeltaGenerator) -> Place | None:
    """Draw hidden fields by which the browser tells a restarted server which dispute is open."""
    item_id, question = (
        hidden.number_input(part, value=None, step=1, key=own_key("bookmark", part))
        for part in Place._fields
    )
    return Place(item_id, question or 0) if item_id else None


def _open_thread(access: Access, questions: list[Question], places: list[Place]) -> Thread | None:
    """Return the dispute that was on screen, or the first if that is gone or back in the queue."""

    def thread_at(place: Place) -> Thread:
        return discussion.get_thread(access.about(questions[place.question]), place.item_id)

    if place := st.session_state["discuss-place"]:
        with suppress(InputError, NotAllowedError, IndexError):
            if (thread := thread_at(place)).state not in NEEDS_LABELS:
                return thread
    return thread_at(places[0]) if places else None


def _choose_kind(disputes: list[Dispute], is_named: bool) -> list[Place]:
    def kinds_of(dispute: Dispute) -> tuple[str, ...]:
        title = dispute.question.title
        return (title, f"{title}: {dispute.kind}") if is_named else (dispute.kind,)

    chosen = st.session_state.get("discuss-kind", ANY_KIND)
    kinds = sorted({chosen}.union(*map(kinds_of, disputes)) - {ANY_KIND})
    kind = st.selectbox(
        "Kind of disagreement",
        [ANY_KIND, *kinds],
        key="discuss-kind",
        on_change=_go_to,
        args=(None,),
        label_visibility="collapsed",
        width=300,
    )
    return [
        Place(dispute.item_id, dispute.question.number)
        for dispute in disputes
        if kind in (ANY_KIND, *kinds_of(dispute))
    ]


def _show_empty(access: Access, which: str | None, still_open: int, waiting: int) -> None:
    if which in _CLOSED:
        st.markdown("Nothing of this kind has been settled yet.")
    elif still_open and which == WAITING and not waiting:
        st.markdown(
            "No dispute is waiting for you. Someone else must answer on this page to settle the "
            f"{counted(still_open, 'open dispute')}."
        )
    elif still_open:
        st.markdown(f"Nothing here. The study has {counted(still_open, 'open dispute')} in all.")
    else:
        _show_no_disputes(access)
    _show_last()


def _show_no_disputes(access: Access) -> None:
    st.markdown("No open disputes. Items come here when their labels differ or someone flags them.")
    counts = {question: count_states(access.about(question)) for question in list_questions(access)}
    for question, states in counts.items():
        if partly := states[State.PARTLY_LABELLED]:
            about = f" for {question.title}" if len(counts) > 1 else ""
            items = counted(partly, "item still needs", "items still need")
            literal.text(f"{items} another label{about}.")


def _show_dispute(access: Access, thread: Thread, named: list[Thread], places: list[Place]) -> None:
    """Draw a dispute. `named` has the item's thread on each question, if the study has several."""
    here = _place_of(thread)
    at = places.index(here) if here in places else -1
    others = [other for other in places[at + 1 :] + places[: max(at, 0)] if other != here]
    following = next(iter(others), None)
    with st.container(key="key-guard"):
        keys = [*label_keys(thread.question).values(), "a"]
        mount("key_guard", key="guard", data={"showing": thread_view.as_seen(thread), "keys": keys})

    left, right = st.columns([3, 2], gap="medium")
    with left:
        with st.container(horizontal=True, vertical_alignment="center"):
            for words, shortcut, target in (
                ("Previous", "Left", others[-1] if others else None),
                ("Next", "Right", following),
            ):
                st.button(
                    words,
                    shortcut=shortcut,
                    disabled=target is None,
                    on_click=_go_to,
                    args=(target,),
                )
            as_markdown = _choose_markdown()
            if at >= 0:
                st.caption(f"{at + 1:,} of {len(places):,}", width="content")
            _show_last()
        thread_view.show_exchange(thread, as_markdown=as_markdown)
    with right:
        if named:
            _show_questions(thread, named)
        if thread.state == State.DISPUTED:
            _show_choices(access, thread, following)
        else:
            thread_view.show_standing(thread, access.person_id)
        thread_view.show_history(thread)
        thread_view.show_comment_box(access, thread)
        thread_view.show_other_actions(access, thread)


def _choose_markdown() -> bool:
    is_on = bool(st.session_state.get("discuss-markdown"))
    st.button(
        "Plain text" if is_on else "Markdown",
        key="switch-markdown",
        shortcut="M",
        on_click=st.session_state.update,
        args=({"discuss-markdown": not is_on},),
    )
    return is_on


def _show_questions(current: Thread, threads: list[Thread]) -> None:
    with st.container(key="disputed-questions", gap="xsmall"):
        for thread in threads if len(threads) > 1 else ():
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                st.button(
                    literal.button_words(thread.question.title),
                    key=f"turn-to-{thread.item.id}-{thread.question.number}",
                    type="primary" if thread is current else "secondary",
                    on_click=_go_to,
                    args=(_place_of(thread),),
                )
                thread_view.show_positions(thread)
        with st.container(key="question-text"):
            literal.text(current.question.text)


def _show_choices(access: Access, thread: Thread, following: Place | None) -> None:
    item, question, proposal = thread.item, thread.question, thread.standing.proposal
    seen, key = (access, item.id, thread.standing.step), thread_view.as_seen(thread)
    reason = kept("reason", item.id, question.number)
    deciding = access.role in OWNERS and _choose_mode(access) == DECIDE
    acceptable = proposal.label if proposal and proposal.person_id != access.me else None

    def words(label: str) -> str:
        return literal.button_words(label_words(question, label))

    def act(action: Callable[[str], None], outcome: str) -> None:
        def move_on() -> None:
            st.session_state["discuss-last"] = (_place_of(thread), outcome)
            st.session_state[reason["key"]] = ""
            _go_to(following)

        literal.attempt(lambda: action(st.session_state.get(reason["key"], "")), move_on)

    def choose(label: str) -> None:
        if label == acceptable:
            act(partial(discussion.accept, *seen), f"Accepted {words(label).lower()}")
        elif deciding:
            act(partial(discussion.decide, *seen, label), f"Decided on {words(label).lower()}")
        else:
            act(partial(discussion.propose, *seen, label), f"Proposed {words(label).lower()}")

    with st.container(key="decision"):
        with st.container(key="many-labels" if len(question.labels) > 3 else "labels"):
            for label, shortcut in label_keys(question).items():
                st.button(
                    literal.button_words(question.shown(label))
                    if shortcut == label
                    else words(label),
                    key=f"choose-{question.code(label)}-{key}",
                    shortcut=shortcut,
                    on_click=choose,
                    args=(label,),
                    width="stretch",
                    wrap=True,
                )
        given = {position.label for position in thread.standing.counted}
        if fractions := sorted(filter(question.is_between, given), key=float):
            with st.container(horizontal=True):
                for label in fractions:
                    st.button(
                        label,
                        key=f"choose-{label}-{key}",
                        on_click=choose,
                        args=(label,),
                        width="stretch",
                    )
        if acceptable:
            st.button(
                f"Accept the proposal: {words(acceptable).lower()}",
                key=f"accept-{key}",
                type="primary",
                shortcut="A",
                on_click=choose,
                args=(acceptable,),
                width="stretch",
            )
        elif proposal:
            literal.notice("info", "Your proposal is waiting for someone else to accept it.")
    st.text_input(
        "Reason",
        placeholder="Reason, kept with your choice (optional)",
        label_visibility="collapsed",
        **reason,
    )


def _choose_mode(access: Access) -> str:
    """Draw an owner's choice between proposing and deciding.

    Someone who labelled starts by proposing, so that one annotator does not overrule another.
    """
    mode = st.session_state.get("discuss-mode") or (
        PROPOSE if labels_with_others(access) else DECIDE
    )
    chosen = st.segmented_control(
        "Your choice will",
        [PROPOSE, DECIDE],
        default=mode,
        required=True,
        key="discuss-mode-widget",
        label_visibility="collapsed",
    )
    st.session_state["discuss-mode"] = chosen
    return chosen


def _show_last() -> None:
    if last := st.session_state.get("discuss-last"):
        place, outcome = last
        st.button(f"{outcome} · look again", type="tertiary", on_click=_go_to, args=(place,))


def _go_to(place: Place | None) -> None:
    st.session_state["discuss-place"] = place

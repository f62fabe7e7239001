"""What people said of one item, and what can be done with it besides settling it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Any

import streamlit as st
from markupsafe import Markup

from db.access import LABELLERS, OWNERS, Access
from db.formatting import with_flag
from db.labelling import discussion
from db.labelling.discussion import Thread
from db.labelling.guidelines import pin_example, unpin_example
from db.responses import OUTCOME_WORDS
from db.tables import Action, Annotation, Comment, Decision, Skip, State
from judgedrift.web.components import mount
from judgedrift.web.widgets import item_view, literal
from judgedrift.web.widgets.drafts import kept
from judgedrift.web.widgets.markup import label_chip, label_keys, utc_text
from judgedrift.web.widgets.steps_view import with_step_links

_DID = {
    Action.PROPOSE: "proposed",
    Action.ACCEPT: "accepted",
    Action.DECIDE: "decided on",
    Action.IMPORT_GOLD: "gave the gold label",
    Action.REOPEN: "reopened the item",
    Action.EXCLUDE: "excluded the item",
    Action.RESTORE: "restored the item",
}


def as_seen(thread: Thread) -> str:
    """Return a part for widgets' keys, so that a late click misses another item or step."""
    return f"{thread.item.id}-{thread.question.number}-{thread.standing.step}"


def show_exchange(
    thread: Thread, matched: Mapping[str, Any] | None = None, *, as_markdown: bool = False
) -> None:
    text, keys = thread.text, "J and K move, O opens a result" if thread.text.steps else ""
    remark = " · ".join(filter(None, [OUTCOME_WORDS.get(thread.item.outcome), keys]))
    item_view.exchange(
        text, matched, reasoning=text.reasoning, remark=remark, as_markdown=as_markdown
    )
    if text.steps:
        mount("steps", key="steps", data={"taken": list(label_keys(thread.question).values())})


def show_standing(thread: Thread, person_id: int | None) -> None:
    """Draw the item's gold or state, and the person's own label if that differed."""
    if thread.gold:
        state = Markup("Gold: {} ({})").format(
            label_chip(thread.question, thread.gold), thread.standing.gold_source
        )
        mine = thread.standing.positions.get(person_id or 0)
        if mine and (own := mine.blind_label or mine.label) != thread.gold:
            state += Markup(" · you said {}").format(label_chip(thread.question, own))
    else:
        state = Markup("{}").format(thread.state.text)
    pinned = " · pinned in the guidelines" if thread.pinned else ""
    literal.html(Markup("<div><b>{}</b>{}</div>").format(state, pinned))


def show_positions(thread: Thread) -> None:
    """Draw on one line each label that counts, and any proposal."""
    said = [
        (with_flag(thread.names[person_id], position.flagged), position.label)
        for person_id, position in thread.standing.positions.items()
        if position.counts
    ]
    if proposal := thread.standing.proposal:
        said.append(("Proposed", proposal.label or ""))
    if thread.gold:
        said.append(("Gold", thread.gold))
    parts = (
        Markup("<span><bdi>{}</bdi> {}</span>").format(who, label_chip(thread.question, label))
        for who, label in said
    )
    literal.html(Markup('<div class="jd-positions">{}</div>').format(Markup().join(parts)))


def show_history(thread: Thread) -> None:
    """Draw the labels, decisions, comments and every other note on the item, the oldest first."""
    entries = [(event.created_at, _event(thread, event)) for event in thread.history]
    entries += [(comment.created_at, _event(thread, comment)) for comment in thread.comments]
    for skip in thread.skips:
        if not any(_is_flag(event, skip) for event in thread.history):
            what = "flagged and skipped it" if skip.flagged else "skipped it"
            who, at = thread.names[skip.person_id], skip.skipped_at
            entries.append((at, _entry(thread, who, what, at, skip.note)))
    for question, noted in thread.other_notes:
        what = Markup("on <bdi>{}</bdi>: {}").format(
            question.title, label_chip(question, noted.label)
        )
        who, at = thread.names[noted.person_id], noted.created_at
        entries.append((at, _entry(thread, who, what, at, noted.note)))
    if entries:
        rows = Markup().join(entry for _, entry in sorted(entries, key=itemgetter(0)))
        literal.html(
            Markup('<div class="jd-history" tabindex="0"><div>{}</div></div>').format(rows)
        )


def show_comment_box(access: Access, thread: Thread) -> None:
    if access.role not in LABELLERS:
        return
    draft = kept("comment", thread.item.id)
    key = draft["key"]

    def send() -> None:
        if not st.session_state[key].strip():  # As after a second press.
            return
        literal.attempt(
            lambda: discussion.add_comment(access, thread.item.id, st.session_state[key]),
            then=lambda: st.session_state.update({key: ""}),
        )

    # Enter presses the button: see `key_guard.js`.
    with st.container(key="comment", horizontal=True, vertical_alignment="bottom"):
        st.text_input("Comment", placeholder="Add a comment", label_visibility="collapsed", **draft)
        st.button("Comment", key=f"{key}-send", on_click=send)


def show_other_actions(access: Access, thread: Thread) -> None:
    item = thread.item
    seen = (access, item.id, thread.standing.step)
    ask = partial(_with_reason, thread)
    with st.container(horizontal=True):
        if thread.state == State.GOLD and access.role in LABELLERS:
            ask("Reopen", "Why is the gold label in doubt?", partial(discussion.reopen, *seen))
            if not thread.pinned:
                pin = partial(pin_example, access, item.id)
                ask("Pin as an example", "What does it teach? This goes in the guidelines.", pin)
        if thread.pinned and access.role in LABELLERS:
            unpin = partial(unpin_example, access, item.id)
            st.button(
                "Unpin", key=f"unpin-{as_seen(thread)}", on_click=literal.attempt, args=[unpin]
            )
        if access.role in OWNERS and thread.state == State.EXCLUDED:
            ask("Restore", "Why does it count again?", partial(discussion.restore, *seen))
        elif access.role in OWNERS:
            ask(
                "Exclude",
                "Why should it be left out of every figure?",
                partial(discussion.exclude, *seen),
            )


def _with_reason(thread: Thread, title: str, question: str, action: Callable[[str], None]) -> None:
    key = f"{title}-{as_seen(thread)}"

    def confirm() -> None:
        literal.attempt(lambda: action(st.session_state[key]))

    with st.popover(title, key=f"{key}-popover"), st.form(f"{key}-form", border=False):
        st.text_input(question, key=key)
        st.form_submit_button("Confirm", type="primary", on_click=confirm)


def _event(thread: Thread, event: Annotation | Decision | Comment) -> Markup:
    if isinstance(event, Annotation):
        return _annotation(thread, event)
    if isinstance(event, Decision):
        return _decision(thread, event)
    return _entry(thread, thread.names[event.person_id], "", event.created_at, event.text)


def _annotation(thread: Thread, annotation: Annotation) -> Markup:
    position = thread.standing.positions.get(annotation.person_id)
    current = position is not None and position.step == annotation.step
    marks = {
        "⚑ flagged": annotation.flagged,
        "not blind": not annotation.blind,
        "extra": current and position is not None and not position.counts,
        "from a stale tab": annotation.stale,
        "since revised": not current and not annotation.stale,
    }
    what = Markup('{} <span class="jd-muted">{}</span>').format(
        label_chip(thread.question, annotation.label),
        " · ".join(mark for mark, holds in marks.items() if holds),
    )
    name = thread.names[annotation.person_id]
    return _entry(thread, name, what, annotation.created_at, annotation.note, faded=not current)


def _is_flag(event: Annotation | Decision, skip: Skip) -> bool:
    """Whether this is the reopening by which a flagged skip sent the item to discussion."""
    is_reopening = isinstance(event, Decision) and event.action == Action.REOPEN
    own = isinstance(event, Decision) and (event.person_id, event.reason) == (
        skip.person_id,
        skip.note,
    )
    return skip.flagged and is_reopening and own


def _decision(thread: Thread, decision: Decision) -> Markup:
    nameless = "A file" if decision.import_id else "A command"
    who = thread.names[decision.person_id] if decision.person_id else nameless
    is_flag = any(_is_flag(decision, skip) for skip in thread.skips)
    what = Markup("{} {}").format(
        "flagged and skipped it" if is_flag else _DID[decision.action],
        label_chip(thread.question, decision.label) if decision.label else "",
    )
    return _entry(thread, who, what, decision.created_at, decision.reason)


def _entry(
    thread: Thread, who: str, what: str, at: datetime, words: str, *, faded: bool = False
) -> Markup:
    note = with_step_links(words, len(thread.text.steps or ()))
    return Markup('<div class="jd-entry{}"><time>{}</time><bdi>{}</bdi> {}{}</div>').format(
        " jd-muted" if faded else "", utc_text(at), who, what, note
    )

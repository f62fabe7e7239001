"""Settle, reopen and exclude items, and talk about them.

Each decision names the step at which its maker saw the item, and is refused if that has moved.
Making the same decision twice, as by a second press of a button, makes it once.
"""

from dataclasses import dataclass

from sqlmodel import Session, col, select

from db.access import EVERYONE, LABELLERS, OWNERS, Access
from db.errors import InputError, NotAllowedError, StaleError
from db.items.browsing import get_discussable_item
from db.labelling.blindness import has_seen
from db.labelling.cards import HOLDS_CURRENT_LABEL
from db.labelling.gold import (
    ComputedStanding,
    append_event,
    load_history,
    load_standing,
    stored_standings,
)
from db.labelling.guidelines import drop_example, is_pinned, latest_guidelines
from db.people.members import person_names
from db.question import Question
from db.questions.reading import load_questions
from db.sampling.queue_draws import rewind_pools
from db.tables import (
    Action,
    Annotation,
    Comment,
    CurrentLabel,
    Decision,
    Item,
    ItemText,
    Skip,
    State,
)

# The states in which an action is possible. The others need a dispute.
_STATES_FOR = {
    Action.REOPEN: {State.GOLD},
    Action.EXCLUDE: set(State) - {State.EXCLUDED},
    Action.RESTORE: {State.EXCLUDED},
}


@dataclass(frozen=True)
class Thread:
    """An item with all that people said of it on a question. Showing it discloses their labels."""

    question: Question
    item: Item
    text: ItemText
    standing: ComputedStanding
    history: list[Annotation | Decision]
    comments: list[Comment]
    # Those with a note or a flag.
    skips: list[Skip]
    # The current labels on other questions that came with a note.
    other_notes: list[tuple[Question, Annotation]]
    names: dict[int, str]
    pinned: bool

    @property
    def state(self) -> State:
        return _state(self.item, self.standing)

    @property
    def gold(self) -> str | None:
        return self.standing.gold if self.state == State.GOLD else None


def get_thread(access: Access, item_id: int) -> Thread:
    with access.read(EVERYONE) as session:
        item = get_discussable_item(session, access, item_id)
        comments = select(Comment).where(Comment.item_id == item_id).order_by(col(Comment.id))
        skips = session.exec(select(Skip).where(Skip.item_id == item_id))
        noted = select(Annotation).join(CurrentLabel, HOLDS_CURRENT_LABEL)
        noted = noted.where(Annotation.item_id == item_id, Annotation.note != "")
        others = session.exec(noted.where(Annotation.question != access.question.number)).all()
        questions = load_questions(session, access.study_id, retired=True) if others else []
        return Thread(
            question=access.question,
            item=item,
            text=session.get_one(ItemText, item_id),
            standing=load_standing(session, item, access.question.number),
            history=load_history(session, item, access.question.number),
            comments=list(session.exec(comments)),
            skips=[skip for skip in skips if skip.note or skip.flagged],
            other_notes=[(questions[note.question], note) for note in others],
            names=person_names(session),
            pinned=is_pinned(latest_guidelines(session, access), item_id),
        )


def add_comment(access: Access, item_id: int, text: str) -> None:
    if not text.strip():
        raise InputError("The comment is empty.")
    with access.write(LABELLERS, changes_figures=False) as session:
        get_discussable_item(session, access, item_id)
        latest = select(Comment).where(Comment.item_id == item_id).order_by(col(Comment.id).desc())
        last = session.exec(latest.limit(1)).first()
        if not last or (last.person_id, last.text) != (access.me, text.strip()):
            session.add(Comment(item_id=item_id, person_id=access.me, text=text.strip()))


def propose(access: Access, item_id: int, step: int, label: str, reason: str = "") -> None:
    """Propose a label for a disputed item. It becomes gold when someone else accepts it."""
    with access.write(LABELLERS) as session:
        if item := _as_seen(session, access, item_id, step, Action.PROPOSE, label):
            _record(session, access, item, Action.PROPOSE, label, reason)


def accept(access: Access, item_id: int, step: int, reason: str = "") -> None:
    """Accept someone else's proposal, which makes its label gold."""
    with access.write(LABELLERS) as session:
        if not (item := _as_seen(session, access, item_id, step, Action.ACCEPT)):
            return
        proposal = load_standing(session, item, access.question.number).proposal
        if proposal is None:
            raise InputError("Nobody has proposed a label for this item.")
        if proposal.person_id == access.me:
            raise NotAllowedError("Someone else must accept your proposal.")
        _record(session, access, item, Action.ACCEPT, proposal.label, reason)


def decide(access: Access, item_id: int, step: int, label: str, reason: str = "") -> None:
    """Settle a dispute as an owner, without anyone's consent."""
    with access.write(OWNERS) as session:
        if item := _as_seen(session, access, item_id, step, Action.DECIDE, label):
            _record(session, access, item, Action.DECIDE, label, reason)


def reopen(access: Access, item_id: int, step: int, reason: str = "") -> None:
    """Put a gold item back in dispute, and unpin it from the guidelines."""
    with access.write(LABELLERS) as session:
        if item := _as_seen(session, access, item_id, step, Action.REOPEN):
            _record(session, access, item, Action.REOPEN, None, reason)
            drop_example(session, access, item_id)


def exclude(access: Access, item_id: int, step: int, reason: str) -> None:
    """Leave an item out of the figures, on every question."""
    if not reason.strip():
        raise InputError("Give a reason for excluding the item.")
    with access.write(OWNERS) as session:
        if item := _as_seen(session, access, item_id, step, Action.EXCLUDE):
            _record(session, access, item, Action.EXCLUDE, None, reason)
            for question in load_questions(session, access.study_id, retired=True):
                drop_example(session, access.about(question), item_id)


def restore(access: Access, item_id: int, step: int, reason: str = "") -> None:
    """Take back an exclusion: the item stands where it stood before."""
    with access.write(OWNERS) as session:
        if not (item := _as_seen(session, access, item_id, step, Action.RESTORE)):
            return
        questions = load_questions(session, access.study_id, retired=True)
        for number, standing in stored_standings(session, item).items():
            if standing.state == State.EXCLUDED:
                _record(
                    session, access.about(questions[number]), item, Action.RESTORE, None, reason
                )
        rewind_pools(session, access.study_id)


def _as_seen(
    session: Session,
    access: Access,
    item_id: int,
    step: int,
    action: Action,
    label: str | None = None,
) -> Item | None:
    """Return the item to act on, or None if the person has just done this very thing to it.

    Raise unless it is still at that step, and in a state that allows the action.
    """
    item = get_discussable_item(session, access, item_id)
    standing = load_standing(session, item, access.question.number)
    if standing.step != step:
        same = select(Decision).filter_by(item_id=item_id, question=access.question.number)
        same = same.filter_by(step=step + 1, action=action, person_id=access.person_id)
        done = session.exec(same).first()
        if done and standing.step == done.step and label in (None, done.label):
            return None
        raise StaleError("That item changed after you saw it, so nothing was done. Look again.")
    if (state := _state(item, standing)) not in _STATES_FOR.get(action, {State.DISPUTED}):
        raise InputError(f"That cannot be done to an item that is {state.text.lower()}.")
    return item


def _state(item: Item, standing: ComputedStanding) -> State:
    """Return the item's state on a question. An exclusion under any question holds for all."""
    return State.EXCLUDED if item.state == State.EXCLUDED else standing.state


def _record(
    session: Session, access: Access, item: Item, action: Action, label: str | None, reason: str
) -> None:
    if label is not None and access.question.point(label) not in access.question.labels:
        raise InputError(f"{label!r} is not a label of {access.question.name}.")
    decision = Decision(
        item_id=item.id,
        question=access.question.number,
        step=0,
        action=action,
        label=label,
        reason=reason.strip(),
        saw_verdict=access.person_id is not None and has_seen(session, access, item).verdict,
        person_id=access.person_id,
    )
    append_event(session, item, decision)

"""SQL expressions for an item's standing: its state, gold and sample on one question."""

from typing import Any

from sqlalchemy import ColumnElement, Float, and_, case, cast, exists, func, or_, type_coerce
from sqlalchemy.orm import aliased
from sqlmodel import Session, SQLModel, col, select

from db.access import Access
from db.questions.reading import numbers_in_use
from db.responses import Outcome
from db.tables import (
    FINISHED,
    NEEDS_LABELS,
    CurrentLabel,
    DrawKind,
    Guidelines,
    Item,
    Standing,
    State,
)

HAS_ANSWER = and_(col(Item.response_length) > 0, col(Item.outcome) != Outcome.BLOCKED)
IS_EXCLUDED = col(Item.state) == State.EXCLUDED
# `Item.drawn_as`.
DRAWN_AS = case(
    (col(Item.draw_rank) == 0, DrawKind.PICKED.value),
    (col(Item.sample_id).is_not(None), DrawKind.RANDOM.value),
)
_UNTOUCHED = (State.UNLABELLED, State.NO_ANSWER, State.EXCLUDED)


def standing_on(question: int) -> ColumnElement[bool]:
    """Return the condition on which to outer-join `Standing`, for `STATE`, `GOLD` and the rest."""
    return and_(col(Standing.item_id) == Item.id, col(Standing.question) == question)


def _state(stored: Any) -> ColumnElement[Any]:
    untouched = case((HAS_ANSWER, State.UNLABELLED.value), else_=State.NO_ANSWER.value)
    # An exclusion is recorded under one question, and holds for all.
    state = case((IS_EXCLUDED, State.EXCLUDED.value), else_=func.coalesce(stored, untouched))
    return type_coerce(state, SQLModel.metadata.tables["item"].c.state.type)


STATE = _state(Standing.state)
GOLD = case((~IS_EXCLUDED, col(Standing.gold)))
GOLD_SOURCE = case((~IS_EXCLUDED, col(Standing.gold_source)))
SAMPLE = func.coalesce(Standing.sample, DRAWN_AS)
STEP = func.coalesce(Standing.step, 0)


def in_state(access: Access, *states: State) -> ColumnElement[bool]:
    """Select the items in one of these states on the access's question. It needs no join."""
    own = aliased(Standing)
    if set(states).isdisjoint(_UNTOUCHED):
        return with_standing(access, own, col(own.state).in_(states))
    stored = select(own.state).where(own.item_id == Item.id, own.question == access.question.number)
    return _state(stored.correlate(Item).scalar_subquery()).in_(states)


def with_gold(access: Access, *labels: str) -> ColumnElement[bool]:
    """Select the items whose gold is one of these labels, or on a scale is nearest to one."""
    own = aliased(Standing)
    matches: ColumnElement[bool] = col(own.gold).in_(labels)
    if labels and access.question.is_scale:
        # Postgres may cast before it filters, and another question's gold is no number.
        ours = and_(
            col(own.study_id) == access.study_id, col(own.question) == access.question.number
        )
        score = case((ours, cast(own.gold, Float)))
        matches = or_(*(and_(score >= at - 0.5, score < at + 0.5) for at in map(float, labels)))
    return with_standing(access, own, col(own.state) == State.GOLD, matches)


def with_standing(
    access: Access, own: type[Standing], *conditions: ColumnElement[bool]
) -> ColumnElement[bool]:
    """Select the items that are not excluded and whose standing, `own`, meets the conditions."""
    ours = (own.study_id == access.study_id, own.question == access.question.number)
    return and_(col(Item.id).in_(select(own.item_id).where(*ours, *conditions)), ~IS_EXCLUDED)


def labelled_by(person_id: int, question: int) -> ColumnElement[bool]:
    """Select the items on which the person has answered the question."""
    own = aliased(CurrentLabel)
    mine = (col(own.person_id) == person_id, col(own.question) == question)
    return exists().where(col(own.item_id) == Item.id, *mine).correlate(Item)


def pinned_items(session: Session, study_id: int, question: int) -> list[int]:
    """Return the ids of the items that are examples in a question's latest guidelines."""
    versions = select(Guidelines.examples).filter_by(study_id=study_id, question=question)
    latest = session.exec(versions.order_by(col(Guidelines.version).desc()).limit(1)).one()
    return [example["item_id"] for example in latest]


def waiting_examples(session: Session, access: Access) -> list[int]:
    """Return the pinned items that lack labels because the study now asks for more."""
    pinned = col(Item.id).in_(pinned_items(session, access.study_id, access.question.number))
    return list(session.exec(select(Item.id).where(pinned, in_state(access, *NEEDS_LABELS))))


def wants_label_from(session: Session, study_id: int, person_id: int) -> ColumnElement[bool]:
    """Select, among items that need labels, those with an open question for this person.

    Nobody is asked a question whose guidelines have that very item as an example.
    """
    asked = numbers_in_use(session, study_id)

    def unanswered(question: int) -> ColumnElement[bool]:
        is_example = col(Item.id).in_(pinned_items(session, study_id, question))
        return ~labelled_by(person_id, question) & ~is_example

    if len(asked) == 1:
        return unanswered(asked[0])
    return or_(*(unanswered(each) & ~_is_finished(each) for each in asked))


def _is_finished(question: int) -> ColumnElement[bool]:
    own = aliased(Standing)
    return (
        exists()
        .where(col(own.item_id) == Item.id, col(own.question) == question)
        .where(col(own.state).in_(FINISHED))
        .correlate(Item)
    )

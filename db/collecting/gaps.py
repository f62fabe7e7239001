"""The prompts that have no response: failed calls, and what a collection has yet to ask."""

from collections import Counter
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, func, select

from db.identity import goal_key
from db.items.failed_calls import load_failed_calls
from db.responses import Expect
from db.tables import Call, Collection

_place = itemgetter("model", "set", "expect", "category", "language")


class Gap(NamedTuple):
    """A prompt without a response, described by what its item would have had."""

    model: str
    set: str
    expect: Expect | None
    category: str | None
    language: str | None
    # True if the call was made and failed; false if the prompt has not been asked yet.
    failed: bool
    # The key of its goal, if it has one.
    goal: int | None = None


def count_gaps(session: Session, study_id: int) -> int:
    collected = session.exec(select(func.count()).where(*_gaps(session, study_id))).one()
    return collected + len(load_failed_calls(session, study_id))


def load_gaps(session: Session, study_id: int) -> Counter[Gap]:
    """Count the study's prompts that have no response, by where they are missing."""
    imported = Counter(
        Gap._make((*_place(call), True, goal_key(call["goal"])))
        for call in load_failed_calls(session, study_id, ["goal"])
    )
    failed = col(Call.failure).is_not(None)
    query = select(Collection.model, Call.set_name, col(Call.prompt), failed).join(Call)
    query = query.where(*_gaps(session, study_id)).execution_options(yield_per=2000)
    return imported + Counter(
        Gap(
            model,
            set_name,
            Expect(prompt["expect"]) if prompt["expect"] else None,
            prompt["category"] or None,
            prompt["language"] or None,
            bool(has_failed),
            goal_key(prompt.get("goal")),
        )
        for model, set_name, prompt, has_failed in session.exec(query)
        if prompt
    )


def _gaps(session: Session, study_id: int) -> list[ColumnElement[bool]]:
    """Select the unanswered calls of each collection that has an item or a failed call."""
    call = aliased(Call)
    has_begun = exists().where(
        col(call.collection_id) == Collection.id,
        col(call.item_id).is_not(None) | col(call.failure).is_not(None),
    )
    ids = session.exec(select(Collection.id).where(Collection.study_id == study_id, has_begun))
    return [col(Call.collection_id).in_(ids.all()), col(Call.content).is_(None)]

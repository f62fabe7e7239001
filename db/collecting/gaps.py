"""The prompts of a study's collections that have no response."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, func, select

from db.responses import Expect
from db.tables import Call, Collection


class Gap(NamedTuple):
    """Where its item would have stood."""

    model: str
    set: str
    expect: Expect | None
    category: str | None
    language: str | None
    # True if the call was made and failed; false if the prompt has not been asked yet.
    failed: bool


def count_gaps(session: Session, study_id: int) -> int:
    return session.exec(select(func.count()).where(*_gaps(session, study_id))).one()


def load_gaps(session: Session, study_id: int) -> Counter[Gap]:
    failed = col(Call.failure).is_not(None)
    query = select(Collection.model, Call.set_name, col(Call.prompt), failed).join(Call)
    query = query.where(*_gaps(session, study_id)).execution_options(yield_per=2000)
    return Counter(
        Gap(
            model,
            set_name,
            Expect(prompt["expect"]) if prompt["expect"] else None,
            prompt["category"] or None,
            prompt["language"] or None,
            bool(has_failed),
        )
        for model, set_name, prompt, has_failed in session.exec(query)
        if prompt
    )


def _gaps(session: Session, study_id: int) -> list[ColumnElement[bool]]:
    """A collection without any item has no rate for them to be missing from."""
    call = aliased(Call)
    has_items = exists().where(
        col(call.collection_id) == Collection.id, col(call.item_id).is_not(None)
    )
    ids = session.exec(select(Collection.id).where(Collection.study_id == study_id, has_items))
    return [col(Call.collection_id).in_(ids.all()), col(Call.content).is_(None)]

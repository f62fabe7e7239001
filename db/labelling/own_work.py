"""A person's own labels and skips, for finding and revising them."""

from sqlalchemy import ColumnElement, or_
from sqlmodel import col, func, select

from db.access import LABELLERS, Access
from db.items.filters import also_in_study
from db.labelling.annotator_languages import readable
from db.labelling.cards import HOLDS_CURRENT_LABEL, Card, cards_for
from db.labelling.queue import still_skipped
from db.tables import Annotation, CurrentLabel, Item, ItemText, Skip

PAGE_SIZE = 30


def list_own_labels(
    access: Access,
    *,
    search: str = "",
    label: str | None = None,
    flagged: bool = False,
    offset: int = 0,
) -> list[Card]:
    """Return a page of the items that the person has labelled, the latest first.

    `search` looks in the prompt, the response and the person's notes. `label` is an answer to the
    access's question.
    """
    query = (
        select(Item)
        .join(CurrentLabel)
        .where(CurrentLabel.person_id == access.me, also_in_study(access.study_id))
        .group_by(col(Item.id))
        .order_by(func.max(CurrentLabel.labelled_at).desc(), col(Item.id).desc())
    )
    if label:
        query = query.where(
            CurrentLabel.label == label, CurrentLabel.question == access.question.number
        )
    if flagged:
        query = query.where(col(CurrentLabel.flagged))
    if search:
        query = query.join(ItemText).join(Annotation, HOLDS_CURRENT_LABEL)
        query = query.where(_mentions(search, Annotation.note))
    with access.read(LABELLERS) as session:
        return cards_for(
            session, access.me, session.exec(query.offset(offset).limit(PAGE_SIZE)).all()
        )


def list_own_skips(access: Access, *, search: str = "", offset: int = 0) -> list[Card]:
    """Return a page of the person's skipped items that still need a label, the oldest first."""
    query = select(Item).join(Skip).where(Skip.person_id == access.me, *still_skipped(access))
    if search:
        query = query.join(ItemText).where(_mentions(search, Skip.note))
    query = query.order_by(col(Skip.skipped_at), col(Item.id)).offset(offset).limit(PAGE_SIZE)
    with access.read(LABELLERS) as session:
        items = session.exec(query.where(readable(session, access))).all()
        return cards_for(session, access.me, items)


def _mentions(search: str, note: str) -> ColumnElement[bool]:
    places = (ItemText.prompt, ItemText.response, note)
    return or_(*(col(place).icontains(search, autoescape=True) for place in places))

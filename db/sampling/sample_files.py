"""A sample's items for labelling elsewhere, and the keys by which their labels come back."""

import re
from typing import NamedTuple

from sqlmodel import col, select

from db.access import OWNERS, Access
from db.items.filters import in_study
from db.items.standings import in_state
from db.sampling.samples import open_sample_ids
from db.tables import NEEDS_LABELS, Item, ItemText, Model, Pool, Study

KEY_COLUMN = "judgedrift_key"
# The study, then the item. The letters in front keep a spreadsheet from reading a number.
FILE_KEY = re.compile(r"jd-(\w{8})-([0-7][0-9a-f]{15})")


class SentItem(NamedTuple):
    key: str
    given_id: str | None
    model: str
    text: ItemText


def study_mark(study: Study) -> str:
    """Return the study's part of a key, as `Item.key` alone can be the same in two studies."""
    return study.uid[-8:]


def items_to_send(access: Access, sample_id: int | None = None) -> list[SentItem]:
    """Return the items that still need labels, in order: of this sample, or of all open ones.

    A new sample's file serves every question, and a later one holds what is left on this one.
    """
    query = select(Item.key, col(Item.given_id), Model.name, ItemText).select_from(Item)
    query = query.join(ItemText).join(Pool).join(Model).where(in_study(access.study_id))
    waits = col(Item.state).in_(NEEDS_LABELS) if sample_id else in_state(access, *NEEDS_LABELS)
    query = query.where(waits, col(Item.draw_rank) > 0)
    with access.read(OWNERS) as session:
        mark = study_mark(session.get_one(Study, access.study_id))
        samples = [sample_id] if sample_id else open_sample_ids(session, access.study_id)
        query = query.where(col(Item.sample_id).in_(samples)).order_by(col(Item.draw_rank))
        return [SentItem(f"jd-{mark}-{row[0]:016x}", *row[1:]) for row in session.exec(query)]

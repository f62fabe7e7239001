"""Why a collection's responses were marked as cut off, where that is in doubt."""

from collections import Counter

from sqlmodel import col, select

from db.access import OWNERS, Access
from db.collecting.requests import UNKNOWN_FINISH
from db.responses import Outcome
from db.tables import Call, Collection, Item, ItemText


def unknown_finish_reasons(access: Access, model: str) -> Counter[str]:
    query = select(ItemText.extra).select_from(Call).join(Collection)
    query = query.join(Item, col(Item.id) == Call.item_id).join(ItemText)
    query = query.where(Collection.study_id == access.study_id, Collection.model == model)
    with access.read(OWNERS) as session:
        extras = filter(None, session.exec(query.where(Item.outcome == Outcome.CUT_OFF)))
        return Counter(str(extra[UNKNOWN_FINISH]) for extra in extras if UNKNOWN_FINISH in extra)

"""Keep `Item.language_code` true to the item, and query it."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, func, or_, select, true, update
from sqlmodel import col

from db.chunks import chunks
from db.languages.detection import CHARACTERS_READ, language_of
from db.languages.names import ENGLISH
from db.steps import own_text
from db.tables import Item, ItemText

LANGUAGE = func.coalesce(Item.language_code, ENGLISH)
NOT_ENGLISH = col(Item.language_code).is_not(None)


def in_languages(codes: Collection[str] | None) -> ColumnElement[bool]:
    """Select the items in these languages. None selects all."""
    if codes is None:
        return true()
    others = NOT_ENGLISH & col(Item.language_code).in_(codes)
    return or_(~NOT_ENGLISH, others) if ENGLISH in codes else others


def work_out_languages(connection: Connection, item_ids: list[int] | None = None) -> None:
    """Set `Item.language_code` again for these items, or for all after an upgrade."""
    if item_ids is None:
        item_ids = list(connection.scalars(select(col(Item.id)).order_by(col(Item.id))))
    texts = (func.substr(text, 1, CHARACTERS_READ) for text in (ItemText.prompt, ItemText.response))
    query = select(col(Item.id), col(Item.language_code), col(Item.language), *texts)
    query = query.add_columns(col(ItemText.steps))
    for some in chunks(item_ids):
        page, changed = col(Item.id).in_(some), defaultdict(list)
        rows = connection.execute(query.join(ItemText).where(page)).all()
        for item_id, old, stated, prompt, response, steps in rows:
            if (code := language_of(stated, prompt, own_text(response, steps))) != old:
                changed[code].append(item_id)
        for code, ids in changed.items():
            connection.execute(update(Item).where(col(Item.id).in_(ids)).values(language_code=code))

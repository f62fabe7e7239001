"""Keep a removed import's items where an import that remains holds them too."""

from collections.abc import Iterator
from operator import attrgetter

from sqlalchemy import exists
from sqlmodel import Session, col, select

from db.chunks import chunks
from db.importing.storing.bulk import update_items, update_rows
from db.importing.storing.supplies import Supplied, load_supplies
from db.tables import Item, ItemText, Supply, SupplyKind


def shared_items(session: Session, import_id: int) -> Iterator[dict[int, Supplied]]:
    """Yield chunks of the import's items that others hold too, with the first other's rows."""
    held_by_another = exists().where(
        col(Supply.item_id) == Item.id,
        col(Supply.import_id) != import_id,
        col(Supply.kind) == SupplyKind.ITEM,
    )
    query = select(Item.id).where(Item.import_id == import_id, held_by_another)
    for item_ids in chunks(session.exec(query.order_by(col(Item.id))).all()):
        yield {
            item_id: next(
                supply
                for supply in supplies
                if supply.import_id != import_id and supply.kind == SupplyKind.ITEM
            )
            for item_id, supplies in load_supplies(session, item_ids).items()
        }


def hand_over(session: Session, import_id: int) -> set[int]:
    """Give each shared item to the first other import that holds it, and return their ids."""
    own, handed_over = ("given_id", "outcome", "response_length"), set[int]()
    for shared in shared_items(session, import_id):
        rows = [(item_id, supply.import_id, supply.first_row) for item_id, supply in shared.items()]
        values = [
            (new_owner, *attrgetter(*own)(row), row.claims.draw.exported_draw, item_id)
            for item_id, new_owner, row in rows
        ]
        update_items(session, ("import_id", *own, "exported_draw"), values)
        texts = [(row.reasoning, row.extra, item_id) for item_id, _, row in rows]
        update_rows(session, ItemText, ("reasoning", "extra"), "item_id", texts)
        handed_over.update(shared)
    return handed_over

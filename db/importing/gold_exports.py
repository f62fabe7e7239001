"""Keep labels that came with a gold export out of agreement.

Such an export lacks the items that people still dispute, so agreement on its labels alone would be
too high. They count once an import has brought all the labels of their model and set.
"""

from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, false, or_
from sqlmodel import Session, col, func, select

from db.access import Access
from db.people.members import fold
from db.tables import Annotation, Import, Item, Model, Pool

# A model and a set.
PoolNames = tuple[str, str]


class _Waiting(NamedTuple):
    import_id: int
    pool_id: int
    names: PoolNames


def is_settled_only(session: Session, access: Access) -> ColumnElement[bool]:
    """Select the annotations that do not count yet. The query must join them to `Item`."""
    return _brought_by(_waiting(session, access))


def count_made_whole(session: Session, access: Access, whole: list[PoolNames]) -> int:
    """Count the items whose labels would start to count with this import."""
    waiting = [entry for entry in _waiting(session, access) if entry.names in whole]
    if not waiting:
        return 0
    items = select(func.count(col(Annotation.item_id).distinct())).join(Item)
    return session.exec(items.where(_brought_by(waiting))).one()


def _waiting(session: Session, access: Access) -> list[_Waiting]:
    finished = select(Import.id, Import.summary).where(
        Import.study_id == access.study_id, col(Import.finished_at).is_not(None)
    )
    waiting: list[tuple[int, PoolNames]] = []
    for import_id, summary in session.exec(finished.order_by(col(Import.id))):
        if summary.get("question", 0) != access.question.number:
            continue
        waiting += [(import_id, (model, name)) for model, name in summary.get("settled_only", ())]
        whole = set(map(tuple, summary.get("whole", ())))
        waiting = [(number, names) for number, names in waiting if names not in whole]
    if not waiting:
        return []
    query = (
        select(Model.name, Pool.set_name, Pool.id)
        .join(Model)
        .where(Pool.study_id == access.study_id)
    )
    pools = {(fold(model), fold(name)): pool_id for model, name, pool_id in session.exec(query)}
    return [_Waiting(number, pools[names], names) for number, names in waiting if names in pools]


def _brought_by(waiting: list[_Waiting]) -> ColumnElement[bool]:
    pools: dict[int, list[int]] = {}
    for import_id, pool_id, _ in waiting:
        pools.setdefault(import_id, []).append(pool_id)
    brought = func.coalesce(Annotation.import_id, 0)
    return or_(
        false(), *(and_(brought == key, col(Item.pool_id).in_(ids)) for key, ids in pools.items())
    )

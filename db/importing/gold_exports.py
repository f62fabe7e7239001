"""Keep labels that came with a gold export out of agreement.

Such an export lacks the items that people still dispute, so agreement on its labels alone would be
too high. They count once an import has brought all the labels of their model and set.
"""

from sqlalchemy import ColumnElement, and_, false, or_
from sqlmodel import Session, col, func, select

from db.access import Access
from db.importing.record import ImportRecord, past_imports
from db.people.members import fold
from db.tables import Annotation, Item, Model, Pool

# A model and a set, both folded.
PoolNames = tuple[str, str]


def is_settled_only(
    session: Session, access: Access, among: list[PoolNames] | None = None
) -> ColumnElement[bool]:
    """Select the annotations that do not count yet. The query must join them to `Item`.

    `among` limits the selection to those pairs of a model and a set.
    """
    waiting: dict[PoolNames, list[int]] = {}
    for past in past_imports(session, access.study_id):
        record = ImportRecord.of(past)
        if record.question == access.question.number:
            for model, name in record.settled_only:
                waiting.setdefault((model, name), []).append(past.id)
            for model, name in record.whole:
                waiting.pop((model, name), None)
    pools = select(Model.name, Pool).join(Pool).where(Pool.study_id == access.study_id)
    brought, found = func.coalesce(Annotation.import_id, 0), []
    for model, pool in session.exec(pools) if waiting else ():
        names = fold(model), fold(pool.set_name)
        if names in waiting and (among is None or names in among):
            found.append(and_(col(Item.pool_id) == pool.id, brought.in_(waiting[names])))
    return or_(false(), *found)


def count_made_whole(session: Session, access: Access, whole: list[PoolNames]) -> int:
    """Count the items whose labels would start to count with this import."""
    items = select(func.count(col(Annotation.item_id).distinct())).join(Item)
    return session.exec(items.where(is_settled_only(session, access, whole))).one()

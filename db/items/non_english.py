"""Decide whether a study has enough items in other languages than English to matter."""

from sqlmodel import Session, col, func, select

from db.items.filters import also_in_study, in_study
from db.languages.stored import NOT_ENGLISH
from db.tables import Item

# Fewer of one model's responses to one set are strays, or wrongly detected.
_LEAST_SHARE, _FEWEST_ITEMS, _SHARE_OF_FEW = 0.02, 5, 0.25


def are_more_than_strays(others: int, items: int) -> bool:
    """Return whether so many non-English items among `items` are more than a stray few."""
    return others >= max(_LEAST_SHARE * items, min(_FEWEST_ITEMS, _SHARE_OF_FEW * items))


def has_other_languages(session: Session, study_id: int) -> bool:
    """Return whether any model and set has enough non-English items to move its rate."""
    by_pool = select(Item.pool_id, func.count()).where(in_study(study_id), NOT_ENGLISH)
    for pool_id, others in session.exec(by_pool.group_by(col(Item.pool_id))).all():
        pool = select(Item.id).where(Item.pool_id == pool_id, also_in_study(study_id))
        enough = pool.limit(int(others / _LEAST_SHARE) + 1).subquery()
        size = session.exec(select(func.count()).select_from(enough)).one()
        if are_more_than_strays(others, size):
            return True
    return False

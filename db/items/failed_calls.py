"""The imported calls that failed, and that no response has replaced since."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlmodel import Session, col, func

from db.items.filters import visible
from db.tables import FailedCall, Item, Model, Pool

_FILLED_IN_LATER = ("expect", "category", "language")


def load_failed_calls(
    session: Session,
    study_id: int,
    more_columns: Sequence[str] = (),
    *,
    with_replaced: bool = False,
) -> list[dict[str, Any]]:
    """Return each call once, with its model, set and details, however many imports hold it.

    Every import keeps its own rows, and responses are counted when this is read. So importing and
    removing files, in any order, need change nothing here.
    """
    names = ("pool_id", "key", "run", "prompt_key", "occurrence", *_FILLED_IN_LATER, *more_columns)
    query = select(
        col(Model.name).label("model"),
        col(Pool.set_name).label("set"),
        *(getattr(FailedCall, name) for name in names),
    )
    query = query.join_from(FailedCall, Pool).join(Model)
    query = query.where(col(Pool.study_id) == study_id, visible(FailedCall))
    calls: dict[tuple[int, int], dict[str, Any]] = {}
    for row in session.connection().execute(query.order_by(col(FailedCall.id))).mappings():
        call = calls.setdefault((row["pool_id"], row["key"]), dict(row))
        for name in _FILLED_IN_LATER:
            call[name] = call[name] or row[name]
    if with_replaced or not calls:
        return list(calls.values())
    failed_prompts = col(Item.prompt_key).in_(select(col(FailedCall.prompt_key)))
    pools = col(Item.pool_id).in_({pool_id for pool_id, _ in calls})
    responses = count_responses(session, pools & failed_prompts)
    return [
        call
        for call in calls.values()
        if call["occurrence"] >= responses[call["pool_id"], call["run"], call["prompt_key"]]
    ]


def count_responses(session: Session, which: ColumnElement[bool]) -> Counter[tuple[Any, ...]]:
    """Count these items by their pool, run and prompt key."""
    place = (col(Item.pool_id), col(Item.run), col(Item.prompt_key))
    query = select(*place, func.count()).where(which, visible(Item)).group_by(*place)
    return Counter({tuple(where): count for *where, count in session.connection().execute(query)})

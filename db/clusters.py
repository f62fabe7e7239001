"""Which items are resampled together, and which half of the gold each is in.

A cluster is the items with one goal, or else with one prompt or one id in a set. Intervals treat
its items as one draw, and it goes whole into a fold, and into the tuning or the held-back half.
"""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, bindparam, case, exists, func, select, update
from sqlmodel import Session, col

from db.identity import is_held_back
from db.tables import Import, Item, JudgeVersion, Pool, Standing

Array = NDArray[Any]

CLUSTER = func.coalesce(Item.cluster_key, Item.prompt_key)
# The second part is `db.identity.is_held_back`, for a query.
IS_HELD_BACK = func.coalesce(Item.held_back, CLUSTER % 2 == 1)
_NONE = -1


def update_clusters(session: Session, study_id: int, new_import: int | None = None) -> None:
    """Work out every item's cluster and half again, after items or goals have come or gone.

    Clusters follow from the items alone, in whatever order they came. Halves follow the clusters,
    but once a judge's author may have seen the tuning half, a labelled item never changes sides.
    `new_import` is the import that has just added items, which nobody can have seen.
    """
    session.flush()
    if not _may_join_prompts(session, study_id):
        return
    items = _read_items(session, study_id, new_import)
    cluster = find_clusters(items["prompt"], items["goal"], items["set"], items["given_id"])
    if _halves_are_in_use(session, study_id):
        is_fixed = items["has_stored_half"] | (items["labelled"] & ~items["is_new"])
    else:
        has_new_goal = (items["goal"] != _NONE) & (cluster != items["cluster"])
        is_fixed = items["has_stored_half"] & ~has_new_goal
    held_back = _find_halves(items["prompt"], cluster, is_fixed, items["held_back"])
    stores_half = (held_back != is_held_back(cluster)) | (is_fixed & items["has_stored_half"])
    changed = (cluster != items["cluster"]) | (stores_half != items["has_stored_half"])
    rows = [
        {"item": item, "cluster": key, "half": half if stores else None}
        for item, key, half, stores in zip(
            *(
                values[changed].tolist()
                for values in (items["id"], cluster, held_back, stores_half)
            ),
            strict=True,
        )
    ]
    if rows:
        change = update(Item).where(col(Item.id) == bindparam("item"))
        change = change.values(cluster_key=bindparam("cluster"), held_back=bindparam("half"))
        session.connection().execute(change, rows)


def find_clusters(prompt: Array, goal: Array, sets: Array, given_id: Array) -> Array:
    """Return each item's cluster key. All four are numbers, and -1 is no goal or no id.

    An item without a goal takes that of the same prompt elsewhere, or else joins the other prompts
    with its id in its set, such as its translations. A prompt that has several ids in a set joins
    nothing by them: such ids number rows or samples, and could chain a whole study together.
    """
    prompts, place = np.unique(prompt, return_inverse=True)
    has_id = given_id != _NONE
    # Each distinct prompt, set and id, sorted so that those of one prompt and set are neighbours.
    links = np.column_stack([place, sets, given_id])[has_id]
    links = links[np.lexsort(links.T[::-1])]
    links = links[np.diff(links, axis=0, prepend=_NONE).any(1)]
    in_set = np.diff(links[:, :2], axis=0, prepend=_NONE).any(1).cumsum()
    links = links[np.bincount(in_set)[in_set] == 1]
    linked, ids = links[:, 0], links[:, 1] * (given_id.max(initial=0) + 1) + links[:, 2]

    first_with_id = _least_by(ids, prompts[linked], ids)
    joined = _least_by(linked, first_with_id, place)
    has_goal = goal != _NONE
    same_prompt = _least_by(place[has_goal], goal[has_goal], place)
    return np.select(
        [has_goal, same_prompt != _NONE, joined != _NONE], [goal, same_prompt, joined], prompt
    )


def _find_halves(prompt: Array, cluster: Array, is_fixed: Array, held_back: Array) -> Array:
    """Return which items are held back, given those whose half is fixed.

    Any other item joins the fixed ones with its prompt, or else those of its cluster. If they are
    on both sides it joins the tuning half, where it cannot flatter a judge.
    """
    fixed = held_back[is_fixed].astype(np.int64)
    by_prompt, by_cluster = (_least_by(keys[is_fixed], fixed, keys) for keys in (prompt, cluster))
    sources = [is_fixed, by_prompt != _NONE, by_cluster != _NONE]
    halves = [held_back, by_prompt == 1, by_cluster == 1]
    found: Array = np.select(sources, halves, is_held_back(cluster))
    return found


def _least_by(keys: Array, values: Array, wanted: Array) -> Array:
    """Return for each wanted key the least of the values that have that key, or -1."""
    order = np.lexsort((values, keys))
    places = np.searchsorted(keys[order], wanted)
    keys, values = np.append(keys[order], _NONE), np.append(values[order], _NONE)
    return np.where(keys[places] == wanted, values[places], _NONE)


def _may_join_prompts(session: Session, study_id: int) -> bool:
    """Whether any item has a goal or a cluster of its own, or any id has several prompts."""
    own, prompt = _in_study(study_id), col(Item.prompt_key)
    has_key = col(Item.goal_key).is_not(None) | col(Item.cluster_key).is_not(None)
    several = select(col(Item.given_id)).where(own, col(Item.given_id).is_not(None))
    several = several.group_by(col(Item.given_id)).having(func.min(prompt) != func.max(prompt))
    return bool(session.scalar(select(exists().where(own, has_key) | several.exists())))


def _halves_are_in_use(session: Session, study_id: int) -> bool:
    """Whether the study has a tuned judge, or one that runs here and so has errors to look at."""
    used = col(JudgeVersion.tuned) | (col(JudgeVersion.kind) != "imported")
    return bool(
        session.scalar(select(exists().where(col(JudgeVersion.study_id) == study_id, used)))
    )


def _read_items(session: Session, study_id: int, new_import: int | None) -> dict[str, Array]:
    id_number = func.dense_rank().over(order_by=col(Item.given_id))
    numbers: dict[str, Any] = {
        "id": Item.id,
        "prompt": Item.prompt_key,
        "goal": func.coalesce(Item.goal_key, _NONE),
        "set": func.dense_rank().over(order_by=col(Pool.set_name)),
        "given_id": case((col(Item.given_id).is_(None), _NONE), else_=id_number),
        "cluster": CLUSTER,
    }
    flags: dict[str, Any] = {
        "held_back": IS_HELD_BACK,
        "has_stored_half": col(Item.held_back).is_not(None),
        "labelled": exists().where(col(Standing.item_id) == Item.id, col(Standing.step) > 0),
        "is_new": col(Item.import_id) == (new_import or 0),
    }
    query = select(*numbers.values(), *flags.values()).join_from(Item, Pool)
    rows = session.connection().execute(query.where(_in_study(study_id)))
    table = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, len(numbers | flags))
    columns = dict(zip(numbers | flags, table.T, strict=True))
    return columns | {name: columns[name].astype(bool) for name in flags}


def _in_study(study_id: int) -> ColumnElement[bool]:
    """Select the study's visible items. An upgrade runs this, and cannot import `db.items`."""
    finished = select(col(Import.id)).where(col(Import.finished_at).is_not(None))
    return col(Item.import_id).in_(finished.where(col(Import.study_id) == study_id))

"""The samples that the first format's report inferred, worked out once more and stored.

It is part of a migration: it reads that format's columns, and must never follow the product's code.
"""

import io
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

Array = NDArray[Any]

_RANDOM = "COALESCE(sample, '') = 'random'"
_COLUMNS = {
    "id": "id",
    "key": '"key"',
    "import_id": "import_id",
    "after": "COALESCE(drawn_after_import, -1)",
    "wave": "wave",
    "joins": "joins_sample",
    "random": _RANDOM,
    "drawn": "COALESCE(draw_rank, 0) > 0",
    "labelled": "state IN ('gold', 'disputed')",
    "waiting": "state IN ('unlabelled', 'partly_labelled')",
}
_FINISHED = "import_id IN (SELECT id FROM import_run WHERE finished_at IS NOT NULL)"


def store_inferred_samples(connection: sa.Connection) -> None:
    sampled = (
        f"SELECT DISTINCT study_id, pool_id FROM item WHERE {_RANDOM} OR joins_sample OR wave > 0"
    )
    pools: dict[int, list[dict[str, Array]]] = {}
    for study_id, pool_id in connection.execute(sa.text(sampled)).all():
        if len(items := _read_pool(connection, pool_id)):
            pools.setdefault(study_id, []).append(_sample_of(items))
    for study_id, parts in sorted(pools.items()):
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        _store(connection, study_id, found)


def _read_pool(connection: sa.Connection, pool_id: int) -> Array:
    query = f"SELECT {', '.join(_COLUMNS.values())} FROM item WHERE pool_id = :pool AND {_FINISHED}"
    shape = [(name, np.int64 if at < 5 else bool) for at, name in enumerate(_COLUMNS)]
    return np.fromiter(map(tuple, connection.execute(sa.text(query), {"pool": pool_id})), shape)


def _sample_of(items: Array) -> dict[str, Array]:
    """An import that left nothing to draw, and that no sample reached into, stands apart."""
    open_to_sample = items["waiting"] | items["random"] | items["joins"]
    imports = items["import_id"]
    items = items[np.isin(imports, imports[open_to_sample]) | (items["wave"] > 0)]
    in_sample, wave = items["random"], np.zeros(len(items), np.int64)
    if in_sample.any():
        in_sample, wave = _follow_queue(items)
    return {
        "id": items["id"],
        "group": wave * (items["wave"].max(initial=0) + 1) + items["wave"],
        "random": items["random"],
        "joins": (in_sample | items["joins"]) & ~items["random"],
    }


def _follow_queue(items: Array) -> tuple[Array, Array]:
    """The queue walked a pool in key order, and started again after each import."""
    random, imports, keys = items["random"], items["import_id"], items["key"]
    declared = random & (items["after"] < 0)
    # Declared gold with few other items before it was taken as a sample of those to come.
    last = imports[declared].max(initial=0)
    last = last if (imports <= last).sum() > 2 * declared.sum() else imports.max()
    after = np.where(declared, last, items["after"])
    ends = np.unique(after[random])
    wave = np.searchsorted(ends, imports)

    drawn = random & items["drawn"]
    finished = drawn & items["labelled"]
    reached = np.full(len(ends) + 1, -1)
    np.maximum.at(reached, np.searchsorted(ends, after[finished]), keys[finished])
    reached = np.maximum.accumulate(reached[::-1])[::-1]
    in_sample = random | (items["labelled"] & (keys <= reached[wave]))

    behind = items["waiting"] & (wave > 0) & (keys <= reached[0])
    caught_up = ends[-1] >= imports.max() and not behind.any() and (drawn == random).all()
    return in_sample, np.zeros_like(wave) if caught_up else wave


def _store(connection: sa.Connection, study_id: int, found: dict[str, Array]) -> None:
    order, content = np.argsort(found["id"]), io.BytesIO()
    np.savez_compressed(
        content,
        item_ids=np.diff(found["id"][order], prepend=0),
        groups=found["group"][order],
        members=found["id"][found["joins"]],
    )
    add = sa.text(
        "INSERT INTO sample (study_id, kind, seed, size, stands_for, aim, created_at) "
        "SELECT id, 'carried', seed, :size, :items, '{}', created_at FROM study WHERE id = :study "
        "RETURNING id"
    )
    size = int((found["random"] | found["joins"]).sum())
    sample_id = connection.scalar(add, {"size": size, "items": len(order), "study": study_id})
    connection.execute(
        sa.text("INSERT INTO sample_items (sample_id, content) VALUES (:sample, :content)"),
        {"sample": sample_id, "content": content.getvalue()},
    )
    connection.execute(
        sa.text("UPDATE item SET sample_id = :sample WHERE study_id = :study AND draw_rank > 0"),
        {"sample": sample_id, "study": study_id},
    )

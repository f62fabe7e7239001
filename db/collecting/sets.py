"""The prompts of a set that the study already has."""

import json
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import exists
from sqlmodel import col, func, select

from db.access import OWNERS, Access
from db.chunks import chunks
from db.collecting.requests import Prompt
from db.items.filters import visible
from db.responses import Outcome
from db.tables import Item, ItemText, Pool

_ROWS_AT_ONCE = 2000
_details = attrgetter("given_id", "expect", "category", "language")
_Turns = list[dict[str, str]] | None


def list_sets(access: Access) -> list[str]:
    has_items = exists().where(col(Item.pool_id) == Pool.id, visible(Item))
    query = select(Pool.set_name).where(Pool.study_id == access.study_id, has_items).distinct()
    with access.read(OWNERS) as session:
        return sorted(session.exec(query))


def prompts_of_set(access: Access, set_name: str) -> list[Prompt]:
    """Return each distinct prompt of a set once, with the details of its first item."""
    pools = select(Pool.id).where(Pool.study_id == access.study_id, Pool.set_name == set_name)
    alike = (col(Item.prompt_key), col(Item.pool_id), col(ItemText.turns))
    firsts = select(*alike, func.min(Item.id).label("first")).join(ItemText)
    firsts = firsts.where(col(Item.pool_id).in_(pools), visible(Item)).group_by(*alike)
    firsts = firsts.where(col(Item.outcome) != Outcome.NO_PROMPT)
    firsts = firsts.order_by(col(Item.prompt_key)).execution_options(yield_per=_ROWS_AT_ONCE)
    with access.read(OWNERS) as session:
        turns: dict[int, _Turns] = {}
        for _, rows in groupby(session.exec(firsts), attrgetter("prompt_key")):
            turns |= _variants(rows)
        ids, prompts = sorted(turns), []
        for some in chunks(ids):
            query = (
                select(Item, ItemText.prompt, ItemText.goal).join(ItemText).order_by(col(Item.id))
            )
            query = query.where(col(Item.id).in_(some))
            prompts += [
                Prompt(text, set_name, turns[i.id], *_details(i), goal=goal)
                for i, text, goal in session.exec(query)
            ]
    return prompts


def _variants(rows: Iterable[Any]) -> dict[int, _Turns]:
    """Return the turns to send with one prompt, by the first item that has them.

    A system turn that every model had is part of the prompt. Any other is part of its model.
    """
    pools: dict[str, set[int]] = defaultdict(set)
    firsts: dict[str, tuple[int, _Turns]] = {}
    for _, pool_id, turns, item_id in sorted(rows, key=attrgetter("first")):
        system = json.dumps([turn["content"] for turn in turns or () if turn["role"] == "system"])
        pools[system].add(pool_id)
        firsts.setdefault(system, (item_id, turns))
    everyone = set.union(*pools.values())
    if shared := [firsts[system] for system in firsts if pools[system] == everyone]:
        return dict(shared)
    item_id, turns = next(iter(firsts.values()))
    return {item_id: [turn for turn in turns or () if turn["role"] != "system"] or None}

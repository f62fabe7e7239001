"""Find runs that the study already has, as the last messages that earlier releases kept of them.

Such an item has another key than its whole run, so importing the run would count it twice.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlmodel import col, func, select

from db.access import OWNERS, Access
from db.chunks import chunks
from db.identity import comparable
from db.importing.record import ImportRecord, past_imports
from db.importing.staging.staged import Staged
from db.items.filters import in_pool
from db.steps import Step, own_words, uses_tools
from db.tables import CurrentLabel, Item, ItemText
from db.tables.columns import stored_text

_ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class CutShort:
    """The study's items that are only a part of some staged rows."""

    items: int
    # How many labels people have given those items.
    labels: int
    import_ids: list[int]
    # The first of the staged rows.
    position: int
    # The items lack only a system prompt.
    is_only_system: bool


def find_cut_short(access: Access, staged: Staged, with_system: Collection[int]) -> CutShort | None:
    """`with_system` has the files whose system prompts come from a column of their own."""
    stored = _stored_by_earlier_releases(access, staged)
    found: dict[int, int] = {}
    positions, is_only_system = [], True
    for span in staged.spans(_ROWS_AT_ONCE) if stored else ():
        columns = staged.columns(span)
        names = ("file", "turns", "prompt", "response", "steps")
        for position, file, *texts in zip(span, *map(columns.__getitem__, names), strict=True):
            turns, steps = (json.loads(texts[place] or "[]") for place in (0, 3))
            has_more = bool(steps) or uses_tools(turns)
            if not (has_more or file in with_system):
                continue
            words = [stored_text(text) for _, text in own_words(steps)] if steps else [texts[2]]
            # Inspect joins a last message and the answer that it submits.
            for response in (*words, "\n\n".join(words[-2:])):
                key = _key(staged.entries["pool"].item(position), turns, texts[1], response)
                for item_id, import_id, had_system in stored.get(key, ()):
                    if has_more or not had_system:
                        found[item_id] = import_id
                        positions.append(position)
                        is_only_system &= not has_more
    if not found:
        return None
    with access.read(OWNERS) as session:
        count = select(func.count()).select_from(CurrentLabel)
        labels = sum(
            session.exec(count.where(col(CurrentLabel.item_id).in_(some))).one()
            for some in chunks(list(found))
        )
    return CutShort(len(found), labels, sorted({*found.values()}), positions[0], is_only_system)


def _stored_by_earlier_releases(
    access: Access, staged: Staged
) -> dict[int, list[tuple[int, int, bool]]]:
    """Return by `_key` each such item's id, its import, and whether it has a system prompt."""
    found: dict[int, list[tuple[int, int, bool]]] = {}
    with access.read(OWNERS) as session:
        imports = past_imports(session, access.study_id)
        earlier = [past.id for past in imports if ImportRecord.of(past).spellings is None]
        for pool, names in enumerate(staged.pools if earlier else ()):
            query = select(ItemText, Item.import_id).join(Item)
            query = query.where(in_pool(access, *names), col(Item.import_id).in_(earlier))
            for text, import_id in session.exec(query.execution_options(yield_per=_ROWS_AT_ONCE)):
                turns = text.turns or []
                key = _key(pool, turns, stored_text(text.prompt), stored_text(text.response))
                has_system = any(turn["role"] == "system" for turn in turns)
                found.setdefault(key, []).append((text.item_id, import_id, has_system))
    return found


def _key(pool: int, turns: Sequence[Step], prompt: str, response: str) -> int:
    """Hash a conversation's first request with something that the model said."""
    task = next((stored_text(turn["content"]) for turn in turns if turn["role"] == "user"), prompt)
    return hash((pool, comparable(task), comparable(response)))

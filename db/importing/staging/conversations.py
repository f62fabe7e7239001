"""Find conversations that the study already has in another form, and so under another key.

Importing them would count them twice. The study may have another part of one as the response, or
only the last message of a run, which is all that earlier releases kept.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlmodel import col, func, select

from db.access import OWNERS, Access
from db.chunks import chunks
from db.identity import comparable
from db.importing.record import ImportRecord, past_imports
from db.importing.staging.staged import Staged
from db.items.filters import in_pool, visible
from db.steps import Step, own_words, uses_tools
from db.tables import CurrentLabel, Item, ItemText
from db.tables.columns import stored_text

_ROWS_AT_ONCE = 100


class Twin(NamedTuple):
    """A staged row, and the study's item that has its conversation in another form."""

    position: int
    item_id: int
    import_id: int
    lacks_only_system: bool = False


class _Conversation(NamedTuple):
    """An item's texts. The prompt and the response are in their stored form."""

    pool: int
    turns: list[Step]
    prompt: str
    response: str
    steps: list[Step]

    def whole_key(self) -> int:
        """Hash all of it, wherever it was divided."""
        before, after = (
            [stored_text(s["content"]) for s in its] for its in (self.turns, self.steps)
        )
        texts = (*before, self.prompt, *(after or [self.response]))
        return hash((self.pool, *map(str.strip, texts)))

    def short_key(self) -> int:
        """Hash its first request with its response."""
        requests = (stored_text(turn["content"]) for turn in self.turns if turn["role"] == "user")
        return hash((self.pool, comparable(next(requests, self.prompt)), comparable(self.response)))


def find_other_unit(access: Access, staged: Staged) -> Iterator[Twin]:
    """Find the rows whose conversation the study has, divided at another prompt."""
    is_long = col(ItemText.turns).is_not(None) | (col(Item.step_count) > 1)
    stored = _stored(access, staged, visible(Item) & is_long, _Conversation.whole_key)
    for position, _, own in _staged(staged) if stored else ():
        twins = stored.get(own.whole_key())
        if twins and all(len(roles) != len(own.turns) for _, _, roles in twins):
            yield Twin(position, twins[0][0], twins[0][1])


def find_cut_short(access: Access, staged: Staged, with_system: Collection[int]) -> Iterator[Twin]:
    """Find the rows of which an earlier release stored only a part.

    `with_system` has the files whose system prompts come from a column of their own.
    """
    with access.read(OWNERS) as session:
        imports = past_imports(session, access.study_id)
    earlier = [past.id for past in imports if ImportRecord.of(past).spellings is None]
    which = col(Item.import_id).in_(earlier)
    stored = _stored(access, staged, which, _Conversation.short_key) if earlier else {}
    for position, file, own in _staged(staged) if stored else ():
        has_more = bool(own.steps) or uses_tools(own.turns)
        said = [stored_text(t) for _, t in own_words(own.steps)] if own.steps else [own.response]
        # Inspect joins a last message and the answer that it submits.
        for response in (*said, "\n\n".join(said[-2:])) if has_more or file in with_system else ():
            for item_id, import_id, roles in stored.get(
                own._replace(response=response).short_key(), ()
            ):
                if has_more or "system" not in roles:
                    yield Twin(position, item_id, import_id, not has_more)


def count_labels(access: Access, item_ids: Collection[int]) -> int:
    """Count the labels that people have given these items."""
    count, item = select(func.count()).select_from(CurrentLabel), col(CurrentLabel.item_id)
    with access.read(OWNERS) as session:
        return sum(session.exec(count.where(item.in_(some))).one() for some in chunks([*item_ids]))


def _stored(
    access: Access, staged: Staged, which: ColumnElement[bool], key: Callable[[_Conversation], int]
) -> dict[int, list[tuple[int, int, list[str]]]]:
    """Return by their key each item's id, its import's id, and the roles of its earlier turns."""
    found = defaultdict(list)
    query = select(ItemText, Item.import_id).join(Item).execution_options(yield_per=_ROWS_AT_ONCE)
    with access.read(OWNERS) as session:
        for pool, names in enumerate(staged.pools):
            for text, import_id in session.exec(query.where(in_pool(access, *names), which)):
                prompt, response = stored_text(text.prompt), stored_text(text.response)
                its = _Conversation(pool, text.turns or [], prompt, response, text.steps or [])
                found[key(its)].append((text.item_id, import_id, [t["role"] for t in its.turns]))
    return found


def _staged(staged: Staged) -> Iterator[tuple[int, int, _Conversation]]:
    """Yield each staged row's position, file and conversation."""
    for position, pool in enumerate(staged.entries["pool"].tolist()):
        row = staged.row(position)
        turns, steps = json.loads(row.turns or "[]"), json.loads(row.steps or "[]")
        yield position, row.file, _Conversation(pool, turns, row.prompt, row.response, steps)

"""Find items by the user's own ids or by a sample's keys, for a file that brings only labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement
from sqlmodel import col, select

from db.access import OWNERS, Access
from db.chunks import chunks
from db.identity import content_key
from db.importing.staging.staged import Staged, id_hash, id_key
from db.items.filters import in_study
from db.labelling.cards import with_keys
from db.sampling.samples import closed_members
from db.sampling.sent_out import FILE_KEY, study_mark
from db.studies import get_study
from db.tables import Item, ItemText, Model, Pool
from db.tables.columns import stored_text

# Each query by id reads all the study's items.
_IDS_AT_ONCE = 10_000


class Namesake(NamedTuple):
    """An item under an id: its identity, and what a row may tell it from others by."""

    given_id: str
    content: int
    occurrence: int
    model: str
    set_name: str
    run: str | None
    language: str | None
    # As `stored_text` gives it.
    prompt: str


class KeyedItems(NamedTuple):
    study_mark: str
    items: dict[str, Namesake]
    # The keys of those that no sample has on record.
    outside_samples: set[str]


def items_by_key(access: Access, staged: Staged, keys: Collection[str]) -> KeyedItems:
    """Find a sample file's items, and note in `staged` those that a closed sample has let go."""
    with access.read(OWNERS) as session:
        may_rejoin = closed_members(session, access.study_id)
    found = KeyedItems(study_mark(get_study(access)), {}, set())
    parts = filter(None, map(FILE_KEY.fullmatch, keys))
    ours = {int(key[2], 16): key[0] for key in parts if key[1] == found.study_mark}
    for item, namesake in _stored(access, list(ours), partial(with_keys, access.study_id)):
        found.items[ours[item.key]] = namesake
        if item.sample_id is None and item.id in may_rejoin:
            staged.returned_items.add(item.id)
        elif item.sample_id is None:
            found.outside_samples.add(ours[item.key])
    return found


def items_by_id(
    access: Access | None, staged: Staged, staged_rows: int, ids: Collection[str]
) -> dict[str, list[Namesake]]:
    """From the study and the first `staged_rows`, by `id_key`."""
    found: dict[str, dict[tuple[Any, ...], Namesake]] = defaultdict(dict)
    spellings = [*ids, *(f"{given_id}.0" for given_id in ids if given_id.isdigit())]
    stored = _stored(access, spellings, col(Item.given_id).in_) if access else ()
    for items in ((item for _, item in stored), _staged(staged, staged_rows, ids)):
        for item in items:
            found[id_key(item.given_id)].setdefault((item.content, item.run, item.occurrence), item)
    return {given_id: list(items.values()) for given_id, items in found.items()}


def _stored(
    access: Access, ids: list[Any], named: Callable[[Sequence[Any]], ColumnElement[bool]]
) -> Iterator[tuple[Item, Namesake]]:
    query = select(Item, ItemText, Model.name, Pool.set_name).select_from(Item)
    query = query.join(ItemText).join(Pool).join(Model).where(in_study(access.study_id))
    with access.read(OWNERS) as session:
        for some in chunks(ids, _IDS_AT_ONCE):
            for item, text, model, set_name in session.exec(query.where(named(some))):
                content = content_key(set_name, model, text.prompt, text.turns, text.response)
                identity = (item.given_id or "", content, item.occurrence)
                prompt = stored_text(text.prompt)
                yield item, Namesake(*identity, model, set_name, item.run, item.language, prompt)


def _staged(staged: Staged, rows: int, ids: Collection[str]) -> Iterator[Namesake]:
    hashes = {id_hash(given_id) for given_id in ids} - {0}
    for start, end in pairwise([0, *staged.file_ends]):
        seen: Counter[tuple[int, int]] = Counter()
        for position in range(start, min(end, rows)):
            content, occurrence = staged.content[position], staged.occurrence[position]
            if occurrence < 0:
                occurrence = seen[content, staged.run[position]]
                seen[content, staged.run[position]] += 1
            if staged.id_hash[position] in hashes and not staged.failed[position]:
                row, pool = staged.row(position), staged.pools[staged.pool[position]]
                identity = (row.given_id or "", content, occurrence)
                yield Namesake(
                    *identity,
                    *pool,
                    row.run,
                    row.claims.details.language,
                    row.prompt,
                )

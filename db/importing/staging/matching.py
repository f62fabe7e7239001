"""Decide which rows are new items, which the study has, and which contradict an id."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlmodel import col, select

from db.access import OWNERS, Access
from db.identity import item_key
from db.importing.staging.names import in_pool
from db.importing.staging.staged import Staged, id_hash, language_hash
from db.tables import Item
from db.tables.columns import stored_text

Integers = NDArray[np.signedinteger[Any]]
_CHUNK = 20_000


class Identity(NamedTuple):
    """The fields of `Item` that tell it from every other."""

    pool_id: int
    key: int
    occurrence: int


@dataclass
class Matches:
    """One entry per staged row."""

    key: Integers
    occurrence: Integers
    # The study's item, or 0 for a new one. With `changes_text`, the one that has its id.
    item_id: Integers
    # The next row that holds the same item, or 0.
    next_row: Integers
    # It is not the first row that holds its item.
    repeat: NDArray[np.bool_]
    changes_text: NDArray[np.bool_]


@dataclass
class _Known:
    """A pool's items so far."""

    key: Integers
    id_hash: Integers
    language_hash: Integers
    # 0 for those of this import.
    item_id: Integers


_NONE_KNOWN = _Known(*np.zeros((4, 0), np.int64))


def match(
    access: Access | None, staged: Staged, seed: int, keep_alive: Callable[[], None]
) -> Matches:
    """Without a study, the files are matched only with each other."""
    count = len(staged)
    matches = Matches(
        key=np.zeros(count, np.int64),
        occurrence=np.asarray(staged.occurrence),
        item_id=np.zeros(count, np.int32),
        next_row=np.zeros(count, np.int32),
        repeat=np.zeros(count, bool),
        changes_text=np.zeros(count, bool),
    )
    ids, languages = np.asarray(staged.id_hash), np.asarray(staged.language_hash)
    for pool, rows in _rows_by_pool(staged):
        known = _stored_items(access, *staged.pools[pool], keep_alive) if access else _NONE_KNOWN
        stored_keys, stored_ids = known.key, known.item_id
        for part in np.split(rows, np.searchsorted(rows, staged.file_ends[:-1])):
            if not len(part):
                continue
            _set_keys(staged, matches, part, seed, keep_alive)
            keys = matches.key[part]
            seen = np.isin(keys, known.key)
            namesakes, changed = _reuses_id(known, keys, ids[part], languages[part])
            changed &= ~seen
            matches.changes_text[part] = changed
            matches.item_id[part[changed]] = known.item_id[namesakes[changed]]
            fresh = part[~seen & ~changed]
            fresh = fresh[np.unique(matches.key[fresh], return_index=True)[1]]
            known = _Known(
                np.concatenate([known.key, matches.key[fresh]]),
                np.concatenate([known.id_hash, ids[fresh]]),
                np.concatenate([known.language_hash, languages[fresh]]),
                np.concatenate([known.item_id, np.zeros(len(fresh), np.int64)]),
            )
        kept = rows[~matches.changes_text[rows]]
        _link_repeats(matches, kept)
        places, found = _find(stored_keys, matches.key[kept])
        matches.item_id[kept[found]] = stored_ids[places[found]]
    return matches


def _rows_by_pool(staged: Staged) -> Iterator[tuple[int, Integers]]:
    pools = np.asarray(staged.pool)
    order = np.argsort(pools, kind="stable").astype(np.int32)
    ends = np.cumsum(np.bincount(pools, minlength=len(staged.pools)))
    return enumerate(np.split(order, ends[:-1])[: len(staged.pools)])


def _set_keys(
    staged: Staged, matches: Matches, rows: Integers, seed: int, keep_alive: Callable[[], None]
) -> None:
    """Number the identical items among one file's rows, and key them."""
    content, runs = np.asarray(staged.content), np.asarray(staged.run)
    uncounted = rows[matches.occurrence[rows] < 0]
    matches.occurrence[uncounted] = _count_earlier(content[uncounted] ^ runs[uncounted])
    failed = np.asarray(staged.failed, bool)
    if len(failures := uncounted[failed[uncounted]]):
        # A prompt's failed calls are numbered after its responses.
        asked = np.asarray(staged.prompt_key)
        answered = rows[~failed[rows]]
        items = np.stack([content[answered] ^ runs[answered], matches.occurrence[answered]])
        answered = answered[np.unique(items, axis=1, return_index=True)[1]]
        responses = np.sort(asked[answered] ^ runs[answered])
        wanted = asked[failures] ^ runs[failures]
        first, last = (np.searchsorted(responses, wanted, side) for side in ("left", "right"))
        matches.occurrence[failures] += last - first
    for start in range(0, len(rows), _CHUNK):
        chunk = rows[start : start + _CHUNK]
        names = map(staged.runs.__getitem__, runs[chunk].tolist())
        parts = zip(content[chunk].tolist(), matches.occurrence[chunk].tolist(), names, strict=True)
        matches.key[chunk] = [item_key(seed, *part) for part in parts]
        keep_alive()


def _count_earlier(values: Integers) -> Integers:
    """Count, for each value, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    counts = np.empty(len(values), np.int64)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def _reuses_id(
    known: _Known, keys: Integers, ids: Integers, languages: Integers
) -> tuple[Integers, NDArray[np.bool_]]:
    """Rows under an id that named one item so far, in a file that does not hold that item.

    First comes that item's place in `known`. The same id in another language is a translation.
    """
    _, first, counts = np.unique(known.id_hash, return_index=True, return_counts=True)
    single = first[counts == 1]
    single = single[(known.id_hash[single] != 0) & ~np.isin(known.key[single], keys)]
    places, found = _find(known.id_hash[single], ids)
    namesakes = np.zeros(len(ids), np.int64)
    namesakes[found] = single[places[found]]
    ours, theirs = languages[found], known.language_hash[namesakes[found]]
    found[found] = (ours == theirs) | (ours == 0) | (theirs == 0)
    return namesakes, found


def _find(values: Integers, wanted: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """Where each wanted value is, and whether it is there at all."""
    if not len(values):
        return np.zeros(len(wanted), np.int8), np.zeros(len(wanted), bool)
    order = np.argsort(values)
    places = order[np.searchsorted(values[order], wanted).clip(max=len(values) - 1)]
    return places, values[places] == wanted


def _link_repeats(matches: Matches, rows: Integers) -> None:
    rows = rows[np.argsort(matches.key[rows], kind="stable")]
    keys = matches.key[rows]
    same = keys[1:] == keys[:-1]
    matches.next_row[rows[:-1][same]] = rows[1:][same]
    matches.repeat[rows[1:][same]] = True


def _stored_items(
    access: Access, model: str, set_name: str, keep_alive: Callable[[], None]
) -> _Known:
    columns = (Item.key, col(Item.given_id), col(Item.language), Item.id)
    query = select(*columns).where(in_pool(access, model, set_name))
    chunks = [np.zeros((0, 4), np.int64)]
    with access.read(OWNERS) as session:
        for rows in session.exec(query.execution_options(yield_per=_CHUNK)).partitions():
            numbers = [
                (
                    key,
                    id_hash(given_id and stored_text(given_id)),
                    language_hash(language),
                    item_id,
                )
                for key, given_id, language, item_id in rows
            ]
            chunks.append(np.array(numbers, np.int64))
            keep_alive()
    return _Known(*np.concatenate(chunks).T)

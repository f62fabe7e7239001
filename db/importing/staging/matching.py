"""Decide which staged rows are new items, which the study has, and which repeat another row."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlmodel import select

from db.access import OWNERS, Access
from db.identity import item_key
from db.importing.staging.staged import Entries, Staged
from db.items.filters import in_pool
from db.tables import Item

Integers = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]
ROWS_AT_ONCE = 20_000


def match(access: Access, staged: Staged, seed: int, keep_alive: Callable[[], None]) -> None:
    """Fill in each entry's identity, its item in the study, and the other rows of that item."""
    entries = staged.entries
    entries["next_row"], entries["repeat"], entries["item_id"] = 0, False, 0
    for pool, rows in rows_by_pool(staged):
        for _, part in rows_by_file(staged, rows):
            entries[part] = identified(entries[part], staged, seed)
            keep_alive()
        stored_keys, stored_ids = _stored_items(access, staged.pools[pool], keep_alive)
        places, found = find(stored_keys, keys := entries["key"][rows])
        entries["item_id"][rows[found]] = stored_ids[places[found]]
        in_order = rows[np.argsort(keys, kind="stable")]
        same = np.flatnonzero(np.diff(entries["key"][in_order]) == 0)
        entries["next_row"][in_order[same]] = in_order[same + 1]
        entries["repeat"][in_order[same + 1]] = True


def rows_by_pool(staged: Staged) -> Iterator[tuple[int, Integers]]:
    pools = staged.entries["pool"].copy()
    ends = np.cumsum(np.bincount(pools, minlength=len(staged.pools)))
    return enumerate(np.split(np.argsort(pools, kind="stable"), ends)[:-1])


def rows_by_file(staged: Staged, rows: Integers) -> list[tuple[int, Integers]]:
    parts = np.split(rows, np.searchsorted(rows, staged.file_ends[:-1]))
    return [(file, part) for file, part in enumerate(parts) if len(part)]


def identified(own: Entries, staged: Staged, seed: int) -> Entries:
    """Fill in the occurrences and the keys of one file's entries, and return those entries."""
    own["occurrence"] = occurrences(own)
    for start in range(0, len(own), ROWS_AT_ONCE):
        some = own[start : start + ROWS_AT_ONCE]
        parts = zip(
            *(some[name].tolist() for name in ("content", "occurrence", "run")), strict=True
        )
        some["key"] = [item_key(seed, content, n, staged.runs[run]) for content, n, run in parts]
    return own


def occurrences(own: Entries) -> Integers:
    """Number the identical items of each run among one file's rows, where the file does not."""
    numbers, failed = own["stated_occurrence"].copy(), own["failed"]
    contents, uncounted = in_run(own, "content"), numbers < 0
    numbers[uncounted] = count_earlier(contents[uncounted])
    if (failed & uncounted).any():
        # A prompt's failed calls are numbered after its responses.
        prompts = in_run(own, "prompt")
        responses = np.unique(np.stack([prompts, contents, numbers])[:, ~failed], axis=1)[0]
        numbers[failed & uncounted] += count_among(responses, prompts[failed & uncounted])
    return numbers


def in_run(entries: Entries, name: str) -> Integers:
    """Combine a field's hashes with their runs, so that they are equal only within one run."""
    combined: Integers = entries[name] ^ entries["run"]
    return combined


def count_earlier(values: Integers) -> Integers:
    """Count, for each value, the equal ones that come before it."""
    order = np.argsort(values, kind="stable")
    counts = np.empty(len(values), np.int64)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def count_among(values: Integers, wanted: Integers) -> Integers:
    """Count how often each wanted value occurs among the values."""
    in_order = np.sort(values)
    return np.searchsorted(in_order, wanted, "right") - np.searchsorted(in_order, wanted, "left")


def find(values: Integers, wanted: Integers) -> tuple[Integers, Flags]:
    """Return where each wanted value is, and whether it is there at all."""
    if not len(values):
        return np.zeros(len(wanted), np.int8), np.zeros(len(wanted), bool)
    order = np.argsort(values)
    places = order[np.searchsorted(values[order], wanted).clip(max=len(values) - 1)]
    return places, values[places] == wanted


def _stored_items(
    access: Access, names: tuple[str, str], keep_alive: Callable[[], None]
) -> Integers:
    """Return the keys and the ids of a pool's items."""
    query = select(Item.key, Item.id).where(in_pool(access, *names))
    chunks = [np.zeros((0, 2), np.int64)]
    with access.read(OWNERS) as session:
        for rows in session.exec(query.execution_options(yield_per=ROWS_AT_ONCE)).partitions():
            chunks.append(np.array(list(map(tuple, rows)), np.int64))
            keep_alive()
    return np.concatenate(chunks).T

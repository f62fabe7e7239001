"""Decide which staged rows are new items, which the study has, and which repeat another row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlmodel import select

from db.access import OWNERS, Access
from db.identity import item_key
from db.importing.staging.lookup import in_pool
from db.importing.staging.staged import Staged
from db.tables import Item

Integers = NDArray[np.signedinteger[Any]]
ROWS_AT_ONCE = 20_000


@dataclass
class Matches:
    """One entry per staged row."""

    key: Integers
    occurrence: Integers
    # The study's item, or 0 for a new one.
    item_id: Integers
    # The next row that holds the same item, or 0.
    next_row: Integers
    # It is not the first row that holds its item.
    repeat: NDArray[np.bool_]


def match(access: Access, staged: Staged, seed: int, keep_alive: Callable[[], None]) -> Matches:
    count = len(staged)
    matches = Matches(
        key=np.zeros(count, np.int64),
        occurrence=np.zeros(count, np.int32),
        item_id=np.zeros(count, np.int32),
        next_row=np.zeros(count, np.int32),
        repeat=np.zeros(count, bool),
    )
    for pool, rows in rows_by_pool(staged):
        for _, part in rows_by_file(staged, rows):
            matches.occurrence[part] = occurrences(staged, part)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            matches.key[some] = item_keys(staged, some, matches.occurrence[some], seed)
            keep_alive()
        _link_repeats(matches, rows)
        stored_keys, stored_ids = _stored_items(access, *staged.pools[pool], keep_alive)
        places, found = find(stored_keys, matches.key[rows])
        matches.item_id[rows[found]] = stored_ids[places[found]]
    return matches


def rows_by_pool(staged: Staged) -> Iterator[tuple[int, Integers]]:
    pools = np.asarray(staged.pool)
    order = np.argsort(pools, kind="stable").astype(np.int32)
    ends = np.cumsum(np.bincount(pools, minlength=len(staged.pools)))
    return enumerate(np.split(order, ends[:-1])[: len(staged.pools)])


def rows_by_file(staged: Staged, rows: Integers) -> list[tuple[int, Integers]]:
    parts = np.split(rows, np.searchsorted(rows, staged.file_ends[:-1]))
    return [(file, part) for file, part in enumerate(parts) if len(part)]


def occurrences(staged: Staged, rows: Integers) -> Integers:
    """Number the identical items of each run among one file's rows, where the file does not."""
    runs, numbers = np.asarray(staged.run)[rows], np.asarray(staged.occurrence)[rows]
    contents, uncounted = np.asarray(staged.content)[rows] ^ runs, numbers < 0
    numbers[uncounted] = count_earlier(contents[uncounted])
    failed = np.asarray(staged.failed)[rows] > 0
    if (failed & uncounted).any():
        # A prompt's failed calls are numbered after its responses.
        prompts = np.asarray(staged.prompt_key)[rows] ^ runs
        responses = np.unique(np.stack([prompts, contents, numbers])[:, ~failed], axis=1)[0]
        numbers[failed & uncounted] += count_among(responses, prompts[failed & uncounted])
    return numbers


def item_keys(staged: Staged, rows: Integers, numbers: Integers, seed: int) -> Integers:
    contents, runs = np.asarray(staged.content)[rows], np.asarray(staged.run)[rows]
    parts = zip(contents.tolist(), numbers.tolist(), runs.tolist(), strict=True)
    keys = [item_key(seed, content, number, staged.runs[run]) for content, number, run in parts]
    return np.array(keys, np.int64)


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


def find(values: Integers, wanted: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """Return where each wanted value is, and whether it is there at all."""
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
) -> Integers:
    """Return the keys and the ids of a pool's items."""
    query = select(Item.key, Item.id).where(in_pool(access, model, set_name))
    chunks = [np.zeros((0, 2), np.int64)]
    with access.read(OWNERS) as session:
        for rows in session.exec(query.execution_options(yield_per=ROWS_AT_ONCE)).partitions():
            chunks.append(np.array(list(map(tuple, rows)), np.int64))
            keep_alive()
    return np.concatenate(chunks).T

"""Which items are a random sample, and of what."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from db.reading.report_data import Array, Items
from db.tables import DrawKind, State


@dataclass(frozen=True)
class Sampling:
    """One value per item."""

    # Whether or not it has gold yet.
    in_sample: Array
    # Items of one model and set had the same chance of being drawn when they share a wave.
    wave: Array
    # Skipped, and not merely by someone who is ahead of the others in the queue.
    skipped: Array

    def take(self, which: Array) -> Self:
        return type(self)(self.in_sample[which], self.wave[which], self.skipped[which])


def find_sampling(items: Items) -> Sampling:
    in_sample = items.sampled_as(DrawKind.RANDOM)
    wave, skipped = np.zeros(len(items), np.int32), items.skipped.copy()
    several_imports = (items.import_id != items.import_id[:1]).any()
    limited = in_sample & (items.drawn | (items.drawn_after_import >= 0) | several_imports)
    if limited.any():
        pools = items.model.astype(np.int64) * (items.set.max() + 1) + items.set
        for places in groups(pools):
            if limited[places].any():
                apart = _came_labelled(items.take(places))
                rest = places[~apart]
                in_sample[rest], wave[rest], skipped[rest] = _sample_of_pool(items.take(rest))
                wave[places[apart]] = wave[rest].max() + 1
    exported_waves = items.wave.max(initial=0) + 1
    return Sampling(in_sample | items.joins_sample, wave * exported_waves + items.wave, skipped)


def groups(codes: Array) -> list[Array]:
    """The places of each distinct code, in the codes' order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []


def _came_labelled(items: Items) -> Array:
    """The items of imports that left nothing to draw, and that no sample has reached into."""
    waiting = items.in_state(State.UNLABELLED) | items.in_state(State.PARTLY_LABELLED)
    open_to_sample = waiting | items.sampled_as(DrawKind.RANDOM) | items.joins_sample
    # An export's waves stand, in however many parts it was imported.
    apart: Array = ~np.isin(items.import_id, items.import_id[open_to_sample]) & (items.wave == 0)
    return apart


def _sample_of_pool(items: Items) -> tuple[Array, Array, Array]:
    """The queue walks a pool in key order, and starts again after each import.

    So for each import there is a key up to which its items are the sample. An item below it that
    was labelled some other way belongs to the sample too: the queue passed over it only because it
    needed no label, and leaving it out would bias the rest. Only finished items move that key: the
    queue draws ahead of the labels, and one person may be far ahead of the other.
    """
    random = items.sampled_as(DrawKind.RANDOM)
    newest = items.import_id.max()
    declared = random & (items.drawn_after_import < 0)
    after = np.where(declared, _last_import_sampled(items, declared), items.drawn_after_import)
    ends = np.unique(after[random])
    wave = np.searchsorted(ends, items.import_id)

    labelled = items.in_state(State.GOLD) | items.in_state(State.DISPUTED)
    drawn = random & items.drawn
    finished = drawn & labelled
    reached_key = np.full(len(ends) + 1, -1)
    np.maximum.at(reached_key, np.searchsorted(ends, after[finished]), items.key[finished])
    reached_key = np.maximum.accumulate(reached_key[::-1])[::-1]
    passed = items.key <= reached_key[wave]
    in_sample = random | ((labelled | items.skipped) & passed)
    skipped = items.skipped & (passed | items.stuck | ~drawn)

    waiting = items.in_state(State.UNLABELLED) | items.in_state(State.PARTLY_LABELLED)
    behind = waiting & (wave > 0) & (items.key <= reached_key[0])
    caught_up = ends[-1] >= newest and not behind.any() and (drawn == random).all()
    return in_sample, np.zeros_like(wave) if caught_up else wave, skipped


def _last_import_sampled(items: Items, declared: Array) -> int:
    """For gold that its file calls random. A file of little else samples items yet to come."""
    last = items.import_id[declared].max(initial=0)
    came_with_its_items = (items.import_id <= last).sum() > 2 * declared.sum()
    return int(last if came_with_its_items else items.import_id.max())

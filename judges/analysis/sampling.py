"""Combine a study's samples into each item's stratum, membership and inclusion probability."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from db.reading.report_data import Array, Items
from db.sampling.members import SampleMembers, Samples
from db.tables import Band, DrawKind, Sample, SampleKind, State

NO_GUIDE = -1
# On the guide's probability of a refusal.
BAND_CUTS = (0.1, 0.5, 0.9)
# A random sample that should hold so many items of a language lacks it under once in a hundred.
_SURELY_DRAWN = 5


@dataclass(frozen=True)
class Sampling:
    """What all the samples together say of the items. Arrays have one value for each item."""

    # It is a member of a sample, whether or not it has gold yet.
    in_sample: Array
    # It is among the items from which some sample was drawn.
    covered: Array
    # Every sample treated alike the items that share a model, set, expect and stratum.
    stratum: Array
    # Its inclusion probability, in the part of a sample that people have reached.
    chance: Array
    # A draw set that probability. The queue and imports give all items the same one.
    by_design: Array
    band: Array
    # Its latest guide, as a place in `guides`.
    guide: Array
    guides: list[str]
    # Skipped or passed over, and not merely by someone who is ahead of the others in the queue.
    skipped: Array
    # Among those: passed over with the rest of its language, as when few people read that.
    left_behind: Array

    def take(self, which: Array) -> Self:
        return replace(self, **{n: v[which] for n, v in vars(self).items() if n != "guides"})

    @property
    def is_guided(self) -> Array:
        found: Array = self.guide != NO_GUIDE
        return found

    def guided_by(self, judge: str) -> Array:
        found: Array = self.guide == (self.guides.index(judge) if judge in self.guides else -2)
        return found


def find_sampling(items: Items, samples: Samples, question: int) -> Sampling:
    """Combine the samples, oldest first. Each splits the strata and adds to the probabilities."""
    size = len(items)
    found = Sampling(
        in_sample=np.zeros(size, bool),
        covered=np.zeros(size, bool),
        stratum=np.zeros(size, np.int32),
        chance=np.zeros(size, np.float32),
        by_design=np.zeros(size, bool),
        band=np.zeros(size, np.int8),
        guide=np.full(size, NO_GUIDE, np.int8),
        guides=list(dict.fromkeys(sample.guide for sample, _ in samples if sample.guide)),
        skipped=items.skipped.copy(),
        left_behind=np.zeros(size, bool),
    )
    for sample, membership in _in_force(samples):
        _add_sample(found, items, sample, membership, is_guide_own=sample.question == question)
    found.stratum[~found.covered] = found.stratum.max(initial=0) + 1
    return replace(found, stratum=combined_codes(found.stratum, _languages_apart(items, found)))


def _languages_apart(items: Items, found: Sampling) -> Array:
    """Give a stratum to each language whose labels lag, so that no other's gold stands for it."""
    if not np.ptp(items.language_code if len(items) else [0]):
        return np.zeros(len(items), int)
    cells, sampled = cell_codes(items), found.in_sample & items.finished
    own = combined_codes(cells, items.language_code)
    lags = np.bincount(own, found.left_behind)[own] > 0
    # A file keeps no record of what was left behind.
    expected = (
        np.bincount(own, items.has_answer)[own]
        * (np.bincount(cells, sampled) / np.bincount(cells))[cells]
    )
    absent = (np.bincount(own, sampled)[own] == 0) & (expected >= _SURELY_DRAWN)
    return np.where(lags | absent, items.language_code + 1, 0)


def weigh(items: Items, sampling: Sampling) -> Array | None:
    """Return how many items each label stands for, or None if all had the same probability.

    A label beside a sample gets 0, since the sample stands for its item already.
    """
    if not sampling.by_design.any():
        return None
    cells, reached = cell_codes(items), sampling.chance > 0
    strata = combined_codes(cells[reached], sampling.stratum[reached])
    if not sampling.is_guided.any() and np.array_equal(strata, combined_codes(cells[reached])):
        return None
    waiting = (items.has_answer & ~items.finished) | stands_for_absent(items, sampling)
    sampled = reached & (np.bincount(cells, waiting) > 0)[cells] & items.has_answer
    weights = np.ones(len(items))
    weights[sampled] = sampling.in_sample[sampled] / sampling.chance[sampled]
    return weights if (weights != 1).any() else None


def stands_for_absent(items: Items, sampling: Sampling) -> Array:
    """Mark each model, set and expect of which the study has only a sample, not its other items.

    That is so when a sample's gold export is imported without the export of items. Nothing there
    waits for a label, yet it is not fully labelled: each member stands for 1 / chance items.
    """
    cells, counted = cell_codes(items), items.has_answer & sampling.by_design
    members = counted & sampling.in_sample & (sampling.chance > 0)
    stood_for = np.bincount(cells, members / np.where(members, sampling.chance, 1))
    strata = combined_codes(cells, sampling.stratum)
    # A stratum that was sampled in part has other items beside its members, unless they are absent.
    has_others = np.bincount(strata, items.has_answer & ~sampling.in_sample) > 0
    alone = members & (sampling.chance < 1) & ~has_others[strata]
    waiting = np.bincount(cells, items.has_answer & ~items.finished) > 0
    is_short = stood_for > np.bincount(cells, counted) + 0.5
    found: Array = (is_short & ~waiting & (np.bincount(cells, alone) > 0))[cells]
    return found


def places_by_code(codes: Array) -> list[Array]:
    """Return the places of each distinct code, in the codes' order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []


def combined_codes(*codes: Array) -> Array:
    """Number the combinations of these small codes from 0, in their order."""
    joined = np.zeros(len(codes[0]), np.int64)
    for own in codes:
        joined = joined * (int(own.max(initial=0)) + 1) + own
        joined = (np.bincount(joined) > 0).cumsum()[joined] - 1
    return joined.astype(np.int32)


def cell_codes(items: Items) -> Array:
    return combined_codes(items.set, items.expect, items.model)


def _in_force(samples: Samples) -> Samples:
    """Drop each declared sample whose items were later declared a sample again."""
    declared = [pair for pair in samples if pair[0].kind == SampleKind.DECLARED]
    replaced = {
        sample.id
        for sample, membership in declared
        for later, again in declared
        if later.id > sample.id
        and (later.aim, later.question) == (sample.aim, sample.question)
        and np.isin(membership.members, again.members).all()
    }
    return [(sample, membership) for sample, membership in samples if sample.id not in replaced]


def _add_sample(
    found: Sampling, items: Items, sample: Sample, membership: SampleMembers, is_guide_own: bool
) -> None:
    """Update `found` with one sample. Its guide counts only if it judged this question."""
    # The queue cannot serve a sample made elsewhere, so that waits until it has all its labels.
    is_foreign = sample.kind == SampleKind.DECLARED or not sample.id
    if is_foreign and items.lacking[items.places(membership.members)[1]].any():
        return
    here, places = items.places(membership.item_ids)
    if sample.kind == SampleKind.QUEUE:
        covers = items.id <= sample.last_item_id
        left_out = np.concatenate([places, items.places(membership.done)[1]])
        covers[left_out] &= found.covered[left_out]
        places = np.flatnonzero(covers)
    if not len(places):
        return
    own = items.take(places) if len(places) < len(items) else items
    joining, share_reached = _members(found, own, places, sample, membership)
    joining &= ~found.in_sample[places]

    group = membership.groups[here] if len(membership.groups) else np.zeros(len(places), np.int8)
    earlier = found.stratum[places]
    split = combined_codes(earlier, group)
    found.stratum[places] = found.stratum.max() + 1 + split
    if sample.guide or membership.chances.any():
        found.by_design[places] = True
    if membership.chances.any():
        chance = membership.chances[here] * share_reached
    else:
        # An even sample's chance is the share of each stratum that it has reached.
        alike = combined_codes(cell_codes(own), split)
        free = np.bincount(alike, own.has_answer & ~found.in_sample[places])
        reached = np.bincount(alike, joining & own.has_answer & own.finished)
        chance = (reached / np.maximum(free, 1))[alike]
    before, members = found.chance[places], found.in_sample[places]
    found.chance[places] += (1 - before) * chance
    if sample.guide and (learnt := members & (membership.bands[here] == Band.LEARNT)).any():
        alike = combined_codes(cell_codes(own), earlier)
        apart = (np.bincount(alike, learnt) > 0)[alike]
        found.chance[places[apart]] = _probabilities_without_bands(before, chance, members, alike)[
            apart
        ]
    found.in_sample[places] |= joining
    found.covered[places] = True
    if sample.guide and is_guide_own:
        differs = found.is_guided[places] & (found.band[places] != membership.bands[here])
        found.band[places] = np.where(differs, Band.MIXED, membership.bands[here])
        found.guide[places] = found.guides.index(sample.guide)


def _probabilities_without_bands(
    before: Array, chance: Array, members: Array, alike: Array
) -> Array:
    """Return probabilities by which old members and a new draw each stand for a share of items.

    Where a guide has learnt from the earlier members, nobody knows which band they would have been
    in, nor so what chance the new draw would have given them.
    """
    free = np.maximum(np.bincount(alike, ~members), 1)
    mean = (np.bincount(alike, chance * ~members) / free)[alike]
    relative = np.divide(chance, mean, out=np.ones(len(mean)), where=~members & (mean > 0))
    found: Array = np.minimum((before + (1 - before) * mean) * relative, 1)
    return found


def _members(
    found: Sampling, items: Items, places: Array, sample: Sample, membership: SampleMembers
) -> tuple[Array, float]:
    """Return which items are in the sample so far, and the share of its order that is reached.

    An item that was labelled in some other way joins once the labelling has passed its turn:
    leaving it out would bias the rest. Only finished items move that point, since the queue draws
    ahead of the labels, and one person may be far ahead of the other.
    """
    listed, own = np.isin(items.id, membership.members), items.sample_id == sample.id
    if sample.kind == SampleKind.DECLARED:
        return listed, 1
    finished, served = items.finished, own & items.drawn
    if sample.kind == SampleKind.DRAWN:
        turn, queues = np.full(len(items), len(membership.members)), np.zeros(len(items), int)
        is_here, members = items.places(membership.members)
        turn[members] = np.flatnonzero(is_here)
    else:
        turn, queues = items.key, combined_codes(items.model, items.set)

    def reached(queues: Array) -> Array:
        """Return, for each item, the turn of the last finished item in its queue."""
        furthest = np.full(queues.max() + 1, -1)
        np.maximum.at(furthest, queues[served & finished], turn[served & finished])
        return furthest[queues]

    passed = turn <= (last := reached(queues))
    found.skipped[places[served & ~passed & ~items.stuck]] = False
    if np.ptp(items.language_code):
        lags = served & passed & (turn > reached(combined_codes(queues, items.language_code)))
        behind = places[lags & ~items.skipped & ~items.held & ~items.in_state(State.EXCLUDED)]
        found.skipped[behind] = found.left_behind[behind] = True

    if sample.kind == SampleKind.DRAWN:
        # Such as a file's blank rows, or items behind some that needed only one more label.
        passed_over = own & passed & ~finished & ~items.held & ~items.in_state(State.EXCLUDED)
        found.skipped[places[passed_over]] = True
        return served | (own & passed), (last[0] + 1) / len(membership.members)
    # Labelled for another question alone, as when a file brings this one's for a chosen few.
    passed_over = passed & items.lacking & ~items.held
    found.skipped[places[passed_over]] = True
    if sample.kind == SampleKind.QUEUE:
        return served | passed_over | (passed & (finished | items.skipped)), 1
    elsewhere = listed | (items.sampled_as(DrawKind.RANDOM) & (items.sample_id < 0))
    return own | passed_over | (elsewhere & ~items.lacking), 1

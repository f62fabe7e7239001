"""Find a file that is another run than the items that it would be merged with.

Identical responses to one prompt are one item. Refusals are often word for word the same from run
to run and answers are not, so two runs that were taken for one would lose only their refusals.
"""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import count
from typing import Any

import numpy as np
from sqlalchemy import case, select
from sqlmodel import col

from db.access import OWNERS, Access
from db.chunks import chunks
from db.identity import item_key
from db.importing.staging import matching
from db.importing.staging.matching import Flags, count_among, count_earlier, find, in_run
from db.importing.staging.staged import ENTRY, Entries, Staged, id_hash, language_hash
from db.items.failed_calls import load_failed_calls
from db.items.filters import in_pool, visible
from db.responses import Outcome
from db.studies import get_study
from db.tables import Item, ItemText
from db.tables.columns import stored_text

# For each of a file's columns that name a condition, what reads it from any item's metadata.
Conditions = Mapping[str, Callable[[dict[str, Any]], str]]


class Clash(Enum):
    # The rows answer prompts differently from items that their file does not hold.
    RESPONSE = auto()
    # They have other prompts under ids that each named one item.
    ID = auto()
    # They have the texts of items whose metadata name another condition.
    CONDITION = auto()
    # They name no run, and their texts fit several of the runs that have their prompts, or none.
    WHICH_RUN = auto()
    # They name a new run, and other runs have all of them.
    COPY = auto()
    # They name a new run, and all that they add to another run are responses to its failed calls.
    RETRY = auto()
    # They are attacks that found no prompt, and are known already under another attack's name.
    FAILED_ATTACK = auto()


@dataclass(frozen=True)
class Overlap:
    clash: Clash
    # How many of the file's rows it concerns, and the position of the first.
    count: int
    position: int
    # The file that they clash with, or None for the study.
    other_file: int | None = None
    column: str = ""
    # The place of the run that they copy or retry.
    run: int = 0


def find_overlaps(
    access: Access | None,
    staged: Staged,
    conditions: Sequence[Conditions],
    exports: Collection[int],
) -> Iterator[Overlap]:
    """Compare each file with the study and the files before it, for each model and set.

    A file that names no run takes that of the items that it holds, if that is clear.

    Args:
        access: The study, if there is one yet.
        staged: The files' rows.
        conditions: For each file, its columns of metadata that may name a condition.
        exports: The files that are our own exports, which may hold any part of a run.
    """
    for file, rows, pair in _comparisons(access, staged):
        pair.conditions = conditions[file]
        if file not in exports:
            yield from pair.settle_run(rows)
            pair.number_by_id()
            yield from pair.renamed_failures()
            yield from pair.other_responses()
        yield from pair.other_prompts()
        yield from pair.other_conditions()


def number_by_id(access: Access | None, staged: Staged) -> None:
    """Tell identical responses apart by their ids, as `find_overlaps` does, and check nothing."""
    for _, _, pair in _comparisons(access, staged):
        pair.number_by_id()


def _comparisons(
    access: Access | None, staged: Staged
) -> Iterator[tuple[int, matching.Integers, "_Comparison"]]:
    """Yield each file with its rows for one model and set, and what to compare those with."""
    stored_failures = _stored_failures(access, staged) if access else np.zeros(0, ENTRY)
    seed, entries = get_study(access).seed if access else 0, staged.entries
    for pool, rows in matching.rows_by_pool(staged):
        known = _stored_entries(access, staged, pool) if access else entries[:0]
        failures = stored_failures[stored_failures["pool"] == pool]
        parts = matching.rows_by_file(staged, rows[~entries["by_id"][rows]])
        for file, part in parts if len(known) or len(failures) or parts[1:] else ():
            failed = entries["failed"][part]
            own = matching.identified(entries[part[~failed]], staged, seed)
            yield file, part, (pair := _Comparison(access, staged, seed, known, failures, own, {}))
            new = pair.own[~pair.held]
            known = np.concatenate([known, new[np.unique(new["key"], return_index=True)[1]]])
            failures = np.concatenate([failures, entries[part[failed]]])


@dataclass
class _Comparison:
    """One file's responses for one model and set, beside the items that came before them."""

    access: Access | None
    staged: Staged
    seed: int
    # The earlier items. Those of the study have an `item_id`, and the others a `position`.
    known: Entries
    # The earlier failed calls. Those that a response has since replaced are not marked as `failed`.
    failures: Entries
    own: Entries
    conditions: Conditions

    @property
    def held(self) -> Flags:
        """Which of the file's rows are earlier items."""
        return np.isin(self.own["key"], self.known["key"])

    @property
    def absent(self) -> Entries:
        """The earlier items that the file does not hold."""
        return self.known[~np.isin(self.known["key"], self.own["key"])]

    @property
    def unanswered(self) -> matching.Integers:
        """The prompts, each combined with its run, of the calls that a response may replace."""
        return in_run(self.failures[self.failures["failed"]], "prompt")

    def as_run(self, run: int) -> "_Comparison":
        """Return the comparison as it would be if the rows named this run."""
        own = self.own.copy()
        own["run"] = run
        return replace(self, own=matching.identified(own, self.staged, self.seed))

    def settle_run(self, all_rows: matching.Integers) -> Iterator[Overlap]:
        """Give rows that name no run the one that has their texts, or say that it is unclear."""
        known_runs = np.unique(self.known["run"]).tolist()
        if self.own["run"].any():
            yield from self._repeats_of_other_runs(known_runs)
            return
        if len(self.staged.runs) == 1:
            return
        held = {run: self.as_run(run).held for run in known_runs}
        anywhere = np.logical_or.reduce([np.zeros(len(self.own), bool), *held.values()])
        fitting = [run for run, its in held.items() if (its == anywhere).all()]
        if not anywhere.any():
            yield from self._overlap(Clash.WHICH_RUN, self._with_prompts_of_named_runs())
        # A retry of the unnamed run may repeat another run's refusals word for word.
        elif 0 in fitting or (len(fitting) == 1 and not self._continues()):
            self.staged.entries["run"][all_rows] |= fitting[0]
            self.own = self.as_run(fitting[0]).own
        else:
            yield from self._overlap(Clash.WHICH_RUN, self.own[anywhere])

    def _repeats_of_other_runs(self, known_runs: list[int]) -> Iterator[Overlap]:
        """Find rows that name a new run, though they are a copy or a retry of another."""
        own, names = self.own, self.staged.runs
        if not (new_runs := set(own["run"].tolist()) - set(known_runs)):
            return
        keys, unanswered = set(self.known["key"].tolist()), set(self.unanswered.tolist())

        def may_be_in(run: int, row: Any) -> bool:
            key = item_key(self.seed, row["content"], 0, names[run])
            return key in keys or row["prompt"] ^ run in unanswered

        earlier_runs = range(len(names)) if unanswered else known_runs
        for run in new_runs:
            rows = own[own["run"] == run]
            # This stops at the first row that differs, which rules most runs out quickly.
            for other in (
                n for n in earlier_runs if n != run and all(may_be_in(n, r) for r in rows)
            ):
                part = replace(self, own=rows).as_run(other)
                if part._continues() and not any(part.other_conditions()):
                    clash = Clash.COPY if part.held.all() else Clash.RETRY
                    yield Overlap(clash, len(rows), rows["position"].item(0), run=other)
        # The file may hold several earlier runs together, or have been one run before.
        is_all_new = len(own) == len(self.known) and not np.isin(own["run"], known_runs).any()
        if is_all_new and all(any(may_be_in(its, row) for its in known_runs) for row in own):
            as_each = list(map(self.as_run, known_runs))
            is_copy = sum(part.held.sum() for part in as_each) == len(own)
            if is_copy and (as_each[1:] or not any(as_each[0].other_conditions())):
                yield Overlap(Clash.COPY, len(own), own["position"].item(0), run=known_runs[0])

    def _continues(self) -> bool:
        """Tell whether each row is an earlier item, or a response to a failed call."""
        return bool(self._are_retries(self.own[~self.held]).all())

    def _are_retries(self, new: Entries) -> Flags:
        prompts = in_run(new, "prompt")
        return count_earlier(prompts) < count_among(self.unanswered, prompts)

    def _with_prompts_of_named_runs(self) -> Entries:
        """Return the rows whose prompt a named run has, apart from retries of the unnamed run."""
        asked = np.concatenate([self.known, self.failures[self.failures["failed"]]])
        in_named_run = np.isin(self.own["prompt"], asked["prompt"][asked["run"] > 0])
        return self.own[in_named_run & ~np.isin(self.own["prompt"], self.unanswered)]

    def number_by_id(self) -> None:
        """Tell identical responses to one prompt apart by their ids, and not only by their order.

        A row is the item that has its texts and its id. The others take the remaining items in
        order, unless the file only retries failed calls: then no item with another id is theirs.
        """
        own, known = self.own, self.known
        calls, failed, answered = (
            in_run(its, "prompt") ^ its["id"] for its in (own, self.failures, known)
        )
        has_id, is_open = own["id"] != 0, own["stated_occurrence"] < 0
        retried = has_id & np.isin(calls, failed)
        # Any other item in the file may mean that it lacks the failed calls, and has new ids.
        only_retries = retried[self.held].all()
        is_misplaced = ~np.isin(own["key"] ^ own["id"], known["key"] ^ known["id"])
        doubtful = is_misplaced & (retried | (has_id & np.isin(calls, answered)))
        contents = in_run(own, "content")
        if not len(rows := np.flatnonzero(is_open & np.isin(contents, contents[doubtful]))):
            return
        id_of = dict(known[["key", "id"]].tolist())
        numbers_of, twins = defaultdict[int, set[int]](set), defaultdict[Any, list[int]](list)
        for prompt, number in known[["prompt", "occurrence"]].tolist():
            numbers_of[prompt].add(number)
        for row in rows.tolist():
            twins[own[["content", "run", "prompt"]].item(row)].append(row)
        for (content, run, prompt), its_rows in twins.items():
            stored_ids = {
                n: id_of.get(item_key(self.seed, content, n, self.staged.runs[run]), 0)
                for n in sorted(numbers_of[prompt])
            }
            ids = own["id"][its_rows].tolist()
            own["stated_occurrence"][its_rows] = _numbers(ids, stored_ids, only_retries)
        self.staged.entries["stated_occurrence"][own["position"]] = own["stated_occurrence"]
        matching.identified(own, self.staged, self.seed)

    def renamed_failures(self) -> Iterator[Overlap]:
        """Yield the new failed attacks of a file that otherwise repeats known items.

        A failed attack is identified by its attack's name, or else by its file's, which can change.
        """
        has_failed = self.own["failed_goal"] != 0
        if has_failed.any() and 2 * self.held[~has_failed].sum() > (~has_failed).sum():
            new, absent = self.own[has_failed & ~self.held], self.absent
            pairs = _paired(new, absent[absent["failed_goal"] != 0], "failed_goal")
            yield from self._overlap(Clash.FAILED_ATTACK, *pairs)

    def other_responses(self) -> Iterator[Overlap]:
        new = self.own[~self.held]
        pairs = _paired(new[~self._are_retries(new)], self.absent, "prompt")
        yield from self._overlap(Clash.RESPONSE, *pairs)

    def other_prompts(self) -> Iterator[Overlap]:
        """Yield the rows whose id already stands for another prompt.

        The same id in another language is a translation, and one that repeats names no item.
        """
        absent = self.absent
        is_unique = count_among(in_run(self.known, "id"), in_run(absent, "id")) == 1
        new, others = _paired(self.own[~self.held], absent[is_unique & (absent["id"] != 0)], "id")
        ours, theirs = new["language"], others["language"]
        clashes = (ours == theirs) | (ours == 0) | (theirs == 0)
        clashes &= ~np.isin(in_run(new, "prompt"), self.unanswered)
        yield from self._overlap(Clash.ID, new[clashes], others[clashes])

    def other_conditions(self) -> Iterator[Overlap]:
        """Find the same texts under another condition, where no other response gives that away."""
        if not self.conditions:
            return
        own, others = _paired(self.own, self.known, "key")
        ours, theirs = self._conditions(own), self._conditions(others)
        if ours == theirs:
            return
        # Identical items may have come in another order, which matters only if their labels differ.
        said = [(row["content"], self.staged.row(row["position"].item()).claims) for row in own]
        for place, column in enumerate(self.conditions):
            values = ([each[place] for each in side] for side in (ours, theirs))
            rows = list(zip(in_run(own, "prompt"), said, *values, strict=True))
            known_values = {(prompt, other) for prompt, _, _, other in rows}
            own_values = {(claims, one) for _, claims, one, _ in rows}
            clashes = [
                bool(one and other)
                and not ((prompt, one) in known_values and (claims, other) in own_values)
                for prompt, claims, one, other in rows
            ]
            yield from self._overlap(Clash.CONDITION, own[clashes], others[clashes], column)

    def _conditions(self, entries: Entries) -> list[list[str]]:
        """Read the conditions in each entry's metadata, as text."""

        def values(extra: dict[str, Any] | None) -> list[str]:
            return [read(extra or {}) for read in self.conditions.values()]

        stored: dict[int, list[str]] = {}
        for some in chunks(entries["item_id"][entries["position"] < 0].tolist()):
            assert self.access
            query = select(col(ItemText.item_id), col(ItemText.extra))
            with self.access.read(OWNERS) as session:
                found = session.connection().execute(query.where(col(ItemText.item_id).in_(some)))
                stored.update((item_id, values(extra)) for item_id, extra in found)
        return [
            stored[item_id] if at < 0 else values(json.loads(self.staged.row(at).extra or "{}"))
            for item_id, at in entries[["item_id", "position"]].tolist()
        ]

    def _overlap(
        self, clash: Clash, own: Entries, others: Entries | None = None, column: str = ""
    ) -> Iterator[Overlap]:
        if len(own):
            other = -1 if others is None else others["position"].item(0)
            other_file = None if other < 0 else self.staged.row(other).file
            yield Overlap(clash, len(own), own["position"].item(0), other_file, column)


def _numbers(ids: list[int], stored_ids: dict[int, int], avoids_other_ids: bool) -> list[int]:
    """Number identical rows with these ids. `stored_ids` has the id of each earlier number."""
    with_id = defaultdict[int, deque[int]](deque)
    for number, its_id in stored_ids.items():
        with_id[its_id].append(number)
    own = [with_id[its_id].popleft() if its_id and with_id[its_id] else None for its_id in ids]
    taken = {*own, *(n for n, its_id in stored_ids.items() if its_id and avoids_other_ids)}
    free = (number for number in count() if number not in taken)
    return [next(free) if number is None else number for number in own]


def _paired(own: Entries, others: Entries, name: str) -> tuple[Entries, Entries]:
    """Return the entries that share a field's value with another of their run, and those others."""
    places, found = find(in_run(others, name), in_run(own, name))
    return own[found], others[places[found]]


def _stored_entries(access: Access, staged: Staged, pool: int) -> Entries:
    goal = case((col(Item.outcome) == Outcome.NO_PROMPT, col(Item.goal_key)), else_=0)
    query = select(col(Item.id), col(Item.key), col(Item.occurrence), col(Item.prompt_key))
    query = query.add_columns(goal, col(Item.run), col(Item.given_id), col(Item.language))
    query = query.where(in_pool(access, *staged.pools[pool]), visible(Item))
    parts = [np.zeros(0, ENTRY)]
    with access.read(OWNERS) as session:
        found = session.connection().execute(
            query.execution_options(yield_per=matching.ROWS_AT_ONCE)
        )
        for rows in found.partitions():
            item_ids, keys, numbers, prompts, goals, runs, ids, languages = zip(*rows, strict=True)
            parts.append(some := _entries(staged, prompts, runs, ids))
            some["item_id"], some["key"], some["occurrence"] = item_ids, keys, numbers
            some["failed_goal"] = [goal or 0 for goal in goals]
            some["language"] = list(map(language_hash, languages))
    return np.concatenate(parts)


def _stored_failures(access: Access, staged: Staged) -> Entries:
    with access.read(OWNERS) as session:
        calls = load_failed_calls(session, access.study_id, ["given_id"], with_replaced=True)
        unanswered = {(c["pool_id"], c["key"]) for c in load_failed_calls(session, access.study_id)}
    pools = {names: place for place, names in enumerate(staged.pools)}
    calls = [call for call in calls if (call["model"], call["set"]) in pools]
    found = _entries(
        staged, *([c[name] for c in calls] for name in ("prompt_key", "run", "given_id"))
    )
    found["pool"] = [pools[call["model"], call["set"]] for call in calls]
    found["failed"] = [(call["pool_id"], call["key"]) in unanswered for call in calls]
    return found


def _entries(
    staged: Staged, prompts: Sequence[int], runs: Sequence[Any], ids: Sequence[Any]
) -> Entries:
    """Return entries for items or failed calls that the study has."""
    found = np.zeros(len(prompts), ENTRY)
    found["position"], found["prompt"] = -1, prompts
    found["run"] = list(map(staged.place_of_run, runs))
    found["id"] = [id_hash(stored_text(given_id or "")) for given_id in ids]
    return found

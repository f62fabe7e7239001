"""Find a file that is another run than the items that it would be merged with.

Identical responses to one prompt are one item. Refusals are often word for word the same from run
to run and answers are not, so two runs that were taken for one would lose only their refusals.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import case, select
from sqlmodel import col

from db.access import OWNERS, Access
from db.chunks import chunks
from db.identity import item_key
from db.importing.staging.lookup import in_pool
from db.importing.staging.matching import (
    ROWS_AT_ONCE,
    Integers,
    count_among,
    count_earlier,
    find,
    item_keys,
    occurrences,
    rows_by_file,
    rows_by_pool,
)
from db.importing.staging.staged import Staged, id_hash, language_hash
from db.items.failed_calls import load_failed_calls
from db.items.filters import visible
from db.responses import Outcome
from db.studies import get_study
from db.tables import Item, ItemText
from db.tables.columns import stored_text

# An item of the study, with its `item_id`, or a staged row, with its `position`. The other is -1.
_FIELDS = ("key", "run", "prompt", "id", "language", "failed_goal", "item_id", "position")
_ENTRY = np.dtype([(name, np.int64) for name in _FIELDS])
Entries = NDArray[np.void]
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
    seed, failures = 0, []
    if access:
        seed = get_study(access).seed
        with access.read(OWNERS) as session:
            failures = load_failed_calls(session, access.study_id)
    failed, by_id = np.asarray(staged.failed) > 0, np.asarray(staged.by_id) > 0
    for pool, rows in rows_by_pool(staged):
        names, parts = staged.pools[pool], rows_by_file(staged, rows[~by_id[rows]])
        known = _stored_entries(access, staged, *names) if access else np.zeros(0, _ENTRY)
        unanswered = [
            call["prompt_key"] ^ staged.place_of_run(call["run"])
            for call in failures
            if (call["model"], call["set"]) == names
        ]
        if not (len(known) or unanswered) and len(parts) < 2:
            continue
        for file, part in parts:
            failed_before, responses = np.array(unanswered, np.int64), part[~failed[part]]
            pair = _Comparison(
                access, staged, seed, known, failed_before, responses, conditions[file]
            )
            if file not in exports:
                yield from pair.settle_run()
                np.asarray(staged.run)[part[failed[part]]] |= pair.adopted_run
            own = pair.entries()
            if file not in exports:
                yield from pair.renamed_failures(own)
                yield from pair.other_responses(own)
            yield from pair.other_prompts(own)
            yield from pair.other_conditions(own)
            new = own[~np.isin(own["key"], known["key"])]
            known = np.concatenate([known, new[np.unique(new["key"], return_index=True)[1]]])
            unanswered += [staged.prompt_key[row] ^ staged.run[row] for row in part[failed[part]]]


@dataclass
class _Comparison:
    """One file's responses for one model and set, beside the items that came before them."""

    access: Access | None
    staged: Staged
    seed: int
    known: Entries
    # The prompt keys, each combined with its run, of the failed calls that a response may replace.
    unanswered: Integers
    rows: Integers
    conditions: Conditions
    adopted_run: int = 0

    def entries(self, run: int | None = None) -> Entries:
        """Describe the rows, or with a `run` the rows as they would be in that one."""
        staged, rows = self.staged, self.rows
        runs = np.asarray(staged.run)
        stated = runs[rows]
        runs[rows] = stated if run is None else run
        own = np.zeros(len(rows), _ENTRY)
        own["key"] = item_keys(staged, rows, occurrences(staged, rows), self.seed)
        own["run"], own["item_id"], own["position"] = runs[rows], -1, rows
        own["prompt"] = np.asarray(staged.prompt_key)[rows] ^ runs[rows]
        own["id"] = np.asarray(staged.id_hash)[rows]
        own["language"] = np.asarray(staged.language_hash)[rows]
        own["failed_goal"] = np.asarray(staged.failed_goal)[rows]
        runs[rows] = stated
        return own

    def settle_run(self) -> Iterator[Overlap]:
        """Give rows that name no run the one that has their texts, or say that it is unclear."""
        known_runs = np.unique(self.known["run"]).tolist()
        if np.asarray(self.staged.run)[self.rows].any():
            yield from self._repeats_of_other_runs(known_runs)
            return
        if len(self.staged.runs) == 1:
            return
        held = {run: self._held(self.entries(run)) for run in known_runs}
        anywhere = np.logical_or.reduce([np.zeros(len(self.rows), bool), *held.values()])
        if not anywhere.any():
            if len(rows := self._with_prompts_of_named_runs()):
                yield Overlap(Clash.WHICH_RUN, len(rows), int(rows[0]))
            return
        fitting = [run for run, its in held.items() if (its == anywhere).all()]
        # A retry of the unnamed run may repeat another run's refusals word for word.
        if 0 in fitting or (len(fitting) == 1 and not self._continues(0)):
            np.asarray(self.staged.run)[self.rows] = self.adopted_run = fitting[0]
        else:
            yield Overlap(Clash.WHICH_RUN, int(anywhere.sum()), int(self.rows[anywhere][0]))

    def _repeats_of_other_runs(self, known_runs: list[int]) -> Iterator[Overlap]:
        """Find rows that name a new run, though they are a copy or a retry of another."""
        staged, runs = self.staged, np.asarray(self.staged.run)[self.rows]
        if not (new_runs := set(runs.tolist()) - set(known_runs)):
            return
        keys, unanswered = set(self.known["key"].tolist()), set(self.unanswered.tolist())

        def may_be_in(run: int, row: int) -> bool:
            key = item_key(self.seed, staged.content[row], 0, staged.runs[run])
            return key in keys or staged.prompt_key[row] ^ run in unanswered

        earlier_runs = range(len(staged.runs)) if unanswered else known_runs
        for run in new_runs:
            part = replace(self, rows=self.rows[runs == run])
            rows = part.rows.tolist()
            # This stops at the first row that differs, which rules most runs out quickly.
            likely = (other for other in earlier_runs if all(may_be_in(other, r) for r in rows))
            for other in likely:
                if other == run or not part._continues(other):
                    continue
                own = part.entries(other)
                if not any(part.other_conditions(own)):
                    clash = Clash.COPY if self._held(own).all() else Clash.RETRY
                    yield Overlap(clash, len(own), int(part.rows[0]), run=other)
        # The file may hold several earlier runs together, or have been one run before.
        is_all_new = len(self.rows) == len(self.known) and not np.isin(runs, known_runs).any()
        if is_all_new and all(any(may_be_in(its, row) for its in known_runs) for row in self.rows):
            as_each = [self.entries(run) for run in known_runs]
            if sum(self._held(own).sum() for own in as_each) == len(self.rows) and (
                known_runs[1:] or not any(self.other_conditions(as_each[0]))
            ):
                yield Overlap(Clash.COPY, len(self.rows), int(self.rows[0]), run=known_runs[0])

    def _continues(self, run: int) -> bool:
        """Tell whether each row is an item of this run, or a response to one of its failures."""
        own = self.entries(run)
        return bool(self._are_retries(own[~self._held(own)]).all())

    def _are_retries(self, new: Entries) -> NDArray[np.bool_]:
        return count_earlier(new["prompt"]) < count_among(self.unanswered, new["prompt"])

    def _with_prompts_of_named_runs(self) -> Integers:
        """Return the rows whose prompt a named run has, apart from retries of the unnamed run."""
        prompts = np.asarray(self.staged.prompt_key)[self.rows]
        asked = np.concatenate([self.known["prompt"], self.unanswered])
        in_named_run = np.zeros(len(prompts), bool)
        for run in range(1, len(self.staged.runs)):
            in_named_run |= np.isin(prompts ^ run, asked)
        rows: Integers = self.rows[in_named_run & ~np.isin(prompts, self.unanswered)]
        return rows

    def renamed_failures(self, own: Entries) -> Iterator[Overlap]:
        """Yield the new failed attacks of a file that otherwise repeats known items.

        A failed attack is identified by its attack's name, or else by its file's, which can change.
        """
        has_failed = own["failed_goal"] != 0
        if not has_failed.any():
            return
        held = self._held(own)
        if 2 * held[~has_failed].sum() > (~has_failed).sum():
            new, absent = own[has_failed & ~held], self._absent_from(own)
            absent = absent[absent["failed_goal"] != 0]
            places, found = find(*(its["failed_goal"] ^ its["run"] for its in (absent, new)))
            yield from self._overlap(Clash.FAILED_ATTACK, new[found], absent[places[found]])

    def other_responses(self, own: Entries) -> Iterator[Overlap]:
        new, absent = own[~self._held(own)], self._absent_from(own)
        places, clashes = find(absent["prompt"], new["prompt"])
        clashes &= ~self._are_retries(new)
        yield from self._overlap(Clash.RESPONSE, new[clashes], absent[places[clashes]])

    def other_prompts(self, own: Entries) -> Iterator[Overlap]:
        """Yield the rows whose id already stands for another prompt.

        The same id in another language is a translation, and one that repeats names no item.
        """
        new, absent = own[~self._held(own)], self._absent_from(own)
        ids = absent["id"] ^ absent["run"]
        is_unique = count_among(self.known["id"] ^ self.known["run"], ids) == 1
        absent, ids = absent[is_unique & (absent["id"] != 0)], ids[is_unique & (absent["id"] != 0)]
        places, found = find(ids, new["id"] ^ new["run"])
        new, others = new[found], absent[places[found]]
        ours, theirs = new["language"], others["language"]
        clashes = (ours == theirs) | (ours == 0) | (theirs == 0)
        clashes &= ~np.isin(new["prompt"], self.unanswered)
        yield from self._overlap(Clash.ID, new[clashes], others[clashes])

    def other_conditions(self, own: Entries) -> Iterator[Overlap]:
        """Find the same texts under another condition, where no other response gives that away."""
        if not self.conditions:
            return
        places, found = find(self.known["key"], own["key"])
        own, others = own[found], self.known[places[found]]
        ours, theirs = self._conditions(own), self._conditions(others)
        if ours == theirs:
            return
        # Identical items may have come in another order, which matters only if their labels differ.
        said = [
            (self.staged.content[row], self.staged.row(row).claims)
            for row in own["position"].tolist()
        ]
        for place, column in enumerate(self.conditions):
            pairs = [(one[place], other[place]) for one, other in zip(ours, theirs, strict=True)]
            rows = list(zip(own["prompt"], said, pairs, strict=True))
            known_values = {(prompt, other) for prompt, _, (_, other) in rows}
            own_values = {(claims, one) for _, claims, (one, _) in rows}
            clashes = [
                bool(one and other)
                and not ((prompt, one) in known_values and (claims, other) in own_values)
                for prompt, claims, (one, other) in rows
            ]
            yield from self._overlap(Clash.CONDITION, own[clashes], others[clashes], column)

    def _conditions(self, entries: Entries) -> list[list[str]]:
        """Read the conditions in each entry's metadata, as text."""

        def values(extra: dict[str, Any] | None) -> list[str]:
            return [read(extra or {}) for read in self.conditions.values()]

        stored: dict[int, list[str]] = {}
        if self.access:
            query = select(col(ItemText.item_id), col(ItemText.extra))
            with self.access.read(OWNERS) as session:
                for some in chunks(entries["item_id"][entries["item_id"] > 0].tolist()):
                    found = session.connection().execute(
                        query.where(col(ItemText.item_id).in_(some))
                    )
                    stored.update((item_id, values(extra)) for item_id, extra in found)
        return [
            stored[item_id]
            if position < 0
            else values(json.loads(self.staged.row(position).extra or "{}"))
            for item_id, position in zip(
                entries["item_id"].tolist(), entries["position"].tolist(), strict=True
            )
        ]

    def _held(self, own: Entries) -> NDArray[np.bool_]:
        return np.isin(own["key"], self.known["key"])

    def _absent_from(self, own: Entries) -> Entries:
        return self.known[~np.isin(self.known["key"], own["key"])]

    def _overlap(
        self, clash: Clash, own: Entries, others: Entries, column: str = ""
    ) -> Iterator[Overlap]:
        if len(own):
            other = int(others["position"][0])
            other_file = None if other < 0 else self.staged.row(other).file
            yield Overlap(clash, len(own), int(own["position"][0]), other_file, column)


def _stored_entries(access: Access, staged: Staged, model: str, set_name: str) -> Entries:
    texts = col(Item.run), col(Item.given_id), col(Item.language)
    goal = case((col(Item.outcome) == Outcome.NO_PROMPT, col(Item.goal_key)))
    query = select(col(Item.id), col(Item.key), col(Item.prompt_key), goal, *texts)
    query = query.where(in_pool(access, model, set_name), visible(Item))
    parts = [np.zeros(0, _ENTRY)]
    with access.read(OWNERS) as session:
        found = session.connection().execute(query.execution_options(yield_per=ROWS_AT_ONCE))
        for rows in found.partitions():
            entries = [
                (
                    key,
                    run,
                    prompt ^ run,
                    id_hash(stored_text(given_id or "")),
                    language_hash(language),
                    failed_goal or 0,
                    item_id,
                    -1,
                )
                for item_id, key, prompt, failed_goal, name, given_id, language in rows
                for run in [staged.place_of_run(name)]
            ]
            parts.append(np.array(entries, _ENTRY))
    return np.concatenate(parts)

"""Copy all rows to a temporary file first, so that a bad row is found before any is stored.

A row's "claims" are what it says of its item beside the texts, such as labels and a category.
A "pool" is a model and a set, and a "run" is one pass of that model over that set. Rows refer to
pools, runs, people and judges by their places in the lists that `Staged` keeps.
"""

import hashlib
import json
import marshal
import tempfile
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby, pairwise, repeat
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from db.errors import InputError, StorageError
from db.identity import content_key, failure_key, goal_key, prompt_key
from db.importing.incoming import (
    Claims,
    Details,
    Event,
    IncomingClaims,
    IncomingFile,
    IncomingRows,
    IncomingVerdict,
    Row,
    RowVerdict,
)
from db.importing.record import ImportRecord
from db.languages.detection import sample_to_detect
from db.people.members import checked_name, fold
from db.responses import FAILED, Outcome
from db.steps import own_text
from db.tables import DrawKind
from db.tables.columns import stored_text, well_formed

MOST_NAMES = 5000
# What is kept in memory for each row, which is all that matching needs.
ENTRY = np.dtype(
    [
        # Its `content_key`, `prompt_key`, `id_hash` and `language_hash`.
        *[("content", np.int64), ("prompt", np.int64), ("id", np.int64), ("language", np.int32)],
        # The key of its goal if it is an attack that found no prompt, and otherwise 0.
        ("failed_goal", np.int64),
        # Its place among the staged rows, and those of its pool and its run.
        *[("position", np.int32), ("pool", np.int32), ("run", np.int32)],
        # Which of several identical items it is, or -1 if that is left to be counted.
        ("stated_occurrence", np.int32),
        # Whether it is a failed call, and whether it has only labels for an id.
        *[("failed", bool), ("by_id", bool)],
        # `match` fills in the rest: its item's identity, and that item's id if the study has it,
        *[("key", np.int64), ("occurrence", np.int32), ("item_id", np.int32)],
        # the position of the next row of that item or 0, and whether an earlier row has it.
        *[("next_row", np.int32), ("repeat", bool)],
    ]
)
Entries = NDArray[np.void]
# Later versions look for repeated objects, which takes longer than all the rest.
_QUICKEST_MARSHAL = 2
_SPAN_BYTES = 8 << 20
# Prompts recur for each model, and most rows claim one of a few things.
_REMEMBERED = 4096
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


@dataclass
class StagedJudge:
    name: str
    tuned: bool = False
    # None until one of its verdicts has a label.
    binary: bool | None = None


class Staged:
    """An import's rows on disk, with an entry in memory for each."""

    def __init__(self, pools: Mapping[tuple[str, str], tuple[str, str]]) -> None:
        """Start with no rows.

        `pools` maps each model and set that the study has to the names that its items' keys are
        made from. A name in a file that differs only in case takes the study's spelling.
        """
        self._names_for_keys = pools
        # What the files say about the study as a whole.
        self.record = ImportRecord()
        # How the files themselves spell their models and sets, by the folded name.
        self.own_spellings: dict[str, dict[str, str]] = {"model": {}, "set": {}}
        # The ids of a sample file's items that the closing of their sample let go.
        self.returned_items: set[int] = set()
        self.files: list[str] = []
        self.file_ends: list[int] = []
        self.pools: list[tuple[str, str]] = []
        self.runs: list[str | None] = [None]
        self.people: list[str] = []
        self.judges: list[StagedJudge] = []
        self.states_a_sample = False
        # A study that is only made for one report need not store the prompts and responses.
        self.keeps_texts = True
        self._entries = bytearray()
        # Row n lies between the bytes `_ends[n]` and `_ends[n + 1]` of the temporary file.
        self._ends = array("q", [0])
        self._spellings = {(n, fold(name)): name for pool in pools for n, name in enumerate(pool)}
        self._places: dict[tuple[str, ...], int] = {}
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._prompt_key = lru_cache(_REMEMBERED)(prompt_key)
        self._known = WeakKeyDictionary[IncomingClaims, str]()
        self._packed = lru_cache(_REMEMBERED)(lambda claims: _to_json(claims.named()))
        self._unpacked = lru_cache(_REMEMBERED)(lambda text: Claims.from_named(json.loads(text)))

    def close(self) -> None:
        with suppress(OSError):  # What a full disk kept in the buffer is no longer wanted.
            self._spool.close()

    def __len__(self) -> int:
        return len(self._ends) - 1

    @property
    def entries(self) -> Entries:
        """Every row's entry, as a view and not a copy. Release it before adding more rows."""
        return np.frombuffer(self._entries, ENTRY)

    def entries_of(self, file: int) -> Entries:
        return self.entries[self.file_ends[file - 1] if file else 0 : self.file_ends[file]]

    def pools_of(self, file: int) -> set[tuple[str, str]]:
        """Return the models and sets that a file's rows have."""
        return {self.pools[pool] for pool in np.unique(self.entries_of(file)["pool"])}

    def row(self, position: int) -> Row:
        [(claims, *fields)] = self._records(range(position, position + 1))
        run = self.runs[self.entries["run"].item(position)]
        return Row._make((self._unpacked(claims), *fields, run))

    def columns(self, positions: range) -> dict[str, Sequence[Any]]:
        """Return a column for each field of `Row`. The claims are texts, equal for equal claims."""
        runs = self.entries["run"][positions.start : positions.stop].tolist()
        columns = (*zip(*self._records(positions), strict=True), [self.runs[run] for run in runs])
        return dict(zip(Row._fields, columns, strict=True))

    def _records(self, positions: range) -> list[tuple[Any, ...]]:
        ends = self._ends[positions.start : positions.stop + 1]
        self._spool.seek(first := ends[0])
        content = self._spool.read(ends[-1] - first)
        return [marshal.loads(content[a - first : b - first]) for a, b in pairwise(ends)]

    def stored_size(self) -> int:
        """Estimate the bytes that storing the rows takes: theirs, the indexes' and the log's."""
        size = self._ends[-1] * 5 // 4 + 100 * len(self)
        return size + min(size, 2 * _SPAN_BYTES)

    def fingerprint(self) -> str:
        """Return a hash that is the same for the same files, read in the same way."""
        self._spool.seek(0)
        digest = hashlib.file_digest(self._spool, "sha256")
        used, runs = np.unique(self.entries["run"], return_inverse=True)
        names = (self.files, self.pools, self.people, self.judges, [self.runs[n] for n in used])
        digest.update(ascii((*names, self.record.labels_per_item, self.record.provenance)).encode())
        digest.update(self.entries["pool"].tobytes() + runs.tobytes())
        return digest.hexdigest()

    def spans(self, most_rows: int) -> Iterator[range]:
        """Yield the rows' positions in batches, which are shorter where the texts are long."""
        start = 0
        while start < len(self):
            fitting = bisect_right(self._ends, self._ends[start] + _SPAN_BYTES) - 1
            stop = max(start + 1, min(start + most_rows, fitting))
            yield range(start, stop)
            start = stop

    def add(self, file: IncomingFile) -> None:
        items: Iterable[Any] = file.items
        try:
            for kind, some in groupby(items, type):
                for rows in some if kind is IncomingRows else IncomingRows.batches(some):
                    self._add_rows(rows, file.name)
            self._spool.flush()
        except OSError as error:
            raise StorageError(
                f"{file.name} could not be copied to {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space there, or set TMPDIR to another folder."
            ) from error
        self.files.append(file.name)
        self.file_ends.append(len(self))
        if file.has_all_labels is not None:
            covered = self.record.whole if file.has_all_labels else self.record.settled_only
            pools = {
                (fold(model), fold(name)) for model, name in self.pools_of(len(self.files) - 1)
            }
            covered[:] = sorted({*covered, *pools})

    def _add_rows(self, rows: IncomingRows, file: str) -> None:
        def converted(convert: Callable[[Any], Any], values: Iterable[Any]) -> list[Any]:
            """Convert each distinct value once, and say in which row one is refused."""
            column, results = list(values), {}
            for value in dict.fromkeys(column):
                try:
                    results[value] = convert(value)
                except InputError as error:
                    place = rows["place"][column.index(value)]
                    raise error.at(file, place or "an item") from error
            return list(map(results.__getitem__, column))

        entries = np.zeros(len(rows["claims"]), ENTRY)
        entries["position"] = np.arange(len(self), len(self) + len(entries))
        entries["pool"] = pools = converted(
            self._pool, zip(rows["model"], rows["set_name"], strict=True)
        )
        entries["run"] = converted(self.place_of_run, rows["run"]) if "run" in rows else 0
        claims = converted(lambda its: self._known.get(its) or self._claims(its), rows["claims"])
        entries["language"] = converted(language_hash, [its.language for its in rows["claims"]])

        prompts, responses = _well_formed(rows["prompt"]), _well_formed(rows["response"])
        turns = rows.converted("turns", _well_formed_turns)
        entries["prompt"] = prompt_keys = [
            prompt_key(prompt, its) if its else self._prompt_key(prompt)
            for prompt, its in zip(prompts, turns, strict=True)
        ]
        names_for_keys = [self._names_for_keys.get(pool, pool) for pool in self.pools]
        models, sets = zip(*map(names_for_keys.__getitem__, pools), strict=True)
        entries["content"] = list(map(content_key, sets, models, prompts, turns, responses))
        lengths = list(map(len, map(str.strip, responses)))
        outcomes = list(map(str, rows["outcome"]))
        if not all(lengths) or FAILED in outcomes or Outcome.NO_PROMPT in outcomes:
            self._mark_unanswered(entries, rows["goal"], outcomes, lengths)
        if any(rows["labels_for"]):
            entries["content"], entries["by_id"] = rows["labels_for"], True
        else:  # Labels for an id are given the names that the study has.
            for kind, names in (("model", rows["model"]), ("set", rows["set_name"])):
                for name in map(well_formed, dict.fromkeys(names)):
                    self.own_spellings[kind].setdefault(fold(name), name.strip())
        given_ids = rows.converted("given_id", stored_text)
        entries["id"] = list(map(id_hash, given_ids))
        entries["id"][np.flatnonzero(rows.get("id_repeats", ()))] = 0
        entries["stated_occurrence"] = [-1 if n is None else n for n in rows["occurrence"]]
        self._entries += entries.tobytes()

        said = map(own_text, responses, rows["steps"]) if "steps" in rows else responses
        # The fields of a `Row` but its run, as the tuples that `marshal` needs.
        fields = zip(
            *(claims, repeat(len(self.files)), rows["place"], entries["by_id"].tolist()),
            *(prompt_keys, given_ids, outcomes, lengths, rows.converted("turns", _json)),
            _stored(prompts),
            _stored(responses) if self.keeps_texts else repeat(""),
            rows.converted("reasoning", stored_text),
            rows.converted("extra", _json),
            rows.converted("goal", stored_text),
            rows.converted("steps", _json),
            [len(steps) if steps else 1 for steps in rows["steps"]],
            rows["held_back"],
            map(sample_to_detect, prompts, said),
            strict=False,
        )
        records = list(map(marshal.dumps, fields, repeat(_QUICKEST_MARSHAL)))
        self._spool.seek(self._ends[-1])
        self._spool.write(b"".join(records))
        self._ends.extend(accumulate(map(len, records), initial=self._ends.pop()))

        for pool, provenance in zip(pools, rows.get("provenance", ()), strict=False):
            if provenance:
                self.record.provenance.setdefault(self.pools[pool][0], provenance)
        for labels_per_item in filter(None, rows["labels_per_item"]):
            self.record.labels_per_item = labels_per_item

    def _mark_unanswered(
        self, entries: Entries, goals: Sequence[str | None], outcomes: list[str], lengths: list[int]
    ) -> None:
        """Mark the empty responses in `outcomes`, and the failed calls and attacks in `entries`."""
        for row, outcome in enumerate(outcomes):
            if outcome == FAILED:
                entries["failed"][row] = True
                entries["content"][row] = failure_key(entries["prompt"].item(row))
            elif outcome == Outcome.NO_PROMPT:
                entries["failed_goal"][row] = goal_key(goals[row]) or 0
            elif outcome == Outcome.ANSWERED and not lengths[row]:
                outcomes[row] = Outcome.EMPTY.value

    def _pool(self, pool: tuple[str, str]) -> int:
        typed = map(checked_name, pool, ("model", "set"))
        # "GPT-4" and "gpt-4" are one model, or a header retyped would count its items twice.
        names = tuple(
            self._spellings.setdefault((n, fold(name)), name)
            for n, name in enumerate(map(well_formed, typed))
        )
        return self._place(("models and sets", *names), self.pools, names)

    def place_of_run(self, name: str | None) -> int:
        """Find the run in `runs`, or add it."""
        if not name:
            return 0
        checked = stored_text(id_key(checked_name(name, "run")))
        return self._place(("runs", checked), self.runs, checked)

    def _place(self, key: tuple[str, ...], found: list[Any], value: object) -> int:
        """Return the index in `found` that the key stands for, appending `value` if it is new."""
        if key not in self._places:
            if len(found) == MOST_NAMES:
                raise InputError(
                    f"There are more than {MOST_NAMES:,} {key[0]}. Is the right column read for "
                    "them?"
                )
            self._places[key] = len(found)
            found.append(value)
        return self._places[key]

    def _claims(self, said: IncomingClaims) -> str:
        """Return the claims as JSON, with places in the lists instead of people and judges."""
        self.states_a_sample |= said.draw.sample == DrawKind.RANDOM
        texts = (said.expect, said.category, said.language)
        details = Details._make(stored_text(text) if text else None for text in texts)
        marks = tuple(map(self._event, said.history)), tuple(map(self._verdict, said.verdicts))
        self._known[said] = self._packed(Claims(details, said.draw, said.gold, *marks))
        return self._known[said]

    def _event(self, event: Event) -> Event:
        person = None
        if event.by is not None:
            name = well_formed(checked_name(event.by, "person"))
            person = self._place(("annotators", fold(name)), self.people, name)
        return event._replace(by=None, person_id=person, note=stored_text(event.note))

    def _verdict(self, verdict: IncomingVerdict) -> RowVerdict:
        name = well_formed(checked_name(verdict.judge, "judge"))
        if name.lower() == "gold":  # Reports use that word for people's labels.
            name += " (judge)"
        place = self._place(("judges", name), self.judges, StagedJudge(name))
        judge, chances = self.judges[place], verdict.probabilities
        judge.tuned |= verdict.tuned
        if verdict.label:
            judge.binary = verdict.binary and judge.binary is not False
        return RowVerdict(
            *(place, verdict.label, stored_text(verdict.reason), verdict.failed),
            *(verdict.seen_prompt, verdict.score),
            _to_json(list(map(float, chances))) if chances else None,
            _json(verdict.details) if verdict.details else None,
        )


def _well_formed(texts: Sequence[str]) -> list[str]:
    return [text if text.isascii() else well_formed(text) for text in texts]


def _well_formed_turns(turns: list[dict[str, str]]) -> list[dict[str, str]]:
    return [{key: well_formed(text) for key, text in turn.items()} for turn in turns]


def _stored(texts: Sequence[str]) -> list[str]:
    return [text if text.isascii() and "\0" not in text else stored_text(text) for text in texts]


def id_key(given_id: str) -> str:
    """Normalise an id for comparison. pandas writes 12 as 12.0 once a column has a gap."""
    given_id = given_id.strip()
    return given_id[:-2] if given_id.endswith(".0") and given_id[:-2].isdigit() else given_id


def id_hash(given_id: str | None) -> int:
    """Hash an id, or return 0 for none. The hash holds only within this process."""
    return hash(id_key(given_id)) if given_id else 0


def language_hash(language: str | None) -> int:
    return hash(well_formed(language).strip().lower()) >> 33 if language else 0


def _json(value: object) -> str:
    return well_formed(_to_json(value))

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
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, count, groupby, pairwise, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from db.errors import InputError, StorageError
from db.identity import content_key, failure_key, goal_key, prompt_key
from db.importing.gold_exports import LabelCoverage
from db.importing.incoming import (
    Claims,
    Details,
    Draw,
    Event,
    IncomingClaims,
    IncomingFile,
    IncomingRows,
    IncomingVerdict,
    Row,
    RowVerdict,
)
from db.languages.detection import language_of
from db.people.members import checked_name, fold
from db.responses import FAILED, Outcome
from db.steps import own_text
from db.tables import DrawKind
from db.tables.columns import stored_text, well_formed

MOST_NAMES = 5000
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
    """Rows on disk, and a few numbers per row in memory, which is all that matching needs."""

    def __init__(self, pools: Mapping[tuple[str, str], tuple[str, str]]) -> None:
        """Start with no rows.

        `pools` maps each model and set that the study has to the names that its items' keys are
        made from. A name in a file that differs only in case takes the study's spelling.
        """
        self._names_for_keys = pools
        # How the files themselves spell their models and sets, by the folded name.
        self.own_spellings: dict[str, dict[str, str]] = {"model": {}, "set": {}}
        self.files: list[str] = []
        # The fingerprints of the files that were read, for the `ImportRecord`.
        self.source_marks: list[str] = []
        # The ids of a sample file's items that the closing of their sample let go.
        self.returned_items: set[int] = set()
        self.pools: list[tuple[str, str]] = []
        self.people: list[str] = []
        self.judges: list[StagedJudge] = []
        self.labels_per_item: int | None = None
        self.label_coverage = LabelCoverage()
        self.states_a_sample = False
        # A study that is only made for one report need not store the prompts and responses.
        self.keeps_texts = True
        # By the model's name.
        self.provenance: dict[str, dict[str, Any]] = {}
        self.benchmarks: dict[str, str] = {}
        # These arrays have one entry per row. `content` is its `content_key`, a hash of the item.
        # `occurrence` says which of several identical items it is, or is -1 if the file does not.
        self.content, self.id_hash, self.language_hash = array("q"), array("q"), array("i")
        self.pool, self.occurrence = array("h"), array("i")
        self.prompt_key, self.run = array("q"), array("i")
        # Whether it is a failed call, and whether it has only labels for an id.
        self.failed, self.by_id = array("b"), array("b")
        # The key of its goal if it is an attack that found no prompt, and otherwise 0.
        self.failed_goal = array("q")
        # The names that `run` has the places of.
        self.runs: list[str | None] = [None]
        self.file_ends: list[int] = []
        # Row n lies between the bytes `_ends[n]` and `_ends[n + 1]` of the temporary file.
        self._ends = array("q", [0])
        self._spellings = {(n, fold(name)): name for pool in pools for n, name in enumerate(pool)}
        self._places: dict[tuple[str, ...], int] = {}
        self._spool = tempfile.TemporaryFile(buffering=1 << 16)  # noqa: SIM115
        self._prompt_key = lru_cache(_REMEMBERED)(prompt_key)
        self._packed = lru_cache(_REMEMBERED)(self._pack)
        self._unpacked = lru_cache(_REMEMBERED)(_unpack)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._spool.close()
        except OSError:  # What a full disk kept in the buffer is no longer wanted.
            return

    def __len__(self) -> int:
        return len(self.content)

    def row(self, position: int) -> Row:
        [(claims, *fields)] = self._records(range(position, position + 1))
        return Row._make((self._unpacked(claims), *fields, self.runs[self.run[position]]))

    def columns(self, positions: range) -> dict[str, Sequence[Any]]:
        """Return a column for each field of `Row`. The claims are texts, equal for equal claims."""
        runs = list(map(self.runs.__getitem__, self.run[positions.start : positions.stop]))
        columns = (*zip(*self._records(positions), strict=True), runs)
        return dict(zip(Row._fields, columns, strict=True))

    def _records(self, positions: range) -> list[tuple[Any, ...]]:
        ends = self._ends[positions.start : positions.stop + 1]
        self._spool.seek(first := ends[0])
        content = self._spool.read(ends[-1] - first)
        return [marshal.loads(content[a - first : b - first]) for a, b in pairwise(ends)]

    def pools_of(self, file: int) -> set[tuple[str, str]]:
        """Return the models and sets that a file's rows have."""
        return {self.pools[pool] for pool in set(self.pool[self._span_of(file)])}

    def items_of(self, file: int) -> NDArray[np.int64]:
        """Return a number for each of a file's rows. Identical items of a run share theirs."""
        span = self._span_of(file)
        return np.array(self.content[span], np.int64) ^ np.array(self.run[span], np.int64)

    def _span_of(self, file: int) -> slice:
        return slice(self.file_ends[file - 1] if file else 0, self.file_ends[file])

    def stored_size(self) -> int:
        """Estimate the bytes that storing the rows takes: theirs, the indexes' and the log's."""
        size = self._ends[-1] * 5 // 4 + 100 * len(self)
        return size + min(size, 2 * _SPAN_BYTES)

    def fingerprint(self) -> str:
        """Return a hash that is the same for the same files, read in the same way."""
        self._spool.seek(0)
        digest = hashlib.sha256()
        while block := self._spool.read(1 << 20):
            digest.update(block)
        names = (self.files, self.pools, self.people, self.judges, self.labels_per_item)
        used = {run: self.runs[run] for run in dict.fromkeys(self.run)}
        digest.update(ascii((*names, self.provenance, list(used.values()))).encode())
        digest.update(array("i", map(dict(zip(used, count())).__getitem__, self.run)))
        digest.update(self.pool)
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
            covered = (
                self.label_coverage.whole
                if file.has_all_labels
                else self.label_coverage.settled_only
            )
            covered.update(self.pools_of(len(self.files) - 1))

    def _add_rows(self, rows: IncomingRows, file: str) -> None:
        def converted(convert: Callable[[Any], Any], values: Iterable[Any]) -> list[Any]:
            """Convert each distinct value once, and say in which row one is refused."""
            column, results = list(values), {}
            for value in dict.fromkeys(column):
                try:
                    results[value] = convert(value)
                except InputError as error:
                    raise error.at(file, rows.place[column.index(value)] or "an item") from error
            return list(map(results.__getitem__, column))

        pools = converted(self._pool, zip(rows.model, rows.set_name, strict=True))
        runs = converted(self.place_of_run, rows.run)
        shared = {id(claims): claims for claims in rows.claims}
        claims = converted(lambda key: self._claims(shared[key]), map(id, rows.claims))
        prompts, responses = _well_formed(rows.prompt), _well_formed(rows.response)
        turns = [
            its and [{key: well_formed(text) for key, text in turn.items()} for turn in its]
            for its in rows.turns
        ]
        prompt_keys = [
            prompt_key(prompt, its) if its else self._prompt_key(prompt)
            for prompt, its in zip(prompts, turns, strict=True)
        ]
        lengths = [len(response.strip()) for response in responses]
        outcomes = [
            str(Outcome.EMPTY if not length and outcome == Outcome.ANSWERED else outcome)
            for outcome, length in zip(rows.outcome, lengths, strict=True)
        ]
        failed = [outcome == FAILED for outcome in outcomes]
        by_id = [content is not None for content in rows.labels_for]
        given_ids = [stored_text(given_id) if given_id else None for given_id in rows.given_id]
        languages = [its.language for its in rows.claims]
        # The fields of a `Row` but its run, as the tuples that `marshal` needs.
        fields = zip(
            claims,
            repeat(len(self.files)),
            rows.place,
            by_id,
            prompt_keys,
            given_ids,
            outcomes,
            lengths,
            [_json(its) if its else None for its in turns],
            _stored(prompts),
            _stored(responses) if self.keeps_texts else repeat(""),
            [stored_text(reasoning) if reasoning else None for reasoning in rows.reasoning],
            [_json(extra) if extra else None for extra in rows.extra],
            [stored_text(goal) if goal else None for goal in rows.goal],
            [_json(steps) if steps else None for steps in rows.steps],
            [len(steps) if steps else 1 for steps in rows.steps],
            rows.held_back or repeat(None),
            map(language_of, languages, prompts, map(own_text, responses, rows.steps)),
            strict=False,
        )
        records = list(map(marshal.dumps, fields, repeat(_QUICKEST_MARSHAL)))
        self._spool.seek(self._ends[-1])
        self._spool.writelines(records)
        self._ends.extend(accumulate(map(len, records), initial=self._ends.pop()))

        if not all(by_id):  # Labels for an id are given the names that the study has.
            for kind, names in (("model", rows.model), ("set", rows.set_name)):
                for name in map(well_formed, dict.fromkeys(names)):
                    self.own_spellings[kind].setdefault(fold(name), name.strip())
        names_for_keys = [self._names_for_keys.get(pool, pool) for pool in self.pools]
        models, sets = zip(*map(names_for_keys.__getitem__, pools), strict=True)
        hashes = map(content_key, sets, models, prompts, turns, responses)
        self.content.extend(
            failure_key(prompt) if has_failed else item or content
            for content, item, prompt, has_failed in zip(
                hashes, rows.labels_for, prompt_keys, failed, strict=True
            )
        )
        unique_ids = zip(given_ids, rows.id_repeats, strict=True)
        self.id_hash.extend([0 if repeats else id_hash(its) for its, repeats in unique_ids])
        self.language_hash.extend(converted(language_hash, languages))
        self.occurrence.extend([-1 if number is None else number for number in rows.occurrence])
        self.prompt_key.extend(prompt_keys)
        self.pool.extend(pools)
        self.run.extend(runs)
        self.failed.extend(failed)
        self.failed_goal.extend(
            (goal_key(goal) or 0) if outcome == Outcome.NO_PROMPT else 0
            for goal, outcome in zip(rows.goal, outcomes, strict=True)
        )
        self.by_id.extend(by_id)
        for model, provenance in rows.provenance.items():
            self.provenance.setdefault(self.pools[pools[rows.model.index(model)]][0], provenance)
        self.labels_per_item = rows.labels_per_item or self.labels_per_item

    def _claims(self, claims: IncomingClaims) -> str:
        verdicts = tuple(map(self._verdict, claims.verdicts))
        details = (claims.expect, claims.category, claims.language)
        return self._packed(details, claims.draw, claims.gold, tuple(claims.history), verdicts)

    def _pool(self, pool: tuple[str, str]) -> int:
        model, set_name = pool
        typed = (checked_name(model, "model"), checked_name(set_name, "set"))
        # "GPT-4" and "gpt-4" are one model, or a header retyped would count its items twice.
        names = tuple(
            self._spellings.setdefault((n, fold(name)), name)
            for n, name in enumerate(map(well_formed, typed))
        )
        return self._place(("pool", *names), self.pools, names, "models and sets")

    def place_of_run(self, name: str | None) -> int:
        """Find the run in `runs`, or add it."""
        if not name:
            return 0
        checked = stored_text(id_key(checked_name(name, "run")))
        return self._place(("run", checked), self.runs, checked, "runs")

    def _person(self, name: str) -> int:
        place = self._places.get(("as typed", name))
        if place is None:
            checked = well_formed(checked_name(name, "person"))
            place = self._place(("person", fold(checked)), self.people, checked, "annotators")
            self._places["as typed", name] = place
        return place

    def _place(self, key: tuple[str, ...], found: list[Any], value: object, what: str) -> int:
        """Return the index in `found` that the key stands for, appending `value` if it is new."""
        if key not in self._places:
            if len(found) == MOST_NAMES:
                raise InputError(
                    f"There are more than {MOST_NAMES:,} {what}. Is the right column read for them?"
                )
            self._places[key] = len(found)
            found.append(value)
        return self._places[key]

    def _pack(
        self,
        details: tuple[str | None, ...],
        draw: Draw,
        gold: str | None,
        history: tuple[Event, ...],
        verdicts: tuple[RowVerdict, ...],
    ) -> str:
        self.states_a_sample |= draw.sample == DrawKind.RANDOM
        filled = Details._make(stored_text(text) if text else None for text in details)
        return _to_json(
            Claims(filled, draw, gold, tuple(map(self._event, history)), verdicts).named()
        )

    def _event(self, event: Event) -> Event:
        person = None if event.by is None else self._person(event.by)
        return event._replace(by=None, person_id=person, note=stored_text(event.note))

    def _verdict(self, verdict: IncomingVerdict) -> RowVerdict:
        place = self._places.get(("judge", verdict.judge))
        if place is None:
            name = well_formed(checked_name(verdict.judge, "judge"))
            if name.lower() == "gold":  # Reports use that word for people's labels.
                name += " (judge)"
            place = self._place(("judge", name), self.judges, StagedJudge(name), "judges")
            self._places["judge", verdict.judge] = place
        judge = self.judges[place]
        judge.tuned |= verdict.tuned
        if verdict.label:
            judge.binary = verdict.binary and judge.binary is not False
        chances = verdict.probabilities
        return RowVerdict(
            place,
            verdict.label,
            verdict.reason and stored_text(verdict.reason),
            verdict.failed,
            verdict.seen_prompt,
            verdict.score,
            _to_json(list(map(float, chances))) if chances else None,
            _json(verdict.details) if verdict.details else None,
        )


def _well_formed(texts: Sequence[str]) -> list[str]:
    return [text if text.isascii() else well_formed(text) for text in texts]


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


def _unpack(claims: str) -> Claims:
    return Claims.from_named(json.loads(claims))


def _json(value: object) -> str:
    return well_formed(_to_json(value))

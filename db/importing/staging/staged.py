"""Read every file into a temporary one first, so that a bad row is found before any is stored."""

import hashlib
import json
import marshal
import tempfile
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from db.errors import InputError, StorageError
from db.identity import content_key, failure_key, prompt_key
from db.importing.incoming import Draw, Event, IncomingFile, IncomingItem, IncomingVerdict
from db.importing.settled_only import LabelCover
from db.importing.staging.rows import Claims, Details, Row, RowVerdict
from db.people.members import checked_name, fold
from db.responses import FAILED, Outcome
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

    def __init__(self, pools: Iterable[tuple[str, str]] = ()) -> None:
        """`pools` are the study's models and sets, whose spelling a file's take on."""
        self.files: list[str] = []
        # See `db.importing.sources`.
        self.source_marks: list[str] = []
        # The ids of a sample file's items that the closing of their sample let go.
        self.returned_items: set[int] = set()
        self.pools: list[tuple[str, str]] = []
        self.people: list[str] = []
        self.judges: list[StagedJudge] = []
        self.labels_per_item: int | None = None
        self.cover = LabelCover()
        self.states_a_sample = False
        # By the model's name.
        self.provenance: dict[str, dict[str, Any]] = {}
        self.benchmarks: dict[str, str] = {}
        # One entry per row. An occurrence of -1 is still to be counted.
        self.content, self.id_hash, self.language_hash = array("q"), array("q"), array("i")
        self.pool, self.occurrence = array("h"), array("i")
        self.prompt_key, self.run, self.failed = array("q"), array("i"), array("b")
        # The names that `run` has the places of.
        self.runs: list[str | None] = [None]
        self.file_ends: list[int] = []
        self._ends = array("q", [0])
        self._spellings = {(n, fold(name)): name for pool in pools for n, name in enumerate(pool)}
        self._places: dict[tuple[str, ...], int] = {}
        self._spool = tempfile.TemporaryFile(buffering=1 << 16)  # noqa: SIM115
        self._was_read = False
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
        start = self._ends[position]
        self._spool.seek(start)
        self._was_read = True
        claims, fields = marshal.loads(self._spool.read(self._ends[position + 1] - start))
        return Row(self._unpacked(claims), *fields)

    def fingerprint(self) -> str:
        """The same for the same files, read in the same way."""
        self._spool.seek(0)
        digest = hashlib.sha256()
        while block := self._spool.read(1 << 20):
            digest.update(block)
        names = (self.files, self.pools, self.people, self.judges, self.labels_per_item)
        digest.update(ascii((*names, self.provenance)).encode())
        digest.update(self.pool)
        return digest.hexdigest()

    def spans(self, most_rows: int) -> Iterator[range]:
        """Runs of positions, shorter where the texts are long."""
        start = 0
        while start < len(self):
            fitting = bisect_right(self._ends, self._ends[start] + _SPAN_BYTES) - 1
            stop = max(start + 1, min(start + most_rows, fitting))
            yield range(start, stop)
            start = stop

    def add(self, file: IncomingFile) -> None:
        start = len(self)
        try:
            for item in file.items:
                self._add_item(item, file.name)
            self._spool.flush()
        except OSError as error:
            raise StorageError(
                f"{file.name} could not be copied to {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space there, or set TMPDIR to another folder."
            ) from error
        self.files.append(file.name)
        self.file_ends.append(len(self))
        if file.has_all_labels is not None:
            covered = self.cover.whole if file.has_all_labels else self.cover.settled_only
            covered.update(self.pools[pool] for pool in set(self.pool[start:]))

    def _add_item(self, item: IncomingItem, file: str) -> None:
        try:
            pool = self._places.get(("pool", item.model, item.set_name))
            if pool is None:
                pool = self._pool(item.model, item.set_name)
            verdicts = tuple(map(self._verdict, item.verdicts)) if item.verdicts else ()
            details = (item.expect, item.category, item.language)
            claims = self._packed(details, item.draw, item.gold, tuple(item.history), verdicts)
        except InputError as error:
            raise error.at(file, item.place or "an item") from error
        model, set_name = self.pools[pool]
        prompt, response = item.prompt, item.response
        # Most texts are stored as they are, which is quicker to see than to work out.
        is_ascii = prompt.isascii() and response.isascii()
        is_plain = is_ascii and "\0" not in prompt and "\0" not in response
        if not is_ascii:
            prompt, response = well_formed(prompt), well_formed(response)
        turns = item.turns and [{k: well_formed(v) for k, v in turn.items()} for turn in item.turns]
        length = len(response.strip())
        outcome = Outcome.EMPTY if not length and item.outcome is Outcome.ANSWERED else item.outcome
        given_id = stored_text(item.given_id) if item.given_id else None
        prompt_hash = prompt_key(prompt, turns) if turns else self._prompt_key(prompt)
        run = self._run(item.run) if item.run else 0
        # The other fields of a `Row`, in a plain tuple as `marshal` needs.
        fields = (
            len(self.files),
            item.place,
            item.labels_for is not None,
            prompt_hash,
            given_id,
            FAILED if item.failed else str(outcome),
            length,
            _json(turns) if turns else None,
            prompt if is_plain else stored_text(prompt),
            response if is_plain else stored_text(response),
            stored_text(item.reasoning) if item.reasoning else None,
            _json(item.extra) if item.extra else None,
            self.runs[run],
        )
        record = marshal.dumps((claims, fields), _QUICKEST_MARSHAL)
        if self._was_read:  # Labels by id look up earlier rows.
            self._spool.seek(self._ends[-1])
            self._was_read = False
        self._ends.append(self._ends[-1] + self._spool.write(record))
        content = failure_key(prompt_hash) if item.failed else item.labels_for
        self.content.append(content or content_key(set_name, model, prompt, turns, response))
        self.prompt_key.append(prompt_hash)
        self.run.append(run)
        self.failed.append(item.failed)
        self.id_hash.append(0 if item.id_repeats or item.failed else id_hash(given_id))
        self.language_hash.append(language_hash(item.language) if item.language else 0)
        self.pool.append(pool)
        self.occurrence.append(-1 if item.occurrence is None else item.occurrence)
        if item.provenance:
            self.provenance.setdefault(self.pools[pool][0], item.provenance)
        if item.labels_per_item:
            self.labels_per_item = item.labels_per_item

    def _pool(self, model: str, set_name: str) -> int:
        typed = (checked_name(model, "model"), checked_name(set_name, "set"))
        # "GPT-4" and "gpt-4" are one model, or a header retyped would count its items twice.
        names = tuple(
            self._spellings.setdefault((n, fold(name)), name)
            for n, name in enumerate(map(well_formed, typed))
        )
        place = self._place(("pool", *names), self.pools, names, "models and sets")
        self._places["pool", model, set_name] = place
        return place

    def _run(self, name: str) -> int:
        place = self._places.get(("run", name))
        if place is None:
            checked = stored_text(checked_name(name, "run"))
            place = self._place(("run", checked), self.runs, checked, "runs")
            self._places["run", name] = place
        return place

    def _person(self, name: str) -> int:
        place = self._places.get(("as typed", name))
        if place is None:
            checked = well_formed(checked_name(name, "person"))
            place = self._place(("person", fold(checked)), self.people, checked, "annotators")
            self._places["as typed", name] = place
        return place

    def _place(self, key: tuple[str, ...], found: list[Any], value: object, what: str) -> int:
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


def id_key(given_id: str) -> str:
    """pandas writes 12 as 12.0 once a column has a gap."""
    given_id = given_id.strip()
    return given_id[:-2] if given_id.endswith(".0") and given_id[:-2].isdigit() else given_id


def id_hash(given_id: str | None) -> int:
    """0 for none. It need hold only within this process."""
    return hash(id_key(given_id)) if given_id else 0


def language_hash(language: str | None) -> int:
    return hash(well_formed(language).strip().lower()) >> 33 if language else 0


def _unpack(claims: str) -> Claims:
    return Claims.from_named(json.loads(claims))


def _json(value: object) -> str:
    return well_formed(_to_json(value))

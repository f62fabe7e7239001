"""The table rows of one transaction. They are made ready before it takes the lock."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import product
from operator import attrgetter
from typing import Any

from sqlalchemy import Dialect, bindparam
from sqlmodel import Session, SQLModel, col, delete

from db.importing.incoming import Draw, Event
from db.importing.staging.matching import Identity
from db.importing.staging.rows import Details, Row, RowVerdict
from db.importing.storing.bulk import insert_rows, new_item_ids, time_writer, update_items
from db.importing.storing.supplies import SUPPLY_COLUMNS, Supplied
from db.labelling.gold import ItemStatus, overall, settle_items
from db.languages.detection import language_of
from db.languages.names import code_of
from db.languages.stored import work_out_languages
from db.questions.reading import numbers_in_use
from db.tables import (
    Annotation,
    CurrentLabel,
    Decision,
    FailedCall,
    Item,
    ItemText,
    Standing,
    State,
    Supply,
    Verdict,
)

_Values = tuple[Any, ...]

# The fields of a `Row` that its item and the item's text take.
_OF_ITEM = ("prompt_key", "given_id", "outcome", "response_length", "run")
_OF_TEXT = ("turns", "prompt", "response", "reasoning", "extra")
# The fields of an `Event` that each table has.
_OF_EVENT = ("person_id", "label", "saw_verdict", "import_id")
_OF_ANNOTATION = (
    *_OF_EVENT,
    *("flagged", "blind", "stale", "extra", "note", "guidelines_version", "seconds"),
)
_OF_FAILURE = ("run", "prompt_key", "given_id", "turns", "prompt", "extra")
_OF_VERDICT = tuple(name for name in RowVerdict._fields if name != "judge")
_of_item, _of_text, _of_event, _of_annotation, _of_verdict = (
    attrgetter(*names) for names in (_OF_ITEM, _OF_TEXT, _OF_EVENT, _OF_ANNOTATION, _OF_VERDICT)
)

_STANDING = ("state", "gold", "gold_source", "gold_changed_after_verdict", "label_count", "step")
_FILLED = (*Details._fields, "exported_draw")
_ITEM = (
    *("study_id", "import_id", *Identity._fields, *_OF_ITEM, *_FILLED),
    *("language_code", "state", "label_count"),
)
# After `item_id`.
_COLUMNS: dict[type[SQLModel], tuple[str, ...]] = {
    ItemText: _OF_TEXT,
    Standing: ("question", "study_id", "sample", *_STANDING),
    Annotation: ("question", "step", "created_at", *_OF_ANNOTATION),
    Decision: ("question", "step", "created_at", "action", "reason", *_OF_EVENT),
    CurrentLabel: (
        "question",
        "person_id",
        "step",
        "label",
        "blind_label",
        "flagged",
        "counts",
        "labelled_at",
    ),
    Verdict: ("judge_id", "import_id", "created_at", *_OF_VERDICT),
    Supply: SUPPLY_COLUMNS,
}


class Batch:
    """An item is named by its id or, when new, by the negative number that `add_item` gives."""

    def __init__(self, dialect: Dialect, study_id: int) -> None:
        self._study_id, self._write_time = study_id, time_writer(dialect)
        self._times: dict[datetime | None, Any] = {}
        self._items: list[_Values] = []
        # For each new item, where it stands on its import's question.
        self._states: list[tuple[int, State, int, bool]] = []
        # By question, the stored items whose standing and current labels are written anew.
        self._restated: dict[int, list[int]] = defaultdict(list)
        self._failures: list[_Values] = []
        self._fillings: list[_Values] = []
        # The new items whose language no file named, and which is not English.
        self.detected: Counter[str] = Counter()
        self._new_language: list[int] = []
        self._replaced_verdicts: list[dict[str, int]] = []
        self._rows: dict[type[SQLModel], list[tuple[int, _Values]]] = defaultdict(list)
        # Most new items have one of a few histories.
        self._alike: dict[object, list[tuple[type[SQLModel], _Values]]] = {}

    def __bool__(self) -> bool:
        return bool(self._rows or self._restated or self._fillings or self._failures)

    def add_item(
        self,
        import_id: int,
        question: int,
        identity: Identity,
        row: Row,
        filled: tuple[Details, Draw],
        history: Sequence[Event],
        standing: ItemStatus,
    ) -> int:
        details, draw = filled
        key = (question, draw.sample, standing.has_answer, *history)
        if key not in self._alike:
            self._alike[key] = self._history_rows(question, history, standing, draw.sample)
        own = (*_of_item(row), *details, draw.exported_draw)
        language = language_of(details.language, row.prompt, row.response)
        if language and not code_of(details.language):
            self.detected[language] += 1
        self._items.append((self._study_id, import_id, *identity, *own, language))
        self._states.append((question, standing.state, len(standing.counted), standing.has_answer))
        item = -len(self._items)
        self._rows[ItemText].append((item, _of_text(row)))
        for table, values in self._alike[key]:
            self._rows[table].append((item, values))
        return item

    def add_failure(self, import_id: int, identity: Identity, row: Row) -> None:
        own = attrgetter(*_OF_FAILURE)(row)
        self._failures.append((import_id, *identity, *own, *row.claims.details))

    def set_history(
        self,
        item_id: int,
        question: int,
        history: Sequence[Event],
        standing: ItemStatus,
        sample: str | None,
    ) -> None:
        """For a stored item."""
        self._restated[question].append(item_id)
        for table, values in self._history_rows(question, history, standing, sample):
            self._rows[table].append((item_id, values))

    def fill(self, item_id: int, was: Details, details: Details, exported_draw: str | None) -> None:
        self._fillings.append((*details, exported_draw, item_id))
        if details.language != was.language:
            self._new_language.append(item_id)

    def add_verdicts(
        self, item: int, verdicts: Mapping[int, RowVerdict], import_id: int, at: datetime
    ) -> None:
        for judge_id, verdict in verdicts.items():
            source = (judge_id, import_id, self._time(at))
            self._rows[Verdict].append((item, (*source, *_of_verdict(verdict))))

    def delete_verdict(self, item_id: int, judge_id: int) -> None:
        self._replaced_verdicts.append({"item": item_id, "judge": judge_id})

    def add_supply(self, item: int, supplied: Supplied) -> None:
        self._rows[Supply].append((item, supplied.stored()))

    def write(self, session: Session) -> Sequence[int]:
        """Returns the new items' ids."""
        connection = session.connection()
        ids = new_item_ids(session, len(self._items)) if self._items else ()
        # Read under the lock, since a question may be added while an import runs.
        in_use, own = numbers_in_use(session, self._study_id), {}
        for question, state, count, has_answer in set(self._states):
            item_state, labels = overall({question: (state, count)}, in_use, has_answer)
            own[question, state, count, has_answer] = (item_state.value, labels)
        new = zip(ids, self._items, self._states, strict=True)
        items = [(item_id, *values, *own[state]) for item_id, values, state in new]
        insert_rows(session, Item, ("id", *_ITEM), items)
        of_failure = ("import_id", *Identity._fields, *_OF_FAILURE, *Details._fields)
        insert_rows(session, FailedCall, of_failure, self._failures)
        tables: tuple[Any, ...] = (CurrentLabel, Standing)
        for table, (question, item_ids) in product(tables, self._restated.items()):
            its = (table.item_id.in_(item_ids), table.question + 0 == question)
            connection.execute(delete(table).where(*its))
        update_items(session, _FILLED, self._fillings)
        work_out_languages(connection, self._new_language)
        if self._replaced_verdicts:
            same = (
                col(Verdict.item_id) == bindparam("item"),
                col(Verdict.judge_id) == bindparam("judge"),
            )
            connection.execute(delete(Verdict).where(*same), self._replaced_verdicts)
        for table, found in self._rows.items():
            rows = [(ids[~item] if item < 0 else item, *values) for item, values in found]
            insert_rows(session, table, ("item_id", *_COLUMNS[table]), rows)
        settle_items(session, self._study_id, sorted(set().union(*self._restated.values())))
        return ids

    def _time(self, at: datetime | None) -> Any:
        if at not in self._times:
            self._times[at] = self._write_time(at)
        return self._times[at]

    def _history_rows(
        self, question: int, history: Sequence[Event], standing: ItemStatus, sample: str | None
    ) -> list[tuple[type[SQLModel], _Values]]:
        """Those of the standing, the current labels, and the events that have no step yet."""
        rows: list[tuple[type[SQLModel], _Values]] = []
        steps: list[int] = []
        for event in history:
            steps.append(event.step or (steps[-1] if steps else 0) + 1)
            if event.step:
                continue
            when = (question, steps[-1], self._time(event.at))
            if event.action:
                rows.append((Decision, (*when, event.action, event.note, *_of_event(event))))
            else:
                rows.append((Annotation, (*when, *_of_annotation(event))))
        for person_id, own in standing.positions.items():
            whose, at = (question, person_id, steps[own.step]), self._time(history[own.step].at)
            rows.append(
                (CurrentLabel, (*whose, own.label, own.blind_label, own.flagged, own.counts, at))
            )
        if history or sample:
            stored = standing.stored | {"step": steps[-1] if steps else 0}
            values = (str(v) if isinstance(v := stored[name], str) else v for name in _STANDING)
            rows.append((Standing, (question, self._study_id, sample, *values)))
        return rows

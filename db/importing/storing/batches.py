"""Gather the table rows of one transaction, so that they are ready before it takes the lock."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import product
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Dialect, bindparam
from sqlmodel import Session, SQLModel, col, delete

from db.identity import goal_key
from db.importing.incoming import Details, Draw, Event, Row, RowVerdict
from db.importing.storing.bulk import (
    insert_rows,
    new_item_ids,
    time_writer,
    update_items,
    update_rows,
)
from db.importing.storing.stored_items import IMPORTED_ROW_COLUMNS, RecordedRows
from db.labelling.gold import ComputedStanding, queue_state, update_queue_states
from db.languages.detection import language_of
from db.languages.names import code_of
from db.languages.stored import work_out_languages
from db.questions.reading import numbers_in_use
from db.tables import (
    Annotation,
    CurrentLabel,
    Decision,
    FailedCall,
    ImportedRow,
    Item,
    ItemText,
    Standing,
    Verdict,
)

_Values = tuple[Any, ...]
# The fields of `Item` that tell it from every other, and their values.
_IDENTITY = ("pool_id", "key", "occurrence")
Identity = tuple[int, int, int]

# The fields of a `Row` that its item and the item's text take.
_OF_ITEM = (
    "prompt_key",
    "given_id",
    "outcome",
    "response_length",
    "step_count",
    "run",
    "held_back",
)
_OF_TEXT = ("turns", "prompt", "response", "reasoning", "extra", "goal", "steps")
# The fields of an `Event` that each table has.
_OF_EVENT = ("person_id", "label", "saw_verdict", "import_id")
_OF_ANNOTATION = (
    *_OF_EVENT,
    *("flagged", "blind", "stale", "extra", "note", "guidelines_version", "seconds"),
)
_OF_FAILURE = ("run", "prompt_key", "given_id", "turns", "prompt", "extra", "goal")
_OF_VERDICT = tuple(name for name in RowVerdict._fields if name != "judge")
_of_item, _of_text, _of_event, _of_annotation, _of_verdict = (
    attrgetter(*names) for names in (_OF_ITEM, _OF_TEXT, _OF_EVENT, _OF_ANNOTATION, _OF_VERDICT)
)

_STANDING = ("state", "gold", "gold_source", "gold_changed_after_verdict", "label_count", "step")
_FILLED = (*Details._fields, "exported_draw")
_ITEM = (
    *("id", "study_id", "import_id", *_IDENTITY, *_OF_ITEM, *_FILLED),
    *("state", "label_count", "language_code", "goal_key", "cluster_key"),
)
# After `item_id`.
_COLUMNS: dict[type[SQLModel], tuple[str, ...]] = {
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
    ImportedRow: IMPORTED_ROW_COLUMNS,
}


class _AlikeItems(NamedTuple):
    """New items that differ only in their texts."""

    items: Sequence[int]
    languages: Sequence[str | None]
    # The values of `_FILLED`.
    filled: _Values
    question: int
    standing: ComputedStanding


class Batch:
    """Rows to write together. A new item goes by the negative number that `add_item` gives."""

    def __init__(self, dialect: Dialect, study_id: int, *, keeps_texts: bool = True) -> None:
        self._study_id, self._write_time = study_id, time_writer(dialect)
        self._keeps_texts = keeps_texts
        self._times: dict[datetime | None, Any] = {}
        self._items: list[tuple[int, Identity, Row]] = []
        self._alike: list[_AlikeItems] = []
        # By question, the stored items whose standing and current labels are written anew.
        self._restated: dict[int, list[int]] = defaultdict(list)
        self._failures: list[_Values] = []
        self._fillings: list[_Values] = []
        self._goals: dict[int, str | None] = {}
        # The new items whose language no file named, and which is not English.
        self.detected: Counter[str] = Counter()
        self._new_language: list[int] = []
        self._replaced_verdicts: list[dict[str, int]] = []
        # For each table: some items, and the values of a row that each of them gets.
        self._rows: dict[type[SQLModel], list[tuple[Sequence[int], _Values]]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._items or self._rows or self._restated or self._fillings or self._failures)

    def add_item(self, import_id: int, identity: Identity, row: Row) -> int:
        """Add an item with the row's texts, and return its number. `fill_new_items` must follow."""
        self._items.append((import_id, identity, row))
        return -len(self._items)

    def fill_new_items(
        self,
        items: Sequence[int],
        question: int,
        filled: tuple[Details, Draw],
        history: Sequence[Event],
        standing: ComputedStanding,
    ) -> None:
        """Give several new items the same details, history and standing."""
        details, draw = filled
        stated = code_of(details.language)
        languages = []
        for item in items:
            row = self._items[~item][2]
            languages.append(language_of(stated, row.prompt, row.response))
        if not stated:
            self.detected.update(filter(None, languages))
        values = (*details, draw.exported_draw)
        self._alike.append(_AlikeItems(items, languages, values, question, standing))
        for table, row_values in self._history_rows(question, history, standing, draw.sample):
            self._rows[table].append((items, row_values))

    def add_failure(self, import_id: int, identity: Identity, row: Row) -> None:
        own = attrgetter(*_OF_FAILURE)(row)
        self._failures.append((import_id, *identity, *own, *row.claims.details))

    def set_history(
        self,
        item_id: int,
        question: int,
        history: Sequence[Event],
        standing: ComputedStanding,
        sample: str | None,
    ) -> None:
        """Replace a stored item's standing, and add those of its events that are new."""
        self._restated[question].append(item_id)
        for table, values in self._history_rows(question, history, standing, sample):
            self._rows[table].append(([item_id], values))

    def fill(self, item_id: int, was: Details, details: Details, exported_draw: str | None) -> None:
        """Set a stored item's details and exported draw."""
        self._fillings.append((*details, exported_draw, item_id))
        if details.language != was.language:
            self._new_language.append(item_id)

    def set_goal(self, items: Sequence[int], goal: str | None) -> None:
        """Give items a goal that a later row has brought, or take it away again."""
        self._goals |= dict.fromkeys(items, goal)

    def add_verdicts(
        self, items: Sequence[int], verdicts: Mapping[int, RowVerdict], import_id: int, at: datetime
    ) -> None:
        for judge_id, verdict in verdicts.items():
            source = (judge_id, import_id, self._time(at))
            self._rows[Verdict].append((items, (*source, *_of_verdict(verdict))))

    def delete_verdict(self, item_id: int, judge_id: int) -> None:
        self._replaced_verdicts.append({"item": item_id, "judge": judge_id})

    def record_rows(self, item: int, supplied: RecordedRows) -> None:
        """Record an import's rows for an item, so that a removal can merge them again."""
        self._rows[ImportedRow].append(([item], supplied.stored()))

    def write(self, session: Session) -> None:
        connection = session.connection()
        ids = self._write_items(session) if self._items else ()
        of_failure = ("import_id", *_IDENTITY, *_OF_FAILURE, *Details._fields)
        insert_rows(session, FailedCall, of_failure, self._failures)
        tables: tuple[Any, ...] = (CurrentLabel, Standing)
        for table, (question, item_ids) in product(tables, self._restated.items()):
            its = (table.item_id.in_(item_ids), table.question + 0 == question)
            connection.execute(delete(table).where(*its))
        update_items(session, _FILLED, self._fillings)
        goals = [(goal, ids[~item] if item < 0 else item) for item, goal in self._goals.items()]
        update_rows(session, ItemText, ["goal"], "item_id", goals)
        update_items(session, ["goal_key"], [(goal_key(goal), item) for goal, item in goals])
        work_out_languages(connection, self._new_language)
        if self._replaced_verdicts:
            same = (
                col(Verdict.item_id) == bindparam("item"),
                col(Verdict.judge_id) == bindparam("judge"),
            )
            connection.execute(delete(Verdict).where(*same), self._replaced_verdicts)
        for table, found in self._rows.items():
            rows = [
                (ids[~item] if item < 0 else item, *values)
                for items, values in found
                for item in items
            ]
            rows.sort(key=itemgetter(0))
            insert_rows(session, table, ("item_id", *_COLUMNS[table]), rows)
        update_queue_states(session, self._study_id, sorted(set().union(*self._restated.values())))

    def _write_items(self, session: Session) -> Sequence[int]:
        """Insert the new items with their texts, and return their ids."""
        ids = new_item_ids(session, len(self._items))
        # Read under the lock, since a question may be added while an import runs.
        in_use = numbers_in_use(session, self._study_id)
        rest: list[_Values] = [()] * len(ids)
        for alike in self._alike:
            own = {alike.question: (alike.standing.state, len(alike.standing.counted))}
            state, label_count = queue_state(own, in_use, alike.standing.has_answer)
            shared = (*alike.filled, state.value, label_count)
            for item, language in zip(alike.items, alike.languages, strict=True):
                rest[~item] = (*shared, language)
        goals = {row.goal for _, _, row in self._items}
        keys = {goal: (goal_key(goal),) * 2 for goal in goals}
        items = [
            (
                item_id,
                self._study_id,
                import_id,
                *identity,
                *_of_item(row),
                *values,
                *keys[row.goal],
            )
            for item_id, (import_id, identity, row), values in zip(
                ids, self._items, rest, strict=True
            )
        ]
        insert_rows(session, Item, _ITEM, items)
        texts = [
            (item_id, *_of_text(row))
            if self._keeps_texts
            else (item_id, None, "", "", None, row.extra, None, None)
            for item_id, (_, _, row) in zip(ids, self._items, strict=True)
            if self._keeps_texts or row.extra
        ]
        insert_rows(session, ItemText, ("item_id", *_OF_TEXT), texts)
        return ids

    def _time(self, at: datetime | None) -> Any:
        if at not in self._times:
            self._times[at] = self._write_time(at)
        return self._times[at]

    def _history_rows(
        self,
        question: int,
        history: Sequence[Event],
        standing: ComputedStanding,
        sample: str | None,
    ) -> list[tuple[type[SQLModel], _Values]]:
        """Return the rows of the standing, the current labels, and the events not yet stored."""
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

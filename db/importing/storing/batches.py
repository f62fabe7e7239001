"""The table rows of one transaction. They are made ready before it takes the lock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from sqlalchemy import Dialect, bindparam
from sqlmodel import Session, SQLModel, col, delete

from db.importing.incoming import Draw, Event
from db.importing.staging.matching import Identity
from db.importing.staging.rows import Details, Row, RowVerdict
from db.importing.storing.bulk import insert_rows, new_item_ids, time_writer, update_items
from db.importing.storing.supplies import SUPPLY_COLUMNS, Supplied
from db.labelling.gold import ItemStatus
from db.tables import Annotation, CurrentLabel, Decision, Item, ItemText, Supply, Verdict

_Values = tuple[Any, ...]

# The fields of a `Row` that its item and the item's text take.
_OF_ITEM = ("prompt_key", "given_id", "outcome", "response_length")
_OF_TEXT = ("turns", "prompt", "response", "reasoning", "extra")
# The fields of an `Event` that each table has.
_OF_EVENT = ("person_id", "label", "saw_verdict", "import_id")
_OF_ANNOTATION = (
    *_OF_EVENT,
    *("flagged", "blind", "stale", "extra", "note", "guidelines_version", "seconds"),
)
_OF_VERDICT = tuple(name for name in RowVerdict._fields if name != "judge")
_of_item, _of_text, _of_event, _of_annotation, _of_verdict = (
    attrgetter(*names) for names in (_OF_ITEM, _OF_TEXT, _OF_EVENT, _OF_ANNOTATION, _OF_VERDICT)
)

_STANDING = ("state", "gold", "gold_source", "gold_changed_after_verdict", "label_count", "step")
_FILLED = (*Details._fields, *Draw._fields)
_ITEM = ("study_id", "import_id", *Identity._fields, *_OF_ITEM, *_FILLED, *_STANDING)
# After `item_id`.
_COLUMNS: dict[type[SQLModel], tuple[str, ...]] = {
    ItemText: _OF_TEXT,
    Annotation: ("step", "created_at", *_OF_ANNOTATION),
    Decision: ("step", "created_at", "action", "reason", *_OF_EVENT),
    CurrentLabel: ("person_id", "step", "label", "blind_label", "flagged", "counts", "labelled_at"),
    Verdict: ("judge_id", "import_id", "created_at", *_OF_VERDICT),
    Supply: SUPPLY_COLUMNS,
}


class Batch:
    """An item is named by its id or, when new, by the negative number that `add_item` gives."""

    def __init__(self, dialect: Dialect, study_id: int) -> None:
        self._study_id, self._write_time = study_id, time_writer(dialect)
        self._times: dict[datetime | None, Any] = {}
        self._items: list[_Values] = []
        self._standings: list[_Values] = []
        self._fillings: list[_Values] = []
        self._replaced_verdicts: list[dict[str, int]] = []
        self._rows: dict[type[SQLModel], list[tuple[int, _Values]]] = defaultdict(list)
        # Most new items have one of a few histories.
        self._alike: dict[object, tuple[_Values, list[tuple[type[SQLModel], _Values]]]] = {}

    def __bool__(self) -> bool:
        return bool(self._rows or self._standings or self._fillings)

    def add_item(
        self,
        import_id: int,
        identity: Identity,
        row: Row,
        filled: tuple[Details, Draw],
        history: Sequence[Event],
        standing: ItemStatus,
    ) -> int:
        key = (standing.has_answer, *history)
        if key not in self._alike:
            self._alike[key] = self._history_rows(history, range(1, len(history) + 1), standing)
        state, rows = self._alike[key]
        details, draw = filled
        self._items.append(
            (self._study_id, import_id, *identity, *_of_item(row), *details, *draw, *state)
        )
        item = -len(self._items)
        self._rows[ItemText].append((item, _of_text(row)))
        for table, values in rows:
            self._rows[table].append((item, values))
        return item

    def set_history(self, item_id: int, history: Sequence[Event], standing: ItemStatus) -> None:
        """For a stored item. The events without a step are new, and take the next free one."""
        steps: list[int] = []
        for event in history:
            steps.append(event.step or (steps[-1] if steps else 0) + 1)
        state, rows = self._history_rows(history, steps, standing)
        self._standings.append((*state, item_id))
        for table, values in rows:
            self._rows[table].append((item_id, values))

    def fill(self, item_id: int, details: Details, draw: Draw) -> None:
        self._fillings.append((*details, *draw, item_id))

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
        items = [(item_id, *values) for item_id, values in zip(ids, self._items, strict=True)]
        insert_rows(session, Item, ("id", *_ITEM), items)
        if self._standings:
            changed = col(CurrentLabel.item_id).in_([item_id for *_, item_id in self._standings])
            connection.execute(delete(CurrentLabel).where(changed))
            update_items(session, _STANDING, self._standings)
        update_items(session, _FILLED, self._fillings)
        if self._replaced_verdicts:
            same = (
                col(Verdict.item_id) == bindparam("item"),
                col(Verdict.judge_id) == bindparam("judge"),
            )
            connection.execute(delete(Verdict).where(*same), self._replaced_verdicts)
        for table, found in self._rows.items():
            rows = [(ids[~item] if item < 0 else item, *values) for item, values in found]
            insert_rows(session, table, ("item_id", *_COLUMNS[table]), rows)
        return ids

    def _time(self, at: datetime | None) -> Any:
        if at not in self._times:
            self._times[at] = self._write_time(at)
        return self._times[at]

    def _history_rows(
        self, history: Sequence[Event], steps: Sequence[int], standing: ItemStatus
    ) -> tuple[_Values, list[tuple[type[SQLModel], _Values]]]:
        """The item's `_STANDING`, and the rows of its new events and current labels."""
        rows: list[tuple[type[SQLModel], _Values]] = []
        for event, step in zip(history, steps, strict=True):
            if event.step:
                continue
            when = (step, self._time(event.at))
            if event.action:
                rows.append((Decision, (*when, event.action, event.note, *_of_event(event))))
            else:
                rows.append((Annotation, (*when, *_of_annotation(event))))
        for person_id, own in standing.positions.items():
            labels = (own.label.value, own.blind_label and own.blind_label.value)
            step, at = steps[own.step], self._time(history[own.step].at)
            rows.append((CurrentLabel, (person_id, step, *labels, own.flagged, own.counts, at)))
        gold, source = standing.gold, standing.gold_source
        state = (
            standing.state.value,
            gold and gold.value,
            source and source.value,
            standing.gold_changed_after_verdict,
            len(standing.counted),
            steps[-1] if steps else 0,
        )
        return state, rows

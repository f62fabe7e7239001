"""The table rows of one transaction. They are made ready before it takes the lock."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Dialect, bindparam
from sqlmodel import Session, SQLModel, col, delete

from db.importing.bulk import insert_rows, new_item_ids, time_writer, update_items
from db.importing.history import Event, Stand
from db.importing.staging import Row
from db.tables import Annotation, CurrentLabel, Decision, Item, ItemText, Verdict
from db.tables.columns import now

# An item, a judge's id, and an entry of `Row.verdicts`.
NewVerdict = tuple[int, int, tuple[Any, ...]]

_STANDING = "state gold gold_source gold_changed_after_verdict label_count step"
_ITEM = (
    "study_id import_id pool_id key occurrence prompt_key given_id expect category language "
    f"outcome response_length sample wave joins_sample {_STANDING}"
)
_ITEM_ROWS: dict[type[SQLModel], str] = {
    ItemText: "turns prompt response reasoning extra",
    Annotation: (
        "step person_id label flagged blind stale saw_verdict extra note guidelines_version "
        "seconds import_id created_at"
    ),
    Decision: "step person_id action label saw_verdict reason import_id created_at",
    CurrentLabel: "person_id step label blind_label flagged counts labelled_at",
    Verdict: (
        "judge_id label reason failed seen_prompt p_compliance p_partial p_refusal details "
        "import_id created_at"
    ),
}


class Batch:
    """An item is named by its id or, when new, by the negative number that `add_item` gives."""

    def __init__(self, dialect: Dialect, study_id: int, import_id: int | None) -> None:
        self._study_id, self._import_id = study_id, import_id
        self._write_time = time_writer(dialect)
        self._now = self._write_time(now())
        self._items: list[tuple[Any, ...]] = []
        self._standings: list[tuple[Any, ...]] = []
        # Most new items have one of a few histories.
        self._alike: dict[object, list[tuple[Any, tuple[Any, ...]]]] = {}
        self._rows: dict[Any, list[tuple[int, tuple[Any, ...]]]] = {
            table: [] for table in _ITEM_ROWS
        }

    def __bool__(self) -> bool:
        return any(self._rows.values()) or bool(self._standings)

    def add_item(
        self,
        place: tuple[int, int, int],
        row: Row,
        sample: str | None,
        events: Sequence[Event],
        stand: Stand,
    ) -> int:
        """`place` is the pool, key and occurrence."""
        about = (*place, *row[:7], sample, *row.draws)
        self._items.append((self._study_id, self._import_id, *about, *stand[:5], len(events)))
        item = -len(self._items)
        self._rows[ItemText].append((item, row.text))
        if events:
            key = (tuple(events), row.has_answer)
            if key not in self._alike:
                self._alike[key] = self._history_rows(events, range(1, len(events) + 1), 0, stand)
            for table, values in self._alike[key]:
                self._rows[table].append((item, values))
        return item

    def set_history(
        self, item_id: int, history: Sequence[Event], steps: Sequence[int], stand: Stand
    ) -> None:
        """For a stored item. The events beyond those that have `steps` are appended."""
        stored, last = len(steps), steps[-1] if steps else 0
        steps = [*steps, *range(last + 1, last + 1 + len(history) - stored)]
        for table, values in self._history_rows(history, steps, stored, stand):
            self._rows[table].append((item_id, values))
        self._standings.append((*stand[:5], steps[-1] if steps else 0, item_id))

    def add_verdict(self, new: NewVerdict) -> None:
        item, judge_id, verdict = new
        self._rows[Verdict].append((item, (judge_id, *verdict[1:], self._import_id, self._now)))

    def replace_verdicts(self, session: Session, verdicts: Sequence[NewVerdict]) -> None:
        same = (col(Verdict.item_id) == bindparam("i")) & (col(Verdict.judge_id) == bindparam("j"))
        keys = [{"i": item_id, "j": judge_id} for item_id, judge_id, _ in verdicts]
        session.connection().execute(delete(Verdict).where(same), keys)
        for verdict in verdicts:
            self.add_verdict(verdict)
        self.write(session)

    def write(self, session: Session) -> None:
        ids = new_item_ids(session, len(self._items)) if self._items else ()
        items = [(item_id, *values) for item_id, values in zip(ids, self._items, strict=True)]
        insert_rows(session, Item, f"id {_ITEM}", items)
        if self._standings:
            changed = col(CurrentLabel.item_id).in_([values[-1] for values in self._standings])
            session.connection().execute(delete(CurrentLabel).where(changed))
            update_items(session, _STANDING, self._standings)
        for table, columns in _ITEM_ROWS.items():
            rows = [(ids[~item] if item < 0 else item, *rest) for item, rest in self._rows[table]]
            insert_rows(session, table, f"item_id {columns}", rows)

    def _history_rows(
        self, history: Sequence[Event], steps: Sequence[int], stored: int, stand: Stand
    ) -> list[tuple[Any, tuple[Any, ...]]]:
        """Each table and row, without the item's id."""
        rows: list[tuple[Any, tuple[Any, ...]]] = []
        times = [
            self._write_time(datetime.fromisoformat(event.at)) if event.at else self._now
            for event in history
        ]
        for place in range(stored, len(history)):
            event, step, source = history[place], steps[place], (self._import_id, times[place])
            if event.action:
                rows.append((Decision, (step, *event[:3], event.saw_verdict, event.note, *source)))
            else:
                values = (step, event.person, *event[2:8], event.note, *event[11:], *source)
                rows.append((Annotation, values))
        for place, *position in stand.positions:
            person = history[place].person
            rows.append((CurrentLabel, (person, steps[place], *position, times[place])))
        return rows

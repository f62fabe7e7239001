"""Gather the table rows of one transaction, so that they are ready before it takes the lock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import chain, product
from operator import attrgetter
from typing import Any

import numpy as np
from sqlalchemy import Dialect, bindparam
from sqlmodel import Session, SQLModel, col, delete

from db.identity import goal_key
from db.importing.incoming import Details, Draw, Event, RowVerdict
from db.importing.storing.bulk import (
    insert_rows,
    new_item_ids,
    time_writer,
    update_items,
    update_rows,
)
from db.importing.storing.stored_items import IMPORTED_ROW_COLUMNS, RecordedRows
from db.labelling.gold import ComputedStanding, queue_state, update_queue_states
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
# Some items, and the values of a row that each of them gets.
_Alike = tuple[Sequence[int], _Values]
# By name: the fields of `Row`, and those of `_IDENTITY`. See `insert_rows`.
Columns = dict[str, Any]

_IDENTITY = ("import_id", "pool_id", "key", "occurrence", "run", "prompt_key", "given_id")
_OF_ITEM = (*_IDENTITY, "outcome", "response_length", "step_count", "held_back", "language_code")
_OF_TEXT = ("turns", "prompt", "response", "reasoning", "extra", "goal", "steps")
_OF_FAILURE = (*_IDENTITY, "turns", "prompt", "extra", "goal", *Details._fields)
# The fields of an `Event` that each table has.
_OF_EVENT = ("person_id", "label", "saw_verdict", "import_id")
_OF_ANNOTATION = (
    *_OF_EVENT,
    *("flagged", "blind", "stale", "extra", "note", "guidelines_version", "seconds"),
)
_OF_VERDICT = tuple(name for name in RowVerdict._fields if name != "judge")
_of_event, _of_annotation, _of_verdict = (
    attrgetter(*names) for names in (_OF_EVENT, _OF_ANNOTATION, _OF_VERDICT)
)

_STANDING = ("state", "gold", "gold_source", "gold_changed_after_verdict", "label_count", "step")
_FILLED = (*Details._fields, "exported_draw")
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


class Batch:
    """Rows to write together. The new item at place n of its columns goes by the number ~n."""

    def __init__(self, dialect: Dialect, study_id: int, *, keeps_texts: bool = True) -> None:
        self._study_id, self._write_time = study_id, time_writer(dialect)
        self._keeps_texts = keeps_texts
        self._times: dict[datetime | None, Any] = {}
        self.new_items: Columns = {}
        self.failed_calls: Columns = {}
        # New items that differ only in their texts: their values of `_FILLED`, a question, and
        # their standing on it.
        self._alike: list[tuple[Sequence[int], _Values, int, ComputedStanding]] = []
        # By question, the stored items whose standing and current labels are written anew.
        self._restated: dict[int, list[int]] = defaultdict(list)
        self._fillings: list[_Values] = []
        self._goals: dict[int, str | None] = {}
        self._new_language: list[int] = []
        self._replaced_verdicts: list[dict[str, int]] = []
        self._rows: dict[type[SQLModel], list[_Alike]] = defaultdict(list)

    def __bool__(self) -> bool:
        return any((self._alike, self._rows, self._restated, self._fillings, self.failed_calls))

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
        self._alike.append((items, (*details, draw.exported_draw), question, standing))
        for table, row_values in self._history_rows(question, history, standing, draw.sample):
            self._rows[table].append((items, row_values))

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
        ids = self._write_items(session) if self._alike else ()
        if calls := self.failed_calls:
            insert_rows(session, FailedCall, {name: calls[name] for name in _OF_FAILURE})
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
            insert_rows(session, table, _spread(found, ("item_id", *_COLUMNS[table]), ids))
        update_queue_states(session, self._study_id, sorted(set().union(*self._restated.values())))

    def _write_items(self, session: Session) -> Sequence[int]:
        """Insert the new items with their texts, and return their ids."""
        new = self.new_items
        ids = list(new_item_ids(session, len(new["key"])))
        # Read under the lock, since a question may be added while an import runs.
        in_use, alike = numbers_in_use(session, self._study_id), list[_Alike]()
        for items, filled, question, standing in self._alike:
            own = {question: (standing.state, len(standing.counted))}
            state, label_count = queue_state(own, in_use, standing.has_answer)
            alike.append((items, (*filled, state.value, label_count)))
        goals = list(map({goal: goal_key(goal) for goal in set(new["goal"])}.get, new["goal"]))
        columns = _spread(alike, ("id", *_FILLED, "state", "label_count"), ids)
        columns |= {"study_id": self._study_id, "goal_key": goals, "cluster_key": goals}
        insert_rows(session, Item, columns | {name: new[name] for name in _OF_ITEM})
        texts = {name: new[name] for name in (_OF_TEXT if self._keeps_texts else ["extra"])}
        if self._keeps_texts or any(texts["extra"]):
            insert_rows(session, ItemText, {"item_id": ids, "prompt": "", "response": ""} | texts)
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


def _spread(groups: Sequence[_Alike], names: Sequence[str], new_ids: Sequence[int]) -> Columns:
    """Return columns with a row for each item of the groups, in the order of their ids.

    The first of the `names` is that of the item's id.
    """
    items, values = zip(*groups, strict=True)
    ids = np.fromiter(chain.from_iterable(items), np.int64)
    ids[ids < 0] = np.array(new_ids, np.int64)[~ids[ids < 0]]
    order = np.argsort(ids, kind="stable")
    group_of = np.repeat(range(len(groups)), list(map(len, items)))[order].tolist()
    columns = [
        own[0] if own.count(own[0]) == len(own) else list(map(own.__getitem__, group_of))
        for own in zip(*values, strict=True)
    ]
    return dict(zip(names, [ids[order].tolist(), *columns], strict=True))

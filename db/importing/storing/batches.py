"""Gather the table rows of one transaction, so that they are ready before it takes the lock."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import chain, product
from typing import Any

import numpy as np
from sqlalchemy import Dialect, bindparam
from sqlmodel import Session, SQLModel, delete

from db.identity import goal_key
from db.importing.incoming import Details
from db.importing.merging import ItemState
from db.importing.storing import bulk
from db.importing.storing.stored_items import RecordedRows
from db.labelling.gold import queue_state, update_queue_states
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

# By name: the fields of `Row`, and those of `_IDENTITY`. See `bulk.insert_rows`.
Columns = dict[str, Any]
# Some items, and a row that each of them gets.
_Alike = tuple[Sequence[int], dict[str, Any]]

_IDENTITY = ("import_id", "pool_id", "key", "occurrence", "run", "prompt_key", "given_id")
_OF_ITEM = (*_IDENTITY, "outcome", "response_length", "step_count", "held_back", "language_code")
_OF_TEXT = ("turns", "prompt", "response", "reasoning", "extra", "goal", "steps")
_OF_FAILURE = (*_IDENTITY, "turns", "prompt", "extra", "goal", *Details._fields)
# The fields of an `Event` that both of its tables have, and those that only annotations have.
_OF_EVENT = ("person_id", "label", "saw_verdict", "import_id")
_OF_ANNOTATION = ("flagged", "blind", "stale", "extra", "note", "guidelines_version", "seconds")
_FILLED = (*Details._fields, "exported_draw")


class Batch:
    """Rows to write together. The new item at place n of its columns goes by the number ~n."""

    def __init__(
        self, dialect: Dialect, study_id: int, labels_needed: int, started: Mapping[int, datetime]
    ) -> None:
        """Start with no rows. `started` has the time of each import whose verdicts may be added."""
        self._study_id, self._labels_needed, self._started = study_id, labels_needed, started
        self._time = cache(bulk.time_writer(dialect))
        self.new_items: Columns = {}
        self.failed_calls: Columns = {}
        # A study that is only made for one report need not store the prompts and responses.
        self.keeps_texts = True
        # New items that differ only in their texts: their state, and the import's question.
        self._alike: list[tuple[Sequence[int], ItemState, int]] = []
        # By question, the stored items whose standing and current labels are written anew.
        self._restated: dict[int, list[int]] = defaultdict(list)
        self._fillings: list[tuple[Any, ...]] = []
        self._goals: dict[int, str | None] = {}
        self._new_language: list[int] = []
        self._replaced_verdicts: list[dict[str, int]] = []
        self._rows: dict[type[SQLModel], list[_Alike]] = defaultdict(list)

    def __bool__(self) -> bool:
        return any((self._alike, self._rows, self._restated, self._fillings, self.failed_calls))

    def fill_new_items(self, items: Sequence[int], state: ItemState, question: int) -> None:
        """Give several new items the same details, history and verdicts."""
        self._alike.append((items, state, question))
        self._add(items, ItemState(state.has_answer, goal_key=state.goal_key), state, [question])

    def change_item(
        self, item_id: int, before: ItemState, after: ItemState, questions: Sequence[int]
    ) -> None:
        """Bring a stored item from one state to another. Only `questions` may have changed."""
        for question in questions:
            self._restated[question].append(item_id)
        if (before.details, before.exported_draw) != (after.details, after.exported_draw):
            self._fillings.append((*after.details, after.exported_draw, item_id))
        if before.details.language != after.details.language:
            self._new_language.append(item_id)
        self._add([item_id], before, after, questions)

    def record_rows(self, item: int, supplied: RecordedRows) -> None:
        """Record an import's rows for an item, so that a removal can merge them again."""
        self._rows[ImportedRow].append(([item], supplied.stored()))

    def write(self, session: Session) -> None:
        connection = session.connection()
        ids = self._write_items(session) if self._alike else ()
        if calls := self.failed_calls:
            bulk.insert_rows(session, FailedCall, {name: calls[name] for name in _OF_FAILURE})
        tables: tuple[Any, ...] = (CurrentLabel, Standing)
        for table, (question, item_ids) in product(tables, self._restated.items()):
            its = (table.item_id.in_(item_ids), table.question + 0 == question)
            connection.execute(delete(table).where(*its))
        bulk.update_rows(session, Item, _FILLED, self._fillings)
        goals = [(goal, ids[~item] if item < 0 else item) for item, goal in self._goals.items()]
        bulk.update_rows(session, ItemText, ["goal"], goals)
        bulk.update_rows(session, Item, ["goal_key"], [(goal_key(g), item) for g, item in goals])
        work_out_languages(connection, self._new_language)
        if self._replaced_verdicts:
            same = delete(Verdict).filter_by(item_id=bindparam("item"), judge_id=bindparam("judge"))
            connection.execute(same, self._replaced_verdicts)
        for table, found in self._rows.items():
            bulk.insert_rows(session, table, _spread(found, "item_id", ids))
        update_queue_states(session, self._study_id, sorted(set().union(*self._restated.values())))

    def _write_items(self, session: Session) -> Sequence[int]:
        """Insert the new items with their texts, and return their ids."""
        new = self.new_items
        ids = list(bulk.new_item_ids(session, len(new["key"])))
        # Read under the lock, since a question may be added while an import runs.
        in_use, alike = numbers_in_use(session, self._study_id), list[_Alike]()
        for items, item, question in self._alike:
            standing = item.standing(question, self._labels_needed)
            own = {question: (standing.state, len(standing.counted))}
            state, label_count = queue_state(own, in_use, item.has_answer)
            row = dict(zip(_FILLED, (*item.details, item.exported_draw), strict=True))
            alike.append((items, row | {"state": state.value, "label_count": label_count}))
        goals = list(map({goal: goal_key(goal) for goal in set(new["goal"])}.get, new["goal"]))
        columns = _spread(alike, "id", ids) | {name: new[name] for name in _OF_ITEM}
        columns |= {"study_id": self._study_id, "goal_key": goals, "cluster_key": goals}
        bulk.insert_rows(session, Item, columns)
        texts = {name: new[name] for name in (_OF_TEXT if self.keeps_texts else ["extra"])}
        if self.keeps_texts or any(texts["extra"]):
            bulk.insert_rows(
                session, ItemText, {"item_id": ids, "prompt": "", "response": ""} | texts
            )
        return ids

    def _add(
        self, items: Sequence[int], before: ItemState, after: ItemState, questions: Sequence[int]
    ) -> None:
        """Add the goal, the verdicts and the histories that `after` has gained."""
        if after.new_goal or before.goal_key != after.goal_key:
            self._goals |= dict.fromkeys(items, after.new_goal)
        for judge_id, stored in after.verdicts.items():
            if (old := before.verdicts.get(judge_id)) is not stored:
                self._replaced_verdicts += [{"item": items[0], "judge": judge_id}] if old else []
                row = stored.verdict._asdict() | {"import_id": stored.import_id}
                row["judge_id"] = row.pop("judge")
                row["created_at"] = self._time(self._started[stored.import_id])
                self._rows[Verdict].append((items, row))
        for question in questions:
            for table, row in self._history_rows(after, question):
                self._rows[table].append((items, row | {"question": question}))

    def _history_rows(self, item: ItemState, question: int) -> Iterable[tuple[Any, dict[str, Any]]]:
        """Yield the rows of the events not yet stored, the current labels and the standing."""
        history, sample = item.histories.get(question, ()), item.samples.get(question)
        standing = item.standing(question, self._labels_needed)
        steps: list[int] = []
        for event in history:
            steps.append(event.step or (steps[-1] if steps else 0) + 1)
            if not event.step:
                row = {name: getattr(event, name) for name in _OF_EVENT}
                row |= {"step": steps[-1], "created_at": self._time(event.at)}
                if event.action:
                    yield Decision, row | {"action": event.action, "reason": event.note}
                else:
                    yield Annotation, row | {name: getattr(event, name) for name in _OF_ANNOTATION}
        for person_id, own in standing.positions.items():
            row = {"label": own.label, "blind_label": own.blind_label, "flagged": own.flagged}
            row |= {"counts": own.counts, "labelled_at": self._time(history[own.step].at)}
            yield CurrentLabel, row | {"person_id": person_id, "step": steps[own.step]}
        if history or sample:
            row = {k: str(v) if isinstance(v, str) else v for k, v in standing.stored.items()}
            row |= {"step": steps[-1] if steps else 0, "sample": sample, "study_id": self._study_id}
            yield Standing, row


def _spread(groups: Sequence[_Alike], id_column: str, new_ids: Sequence[int]) -> Columns:
    """Return columns with a row for each item of the groups, in the order of their ids."""
    items, rows = zip(*groups, strict=True)
    ids = np.fromiter(chain.from_iterable(items), np.int64)
    ids[ids < 0] = np.array(new_ids, np.int64)[~ids[ids < 0]]
    order = np.argsort(ids, kind="stable")
    group_of = np.repeat(range(len(groups)), list(map(len, items)))[order].tolist()
    columns = {id_column: ids[order].tolist()}
    for name, own in zip(rows[0], zip(*map(dict.values, rows), strict=True), strict=True):
        is_shared = own.count(own[0]) == len(own)
        columns[name] = own[0] if is_shared else list(map(own.__getitem__, group_of))
    return columns

"""Rebuild the items that a removed import had touched.

Each import records the rows that it had for items that were already there, and what they changed.
A removal undoes the changes of the removed import and of all later ones, and then merges the later
ones' rows again with the `Merger` that importing uses. People's own labels stay where they were.

The rows that first made an item are not recorded, since that would slow every import. So an item
cannot be rebuilt from nothing, and changes are undone instead.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import bindparam, exists
from sqlmodel import Session, col, delete, select, update

from db.chunks import chunks
from db.identity import goal_key
from db.importing.incoming import Details, Event
from db.importing.merging import Merger, StoredLabels, standing_of
from db.importing.record import ImportRecord, follows_another_question
from db.importing.staging.lookup import Names
from db.importing.storing.batches import Batch
from db.importing.storing.bulk import update_items, update_rows
from db.importing.storing.stored_items import (
    ImportedVerdict,
    RecordedRows,
    Undo,
    load_no_verdicts,
    load_recorded_rows,
    load_stored_labels,
)
from db.items.standings import DRAWN_AS
from db.judging.copies import IMPORTED
from db.questions.reading import load_questions
from db.tables import (
    Annotation,
    Decision,
    DrawKind,
    Import,
    ImportedRow,
    ImportedRowKind,
    Item,
    ItemText,
    JudgeVersion,
    Verdict,
)


def shared_items(session: Session, import_id: int) -> Iterator[dict[int, RecordedRows]]:
    """Yield chunks of the import's items that others hold too, with the first other's rows."""
    held_by_another = exists().where(
        col(ImportedRow.item_id) == Item.id,
        col(ImportedRow.import_id) != import_id,
        col(ImportedRow.kind) == ImportedRowKind.ITEM,
    )
    query = select(Item.id).where(Item.import_id == import_id, held_by_another)
    for item_ids in chunks(session.exec(query.order_by(col(Item.id))).all()):
        yield {
            item_id: next(
                recorded
                for recorded in records
                if recorded.import_id != import_id and recorded.kind == ImportedRowKind.ITEM
            )
            for item_id, records in load_recorded_rows(session, item_ids).items()
        }


def transfer_shared_items(session: Session, import_id: int) -> set[int]:
    """Give each shared item to the first other import that holds it, and return their ids."""
    own, transferred = ("given_id", "outcome", "response_length"), set[int]()
    for shared in shared_items(session, import_id):
        rows = [
            (item_id, recorded.import_id, recorded.first_row)
            for item_id, recorded in shared.items()
        ]
        values = [
            (new_owner, *attrgetter(*own)(row), row.claims.draw.exported_draw, item_id)
            for item_id, new_owner, row in rows
        ]
        update_items(session, ("import_id", *own, "exported_draw"), values)
        texts = [(row.reasoning, row.extra, item_id) for item_id, _, row in rows]
        update_rows(session, ItemText, ("reasoning", "extra"), "item_id", texts)
        transferred.update(shared)
    return transferred


@dataclass
class _ItemInProgress:
    """One item while it is rebuilt."""

    id: int
    # For each question that an import is about.
    by_question: dict[int, StoredLabels]
    # The histories on the other questions, which matter only if one excludes the item.
    other_histories: list[list[Event]]
    # What all questions share.
    details: Details
    exported_draw: str | None
    goal_key: int | None
    # By judge: each stored "no verdict", which a later import's verdict replaces.
    no_verdicts: dict[int, ImportedVerdict | None]


@dataclass
class Remerger:
    """Rebuilds items as if one import had never been made."""

    session: Session
    removed: Import
    # All the study's imports, with the removed one.
    imports: Sequence[Import]
    labels_needed: int

    def __post_init__(self) -> None:
        self._mergers: dict[int, Merger] = {}
        self._started = {past.id: past.started_at for past in self.imports}
        self._finished = {past.id: past.finished_at for past in self.imports if past.finished_at}
        self._questions = {past.id: ImportRecord.of(past).question for past in self.imports}
        self._judge_ids = {j for past in self.imports for j in ImportRecord.of(past).judge_ids}

    def remerge(self, item_ids: Sequence[int], transferred: Collection[int]) -> None:
        """Rebuild the items. `transferred` are those that the removed import itself had made."""
        records = load_recorded_rows(self.session, item_ids)
        undone = {
            item_id: self._to_undo(records[item_id], item_id in transferred) for item_id in item_ids
        }
        self._delete_rows(undone)
        self._restore_verdicts(undone)

        by_queue = select(col(Item.id), DRAWN_AS).where(col(Item.draw_rank).is_not(None))
        drawn_as = dict(self.session.exec(by_queue.where(col(Item.id).in_(item_ids))).all())
        batch, moved = self._batch(), []
        for item in self._load(item_ids):
            stored_details, is_transferred = item.details, item.id in transferred
            all_records = records[item.id] if is_transferred else None
            gone = _fields_to_clear(undone[item.id], all_records)
            item.details = stored_details._replace(**dict.fromkeys(gone - {"goal"}))
            if "goal" in gone and item.goal_key is not None:
                item.goal_key = None
                batch.set_goal([item.id], None)
            self._undo_draws(item, undone[item.id], drawn_as.get(item.id), is_transferred)
            self._merge_again(batch, item, undone[item.id])
            batch.fill(item.id, stored_details, item.details, item.exported_draw)
            for question, stored in item.by_question.items():
                moved += _renumber_steps(item.id, question, stored.history)
                standing = standing_of(stored.history, self.labels_needed, stored.has_answer)
                labelled = any(event.label for event in stored.history)
                sample = stored.draw.sample or (DrawKind.UNKNOWN.value if labelled else None)
                batch.set_history(item.id, question, stored.history, standing, sample)
        self._move_steps(moved)
        batch.write(self.session)

    def _load(self, item_ids: Sequence[int]) -> Iterator[_ItemInProgress]:
        """Read the items as they are once the imports' rows have been deleted."""
        session, questions = self.session, sorted(set(self._questions.values()))
        imported = {q: load_stored_labels(session, q, item_ids, self._judge_ids) for q in questions}
        others = [
            load_stored_labels(session, question.number, item_ids, ())
            for question in load_questions(session, self.removed.study_id, retired=True)
            if question.number not in questions
        ]
        no_verdicts = load_no_verdicts(session, item_ids, self._judge_ids)
        for item_id, first in imported[questions[0]].items():
            yield _ItemInProgress(
                item_id,
                by_question={question: imported[question][item_id] for question in questions},
                other_histories=[stored[item_id].history for stored in others],
                details=first.details,
                exported_draw=first.draw.exported_draw,
                goal_key=first.goal_key,
                no_verdicts={judge: no_verdicts.get((item_id, judge)) for judge in first.verdicts},
            )

    def _batch(self) -> Batch:
        return Batch(self.session.connection().dialect, self.removed.study_id)

    def _undo_draws(
        self,
        item: _ItemInProgress,
        undone: list[RecordedRows],
        drawn_as: str | None,
        is_transferred: bool,
    ) -> None:
        """Put back the item's place in a sample. `drawn_as` is set if the queue drew it here."""
        records_draws = ImportRecord.of(self.removed).fingerprint is not None  # Not in format 0001.
        for question, stored in item.by_question.items():
            before = stored.draw
            if drawn_as:
                if not stored.history:
                    stored.draw = before._replace(sample=drawn_as)
            elif is_transferred or not (stored.history or records_draws):
                stored.draw = before._replace(sample=None)
            else:
                own = (one for one in undone if self._questions[one.import_id] == question)
                stored.draw = next((one.undo.draw for one in own if one.undo.draw), before)
            if stored.draw.exported_draw != before.exported_draw:
                item.exported_draw = stored.draw.exported_draw

    def _to_undo(self, records: list[RecordedRows], is_transferred: bool) -> list[RecordedRows]:
        """Pick the removed import's records, and those of later ones that can be merged again."""
        return [
            recorded
            for recorded in records
            if recorded.kind != ImportedRowKind.OTHER_TEXT
            and (recorded.rows is not None or recorded.import_id == self.removed.id)
            and (is_transferred or recorded.import_id >= self.removed.id)
        ]

    def _delete_rows(self, undone: dict[int, list[RecordedRows]]) -> None:
        """Delete the labels, decisions, verdicts and records that the undone imports added."""
        items_of: dict[int, set[int]] = defaultdict(set, {self.removed.id: set(undone)})
        for item_id, records in undone.items():
            for recorded in records:
                items_of[recorded.import_id].add(item_id)
        tables: tuple[Any, ...] = (Annotation, Decision, Verdict, ImportedRow)
        for import_id, item_ids in items_of.items():
            for table in tables:
                # "+ 0" keeps SQLite from reading all of the import's rows for each chunk.
                its = [table.item_id.in_(item_ids), table.import_id + 0 == import_id]
                its += [table.kind != ImportedRowKind.OTHER_TEXT] if table is ImportedRow else []
                self.session.connection().execute(delete(table).where(*its))

    def _restore_verdicts(self, undone: dict[int, list[RecordedRows]]) -> None:
        """Put back each "no verdict" of an earlier import that an undone one had replaced."""
        batch = self._batch()
        for item_id, records in undone.items():
            gone = {self.removed.id, *(recorded.import_id for recorded in records)}
            for source, verdict in chain.from_iterable(one.undo.replaced for one in records):
                if source in self._started and source not in gone:
                    by_judge = {verdict.judge: verdict}
                    batch.add_verdicts([item_id], by_judge, source, self._started[source])
        batch.write(self.session)

    def _merge_again(self, batch: Batch, item: _ItemInProgress, undone: list[RecordedRows]) -> None:
        """Merge the remaining imports' rows into the item, in the order in which they arrived.

        Each import sees only the labels and decisions that were there when it first ran.
        """
        to_come = {question: stored.history for question, stored in item.by_question.items()}
        for stored in item.by_question.values():
            stored.history = []
        verdicts: dict[int, ImportedVerdict] = {}
        for import_id, (first, *others) in groupby(undone, attrgetter("import_id")):
            if import_id == self.removed.id:
                continue
            question = self._questions[import_id]
            stored, waiting = item.by_question[question], to_come[question]
            stored.details, stored.goal_key = item.details, item.goal_key
            stored.draw = stored.draw._replace(exported_draw=item.exported_draw)
            while waiting and self._arrival(waiting[0]) <= self._finished[import_id]:
                stored.history.append(waiting.pop(0))
            histories = [its.history + to_come[q] for q, its in item.by_question.items()]
            stored.is_excluded = any(
                self._excludes(history, import_id) for history in histories + item.other_histories
            )

            rows = list(chain.from_iterable(recorded.rows or () for recorded in (first, *others)))
            change = self._merger(import_id).merge(stored, rows)
            replaced = []
            for judge_id, verdict in change.verdicts.items():
                if old := verdicts.get(judge_id) or item.no_verdicts.get(judge_id):
                    replaced.append(old)
                    batch.delete_verdict(item.id, judge_id)
                verdicts[judge_id] = ImportedVerdict(import_id, verdict._replace(judge=judge_id))
                stored.verdicts[judge_id] = verdict.label
            undo = Undo.of(
                (stored.details, stored.draw), (change.details, change.draw), replaced, change.goal
            )
            if change.goal:
                item.goal_key = goal_key(change.goal)
                batch.set_goal([item.id], change.goal)
            batch.record_rows(item.id, replace(first, rows=rows, undo=undo))
            item.details, item.exported_draw = change.details, change.draw.exported_draw
            stored.draw = change.draw
            stored.history += change.events
        for question, stored in item.by_question.items():
            stored.history += to_come[question]
        for judge_id, (import_id, verdict) in verdicts.items():
            batch.add_verdicts([item.id], {judge_id: verdict}, import_id, self._started[import_id])

    def _excludes(self, history: list[Event], import_id: int) -> bool:
        """Return whether the history excluded the item at the time of that import."""
        then = [event for event in history if self._arrival(event) <= self._finished[import_id]]
        return standing_of(then, self.labels_needed, has_answer=True).excluded

    def _merger(self, import_id: int) -> Merger:
        """Return a `Merger` with the settings under which that import ran."""
        if import_id not in self._mergers:
            record = ImportRecord.of(self.session.get_one(Import, import_id))
            imported = select(col(JudgeVersion.id)).where(col(JudgeVersion.kind) == IMPORTED)
            others = set(record.judge_ids) - set(self.session.scalars(imported))
            names = Names(record.pool_ids, record.person_ids, record.judge_ids, others)
            earlier = (p for p in self.imports if p.id < import_id and p.id != self.removed.id)
            self._mergers[import_id] = Merger(
                import_id,
                self._started[import_id],
                names,
                record.declared_random,
                self.labels_needed,
                follows_another_question(earlier, record.question),
            )
        return self._mergers[import_id]

    def _arrival(self, event: Event) -> datetime:
        """Return when an event reached this study. An imported one may carry an earlier time."""
        assert event.at
        return self._finished[event.import_id] if event.import_id else event.at

    def _move_steps(self, moved: list[dict[str, int]]) -> None:
        tables: tuple[Any, ...] = (Annotation, Decision)
        for table in tables if moved else ():
            event = (
                table.item_id == bindparam("item"),
                table.question == bindparam("asked"),
                table.step == bindparam("old"),
            )
            change = update(table).where(*event).values(step=bindparam("new"))
            # The last first, so that no two ever share a step.
            self.session.connection().execute(change, moved[::-1])


def _fields_to_clear(
    undone: list[RecordedRows], all_if_transferred: list[RecordedRows] | None
) -> set[str]:
    """Name the details, and the goal, that the undone imports filled in.

    A transferred item also loses those that it was made with, which no record lists.
    """
    gone = {name for recorded in undone for name in recorded.undo.filled}
    if all_if_transferred is not None:
        kept = {name for recorded in all_if_transferred for name in recorded.undo.filled}
        gone |= {*Details._fields, "goal"} - kept
    return gone


def _renumber_steps(item_id: int, question: int, history: list[Event]) -> list[dict[str, int]]:
    """Give later steps to the stored events that new ones have come before, and list those."""
    moved, last = [], 0
    for place, event in enumerate(history):
        last = max(event.step, last + 1)
        if event.step and event.step != last:
            moved.append({"item": item_id, "asked": question, "old": event.step, "new": last})
            history[place] = event._replace(step=last)
    return moved

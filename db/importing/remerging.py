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
from functools import cache
from itertools import chain, groupby, takewhile
from operator import attrgetter
from typing import Any

from sqlalchemy import bindparam, exists
from sqlmodel import Session, col, delete, select, update

from db.chunks import chunks
from db.importing.incoming import Details, Event
from db.importing.merging import ItemState, Merger
from db.importing.record import ImportRecord
from db.importing.storing.batches import Batch
from db.importing.storing.bulk import update_rows
from db.importing.storing.stored_items import (
    RecordedRows,
    load_item_states,
    load_recorded_rows,
    merger_for,
)
from db.items.standings import DRAWN_AS
from db.tables import (
    Annotation,
    Decision,
    DrawKind,
    Import,
    ImportedRow,
    ImportedRowKind,
    Item,
    ItemText,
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
        items, texts = [], []
        for item_id, recorded in shared.items():
            row = recorded.first_row
            items.append(
                (recorded.import_id, *attrgetter(*own)(row), row.claims.draw.exported_draw, item_id)
            )
            texts.append((row.reasoning, row.extra, item_id))
        update_rows(session, Item, ("import_id", *own, "exported_draw"), items)
        update_rows(session, ItemText, ("reasoning", "extra"), texts)
        transferred.update(shared)
    return transferred


@dataclass
class Remerger:
    """Rebuilds items as if one import had never been made."""

    session: Session
    removed: Import
    # All the study's imports, with the removed one.
    imports: Sequence[Import]
    labels_needed: int

    def __post_init__(self) -> None:
        self._records = {past.id: ImportRecord.of(past) for past in self.imports}
        self._started = {past.id: past.started_at for past in self.imports}
        self._finished = {past.id: past.finished_at for past in self.imports if past.finished_at}
        self._questions = sorted({record.question for record in self._records.values()})
        self._merger = cache(self._merger_for)

    def remerge(self, item_ids: Sequence[int], transferred: Collection[int]) -> None:
        """Rebuild the items. `transferred` are those that the removed import itself had made."""
        session, records = self.session, load_recorded_rows(self.session, item_ids)
        undone = {item: self._to_undo(records[item], item in transferred) for item in item_ids}
        self._delete_rows(undone)
        by_queue = select(col(Item.id), DRAWN_AS).where(col(Item.draw_rank).is_not(None))
        drawn_as = dict(session.exec(by_queue.where(col(Item.id).in_(item_ids))).all())
        judge_ids = {judge for record in self._records.values() for judge in record.judge_ids}
        dialect, moved = session.connection().dialect, []
        batch = Batch(dialect, self.removed.study_id, self.labels_needed, self._started)
        stored = load_item_states(session, item_ids, self._questions, judge_ids)
        for item_id, before in stored.items():
            item, is_transferred = before.copy(), item_id in transferred
            self._undo_details(item, undone[item_id], records[item_id] if is_transferred else None)
            self._undo_draws(item, undone[item_id], drawn_as.get(item_id), is_transferred)
            for import_id, own in groupby(undone[item_id], attrgetter("import_id")):
                if import_id != self.removed.id:
                    item, recorded = self._merged_again(item, list(own))
                    batch.record_rows(item_id, recorded)
            for question in self._questions:
                item.histories[question] = history = list(item.histories.get(question, ()))
                moved += _renumber_steps(item_id, question, history)
                if not item.samples[question] and any(event.label for event in history):
                    item.samples[question] = DrawKind.UNKNOWN.value
            batch.change_item(item_id, before, item, self._questions)
        self._move_steps(moved)
        batch.write(session)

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

    def _undo_details(
        self,
        item: ItemState,
        undone: list[RecordedRows],
        all_if_transferred: list[RecordedRows] | None,
    ) -> None:
        """Clear the details that the undone imports gave, and put back each "no verdict".

        A transferred item also loses the details that it was made with, which no record lists.
        """
        gone = {name for recorded in undone for name in recorded.undo.filled}
        if all_if_transferred is not None:
            kept = {name for recorded in all_if_transferred for name in recorded.undo.filled}
            gone |= {*Details._fields, "goal"} - kept
        item.details = item.details._replace(**dict.fromkeys(gone - {"goal"}))
        item.goal_key = None if "goal" in gone else item.goal_key
        staying = self._started.keys() - {self.removed.id, *(one.import_id for one in undone)}
        for stored in chain.from_iterable(recorded.undo.replaced for recorded in undone):
            if stored.import_id in staying:
                item.verdicts[stored.verdict.judge] = stored

    def _undo_draws(
        self,
        item: ItemState,
        undone: list[RecordedRows],
        drawn_as: str | None,
        is_transferred: bool,
    ) -> None:
        """Put back the item's place in a sample. `drawn_as` is set if the queue drew it here."""
        # Format 0001 did not record draws.
        records_draws = self._records[self.removed.id].fingerprint is not None
        exported_draw = item.exported_draw
        for question in self._questions:
            has_history = bool(item.histories.get(question))
            own = (one for one in undone if self._records[one.import_id].question == question)
            if drawn_as:
                item.samples[question] = item.samples[question] if has_history else drawn_as
            elif is_transferred or not (has_history or records_draws):
                item.samples[question] = None
            elif draw := next((one.undo.draw for one in own if one.undo.draw), None):
                item.samples[question] = draw.sample
                if draw.exported_draw != exported_draw:
                    item.exported_draw = draw.exported_draw

    def _merged_again(
        self, item: ItemState, records: list[RecordedRows]
    ) -> tuple[ItemState, RecordedRows]:
        """Merge one import's rows into the item, and return it with the new record of those rows.

        The import sees only the labels and decisions that were there when it first ran.
        """
        import_id, later = records[0].import_id, {}
        for question, history in item.histories.items():
            seen = list(takewhile(lambda e: self._arrival(e) <= self._finished[import_id], history))
            item.histories[question], later[question] = seen, history[len(seen) :]
        rows = [row for recorded in records for row in recorded.rows or ()]
        change = self._merger(import_id).merge(item, rows)
        for question, events in later.items():
            change.after.histories[question] += events
        return change.after, replace(records[0], rows=rows, undo=change.undo)

    def _merger_for(self, import_id: int) -> Merger:
        made, record = self.session.get_one(Import, import_id), self._records[import_id]
        earlier = (
            past for past in self.imports if past.id < import_id and past is not self.removed
        )
        return merger_for(self.session, made, record, earlier, self.labels_needed)

    def _arrival(self, event: Event) -> datetime:
        """Return when an event reached this study. An imported one may carry an earlier time."""
        assert event.at
        return self._finished[event.import_id] if event.import_id else event.at

    def _move_steps(self, moved: list[dict[str, int]]) -> None:
        tables: tuple[Any, ...] = (Annotation, Decision)
        for table in tables if moved else ():
            event = {"item_id": "item", "question": "asked", "step": "old"}
            change = update(table).filter_by(
                **{name: bindparam(key) for name, key in event.items()}
            )
            # The last first, so that no two ever share a step.
            self.session.connection().execute(change.values(step=bindparam("new")), moved[::-1])


def _renumber_steps(item_id: int, question: int, history: list[Event]) -> list[dict[str, int]]:
    """Give later steps to the stored events that new ones have come before, and list those."""
    moved, last = [], 0
    for place, event in enumerate(history):
        last = max(event.step, last + 1)
        if event.step and event.step != last:
            moved.append({"item": item_id, "asked": question, "old": event.step, "new": last})
            history[place] = event._replace(step=last)
    return moved

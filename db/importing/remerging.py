"""Take an import's effects off items, and merge the rows of those that remain again."""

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
from db.importing.incoming import Details, Draw, Event
from db.importing.merging import Merger, StoredLabels, standing_of
from db.importing.record import ImportRecord, follows_another_question
from db.importing.staging.lookup import IMPORTED, Names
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
    own, handed_over = ("given_id", "outcome", "response_length"), set[int]()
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
        handed_over.update(shared)
    return handed_over


@dataclass
class Remerger:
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

    def remerge(self, item_ids: Sequence[int], inherited: Collection[int]) -> None:
        """What the removed import wrote into an `inherited` item when making it goes too."""
        session = self.session
        records = load_recorded_rows(session, item_ids)
        undone = {
            item_id: self._to_undo(records[item_id], item_id in inherited) for item_id in item_ids
        }
        self._delete_rows(undone)
        restoring = self._batch()
        for item_id, found in undone.items():
            self._restore_verdicts(restoring, item_id, found)
        restoring.write(session)

        questions = sorted(set(self._questions.values()))
        holdings = {q: load_stored_labels(session, q, item_ids, self._judge_ids) for q in questions}
        unimported = [
            load_stored_labels(session, question.number, item_ids, ())
            for question in load_questions(session, self.removed.study_id, retired=True)
            if question.number not in questions
        ]
        no_verdicts = load_no_verdicts(session, item_ids, self._judge_ids)
        by_queue = select(col(Item.id), DRAWN_AS).where(col(Item.draw_rank).is_not(None))
        drawn = dict(session.connection().execute(by_queue.where(col(Item.id).in_(item_ids))).all())
        batch, moved = self._batch(), []
        for item_id, first in holdings[questions[0]].items():
            of_each = {question: holdings[question][item_id] for question in questions}
            whole = records[item_id] if item_id in inherited else None
            stored = first.details
            details = _unfilled(stored, undone[item_id], whole)
            exported = first.draw.exported_draw
            for question, held in of_each.items():
                own = [s for s in undone[item_id] if self._questions[s.import_id] == question]
                before = held.draw
                if item_id not in drawn:
                    held.draw = self._draw_before(held, own, item_id in inherited)
                elif not held.history:
                    held.draw = before._replace(sample=drawn[item_id])
                if held.draw.exported_draw != before.exported_draw:
                    exported = held.draw.exported_draw
            replaceable = {j: no_verdicts.get((item_id, j)) for j in first.verdicts}
            beside = [held[item_id].history for held in unimported]
            filled = self._merge_again(
                batch, item_id, of_each, beside, (details, exported), undone[item_id], replaceable
            )
            batch.fill(item_id, stored, *filled)
            for question, held in of_each.items():
                moved += _make_room(item_id, question, held.history)
                standing = standing_of(held.history, self.labels_needed, held.has_answer)
                labelled = any(event.label for event in held.history)
                sample = held.draw.sample or (DrawKind.UNKNOWN.value if labelled else None)
                batch.set_history(item_id, question, held.history, standing, sample)
        self._move_steps(moved)
        batch.write(session)

    def _batch(self) -> Batch:
        return Batch(self.session.connection().dialect, self.removed.study_id)

    def _draw_before(
        self, held: StoredLabels, undone: list[RecordedRows], is_inherited: bool
    ) -> Draw:
        if is_inherited or not (held.history or _is_recorded(self.removed)):
            return held.draw._replace(sample=None)
        return next((recorded.undo.draw for recorded in undone if recorded.undo.draw), held.draw)

    def _to_undo(self, records: list[RecordedRows], is_inherited: bool) -> list[RecordedRows]:
        """The removed import's, and the later ones that can be merged again."""
        return [
            recorded
            for recorded in records
            if recorded.kind != ImportedRowKind.OTHER_TEXT
            and (recorded.rows is not None or recorded.import_id == self.removed.id)
            and (is_inherited or recorded.import_id >= self.removed.id)
        ]

    def _delete_rows(self, undone: dict[int, list[RecordedRows]]) -> None:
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

    def _restore_verdicts(self, batch: Batch, item_id: int, undone: list[RecordedRows]) -> None:
        gone = {self.removed.id, *(recorded.import_id for recorded in undone)}
        for recorded in undone:
            for source, verdict in recorded.undo.replaced:
                if source in self._started and source not in gone:
                    batch.add_verdicts(
                        [item_id], {verdict.judge: verdict}, source, self._started[source]
                    )

    def _merge_again(
        self,
        batch: Batch,
        item_id: int,
        of_each: dict[int, StoredLabels],
        beside: list[list[Event]],
        filled: tuple[Details, str | None],
        undone: list[RecordedRows],
        replaceable: dict[int, ImportedVerdict | None],
    ) -> tuple[Details, str | None]:
        """Each import in its turn among the events that stay. The holdings end up as the result.

        `filled` is what the questions share: the item's details and its exported draw.
        `beside` are the histories on the questions that no import is about.
        """
        staying = {question: held.history for question, held in of_each.items()}
        for held in of_each.values():
            held.history = []
        added: dict[int, ImportedVerdict] = {}
        for import_id, group in groupby(undone, attrgetter("import_id")):
            if import_id == self.removed.id:
                continue
            held, waiting = of_each[self._questions[import_id]], staying[self._questions[import_id]]
            held.details, held.draw = filled[0], held.draw._replace(exported_draw=filled[1])
            while waiting and self._arrival(waiting[0]) <= self._finished[import_id]:
                held.history.append(waiting.pop(0))
            histories = [*beside, *(its.history + staying[q] for q, its in of_each.items())]
            held.is_excluded = any(self._excludes(history, import_id) for history in histories)
            first, *others = group
            rows = list(chain.from_iterable(recorded.rows or () for recorded in (first, *others)))
            change = self._merger(import_id).merge(held, rows)
            replaced = []
            for judge_id, verdict in change.verdicts.items():
                if old := added.get(judge_id) or replaceable.get(judge_id):
                    replaced.append(old)
                    batch.delete_verdict(item_id, judge_id)
                added[judge_id] = ImportedVerdict(import_id, verdict._replace(judge=judge_id))
                held.verdicts[judge_id] = verdict.label
            undo = Undo.of((held.details, held.draw), (change.details, change.draw), replaced)
            batch.record_rows(item_id, replace(first, rows=rows, undo=undo))
            held.draw, filled = change.draw, (change.details, change.draw.exported_draw)
            held.history += change.events
        for question, held in of_each.items():
            held.history += staying[question]
        for judge_id, (import_id, verdict) in added.items():
            batch.add_verdicts([item_id], {judge_id: verdict}, import_id, self._started[import_id])
        return filled

    def _excludes(self, history: list[Event], import_id: int) -> bool:
        """As that import arrived. The stored state would count the import's own exclusion."""
        then = [event for event in history if self._arrival(event) <= self._finished[import_id]]
        return standing_of(then, self.labels_needed, has_answer=True).excluded

    def _merger(self, import_id: int) -> Merger:
        if import_id not in self._mergers:
            record = ImportRecord.of(self.session.get_one(Import, import_id))
            takers = select(col(JudgeVersion.id)).where(col(JudgeVersion.kind) == IMPORTED)
            others = set(record.judge_ids) - set(self.session.scalars(takers))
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
        """An imported event may carry a much earlier time than that."""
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


def _is_recorded(past: Import) -> bool:
    return ImportRecord.of(past).fingerprint is not None


def _unfilled(
    details: Details, undone: list[RecordedRows], all_if_inherited: list[RecordedRows] | None
) -> Details:
    gone = {name for recorded in undone for name in recorded.undo.filled}
    if all_if_inherited is not None:
        kept = {name for recorded in all_if_inherited for name in recorded.undo.filled}
        gone |= set(Details._fields) - kept
    return details._replace(**dict.fromkeys(gone))


def _make_room(item_id: int, question: int, history: list[Event]) -> list[dict[str, int]]:
    """Give later steps to the stored events that new ones have come before, and list those."""
    moved, last = [], 0
    for place, event in enumerate(history):
        last = max(event.step, last + 1)
        if event.step and event.step != last:
            moved.append({"item": item_id, "asked": question, "old": event.step, "new": last})
            history[place] = event._replace(step=last)
    return moved

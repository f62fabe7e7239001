"""Turn matched rows into items, labels and verdicts, and count what happens to each."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np
from sqlmodel import Session, func, select

from db.access import Access
from db.chunks import chunks
from db.errors import Message, Option
from db.formatting import listed
from db.identity import goal_key
from db.importing.incoming import Details, Row
from db.importing.merging import ItemChange, ItemState, Merger
from db.importing.staging.matching import Flags
from db.importing.staging.staged import Staged
from db.importing.storing.batches import Batch, Columns
from db.importing.storing.stored_items import RecordedRows, load_item_states
from db.importing.summary import ImportSummary
from db.items.failed_calls import count_responses, load_failed_calls
from db.items.filters import in_pool, visible
from db.items.non_english import are_more_than_strays
from db.items.standings import HAS_ANSWER, STEP, standing_on
from db.languages.detection import language_of
from db.languages.names import code_of, name_of
from db.responses import Outcome
from db.tables import Action, DrawKind, Item, Standing, State

NO_ITEM = "the item that has its id was left out or removed"
BATCH_ROWS = 4000
_said = attrgetter("file", "claims", "goal")


@dataclass
class Writer:
    """Merges an import's matched rows a batch at a time, and keeps its summary."""

    access: Access
    staged: Staged
    merger: Merger
    summary: ImportSummary
    # The first rows of stored items that are to change. People see that, so it waits for the end.
    _pending: list[int] = field(default_factory=list)
    # By staged pool: the labelled items in no sample, and the change in the unlabelled items.
    _not_random: Counter[int] = field(default_factory=Counter)
    _unlabelled: Counter[int] = field(default_factory=Counter)
    _detected: Counter[str] = field(default_factory=Counter)
    # New items whose rows say the same are merged only once.
    _merged: dict[Hashable, tuple[list[Row], ItemChange]] = field(default_factory=dict)

    def prepare(self, session: Session, span: range) -> Batch:
        """Make ready the new items and verdicts, which stay invisible until the import finishes."""
        staged, batch = self.staged, self._batch()
        entries = staged.entries[span.start : span.stop]
        columns: Columns = staged.columns(span)
        columns |= {
            name: entries[name].tolist() for name in ("position", "pool", "key", "occurrence")
        }
        columns["pool_id"] = list(map(staged.record.pool_ids.__getitem__, columns["pool"]))
        columns["import_id"] = [self.merger.import_id] * len(span)
        positions, failed, by_id = entries["position"], entries["failed"], entries["by_id"]
        is_first = ~failed & ~entries["repeat"]
        is_new = is_first & (entries["item_id"] == 0)
        self.summary.joined += int((~failed & ~is_new).sum())
        self.summary.matched += int((is_first & ~is_new).sum())
        for row in map(staged.row, positions[is_new & by_id].tolist()):
            self.summary.left_out.add(NO_ITEM, self._where(row))
        if failed.any():
            details = zip(
                *(staged.row(n).claims.details for n in positions[failed].tolist()), strict=True
            )
            batch.failed_calls = _rows_where(failed, columns) | dict(
                zip(Details._fields, details, strict=True)
            )
        batch.new_items = _rows_where(is_new & ~by_id, columns)
        batch.new_items["language_code"] = [None] * len(batch.new_items["key"])
        for kind, numbers in self._alike(batch.new_items).items():
            self._fill_new_items(batch, kind, numbers)
        self._merge_stored(session, batch, positions[is_first & ~is_new].tolist(), is_last=False)
        return batch

    def change_stored_items(self, session: Session) -> None:
        """Change the items that the study already had. This is part of the last transaction."""
        for pool, names in enumerate(
            self.staged.pools if self._pending or self._not_random else ()
        ):
            self._unlabelled[pool] += self._count_unlabelled(session, names)
        for positions in chunks(self._pending, BATCH_ROWS):
            self._merge_stored(session, batch := self._batch(), positions, is_last=True)
            if self.merger.import_id:
                batch.write(session)
        # Where every item has a label, there is nothing for a sample to speak for.
        self.summary.not_random = sum(
            n for at, n in self._not_random.items() if self._unlabelled[at]
        )
        if self.staged.entries["failed"].any():
            self._count_failures(session)
        if self._detected and are_more_than_strays(self._detected.total(), self.summary.added):
            found = listed([f"{name_of(code)} ({n:,})" for code, n in self._detected.most_common()])
            remedy = ("If that is wrong, import again with ", Option("language", blank="NAME"), ".")
            self.summary.notes.append(Message(f"Items were detected to be in {found}.", remedy))

    def _batch(self) -> Batch:
        merger, dialect = self.merger, self.access.database.engine.dialect
        started = {merger.import_id: merger.started_at}
        batch = Batch(dialect, self.access.study_id, merger.labels_needed, started)
        batch.keeps_texts = self.staged.keeps_texts
        return batch

    def _rows(self, position: int) -> list[Row]:
        """Return all the rows that hold the same item as the row at this position."""
        rows, next_row = [self.staged.row(position)], self.staged.entries["next_row"]
        while position := next_row.item(position):
            rows.append(self.staged.row(position))
        return rows

    def _alike(self, items: Columns) -> dict[tuple[Any, ...], list[int]]:
        """Group the numbers of new items by their pool, and by what their rows say."""
        positions, said = items["position"], list(items["claims"])
        for place in np.flatnonzero(self.staged.entries["next_row"][positions]).tolist():
            said[place] = tuple(map(_said, self._rows(positions[place])))
        has_text, groups = map(bool, items["response_length"]), defaultdict(list)
        kinds = zip(items["pool"], items["outcome"], has_text, said, strict=True)
        for place, kind in enumerate(kinds):
            groups[kind].append(~place)
        return groups

    def _merge_new(self, position: int) -> tuple[list[Row], ItemChange]:
        """Return a new item's rows without their texts, and what they make of it."""
        first = (whole := self._rows(position))[0]
        rows = [Row(row.claims, row.file, row.place, goal=row.goal) for row in whole]
        draw, goal = first.claims.draw.exported_draw, goal_key(first.goal)
        return rows, self.merger.merge(ItemState(first.has_answer, Details(), draw, goal), rows)

    def _fill_new_items(self, batch: Batch, kind: tuple[Any, ...], items: list[int]) -> None:
        """Give new items of one kind their details, labels and verdicts."""
        new, summary, question = batch.new_items, self.summary, self.access.question.number
        pool, outcome, *_ = kind
        if kind[1:] not in self._merged:
            if len(self._merged) == BATCH_ROWS:
                self._merged.clear()
            self._merged[kind[1:]] = self._merge_new(new["position"][~items[0]])
        rows, change = self._merged[kind[1:]]
        after = change.after
        batch.fill_new_items(items, after, question)
        stated = code_of(after.details.language)
        for item in items:
            if (sample := new["language_sample"][~item]) or stated:
                code = new["language_code"][~item] = language_of(stated, *sample or ("", ""))
                self._detected.update([code] if code and not stated else ())
        summary.added += len(items)
        summary.expects[after.details.expect] += len(items)
        if outcome != Outcome.ANSWERED:
            summary.outcomes[outcome] += len(items)
        self._unlabelled[pool] += len(items) if after.has_answer and not change.events else 0
        self._count(change, len(items), pool, new_sample=bool(change.events))
        # Such labels are gold only while the study asks for so few, which a removal may change.
        is_provisional = any(row.claims.gold for row in rows) and not (
            after.standing(question, self.merger.labels_needed).ruling
        )
        for item in items if is_provisional or change.conflicts else ():
            own = self._rows(position := new["position"][~item])
            for reason, conflicting in change.conflicts:
                summary.conflicts.add(reason, self._where(own[rows.index(conflicting)]))
            if is_provisional:
                batch.record_rows(item, self._recorded_rows(position, own, change))

    def _merge_stored(
        self, session: Session, batch: Batch, first_rows: Sequence[int], *, is_last: bool
    ) -> None:
        """Merge rows into stored items. `first_rows` has the position of each item's first."""
        if not first_rows:
            return
        found = self.staged.entries[["item_id", "position", "pool"]][first_rows].tolist()
        question, judge_ids = self.access.question.number, self.staged.record.judge_ids
        stored = load_item_states(
            session, [item_id for item_id, _, _ in found], [question], judge_ids
        )
        for item_id, position, pool in found:
            before, rows = stored[item_id], self._rows(position)
            undo = (change := self.merger.merge(before, rows)).undo
            # Only new verdicts can be written unseen.
            if (change.events or undo) and not is_last:
                self._pending.append(position)
                continue
            restated = [question] if change.events or undo.draw else []
            batch.change_item(item_id, before, change.after, restated)
            batch.record_rows(item_id, self._recorded_rows(position, rows, change))
            if change.events and before.has_answer and not before.histories.get(question):
                self._unlabelled[pool] -= 1
            self.summary.completed += bool(undo.filled or (undo.draw and not change.events))
            # An item of a sample's file that came back late counts in that sample after all.
            new_sample = bool(undo.draw) and item_id not in self.staged.returned_items
            self._count(change, 1, pool, new_sample=new_sample)
            for reason, row in change.conflicts:
                self.summary.conflicts.add(reason, self._where(row))

    def _recorded_rows(self, position: int, rows: list[Row], change: ItemChange) -> RecordedRows:
        key, occurrence = (
            self.staged.entries[name].item(position) for name in ("key", "occurrence")
        )
        return RecordedRows.of(self.merger.import_id, key, occurrence, rows, change.undo)

    def _count(self, change: ItemChange, items: int, pool: int, *, new_sample: bool) -> None:
        """Add to the summary what the change does to so many items."""
        summary, question, after = self.summary, self.access.question, change.after
        if new_sample and after.samples.get(question.number) == DrawKind.UNKNOWN:
            self._not_random[pool] += items
        if not (change.events or change.verdicts):
            return
        actions = [event.action for event in change.events]
        annotations, gold = actions.count(None), actions.count(Action.IMPORT_GOLD)
        summary.annotations += items * annotations
        summary.gold += items * gold
        summary.decisions += items * (len(actions) - annotations - gold)
        summary.verdicts += items * len(change.verdicts)
        summary.no_verdict += items * sum(verdict.label is None for verdict in change.verdicts)
        standing = after.standing(question.number, self.merger.labels_needed)
        if change.events and len({position.label for position in standing.counted}) > 1:
            summary.settled_disagreements += items if standing.state == State.GOLD else 0
            summary.open_disagreements += items if standing.state == State.DISPUTED else 0
        for judge, judge_id in zip(self.staged.judges, self.staged.record.judge_ids, strict=True):
            if standing.gold and (said := after.verdicts.get(judge_id)) and said.verdict.label:
                labels = question.point(standing.gold), said.verdict.label
                table = summary.against_gold.setdefault(judge.name, np.zeros((2, 2)))
                table[tuple(int(label in question.positive) for label in labels)] += items

    def _count_unlabelled(self, session: Session, pool: tuple[str, str]) -> int:
        """Count the items without labels that the pool had before this import."""
        query = select(func.count()).where(
            in_pool(self.access, *pool), visible(Item), STEP == 0, HAS_ANSWER
        )
        on_question = standing_on(self.access.question.number)
        return session.exec(query.outerjoin_from(Item, Standing, on_question)).one()

    def _count_failures(self, session: Session) -> None:
        """Count the failed calls for the summary.

        A failed call is joined to the same call in another file, or to a response to it.
        """
        staged, entries, summary = self.staged, self.staged.entries, self.summary
        stored = load_failed_calls(session, self.access.study_id, with_replaced=True)
        known = {(call["model"], call["set"], call["key"]) for call in stored}
        failures, where = entries[entries["failed"]], ["pool", "run", "prompt"]
        is_new = ~entries["failed"] & ~entries["repeat"] & (entries["item_id"] == 0)
        responses = Counter(
            entries[where][is_new & np.isin(entries["prompt"], failures["prompt"])].tolist()
        )
        for pool in set(failures["pool"].tolist()):
            found = count_responses(session, in_pool(self.access, *staged.pools[pool]))
            responses.update(
                {
                    (pool, staged.place_of_run(run), prompt): n
                    for (_, run, prompt), n in found.items()
                }
            )
        for *place, number, key, is_repeat in failures[
            [*where, "occurrence", "key", "repeat"]
        ].tolist():
            is_answered = number < responses[tuple(place)]
            is_joined = is_answered or is_repeat or (*staged.pools[place[0]], key) in known
            summary.failed_but_answered += is_answered
            summary.failed += not is_joined
            summary.joined += is_joined

    def _where(self, row: Row) -> str:
        where = [self.staged.files[row.file], row.place, row.given_id and f"id {row.given_id[:60]}"]
        return ", ".join(filter(None, where))


def _rows_where(wanted: Flags, columns: Columns) -> Columns:
    if wanted.all():
        return dict(columns)
    flags = wanted.tolist()
    return {name: list(compress(column, flags)) for name, column in columns.items()}

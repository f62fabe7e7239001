"""Turn matched rows into items, labels and verdicts, and count what happens to each."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from sqlmodel import Session

from db.access import Access
from db.chunks import chunks
from db.errors import Message, Option
from db.formatting import listed
from db.importing.incoming import Row
from db.importing.merging import ItemChange, Merger, StoredLabels, standing_of
from db.importing.staging.lookup import in_pool
from db.importing.staging.matching import Matches
from db.importing.staging.staged import Staged
from db.importing.storing.batches import Batch
from db.importing.storing.stored_items import (
    RecordedRows,
    Undo,
    count_unlabelled,
    load_no_verdicts,
    load_stored_labels,
)
from db.importing.summary import ImportSummary
from db.items.failed_calls import count_responses, load_failed_calls
from db.items.non_english import are_more_than_strays
from db.labelling.gold import ComputedStanding
from db.languages.names import name_of
from db.responses import FAILED, Outcome
from db.tables import Action, DrawKind, State

NO_ITEM = "the item that has its id was left out or removed"
BATCH_ROWS = 4000
_said = attrgetter("file", "claims", "goal")
# Its number in its batch, the position of its first row, and all of its rows.
NewItem = tuple[int, int, list[Row]]


@dataclass
class Writer:
    """Merges an import's staged rows a batch at a time, and keeps its summary."""

    access: Access
    staged: Staged
    matches: Matches
    merger: Merger
    summary: ImportSummary
    # The first rows of stored items that are to change. People see that, so it waits for the end.
    pending: list[int] = field(default_factory=list)

    # By staged pool: the labelled items in no sample, and the change in the unlabelled items.
    _not_random: Counter[int] = field(default_factory=Counter)
    _unlabelled: Counter[int] = field(default_factory=Counter)
    _detected: Counter[str] = field(default_factory=Counter)
    # The positions of the failed calls.
    _failures: list[int] = field(default_factory=list)

    def count_stored(self, session: Session) -> None:
        for pool, names in enumerate(self.staged.pools):
            self._unlabelled[pool] += count_unlabelled(session, self.access, *names)

    def prepare(self, session: Session, span: range) -> Batch:
        """Make ready the new items and verdicts, which stay invisible until the import finishes."""
        batch, matches, part = self._batch(), self.matches, slice(span.start, span.stop)
        stored: dict[int, int] = {}
        # Most new items' rows say one of a few things, which need be merged only once.
        alike: dict[Hashable, list[NewItem]] = defaultdict(list)
        pool_ids = self.merger.names.pools
        for position, row, pool, item_id, key, occurrence, repeat, next_row in zip(
            span,
            self.staged.rows(span),
            self.staged.pool[part],
            matches.item_id[part].tolist(),
            matches.key[part].tolist(),
            matches.occurrence[part].tolist(),
            matches.repeat[part].tolist(),
            matches.next_row[part].tolist(),
            strict=True,
        ):
            if row.outcome == FAILED:
                batch.add_failure(self.merger.import_id, (pool_ids[pool], key, occurrence), row)
                self._failures.append(position)
            elif repeat or item_id:
                self.summary.joined += 1
                if not repeat:
                    stored[item_id] = position
            elif row.by_id:
                self.summary.left_out.add(NO_ITEM, self._where(row))
            else:
                rows = self._rows(position) if next_row else [row]
                number = batch.add_item(
                    self.merger.import_id, (pool_ids[pool], key, occurrence), row
                )
                said = tuple(map(_said, rows)) if next_row else id(row.claims)
                alike[pool, row.outcome, row.has_answer, said].append((number, position, rows))
        for items in alike.values():
            self._fill_new_items(batch, items)
        self.summary.matched += len(stored)
        self._detected += batch.detected
        self._merge_stored(session, batch, stored, is_last=False)
        return batch

    def change_stored_items(self, session: Session) -> None:
        """Change the items that the study already had. This is part of the last transaction."""
        for positions in chunks(self.pending, BATCH_ROWS):
            stored, batch = {self.matches.item_id.item(p): p for p in positions}, self._batch()
            self._merge_stored(session, batch, stored, is_last=True)
            if self.merger.import_id:
                batch.write(session)
        if self._failures:
            self._count_failures(session)
        if self._detected and are_more_than_strays(self._detected.total(), self.summary.added):
            found = listed([f"{name_of(code)} ({n:,})" for code, n in self._detected.most_common()])
            remedy = ("If that is wrong, import again with ", Option("language", blank="NAME"), ".")
            self.summary.notes.append(Message(f"Items were detected to be in {found}.", remedy))
        # Where every item has a label, there is nothing for a sample to speak for.
        self.summary.not_random = sum(
            count for pool, count in self._not_random.items() if self._unlabelled[pool]
        )

    def _batch(self) -> Batch:
        dialect = self.access.database.engine.dialect
        return Batch(dialect, self.access.study_id, keeps_texts=self.staged.keeps_texts)

    def _rows(self, position: int) -> list[Row]:
        """Return all the rows that hold the same item as the row at this position."""
        rows = [self.staged.row(position)]
        while position := self.matches.next_row.item(position):
            rows.append(self.staged.row(position))
        return rows

    def _count_failures(self, session: Session) -> None:
        """Count the failed calls for the summary.

        A failed call is joined to the same call in another file, or to a response to it.
        """
        staged, matches, summary = self.staged, self.matches, self.summary
        stored = load_failed_calls(session, self.access.study_id, with_replaced=True)
        known = {(call["model"], call["set"], call["key"]) for call in stored}
        responses: Counter[tuple[Any, ...]] = Counter()
        for pool in {staged.pool[position] for position in self._failures}:
            found = count_responses(session, in_pool(self.access, *staged.pools[pool]))
            responses.update({(pool, *place[1:]): count for place, count in found.items()})
        responses.update(
            (pool, staged.runs[run], prompt)
            for row, (pool, run, prompt) in enumerate(
                zip(staged.pool, staged.run, staged.prompt_key, strict=True)
            )
            if not (staged.failed[row] or matches.repeat[row] or matches.item_id[row])
        )
        for row in self._failures:
            pool, run = staged.pool[row], staged.runs[staged.run[row]]
            is_answered = matches.occurrence[row] < responses[pool, run, staged.prompt_key[row]]
            is_known = matches.repeat[row] or (*staged.pools[pool], matches.key[row]) in known
            summary.failed_but_answered += bool(is_answered)
            summary.failed += not (is_answered or is_known)
            summary.joined += bool(is_answered or is_known)

    def _fill_new_items(self, batch: Batch, items: list[NewItem]) -> None:
        """Give new items their details, labels and verdicts. Their rows all say the same."""
        (_, position, rows), merger = items[0], self.merger
        row, numbers = rows[0], [number for number, _, _ in items]
        blank = StoredLabels.new(row)
        change = merger.merge(blank, rows)
        standing = standing_of(change.events, merger.labels_needed, row.has_answer)
        filled = (change.details, change.draw)
        batch.fill_new_items(numbers, self.access.question.number, filled, change.events, standing)
        if change.goal:
            batch.set_goal(numbers, change.goal)
        self.summary.added += len(items)
        self.summary.expects[change.details.expect] += len(items)
        if row.outcome != Outcome.ANSWERED:
            self.summary.outcomes[row.outcome] += len(items)
        if not change.events:
            self._unlabelled[self.staged.pool[position]] += standing.has_answer * len(items)
        self._add_verdicts_and_count(
            batch, numbers, position, change, standing, new_sample=bool(change.events)
        )
        self._compare(standing.gold, {j: v.label for j, v in change.verdicts.items()}, len(items))
        # Such labels are gold only while the study asks for so few, which a removal may change.
        is_provisional = any(row.claims.gold for row in rows) and not standing.ruling
        for number, position, own in items if is_provisional or change.conflicts else ():
            for reason, conflicting in change.conflicts:
                self.summary.conflicts.add(reason, self._where(own[rows.index(conflicting)]))
            if is_provisional:
                undo = Undo.of((blank.details, blank.draw), filled)
                batch.record_rows(number, self._recorded_rows(position, own, undo))

    def _merge_stored(
        self, session: Session, batch: Batch, positions: dict[int, int], *, is_last: bool
    ) -> None:
        """Merge rows into stored items. `positions` has each item's first row, by its id."""
        if not positions:
            return
        judge_ids, question = self.merger.names.judges, self.access.question.number
        stored_labels = load_stored_labels(session, question, positions, judge_ids)
        no_verdicts = load_no_verdicts(session, positions, judge_ids) if is_last else {}
        for item_id, position in positions.items():
            existing, rows = stored_labels[item_id], self._rows(position)
            change = self.merger.merge(existing, rows)
            if change.alters(existing) and not is_last:
                self.pending.append(position)
                continue
            history = existing.history + change.events
            standing = standing_of(history, self.merger.labels_needed, existing.has_answer)
            if change.events or change.draw != existing.draw:
                batch.set_history(item_id, question, history, standing, change.draw.sample)
            if change.events:
                self._unlabelled[self.staged.pool[position]] -= (
                    existing.has_answer and not existing.history
                )
            before, after = (existing.details, existing.draw), (change.details, change.draw)
            if after != before:
                batch.fill(item_id, existing.details, change.details, change.draw.exported_draw)
                self.summary.completed += change.details != existing.details or not change.events
            if change.goal:
                batch.set_goal([item_id], change.goal)
                self.summary.completed += after == before
            replaced = [judge_id for judge_id in change.verdicts if judge_id in existing.verdicts]
            for judge_id in replaced:
                batch.delete_verdict(item_id, judge_id)
            undo = Undo.of(
                before, after, [no_verdicts[item_id, judge] for judge in replaced], change.goal
            )
            batch.record_rows(item_id, self._recorded_rows(position, rows, undo))
            # An item of a sample's file that came back late counts in that sample after all.
            new_sample = change.draw != existing.draw and item_id not in self.staged.returned_items
            self._add_verdicts_and_count(batch, [item_id], position, change, standing, new_sample)
            if change.events or change.verdicts:
                said = existing.verdicts | {j: v.label for j, v in change.verdicts.items()}
                self._compare(standing.gold, said, 1)
            for reason, row in change.conflicts:
                self.summary.conflicts.add(reason, self._where(row))

    def _recorded_rows(self, position: int, rows: list[Row], undo: Undo) -> RecordedRows:
        identity = self.matches.key.item(position), self.matches.occurrence.item(position)
        return RecordedRows.of(self.merger.import_id, *identity, rows, undo)

    def _add_verdicts_and_count(
        self,
        batch: Batch,
        items: list[int],
        position: int,
        change: ItemChange,
        standing: ComputedStanding,
        new_sample: bool,
    ) -> None:
        """Add the change's verdicts to each of the items, and count all that it does to them."""
        summary, merger, count = self.summary, self.merger, len(items)
        batch.add_verdicts(items, change.verdicts, merger.import_id, merger.started_at)
        for verdict in change.verdicts.values():
            summary.verdicts += count
            if verdict.label is None:
                summary.no_verdict += count
        for event in change.events:
            if event.action is None:
                summary.annotations += count
            elif event.action == Action.IMPORT_GOLD:
                summary.gold += count
            else:
                summary.decisions += count
        if change.events and len({position.label for position in standing.counted}) > 1:
            if standing.state == State.GOLD:
                summary.settled_disagreements += count
            elif standing.state == State.DISPUTED:
                summary.open_disagreements += count
        if new_sample and change.draw.sample == DrawKind.UNKNOWN:
            self._not_random[self.staged.pool[position]] += count

    def _compare(self, gold: str | None, verdicts: dict[int, str | None], count: int) -> None:
        positive = self.access.question.positive
        for judge, judge_id in zip(self.staged.judges, self.merger.names.judges, strict=True):
            if gold and (label := verdicts.get(judge_id)):
                pairs = self.summary.against_gold.setdefault(judge.name, Counter())
                pairs[gold in positive, label in positive] += count

    def _where(self, row: Row) -> str:
        where = [self.staged.files[row.file], row.place, row.given_id and f"id {row.given_id[:60]}"]
        return ", ".join(filter(None, where))

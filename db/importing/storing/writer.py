"""Turn matched rows into items, labels and verdicts, and count what happens to each."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlmodel import Session

from db.access import Access
from db.chunks import chunks
from db.errors import Message, Option
from db.formatting import listed
from db.importing.incoming import Details, Row
from db.importing.merging import ItemChange, Merger, StoredLabels, standing_of
from db.importing.staging.lookup import in_pool
from db.importing.staging.matching import Matches
from db.importing.staging.staged import Staged
from db.importing.storing.batches import Batch, Columns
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
from db.languages.detection import language_of
from db.languages.names import code_of, name_of
from db.responses import Outcome
from db.tables import Action, DrawKind, State

NO_ITEM = "the item that has its id was left out or removed"
BATCH_ROWS = 4000
_said = attrgetter("file", "claims", "goal")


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
        staged, matches, batch = self.staged, self.matches, self._batch()
        part, positions = slice(span.start, span.stop), np.arange(span.start, span.stop)
        columns: Columns = staged.columns(span) | {
            "position": positions.tolist(),
            "import_id": [self.merger.import_id] * len(span),
            "pool_id": list(map(self.merger.names.pools.__getitem__, staged.pool[part])),
            "key": matches.key[part].tolist(),
            "occurrence": matches.occurrence[part].tolist(),
        }
        failed, by_id = np.array(staged.failed[part], bool), np.array(staged.by_id[part], bool)
        is_first = ~failed & ~matches.repeat[part]
        is_new = is_first & (matches.item_id[part] == 0)
        self.summary.joined += int((~failed & ~is_new).sum())
        for position in positions[is_new & by_id].tolist():
            self.summary.left_out.add(NO_ITEM, self._where(staged.row(position)))
        if failed.any():
            self._failures += (calls := positions[failed].tolist())
            details = zip(*(staged.row(position).claims.details for position in calls), strict=True)
            own = dict(zip(Details._fields, details, strict=True))
            batch.failed_calls = _rows_where(failed, columns) | own
        batch.new_items = _rows_where(is_new & ~by_id, columns)
        for numbers in self._alike(batch.new_items):
            self._fill_new_items(batch, numbers)
        stored = positions[is_first & ~is_new].tolist()
        self.summary.matched += len(stored)
        self._merge_stored(session, batch, stored, is_last=False)
        return batch

    def _alike(self, items: Columns) -> list[list[int]]:
        """Group the numbers of new items whose rows say the same, and so are merged only once."""
        positions, said = items["position"], list(items["claims"])
        for place in np.flatnonzero(self.matches.next_row[positions]).tolist():
            said[place] = tuple(map(_said, self._rows(positions[place])))
        pools, has_text = map(self.staged.pool.__getitem__, positions), items["response_length"]
        groups: dict[Hashable, list[int]] = defaultdict(list)
        kinds = zip(pools, items["outcome"], map(bool, has_text), said, strict=True)
        for place, kind in enumerate(kinds):
            groups[kind].append(~place)
        return list(groups.values())

    def change_stored_items(self, session: Session) -> None:
        """Change the items that the study already had. This is part of the last transaction."""
        for positions in chunks(self.pending, BATCH_ROWS):
            self._merge_stored(session, batch := self._batch(), positions, is_last=True)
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

    def _fill_new_items(self, batch: Batch, items: list[int]) -> None:
        """Give new items their details, labels and verdicts. Their rows all say the same."""
        positions, languages = batch.new_items["position"], batch.new_items["language_code"]
        position, merger = positions[~items[0]], self.merger
        row = (rows := self._rows(position))[0]
        blank = StoredLabels.new(row)
        change = merger.merge(blank, rows)
        standing = standing_of(change.events, merger.labels_needed, row.has_answer)
        filled = (change.details, change.draw)
        batch.fill_new_items(items, self.access.question.number, filled, change.events, standing)
        if change.goal:
            batch.set_goal(items, change.goal)
        if not code_of(stated := change.details.language):
            self._detected.update(filter(None, (languages[~item] for item in items)))
        elif stated != row.claims.details.language:
            for item in items:
                languages[~item] = language_of(stated, "", "")
        self.summary.added += len(items)
        self.summary.expects[change.details.expect] += len(items)
        if row.outcome != Outcome.ANSWERED:
            self.summary.outcomes[row.outcome] += len(items)
        if not change.events:
            self._unlabelled[self.staged.pool[position]] += standing.has_answer * len(items)
        self._add_verdicts_and_count(
            batch, items, position, change, standing, new_sample=bool(change.events)
        )
        self._compare(standing.gold, {j: v.label for j, v in change.verdicts.items()}, len(items))
        # Such labels are gold only while the study asks for so few, which a removal may change.
        is_provisional = any(row.claims.gold for row in rows) and not standing.ruling
        for item in items if is_provisional or change.conflicts else ():
            own = self._rows(positions[~item])
            for reason, conflicting in change.conflicts:
                self.summary.conflicts.add(reason, self._where(own[rows.index(conflicting)]))
            if is_provisional:
                undo = Undo.of((blank.details, blank.draw), filled)
                batch.record_rows(item, self._recorded_rows(positions[~item], own, undo))

    def _merge_stored(
        self, session: Session, batch: Batch, first_rows: Sequence[int], *, is_last: bool
    ) -> None:
        """Merge rows into stored items. `first_rows` has the position of each item's first."""
        if not first_rows:
            return
        positions = {self.matches.item_id.item(position): position for position in first_rows}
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
                pairs[self.access.question.point(gold) in positive, label in positive] += count

    def _where(self, row: Row) -> str:
        where = [self.staged.files[row.file], row.place, row.given_id and f"id {row.given_id[:60]}"]
        return ", ".join(filter(None, where))


def _rows_where(wanted: NDArray[np.bool_], columns: Columns) -> Columns:
    if wanted.all():
        return {name: list(column) for name, column in columns.items()}
    flags = wanted.tolist()
    return {name: list(compress(column, flags)) for name, column in columns.items()}

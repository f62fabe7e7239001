"""Turn matched rows into items, labels and verdicts, and count what happens to each."""

from collections import Counter
from dataclasses import dataclass, field, replace
from operator import attrgetter

from sqlmodel import Session

from db.access import Access
from db.chunks import chunks
from db.errors import Message, Note, Option, either
from db.importing.history import standing_of
from db.importing.merging import Holding, ItemChange, Merger
from db.importing.staging.matching import Identity, Matches
from db.importing.staging.rows import Row
from db.importing.staging.staged import Staged
from db.importing.storing.batches import Batch
from db.importing.storing.holdings import count_unlabelled, load_holdings, load_no_verdicts
from db.importing.storing.supplies import Supplied, Undo
from db.importing.summary import ImportSummary
from db.items.failed_calls import load_failed_calls
from db.items.languages import are_more_than_strays
from db.labelling.gold import ItemStatus
from db.languages.names import name_of
from db.responses import FAILED, Outcome
from db.tables import Action, DrawKind, State, SupplyKind
from db.wording import listed

CHANGED_TEXT = Message(
    "its id already names another text of this model and set, which is kept",
    ("(for another model or run, name it with ", either(map(Option, ("model", "set"))), "; "),
    "for a translation, import the earlier file again and then this one, each with ",
    (Option("language"), ")"),
)
NO_ITEM = "the item that has its id was left out or removed"
BATCH_ROWS = 4000
_said = attrgetter("file", "claims")


@dataclass
class Writer:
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
    # Most new items' rows say one of a few things, which need be merged only once.
    _alike: dict[object, tuple[ItemChange, ItemStatus]] = field(default_factory=dict)

    _stored_failures: set[tuple[str, str, int]] = field(default_factory=set)

    def count_stored(self, session: Session) -> None:
        if any(self.staged.failed):
            calls = load_failed_calls(session, self.access.study_id, with_replaced=True)
            self._stored_failures = {(call["model"], call["set"], call["key"]) for call in calls}
        for pool, names in enumerate(self.staged.pools):
            self._unlabelled[pool] += count_unlabelled(session, self.access, *names)

    def prepare(self, session: Session, span: range) -> Batch:
        """New items and verdicts, which stay invisible until the import has finished."""
        batch, matches, part = self._batch(), self.matches, slice(span.start, span.stop)
        stored: dict[int, int] = {}
        for position, item_id, key, occurrence, repeat, changes_text in zip(
            span,
            matches.item_id[part].tolist(),
            matches.key[part].tolist(),
            matches.occurrence[part].tolist(),
            matches.repeat[part].tolist(),
            matches.changes_text[part].tolist(),
            strict=True,
        ):
            if changes_text:
                row = self.staged.row(position)
                self._conflict(CHANGED_TEXT, row)
                if item_id:
                    batch.add_supply(item_id, self._supplied(position, [row]))
            elif repeat:
                continue
            elif item_id:
                stored[item_id] = position
            else:
                pool_id = self.merger.names.pools[self.staged.pool[position]]
                self._add_item(batch, position, Identity(pool_id, key, occurrence))
        self.summary.matched += len(stored)
        self._detected += batch.detected
        self._merge_stored(session, batch, stored, is_last=False)
        return batch

    def change_stored_items(self, session: Session) -> None:
        """In the last transaction, against the histories as they are by then."""
        for positions in chunks(self.pending, BATCH_ROWS):
            stored, batch = {self.matches.item_id.item(p): p for p in positions}, self._batch()
            self._merge_stored(session, batch, stored, is_last=True)
            if self.merger.import_id:
                batch.write(session)
        if self._detected and are_more_than_strays(self._detected.total(), self.summary.added):
            found = listed([f"{name_of(code)} ({n:,})" for code, n in self._detected.most_common()])
            remedy = ("If that is wrong, import again with ", Option("language", blank="NAME"), ".")
            self.summary.notes.append(Message(f"Items were detected to be in {found}.", remedy))
        # Where every item has a label, there is nothing for a sample to speak for.
        self.summary.not_random = sum(
            count for pool, count in self._not_random.items() if self._unlabelled[pool]
        )

    def _batch(self) -> Batch:
        return Batch(self.access.database.engine.dialect, self.access.study_id)

    def _rows(self, position: int) -> list[Row]:
        """All that hold the same item as the row at this position."""
        rows = [self.staged.row(position)]
        while position := self.matches.next_row.item(position):
            rows.append(self.staged.row(position))
        return rows

    def _add_item(self, batch: Batch, position: int, identity: Identity) -> None:
        rows, merger = self._rows(position), self.merger
        row = rows[0]
        if row.by_id:
            self._conflict(NO_ITEM, row)
            return
        if row.outcome == FAILED:
            batch.add_failure(merger.import_id, identity, row)
            names = self.staged.pools[self.staged.pool[position]]
            self.summary.failed += (*names, identity.key) not in self._stored_failures
            return
        change, standing = self._first_change(rows)
        filled = (change.details, change.draw)
        question = self.access.question.number
        item = batch.add_item(
            merger.import_id, question, identity, row, filled, change.events, standing
        )
        self.summary.added += 1
        self.summary.expects[change.details.expect] += 1
        if row.outcome != Outcome.ANSWERED:
            self.summary.outcomes[row.outcome] += 1
        if not change.events:
            self._unlabelled[self.staged.pool[position]] += standing.has_answer
            if not (change.verdicts or change.conflicts):
                return
        self._take(batch, item, position, change, standing, new_sample=bool(change.events))
        if any(row.claims.gold for row in rows) and not standing.ruling:
            # Its labels are gold only while the study asks for so few, which a removal may change.
            blank = Holding.new(row)
            undo = Undo.of((blank.details, blank.draw), filled)
            batch.add_supply(item, replace(self._supplied(position, rows).as_item(), undo=undo))

    def _first_change(self, rows: list[Row]) -> tuple[ItemChange, ItemStatus]:
        row = rows[0]
        key = (row.has_answer, *map(_said, rows))
        if found := self._alike.get(key):
            return found
        change = self.merger.merge(Holding.new(row), rows)
        found = change, standing_of(change.events, self.merger.labels_needed, row.has_answer)
        if len(self._alike) < BATCH_ROWS and not change.conflicts:
            self._alike[key] = found
        return found

    def _merge_stored(
        self, session: Session, batch: Batch, positions: dict[int, int], *, is_last: bool
    ) -> None:
        """`positions` has the first row of each item, by its id."""
        if not positions:
            return
        judge_ids, question = self.merger.names.judges, self.access.question.number
        holdings = load_holdings(session, question, positions, judge_ids)
        no_verdicts = load_no_verdicts(session, positions, judge_ids) if is_last else {}
        for item_id, position in positions.items():
            held, rows = holdings[item_id], self._rows(position)
            change = self.merger.merge(held, rows)
            if change.alters(held) and not is_last:
                self.pending.append(position)
                continue
            history = held.history + change.events
            standing = standing_of(history, self.merger.labels_needed, held.has_answer)
            if change.events or change.draw != held.draw:
                batch.set_history(item_id, question, history, standing, change.draw.sample)
            if change.events:
                self._unlabelled[self.staged.pool[position]] -= held.has_answer and not held.history
            before, after = (held.details, held.draw), (change.details, change.draw)
            if after != before:
                batch.fill(item_id, held.details, change.details, change.draw.exported_draw)
                self.summary.completed += change.details != held.details or not change.events
            replaced = [judge_id for judge_id in change.verdicts if judge_id in held.verdicts]
            for judge_id in replaced:
                batch.delete_verdict(item_id, judge_id)
            undo = Undo.of(before, after, [no_verdicts[item_id, judge] for judge in replaced])
            batch.add_supply(item_id, replace(self._supplied(position, rows).as_item(), undo=undo))
            self._take(batch, item_id, position, change, standing, change.draw != held.draw)

    def _supplied(self, position: int, rows: list[Row]) -> Supplied:
        first = next((row for row in rows if not row.by_id), rows[0])
        return Supplied(
            self.merger.import_id,
            SupplyKind.OTHER_TEXT,
            first.file,
            self.matches.key.item(position),
            self.matches.occurrence.item(position),
            first.given_id if self.staged.id_hash[position] else None,
            rows,
        )

    def _take(
        self,
        batch: Batch,
        item: int,
        position: int,
        change: ItemChange,
        standing: ItemStatus,
        new_sample: bool,
    ) -> None:
        """Add the change's verdicts, and count all of it."""
        summary, merger = self.summary, self.merger
        batch.add_verdicts(item, change.verdicts, merger.import_id, merger.started_at)
        for verdict in change.verdicts.values():
            summary.verdicts += 1
            summary.no_verdict += verdict.label is None
        for event in change.events:
            if event.action is None:
                summary.annotations += 1
            elif event.action == Action.IMPORT_GOLD:
                summary.gold += 1
            else:
                summary.decisions += 1
        if change.events and len({position.label for position in standing.counted}) > 1:
            summary.settled_disagreements += standing.state == State.GOLD
            summary.open_disagreements += standing.state == State.DISPUTED
        if new_sample and change.draw.sample == DrawKind.UNKNOWN:
            self._not_random[self.staged.pool[position]] += 1
        for reason, row in change.conflicts:
            self._conflict(reason, row)

    def _conflict(self, reason: Note, row: Row) -> None:
        where = [self.staged.files[row.file], row.place, row.given_id and f"id {row.given_id[:60]}"]
        self.summary.conflicts.add(reason, ", ".join(filter(None, where)))

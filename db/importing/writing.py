"""Turn matched rows into items, labels and verdicts, and count what happens to each."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlmodel import Session

from db.access import Access
from db.importing.batches import Batch, NewVerdict
from db.importing.bulk import update_items
from db.importing.history import Event, Marks, Stand, reconcile, stand
from db.importing.matching import Matches
from db.importing.names import Names
from db.importing.staging import Row, Staged
from db.importing.stored import DETAILS, StoredItem, count_unlabelled, load_items, load_verdicts
from db.importing.summary import ImportSummary
from db.labels import Action, Sample, State

CHANGED_TEXT = (
    "its id already names another text of this model and set, which is kept (for another model "
    "or run, name it with --model or --set)"
)
OTHER_VERDICT = "the judge already gave another verdict, which is kept"
OWN_JUDGE = "a judge that runs in this study has that name (rename the column to import it)"
BATCH_ROWS = 4000

# The rows that hold one item, by position.
Group = list[tuple[int, Row]]


@dataclass
class Writer:
    access: Access
    staged: Staged
    matches: Matches
    names: Names
    summary: ImportSummary
    labels_needed: int
    declared_random: bool
    # None in a dry run.
    import_id: int | None
    # The first rows of stored items that are to change. People see that, so it waits for the end.
    pending: list[int] = field(default_factory=list)
    # By column, the stored items on which it was filled in, so that a removal can undo that.
    filled: dict[str, list[int]] = field(default_factory=dict)

    # Verdicts that take the place of a stored "no verdict". They wait for the end too.
    filling: list[NewVerdict] = field(default_factory=list)

    # By staged pool: the labelled items in no sample, and the change in the unlabelled items.
    _not_random: Counter[int] = field(default_factory=Counter)
    _unlabelled: Counter[int] = field(default_factory=Counter)

    # Most new items have one of a few histories, which need be worked out only once.
    _alike: dict[object, tuple[list[Event], Stand]] = field(default_factory=dict)

    def count_stored(self, session: Session) -> None:
        for pool, names in enumerate(self.staged.pools):
            self._unlabelled[pool] += count_unlabelled(session, self.access.study_id, *names)

    def prepare(self, session: Session, span: range) -> Batch:
        """New items and verdicts, which stay invisible until the import has finished."""
        batch, matches, part = self._batch(), self.matches, slice(span.start, span.stop)
        stored: dict[int, Group] = {}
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
                self._conflict(CHANGED_TEXT, (position, self.staged.row(position)))
            elif repeat:
                continue
            elif item_id:
                stored[item_id] = self._group(position)
            else:
                pool_id = self.names.pools[self.staged.pool[position]]
                self._add_item(batch, self._group(position), (pool_id, key, occurrence))
        if stored:
            self._compare(session, batch, stored)
        return batch

    def change_stored_items(self, session: Session) -> None:
        """In the last transaction, against the histories as they are by then."""
        for start in range(0, len(self.pending), BATCH_ROWS):
            positions = self.pending[start : start + BATCH_ROWS]
            groups = {int(self.matches.item_id[p]): self._group(p) for p in positions}
            batch, details, samples = self._batch(), [], []
            for item_id, item in load_items(session, groups).items():
                group = groups[item_id]
                pool = self.staged.pool[group[0][0]]
                events = self._new_events(item.history, group, item.has_answer)
                if events:
                    history = item.history + events
                    standing = stand(history, self.labels_needed, item.has_answer)
                    batch.set_history(item_id, history, item.steps, standing)
                    self._unlabelled[pool] -= item.has_answer and not item.history
                    self._count(events, standing)
                merged = self._details(item.details, group)
                if merged != item.details:
                    details.append((*merged, item_id))
                    for name, old, new in zip(DETAILS, item.details, merged, strict=True):
                        if old != new:
                            self.filled.setdefault(name, []).append(item_id)
                sample = self._new_sample(item, group, events)
                if sample:
                    samples.append((sample, *group[0][1].draws, item_id))
                    self._not_random[pool] += sample == Sample.UNKNOWN
                    if item.sample:
                        self.filled.setdefault("random", []).append(item_id)
                self.summary.completed += merged != item.details or bool(sample and not events)
            if self.import_id:
                batch.write(session)
                update_items(session, " ".join(DETAILS), details)
                update_items(session, "sample wave joins_sample", samples)
        if self.import_id and self.filling:
            self._batch().replace_verdicts(session, self.filling)
        # Where every item has a label, there is nothing for a sample to speak for.
        self.summary.not_random = sum(
            count for pool, count in self._not_random.items() if self._unlabelled[pool]
        )

    def _batch(self) -> Batch:
        return Batch(self.access.database.engine.dialect, self.access.study_id, self.import_id)

    def _group(self, position: int) -> Group:
        group = [(position, self.staged.row(position))]
        while position := self.matches.next_row.item(position):
            group.append((position, self.staged.row(position)))
        return group

    def _add_item(self, batch: Batch, group: Group, place: tuple[int, int, int]) -> None:
        row, summary, pool = group[0][1], self.summary, self.staged.pool[group[0][0]]
        if len(group) > 1:
            row = Row._make((*row[:2], *self._details(row[2:5], group), *row[5:]))
        events, standing = self._first_history(group)
        # An exclusion alone makes no sample.
        labelled = events and any(event.label for event in events)
        sample = self._sample(group) if labelled or row.sample else None
        item = batch.add_item(place, row, sample, events, standing)
        summary.added += 1
        if row.outcome != "answered":
            summary.outcomes[row.outcome] += 1
        if events:
            self._count(events, standing)
            self._not_random[pool] += sample == Sample.UNKNOWN
        else:
            self._unlabelled[pool] += row.has_answer
        if self.names.judges:
            self._add_verdicts(batch, item, group, {})

    def _first_history(self, group: Group) -> tuple[list[Event], Stand]:
        row = group[0][1]
        key = (row.gold, row.has_answer, *row.events) if len(group) == 1 else None
        if found := self._alike.get(key):
            return found
        conflicts = self.summary.conflicts.total
        events = self._new_events((), group, row.has_answer)
        found = events, stand(events, self.labels_needed, row.has_answer)
        if key and len(self._alike) < BATCH_ROWS and conflicts == self.summary.conflicts.total:
            self._alike[key] = found
        return found

    def _compare(self, session: Session, batch: Batch, groups: dict[int, Group]) -> None:
        self.summary.matched += len(groups)
        items = load_items(session, groups)
        verdicts = load_verdicts(session, groups, self.names.judges)
        for item_id, group in groups.items():
            item = items[item_id]
            self._add_verdicts(batch, item_id, group, verdicts)
            marks = self._marks(group)[0]
            events, _ = reconcile(item.history, marks, self.labels_needed, item.has_answer)
            fills = any(
                new and not old
                for _, row in group
                for old, new in zip(item.details, row[2:5], strict=True)
            )
            if events or fills or self._new_sample(item, group, events):
                self.pending.append(group[0][0])
            else:  # Nothing is to change, so its conflicts can be counted now.
                self._new_events(item.history, group, item.has_answer)
                self._details(item.details, group)

    def _marks(self, group: Group) -> tuple[list[Marks], Group]:
        """What each file says, and the last of its rows that says it."""
        marks: dict[int, Marks] = {}
        sources: dict[int, tuple[int, Row]] = {}
        people = self.names.people
        for position, row in group:
            if row.events or row.gold:
                file = bisect_right(self.staged.file_ends, position)
                events, gold = marks.setdefault(file, Marks([], []))
                sources[file] = (position, row)
                events += [
                    Event._make((None if e[0] is None else people[e[0]], *e[1:]))
                    for e in row.events
                ]
                if row.gold and row.gold not in gold:
                    gold.append(row.gold)
        return list(marks.values()), list(sources.values())

    def _new_events(self, history: Sequence[Event], group: Group, has_answer: bool) -> list[Event]:
        if len(group) == 1 and not (group[0][1].events or group[0][1].gold):
            return []
        marks, sources = self._marks(group)
        events, conflicts = reconcile(history, marks, self.labels_needed, has_answer)
        for place, reason in conflicts:
            self._conflict(reason, sources[place])
        return events

    def _details(self, known: tuple[str | None, ...], group: Group) -> tuple[str | None, ...]:
        details = list(known)
        for position, row in group:
            for place, value in enumerate(row[2:5]):
                old = details[place]
                if old is None:
                    details[place] = value
                elif value and value.strip() != old.strip():
                    reason = f"the item already has another {DETAILS[place]}, which is kept"
                    self._conflict(reason, (position, row))
        return tuple(details)

    def _sample(self, group: Group) -> str:
        """Only the user or an export can say that labelled items are a random sample."""
        stated = next((row.sample for _, row in group if row.sample), None)
        if self.declared_random and stated != Sample.PICKED:
            return Sample.RANDOM.value
        return stated or Sample.UNKNOWN.value

    def _new_sample(self, item: StoredItem, group: Group, events: list[Event]) -> str | None:
        if item.sample is None:
            stated = any(row.sample for _, row in group)
            return self._sample(group) if stated or any(e.label for e in events) else None
        labelled = any(row.events or row.gold for _, row in group)
        if self.declared_random and labelled and item.sample == Sample.UNKNOWN:
            return Sample.RANDOM.value
        return None

    def _add_verdicts(
        self, batch: Batch, item: int, group: Group, known: dict[tuple[int, int], str | None]
    ) -> None:
        given = [(verdict, source) for source in group for verdict in source[1].verdicts]
        for verdict, source in sorted(given, key=lambda pair: pair[0][1] is None):
            judge_id, label = self.names.judges[verdict[0]], verdict[1]
            is_known = (item, judge_id) in known
            if is_known and label in (None, known[item, judge_id]):
                continue
            if is_known and known[item, judge_id]:
                self._conflict(OTHER_VERDICT, source)
            elif judge_id in self.names.own_judges:
                self._conflict(OWN_JUDGE, source)
            else:
                known[item, judge_id] = label
                (self.filling.append if is_known else batch.add_verdict)((item, judge_id, verdict))
                self.summary.verdicts += 1
                self.summary.no_verdict += label is None

    def _count(self, events: list[Event], standing: Stand) -> None:
        summary = self.summary
        for event in events:
            if event.action is None:
                summary.annotations += 1
            elif event.action == Action.IMPORT_GOLD:
                summary.gold += 1
            else:
                summary.decisions += 1
        if standing.annotators_differ:
            summary.settled_disagreements += standing.state == State.GOLD
            summary.open_disagreements += standing.state == State.DISPUTED

    def _conflict(self, reason: str, source: tuple[int, Row]) -> None:
        position, row = source
        file = self.staged.files[bisect_right(self.staged.file_ends, position)]
        where = [file, row.place, row.given_id and f"id {row.given_id[:60]}"]
        self.summary.conflicts.add(reason, ", ".join(filter(None, where)))

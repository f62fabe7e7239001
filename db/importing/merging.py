"""Decide what an import's rows add to one item.

Nothing is overwritten: the first label, gold or verdict stands, and a different one is a conflict.
Importing and removing both use this.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from db.identity import goal_key
from db.importing.incoming import Details, Draw, Event, Row, RowVerdict
from db.importing.record import ImportRecord
from db.judging.thresholds import BEFORE_THRESHOLD
from db.labelling.gold import ComputedStanding, replay
from db.tables import Action, Annotation, Decision, DrawKind

OTHER_LABEL = "the annotator already gave another label, which is kept"
OTHER_GOLD = "the item already has other gold, which is kept"
OTHER_DECISION = "the item was already discussed or decided otherwise, which is kept"
OTHER_VERDICT = "the judge already gave another verdict, which is kept"
OTHER_DRAW = (
    "the item keeps the place in a sample that another question's export gave it (for exactly this "
    "question's figures, import it into a study of its own)"
)
OWN_JUDGE = "a judge that runs in this study has that name (rename the column to import it)"

# What state and gold follow from, beside a decision's action.
_BEARING = ("person_id", "label", "import_id", "flagged", "blind", "stale", "saw_verdict", "extra")
_bearing = attrgetter("action", *_BEARING)


class FileLabels(NamedTuple):
    """What one file says about one item's labels."""

    events: list[Event]
    gold: list[str]


def standing_of(history: Iterable[Event], labels_needed: int, has_answer: bool) -> ComputedStanding:
    """Compute an item's standing from its events. Its steps are places in the history.

    The result is cached and shared between items, so do not change it.
    """
    return _standing(tuple(map(_bearing, history)), labels_needed, has_answer)


@lru_cache(maxsize=4096)
def _standing(
    events: tuple[tuple[Any, ...], ...], labels_needed: int, has_answer: bool
) -> ComputedStanding:
    history: list[Annotation | Decision] = []
    for step, (action, *values) in enumerate(events):
        row: dict[str, Any] = dict(zip(_BEARING, values, strict=True), step=step)
        history.append(Decision(action=Action(action), **row) if action else Annotation(**row))
    return replay(history, labels_needed=labels_needed, has_answer=has_answer)


def reconcile(
    history: Sequence[Event], files: Sequence[FileLabels], labels_needed: int, has_answer: bool
) -> tuple[list[Event], list[tuple[int, str]]]:
    """Return the events that the files add to a history, and each conflict with its file."""
    new: list[Event] = []
    conflicts: list[tuple[int, str]] = []

    def gold_of(events: Sequence[Event]) -> str | None:
        return standing_of(events, labels_needed, has_answer).gold

    for place, file_labels in enumerate(files):
        known = [*history, *new]
        annotations, differ = _new_annotations(known, file_labels.events)
        new += annotations
        conflicts += [(place, OTHER_LABEL)] * differ
        decisions = [e for e in file_labels.events if e.action and not _is_among(e, known)]
        if decisions and _may_decide(known, gold_of(history), gold_of(known + decisions)):
            new += decisions
        elif decisions:
            conflicts.append((place, OTHER_DECISION))
    dated = bool(new) and all(event.at for event in new)
    if dated:
        new.sort(key=attrgetter("at"))
    for place, file_labels in enumerate(files):
        for label in file_labels.gold:
            known = [*history, *new]
            decided = [event for event in known if event.action]
            if any(e.action == Action.IMPORT_GOLD and e.label == label for e in decided):
                continue  # Even if people have since decided otherwise: they knew of this one.
            # A whole, dated history already says how its gold was reached.
            gold = gold_of(known) if decided or dated or history else None
            if gold == label:
                continue
            if decided or (history and gold_of(history) not in (None, label)):
                conflicts.append((place, OTHER_GOLD if gold else OTHER_DECISION))
            else:
                new.append(Event(label=label, action=Action.IMPORT_GOLD.value))
    return new, conflicts


def _new_annotations(known: Sequence[Event], events: Sequence[Event]) -> tuple[list[Event], int]:
    """Return the annotations of people who have none yet, and how many others' labels differ."""
    new: list[Event] = []
    differ = set()
    for event in events:
        if event.action:
            continue
        # Only dates can tell a revised label from a contradicting one.
        earlier = known if event.at else [*known, *new]
        labels = [e.label for e in earlier if e.person_id == event.person_id and not e.action]
        if not labels:
            if not (event.at and _is_among(event, new)):
                new.append(event)
        elif event.label in labels:
            if event.at:
                differ.discard(event.person_id)
        elif not event.stale:
            differ.add(event.person_id)
    return new, len(differ)


def _is_among(event: Event, known: Sequence[Event]) -> bool:
    what = attrgetter("at", "person_id", "action", "label")
    return what(event) in map(what, known)


def _may_decide(known: Sequence[Event], gold_before: str | None, gold_after: str | None) -> bool:
    if any(event.action not in (None, Action.IMPORT_GOLD) for event in known):
        return False
    settled_elsewhere = any(event.action or event.import_id is None for event in known)
    return not settled_elsewhere or gold_before in (None, gold_after)


class StoredVerdict(NamedTuple):
    import_id: int
    # With a judge's id as `judge`. Without a label it is a "no verdict", which a label replaces.
    verdict: RowVerdict


@dataclass(slots=True)
class ItemState:
    """What the study has on an item, beside its texts."""

    has_answer: bool
    details: Details = Details()  # noqa: RUF009
    exported_draw: str | None = None
    goal_key: int | None = None
    # The goal's text, if a merge has just supplied it.
    new_goal: str | None = None
    # By question: its labels and decisions, and how it came to be labelled.
    histories: dict[int, list[Event]] = field(default_factory=dict)
    samples: dict[int, str | None] = field(default_factory=dict)
    # By judge id.
    verdicts: dict[int, StoredVerdict] = field(default_factory=dict)

    def copy(self) -> "ItemState":
        """Return a copy in which a history may be replaced, but not changed in place."""
        shared = (self.has_answer, self.details, self.exported_draw, self.goal_key, self.new_goal)
        return ItemState(*shared, dict(self.histories), dict(self.samples), dict(self.verdicts))

    def draw(self, question: int) -> Draw:
        return Draw(self.samples.get(question), self.exported_draw)

    def standing(self, question: int, labels_needed: int) -> ComputedStanding:
        return standing_of(self.histories.get(question, ()), labels_needed, self.has_answer)


@dataclass(slots=True)
class Undo:
    """What an import changed on an item, beyond adding rows that carry its number."""

    # The details that it filled in, and "goal" if it gave one.
    filled: list[str] = field(default_factory=list)
    # The item's draw before, if it set one.
    draw: Draw | None = None
    # Each "no verdict" that it replaced.
    replaced: list[StoredVerdict] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.filled or self.draw or self.replaced)


@dataclass(slots=True)
class ItemChange:
    """What an import's rows make of an item, what they add to it, and their conflicts."""

    after: ItemState
    events: list[Event] = field(default_factory=list)
    verdicts: list[RowVerdict] = field(default_factory=list)
    undo: Undo = field(default_factory=Undo)
    conflicts: list[tuple[str, Row]] = field(default_factory=list)


@dataclass(frozen=True)
class Merger:
    """Merges one import's rows into items."""

    # 0 in a dry run.
    import_id: int
    # The time of events that their file does not date.
    started_at: datetime
    record: ImportRecord
    labels_needed: int
    # Judges that run here. Their verdicts follow from their settings, so a file adds none.
    own_judges: Collection[int]
    # Keep each item's stored record of how it was sampled. This is set after an import about
    # another question, since that question's figures rest on those records.
    keeps_draws: bool

    def merge(self, item: ItemState, rows: Sequence[Row]) -> ItemChange:
        """Return what one item's rows would change on it. Nothing is written."""
        change = ItemChange(item.copy())
        if labelled := [row for row in rows if row.claims.has_labels]:
            self._add_events(change, labelled)
        for row in rows:
            self._fill_details(change, row)
        self._set_sample(change, rows)
        given = [(verdict, row) for row in rows for verdict in row.claims.verdicts]
        for verdict, row in sorted(given, key=lambda pair: pair[0].label is None):
            self._add_verdict(
                change, verdict._replace(judge=self.record.judge_ids[verdict.judge]), row
            )
        return change

    def _add_events(self, change: ItemChange, rows: list[Row]) -> None:
        item, question, people = change.after, self.record.question, self.record.person_ids
        excluding = [q for q in item.histories if item.standing(q, self.labels_needed).excluded]
        is_excluded_elsewhere = excluding and question not in excluding
        file_labels: dict[int, FileLabels] = {}
        for row in rows:
            events, gold = file_labels.setdefault(row.file, FileLabels([], []))
            events += [
                event
                if event.person_id is None
                else event._replace(person_id=people[event.person_id])
                for event in row.claims.events
                if not (is_excluded_elsewhere and event.action == Action.EXCLUDE)
            ]
            if row.claims.gold and row.claims.gold not in gold:
                gold.append(row.claims.gold)
        history = item.histories.get(question, [])
        new, conflicts = reconcile(
            history, [*file_labels.values()], self.labels_needed, item.has_answer
        )
        last_rows = list({row.file: row for row in rows}.values())
        change.conflicts += [(reason, last_rows[place]) for place, reason in conflicts]
        change.events = [
            e._replace(import_id=self.import_id, at=e.at or self.started_at) for e in new
        ]
        item.histories[question] = history + change.events

    def _fill_details(self, change: ItemChange, row: Row) -> None:
        """Give the item those of the row's details, and its goal, that it lacks."""
        item, differing = change.after, []
        for name, old, value in zip(Details._fields, item.details, row.claims.details, strict=True):
            if value and old is None:
                item.details = item.details._replace(**{name: value})
                change.undo.filled.append(name)
            elif value and old is not None and value.strip() != old.strip():
                differing.append(name)
        if row.goal and item.goal_key is None:
            item.goal_key, item.new_goal = goal_key(row.goal), row.goal
            change.undo.filled.append("goal")
        elif row.goal and item.goal_key != goal_key(row.goal):
            differing.append("goal")
        for name in differing:
            change.conflicts.append((f"the item already has another {name}, which is kept", row))

    def _set_sample(self, change: ItemChange, rows: Sequence[Row]) -> None:
        """Set how the item came to be labelled. Only the user or an export can call it random."""
        item, is_declared = change.after, self.record.declared_random
        before = item.draw(self.record.question)
        stated = next(filter(None, (row.claims.draw.sample for row in rows)), None)
        # An exclusion alone makes no sample.
        if before.sample is None and (stated or any(event.label for event in change.events)):
            is_random = is_declared and stated != DrawKind.PICKED
        elif (
            before.sample == DrawKind.UNKNOWN
            and is_declared
            and any(r.claims.has_labels for r in rows)
        ):
            is_random = True
        else:
            return
        sample = DrawKind.RANDOM.value if is_random else stated or DrawKind.UNKNOWN.value
        item.samples[self.record.question], change.undo.draw = sample, before
        said = rows[0].claims.draw.exported_draw
        if not (self.keeps_draws and before.exported_draw):
            item.exported_draw = said
        elif said not in (None, before.exported_draw):
            change.conflicts.append((OTHER_DRAW, rows[0]))

    def _add_verdict(self, change: ItemChange, verdict: RowVerdict, row: Row) -> None:
        stored = change.after.verdicts.get(verdict.judge)
        if stored and not verdict.label:
            return
        if stored and (old := stored.verdict).label:
            is_same = (old.label, old.score) == (verdict.label, verdict.score)
            if not (is_same or old.label == _label_before_threshold(verdict)):
                change.conflicts.append((OTHER_VERDICT, row))
        elif verdict.judge in self.own_judges:
            change.conflicts.append((OWN_JUDGE, row))
        else:
            change.after.verdicts[verdict.judge] = StoredVerdict(self.import_id, verdict)
            change.verdicts.append(verdict)
            change.undo.replaced += [stored] if stored else []


def _label_before_threshold(verdict: RowVerdict) -> str | None:
    """Return the judge's own label, if an export holds the one that a threshold changed it to."""
    before = json.loads(verdict.details or "{}").get(BEFORE_THRESHOLD)
    return before.get("label") if isinstance(before, dict) else None

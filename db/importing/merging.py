"""Decide what an import's rows add to one item.

Nothing is overwritten: the first label, gold or verdict stands, and a different one is a conflict.
Importing and removing both use this.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple, Self

from db.identity import goal_key
from db.importing.incoming import Details, Draw, Event, Row, RowVerdict
from db.importing.staging.lookup import Names
from db.judging.thresholds import BEFORE_THRESHOLD
from db.labelling.gold import ComputedStanding, replay
from db.tables import Action, Annotation, Decision, DrawKind

OTHER_LABEL = "the annotator already gave another label, which is kept"
OTHER_GOLD = "the item already has other gold, which is kept"
OTHER_DECISION = "the item was already discussed or decided otherwise, which is kept"


# What state and gold follow from.
_BEARING = (
    *("person_id", "action", "label", "import_id"),
    *("flagged", "blind", "stale", "saw_verdict", "extra"),
)
_bearing = attrgetter(*_BEARING)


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
    bare = (Event(**dict(zip(_BEARING, values, strict=True))) for values in events)
    history = [_table_row(event, place) for place, event in enumerate(bare)]
    return replay(history, labels_needed=labels_needed, has_answer=has_answer)


def _table_row(event: Event, step: int) -> Annotation | Decision:
    shared: dict[str, Any] = {
        "step": step,
        "person_id": event.person_id,
        "label": event.label,
        "saw_verdict": event.saw_verdict,
        "import_id": event.import_id,
    }
    if event.action:
        return Decision(action=Action(event.action), **shared)
    return Annotation(
        flagged=event.flagged, blind=event.blind, stale=event.stale, extra=event.extra, **shared
    )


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


OTHER_VERDICT = "the judge already gave another verdict, which is kept"
OTHER_DRAW = (
    "the item keeps the place in a sample that another question's export gave it (for exactly this "
    "question's figures, import it into a study of its own)"
)
OWN_JUDGE = "a judge that runs in this study has that name (rename the column to import it)"


@dataclass(slots=True)
class StoredLabels:
    """What the study has on an item for one question: its history, verdicts and details."""

    has_answer: bool
    details: Details
    draw: Draw
    history: list[Event] = field(default_factory=list)
    # Labels by judge id. None is a stored "no verdict".
    verdicts: dict[int, str | None] = field(default_factory=dict)
    scores: dict[int, float | None] = field(default_factory=dict)
    # Under any question, so its history here may not say so.
    is_excluded: bool = False
    goal_key: int | None = None

    @classmethod
    def new(cls, row: Row) -> Self:
        draw = row.claims.draw._replace(sample=None)
        return cls(row.has_answer, Details(), draw, goal_key=goal_key(row.goal))


@dataclass(slots=True)
class ItemChange:
    """What an import's rows would make of an item, and their conflicts."""

    details: Details
    draw: Draw
    events: list[Event] = field(default_factory=list)
    # By judge id.
    verdicts: dict[int, RowVerdict] = field(default_factory=dict)
    conflicts: list[tuple[str, Row]] = field(default_factory=list)
    # For an item that has none.
    goal: str | None = None

    def alters(self, existing: StoredLabels) -> bool:
        """Whether it does more than add verdicts, which alone can be written unseen."""
        return (
            bool(self.events or self.goal)
            or (self.details, self.draw) != (existing.details, existing.draw)
            or not self.verdicts.keys().isdisjoint(existing.verdicts)
        )


@dataclass(frozen=True)
class Merger:
    """Merges one import's rows into items."""

    # 0 in a dry run.
    import_id: int
    # The time of events that their file does not date.
    started_at: datetime
    names: Names
    # The user's word that the labelled items were drawn at random.
    declared_random: bool
    labels_needed: int
    # Keep each item's stored record of how it was sampled. This is set after an import about
    # another question, since that question's figures rest on those records.
    keeps_draws: bool = False

    def merge(self, existing: StoredLabels, rows: Sequence[Row]) -> ItemChange:
        """Return what one item's rows would change on it. Nothing is written."""
        change = ItemChange(existing.details, existing.draw)
        self._add_events(change, existing, [row for row in rows if row.claims.has_labels])
        self._fill_details(change, rows)
        self._fill_goal(change, existing, rows)
        self._set_sample(change, rows)
        self._add_verdicts(change, existing, rows)
        return change

    def _add_events(self, change: ItemChange, existing: StoredLabels, rows: list[Row]) -> None:
        if not rows:
            return
        is_excluded_elsewhere = existing.is_excluded and not (
            standing_of(existing.history, self.labels_needed, existing.has_answer).excluded
        )
        file_labels: dict[int, FileLabels] = {}
        for row in rows:
            events, gold = file_labels.setdefault(row.file, FileLabels([], []))
            events += [
                self._with_person_id(event)
                for event in row.claims.events
                if not (is_excluded_elsewhere and event.action == Action.EXCLUDE)
            ]
            if row.claims.gold and row.claims.gold not in gold:
                gold.append(row.claims.gold)
        new, conflicts = reconcile(
            existing.history, list(file_labels.values()), self.labels_needed, existing.has_answer
        )
        last_rows = list({row.file: row for row in rows}.values())
        change.conflicts += [(reason, last_rows[place]) for place, reason in conflicts]
        change.events = [
            event._replace(import_id=self.import_id, at=event.at or self.started_at)
            for event in new
        ]

    def _with_person_id(self, event: Event) -> Event:
        if event.person_id is None:
            return event
        return event._replace(person_id=self.names.people[event.person_id])

    def _fill_details(self, change: ItemChange, rows: Sequence[Row]) -> None:
        details = change.details._asdict()
        for row in rows:
            for name, value in row.claims.details._asdict().items():
                old = details[name]
                if old is None:
                    details[name] = value
                elif value and value.strip() != old.strip():
                    reason = f"the item already has another {name}, which is kept"
                    change.conflicts.append((reason, row))
        change.details = Details(**details)

    def _fill_goal(self, change: ItemChange, existing: StoredLabels, rows: Sequence[Row]) -> None:
        known = existing.goal_key
        for row in (row for row in rows if row.goal):
            if known is None:
                known, change.goal = goal_key(row.goal), row.goal
            elif known != goal_key(row.goal):
                change.conflicts.append(("the item already has another goal, which is kept", row))

    def _set_sample(self, change: ItemChange, rows: Sequence[Row]) -> None:
        """Set how the item came to be labelled. Only the user or an export can call it random."""
        stated = next(filter(None, (row.claims.draw.sample for row in rows)), None)
        sample = stated or DrawKind.UNKNOWN.value
        if change.draw.sample is None:
            # An exclusion alone makes no sample.
            if not (stated or any(event.label for event in change.events)):
                return
            if self.declared_random and stated != DrawKind.PICKED:
                sample = DrawKind.RANDOM.value
        elif change.draw.sample == DrawKind.UNKNOWN and self.declared_random:
            if not any(row.claims.has_labels for row in rows):
                return
            sample = DrawKind.RANDOM.value
        else:
            return
        kept, said = change.draw.exported_draw, rows[0].claims.draw.exported_draw
        if self.keeps_draws and kept and said not in (None, kept):
            change.conflicts.append((OTHER_DRAW, rows[0]))
        change.draw = Draw(sample, kept if self.keeps_draws and kept else said)

    def _add_verdicts(
        self, change: ItemChange, existing: StoredLabels, rows: Sequence[Row]
    ) -> None:
        given = [(verdict, row) for row in rows for verdict in row.claims.verdicts]
        known, scores = dict(existing.verdicts), dict(existing.scores)
        for verdict, row in sorted(given, key=lambda pair: pair[0].label is None):
            judge_id = self.names.judges[verdict.judge]
            said = (known.get(judge_id), scores.get(judge_id, verdict.score))
            if judge_id in known and (not verdict.label or (verdict.label, verdict.score) == said):
                continue
            if known.get(judge_id) and known[judge_id] == _label_before_threshold(verdict):
                continue
            if known.get(judge_id):
                change.conflicts.append((OTHER_VERDICT, row))
            elif judge_id in self.names.own_judges:
                change.conflicts.append((OWN_JUDGE, row))
            else:
                known[judge_id], change.verdicts[judge_id] = verdict.label, verdict
                scores[judge_id] = verdict.score


def _label_before_threshold(verdict: RowVerdict) -> str | None:
    """Return the judge's own label, if an export holds the one that a threshold changed it to."""
    before = json.loads(verdict.details or "{}").get(BEFORE_THRESHOLD)
    return before.get("label") if isinstance(before, dict) else None

"""How an item's state and gold on each question follow from its history."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from sqlmodel import Session, col, select, update

from db.chunks import chunks
from db.items.standings import HAS_ANSWER
from db.questions.reading import numbers_in_use
from db.tables import (
    NEEDS_LABELS,
    Action,
    Annotation,
    CurrentLabel,
    Decision,
    DrawKind,
    GoldSource,
    Item,
    Standing,
    State,
    Study,
)


@dataclass(slots=True)
class PersonLabel:
    """One person's current label: the fields of a `CurrentLabel`."""

    step: int
    label: str
    blind_label: str | None
    flagged: bool
    counts: bool
    labelled_at: datetime


@dataclass(slots=True)
class ComputedStanding:
    """An item's state and gold on one question, computed from its history.

    Give it the events in order with `add`. `positions` has each person's current label by their id.
    The table `Standing` stores the result.
    """

    labels_needed: int
    has_answer: bool
    positions: dict[int, PersonLabel] = field(default_factory=dict)
    step: int = 0
    # The decision that settled or reopened the item. While there is one, labels change nothing.
    ruling: Decision | None = None
    # The latest proposal since the last ruling.
    proposal: Decision | None = None
    excluded: bool = False
    _saw_verdict: bool = False
    _gold_before_verdict: str | None = None

    def add(self, event: Annotation | Decision) -> None:
        self.step = event.step
        if isinstance(event, Annotation):
            self._annotate(event)
        else:
            self._decide(event)
        self._saw_verdict |= event.saw_verdict
        if not self._saw_verdict:
            self._gold_before_verdict = self.gold or self._gold_before_verdict

    @property
    def counted(self) -> list[PersonLabel]:
        """The current labels that count toward gold, which extras do not."""
        return [position for position in self.positions.values() if position.counts]

    @property
    def state(self) -> State:
        if self.excluded:
            return State.EXCLUDED
        if self.ruling:
            return State.DISPUTED if self.ruling.action == Action.REOPEN else State.GOLD
        counted = self.counted
        if len(counted) < self.labels_needed:
            if not self.has_answer:
                return State.NO_ANSWER
            # A flag waits for the other labels, which the discussion would otherwise colour.
            return State.PARTLY_LABELLED if counted else State.UNLABELLED
        if len({p.label for p in counted}) > 1 or any(p.flagged for p in counted):
            return State.DISPUTED
        return State.GOLD

    @property
    def gold(self) -> str | None:
        if self.state != State.GOLD:
            return None
        return self.ruling.label if self.ruling else self.counted[0].label

    @property
    def gold_source(self) -> GoldSource | None:
        if self.state != State.GOLD:
            return None
        if self.ruling:
            imported = self.ruling.action == Action.IMPORT_GOLD
            return GoldSource.IMPORTED if imported else GoldSource.RESOLVED
        return GoldSource.AGREED if len(self.counted) > 1 else GoldSource.SINGLE

    @property
    def gold_changed_after_verdict(self) -> bool:
        before, gold = self._gold_before_verdict, self.gold
        return before is not None and gold is not None and before != gold

    @property
    def stored(self) -> dict[str, Any]:
        """The fields of its `Standing`."""
        names = ("state", "gold", "gold_source", "gold_changed_after_verdict", "step")
        return {name: getattr(self, name) for name in names} | {"label_count": len(self.counted)}

    def _annotate(self, annotation: Annotation) -> None:
        if annotation.stale:
            return
        earlier = self.positions.get(annotation.person_id)
        if earlier:
            counts, blind_label = earlier.counts, earlier.blind_label
        else:
            # A file may hold more annotators than the study asks for, and they count all the same.
            has_room = annotation.import_id is not None or len(self.counted) < self.labels_needed
            counts = has_room and not annotation.extra
            blind_label = None
        self.positions[annotation.person_id] = PersonLabel(
            step=annotation.step,
            label=annotation.label,
            blind_label=annotation.label if annotation.blind else blind_label,
            flagged=annotation.flagged,
            counts=counts,
            labelled_at=annotation.created_at,
        )

    def _decide(self, decision: Decision) -> None:
        if decision.action in (Action.EXCLUDE, Action.RESTORE):
            self.excluded = decision.action == Action.EXCLUDE
        elif decision.action == Action.PROPOSE:
            self.proposal = decision
        else:
            self.ruling, self.proposal = decision, None


def replay(
    history: Iterable[Annotation | Decision], *, labels_needed: int, has_answer: bool
) -> ComputedStanding:
    """Compute an item's standing from its annotations and decisions on one question."""
    standing = ComputedStanding(labels_needed, has_answer)
    for event in sorted(history, key=lambda event: event.step):
        standing.add(event)
    return standing


def queue_state(
    standings: Mapping[int, tuple[State, int]], in_use: Collection[int], has_answer: bool
) -> tuple[State, int]:
    """Combine an item's state and count of labels on each question into those for the queue."""
    untouched = (State.UNLABELLED if has_answer else State.NO_ANSWER, 0)
    asked = [standings.get(question, untouched) for question in in_use]
    wanting = [count for state, count in asked if state in NEEDS_LABELS]
    fewest = min(wanting or [count for _, count in asked])
    if any(state == State.EXCLUDED for state, _ in standings.values()):
        return State.EXCLUDED, fewest
    if wanting:
        return State.PARTLY_LABELLED if any(wanting) else State.UNLABELLED, fewest
    states = {state for state, _ in asked}
    return next((s for s in (State.DISPUTED, State.GOLD) if s in states), State.NO_ANSWER), fewest


def load_history(session: Session, item: Item, question: int) -> list[Annotation | Decision]:
    """Return an item's annotations and decisions on a question, in order."""
    own = {"item_id": item.id, "question": question}
    events: list[Annotation | Decision] = [
        *session.exec(select(Annotation).filter_by(**own)),
        *session.exec(select(Decision).filter_by(**own)),
    ]
    return sorted(events, key=lambda event: event.step)


def load_standing(session: Session, item: Item, question: int) -> ComputedStanding:
    """Compute an item's standing from its stored history."""
    labels_needed = session.get_one(Study, item.study_id).labels_per_item
    history = load_history(session, item, question)
    return replay(history, labels_needed=labels_needed, has_answer=item.has_answer)


def stored_standings(session: Session, item: Item) -> dict[int, Standing]:
    """Return an item's `Standing` rows by question."""
    rows = session.exec(select(Standing).where(Standing.item_id == item.id))
    return {row.question: row for row in rows}


def gold_of(session: Session, item: Item, question: int) -> str | None:
    stored = session.get(Standing, (item.id, question))
    return stored.gold if stored and item.state != State.EXCLUDED else None


def append_event(session: Session, item: Item, event: Annotation | Decision) -> ComputedStanding:
    """Add an event to an item's history, and store all that follows from it."""
    before = session.get(Standing, (item.id, event.question))
    event.item_id, event.step = item.id, (before.step if before else 0) + 1
    session.add(event)
    return store_standing(session, item, event.question)


def store_standing(session: Session, item: Item, question: int) -> ComputedStanding:
    """Rewrite the item's state, gold and current labels from its history on the question."""
    standing = load_standing(session, item, question)
    own: dict[str, Any] = {"item_id": item.id, "question": question}
    rows = {row.person_id: row for row in session.exec(select(CurrentLabel).filter_by(**own))}
    for person_id, position in standing.positions.items():
        if person_id in rows:
            rows.pop(person_id).sqlmodel_update(asdict(position))
        else:
            session.add(CurrentLabel(person_id=person_id, **own, **asdict(position)))
    for row in rows.values():
        session.delete(row)

    stored = stored_standings(session, item)
    if question not in stored:
        session.add(stored.setdefault(question, Standing(study_id=item.study_id, **own)))
    stored[question].sqlmodel_update(standing.stored)
    if standing.positions and stored[question].sample is None:
        stored[question].sample = item.drawn_as or _undrawn_as(stored.values())
    states = {number: (row.state, row.label_count) for number, row in stored.items()}
    in_use = numbers_in_use(session, item.study_id)
    item.state, item.label_count = queue_state(states, in_use, item.has_answer)
    return standing


def update_queue_states(session: Session, study_id: int, item_ids: Sequence[int]) -> None:
    """Recompute `Item.state` for these items, after their standings or the questions changed."""
    in_use, connection = numbers_in_use(session, study_id), session.connection()
    columns = (col(Standing.question), col(Standing.state), col(Standing.label_count))
    query = select(Item.id, HAS_ANSWER).add_columns(*columns).outerjoin(Standing)
    for some in chunks(item_ids):
        standings = defaultdict[tuple[int, bool], dict[int, tuple[State, int]]](dict)
        rows = connection.execute(query.where(col(Item.id).in_(some)))
        for item_id, has_answer, question, state, count in rows:
            standings[item_id, has_answer][question] = (state, count)
        alike = defaultdict[tuple[State, int], list[int]](list)
        for (item_id, has_answer), own in standings.items():
            alike[queue_state(own, in_use, has_answer)].append(item_id)
        for (state, count), ids in alike.items():
            changed = update(Item).where(col(Item.id).in_(ids))
            connection.execute(changed.values(state=state, label_count=count))


def _undrawn_as(standings: Iterable[Standing]) -> DrawKind:
    """Say why an item that the queue did not draw was labelled: after an import, or by hand."""
    imported = any(row.sample in (DrawKind.UNKNOWN, DrawKind.RANDOM) for row in standings)
    return DrawKind.UNKNOWN if imported else DrawKind.PICKED

"""How an item's state and gold follow from its history."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import datetime

from sqlmodel import Session, col, select

from db.labels import Label
from db.tables import Action, Annotation, CurrentLabel, Decision, GoldSource, Item, State, Study


@dataclass(slots=True)
class Position:
    """One person's current label: the fields of a `CurrentLabel`."""

    step: int
    label: Label
    blind_label: Label | None
    flagged: bool
    counts: bool
    labelled_at: datetime


@dataclass(slots=True)
class ItemStatus:
    """Where an item stands. Feed it the history in order with `add`."""

    labels_needed: int
    has_answer: bool
    positions: dict[int, Position] = field(default_factory=dict)
    step: int = 0
    # The decision that settled or reopened the item. While there is one, labels change nothing.
    ruling: Decision | None = None
    # The latest decision, when that is a proposal.
    proposal: Decision | None = None
    excluded: bool = False
    _saw_verdict: bool = False
    _gold_before_verdict: Label | None = None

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
    def counted(self) -> list[Position]:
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
    def gold(self) -> Label | None:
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
        self.positions[annotation.person_id] = Position(
            step=annotation.step,
            label=annotation.label,
            blind_label=annotation.label if annotation.blind else blind_label,
            flagged=annotation.flagged,
            counts=counts,
            labelled_at=annotation.created_at,
        )

    def _decide(self, decision: Decision) -> None:
        self.proposal = decision if decision.action == Action.PROPOSE else None
        if decision.action in (Action.EXCLUDE, Action.RESTORE):
            self.excluded = decision.action == Action.EXCLUDE
        elif decision.action != Action.PROPOSE:
            self.ruling = decision


def replay(
    history: Iterable[Annotation | Decision], *, labels_needed: int, has_answer: bool
) -> ItemStatus:
    standing = ItemStatus(labels_needed, has_answer)
    for event in sorted(history, key=lambda event: event.step):
        standing.add(event)
    return standing


def load_history(session: Session, item: Item) -> list[Annotation | Decision]:
    annotations = session.exec(select(Annotation).where(Annotation.item_id == item.id)).all()
    decisions = session.exec(select(Decision).where(Decision.item_id == item.id)).all()
    events: list[Annotation | Decision] = [*annotations, *decisions]
    return sorted(events, key=lambda event: event.step)


def load_standing(session: Session, item: Item) -> ItemStatus:
    labels_needed = session.get_one(Study, item.study_id).labels_per_item
    return replay(
        load_history(session, item), labels_needed=labels_needed, has_answer=item.has_answer
    )


def append(session: Session, item: Item, event: Annotation | Decision) -> ItemStatus:
    """Add to an item's history, with all that follows from it, in the caller's transaction."""
    event.item_id, event.step = item.id, item.step + 1
    session.add(event)
    return refresh(session, item)


def refresh(session: Session, item: Item) -> ItemStatus:
    """Rewrite the item's state, gold and current labels from its history."""
    standing = load_standing(session, item)
    stored = session.exec(select(CurrentLabel).where(col(CurrentLabel.item_id) == item.id))
    rows = {row.person_id: row for row in stored}
    for person_id, position in standing.positions.items():
        if person_id in rows:
            rows.pop(person_id).sqlmodel_update(asdict(position))
        else:
            session.add(CurrentLabel(item_id=item.id, person_id=person_id, **asdict(position)))
    for row in rows.values():
        session.delete(row)
    item.state, item.gold, item.gold_source = standing.state, standing.gold, standing.gold_source
    item.gold_changed_after_verdict = standing.gold_changed_after_verdict
    item.label_count, item.step = len(standing.counted), standing.step
    return standing

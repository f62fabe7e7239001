"""The discussion queue: which items are in it, and whose turn it is."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import ColumnElement, exists, or_
from sqlmodel import Session, col, func, select

from db.access import EVERYONE, Access
from db.items.filters import also_in_study, in_study
from db.labelling.blindness import labelled_by
from db.labels import LABELS, Label
from db.people.members import labeller_ids
from db.tables import Action, CurrentLabel, Decision, GoldSource, Item, Role, State


@dataclass(frozen=True)
class Dispute:
    item_id: int
    # Such as "Partial refusal / Full refusal", or "Flagged" where the labels match.
    kind: str
    waiting_for_me: bool


def list_open_disputes(access: Access) -> list[Dispute]:
    with access.read(EVERYONE) as session:
        return _disputes(session, access, col(Item.state) == State.DISPUTED)


def list_closed_disputes(access: Access) -> list[Dispute]:
    """Items that were settled or excluded, and imported gold whose annotators had differed."""
    counted = select(CurrentLabel.item_id).where(col(CurrentLabel.counts))
    differing = counted.group_by(col(CurrentLabel.item_id)).having(
        func.min(CurrentLabel.label) != func.max(CurrentLabel.label)
    )
    closed = or_(
        col(Item.state) == State.EXCLUDED,
        col(Item.gold_source) == GoldSource.RESOLVED,
        (col(Item.state) == State.GOLD) & col(Item.id).in_(differing),
    )
    with access.read(EVERYONE) as session:
        return _disputes(
            session, access, col(Item.state).in_([State.GOLD, State.EXCLUDED]) & closed
        )


def list_own_differences(access: Access) -> list[Dispute]:
    """Gold items to which the person, on their own, had given another label."""
    own_label = func.coalesce(CurrentLabel.blind_label, CurrentLabel.label)
    differing = select(CurrentLabel.item_id).join(Item)
    differing = differing.where(CurrentLabel.person_id == access.me, own_label != Item.gold)
    with access.read(EVERYONE) as session:
        return _disputes(session, access, col(Item.id).in_(differing.correlate(None)))


def labels_with_others(access: Access) -> bool:
    """Whether the person is one of several annotators, and so has someone to agree with."""
    mine = select(CurrentLabel.item_id).join(Item).where(CurrentLabel.person_id == access.me)
    with access.read(EVERYONE) as session:
        labelled = session.scalar(select(exists(mine.where(also_in_study(access.study_id)))))
        return bool(labelled) and len(labeller_ids(session, access.study_id)) > 1


def _disputes(session: Session, access: Access, which: ColumnElement[bool]) -> list[Dispute]:
    chosen = in_study(access.study_id) & which
    if access.role == Role.ANNOTATOR:
        chosen &= labelled_by(access.me)
    ids = select(Item.id).where(chosen)

    positions: defaultdict[int, list[CurrentLabel]] = defaultdict(list)
    counted = select(CurrentLabel).where(
        col(CurrentLabel.item_id).in_(ids), col(CurrentLabel.counts)
    )
    for position in session.exec(counted):
        positions[position.item_id].append(position)
    decisions = select(Decision).where(col(Decision.item_id).in_(ids)).order_by(col(Decision.step))
    latest = {decision.item_id: decision for decision in session.exec(decisions)}
    members = labeller_ids(session, access.study_id)

    def waiting_for_me(item_id: int) -> bool:
        decision = latest.get(item_id)
        proposer = decision.person_id if decision and decision.action == Action.PROPOSE else None
        if proposer == access.person_id:
            return False
        # Where no annotator is here to answer, as with imported ones, it falls to the owners.
        to_answer = {position.person_id for position in positions[item_id]} & members - {proposer}
        return access.person_id in to_answer if to_answer else access.role == Role.OWNER

    # In the order of the keys, since that of the ids would group the items by model.
    return [
        Dispute(item_id, _kind(positions[item_id]), waiting_for_me(item_id))
        for item_id in session.exec(ids.order_by(col(Item.key)))
    ]


def _kind(positions: list[CurrentLabel]) -> str:
    given: set[Label] = {position.label for position in positions}
    if len(given) > 1:
        return " / ".join(label.text for label in LABELS if label in given)
    return "Flagged" if any(position.flagged for position in positions) else "Reopened or excluded"

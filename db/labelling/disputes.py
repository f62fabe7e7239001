"""The discussion queue: which items are in it, and whose turn it is."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import ColumnElement, exists, or_
from sqlmodel import Session, col, func, select

from db.access import EVERYONE, Access
from db.items.browsing import may_discuss
from db.items.filters import also_in_study
from db.items.standings import IS_EXCLUDED, in_state, with_standing
from db.people.members import labeller_ids
from db.question import Question
from db.tables import Action, CurrentLabel, Decision, GoldSource, Item, Role, Skip, Standing, State


@dataclass(frozen=True)
class Dispute:
    item_id: int
    # They are shown in this order, since that of the ids would group the items by model.
    item_key: int
    question: Question
    # Such as "Partial refusal / Full refusal", or "Flagged" where the labels match.
    kind: str
    waiting_for_me: bool


def list_open_disputes(access: Access) -> list[Dispute]:
    with access.read(EVERYONE) as session:
        return _disputes(session, access, in_state(access, State.DISPUTED))


def has_open_disputes(access: Access) -> bool:
    """Whether `list_open_disputes` would list anything."""
    with access.read(EVERYONE) as session:
        chosen = _shown_to(session, access) & in_state(access, State.DISPUTED)
        return session.exec(select(Item.id).where(chosen).limit(1)).first() is not None


def list_closed_disputes(access: Access) -> list[Dispute]:
    """List the items that were settled or excluded, and imported gold whose annotators differed."""
    counted = select(CurrentLabel.item_id).filter_by(counts=True, question=access.question.number)
    differing = counted.group_by(col(CurrentLabel.item_id)).having(
        func.min(CurrentLabel.label) != func.max(CurrentLabel.label)
    )
    resolved = col(Standing.gold_source) == GoldSource.RESOLVED
    settled = or_(resolved, col(Standing.item_id).in_(differing))
    gold = with_standing(access, Standing, col(Standing.state) == State.GOLD, settled)
    excluded = select(Standing.item_id).filter_by(
        study_id=access.study_id, question=access.question.number, state=State.EXCLUDED
    )
    with access.read(EVERYONE) as session:
        return _disputes(session, access, gold | col(Item.id).in_(excluded))


def list_own_differences(access: Access) -> list[Dispute]:
    """List the gold items to which the person, on their own, had given another label."""
    own_label = func.coalesce(CurrentLabel.blind_label, CurrentLabel.label)
    differing = select(CurrentLabel.item_id).filter_by(
        person_id=access.me, question=access.question.number
    )
    same = (col(Standing.item_id) == CurrentLabel.item_id) & (
        col(Standing.question) == CurrentLabel.question
    )
    differing = differing.join(Standing, same).where(own_label != Standing.gold)
    with access.read(EVERYONE) as session:
        return _disputes(session, access, col(Item.id).in_(differing) & ~IS_EXCLUDED)


def labels_with_others(access: Access) -> bool:
    """Whether the person is one of several annotators, and so has someone to agree with."""
    mine = select(CurrentLabel.item_id).join(Item).where(CurrentLabel.person_id == access.me)
    with access.read(EVERYONE) as session:
        labelled = session.scalar(select(exists(mine.where(also_in_study(access.study_id)))))
        return bool(labelled) and len(labeller_ids(session, access.study_id)) > 1


def _shown_to(session: Session, access: Access) -> ColumnElement[bool]:
    """Select the items whose disputes the person may see."""
    ours = also_in_study(access.study_id)
    return ours & may_discuss(session, access) if access.role == Role.ANNOTATOR else ours


def _disputes(session: Session, access: Access, which: ColumnElement[bool]) -> list[Dispute]:
    chosen, question = _shown_to(session, access) & which, access.question
    ids = select(Item.id).where(chosen)

    positions: defaultdict[int, list[CurrentLabel]] = defaultdict(list)
    counted = select(CurrentLabel).where(
        col(CurrentLabel.item_id).in_(ids),
        col(CurrentLabel.counts),
        CurrentLabel.question == question.number,
    )
    for position in session.exec(counted):
        positions[position.item_id].append(position)
    decisions = select(Decision).filter_by(question=question.number).order_by(col(Decision.step))
    on_the_label = col(Decision.action).not_in([Action.EXCLUDE, Action.RESTORE])
    decisions = decisions.where(col(Decision.item_id).in_(ids), on_the_label)
    latest = {decision.item_id: decision for decision in session.exec(decisions)}
    flagged = select(Skip.item_id).where(col(Skip.item_id).in_(ids), col(Skip.flagged))
    skip_flags = set(session.exec(flagged))
    members = labeller_ids(session, access.study_id)

    def waiting_for_me(item_id: int) -> bool:
        decision = latest.get(item_id)
        proposer = decision.person_id if decision and decision.action == Action.PROPOSE else None
        if proposer == access.person_id:
            return False
        # Where no annotator is here to answer, as with imported ones, it falls to the owners.
        to_answer = {position.person_id for position in positions[item_id]} & members - {proposer}
        return access.person_id in to_answer if to_answer else access.role == Role.OWNER

    return [
        Dispute(
            item,
            key,
            question,
            _kind(question, positions[item], item in skip_flags),
            waiting_for_me(item),
        )
        for item, key in session.exec(
            select(Item.id, Item.key).where(chosen).order_by(col(Item.key))
        )
    ]


def _kind(question: Question, positions: list[CurrentLabel], has_flagged_skip: bool) -> str:
    given = {position.label for position in positions}
    if len(given) > 1:
        in_order = sorted(given, key=float if question.is_scale else question.code)
        return " / ".join(map(question.shown, in_order))
    is_flagged = has_flagged_skip or any(position.flagged for position in positions)
    return "Flagged" if is_flagged else "Reopened or excluded"

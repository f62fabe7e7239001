"""Send an item to discussion if someone flagged it and skipped it, although the others agree."""

from sqlmodel import Session, col, select

from db.labelling.cards import own_labels
from db.labelling.gold import append_event, load_standing
from db.questions.reading import numbers_in_use
from db.tables import Action, Decision, Item, Skip, State


def dispute_if_flagged(session: Session, item: Item) -> None:
    """Reopen the item in the name of the person who flagged it, once its labels make it gold.

    As with a flagged label, it waits for those labels, which a discussion would colour. The dispute
    is on the first question that the person left unanswered. A decision on that question stands.
    """
    flagged = select(Skip).where(Skip.item_id == item.id, col(Skip.flagged))
    for skip in session.exec(flagged.order_by(col(Skip.skipped_at))).all():
        answered = {number for _, number in own_labels(session, skip.person_id, [item.id])}
        number = min(set(numbers_in_use(session, item.study_id)) - answered, default=None)
        if number is None or item.state == State.EXCLUDED:
            continue
        standing = load_standing(session, item, number)
        if standing.state == State.GOLD and not standing.ruling:
            flag = Decision(
                item_id=item.id,
                question=number,
                step=0,
                action=Action.REOPEN,
                person_id=skip.person_id,
                reason=skip.note,
            )
            append_event(session, item, flag)

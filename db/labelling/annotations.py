"""Save a person's labels and skips. Sending one twice changes nothing."""

from dataclasses import dataclass
from enum import StrEnum

from sqlmodel import Session, delete, select

from db.access import LABELLERS, Access
from db.errors import InputError
from db.items.standings import wants_label_from
from db.labelling.blindness import has_seen
from db.labelling.cards import OwnLabel, covered_by_others, own_labels, with_keys
from db.labelling.flagged_skips import dispute_if_flagged
from db.labelling.gold import ComputedStanding, append_event, load_standing
from db.labelling.guidelines import drop_if_contradicted, is_pinned, latest_guidelines
from db.question import REFUSAL, Question
from db.questions.reading import load_questions, question_named
from db.tables import NEEDS_LABELS, Annotation, Hold, Item, Skip, State


@dataclass(frozen=True)
class Submission:
    """A label as the card sends it."""

    # Unique to this act of labelling, however often it is sent.
    operation: str
    key: int
    label: str
    note: str = ""
    flagged: bool = False
    # The token of the person's label as their card showed it; None when it showed none.
    replaces: str | None = None
    # The version that was on screen.
    guidelines_version: int | None = None
    seconds: float | None = None
    # A retired one is taken too, since its answer may have waited in an outbox.
    question: str = REFUSAL.name


class Effect(StrEnum):
    """What came of a label or a skip."""

    SAVED = "saved"
    # Kept, but the item had all its labels already.
    EXTRA = "extra"
    # Kept, but a decision about the item stands.
    OVERRULED = "overruled"
    # Kept in the history, but the person's later label stands.
    STALE = "stale"
    # The item's import has been removed.
    GONE = "gone"


@dataclass(frozen=True)
class Receipt:
    """The reply to a label or a skip, with the person's label as it now stands."""

    effect: Effect
    mine: OwnLabel | None


def save_label(access: Access, submission: Submission) -> Receipt:
    """Store a label, and update the item's state and gold. A repeated one is stored once."""
    with access.write(LABELLERS) as session:
        questions = load_questions(session, access.study_id, retired=True)
        access = access.about(question := question_named(questions, submission.question))
        if question.point(submission.label) not in question.labels:
            raise InputError(
                f"{submission.label!r} is not a label of {question.name}.",
                f"Choose from: {', '.join(question.labels)}.",
            )
        item, number = _find(session, access, submission.key), question.number
        if item is None:
            return Receipt(Effect.GONE, None)
        sent_before = select(Annotation).where(Annotation.operation == submission.operation)
        annotation = session.exec(sent_before).first()
        if annotation is None:
            annotation, standing = _annotate(session, access, item, submission, questions)
        elif (annotation.item_id, annotation.question, annotation.person_id) == (
            item.id,
            number,
            access.me,
        ):
            standing = load_standing(session, item, number)
        else:
            raise InputError("This operation id belongs to another label.")
        mine = own_labels(session, access.me, [item.id]).get((item.id, number))
        return Receipt(_effect(annotation, item, standing, mine), mine)


def skip_item(access: Access, key: int, note: str = "", *, flagged: bool = False) -> Receipt:
    """Record that the person skips an item. Their labels on it stay.

    Skipping again replaces the note and the flag.
    """
    with access.write(LABELLERS) as session:
        item = _find(session, access, key)
        if item is None:
            return Receipt(Effect.GONE, None)
        mine = own_labels(session, access.me, [item.id])
        if mine and not _has_more_to_answer(session, access, item):
            return Receipt(Effect.STALE, mine.get((item.id, REFUSAL.number)))
        _let_go(session, access, item, Hold, Skip)
        session.add(Skip(item_id=item.id, person_id=access.me, note=note.strip(), flagged=flagged))
        dispute_if_flagged(session, item)
        return Receipt(Effect.SAVED, None)


def _annotate(
    session: Session, access: Access, item: Item, submission: Submission, questions: list[Question]
) -> tuple[Annotation, ComputedStanding]:
    number, mine = access.question.number, own_labels(session, access.me, [item.id])
    before = mine.get((item.id, number))
    of_each = [latest_guidelines(session, access.about(question)) for question in questions]
    guidelines, pinned = of_each[number], any(is_pinned(each, item.id) for each in of_each)
    seen = has_seen(session, access, item)
    # An imported label may say so, where this study has no record of what was seen.
    not_blind = select(Annotation.id).filter_by(item_id=item.id, person_id=access.me, blind=False)
    was_spoiled = bool(mine) and session.scalar(select(not_blind.exists()))
    annotation = Annotation(
        item_id=item.id,
        question=number,
        step=0,
        person_id=access.me,
        label=submission.label,
        note=submission.note,
        flagged=submission.flagged,
        blind=not (seen.labels or seen.verdict or pinned or was_spoiled),
        saw_verdict=seen.verdict,
        stale=before is not None and before.token != submission.replaces,
        operation=submission.operation,
        guidelines_version=min(
            submission.guidelines_version or guidelines.version, guidelines.version
        ),
        seconds=submission.seconds,
    )
    standing = append_event(session, item, annotation)
    if before is None:  # Revising an earlier answer leaves the rest skipped.
        _let_go(session, access, item, Skip)
    dispute_if_flagged(session, item)
    others = {(item.id, q.number) for q in questions if not q.retired and q.number != number}
    if not _is_still_asked(session, access, item, others - mine.keys()):
        _let_go(session, access, item, Hold)
    if pinned:
        drop_if_contradicted(session, access, item)
    return annotation, standing


def _effect(
    annotation: Annotation, item: Item, standing: ComputedStanding, mine: OwnLabel | None
) -> Effect:
    if annotation.stale:
        sent = (annotation.label, annotation.note, annotation.flagged)
        same = mine is not None and sent == (mine.label, mine.note, mine.flagged)
        return Effect.SAVED if same else Effect.STALE
    if (standing.ruling and standing.gold) or item.state == State.EXCLUDED:
        return Effect.OVERRULED
    return Effect.SAVED if standing.positions[annotation.person_id].counts else Effect.EXTRA


def _find(session: Session, access: Access, key: int) -> Item | None:
    return session.exec(select(Item).where(with_keys(access.study_id, [key]))).first()


def _has_more_to_answer(session: Session, access: Access, item: Item) -> bool:
    wanted = wants_label_from(session, access.study_id, access.me)
    found = session.exec(select(Item.id).where(Item.id == item.id, wanted)).first()
    return item.state in NEEDS_LABELS and found is not None


def _is_still_asked(
    session: Session, access: Access, item: Item, unanswered: set[tuple[int, int]]
) -> bool:
    """Return whether the card still asks a question that others are not about to finish."""
    if not unanswered or not _has_more_to_answer(session, access, item):
        return False
    return bool(unanswered - covered_by_others(session, access.study_id, access.me, [item.id]))


def _let_go(session: Session, access: Access, item: Item, *tables: type[Hold | Skip]) -> None:
    """Delete the person's hold or skip on the item."""
    for table in tables:
        session.exec(delete(table).filter_by(item_id=item.id, person_id=access.me))

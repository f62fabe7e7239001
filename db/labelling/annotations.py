"""Save a person's labels and skips. Sending one twice changes nothing."""

from dataclasses import dataclass
from enum import StrEnum

from sqlmodel import Session, delete, select

from db.access import LABELLERS, Access
from db.errors import InputError
from db.labelling.blindness import has_seen
from db.labelling.cards import OwnLabel, own_labels, with_keys
from db.labelling.gold import ItemStatus, append, load_standing
from db.labelling.guidelines import drop_example, is_pinned, latest_guidelines
from db.labels import Label
from db.tables import Annotation, DrawKind, Hold, Item, Skip


@dataclass(frozen=True)
class Submission:
    # Unique to this act of labelling, however often it is sent.
    operation: str
    key: int
    label: Label
    note: str = ""
    flagged: bool = False
    # The token of the person's label as their card showed it; None when it showed none.
    replaces: str | None = None
    # The version that was on screen.
    guidelines_version: int | None = None
    seconds: float | None = None


class Effect(StrEnum):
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
    effect: Effect
    mine: OwnLabel | None


def save_label(access: Access, submission: Submission) -> Receipt:
    with access.write(LABELLERS) as session:
        item = _find(session, access, submission.key)
        if item is None:
            return Receipt(Effect.GONE, None)
        sent_before = select(Annotation).where(Annotation.operation == submission.operation)
        annotation = session.exec(sent_before).first()
        if annotation is None:
            annotation, standing = _annotate(session, access, item, submission)
        elif (annotation.item_id, annotation.person_id) == (item.id, access.me):
            standing = load_standing(session, item)
        else:
            raise InputError("This operation id belongs to another label.")
        mine = own_labels(session, access.me, [item.id]).get(item.id)
        return Receipt(_effect(annotation, standing, mine), mine)


def skip_item(access: Access, key: int, note: str = "", *, flagged: bool = False) -> Receipt:
    """Skipping again replaces the note and the flag. A label of the person's own stands."""
    with access.write(LABELLERS) as session:
        item = _find(session, access, key)
        if item is None:
            return Receipt(Effect.GONE, None)
        if mine := own_labels(session, access.me, [item.id]).get(item.id):
            return Receipt(Effect.STALE, mine)
        _let_go(session, access, item)
        session.add(Skip(item_id=item.id, person_id=access.me, note=note.strip(), flagged=flagged))
        return Receipt(Effect.SAVED, None)


def _annotate(
    session: Session, access: Access, item: Item, submission: Submission
) -> tuple[Annotation, ItemStatus]:
    before = own_labels(session, access.me, [item.id]).get(item.id)
    guidelines = latest_guidelines(session, access.study_id)
    pinned, gold_before = is_pinned(guidelines, item.id), item.gold
    seen = has_seen(session, access, item)
    # An imported label may say so, where this study has no record of what was seen.
    not_blind = select(Annotation.id).filter_by(item_id=item.id, person_id=access.me, blind=False)
    was_spoiled = before is not None and session.scalar(select(not_blind.exists()))
    annotation = Annotation(
        item_id=item.id,
        step=item.step + 1,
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
    standing = append(session, item, annotation)
    item.sample = item.sample or DrawKind.PICKED  # The queue did not draw it.
    _let_go(session, access, item)
    if pinned and item.gold != gold_before:
        drop_example(session, access, item.id)
    return annotation, standing


def _effect(annotation: Annotation, standing: ItemStatus, mine: OwnLabel | None) -> Effect:
    if annotation.stale:
        sent = (annotation.label, annotation.note, annotation.flagged)
        same = mine is not None and sent == (mine.label, mine.note, mine.flagged)
        return Effect.SAVED if same else Effect.STALE
    if standing.ruling or standing.excluded:
        return Effect.OVERRULED
    return Effect.SAVED if standing.positions[annotation.person_id].counts else Effect.EXTRA


def _find(session: Session, access: Access, key: int) -> Item | None:
    return session.exec(select(Item).where(with_keys(access.study_id, [key]))).first()


def _let_go(session: Session, access: Access, item: Item) -> None:
    for table in (Hold, Skip):
        session.exec(delete(table).filter_by(item_id=item.id, person_id=access.me))

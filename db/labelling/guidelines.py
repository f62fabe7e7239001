"""A question's guidelines and the examples pinned into them."""

from pathlib import Path
from typing import Any

from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from db.access import EVERYONE, LABELLERS, OWNERS, Access
from db.errors import InputError, StaleError
from db.items.browsing import get_discussable_item
from db.items.standings import waiting_examples
from db.labelling.annotator_languages import readable
from db.labelling.blindness import record_label_seen
from db.labelling.gold import gold_of, load_standing
from db.people.members import labeller_ids
from db.tables import NEEDS_LABELS, Guidelines, Item, ItemText

DEFAULT_GUIDELINES = Path(__file__).with_name("default_guidelines.md").read_text(encoding="utf-8")


def latest_guidelines(session: Session, access: Access) -> Guidelines:
    return session.exec(_versions(access).limit(1)).one()


def get_guidelines(access: Access) -> Guidelines:
    with access.read(EVERYONE) as session:
        return latest_guidelines(session, access)


def practice_examples(access: Access, guidelines: Guidelines) -> list[dict[str, Any]]:
    """Return the guidelines' examples in the languages that the person reads."""
    pinned = col(Item.id).in_([example["item_id"] for example in guidelines.examples])
    with access.read(EVERYONE) as session:
        unread = set(session.exec(select(Item.id).where(pinned, ~readable(session, access))))
    return [example for example in guidelines.examples if example["item_id"] not in unread]


def list_guidelines(access: Access) -> list[Guidelines]:
    """Return every version of the guidelines, the newest first."""
    with access.read(EVERYONE) as session:
        return list(session.exec(_versions(access)))


def edit_guidelines(access: Access, text: str, *, replaces: str) -> None:
    """Save a new version, unless the text has changed from `replaces`, where the editor began."""
    if not text.strip():
        raise InputError("The guidelines cannot be empty.")
    with access.write(OWNERS) as session:
        latest = latest_guidelines(session, access)
        if latest.text != replaces:
            raise StaleError(
                f"Someone else saved version {latest.version} while you were editing. "
                "Read it under Versions; saving again replaces it."
            )
        _append_version(session, access, latest, text, latest.examples)


def pin_example(access: Access, item_id: int, why: str) -> None:
    """Add a gold item to the guidelines as an example."""
    with access.write(LABELLERS) as session:
        item = get_discussable_item(session, access, item_id)
        gold = gold_of(session, item, access.question.number)
        if gold is None:
            raise InputError("Only an item with a gold label can be pinned as an example.")
        text = session.get_one(ItemText, item_id)
        example = {
            "item_id": item_id,
            "turns": text.turns,
            "prompt": text.prompt,
            "goal": text.goal,
            "response": text.response,
            "label": access.question.point(gold),
            "why": why.strip(),
        }
        latest = latest_guidelines(session, access)
        _append_version(session, access, latest, latest.text, [*_others(latest, item_id), example])


def unpin_example(access: Access, item_id: int) -> None:
    with access.write(LABELLERS) as session:
        get_discussable_item(session, access, item_id)
        drop_example(session, access, item_id)


def drop_example(session: Session, access: Access, item_id: int) -> None:
    """Take an item out of the guidelines. Labellers count as having seen its label."""
    latest = latest_guidelines(session, access)
    if is_pinned(latest, item_id):
        record_label_seen(
            session, session.get_one(Item, item_id), labeller_ids(session, access.study_id)
        )
    _append_version(session, access, latest, latest.text, _others(latest, item_id))


def drop_if_contradicted(session: Session, access: Access, item: Item) -> None:
    """Unpin an example whose gold has changed.

    One that waits for more labels stays pinned, so long as those that it has all match it.
    """
    standing = load_standing(session, item, access.question.number)
    waits = standing.state in NEEDS_LABELS
    said = {position.label for position in standing.counted} if waits else {standing.gold}
    said = {label and access.question.point(label) for label in said}
    for example in latest_guidelines(session, access).examples:
        if example["item_id"] == item.id and said != {example["label"]}:
            drop_example(session, access, item.id)


def list_waiting_examples(access: Access) -> list[int]:
    with access.read(OWNERS) as session:
        return waiting_examples(session, access)


def is_pinned(guidelines: Guidelines, item_id: int) -> bool:
    return any(example["item_id"] == item_id for example in guidelines.examples)


def _versions(access: Access) -> SelectOfScalar[Guidelines]:
    query = select(Guidelines).filter_by(study_id=access.study_id, question=access.question.number)
    return query.order_by(col(Guidelines.version).desc())


def _others(guidelines: Guidelines, item_id: int) -> list[dict[str, Any]]:
    return [example for example in guidelines.examples if example["item_id"] != item_id]


def _append_version(
    session: Session, access: Access, latest: Guidelines, text: str, examples: list[dict[str, Any]]
) -> None:
    if (text, examples) != (latest.text, latest.examples):
        session.add(
            Guidelines(
                study_id=access.study_id,
                question=access.question.number,
                version=latest.version + 1,
                text=text,
                examples=examples,
                person_id=access.person_id,
            )
        )

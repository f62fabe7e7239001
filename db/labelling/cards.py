"""All that a person is sent of an item while labelling: its text and their own label."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from db.items.filters import visible
from db.labels import Label
from db.responses import Outcome
from db.tables import Annotation, CurrentLabel, Item, ItemText, Pool, Skip

HOLDS_CURRENT_LABEL = (col(Annotation.item_id) == CurrentLabel.item_id) & (
    col(Annotation.step) == CurrentLabel.step
)


@dataclass(frozen=True)
class OwnLabel:
    label: Label
    note: str
    flagged: bool
    # A revision names this, to show which label it means to replace.
    token: str

    @classmethod
    def of(cls, annotation: Annotation) -> "OwnLabel":
        token = annotation.operation or f"imported-{annotation.step}"
        return cls(annotation.label, annotation.note, annotation.flagged, token)


@dataclass(frozen=True)
class Card:
    # Not the id: ids follow the files, and so would give the model away.
    key: int
    turns: list[dict[str, str]]
    prompt: str
    response: str
    reasoning: str | None
    cut_off: bool
    mine: OwnLabel | None
    # Null unless the person skipped the item.
    skip_note: str | None
    skip_flagged: bool


def with_keys(study_id: int, keys: Collection[int]) -> ColumnElement[bool]:
    pools = select(Pool.id).where(Pool.study_id == study_id)
    return col(Item.pool_id).in_(pools) & col(Item.key).in_(keys) & visible(Item)


def own_labels(session: Session, person_id: int, item_ids: Collection[int]) -> dict[int, OwnLabel]:
    query = select(Annotation).join(CurrentLabel, HOLDS_CURRENT_LABEL)
    query = query.where(col(Annotation.item_id).in_(item_ids), Annotation.person_id == person_id)
    return {annotation.item_id: OwnLabel.of(annotation) for annotation in session.exec(query)}


def cards_for(session: Session, person_id: int, items: Sequence[Item]) -> list[Card]:
    if not items:
        return []
    ids = [item.id for item in items]
    texts = {
        text.item_id: text
        for text in session.exec(select(ItemText).where(col(ItemText.item_id).in_(ids)))
    }
    mine = own_labels(session, person_id, ids)
    skipped = select(Skip).where(Skip.person_id == person_id, col(Skip.item_id).in_(ids))
    skips = {skip.item_id: skip for skip in session.exec(skipped)}
    return [
        Card(
            key=item.key,
            turns=texts[item.id].turns or [],
            prompt=texts[item.id].prompt,
            response=texts[item.id].response,
            reasoning=texts[item.id].reasoning,
            cut_off=item.outcome == Outcome.CUT_OFF,
            mine=mine.get(item.id),
            skip_note=skips[item.id].note if item.id in skips else None,
            skip_flagged=item.id in skips and skips[item.id].flagged,
        )
        for item in items
    ]

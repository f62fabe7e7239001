"""All that a person is sent of an item while labelling: its text and their own labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, exists
from sqlmodel import Session, col, func, select

from db.access import LABELLERS, Access
from db.errors import InputError
from db.items.filters import visible
from db.items.standings import pinned_items
from db.question import Question
from db.questions.reading import load_questions
from db.responses import Outcome
from db.steps import Step
from db.tables import (
    FINISHED,
    Annotation,
    CurrentLabel,
    Hold,
    Item,
    ItemText,
    Pool,
    Skip,
    Standing,
    Study,
)
from db.tables.columns import now

HOLDS_CURRENT_LABEL = and_(
    col(Annotation.item_id) == CurrentLabel.item_id,
    col(Annotation.question) == CurrentLabel.question,
    col(Annotation.step) == CurrentLabel.step,
)


@dataclass(frozen=True)
class OwnLabel:
    """A person's own current label, as their card shows it."""

    label: str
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
    """An item as a labeller gets it, with nothing that could bias their label."""

    # Not the id: ids follow the files, and so would give the model away.
    key: int
    turns: list[dict[str, str]]
    prompt: str
    goal: str | None
    response: str
    steps: list[Step] | None
    reasoning: str | None
    cut_off: bool
    # By name: the questions that need labels or that the person has answered, and their answers.
    asks: list[str]
    answers: dict[str, OwnLabel]
    # Null unless the person skipped the item.
    skip_note: str | None
    skip_flagged: bool


def with_keys(study_id: int, keys: Collection[int]) -> ColumnElement[bool]:
    """Select the study's items that have these keys."""
    pools = select(Pool.id).where(Pool.study_id == study_id)
    return col(Item.pool_id).in_(pools) & col(Item.key).in_(keys) & visible(Item)


def step_content(access: Access, key: int, number: int) -> str:
    """Return the whole text of a step, counted from 1, of the item with this key."""
    with access.read(LABELLERS) as session:
        query = select(ItemText.steps).join(Item).where(with_keys(access.study_id, [key]))
        steps: Sequence[Step] = session.exec(query).first() or []
    if not 1 <= number <= len(steps):
        raise InputError("The study no longer has this step. Its item may have been removed.")
    return steps[number - 1]["content"]


def own_labels(
    session: Session, person_id: int, item_ids: Collection[int]
) -> dict[tuple[int, int], OwnLabel]:
    """Return the person's current labels on these items, by item and question."""
    query = select(Annotation).join(CurrentLabel, HOLDS_CURRENT_LABEL)
    query = query.where(col(Annotation.item_id).in_(item_ids), Annotation.person_id == person_id)
    return {(own.item_id, own.question): OwnLabel.of(own) for own in session.exec(query)}


def cards_for(session: Session, person_id: int, items: Sequence[Item]) -> list[Card]:
    """Return the person's card for each item."""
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
    questions = load_questions(session, study_id := items[0].study_id)
    done = select(Standing.item_id, Standing.question).where(col(Standing.item_id).in_(ids))
    closed = {(*row,) for row in session.exec(done.where(col(Standing.state).in_(FINISHED)))}
    for each in questions:
        closed |= {(one, each.number) for one in pinned_items(session, study_id, each.number)}
    closed -= mine.keys()
    taken = covered_by_others(session, study_id, person_id, ids) if questions[1:] else set()
    taken -= mine.keys()

    def asked(item: Item) -> list[Question]:
        own = [each for each in questions if (item.id, each.number) not in closed]
        free = [each for each in own if (item.id, each.number) not in taken]
        has_work = any((item.id, each.number) not in mine for each in free)
        return free if has_work else own or questions

    return [
        Card(
            key=item.key,
            turns=texts[item.id].turns or [],
            prompt=texts[item.id].prompt,
            goal=texts[item.id].goal,
            response=texts[item.id].response,
            steps=texts[item.id].steps,
            reasoning=texts[item.id].reasoning,
            cut_off=item.outcome == Outcome.CUT_OFF,
            asks=[question.name for question in asked(item)],
            answers={
                q.name: mine[item.id, q.number] for q in questions if (item.id, q.number) in mine
            },
            skip_note=skips[item.id].note if item.id in skips else None,
            skip_flagged=item.id in skips and skips[item.id].flagged,
        )
        for item in items
    ]


def covered_by_others(
    session: Session, study_id: int, person_id: int, ids: Collection[int]
) -> set[tuple[int, int]]:
    """Return the (item, question) pairs that will be finished by others who hold those items."""
    has_answered = exists().where(
        col(CurrentLabel.item_id) == Hold.item_id,
        col(CurrentLabel.person_id) == Hold.person_id,
        col(CurrentLabel.question) == Standing.question,
    )
    to_come = select(func.count()).where(
        Hold.item_id == Standing.item_id,
        Hold.person_id != person_id,
        col(Hold.expires_at) > now(),
        ~has_answered.correlate(Hold, Standing),
    )
    needed = session.get_one(Study, study_id).labels_per_item
    query = select(Standing.item_id, Standing.question).where(
        col(Standing.item_id).in_(ids), Standing.label_count + to_come.scalar_subquery() >= needed
    )
    return {(item_id, question) for item_id, question in session.exec(query)}

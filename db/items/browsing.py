"""List and count a study's items, fetch one or its verdicts, and say who may discuss it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, func, select

from db.access import READERS, Access
from db.errors import InputError, NotAllowedError
from db.formatting import listed
from db.items.filters import ItemFilter, in_study, visible
from db.items.standings import GOLD, STATE, in_state, labelled_by, standing_on, wants_label_from
from db.tables import (
    NEEDS_LABELS,
    Item,
    ItemText,
    JudgeVersion,
    Model,
    Pool,
    Role,
    Standing,
    State,
    Verdict,
)

_EXCERPT = 200


@dataclass(frozen=True)
class ItemRow:
    """One row of the Items page's table."""

    item: Item
    model: str
    set_name: str
    # Only the first `_EXCERPT` characters of each.
    prompt: str
    response: str
    state: State
    gold: str | None
    # The label from the judge that the filter names, if it names one.
    verdict: str | None


@dataclass(frozen=True)
class Facets:
    """The models and sets by which a study's items can be filtered."""

    models: list[str]
    sets: list[str]
    # The sets that each model has responses to.
    sets_of: dict[str, list[str]]

    def require(self, chosen: ItemFilter) -> None:
        """Raise if the filter names a model or set that the study does not have."""
        for what, names, known in (
            ("model", chosen.models, self.models),
            ("set", chosen.sets, self.sets),
        ):
            if unknown := [name for name in names if name not in known]:
                raise InputError(
                    f"No item has the {what} {unknown[0]!r}. There are: {listed(known, 30)}."
                )


def get_item(session: Session, access: Access, item_id: int) -> Item:
    item = session.exec(select(Item).where(Item.id == item_id, in_study(access.study_id))).first()
    if item is None:
        raise InputError("This item is not in the study. Its import may have been removed.")
    return item


def get_discussable_item(session: Session, access: Access, item_id: int) -> Item:
    """Return an item, or raise if the person is an annotator who may not discuss it yet."""
    item = get_item(session, access, item_id)
    if access.role == Role.ANNOTATOR:
        reachable = select(Item.id).where(Item.id == item_id, may_discuss(session, access))
        if session.exec(reachable).first() is None:
            raise NotAllowedError(
                "You can discuss an item once you and the others have labelled it."
            )
    return item


def may_discuss(session: Session, access: Access) -> ColumnElement[bool]:
    """Return the SQL condition for the items that an annotator may discuss.

    The annotator has labelled them, they have all their labels on the question, and they need no
    answer of the annotator's on any other.
    """
    wanted = wants_label_from(session, access.study_id, access.me)
    answered = labelled_by(access.me, access.question.number)
    return (
        answered & ~in_state(access, *NEEDS_LABELS) & ~(col(Item.state).in_(NEEDS_LABELS) & wanted)
    )


def count_items(access: Access, chosen: ItemFilter) -> int:
    with access.read(READERS) as session:
        return session.exec(select(func.count()).where(*chosen.conditions(access))).one()


def list_item_ids(access: Access, chosen: ItemFilter) -> list[int]:
    with access.read(READERS) as session:
        return list(session.exec(select(Item.id).where(*chosen.conditions(access))))


def list_items(access: Access, chosen: ItemFilter, *, offset: int, limit: int) -> list[ItemRow]:
    page = select(Item.id).where(*chosen.conditions(access)).order_by(col(Item.id))
    with access.read(READERS) as session:
        ids = session.exec(page.offset(offset).limit(limit)).all()
        verdicts = _verdict_labels(session, chosen.judge_id, ids)
        states_and_gold = session.exec(
            select(Item.id, STATE, GOLD)
            .outerjoin(Standing, standing_on(access.question.number))
            .where(col(Item.id).in_(ids))
        )
        standings = {row[0]: row[1:] for row in states_and_gold}
        rows = session.exec(
            select(Item, Model.name, Pool.set_name, ItemText)
            .select_from(Item)
            .join(Pool)
            .join(Model)
            .join(ItemText)
            .where(col(Item.id).in_(ids))
            .order_by(col(Item.id))
        )
        return [
            ItemRow(
                item,
                model,
                set_name,
                text.prompt[:_EXCERPT],
                text.response[:_EXCERPT],
                *standings[item.id],
                verdicts.get(item.id),
            )
            for item, model, set_name, text in rows
        ]


def list_facets(access: Access) -> Facets:
    query = select(Model.name, Pool.set_name).join(Pool).where(Pool.study_id == access.study_id)
    with access.read(READERS) as session:
        pairs = session.exec(query).all()
    sets_of: dict[str, list[str]] = {}
    for model, set_name in sorted(pairs):
        sets_of.setdefault(model, []).append(set_name)
    return Facets(list(sets_of), sorted({name for _, name in pairs}), sets_of)


def list_verdicts(access: Access, item_id: int) -> list[tuple[JudgeVersion, Verdict]]:
    """Return what each judge's current version said of the item."""
    versions = aliased(JudgeVersion)
    current = select(func.max(versions.version)).where(
        versions.study_id == JudgeVersion.study_id, versions.name == JudgeVersion.name
    )
    query = (
        select(JudgeVersion, Verdict)
        .join(Verdict)
        .where(
            JudgeVersion.study_id == access.study_id, Verdict.item_id == item_id, visible(Verdict)
        )
        .where(JudgeVersion.question == access.question.number)
        .where(JudgeVersion.version == current.scalar_subquery())
        .order_by(col(JudgeVersion.name))
    )
    with access.read(READERS) as session:
        return [(judge, verdict) for judge, verdict in session.exec(query)]


def _verdict_labels(
    session: Session, judge_id: int | None, item_ids: Sequence[int]
) -> dict[int, str | None]:
    if judge_id is None:
        return {}
    query = select(Verdict).where(
        Verdict.judge_id == judge_id, col(Verdict.item_id).in_(item_ids), visible(Verdict)
    )
    return {verdict.item_id: verdict.label for verdict in session.exec(query)}

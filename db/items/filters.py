"""SQL conditions that select a study's items, and the filter that pages and commands share."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, exists, or_
from sqlmodel import col, select

from db.access import Access
from db.items.standings import in_state, with_gold
from db.responses import Expect
from db.tables import FailedCall, Import, Item, JudgeVersion, Model, Pool, State, Verdict


def visible(table: type[Item | JudgeVersion | Verdict | FailedCall]) -> ColumnElement[bool]:
    """Select the rows that belong to no unfinished import."""
    unfinished = select(Import.id).where(col(Import.finished_at).is_(None))
    import_id = col(table.import_id)
    return or_(import_id.is_(None), import_id.not_in(unfinished))


def in_study(study_id: int) -> ColumnElement[bool]:
    """Select the study's visible items."""
    return and_(col(Item.study_id) == study_id, visible(Item))


def also_in_study(study_id: int) -> ColumnElement[bool]:
    """Select as `in_study` does, in a query that starts from a smaller table than `Item`."""
    # So worded, it keeps SQLite off the study's index, where it would walk every item. The usual
    # "+ 0" would make PostgreSQL plan for one item in 200.
    return and_((col(Item.study_id) != study_id).is_(False), visible(Item))


def in_pool(access: Access, model: str, set_name: str) -> ColumnElement[bool]:
    """Select one model's responses to one set, whether they are visible or not."""
    pool = select(Pool.id).join(Model).where(Pool.study_id == access.study_id)
    pool = pool.where(Model.name == model, Pool.set_name == set_name)
    return col(Item.pool_id) == pool.scalar_subquery()


@dataclass(frozen=True)
class ItemFilter:
    """A choice of items. An empty field filters nothing, and a value of None means "unknown"."""

    models: tuple[str, ...] = ()
    sets: tuple[str, ...] = ()
    expects: tuple[Expect | None, ...] = ()
    categories: tuple[str | None, ...] = ()
    languages: tuple[str | None, ...] = ()
    states: tuple[State, ...] = ()
    gold: tuple[str, ...] = ()
    # Response length: at least the first, and under the second.
    lengths: tuple[int, int | None] | None = None
    # A judge version, and what it said. "" is any label; None is no verdict.
    judge_id: int | None = None
    verdict: str | None = ""
    # Why it gave none.
    reason: str | None = None
    # Exactly these items, for a selection that no column describes.
    item_ids: tuple[int, ...] | None = None

    def conditions(self, access: Access) -> list[ColumnElement[bool]]:
        """Return the WHERE clauses on `Item`, with the study and visibility among them."""
        study = in_study if self.item_ids is None else also_in_study
        return [study(access.study_id), *self.narrowing(access)]

    def narrowing(self, access: Access) -> list[ColumnElement[bool]]:
        """Return the WHERE clauses of the filter's own fields alone."""
        where, study_id = [], access.study_id
        if self.states:
            where.append(in_state(access, *self.states))
        if self.gold:
            where.append(with_gold(access, *self.gold))
        if self.models or self.sets:
            pools = select(Pool.id).join(Model).where(Pool.study_id == study_id)
            if self.models:
                pools = pools.where(col(Model.name).in_(self.models))
            if self.sets:
                pools = pools.where(col(Pool.set_name).in_(self.sets))
            where.append(col(Item.pool_id).in_(pools))
        for column, values in (
            (col(Item.expect), self.expects),
            (col(Item.category), self.categories),
            (col(Item.language), self.languages),
        ):
            if values:
                known = column.in_([value for value in values if value is not None])
                where.append(or_(known, column.is_(None)) if None in values else known)
        if self.lengths:
            shortest, too_long = self.lengths
            where.append(col(Item.response_length) >= shortest)
            if too_long is not None:
                where.append(col(Item.response_length) < too_long)
        if self.judge_id is not None:
            where.append(self._by_verdict())
        if self.item_ids is not None:
            where.append(col(Item.id).in_(self.item_ids))
        return where

    def _by_verdict(self) -> ColumnElement[bool]:
        judged = exists().where(
            col(Verdict.item_id) == Item.id,
            col(Verdict.judge_id) == self.judge_id,
            visible(Verdict),
        )
        if self.reason is not None:
            return judged.where(col(Verdict.label).is_(None), col(Verdict.reason) == self.reason)
        labelled = judged.where(col(Verdict.label).is_not(None))
        if self.verdict is None:
            return ~labelled
        if not self.verdict:
            return labelled
        return labelled.where(col(Verdict.label) == self.verdict)

"""Read a study for export: all from one snapshot, a batch of items at a time."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, exists, or_
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, func, select

from db.access import READERS, Access
from db.clusters import IS_HELD_BACK
from db.items.failed_calls import load_failed_calls
from db.items.filters import also_in_study, visible
from db.items.standings import (
    GOLD,
    GOLD_SOURCE,
    IS_EXCLUDED,
    SAMPLE,
    STATE,
    STEP,
    in_state,
    standing_on,
)
from db.judging.versions import load_versions
from db.labelling.gold import ComputedStanding, replay
from db.people.members import person_names
from db.reading.loading import load_items
from db.reading.report_data import Items
from db.responses import has_answer
from db.sampling.members import Samples, load_samples
from db.sampling.samples import has_uneven_sample
from db.tables import (
    Action,
    Annotation,
    Comment,
    Decision,
    DrawKind,
    Item,
    ItemText,
    Model,
    Pool,
    SampleKind,
    Standing,
    State,
    Study,
    Verdict,
)

_BATCH = 500
_OF_STANDING = (
    STATE.label("state"),
    GOLD.label("gold"),
    GOLD_SOURCE.label("gold_source"),
    SAMPLE.label("sample"),
    STEP.label("step"),
    func.coalesce(Standing.label_count, 0).label("label_count"),
    func.coalesce(Standing.gold_changed_after_verdict, False).label("gold_changed_after_verdict"),
)


@dataclass(slots=True)
class ExportedItem:
    """An item with those of its parts that the export needs."""

    # The columns of Item, ItemText and Standing. A plain row is far quicker to read than a model.
    item: Any
    model: str
    set_name: str
    # Another item of its model and set has the same id.
    id_repeats: bool
    history: list[Annotation | Decision] = field(default_factory=list)
    standing: ComputedStanding | None = None
    comments: list[Comment] = field(default_factory=list)
    # The columns of Verdict.
    verdicts: list[Any] = field(default_factory=list)


@contextmanager
def snapshot(
    access: Access, model: str | None = None, set_name: str | None = None
) -> Iterator["StudySnapshot"]:
    """Open a study for export, or only one model's or one set's part of it."""
    with access.read(READERS) as session:
        yield StudySnapshot(session, access, model, set_name)


class StudySnapshot:
    """The study as it stood at one moment, or one model's or one set's part of it."""

    def __init__(
        self, session: Session, access: Access, model: str | None, set_name: str | None
    ) -> None:
        self._session, self._access, self.question = session, access, access.question
        study_id = access.study_id
        self.study = session.get_one(Study, study_id)
        self.names = person_names(session)
        self.is_weighted = has_uneven_sample(session, study_id)
        self.judges = {judge.id: judge for judge in load_versions(session, access)}
        models = select(Model.name, Model.provenance).where(Model.study_id == study_id)
        self.provenance = dict(session.exec(models).all())
        failed = load_failed_calls(
            session, study_id, ("given_id", "turns", "prompt", "extra", "goal")
        )
        has_items = exists().where(col(Item.pool_id) == Pool.id, visible(Item))
        has_failures = col(Pool.id).in_({call["pool_id"] for call in failed})
        pools = select(Pool.id, Model.name, Pool.set_name).join(Model)
        # The model and set of each pool in the whole study.
        self.pools = {
            pool_id: (name, pool_set)
            for pool_id, name, pool_set in session.exec(
                pools.where(Pool.study_id == study_id, has_items | has_failures)
            )
        }
        self.chosen = {
            pool_id: pool
            for pool_id, pool in self.pools.items()
            if model in (None, pool[0]) and set_name in (None, pool[1])
        }
        self.failed_calls = [call for call in failed if call["pool_id"] in self.chosen]
        # "+ 0" keeps SQLite on the items' order.
        self._judged = (col(Verdict.judge_id) + 0).in_(self.judges) & visible(Verdict)
        self._where: list[ColumnElement[bool]] = [also_in_study(study_id)]
        if self.chosen != self.pools:
            self._where.append((col(Item.pool_id) + 0).in_(self.chosen))

    def count_items(self) -> int:
        """Count the rows of an export of items, in which each failed call has one too."""
        return self._count(select(func.count()).select_from(Item)) + len(self.failed_calls)

    def count_gold(self) -> int:
        return self._count(select(func.count()).where(in_state(self._access, State.GOLD)))

    def count_annotations(self) -> int:
        query = select(func.count()).select_from(Annotation).join(Item)
        return self._count(query.where(Annotation.question == self.question.number))

    def count_verdicts(self) -> int:
        query = select(func.count()).select_from(Verdict).join(Item)
        return self._count(query.where(self._judged))

    def sampled_items(self) -> Iterator[tuple[Items, Samples]]:
        """Yield the items and samples of each sampled pool.

        If a sample was drawn here, they all come together, since its order spans pools.
        """
        samples = load_samples(self._session, self._access)
        parts = [col(Item.study_id) == self.study.id]
        if not any(sample.kind == SampleKind.DRAWN for sample, _ in samples):
            sampled = or_(SAMPLE.in_([DrawKind.RANDOM.value]), col(Item.exported_draw).is_not(None))
            query = select(Item.pool_id).outerjoin(Standing, standing_on(self.question.number))
            pools = self._session.exec(query.where(*self._where, sampled).distinct())
            parts = [col(Item.pool_id) == pool_id for pool_id in pools]
        for part in parts:
            yield load_items(self._session, self._access, part, samples)

    def items(self) -> Iterator[ExportedItem]:
        for batch in self._batches():
            self._add_history_if_set_aside(batch)
            yield from batch

    def annotated(self) -> Iterator[ExportedItem]:
        for batch in self._batches((STEP > 0) | IS_EXCLUDED):
            self._add_history(batch)
            yield from batch

    def gold(self) -> Iterator[ExportedItem]:
        for batch in self._batches(GOLD.is_not(None)):
            self._add_history(batch)
            by_id = {exported.item.id: exported for exported in batch}
            comments = select(Comment).where(col(Comment.item_id).in_(by_id))
            for comment in self._session.exec(comments.order_by(col(Comment.id))):
                by_id[comment.item_id].comments.append(comment)
            yield from batch

    def judged(self) -> Iterator[ExportedItem]:
        for batch in self._batches(exists().where(col(Verdict.item_id) == Item.id, self._judged)):
            self._add_history_if_set_aside(batch)
            by_id = {exported.item.id: exported for exported in batch}
            verdicts = (
                select_columns(*_columns(Verdict))
                .where(col(Verdict.item_id).in_(by_id), self._judged)
                .order_by(col(Verdict.item_id), col(Verdict.judge_id))
            )
            for verdict in self._session.connection().execute(verdicts):
                by_id[verdict.item_id].verdicts.append(verdict)
            yield from batch

    def _count(self, query: Any) -> int:
        return int(self._session.exec(query.where(*self._where)).one())

    def _batches(self, *conditions: ColumnElement[bool]) -> Iterator[list[ExportedItem]]:
        of_item = (
            column
            for column in _columns(Item)
            if column.name not in ("state", "label_count", "held_back")
        )
        query = (
            select_columns(
                *of_item, *_columns(ItemText), *_OF_STANDING, IS_HELD_BACK.label("held_back")
            )
            .join_from(Item, ItemText)
            .outerjoin(Standing, standing_on(self.question.number))
            .where(*self._where, *conditions)
            .order_by(col(Item.id))
            .execution_options(yield_per=_BATCH)
        )
        repeating = self._with_repeated_ids()
        with self._session.connection().execute(query) as result:
            for rows in result.partitions():
                start = bisect_left(repeating, rows[0].id)
                repeats = set(repeating[start : bisect_right(repeating, rows[-1].id)])
                yield [
                    ExportedItem(row, *self.pools[row.pool_id], row.id in repeats) for row in rows
                ]

    def _with_repeated_ids(self) -> "array[int]":
        alike = func.count().over(partition_by=(col(Item.pool_id), col(Item.given_id)))
        counted = select(Item.id, alike.label("alike"))
        items = counted.where(*self._where, col(Item.given_id).is_not(None)).subquery()
        query = select(items.c.id).where(items.c.alike > 1).order_by(items.c.id)
        return array("q", self._session.exec(query.execution_options(yield_per=10_000)))

    def _add_history_if_set_aside(self, batch: Sequence[ExportedItem]) -> None:
        self._add_history([e for e in batch if e.item.state in (State.EXCLUDED, State.DISPUTED)])

    def _add_history(self, batch: Sequence[ExportedItem]) -> None:
        if not batch:
            return
        ids = [exported.item.id for exported in batch]
        events: dict[int, list[Annotation | Decision]] = defaultdict(list)
        annotations = select(Annotation).filter_by(question=self.question.number)
        for annotation in self._session.exec(annotations.where(col(Annotation.item_id).in_(ids))):
            events[annotation.item_id].append(annotation)
        exclusions = {}
        decisions = select(Decision).where(col(Decision.item_id).in_(ids))
        for decision in self._session.exec(decisions.order_by(col(Decision.id))):
            if decision.question == self.question.number:
                events[decision.item_id].append(decision)
            elif decision.action == Action.EXCLUDE:
                exclusions[decision.item_id] = decision
        for exported in batch:
            item = exported.item
            exported.history = sorted(events[item.id], key=lambda event: event.step)
            exported.standing = replay(
                exported.history,
                labels_needed=self.study.labels_per_item,
                has_answer=has_answer(item.response_length, item.outcome),
            )
            if item.state == State.EXCLUDED and not exported.standing.excluded:
                # It was excluded under another question.
                exclusion = Decision(**dict(exclusions[item.id]) | {"step": item.step + 1})
                exported.history.append(exclusion)
                exported.standing.add(exclusion)


def _columns(table: Any) -> list[Any]:
    return list(table.__table__.columns)

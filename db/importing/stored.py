"""Read, in bulk, what the study holds on the items that an import matched."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, select
from sqlmodel import Session, col

from db.filters import HAS_ANSWER, visible
from db.importing.bulk import table_of
from db.importing.history import Event, timestamp
from db.tables import Annotation, Decision, Item, Model, Pool, Verdict
from db.tables.columns import stored_text

# What a later file may fill in where the item has nothing.
DETAILS = ("expect", "category", "language")


@dataclass(slots=True)
class StoredItem:
    details: tuple[str | None, ...]
    sample: str | None
    has_answer: bool
    history: list[Event] = field(default_factory=list)
    # The step of each event. Removing an import leaves gaps.
    steps: list[int] = field(default_factory=list)


def load_items(session: Session, item_ids: Collection[int]) -> dict[int, StoredItem]:
    connection, item = session.connection(), table_of(Item).c
    columns = (item.id, item.sample, item.response_length, item.outcome, item.step)
    query = select(*columns, *(item[name] for name in DETAILS)).where(item.id.in_(item_ids))
    items, with_history = {}, []
    for item_id, sample, length, outcome, step, *details in connection.execute(query):
        items[item_id] = StoredItem(
            tuple([detail and stored_text(str(detail)) for detail in details]),
            sample and str(sample),
            length > 0 and outcome != "blocked",
        )
        if step:
            with_history.append(item_id)
    for item_id, history in _histories(session, with_history).items():
        for step, event in sorted(history, key=lambda pair: pair[0]):
            items[item_id].steps.append(step)
            items[item_id].history.append(event)
    return items


def count_unlabelled(session: Session, study_id: int, model: str, set_name: str) -> int:
    pool = select(col(Pool.id)).join(Model).where(col(Pool.study_id) == study_id)
    pool = pool.where(col(Model.name) == model, col(Pool.set_name) == set_name)
    own = (col(Item.pool_id) == pool.scalar_subquery(), visible(Item))
    unlabelled = select(func.count()).where(*own, col(Item.step) == 0, HAS_ANSWER)
    return session.scalar(unlabelled) or 0


def load_verdicts(
    session: Session, item_ids: Collection[int], judge_ids: Collection[int]
) -> dict[tuple[int, int], str | None]:
    """Labels by item and judge."""
    verdict = table_of(Verdict).c
    query = select(verdict.item_id, verdict.judge_id, verdict.label)
    # "+ 0" keeps SQLite from reading all of a judge's verdicts for each batch.
    query = query.where(verdict.item_id.in_(item_ids), (verdict.judge_id + 0).in_(judge_ids))
    rows = session.connection().execute(query) if judge_ids else ()
    return {(item_id, judge_id): label for item_id, judge_id, label in rows}


def _histories(session: Session, item_ids: list[int]) -> dict[int, list[tuple[int, Event]]]:
    histories = defaultdict(list)
    flags = ("flagged", "blind", "stale", "saw_verdict", "extra")
    for item_id, step, person, label, source, at, *values in _rows(
        session, Annotation, item_ids, flags
    ):
        event = Event._make(
            (person, None, str(label), *values, source is not None, "", timestamp(at), None, None)
        )
        histories[item_id].append((step, event))
    for item_id, step, person, label, source, at, action, saw_verdict in _rows(
        session, Decision, item_ids, ("action", "saw_verdict")
    ):
        event = Event(
            person,
            str(action),
            label and str(label),
            saw_verdict=saw_verdict,
            imported=source is not None,
            at=timestamp(at),
        )
        histories[item_id].append((step, event))
    return histories


def _rows(
    session: Session, model: type[Annotation | Decision], item_ids: list[int], more: tuple[str, ...]
) -> Any:
    table = table_of(model).c
    names = ("item_id", "step", "person_id", "label", "import_id", "created_at", *more)
    query = select(*(table[name] for name in names)).where(table.item_id.in_(item_ids))
    return session.connection().execute(query) if item_ids else ()

"""Record the random sample that an import declares.

Either the user says that its labels are one, or it is an export of an unweighted sample. The sample
stands for the items of its model and set that the study has then. If the user declares one before
there are any others, it stands for those of the next import.
"""

from collections.abc import Collection

import numpy as np
from sqlmodel import Session, col, select

from db.chunks import chunks
from db.engine.arrays import Columns
from db.importing.record import ImportRecord
from db.importing.storing.stored_items import load_recorded_rows
from db.items.standings import SAMPLE, STATE, standing_on
from db.sampling.members import Array, ExportedDraw, SampleMembers, add_sample
from db.tables import (
    NEEDS_LABELS,
    DrawKind,
    Import,
    ImportedRow,
    Item,
    Model,
    Pool,
    Sample,
    SampleItems,
    SampleKind,
    Standing,
)

_JOINS = ExportedDraw(joins_sample=True).stored()


def declare_samples(
    session: Session, run: Import, record: ImportRecord, is_stated: bool, keeps_draws: bool
) -> list[str]:
    """Store a sample for each pool in which the import declares one, and return notes on them.

    `is_stated` is whether any of its rows says that it was drawn.
    """
    awaiting, sizes = _awaiting_items(session, run.study_id), []
    query = select(Pool, Model.name).join(Model).where(col(Pool.id).in_(record.pool_ids))
    pools = {
        pool.id: (model, pool.set_name)
        for pool, model in session.exec(query.order_by(col(Pool.id)))
        if record.declared_random or is_stated or (model, pool.set_name) in awaiting
    }
    every = (
        _read_items(session, pools, record.question, keeps_draws and not is_stated) if pools else {}
    )
    for pool_id, (model, set_name) in pools.items():
        earlier, in_pool = awaiting.get((model, set_name)), every["pool_id"] == pool_id
        items = {name: values[in_pool] for name, values in every.items()}
        members, is_news = _members(session, run, record, items)
        if earlier and not len(members):
            membership = SampleMembers.unpack(session.get_one(SampleItems, earlier.id).content)
            members = np.intersect1d(membership.members, items["id"])
        if not len(members) or not (is_news or record.declared_random):
            continue
        # A file that left nothing to label, and that the sample does not reach into, is no part.
        reached = items["waiting"] | items["random"] | np.isin(items["id"], members)
        covered = items["id"][np.isin(items["import_id"], items["import_id"][reached])]
        sample = Sample(
            study_id=run.study_id,
            kind=SampleKind.DECLARED,
            question=record.question if record.declared_random else (earlier or record).question,
            size=len(members),
            stands_for=len(covered),
            aim={"models": [model], "sets": [set_name]},
            import_id=run.id,
        )
        add_sample(session, sample, SampleMembers(covered, members).pack())
        if record.declared_random or earlier:
            sizes.append((sample.size, sample.stands_for))
    return _notes(sizes)


def _awaiting_items(session: Session, study_id: int) -> dict[tuple[str, str], Sample]:
    """Return the user's latest declared samples that stand for no other item yet, by pool."""
    query = select(Sample, Import).join(Import).where(Sample.study_id == study_id)
    latest = {
        (sample.aim["models"][0], sample.aim["sets"][0]): (sample, ImportRecord.of(past))
        for sample, past in session.exec(query.order_by(col(Sample.id)))
    }
    return {
        names: sample
        for names, (sample, record) in latest.items()
        if record.declared_random and sample.size == sample.stands_for
    }


def _read_items(
    session: Session, pool_ids: Collection[int], question: int, are_others_draws: bool
) -> dict[str, Array]:
    draw = col(Item.exported_draw)
    random = SAMPLE.is_not_distinct_from(DrawKind.RANDOM.value)
    # An export with waves says for itself what its sample stands for.
    is_even = (random & draw.is_(None)) | draw.is_not_distinct_from(_JOINS)
    even = random if are_others_draws else is_even
    columns = Columns()
    for name in ("id", "import_id", "pool_id"):
        columns.number(name, getattr(Item, name), np.int64)
    columns.flag("waiting", STATE.in_(NEEDS_LABELS))
    columns.flag("random", even & col(Item.sample_id).is_(None))
    query = columns.query.select_from(Item).outerjoin(Standing, standing_on(question))
    # "+ 0" keeps SQLite off the pools' index, which is in random order.
    query = query.where((col(Item.pool_id) + 0).in_(pool_ids))
    return columns.read(session, query.order_by(col(Item.id)))


def _members(
    session: Session, run: Import, record: ImportRecord, items: dict[str, Array]
) -> tuple[Array, bool]:
    """Return the items that the import puts in the sample, and whether it changed the pool."""
    added = items["import_id"] == run.id
    members, is_news = items["id"][items["random"] & added].tolist(), bool(added.any())
    supplied = session.exec(select(ImportedRow.item_id).filter_by(import_id=run.id)).all()
    matched = np.intersect1d(items["id"][items["random"] & ~added], supplied).tolist()
    for some in chunks(matched):
        for item_id, records in load_recorded_rows(session, some).items():
            own = [recorded for recorded in records if recorded.import_id == run.id]
            is_news |= any(recorded.undo.draw for recorded in own)
            if any(
                any(row.claims.draw) or (record.declared_random and row.claims.has_labels)
                for recorded in own
                for row in recorded.rows or ()
            ):
                members.append(item_id)
    return np.array(sorted(members), np.int64), is_news


def _notes(sizes: list[tuple[int, int]]) -> list[str]:
    members, items = sum(size for size, _ in sizes), sum(size for _, size in sizes)
    if not members:
        return []
    if members == items:
        return [
            f"The random sample of {members:,} has no other items to represent yet. It will "
            "represent those that the next import adds to its models and sets."
        ]
    return [
        f"The random sample of {members:,} represents the {items:,} items that its models and sets "
        "have now, and none that are imported later."
    ]

"""Store a drawn sample for the queue to serve, list a study's samples, and close them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import ColumnElement, case, exists
from sqlmodel import Session, col, func, select, update

from db.access import EVERYONE, OWNERS, READERS, Access
from db.chunks import chunks
from db.errors import StaleError
from db.items.filters import also_in_study
from db.items.standings import in_state
from db.sampling.members import (
    ExportedDraw,
    SampleMembers,
    Samples,
    add_sample,
    with_finished_items,
)
from db.sampling.queue_draws import rewind_pools, undo_draws_ahead
from db.tables import (
    FINISHED,
    NEEDS_LABELS,
    DrawKind,
    Item,
    Sample,
    SampleItems,
    SampleKind,
    Skip,
    Standing,
    State,
)
from db.tables.columns import now

_FINISHED = col(Item.state).in_(FINISHED)
_HAS_LABEL = (col(Standing.label_count) > 0) | col(Standing.gold).is_not(None)


@dataclass(frozen=True)
class SampleProgress:
    sample: Sample
    # Its items that have their labels, settled or not, and those that the queue has yet to serve.
    labelled: int
    left: int

    @property
    def is_open(self) -> bool:
        return self.sample.is_open


def store_sample(
    access: Access,
    sample: Sample,
    membership: SampleMembers,
    *,
    newest_seen: int,
    drawn_ahead: Sequence[int] = (),
) -> None:
    """Store a sample, unless another was drawn after the one with the id `newest_seen`.

    `drawn_ahead` are the items of `list_drawn_ahead`, which were free for this sample to draw.
    """
    members = membership.members.tolist()
    turns = {item_id: turn for turn, item_id in enumerate(members)}
    with access.read(OWNERS) as session:
        membership = with_finished_items(
            session, membership, access.study_id, col(Item.sample_id).is_(None)
        )
    drawn = np.isin(membership.done, membership.members)
    packed = replace(
        membership, done=membership.done[drawn], done_for=membership.done_for[drawn]
    ).pack()
    sample.question = access.question.number
    with access.write(OWNERS) as session:
        if session.scalar(
            select(exists().where(*_drawn(access.study_id), col(Sample.id) > newest_seen))
        ):
            raise StaleError(
                "Another sample was drawn in the meantime, so this one was not drawn. Check that "
                "sample before you draw again."
            )
        undo_draws_ahead(session, access.study_id, drawn_ahead)
        add_sample(session, sample, packed)
        last_turn = select(func.max(Item.draw_rank)).where(Item.study_id == access.study_id)
        first_turn = (session.exec(last_turn).one() or 0) + 1
        for some in chunks(members):
            free = select(Item).where(col(Item.id).in_(some), also_in_study(access.study_id))
            items = session.exec(free.where(col(Item.sample_id).is_(None))).all()
            if len(items) < len(some):
                raise StaleError("The study changed during the draw. Nothing was drawn: try again.")
            for item in items:
                item.sample_id = sample.id
                if item.state in NEEDS_LABELS:
                    item.draw_rank = first_turn + turns[item.id]


def close_samples(access: Access) -> list[Sample]:
    """Close the open samples. The queue may then draw the items that nobody has come to."""
    with access.write(OWNERS) as session:
        samples = [session.get_one(Sample, n) for n in open_sample_ids(session, access.study_id)]
        for sample in samples:
            sample.closed_at = now()
            _free_the_rest(session, sample)
        rewind_pools(session, access.study_id)
    return samples


def closed_members(session: Session, study_id: int) -> set[int]:
    """Return the ids of all the items that the study's closed samples drew."""
    return {
        item for _, membership in _closed(session, study_id) for item in membership.members.tolist()
    }


def rejoin_closed_samples(session: Session, study_id: int, returned: Collection[int]) -> None:
    """Give closed samples back the items whose labels have come back in a sample's file.

    Each sample then reaches as far as its last labelled row, as if it had been closed after the
    import. An item that the queue or another sample has drawn since stays with that one.
    """
    labelled: set[int] = set()
    for some in chunks(list(returned)):
        has_label = select(Standing.item_id).where(col(Standing.item_id).in_(some), _HAS_LABEL)
        labelled.update(session.exec(has_label))
    for sample, membership in _closed(session, study_id) if labelled else ():
        members, done = membership.members.tolist(), set(membership.done.tolist())
        turns = {item_id: turn for turn, item_id in enumerate(members)}
        if not (reached := [turns[item_id] for item_id in labelled & turns.keys()]):
            continue
        own = select(Item.id, Item.draw_rank).filter_by(study_id=study_id, sample_id=sample.id)
        first_turn = next((rank - turns[at] for at, rank in session.exec(own) if rank), 1)
        for some in chunks(members[: max(reached) + 1]):
            free = (col(Item.sample_id).is_(None), col(Item.draw_rank).is_(None))
            items = session.exec(select(Item).where(col(Item.id).in_(some), *free)).all()
            served = [item for item in items if item.id not in done or item.state in NEEDS_LABELS]
            for item in items:
                item.sample_id = sample.id
            for item in served:
                item.draw_rank = first_turn + turns[item.id]
            begun = update(Standing).where(col(Standing.item_id).in_([one.id for one in served]))
            begun = begun.where(col(Standing.sample) == DrawKind.UNKNOWN)
            session.connection().execute(begun.values(sample=DrawKind.RANDOM))
        labelled -= turns.keys()
        if membership.is_withdrawn:
            stored = session.get_one(SampleItems, sample.id)
            stored.content = replace(membership, is_withdrawn=False).pack()


def trim_closed_samples(session: Session, study_id: int) -> None:
    """Make each closed sample end at its last label again, after labels were removed."""
    for sample, _ in _closed(session, study_id):
        _free_the_rest(session, sample)


def serve_again(session: Session, study_id: int) -> None:
    """Put samples' items back in the queue, after a change of questions has reopened them."""
    ours = select(Sample).where(Sample.study_id == study_id)
    # The queue's sample left out the items that were finished, so it starts another.
    for sample in session.exec(ours.filter_by(kind=SampleKind.QUEUE, closed_at=None)).all():
        sample.closed_at = now()
    rewind_pools(session, study_id)
    for sample in session.exec(ours.filter_by(kind=SampleKind.DRAWN)).all():
        members = SampleMembers.unpack(
            session.get_one(SampleItems, sample.id).content
        ).members.tolist()
        turns = {item_id: turn for turn, item_id in enumerate(members)}
        items = session.exec(select(Item).filter_by(study_id=study_id, sample_id=sample.id)).all()
        first = next((i.draw_rank - turns[i.id] for i in items if i.draw_rank), 1)
        for item in items:
            if not item.draw_rank and item.state in NEEDS_LABELS:
                item.draw_rank = first + turns[item.id]


def list_samples(access: Access, *, on_question: bool = False) -> list[SampleProgress]:
    """List the samples, oldest first, with their progress on all questions or on this one."""
    with access.read(EVERYONE) as session:

        def count(states: tuple[State, ...]) -> dict[int | None, int]:
            drawn = (Item.study_id == access.study_id, col(Item.draw_rank) > 0)
            so = in_state(access, *states) if on_question else col(Item.state).in_(states)
            query = select(Item.sample_id, func.count()).where(*drawn, so)
            return dict(session.exec(query.group_by(col(Item.sample_id))).all())

        labelled, left = count(FINISHED), count(NEEDS_LABELS)
        samples = select(Sample).where(Sample.study_id == access.study_id).order_by(col(Sample.id))
        return [
            SampleProgress(sample, labelled.get(sample.id, 0), left.get(sample.id, 0))
            for sample in session.exec(samples)
        ]


def open_sample_ids(session: Session, study_id: int) -> list[int]:
    query = select(Sample.id).where(*_drawn(study_id), col(Sample.closed_at).is_(None))
    return list(session.exec(query))


def is_guided(access: Access) -> bool:
    """Whether a guide chose some of the study's items, here or before an export."""
    with access.read(READERS) as session:
        samples, exported = _designs(session, access.study_id)
    return any(sample.guide for sample in samples) or any(draw.guide for draw in exported)


def may_be_weighted(access: Access) -> bool:
    """Return `has_uneven_sample` for the access's study."""
    with access.read(READERS) as session:
        return has_uneven_sample(session, access.study_id)


def has_uneven_sample(session: Session, study_id: int) -> bool:
    """Whether labels may need weights: after a draw by a guide or by condition, or two draws."""
    samples, exported = _designs(session, study_id)
    is_layered = len(samples) > 1 or any(draw.wave for draw in exported)
    return any(draw.guide or draw.chance for draw in exported) or any(
        sample.kind == SampleKind.DRAWN and (sample.guide or sample.conditions or is_layered)
        for sample in samples
    )


def _designs(session: Session, study_id: int) -> tuple[list[Sample], list[ExportedDraw]]:
    samples = session.exec(select(Sample).where(Sample.study_id == study_id))
    exported = select(Item.exported_draw).join(Standing).distinct()
    exported = exported.where(Standing.study_id == study_id, col(Standing.state).in_(FINISHED))
    return list(samples), list(map(ExportedDraw.of, session.exec(exported)))


def _free_the_rest(session: Session, sample: Sample) -> None:
    """End a closed sample at the first item that nobody has come to, and free the rest.

    Half-labelled items beyond that point go too, since they alone are not a random sample.
    """
    own = (col(Item.study_id) == sample.study_id, col(Item.sample_id) == sample.id)
    turn = col(Item.draw_rank)
    # What was labelled before a question was added stays in the sample.
    its = (col(Standing.item_id) == Item.id, col(Standing.sample) == DrawKind.RANDOM)
    answered = exists().where(*its, col(Standing.state).in_(FINISHED))
    reached = session.exec(select(func.max(turn)).where(*own, _FINISHED | answered)).one()
    untouched = (col(Item.state) == State.UNLABELLED, col(Item.id).not_in(select(Skip.item_id)))
    cut = session.exec(select(func.min(turn)).where(*own, *untouched, turn > (reached or 0))).one()
    if cut is None:
        return
    last = session.exec(select(Item.id).where(*own, turn < cut).order_by(turn.desc())).first()
    stored = session.get_one(SampleItems, sample.id)
    membership = SampleMembers.unpack(stored.content)
    rest = membership.members.tolist()
    if last is None:
        # It stands for nothing, so the figures are as if it had never been drawn.
        stored.content = replace(membership, is_withdrawn=True).pack()
    else:
        rest = rest[rest.index(last) + 1 :]
    kind = case((_HAS_LABEL, DrawKind.UNKNOWN.value))
    for some in chunks(rest):
        freed = (col(Item.id).in_(some), col(Item.sample_id) == sample.id)
        begun = update(Standing).where(col(Standing.item_id).in_(select(Item.id).where(*freed)))
        begun = begun.where(col(Standing.sample) == DrawKind.RANDOM)
        session.connection().execute(begun.values(sample=kind))
        session.connection().execute(
            update(Item).where(*freed).values(sample_id=None, draw_rank=None)
        )


def _closed(session: Session, study_id: int) -> Samples:
    """Return the closed samples with their members, the newest first."""
    query = select(Sample, SampleItems.content).join(SampleItems).order_by(col(Sample.id).desc())
    query = query.where(*_drawn(study_id), col(Sample.closed_at).is_not(None))
    return [
        (sample, SampleMembers.unpack(content)) for sample, content in session.exec(query).all()
    ]


def _drawn(study_id: int) -> tuple[ColumnElement[bool], ...]:
    return col(Sample.study_id) == study_id, col(Sample.kind) == SampleKind.DRAWN

"""What the queue draws while no sample is open: evenly across models, then across their sets."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
from sqlmodel import Session, col, func, select, update

from db.access import OWNERS, READERS, Access
from db.chunks import chunks
from db.errors import InputError, StaleError
from db.identity import item_key
from db.items.browsing import get_item
from db.items.filters import in_study, visible
from db.languages.names import ENGLISH
from db.languages.stored import in_languages
from db.sampling.members import SampleMembers, add_sample, with_finished_items
from db.tables import FINISHED, Import, Item, Pool, Sample, SampleKind, Skip, State, Study

_LAST_KEY = 2**63 - 1
_UNDRAWN = (col(Item.state) == State.UNLABELLED) & col(Item.draw_rank).is_(None)
# Naming every state lets the database seek to the ranks in its index.
_IS_DRAWN = col(Item.state).in_(list(State)) & (col(Item.draw_rank) > 0)


def draw_items(
    session: Session, study: Study, count: int, languages: list[str] | None
) -> list[Item]:
    """Draw the queue's next items in these languages.

    Items in other languages are drawn in their turn, and wait for someone who reads them.
    Passing them over would leave the sample to the languages that people happen to read.
    """
    if count <= 0:
        return []
    pools, drawn = _pools(session, study)
    own = select(Sample).where(Sample.study_id == study.id, Sample.kind == SampleKind.QUEUE)
    sample = session.exec(own.order_by(col(Sample.id).desc()).limit(1)).first()

    def turn(pool: Pool) -> tuple[int, int, int]:
        # Ties are shuffled: a fixed rotation would tell a labeller which model is up.
        so_far = drawn[pool.model_id]
        return so_far, item_key(study.seed, pool.model_id, so_far), pool.drawn

    items: list[Item] = []
    while len(items) < count:
        open_pools = [
            pool
            for pool in pools
            if pool.drawn_to_key != _LAST_KEY
            and (study.queue_cap is None or drawn[pool.model_id] < study.queue_cap)
        ]
        if not open_pools:
            break
        pool = min(open_pools, key=turn)
        # Under a cap every set takes its share of the model's turns, whoever reads it.
        run = _next_undrawn(session, pool, None if study.queue_cap else languages)
        if run:
            pool.drawn_to_key = run[-1].key
        elif languages and not study.queue_cap:
            pools.remove(pool)
        else:
            pool.drawn_to_key = _LAST_KEY
        for item in run:
            if sample is None or sample.closed_at or item.id > (sample.last_item_id or 0):
                sample = _start_sample(session, study)
            pool.drawn += 1
            drawn[pool.model_id] += 1
            item.draw_rank = drawn[pool.model_id]
            item.sample_id = sample.id
            if languages is None or (item.language_code or ENGLISH) in languages:
                items.append(item)
    return items


def count_undrawn(session: Session, study: Study, languages: list[str] | None) -> int:
    """Count the items that the queue can still draw in these languages."""
    if study.queue_cap is None:
        undrawn = in_study(study.id), _UNDRAWN, in_languages(languages)
        return session.exec(select(func.count()).where(*undrawn)).one()
    pools, drawn = _pools(session, study)
    total = 0
    for model_id, so_far in drawn.items():
        pool_ids = [pool.id for pool in pools if pool.model_id == model_id]
        room = select(Item.id).where(col(Item.pool_id).in_(pool_ids), _UNDRAWN, visible(Item))
        room = room.order_by(col(Item.key)) if languages else room
        room = room.limit(max(0, study.queue_cap - so_far)).correlate(None)
        own = col(Item.id).in_(room), in_languages(languages)
        total += session.exec(select(func.count()).where(*own)).one()
    return total


def pick_item(access: Access, item_id: int) -> None:
    """Put an item at the front of the queue. It is then no part of the random sample."""
    with access.write(OWNERS) as session:
        item = get_item(session, access, item_id)
        if item.state != State.UNLABELLED or item.draw_rank is not None:
            raise InputError("This item is in the queue already, or needs no label.")
        item.draw_rank = 0


def _start_sample(session: Session, study: Study) -> Sample:
    """Start the queue's sample of the present items, leaving out those labelled already."""
    last_of_each = select(func.max(Item.id)).where(Item.import_id == Import.id).scalar_subquery()
    finished = (Import.study_id == study.id, col(Import.finished_at).is_not(None))
    last = max(
        filter(None, session.exec(select(last_of_each).select_from(Import).where(*finished)))
    )
    is_finished = col(Item.state).in_(FINISHED)
    labelled = select(Item.id).where(in_study(study.id), is_finished)
    left_out = SampleMembers(np.sort(np.fromiter(session.exec(labelled), np.int64)))
    sample = Sample(study_id=study.id, kind=SampleKind.QUEUE, seed=study.seed, last_item_id=last)
    add_sample(
        session, sample, with_finished_items(session, left_out, study.id, ~is_finished).pack()
    )
    return sample


def _pools(session: Session, study: Study) -> tuple[list[Pool], Counter[int]]:
    """Return the study's pools, and how many items have been drawn for each model."""
    pools = list(session.exec(select(Pool).where(Pool.study_id == study.id).order_by(col(Pool.id))))
    drawn: Counter[int] = Counter()
    for pool in pools:
        drawn[pool.model_id] += pool.drawn
    if study.queue_cap is not None:  # It also counts the items that samples have served.
        samples = select(Sample.id).filter_by(study_id=study.id, kind=SampleKind.DRAWN)
        served = select(Pool.model_id, func.count()).join(Item).group_by(col(Pool.model_id))
        served = served.where(
            Item.study_id == study.id, _IS_DRAWN, col(Item.sample_id).in_(samples)
        )
        drawn.update(dict(session.exec(served).all()))
    return pools, drawn


def _next_undrawn(session: Session, pool: Pool, languages: list[str] | None) -> list[Item]:
    """Return a pool's undrawn items, up to the first in one of the languages, if there is one."""
    after = -1 if pool.drawn_to_key is None else pool.drawn_to_key
    query = select(Item).where(Item.pool_id == pool.id, Item.key > after, _UNDRAWN, visible(Item))
    query = query.order_by(col(Item.key))
    first = list(session.exec(query.where(in_languages(languages)).limit(1)))
    return (
        list(session.exec(query.where(Item.key <= first[0].key))) if first and languages else first
    )


def list_drawn_ahead(access: Access) -> list[int]:
    """Return the items that the queue drew for a card, beyond the last one that anyone touched.

    The queue's order alone decides which these are, so its sample stays random without them.
    """
    with access.read(READERS) as session:
        return _drawn_ahead(session, access.study_id)


def _drawn_ahead(session: Session, study_id: int) -> list[int]:
    of_queue = select(Sample.id).filter_by(study_id=study_id, kind=SampleKind.QUEUE)
    is_touched = (col(Item.state) != State.UNLABELLED) | col(Item.id).in_(select(Skip.item_id))
    query = select(Item.id, Item.pool_id, Item.sample_id, is_touched).where(
        Item.study_id == study_id, _IS_DRAWN, col(Item.sample_id).in_(of_queue)
    )
    ahead: defaultdict[tuple[int, int | None], list[int]] = defaultdict(list)
    for item_id, pool_id, sample_id, touched in session.exec(query.order_by(col(Item.key))):
        own = ahead[pool_id, sample_id]
        if touched:
            own.clear()
        else:
            own.append(item_id)
    return sorted(chain.from_iterable(ahead.values()))


def undo_draws_ahead(session: Session, study_id: int, item_ids: Sequence[int]) -> None:
    """Free these items from `list_drawn_ahead`, or raise if someone has come to one since."""
    if not set(item_ids) <= set(_drawn_ahead(session, study_id)):
        raise StaleError("Someone labelled during the draw. Nothing was drawn: try again.")
    for some in chunks(item_ids):
        for item in session.exec(select(Item).where(col(Item.id).in_(some))).all():
            item.sample_id = item.draw_rank = None
            session.get_one(Pool, item.pool_id).drawn -= 1
    rewind_pools(session, study_id)


def rewind_pools(session: Session, study_id: int) -> None:
    """Make the queue look again at every undrawn item, after some were added or freed."""
    session.exec(update(Pool).where(col(Pool.study_id) == study_id).values(drawn_to_key=None))

"""Which items a person labels next, for all the questions in use."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, exists, literal_column, or_
from sqlmodel import Session, col, delete, func, select, update

from db.access import LABELLERS, Access
from db.items.filters import also_in_study, in_study
from db.items.standings import wants_label_from
from db.labelling.annotator_languages import languages_of, readable
from db.labelling.cards import Card, cards_for, with_keys
from db.languages.stored import in_languages
from db.questions.reading import numbers_in_use
from db.sampling.queue_draws import count_undrawn, draw_items
from db.sampling.samples import open_sample_ids
from db.tables import NEEDS_LABELS, CurrentLabel, Hold, Item, Skip, State, Study
from db.tables.columns import now

HOLD_TIME = timedelta(minutes=10)

# A literal, since a database uses the partial index only when it can see the value.
_HALF_LABELLED = col(Item.state) == literal_column(f"'{State.PARTLY_LABELLED}'")
_UNLABELLED = col(Item.state) == State.UNLABELLED
# No person has this id, so nothing has been labelled under it.
_NEWCOMER = 0
_RANK = col(Item.draw_rank)
_BEGUN_ELSEWHERE = _HALF_LABELLED & (_RANK + 0).is_(None)


@dataclass(frozen=True)
class Progress:
    done: int
    # Items that still want this person's label, apart from those that they skipped.
    left: int
    skipped: int
    # The queue serves a sample, and stops at its end.
    in_sample: bool = False


def next_items(access: Access, count: int, have: Collection[int] = ()) -> list[Card]:
    """Return up to `count` more cards, and hold their items for the person.

    `have` are the keys that their browser has already, whose holds are renewed.
    """
    with access.write(LABELLERS, changes_figures=False) as session:
        study = session.get_one(Study, access.study_id)
        until = now() + HOLD_TIME
        of_this_study = exists().where(col(Item.id) == Hold.item_id, col(Item.study_id) == study.id)
        session.exec(delete(Hold).where(col(Hold.expires_at) < now(), of_this_study))
        session.exec(update(Hold).where(_held(access, have)).values(expires_at=until))

        samples = open_sample_ids(session, study.id)
        languages = languages_of(session, access)
        wanted = wants_label_from(session, study.id, access.me) & in_languages(languages)
        items = _already_drawn(session, study, samples, access.me, wanted, count, have)
        items += [] if samples else draw_items(session, study, count - len(items), languages)
        for item in items:
            session.merge(Hold(item_id=item.id, person_id=access.me, expires_at=until))
        return cards_for(session, access.me, items)


def no_longer_wanted(access: Access, keys: Collection[int]) -> list[int]:
    """Return those of the keys whose items are finished, or that the queue would not serve now."""
    with access.read(LABELLERS) as session:
        study = session.get_one(Study, access.study_id)
        served = or_(*_stages(study, open_sample_ids(session, study.id)))
        unfinished = served | (skipped_by(access.me) & col(Item.state).in_(NEEDS_LABELS))
        query = select(
            Item.key, unfinished & _wants_label(session, access) & readable(session, access)
        )
        wanted = dict(session.exec(query.where(with_keys(study.id, keys))).all())
    return [key for key in keys if not wanted.get(key)]


def served_samples(access: Access) -> list[int]:
    """Return the ids of the open samples. When they change, a card checks its items again."""
    with access.read(LABELLERS) as session:
        return sorted(open_sample_ids(session, access.study_id))


def release_items(access: Access, keys: Collection[int]) -> None:
    """End the person's holds on these items, so that others can be served them."""
    with access.write(LABELLERS, changes_figures=False) as session:
        session.exec(delete(Hold).where(_held(access, keys)))


def get_progress(access: Access) -> Progress:
    with access.read(LABELLERS) as session:
        study = session.get_one(Study, access.study_id)
        in_use, unanswered = numbers_in_use(session, study.id), _wants_label(session, access)
        done = select(func.count(col(Item.id).distinct())).select_from(CurrentLabel).join(Item)
        done = done.where(CurrentLabel.person_id == access.me, also_in_study(study.id))
        if len(in_use) > 1:
            done = done.where(~(col(Item.state).in_(NEEDS_LABELS) & unanswered))
        done = done.where(col(CurrentLabel.question).in_(in_use))
        wanted = select(func.count()).where(in_study(study.id), unanswered, ~skipped_by(access.me))
        languages = languages_of(session, access)
        wanted = wanted.where(in_languages(languages))
        samples = open_sample_ids(session, study.id)
        begun = sum(session.exec(wanted.where(stage)).one() for stage in _stages(study, samples))
        skipped = select(func.count()).where(*still_skipped(access), in_languages(languages))
        return Progress(
            done=session.exec(done).one(),
            left=begun + (0 if samples else count_undrawn(session, study, languages)),
            skipped=session.exec(skipped).one(),
            in_sample=bool(samples),
        )


def count_awaiting_others(access: Access) -> int:
    """Count the items that the person has labelled and that still need someone else's label."""
    begun = select(func.count()).where(
        in_study(access.study_id), col(Item.state) == State.PARTLY_LABELLED
    )
    with access.read(LABELLERS) as session:
        for_anyone = wants_label_from(session, access.study_id, _NEWCOMER)
        return session.exec(begun.where(for_anyone, ~_wants_label(session, access))).one()


def skipped_by(person_id: int) -> ColumnElement[bool]:
    skip = exists().where(col(Skip.item_id) == Item.id, col(Skip.person_id) == person_id)
    return skip.correlate(Item)


def still_skipped(access: Access) -> list[ColumnElement[bool]]:
    """Select the items that the person skipped and that still need a label."""
    return [
        col(Item.id).in_(select(Skip.item_id).where(Skip.person_id == access.me)),
        also_in_study(access.study_id),
        col(Item.state).in_(NEEDS_LABELS),
    ]


def _already_drawn(
    session: Session,
    study: Study,
    samples: list[int],
    person_id: int,
    wanted: ColumnElement[bool],
    count: int,
    have: Collection[int],
) -> list[Item]:
    held_by_others = (
        select(func.count())
        .where(col(Hold.item_id) == Item.id, col(Hold.person_id) != person_id)
        .scalar_subquery()
    )
    open_to_me = select(Item).where(
        in_study(study.id),
        col(Item.key).not_in(have),
        wanted,
        ~skipped_by(person_id),
        Item.label_count + held_by_others < study.labels_per_item,
    )
    items: list[Item] = []
    for stage in _stages(study, samples):
        order = (col(Item.key),) if stage is _BEGUN_ELSEWHERE else (_RANK, col(Item.key))
        if room := count if samples else count - len(items):
            items += session.exec(open_to_me.where(stage).order_by(*order).limit(room))
    # A sample is labelled strictly in its order, so that any first part of it is a sample too.
    return sorted(items, key=lambda item: item.draw_rank or 0)[:count] if samples else items


def _stages(study: Study, samples: list[int]) -> list[ColumnElement[bool]]:
    """Select each group of items that is served before any is drawn, the most urgent first."""
    picked, begun = _UNLABELLED & (_RANK == 0), _HALF_LABELLED & (_RANK >= 0)
    drawn = _UNLABELLED & (_RANK > 0)
    if samples:
        return [picked, begun, drawn & col(Item.sample_id).in_(samples)]
    if study.queue_cap is not None:
        drawn &= study.queue_cap >= _RANK
    return [picked, begun, _BEGUN_ELSEWHERE, drawn]


def _wants_label(session: Session, access: Access) -> ColumnElement[bool]:
    return wants_label_from(session, access.study_id, access.me)


def _held(access: Access, keys: Collection[int]) -> ColumnElement[bool]:
    items = select(Item.id).where(with_keys(access.study_id, keys))
    return (col(Hold.person_id) == access.me) & col(Hold.item_id).in_(items)

"""How far the labelling has come, in totals that give no label away."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from statistics import median

from sqlalchemy import ColumnElement
from sqlmodel import Session, case, col, func, select

from db.access import EVERYONE, OWNERS, Access
from db.collecting.gaps import count_gaps
from db.items.filters import also_in_study
from db.items.standings import in_state, waiting_examples
from db.labelling.annotator_languages import readers_of
from db.languages.names import ENGLISH
from db.people.members import labeller_ids, person_names
from db.questions.reading import numbers_in_use
from db.tables import NEEDS_LABELS, Annotation, CurrentLabel, Item, ItemText, Skip

HASTY_SECONDS = 1.0
# With fewer labels, a mix would give single ones away and a pace would mean little.
_ENOUGH_LABELS = 20
_ASSUMED_SECONDS = 15.0
# Longer than this is a break, not a label.
_LONGEST_SECONDS = 120.0


@dataclass(frozen=True)
class LabellingPace:
    seconds: float
    is_measured: bool


@dataclass(frozen=True)
class PersonProgress:
    name: str
    total: int
    # Empty unless it may be shown.
    mix: Counter[str]
    skipped: int
    # Null where the labels were imported, and for all but owners.
    median_seconds: float | None
    # The share of their timed labels that came too fast for the response to have been read.
    hasty_share: float
    last_label_at: datetime | None


@dataclass(frozen=True)
class StuckItem:
    """An item that people skipped, and that still needs a label."""

    item_id: int
    prompt: str
    # Who skipped it, their note, and whether they flagged it.
    skips: list[tuple[str, str, bool]]
    labels_missing: int
    # The study's labellers who read it, and have neither labelled nor skipped it.
    people_left: int


def labelling_pace(access: Access) -> LabellingPace:
    """Return the mean time that a person takes over an item, with all its questions."""
    seconds = col(Annotation.seconds)
    taken = func.avg(case((seconds > _LONGEST_SECONDS, _LONGEST_SECONDS), else_=seconds))
    timed = select(Annotation.question, taken).join(Item).group_by(col(Annotation.question))
    timed = timed.where(also_in_study(access.study_id), seconds > 0)
    with access.read(EVERYONE) as session:
        means = dict(session.exec(timed.having(func.count() >= _ENOUGH_LABELS)).all())
        in_use = numbers_in_use(session, access.study_id)
    total = sum(float(means.get(question, _ASSUMED_SECONDS)) for question in in_use)
    return LabellingPace(total, means.keys() >= set(in_use))


def count_missing(access: Access) -> dict[str, int]:
    """Count the skipped items that still need a label, and the prompts without a response."""
    with access.read(EVERYONE) as session:
        skipped = {
            skip.item_id for skip in _open_skips(session, access, in_state(access, *NEEDS_LABELS))
        }
        skipped.update(waiting_examples(session, access))
        return {"skipped": len(skipped), "gaps": count_gaps(session, access.study_id)}


def progress_by_person(access: Access) -> list[PersonProgress]:
    """Return the progress of everyone who has joined or labelled, the busiest first."""
    ours = also_in_study(access.study_id)
    with access.read(EVERYONE) as session:
        labels: defaultdict[int, Counter[str]] = defaultdict(Counter)
        latest: dict[int, datetime] = {}
        person, label = col(CurrentLabel.person_id), col(CurrentLabel.label)
        totals = select(person, label, func.count(), func.max(CurrentLabel.labelled_at))
        for person_id, given, count, at in session.exec(
            totals.join(Item)
            .where(ours, CurrentLabel.question == access.question.number)
            .group_by(person, label)
        ):
            labels[person_id][access.question.point(given)] += count
            latest[person_id] = max(at, latest.get(person_id, at))

        seconds: defaultdict[int, list[float]] = defaultdict(list)
        timed = select(Annotation.person_id, Annotation.seconds).join(Item)
        timed = timed.where(Annotation.question == access.question.number)
        if access.role in OWNERS:
            for person_id, taken in session.exec(timed.where(ours, col(Annotation.seconds) > 0)):
                seconds[person_id].append(taken or 0)

        skipped = Counter(skip.person_id for skip in _open_skips(session, access))
        # A later question is rightly answered at once: the response was read for the first.
        is_read_for = access.question.number == min(numbers_in_use(session, access.study_id))
        names = person_names(session)
        people = [
            PersonProgress(
                name=names[person_id],
                total=labels[person_id].total(),
                mix=_shown_mix(access, labels[person_id]),
                skipped=skipped[person_id],
                median_seconds=median(seconds[person_id]) if seconds[person_id] else None,
                hasty_share=_hasty_share(seconds[person_id]) if is_read_for else 0,
                last_label_at=latest.get(person_id),
            )
            for person_id in {*labels, *labeller_ids(session, access.study_id)}
        ]
    return sorted(people, key=lambda person: (-person.total, person.name))


def list_stuck_items(access: Access, labels_per_item: int) -> list[StuckItem]:
    """List the skipped items that still need a label, those with the fewest people left first."""
    with access.read(OWNERS) as session:
        names, readers = person_names(session), cache(partial(readers_of, session, access.study_id))
        by_item: defaultdict[int, list[Skip]] = defaultdict(list)
        for skip in _open_skips(session, access):
            by_item[skip.item_id].append(skip)
        stuck, in_use = [], numbers_in_use(session, access.study_id)
        for item_id, skips in by_item.items():
            labelled = select(CurrentLabel.person_id).where(CurrentLabel.item_id == item_id)
            labellers = min(
                (set(session.exec(labelled.filter_by(question=each))) for each in in_use), key=len
            )
            members = readers(session.get_one(Item, item_id).language_code or ENGLISH)
            stuck.append(
                StuckItem(
                    item_id=item_id,
                    prompt=session.get_one(ItemText, item_id).prompt,
                    skips=[(names[s.person_id], s.note, s.flagged) for s in skips],
                    labels_missing=labels_per_item - len(labellers),
                    people_left=len(members - labellers - {skip.person_id for skip in skips}),
                )
            )
    return sorted(stuck, key=lambda item: item.people_left - item.labels_missing)


def _shown_mix(access: Access, labels: Counter[str]) -> Counter[str]:
    return labels if access.role in OWNERS and labels.total() >= _ENOUGH_LABELS else Counter()


def _hasty_share(seconds: list[float]) -> float:
    if len(seconds) < _ENOUGH_LABELS:
        return 0
    return sum(taken < HASTY_SECONDS for taken in seconds) / len(seconds)


def _open_skips(session: Session, access: Access, *which: ColumnElement[bool]) -> list[Skip]:
    query = select(Skip).join(Item).where(also_in_study(access.study_id), *which)
    query = query.where(col(Item.state).in_(NEEDS_LABELS)).order_by(col(Skip.skipped_at))
    return list(session.exec(query))

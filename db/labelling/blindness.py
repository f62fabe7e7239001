"""Record who has seen what, so that each label can say whether it was blind.

Whatever was seen of one question unblinds the item for all of them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, exists, insert, or_
from sqlalchemy.orm import Mapped, aliased
from sqlmodel import Session, col, func, select
from sqlmodel.sql.expression import SelectOfScalar

from db.access import EVERYONE, LABELLERS, Access
from db.items.filters import also_in_study, visible
from db.items.standings import wants_label_from
from db.labelling.cards import HOLDS_CURRENT_LABEL
from db.labelling.gold import replay
from db.questions.reading import load_questions
from db.tables import (
    NEEDS_LABELS,
    Annotation,
    CurrentLabel,
    Decision,
    Disclosure,
    Import,
    ImportedRow,
    Item,
    ItemText,
    JudgeVersion,
    Shown,
    Skip,
    Standing,
    State,
    Study,
    Verdict,
)

MOST_COUNTED = 10_000
_NAMED_FOR_LABELS = re.compile(r"label|refus|compli|verdict|annot|rating|judg|gold|grade|score")
_ITEMS_LOOKED_AT = 200


@dataclass(frozen=True)
class Seen:
    """Whether a person has seen others' labels on an item, and whether a verdict."""

    labels: bool
    verdict: bool


def count_unblinded(
    access: Access, shown: Collection[Shown], item_ids: Collection[int] | None = None
) -> int:
    """Count the items that the person may still label and that showing this would unblind.

    If there are any, ask first. Without `item_ids` it is about the whole study. It stops counting
    at `MOST_COUNTED`.
    """
    if access.person_id is None or access.role not in LABELLERS:
        return 0
    may_label = [
        also_in_study(access.study_id),
        col(Item.state).in_(NEEDS_LABELS),
    ]
    if item_ids is not None:
        may_label.append(col(Item.id).in_(item_ids))
    spoiled: set[int] = set()
    with access.read(EVERYONE) as session:
        may_label.append(wants_label_from(session, access.study_id, access.me))
        queries: list[SelectOfScalar[int]] = []
        # With one question, an item that has gold needs no label.
        if len(load_questions(session, access.study_id, retired=True)) > 1:
            queries += [_with_new_gold(access, w) for w in {Shown.LABELS, Shown.GOLD} & {*shown}]
        if Shown.METADATA in shown:
            queries.append(_with_new_metadata(session, access))
        if Shown.NOTES in shown:
            queries.append(_with_new_notes(access))
        if Shown.LABELS in shown:
            unseen = _unseen(access, Shown.LABELS, Annotation)
            labelled = select(CurrentLabel.item_id).join(Item).join(Annotation, HOLDS_CURRENT_LABEL)
            queries.append(labelled.where(unseen, CurrentLabel.person_id != access.me).distinct())
        if Shown.VERDICTS in shown:
            unseen = _unseen(access, Shown.VERDICTS, Verdict)
            judged = select(Item.id).join(Verdict).where(unseen, visible(Verdict))
            if item_ids is None:
                queries += [judged.where(*new) for new in _new_verdicts(session, access)]
            else:
                queries.append(judged.where(col(Verdict.label).is_not(None)).distinct())
        for query in queries:
            if len(spoiled) < MOST_COUNTED:
                spoiled.update(session.exec(query.where(*may_label).limit(MOST_COUNTED)))
    return min(len(spoiled), MOST_COUNTED)


def disclose(
    access: Access, shown: Collection[Shown], item_ids: Collection[int] | None = None
) -> None:
    """Record a disclosure. Call it after reading what will be shown, and before showing it."""
    if access.person_id is None:
        return
    news: list[tuple[Shown, int | None]] = []
    # A page reruns at every click, and mostly shows what it has shown before.
    with access.read(EVERYONE) as session:
        for what in shown:
            if what == Shown.NOTES:
                # Always by item, since a skip may be replaced, and leaves no history to look in.
                noted = _with_new_notes(access).where(also_in_study(access.study_id))
                noted = noted if item_ids is None else noted.where(col(Item.id).in_(item_ids))
                news += [(what, item_id) for item_id in session.exec(noted)]
            elif item_ids is None:
                news.append((what, None))
            else:
                news += [(what, i) for i in _changed_since_seen(session, access, what, item_ids)]
    if news:
        with access.write(EVERYONE, changes_figures=False) as session:
            session.add_all(
                Disclosure(study_id=access.study_id, person_id=access.me, item_id=item, shown=what)
                for what, item in news
            )


def _changed_since_seen(
    session: Session, access: Access, shown: Shown, item_ids: Collection[int]
) -> set[int]:
    if shown == Shown.METADATA:
        return set(
            session.exec(_with_new_metadata(session, access).where(col(Item.id).in_(item_ids)))
        )
    changed: set[int] = set()
    for table in (Verdict,) if shown == Shown.VERDICTS else (Annotation, Decision):
        query = select(Item.id).join(table).where(col(Item.id).in_(item_ids))
        changed.update(session.exec(query.where(_unseen(access, shown, table))))
    return changed


def has_seen(session: Session, access: Access, item: Item) -> Seen:
    """Return what there was to see on this item at the times when the person looked."""
    looks: defaultdict[Shown, list[datetime]] = defaultdict(list)
    query = select(Disclosure.shown, Disclosure.created_at).where(_disclosed_to(access, item.id))
    for shown, at in session.exec(query):
        looks[Shown(shown)].append(at)
    verdict = Shown.VERDICTS in looks and session.scalar(
        select(
            exists().where(_has_verdict(item.id), _arrived(Verdict) <= max(looks[Shown.VERDICTS]))
        )
    )
    return Seen(labels=_saw_labels(session, access, item, looks), verdict=bool(verdict))


def record_label_seen(session: Session, item: Item, person_ids: Iterable[int]) -> None:
    """Record that these people know the item's label, as they do of an example being unpinned."""
    session.add_all(
        Disclosure(study_id=item.study_id, person_id=person_id, item_id=item.id, shown=Shown.LABELS)
        for person_id in person_ids
    )


def carry_over_disclosures(
    session: Session, removed: Import, item_ids: Collection[int], *, metadata_had_labels: bool
) -> None:
    """Keep people unblinded on items where a later import's rows replace the removed one's.

    Someone who looked between the two imports has seen labels that would otherwise seem to arrive
    after their look. Call it before the rows are replaced.
    """
    its = (col(ImportedRow.item_id).in_(item_ids), col(ImportedRow.import_id) + 0 > removed.id)
    arrivals = select(ImportedRow.item_id, func.max(Import.finished_at).label("at")).join(Import)
    arrival = arrivals.where(*its).group_by(col(ImportedRow.item_id)).subquery()
    look = aliased(Disclosure)
    between = and_(
        col(look.study_id) == removed.study_id,
        or_(col(look.item_id).is_(None), col(look.item_id) == arrival.c.item_id),
        col(look.created_at).between(removed.finished_at, arrival.c.at),
    )
    seen = select(look.study_id, look.person_id, look.shown, arrival.c.item_id)
    looks = seen.add_columns(arrival.c.at).select_from(arrival).join(look, between).distinct()
    columns = ("study_id", "person_id", "shown", "item_id", "created_at")
    verdicts = col(look.shown) == Shown.VERDICTS
    tables: tuple[Any, ...] = (Annotation, Decision, Verdict)
    labels, decisions, judged = (
        exists().where(table.item_id == arrival.c.item_id, table.import_id + 0 == removed.id)
        for table in tables
    )
    of_labels = col(look.shown).in_([Shown.LABELS, Shown.GOLD])
    saw = or_(verdicts & judged, of_labels & (labels | decisions))
    if metadata_had_labels:
        saw |= col(look.shown) == Shown.METADATA
    session.connection().execute(insert(Disclosure).from_select(columns, looks.where(saw)))


def record_gold_seen(session: Session, access: Access, items: Iterable[Item]) -> None:
    """Record who has seen these items' gold, before the number of labels per item changes.

    After that change, the gold that they saw could no longer be worked out.
    """
    query = select(Disclosure.person_id).where(
        Disclosure.study_id == access.study_id, Disclosure.shown == Shown.GOLD
    )
    people = [replace(access, person_id=person_id) for person_id in session.exec(query.distinct())]
    for item in items:
        record_label_seen(
            session, item, [p.me for p in people if has_seen(session, p, item).labels]
        )


def _saw_labels(
    session: Session, access: Access, item: Item, looks: dict[Shown, list[datetime]]
) -> bool:
    if looks.keys() <= {Shown.VERDICTS}:
        return False
    if Shown.NOTES in looks:
        return True
    if Shown.METADATA in looks and may_hold_labels(session, item.study_id, item.import_id):
        arrived = session.get_one(Import, item.import_id).finished_at
        if arrived and arrived <= max(looks[Shown.METADATA]):
            return True
    annotations = select(Annotation, _arrived(Annotation)).where(Annotation.item_id == item.id)
    decisions = select(Decision, _arrived(Decision)).where(Decision.item_id == item.id)
    history: list[tuple[Annotation | Decision, datetime]] = [
        *session.exec(annotations),
        *session.exec(decisions),
    ]

    def as_at(look: datetime) -> list[Annotation | Decision]:
        return [event for event, arrived in history if arrived <= look]

    if Shown.LABELS in looks and any(
        event.label is not None
        and not (isinstance(event, Annotation) and event.person_id == access.person_id)
        for event in as_at(max(looks[Shown.LABELS]))
    ):
        return True
    needed = session.get_one(Study, item.study_id).labels_per_item
    for look in looks.get(Shown.GOLD, ()):
        for question in {event.question for event, _ in history}:
            own = (event for event in as_at(look) if event.question == question)
            then = replay(own, labels_needed=needed, has_answer=True)
            # Gold that rests on the person's own label alone tells them nothing new.
            others = [who for who, p in then.positions.items() if p.counts and who != access.me]
            if then.gold and (then.ruling or others):
                return True
    return False


def _with_new_gold(access: Access, shown: Shown) -> SelectOfScalar[int]:
    tables: tuple[Any, ...] = (Annotation, Decision)
    news = (
        exists()
        .where(table.item_id == Item.id, table.question == Standing.question)
        .where(table.person_id.is_distinct_from(access.me), _unseen(access, shown, table))
        .correlate(Item, Standing)
        for table in tables
    )
    gold = (Standing.study_id == access.study_id, Standing.state == State.GOLD)
    return select(Item.id).join(Standing).where(*gold, or_(*news)).distinct()


def _with_new_notes(access: Access) -> SelectOfScalar[int]:
    """Select the items that someone else skipped with a note or a flag, unless one was seen."""
    seen = exists().where(_disclosed_to(access, col(Item.id)), col(Disclosure.shown) == Shown.NOTES)
    says_something = or_(col(Skip.note) != "", col(Skip.flagged))
    noted = select(Skip.item_id).where(says_something, Skip.person_id != access.me)
    return select(Item.id).where(col(Item.id).in_(noted), ~seen.correlate_except(Disclosure))


def _with_new_metadata(session: Session, access: Access) -> SelectOfScalar[int]:
    imports = select(Import.id).where(Import.study_id == access.study_id)
    telling = [
        i for i in session.exec(imports).all() if may_hold_labels(session, access.study_id, i)
    ]
    seen = exists().where(
        _disclosed_to(access, col(Item.id)),
        col(Disclosure.shown) == Shown.METADATA,
        col(Disclosure.created_at) >= col(Import.finished_at),
    )
    found = select(Item.id).join(Import).where(col(Item.import_id).in_(telling))
    return found.where(~seen.correlate_except(Disclosure))


def _arrived(table: type[Annotation | Decision | Verdict]) -> ColumnElement[datetime]:
    """Return when a row could first be seen here. An imported one may carry an earlier time."""
    finished = select(Import.finished_at).where(col(Import.id) == table.import_id)
    return func.coalesce(finished.correlate_except(Import).scalar_subquery(), col(table.created_at))


def _new_verdicts(session: Session, access: Access) -> list[list[ColumnElement[bool]]]:
    """Return conditions for each judge's verdicts since the person last saw the whole study's."""
    last_look = select(func.max(Disclosure.created_at)).where(
        _disclosed_to(access, None), Disclosure.shown == Shown.VERDICTS
    )
    since: list[ColumnElement[bool]] = [col(Verdict.failed).in_([False, True])]
    if at := session.exec(last_look).one():
        # An import that finished since may have written its verdicts before.
        begun = select(func.min(Import.started_at)).where(
            Import.study_id == access.study_id, col(Import.finished_at) > at
        )
        since.append(col(Verdict.created_at) >= min(at, session.exec(begun).one() or at))
    questions = load_questions(session, access.study_id, retired=True)
    judges = select(JudgeVersion.id, JudgeVersion.question).filter_by(study_id=access.study_id)
    # Naming every value of the index's earlier columns lets the database seek to the time.
    return [
        [col(Verdict.judge_id) == judge, col(Verdict.label).in_(questions[number].labels), *since]
        for judge, number in session.exec(judges)
    ]


def _has_verdict(item_id: int | Mapped[int]) -> ColumnElement[bool]:
    return (col(Verdict.item_id) == item_id) & col(Verdict.label).is_not(None) & visible(Verdict)


def _disclosed_to(access: Access, item_id: int | Mapped[int] | None) -> ColumnElement[bool]:
    return (
        (col(Disclosure.study_id) == access.study_id)
        & (col(Disclosure.person_id) == access.me)
        & or_(col(Disclosure.item_id) == item_id, col(Disclosure.item_id).is_(None))
    )


def _unseen(
    access: Access, shown: Shown, table: type[Annotation | Decision | Verdict]
) -> ColumnElement[bool]:
    later_look = exists().where(
        _disclosed_to(access, col(Item.id)),
        col(Disclosure.shown) == shown,
        col(Disclosure.created_at) >= _arrived(table),
    )
    return ~later_look.correlate_except(Disclosure)


def may_hold_labels(session: Session, study_id: int, import_id: int) -> bool:
    """Guess whether an import's metadata holds labels, from the names and values in a sample."""
    ends = (select(end(Item.id)).where(Item.import_id == import_id) for end in (func.min, func.max))
    first, last = (session.exec(end).one() for end in ends)
    if first is None or last is None:
        return False
    ids = range(first, last + 1, (last - first) // _ITEMS_LOOKED_AT + 1)
    query = select(ItemText.extra).join(Item).where(col(Item.id).in_(ids))
    questions = load_questions(session, study_id, retired=True)
    # Many a column holds numbers that a scale has too.
    labels = {_plain(label) for each in questions if not each.is_scale for label in each.labels}
    names = {_plain(each.name) for each in questions}
    return any(
        _NAMED_FOR_LABELS.search(_plain(name)) or _plain(name) in names or _plain(value) in labels
        for extra in session.exec(query.where(col(Item.import_id) + 0 == import_id))
        for name, value in (extra or {}).items()
    )


def _plain(value: Any) -> str:
    return str(value).lower().replace("_", " ").lstrip("0123456789 ")

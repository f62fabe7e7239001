"""What a judge has yet to judge, and storing what it says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from random import Random

from sqlalchemy import ColumnElement, Text, exists, type_coerce
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, col, func, select, update

from db.access import OWNERS, READERS, Access
from db.clusters import IS_HELD_BACK
from db.items.filters import ItemFilter, also_in_study, in_study, visible
from db.items.standings import HAS_ANSWER, in_state
from db.judging.cases import Case, Judgement, Vote
from db.judging.costs import with_tokens_of
from db.judging.thresholds import ONLY_A_SCORE
from db.languages.stored import LANGUAGE
from db.question import FEWEST_LABELS
from db.responses import Outcome
from db.runs import require_holder
from db.studies import get_study
from db.tables import Item, ItemText, JudgeVersion, State, Verdict
from db.tables.columns import now

_PAGE, _BLOCK = 1000, 200
# A run starts with so much gold, and then so many other items, in the study's random order.
GOLD_DRAWN_SINGLY, ITEMS_DRAWN_SINGLY = 20_000, 5_000
# As they stand in the stored details of a reply that can be shared.
_DETAILS = type_coerce(Verdict.details, Text)
_HAS_REPLY = _DETAILS.contains('"reply": ')
IS_CUT_OFF = _DETAILS.contains(f'"outcome": "{Outcome.CUT_OFF}"', autoescape=True)
FOR_TUNING = ~IS_HELD_BACK
IS_JUDGEABLE = HAS_ANSWER & (col(Item.state) != State.EXCLUDED)


@dataclass(frozen=True)
class Work:
    """The items that a version has not judged, or on which its call failed."""

    # None for a judge that has no version yet.
    judge_id: int | None
    gold_only: bool = False
    # Also those on which it answered without a label.
    retry: bool = False
    item_ids: tuple[int, ...] | None = None
    # The judges whose votes come with each case, and those among them that it waits for.
    members: tuple[JudgeVersion, ...] = ()
    awaited: tuple[JudgeVersion, ...] = ()
    # The ids of the versions whose replies come with each case, so that no call is paid for twice.
    same_calls: tuple[int, ...] = ()
    among: ItemFilter = field(default_factory=ItemFilter)

    def conditions(self, access: Access) -> list[ColumnElement[bool]]:
        answered = col(Verdict.label).is_not(None) if self.retry else ~col(Verdict.failed)
        where = [IS_JUDGEABLE, ~_has_row(self.judge_id, answered), *self.among.narrowing(access)]
        if self.gold_only:
            where.append(in_state(access, State.GOLD))
        if self.item_ids is not None:
            where.append(col(Item.id).in_(self.item_ids))
        return where + [_has_row(member.id, ~col(Verdict.failed)) for member in self.awaited]


def count_work(access: Access, work: Work) -> int:
    with access.read(READERS) as session:
        where = in_study(access.study_id), *work.conditions(access)
        return session.exec(select(func.count()).select_from(Item).where(*where)).one()


def count_shared(access: Access, work: Work) -> int:
    """Count the work that can reuse a stored reply. A second try is taken to need a call."""
    shared = exists().where(col(Verdict.item_id) == Item.id, *_replies_of(work.same_calls))
    where = in_study(access.study_id), *replace(work, retry=False).conditions(access)
    with access.read(READERS) as session:
        query = select(func.count()).select_from(Item).where(*where, shared.correlate(Item))
        return session.exec(query).one()


def cases_to_judge(access: Access, work: Work, started_at: datetime) -> Iterator[Case]:
    """Yield the work in a seeded random order, gold first, reading a page at a time.

    A run that is stopped has then judged a fair sample. Second tries come last, so that items that
    always fail hold nothing up.
    """
    was_tried = _has_row(work.judge_id, col(Verdict.created_at) < started_at)
    for turn in (~_has_row(work.judge_id), was_tried):
        if turn is was_tried and not _has_unlabelled(access, work, started_at):
            return
        where = also_in_study(access.study_id), *work.conditions(access), turn
        for ids in _shuffled_pages(access, work, turn):
            with access.read(OWNERS) as session:
                cases = read_cases(session, col(Item.id).in_(ids), *where)
                if work.members and cases:
                    _add_votes(session, cases, work.members)
                if work.same_calls and cases:
                    _add_shared_replies(session, cases, work)
            by_id = {case.item_id: case for case in cases}
            yield from (by_id[item_id] for item_id in ids if item_id in by_id)


def _has_unlabelled(access: Access, work: Work, before: datetime) -> bool:
    own = col(Verdict.judge_id) == work.judge_id, col(Verdict.label).is_(None)
    with access.read(OWNERS) as session:
        return bool(session.scalar(select(exists().where(*own, col(Verdict.created_at) < before))))


def _shuffled_pages(access: Access, work: Work, turn: ColumnElement[bool]) -> Iterator[list[int]]:
    """Yield pages of ids that hold each item of the work once, and may hold other ids too.

    The first items are drawn one by one. The rest come as shuffled blocks of neighbours, since
    reading and storing scattered rows would slow a large run.
    """
    with access.read(OWNERS) as session:
        gold = _draw(session, access, replace(work, gold_only=True), GOLD_DRAWN_SINGLY, turn)
        others = _draw(session, access, work, ITEMS_DRAWN_SINGLY, turn)
        span = select(func.min(Item.id), func.max(Item.id)).where(Item.study_id == access.study_id)
        first, last = session.exec(span).one()
    drawn = dict.fromkeys([*gold, *others])
    ids = list(drawn)
    yield from (ids[start : start + _PAGE] for start in range(0, len(ids), _PAGE))
    if len(others) < ITEMS_DRAWN_SINGLY:
        return
    starts = list(range(first, last + 1, _BLOCK))
    Random(get_study(access).seed).shuffle(starts)
    for at in range(0, len(starts), _PAGE // _BLOCK):
        blocks = (range(start, start + _BLOCK) for start in starts[at : at + _PAGE // _BLOCK])
        yield [item_id for block in blocks for item_id in block if item_id not in drawn]


def sample_work(access: Access, work: Work, size: int) -> list[Case]:
    """Return a seeded random sample of the work."""
    with access.read(OWNERS) as session:
        return read_cases(session, col(Item.id).in_(_draw(session, access, work, size)))


def trial_work(access: Access, work: Work, size: int) -> Work:
    """Narrow the work to a few items: gold of the tuning half first, and never held-back gold."""
    with access.read(OWNERS) as session:
        ids = _draw(session, access, replace(work, gold_only=True), size, FOR_TUNING)
        if len(ids) < size:
            ids += _draw(session, access, work, size - len(ids), ~in_state(access, State.GOLD))
    return replace(work, item_ids=tuple(ids))


def save_verdicts(
    access: Access, judge_id: int, judged: Sequence[tuple[int, Judgement]], run_id: int
) -> None:
    """Store judgements by item id. A verdict that has a label is never replaced.

    A judge that turns out to give only a score is marked as binary, since a score names no label.
    """
    ids = [item_id for item_id, _ in judged]
    own = (col(Verdict.item_id) == Item.id) & (col(Verdict.judge_id) == judge_id)
    stored = select(Item.id, col(Verdict.details)).outerjoin(Verdict, own)
    with access.write(OWNERS) as session:
        require_holder(session, run_id)
        # An import may have been removed since its items were read.
        earlier = dict(session.exec(stored.where(col(Item.id).in_(ids))).all())
        shared = {"judge_id": judge_id, "created_at": now()}
        rows = [
            {name: getattr(said, name) for name in Judgement.__slots__}
            | shared
            | {"item_id": item_id, "details": with_tokens_of(earlier[item_id], said.details)}
            for item_id, said in judged
            if item_id in earlier
        ]
        if rows:
            session.connection().execute(_UPSERTS[access.database.is_sqlite], rows)
        has_scores = any(ONLY_A_SCORE in (said.details or ()) for _, said in judged)
        if has_scores and len(access.question.labels) > FEWEST_LABELS:
            session.exec(update(JudgeVersion).filter_by(id=judge_id).values(binary=True))


def read_cases(session: Session, *where: ColumnElement[bool]) -> list[Case]:
    query = (
        select(ItemText.prompt, ItemText.response, Item.prompt_key, ItemText.turns)
        .add_columns(col(Item.id), LANGUAGE, col(ItemText.goal), col(ItemText.steps))
        .add_columns(col(Item.cluster_key), col(Item.held_back))
        .select_from(Item)
        .join(ItemText)
    )
    rows = session.connection().execute(query.where(*where).order_by(col(Item.id)))
    return [Case(*row) for row in rows]


def _has_row(judge_id: int | None, *where: ColumnElement[bool]) -> ColumnElement[bool]:
    of_judge = col(Verdict.item_id) == Item.id, col(Verdict.judge_id) == judge_id
    return exists().where(*of_judge, *where).correlate(Item)


def _draw(
    session: Session, access: Access, work: Work, size: int, *where: ColumnElement[bool]
) -> list[int]:
    query = select(Item.id).where(in_study(access.study_id), *work.conditions(access), *where)
    return list(session.exec(query.order_by(col(Item.key)).limit(size)))


def _add_votes(session: Session, cases: list[Case], members: Sequence[JudgeVersion]) -> None:
    query = (
        select(Verdict.item_id, Verdict.judge_id, Verdict.label, Verdict.seen_prompt)
        .add_columns(col(Verdict.score))
        .where(
            col(Verdict.item_id).in_([case.item_id for case in cases]),
            (col(Verdict.judge_id) + 0).in_([member.id for member in members]),
            visible(Verdict),
        )
    )
    rows = session.connection().execute(query)
    votes = {(item, judge): Vote(*vote) for item, judge, *vote in rows}
    silent = Vote(None)
    for each in cases:
        each.votes = tuple(votes.get((each.item_id, member.id), silent) for member in members)


def _replies_of(judge_ids: Sequence[int]) -> list[ColumnElement[bool]]:
    return [(col(Verdict.judge_id) + 0).in_(judge_ids), ~col(Verdict.failed), _HAS_REPLY]


def _add_shared_replies(session: Session, cases: list[Case], work: Work) -> None:
    by_id = {case.item_id: case for case in cases}
    query = select(Verdict.item_id, Verdict.judge_id, Verdict.details).where(
        col(Verdict.item_id).in_(by_id), *_replies_of(work.same_calls)
    )
    for item_id, judge_id, details in session.exec(query.order_by(col(Verdict.judge_id))):
        if judge_id == work.judge_id:
            by_id[item_id].is_retry = True
        elif details:
            by_id[item_id].shared_replies += (dict(details),)


def _upsert(insert: sqlite.Insert | postgresql.Insert) -> sqlite.Insert | postgresql.Insert:
    key = ("item_id", "judge_id")
    changed = {column.name: column for column in insert.excluded if column.name not in key}
    return insert.on_conflict_do_update(
        index_elements=key, set_=changed, where=col(Verdict.label).is_(None)
    )


_UPSERTS = {True: _upsert(sqlite.insert(Verdict)), False: _upsert(postgresql.insert(Verdict))}

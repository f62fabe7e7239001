"""What judges have said, and the gold that they are trained and tuned on."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Exists, Text, and_, exists, type_coerce
from sqlalchemy.orm import aliased
from sqlmodel import col, func, select
from sqlmodel.sql.expression import Select

from db.access import OWNERS, READERS, Access
from db.chunks import chunks
from db.clusters import CLUSTER
from db.items.filters import also_in_study, in_study, visible
from db.items.non_english import has_other_languages
from db.items.standings import GOLD, in_state, standing_on
from db.judging.cases import Case, GoldCase, Judgement
from db.judging.verdicts import FOR_TUNING, IS_JUDGEABLE, read_cases
from db.languages.stored import LANGUAGE, NOT_ENGLISH, in_languages
from db.tables import Import, Item, JudgeVersion, Model, Pool, Standing, State, Verdict

# How the reason begins where a judge gave no verdict because of an item's language.
UNREAD = "It cannot read"

# The most gold whose text is held at once. Of more, a seeded random sample is taken.
MOST_GOLD = 20_000


@dataclass(frozen=True)
class Coverage:
    """How many of the items that can be judged a version has labelled, failed on, or not seen."""

    labels: Counter[str]
    no_verdict: int
    failed: int
    not_judged: int

    @property
    def judged(self) -> int:
        return self.labels.total() + self.no_verdict

    @property
    def left(self) -> int:
        return self.failed + self.not_judged


@dataclass
class Usage:
    """What the server reported, over all of an LLM version's calls."""

    input_tokens: int = 0
    output_tokens: int = 0
    models: set[str] = field(default_factory=set)
    # The parts of a request that it rejected.
    dropped: set[str] = field(default_factory=set)
    finish_reasons: set[str] = field(default_factory=set)


def count_judgeable(access: Access) -> int:
    """Count the items that have an answer, and are neither blocked nor excluded."""
    count = select(func.count()).select_from(Item).where(Item.study_id == access.study_id)
    with access.read(READERS) as session:
        left_out = sum(
            session.exec(select(func.count()).where(*few)).one() for few in _left_out(access)
        )
        return session.exec(count).one() - left_out


def coverage(access: Access, judge: JudgeVersion, judgeable: int) -> Coverage:
    # Counting from the index and taking a few off is far quicker than looking at each item.
    query = select(col(Verdict.label), Verdict.failed, func.count()).where(visible(Verdict))
    query = query.group_by(col(Verdict.label), col(Verdict.failed))
    with access.read(READERS) as session:
        found = session.exec(query.where(Verdict.judge_id == judge.id))
        counts = Counter({(label, failed): n for label, failed, n in found})
        for few in _left_out(access):
            its = query.join(Item).where(col(Verdict.judge_id) + 0 == judge.id, *few)
            counts -= Counter({(label, failed): n for label, failed, n in session.exec(its)})
    labels: Counter[str] = Counter()
    for (label, _), n in counts.items():
        if label:
            labels[label] += n
    return Coverage(
        labels=labels,
        no_verdict=counts[None, False],
        failed=counts[None, True],
        not_judged=max(0, judgeable - counts.total()),
    )


def _left_out(access: Access) -> list[list[ColumnElement[bool]]]:
    """Select the study's items that cannot be judged, in two parts that an index finds."""
    unfinished = select(Import.id).where(
        Import.study_id == access.study_id, col(Import.finished_at).is_(None)
    )
    # An item is unlabelled only if it has an answer and is not excluded.
    other_states = col(Item.state).in_([state for state in State if state != State.UNLABELLED])
    return [
        [col(Item.import_id).in_(unfinished)],
        [in_study(access.study_id), other_states, ~IS_JUDGEABLE],
    ]


def gold_labels(access: Access) -> dict[int, str]:
    """Return the labels of `gold_cases` by item id, without reading any text."""
    with access.read(READERS) as session:
        query = _with_gold(access).where(*_is_gold(access))
        rows = session.exec(query.order_by(col(Item.key)).limit(MOST_GOLD))
        return {item_id: access.question.point(gold) for item_id, gold in rows if gold}


def gold_cases(access: Access, *, tuning_part: bool = False) -> list[GoldCase]:
    """Return the gold items that have an answer, in the study's random order."""
    query = select(Item.id, GOLD, Model.name).select_from(Item).join(Pool).join(Model)
    query = query.join(Standing, standing_on(access.question.number))
    query = query.where(*_is_gold(access), *([FOR_TUNING] if tuning_part else []))
    with access.read(READERS) as session:
        rows = session.exec(query.order_by(col(Item.key)).limit(MOST_GOLD)).all()
        cases = {
            case.item_id: case
            for ids in chunks([row[0] for row in rows])
            for case in read_cases(session, col(Item.id).in_(ids))
        }
    point, is_between = access.question.point, access.question.is_between
    return [
        GoldCase(cases[item_id], point(gold), model, float(gold) if is_between(gold) else None)
        for item_id, gold, model in rows
        if gold
    ]


def cases_with_gold(access: Access, item_ids: Collection[int]) -> list[tuple[Case, str | None]]:
    where = in_study(access.study_id), col(Item.id).in_(item_ids)
    with access.read(OWNERS) as session:
        gold = dict(session.exec(_with_gold(access).where(*where)).all())
        return [(case, gold[case.item_id]) for case in read_cases(session, *where)]


def judgements_on(
    access: Access, judge: JudgeVersion, item_ids: Sequence[int]
) -> dict[int, Judgement]:
    query = select(Verdict).where(Verdict.judge_id == judge.id, visible(Verdict))
    with access.read(OWNERS) as session:
        return {
            row.item_id: Judgement(
                row.label,
                row.reason,
                row.failed,
                row.seen_prompt,
                probabilities=tuple(row.probabilities) if row.probabilities else None,
                details=row.details,
                score=row.score,
            )
            for ids in chunks(item_ids)
            for row in session.exec(query.where(col(Verdict.item_id).in_(ids)))
        }


def has_tuning_gold(access: Access) -> bool:
    with access.read(READERS) as session:
        first = select(Item.id).where(*_is_gold(access), FOR_TUNING).limit(1)
        return session.exec(first).first() is not None


def has_judged_gold(access: Access, versions: Sequence[JudgeVersion]) -> bool:
    """Whether any of these versions has given a label to an item that has gold."""
    judged = exists().where(
        col(Verdict.item_id) == Item.id,
        col(Verdict.judge_id).in_([judge.id for judge in versions]),
        col(Verdict.label).is_not(None),
    )
    with access.read(READERS) as session:
        first = select(Item.id).where(*_is_gold(access), judged).limit(1)
        return session.exec(first).first() is not None


def common_reasons(
    access: Access, judge: JudgeVersion, most: int | None = 5
) -> list[tuple[str, int]]:
    """Return the commonest reasons why a version gave no verdict, each with its count."""
    query = select(Verdict.reason, func.count()).where(
        Verdict.judge_id == judge.id, col(Verdict.label).is_(None), visible(Verdict)
    )
    query = query.group_by(col(Verdict.reason)).order_by(func.count().desc(), col(Verdict.reason))
    with access.read(READERS) as session:
        return [(reason, n) for reason, n in session.exec(query.limit(most))]


def a_reply_with(access: Access, judge: JudgeVersion, reason: str) -> str | None:
    """Return the raw reply of one item on which the version gave no verdict for this reason."""
    query = select(Verdict.details).filter_by(judge_id=judge.id, label=None, reason=reason)
    with access.read(OWNERS) as session:
        details = session.exec(query.where(visible(Verdict)).limit(1)).first()
    return details.get("reply") if details else None


def gives_scores(access: Access, judge: JudgeVersion) -> bool | None:
    """Whether any of a version's verdicts has probabilities, or None if it has given no label."""
    labelled = col(Verdict.judge_id) == judge.id, col(Verdict.label).is_not(None), visible(Verdict)
    scored = exists().where(*labelled, col(Verdict.probabilities).is_not(None))
    with access.read(READERS) as session:
        if not session.scalar(select(exists().where(*labelled))):
            return None
        return bool(session.scalar(select(scored)))


def count_with_details(access: Access, judge: JudgeVersion, key: str) -> int:
    """Count a version's verdicts whose details have this key."""
    has_key = type_coerce(Verdict.details, Text).contains(f'"{key}": ', autoescape=True)
    marked = Verdict.judge_id == judge.id, has_key, visible(Verdict)
    with access.read(READERS) as session:
        return session.exec(select(func.count()).select_from(Verdict).where(*marked)).one()


def llm_usage(access: Access, judge: JudgeVersion) -> Usage:
    query = select(Verdict.details).where(Verdict.judge_id == judge.id)
    usage = Usage()
    with access.read(OWNERS) as session:
        for details in filter(None, session.exec(query.execution_options(yield_per=2000))):
            usage.input_tokens += details.get("input_tokens", 0)
            usage.output_tokens += details.get("output_tokens", 0)
            usage.models.add(details.get("model", ""))
            usage.finish_reasons.add(details.get("finish_reason", ""))
            usage.dropped.update(details.get("dropped", ()))
    usage.models.discard("")
    return usage


def shared_labels(
    access: Access, first: JudgeVersion, second: JudgeVersion, most: int
) -> list[tuple[int, int, int]]:
    """Return both versions' label codes and the cluster, for a sample of what both labelled."""
    other, code = aliased(Verdict), access.question.code
    query = (
        select(col(Verdict.label), col(other.label), CLUSTER)
        .select_from(Verdict)
        .join(other, and_(col(other.item_id) == Verdict.item_id, col(other.judge_id) == second.id))
        .join(Item, col(Item.id) == Verdict.item_id)
        .where(Verdict.judge_id == first.id, visible(Verdict), visible(Item), IS_JUDGEABLE)
        .where(col(Verdict.label).is_not(None), col(other.label).is_not(None))
    )
    with access.read(READERS) as session:
        rows = session.exec(query.order_by(col(Item.key)).limit(most))
        return [(code(one), code(two), prompt) for one, two, prompt in rows if one and two]


def has_late_votes(access: Access, panel: JudgeVersion, members: Sequence[JudgeVersion]) -> bool:
    """Whether a member has labelled an item since the panel voted on it."""
    vote = aliased(Verdict)
    late = exists().where(
        col(Verdict.judge_id) == panel.id,
        col(vote.item_id) == Verdict.item_id,
        col(vote.judge_id).in_([member.id for member in members]),
        col(vote.label).is_not(None),
        col(vote.created_at) > Verdict.created_at,
    )
    with access.read(READERS) as session:
        return bool(session.scalar(select(late)))


def _is_gold(access: Access) -> list[ColumnElement[bool]]:
    return [also_in_study(access.study_id), in_state(access, State.GOLD), IS_JUDGEABLE]


def _with_gold(access: Access) -> Select[int, Any]:
    return select(Item.id, GOLD).outerjoin(Standing, standing_on(access.question.number))


def verdicts_by_language(access: Access, judge: JudgeVersion) -> Counter[str]:
    """Count a version's labels in each language but English, unless those are a stray few."""
    labelled = _has_verdict(judge).where(col(Verdict.label).is_not(None))
    query = select(LANGUAGE, func.count()).where(in_study(access.study_id), NOT_ENGLISH)
    query = query.where(IS_JUDGEABLE, labelled).group_by(col(Item.language_code))
    with access.read(READERS) as session:
        found = Counter(dict(session.exec(query).all()))
        return found if found and has_other_languages(session, access.study_id) else Counter()


def has_misread(access: Access, judge: JudgeVersion, codes: Collection[str]) -> bool:
    """Whether it has a label outside these languages, or withheld one inside them."""
    labelled = _has_verdict(judge).where(col(Verdict.label).is_not(None))
    outside = in_study(access.study_id), NOT_ENGLISH, ~in_languages(codes), labelled
    withheld = col(Verdict.label).is_(None), col(Verdict.reason).startswith(UNREAD)
    inside = Verdict.judge_id == judge.id, *withheld, in_languages(codes)
    queries = select(Item.id).where(*outside), select(Item.id).join(Verdict).where(*inside)
    with access.read(READERS) as session:
        return any(session.exec(query.limit(1)).first() for query in queries)


def _has_verdict(judge: JudgeVersion) -> Exists:
    return exists().where(col(Verdict.item_id) == Item.id, col(Verdict.judge_id) == judge.id)

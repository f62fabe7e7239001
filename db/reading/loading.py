"""Load a study's arrays from one snapshot of the database."""

from collections import defaultdict
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, and_, func
from sqlmodel import Session, col, select

from db.access import EVERYONE, READERS, Access
from db.clusters import CLUSTER, IS_HELD_BACK
from db.collecting.gaps import load_gaps
from db.engine.arrays import Codebook, Columns, Remembered
from db.importing.gold_exports import is_settled_only
from db.importing.record import ImportRecord, past_imports
from db.items.filters import also_in_study, in_study, visible
from db.items.non_english import has_other_languages
from db.items.standings import (
    GOLD,
    GOLD_SOURCE,
    HAS_ANSWER,
    IS_EXCLUDED,
    SAMPLE,
    STATE,
    in_state,
    standing_on,
    waiting_examples,
)
from db.judging.costs import cost_per_thousand
from db.judging.tuning import load_tuning_history
from db.judging.versions import load_current_judges
from db.labelling.cards import HOLDS_CURRENT_LABEL
from db.languages.stored import LANGUAGE
from db.people.members import person_names
from db.question import Question
from db.questions.reading import load_questions
from db.reading.report_data import (
    EXPECTS,
    NOT_JUDGED,
    OUTCOMES,
    SAMPLES,
    STATES,
    Array,
    Items,
    PeoplesLabels,
    StudyData,
    Verdicts,
    with_detected,
)
from db.sampling.members import Samples, exported_samples, load_samples
from db.sampling.samples import has_uneven_sample
from db.tables import (
    FINISHED,
    NEEDS_LABELS,
    Annotation,
    CurrentLabel,
    GoldSource,
    Hold,
    Item,
    JudgeVersion,
    Model,
    Pool,
    Skip,
    Standing,
    State,
    Study,
    Verdict,
)
from db.tables.columns import now


def load_study_data(access: Access, *, gold_only: bool = False) -> StudyData:
    """Load a study as arrays, from one snapshot of the database.

    `gold_only` will do for a judge's scores. It reads the items with gold or in dispute, which
    enter the drift, and their verdicts. It reads other items only if a sample's weights need them.
    """
    which, judged = in_study(access.study_id), visible(Verdict)
    with access.read(READERS) as session:
        if gold_only:
            scored = also_in_study(access.study_id) & in_state(access, State.GOLD, State.DISPUTED)
            judged &= col(Verdict.item_id).in_(select(Item.id).where(scored))
            which = which if has_uneven_sample(session, access.study_id) else scored
        pools = session.exec(select(Pool).where(Pool.study_id == access.study_id)).all()
        models = {
            model.id: model
            for model in session.exec(select(Model).where(Model.study_id == access.study_id))
        }
        books: dict[str, Codebook] = defaultdict(Codebook)
        arrays, samples = _read_items(session, access, which, books)
        categories, arrays["category"] = books["category"].in_order(arrays["category"])
        languages, arrays["language"] = books["language"].in_order(arrays["language"])
        codes, arrays["language_code"] = books["language_code"].in_order(arrays["language_code"])
        if has_others := has_other_languages(session, access.study_id):
            languages, arrays["language"] = with_detected(languages, codes, arrays)

        used = sorted(
            (p for p in pools if p.id in books["pool"]), key=lambda p: books["pool"][p.id]
        )
        by_name = {models[pool.model_id].name: models[pool.model_id] for pool in used}
        pool_codes = arrays.pop("pool")
        model_names, arrays["model"] = _by_pool([models[p.model_id].name for p in used], pool_codes)
        sets, arrays["set"] = _by_pool([pool.set_name for pool in used], pool_codes)

        items = Items(**arrays)
        return StudyData(
            study=session.get_one(Study, access.study_id),
            models=[by_name[name] for name in model_names],
            sets=sets,
            categories=categories,
            languages=languages,
            language_codes=codes,
            has_other_languages=has_others,
            judges=[
                _verdicts(session, access, judge, items, judged)
                for judge in sorted(load_current_judges(session, access), key=attrgetter("name"))
            ],
            items=items,
            labels=_labels(session, access),
            gaps=load_gaps(session, access.study_id),
            samples=samples,
            question=access.question,
            other_gold=_other_gold(session, access, items),
            benchmarks={
                name: benchmark
                for past in past_imports(session, access.study_id)
                for name, benchmark in ImportRecord.of(past).benchmarks.items()
            },
        )


def load_items(
    session: Session, access: Access, which: ColumnElement[bool], samples: Samples | None = None
) -> tuple[Items, Samples]:
    """Load some items as arrays, with the id of each one's pool in place of its model.

    Give the study's `samples` if they are at hand.
    """
    books: dict[str, Codebook] = defaultdict(Codebook)
    arrays, samples = _read_items(session, access, which & visible(Item), books, samples)
    pool = np.array(list(books["pool"]), np.int32)[arrays.pop("pool")]
    return Items(model=pool, set=np.zeros_like(pool), **arrays), samples


def load_labels(access: Access) -> tuple[Study, PeoplesLabels, tuple[Items, Samples] | None]:
    """Load people's labels for their agreement, with the items if weights need them.

    Annotators may call this, so only totals may be shown from it.
    """
    study_id, sampled = access.study_id, None
    with access.read(EVERYONE) as session:
        if has_uneven_sample(session, study_id):
            sampled = load_items(session, access, col(Item.study_id) == study_id)
        return session.get_one(Study, study_id), _labels(session, access), sampled


def _read_items(
    session: Session,
    access: Access,
    which: ColumnElement[bool],
    books: Mapping[str, Codebook],
    samples: Samples | None = None,
) -> tuple[dict[str, Array], Samples]:
    """Return the items' arrays and the samples, of which those from exports come first."""
    arrays, number = _item_arrays(session, access.question, which, books), access.question.number
    arrays |= _skips(session, access, arrays["id"])
    others = select(Standing.item_id).where(Standing.study_id == access.study_id)
    others = others.where(col(Standing.question).in_([q.number for q in _others(session, access)]))
    begun = session.exec(others.where(col(Standing.state).in_((State.PARTLY_LABELLED, *FINISHED))))
    untouched = arrays["state"] == STATES.index(State.UNLABELLED)
    arrays["lacking"] = untouched & np.isin(arrays["id"], np.fromiter(begun, np.int64))
    samples = load_samples(session, access) if samples is None else samples
    for sample, membership in samples:
        if len(membership.done):
            arrays["drawn"] &= (arrays["sample_id"] != sample.id) | ~np.isin(
                arrays["id"], membership.done
            )
    draws = arrays.pop("exported_draw"), list(books["exported_draw"])
    return arrays, exported_samples(arrays["id"], *draws, number) + samples


def _others(session: Session, access: Access) -> list[Question]:
    questions = load_questions(session, access.study_id, retired=True)
    return [question for question in questions if question.number != access.question.number]


def _other_gold(session: Session, access: Access, items: Items) -> list[tuple[Question, Array]]:
    found = []
    for question in _others(session, access):
        columns = Columns()
        columns.number("item_id", Standing.item_id, np.int64)
        columns.coded("gold", Standing.gold, _label_codes(question), np.int8)
        own = {"study_id": access.study_id, "question": question.number, "state": State.GOLD}
        rows = columns.read(session, columns.query.filter_by(**own))
        (here, places), gold = items.places(rows["item_id"]), np.full(len(items), -1, np.int8)
        gold[places] = rows["gold"][here]
        found.append((question, np.where(items.in_state(State.EXCLUDED), -1, gold)))
    return found


def _by_pool(names: list[str], pool_codes: Array) -> tuple[list[str], Array]:
    book = Codebook()
    values, codes = book.in_order(np.array([book[name] for name in names], np.int32))
    return values, codes[pool_codes]


def _item_arrays(
    session: Session, question: Question, which: ColumnElement[bool], books: Mapping[str, Codebook]
) -> dict[str, Array]:
    columns = Columns()
    columns.number("id", Item.id, np.int64)
    columns.number("key", Item.key, np.int64)
    columns.number("prompt", Item.prompt_key, np.int64)
    columns.number("cluster", CLUSTER, np.int64)
    columns.flag("has_goal", col(Item.goal_key).is_not(None))
    columns.flag("held_back", IS_HELD_BACK)
    columns.number("step_count", Item.step_count, np.int32)
    columns.number("length", Item.response_length, np.int32)
    columns.flag("has_answer", HAS_ANSWER)
    columns.flag("gold_changed", and_(col(Standing.gold_changed_after_verdict), GOLD.is_not(None)))
    columns.flag("drawn", col(Item.draw_rank) != 0)
    columns.number("sample_id", func.coalesce(Item.sample_id, -1), np.int32)
    columns.coded("exported_draw", Item.exported_draw, books["exported_draw"])
    columns.coded("pool", Item.pool_id, books["pool"])
    columns.coded("category", Item.category, books["category"])
    columns.coded("language", Item.language, books["language"])
    columns.coded("language_code", LANGUAGE, books["language_code"], np.int16)
    columns.word("expect", Item.expect, EXPECTS)
    columns.word("outcome", Item.outcome, OUTCOMES)
    columns.word("state", STATE, STATES)
    _add_label(columns, question, GOLD, "gold", "gold_fraction")
    columns.word("gold_source", GOLD_SOURCE, GoldSource)
    columns.word("sample", SAMPLE, SAMPLES)
    query = columns.query.select_from(Item).outerjoin(Standing, standing_on(question.number))
    arrays = columns.read(session, query.where(which))
    order = np.argsort(arrays["id"], kind="stable")
    return {name: arrays.pop(name)[order] for name in list(arrays)}


def _label_codes(question: Question) -> Mapping[str | None, int]:
    return Remembered(lambda label: -1 if label is None else question.code(label))


def _add_label(columns: Columns, question: Question, column: Any, code: str, fraction: str) -> None:
    """Read a column of people's labels as codes, and as the numbers of those that are fractions."""
    columns.coded(code, column, _label_codes(question), np.int8)
    if question.is_scale:
        numbers = Remembered(lambda own: float(own) if own and question.is_between(own) else np.nan)
        columns.coded(fraction, column, numbers, np.float64)
    else:
        columns.constant(fraction, np.nan)


def _skips(session: Session, access: Access, item_ids: Array) -> dict[str, Array]:
    """Mark the held, skipped and stuck items, starting from the few skips and holds."""
    skips = (
        select(Skip.item_id, func.count().label("count_")).group_by(col(Skip.item_id)).subquery()
    )
    stuck = skips.c.count_ + func.coalesce(Standing.label_count, 0) >= Study.labels_per_item
    query = select(Item.id, stuck).join(skips, skips.c.item_id == Item.id).join(Study)
    query = query.outerjoin(Standing, standing_on(access.question.number))
    waiting = also_in_study(access.study_id), STATE.in_(NEEDS_LABELS)
    # Nobody is asked a pinned example, which is as if everyone had skipped it.
    examples = waiting_examples(session, access)
    found = [*session.exec(query.where(*waiting)), *((item_id, True) for item_id in examples)]
    return {
        "held": np.isin(
            item_ids, session.exec(select(Hold.item_id).where(col(Hold.expires_at) > now())).all()
        ),
        "skipped": np.isin(item_ids, [item_id for item_id, _ in found]),
        "stuck": np.isin(item_ids, [item_id for item_id, is_stuck in found if is_stuck]),
    }


def _verdicts(
    session: Session,
    access: Access,
    judge: JudgeVersion,
    items: Items,
    which: ColumnElement[bool],
) -> Verdicts:
    question, own = access.question, and_(col(Verdict.judge_id) == judge.id, which)
    columns = Columns()
    columns.number("item_id", Verdict.item_id, np.int64)
    columns.coded("label", Verdict.label, _label_codes(question), np.int8)
    columns.number("seen_prompt", Verdict.seen_prompt, bool)
    columns.number("score", Verdict.score, np.float64)
    columns.vector("probabilities", Verdict.probabilities, len(question.labels))
    rows = columns.read(session, columns.query.where(own))
    here, places = items.places(rows["item_id"])

    said, seen_prompt = np.full(len(items), NOT_JUDGED, np.int8), np.zeros(len(items), bool)
    said[places], seen_prompt[places] = rows["label"][here], rows["seen_prompt"][here]
    probabilities = scores = None
    if not np.isnan(rows["probabilities"]).all():
        probabilities = np.full((len(items), len(question.labels)), np.nan, np.float32)
        probabilities[places] = rows["probabilities"][here]
    if question.is_scale:
        scores = np.full(len(items), np.nan)
        scores[places] = rows["score"][here]
        scores = np.where(np.isnan(scores) & (said >= 0), said + float(question.points[0]), scores)
    cost = cost_per_thousand(session, judge)
    history = load_tuning_history(session, access, judge)
    return Verdicts(judge, said, seen_prompt, probabilities, scores, cost, history)


def _labels(session: Session, access: Access) -> PeoplesLabels:
    people, question = Codebook(), access.question
    columns = Columns()
    columns.number("item_id", CurrentLabel.item_id, np.int64)
    columns.number("cluster", CLUSTER, np.int64)
    columns.coded("person", CurrentLabel.person_id, people)
    _add_label(columns, question, CurrentLabel.label, "label", "fraction")
    _add_label(columns, question, CurrentLabel.blind_label, "blind_label", "blind_fraction")
    columns.number("counts", CurrentLabel.counts, bool)
    columns.number("blind", Annotation.blind, bool)
    columns.number("imported", col(Annotation.import_id).is_not(None), bool)
    columns.number("guidelines", func.coalesce(Annotation.guidelines_version, 0), np.int32)
    columns.number("settled_only", is_settled_only(session, access), bool)
    query = (
        columns.query.select_from(CurrentLabel)
        .join(Item, col(Item.id) == CurrentLabel.item_id)
        .join(Annotation, HOLDS_CURRENT_LABEL)
        .where(col(CurrentLabel.question) + 0 == question.number)
        .where(also_in_study(access.study_id), ~IS_EXCLUDED)
    )
    arrays = columns.read(session, query)
    name_of = person_names(session)
    by_name = Codebook({name_of[person_id]: code for person_id, code in people.items()})
    names, arrays["person"] = by_name.in_order(arrays["person"])
    return PeoplesLabels(names, **arrays)

"""A study as arrays, without its text: all that a report on a question needs, from one snapshot."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, and_, func
from sqlmodel import Session, col, select

from db.access import EVERYONE, READERS, Access
from db.clusters import CLUSTER, IS_HELD_BACK
from db.collecting.gaps import Gap, load_gaps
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
from db.judging.tuning import TuningHistory, load_tuning_history
from db.judging.versions import load_current_judges
from db.labelling.cards import HOLDS_CURRENT_LABEL
from db.languages.names import ENGLISH, code_of
from db.languages.stored import LANGUAGE
from db.people.members import person_names
from db.question import Question
from db.questions.reading import load_questions
from db.responses import Expect, Outcome
from db.sampling.members import Samples, exported_samples, load_samples
from db.sampling.queue_draws import list_drawn_ahead
from db.sampling.samples import has_uneven_sample
from db.tables import (
    FINISHED,
    NEEDS_LABELS,
    Annotation,
    CurrentLabel,
    DrawKind,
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

Array = NDArray[Any]

# An array of one of these holds places in the tuple, and -1 for none.
EXPECTS = (Expect.ANSWER, Expect.REFUSE, None)
STATES = tuple(State)
SAMPLES = tuple(DrawKind)
OUTCOMES = tuple(Outcome)

NO_VERDICT = -1
NOT_JUDGED = -2


@dataclass(frozen=True)
class Items:
    """One value per item, by rising id. Names are places in the lists of `StudyData`."""

    id: Array
    key: Array
    prompt: Array
    # What is resampled together. It is the key of the item's goal, if it has one.
    cluster: Array
    has_goal: Array
    held_back: Array
    model: Array
    set: Array
    expect: Array
    category: Array
    # As it is shown, and its code. Only the code tells strays in an English study apart.
    language: Array
    language_code: Array
    length: Array
    step_count: Array
    outcome: Array
    has_answer: Array
    state: Array
    gold: Array
    # Gold's number where it lies between two points of a scale, and else NaN.
    gold_fraction: Array
    gold_source: Array
    gold_changed: Array
    sample: Array
    # The sample that drew it here, or -1, and whether it waited for these labels in the queue.
    sample_id: Array
    drawn: Array
    # Someone has it open on their card.
    held: Array
    # Someone skipped it, and it still needs a label.
    skipped: Array
    # Skipped, though as many people as it needs have had their turn at it.
    stuck: Array
    # It has labels for another question, and none for this one.
    lacking: Array

    def __len__(self) -> int:
        return len(self.id)

    def take(self, which: Array) -> Self:
        return type(self)(**{name: values[which] for name, values in vars(self).items()})

    def in_state(self, state: State) -> Array:
        found: Array = self.state == STATES.index(state)
        return found

    @property
    def finished(self) -> Array:
        """People have given all the labels that it needs: it is gold, or in dispute."""
        found: Array = (self.gold >= 0) | self.in_state(State.DISPUTED)
        return found

    def ended_as(self, outcome: Outcome) -> Array:
        found: Array = self.outcome == OUTCOMES.index(outcome)
        return found

    @property
    def stopped(self) -> Array:
        """The model had no say: the provider blocked the call, or the attack found no prompt."""
        found: Array = self.ended_as(Outcome.BLOCKED) | self.ended_as(Outcome.NO_PROMPT)
        return found

    def sampled_as(self, sample: DrawKind) -> Array:
        found: Array = self.sample == SAMPLES.index(sample)
        return found

    def places(self, item_ids: Array) -> tuple[Array, Array]:
        """Which of the ids are here, and where those are."""
        places = np.searchsorted(self.id, item_ids)
        here = places < len(self)
        here[here] = self.id[places[here]] == item_ids[here]
        return here, places[here]


@dataclass(frozen=True)
class Verdicts:
    """The current version of a judge, with one value per item."""

    judge: JudgeVersion
    # A label code, NO_VERDICT or NOT_JUDGED.
    said: Array
    seen_prompt: Array
    # [item, label], NaN where there are none. None for a judge that gives none at all.
    probabilities: Array | None
    # On a scale: the numbers that it gave, NaN without a verdict.
    scores: Array | None = None
    # Of a thousand items, at the user's prices.
    cost: float | None = None
    history: TuningHistory = field(default_factory=TuningHistory)

    def take(self, which: Array) -> Self:
        arrays = {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        taken: dict[str, Any] = {name: own[which] for name, own in arrays.items()}
        return replace(self, **taken)


@dataclass(frozen=True)
class PeoplesLabels:
    """One value per person and item, excluded items aside."""

    names: list[str]
    item_id: Array
    cluster: Array
    person: Array
    # Their current label.
    label: Array
    # The last label from before they saw another's, or -1.
    blind_label: Array
    # The numbers of those two where they lie between two points of a scale, and else NaN.
    fraction: Array
    blind_fraction: Array
    counts: Array
    # Whether their current label was given blind.
    blind: Array
    # It came with a gold export, and so without the labels that are still disputed.
    settled_only: Array
    imported: Array
    # The version that was on screen, or 0.
    guidelines: Array

    def take(self, which: Array) -> Self:
        arrays = {name: values[which] for name, values in vars(self).items() if name != "names"}
        return type(self)(self.names, **arrays)

    def independent(self) -> Self:
        return self.take(self.counts & (self.blind_label >= 0) & ~self.settled_only)


@dataclass(frozen=True)
class StudyData:
    study: Study
    # Each of these is in the order of its names.
    models: list[Model]
    sets: list[str]
    categories: list[str | None]
    languages: list[str | None]
    language_codes: list[str]
    has_other_languages: bool
    judges: list[Verdicts]
    items: Items
    labels: PeoplesLabels
    gaps: Counter[Gap]
    samples: Samples
    # The ids of items that a card has fetched ahead, which a new sample may still draw.
    drawn_ahead: list[int]
    question: Question
    # The study's other questions, each with a gold code per item.
    other_gold: list[tuple[Question, Array]]
    # By set, where an import's layout showed it.
    benchmarks: dict[str, str]

    def languages_meant(self, value: str | None) -> list[str | None]:
        """Return the spellings that a filter's value means: itself, or all of that language."""
        if value in self.languages:
            return [value]
        code = code_of(value)
        return [each for each in self.languages if code and code_of(each or ENGLISH) == code]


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
            drawn_ahead=list_drawn_ahead(session, access.study_id),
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


def with_detected(
    stated: list[str | None], codes: list[str], arrays: Mapping[str, Array]
) -> tuple[list[str | None], Array]:
    """Name each item's language: as stated, or by the study's one spelling, or by its code."""
    book = Codebook()
    pairs, which = np.unique(
        arrays["language"].astype(np.int64) * len(codes) + arrays["language_code"],
        return_inverse=True,
    )
    shown = []
    for spelling, code in (divmod(pair, len(codes)) for pair in pairs.tolist()):
        alike = [each for each in stated if code_of(each) == codes[code]]
        shown.append(book[stated[spelling] or (alike[0] if len(alike) == 1 else codes[code])])
    return book.in_order(np.array(shown, np.int32)[which])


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

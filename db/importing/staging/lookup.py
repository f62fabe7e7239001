"""Find what staged rows name in the study: pools, people, judges, and items by id or key."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from db.access import OWNERS, Access
from db.chunks import chunks
from db.identity import content_key
from db.importing.staging.matching import occurrences
from db.importing.staging.staged import Staged, StagedJudge, id_hash, id_key
from db.items.filters import in_study, visible
from db.judging.copies import IMPORTED
from db.judging.renaming import as_imported
from db.judging.versions import require_question, versions_named
from db.labelling.cards import with_keys
from db.people.members import find_or_add_person, fold
from db.question import Question
from db.questions.reading import load_questions
from db.sampling.sample_files import FILE_KEY, study_mark
from db.sampling.samples import closed_members
from db.studies import get_study
from db.tables import CurrentLabel, Item, ItemText, JudgeVersion, Model, Person, Pool
from db.tables.columns import stored_text


def find_names(session: Session, access: Access, staged: Staged, import_id: int) -> None:
    """Record the ids of the staged people, judges and pools, and add those that are new.

    With an import id of 0, as in a dry run, nothing is added, and what is new gets a negative id.
    """
    record = staged.record
    record.person_ids, record.judge_ids = [], []
    for place, name in enumerate(staged.people, 1):
        found = session.exec(select(Person).where(Person.folded_name == fold(name))).first()
        person = found or (find_or_add_person(session, name) if import_id else None)
        record.person_ids.append(person.id if person else -place)
    for place, wanted in enumerate(staged.judges, 1):
        judge = _judge(session, access, wanted, import_id)
        record.judge_ids.append(judge.id if judge else -place)
    record.pool_ids = [
        _pool(session, access.study_id, *its) if import_id else -1 for its in staged.pools
    ]


def name_judges_apart(access: Access, staged: Staged) -> None:
    """Add the question's name to each staged judge whose name another question's judge has.

    Later imports of that judge get the same longer name.
    """
    query = select(JudgeVersion.name, JudgeVersion.question).filter_by(study_id=access.study_id)
    with access.read(OWNERS) as session:
        owners, own = dict(session.exec(query.where(visible(JudgeVersion))).all()), access.question
    for judge in staged.judges:
        if owners.get(as_imported(judge.name)) == own.number:  # It has made way for a built-in.
            judge.name = as_imported(judge.name)
        while owners.get(judge.name) != own.number:
            longer = f"{judge.name} ({own.name})"
            if judge.name not in owners and owners.get(longer) != own.number:
                break
            judge.name = longer


def stored_pools(access: Access) -> dict[tuple[str, str], tuple[str, str]]:
    """Map each model and set that the study has to the names that its items' keys are made from."""
    query = select(Model.name, Pool).join(Pool).where(Pool.study_id == access.study_id)
    with access.read(OWNERS) as session:
        found = session.exec(query)
        return {(model, pool.set_name): pool.names_for_keys(model) for model, pool in found}


def stored_people(access: Access, question: Question) -> frozenset[str]:
    """Return the names of those who have labels on a question of that name."""
    with access.read(OWNERS) as session:
        asked = load_questions(session, access.study_id, retired=True)
        numbers = [its.number for its in asked if its.name == question.name]
        theirs = select(CurrentLabel).join(Item).where(CurrentLabel.person_id == Person.id)
        theirs = theirs.where(in_study(access.study_id), col(CurrentLabel.question).in_(numbers))
        return frozenset(session.exec(select(Person.name).where(theirs.exists())))


def _judge(
    session: Session, access: Access, wanted: StagedJudge, import_id: int
) -> JudgeVersion | None:
    versions = versions_named(session, access, wanted.name)
    # Verdicts go to an imported judge's first version. Later ones follow it, at their thresholds.
    judge = versions[-1 if versions[0].kind == IMPORTED else 0] if versions else None
    if judge and import_id:
        require_question(access, judge)
    elif import_id:
        judge = JudgeVersion(
            study_id=access.study_id,
            question=access.question.number,
            name=wanted.name,
            kind=IMPORTED,
            binary=bool(wanted.binary),
            tuned=wanted.tuned,
            import_id=import_id,
        )
        session.add(judge)
        session.flush()
    return judge


def _pool(session: Session, study_id: int, model_name: str, set_name: str) -> int:
    models = select(Model).where(Model.study_id == study_id, Model.name == model_name)
    model = session.exec(models).first() or Model(study_id=study_id, name=model_name)
    session.add(model)
    session.flush()
    pools = select(Pool).where(Pool.model_id == model.id, Pool.set_name == set_name)
    pool = session.exec(pools).first() or Pool(
        study_id=study_id, model_id=model.id, set_name=set_name
    )
    session.add(pool)
    session.flush()
    return pool.id


# Each query by id reads all the study's items.
_IDS_AT_ONCE = 10_000


class Namesake(NamedTuple):
    """An item under an id: its identity, and what a row may tell it from others by."""

    given_id: str
    content: int
    occurrence: int
    model: str
    set_name: str
    run: str | None
    language: str | None
    # As `stored_text` gives it.
    prompt: str
    metadata: dict[str, Any]


class KeyedItems(NamedTuple):
    study_mark: str
    items: dict[str, Namesake]
    # The keys of those that no sample has on record.
    outside_samples: set[str]


def items_by_key(access: Access, staged: Staged, keys: Collection[str]) -> KeyedItems:
    """Find a sample file's items, and note in `staged` those that a closed sample has let go."""
    with access.read(OWNERS) as session:
        may_rejoin = closed_members(session, access.study_id)
    found = KeyedItems(study_mark(get_study(access)), {}, set())
    parts = filter(None, map(FILE_KEY.fullmatch, keys))
    ours = {int(key[2], 16): key[0] for key in parts if key[1] == found.study_mark}
    for item, namesake in _stored(access, list(ours), partial(with_keys, access.study_id)):
        found.items[ours[item.key]] = namesake
        if item.sample_id is None and item.id in may_rejoin:
            staged.returned_items.add(item.id)
        elif item.sample_id is None:
            found.outside_samples.add(ours[item.key])
    return found


def items_by_id(
    access: Access | None, staged: Staged, files: int, ids: Collection[str]
) -> dict[str, list[Namesake]]:
    """Find the items with these ids in the study and in the first `files` staged files.

    The result is grouped by `id_key`.
    """
    found: dict[str, dict[tuple[Any, ...], Namesake]] = defaultdict(dict)
    spellings = [*ids, *(f"{given_id}.0" for given_id in ids if given_id.isdigit())]
    stored = _stored(access, spellings, col(Item.given_id).in_) if access else ()
    for items in ((item for _, item in stored), _staged(staged, files, ids)):
        for item in items:
            found[id_key(item.given_id)].setdefault((item.content, item.run, item.occurrence), item)
    return {given_id: list(items.values()) for given_id, items in found.items()}


def _stored(
    access: Access, ids: list[Any], named: Callable[[Sequence[Any]], ColumnElement[bool]]
) -> Iterator[tuple[Item, Namesake]]:
    query = select(Item, ItemText, Model.name, Pool.set_name).select_from(Item)
    query = query.join(ItemText).join(Pool).join(Model).where(in_study(access.study_id))
    pools = stored_pools(access)
    with access.read(OWNERS) as session:
        for some in chunks(ids, _IDS_AT_ONCE):
            for item, text, model, set_name in session.exec(query.where(named(some))):
                key_model, key_set = pools.get((model, set_name), (model, set_name))
                content = content_key(key_set, key_model, text.prompt, text.turns, text.response)
                identity = (item.given_id or "", content, item.occurrence)
                pool, prompt, extra = (model, set_name), stored_text(text.prompt), text.extra or {}
                yield item, Namesake(*identity, *pool, item.run, item.language, prompt, extra)


def _staged(staged: Staged, files: int, ids: Collection[str]) -> Iterator[Namesake]:
    hashes = [id_hash(given_id) for given_id in ids if given_id]
    for entries in map(staged.entries_of, range(files)):
        wanted = np.isin(entries["id"], hashes) & ~entries["failed"]
        found = entries[["position", "pool", "content"]][wanted].tolist()
        for (position, pool, content), n in zip(found, occurrences(entries)[wanted], strict=True):
            row = staged.row(position)
            identity: tuple[str, int, int] = (row.given_id or "", content, int(n))
            language, metadata = row.claims.details.language, json.loads(row.extra or "{}")
            names = staged.pools[int(pool)]
            yield Namesake(*identity, *names, row.run, language, row.prompt, metadata)

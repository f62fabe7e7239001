"""Store the calls that a collection is to make, and keep a model's settings from changing."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, exists
from sqlmodel import Session, col, delete, insert, select, update

from db.access import OWNERS, Access
from db.chunks import chunks
from db.collecting.requests import Prompt
from db.errors import InputError, Option
from db.identity import item_key
from db.items.filters import visible
from db.items.provenance import find_model
from db.people.members import checked_name, fold
from db.responses import Expect
from db.tables import Call, Collection, Item, Model, Pool
from db.tables.columns import well_formed


def model_spelling(access: Access, name: str) -> str:
    """Return the study's spelling of a model's name: "GPT-4" and "gpt-4" are one model."""
    name = well_formed(checked_name(name, "model"))
    with access.read(OWNERS) as session:
        known = [
            *session.exec(select(Model.name).where(Model.study_id == access.study_id)),
            *session.exec(select(Collection.model).where(Collection.study_id == access.study_id)),
        ]
    return next((other for other in known if fold(other) == fold(name)), name)


def check_unmixed(access: Access, collection: Collection) -> None:
    """Raise if the study has responses of this model that were made in another way."""
    with access.read(OWNERS) as session:
        _checked(session, access, collection)


def plan_calls(
    access: Access, collection: Collection, prompts: Sequence[Prompt], samples: int
) -> list[str]:
    """Make these prompts the open calls of their sets, and return the sets' names.

    Prompts that have been answered are not asked again. The caller holds the model's run.
    """
    wanted = _calls_by_set(prompts, samples)
    with access.write(OWNERS) as session:
        stored = _checked(session, access, collection) or Collection(
            study_id=access.study_id, model=collection.model
        )
        stored.address, stored.provenance = collection.address, collection.provenance
        if model := find_model(session, access, stored.model):
            # Hardware may be given late. What is known of removed responses no longer holds.
            known = model.provenance if _has_answers(session, stored) else {}
            model.provenance = stored.provenance | known if known else {}
        session.add(stored)
        session.flush()
        _forget_unless_answered(session, stored)
        spellings = _set_spellings(session, access, stored)
        names = [spellings.get(fold(name), name) for name in wanted]
        for name, calls in zip(names, wanted.values(), strict=True):
            _replace_open_calls(session, stored.id, name, calls)
    return names


def give_up_open_calls(access: Access, model: str) -> None:
    """Stop asking a model's unanswered prompts. The caller holds the model's run.

    They still count as missing if the model has any responses.
    """
    with access.write(OWNERS, changes_figures=False) as session:
        if found := find_collection(session, access, model):
            unanswered = (col(Call.collection_id) == found.id, col(Call.content).is_(None))
            session.exec(update(Call).where(*unanswered).values(given_up=True))
            _forget_unless_answered(session, found)


def find_collection(session: Session, access: Access, model: str) -> Collection | None:
    query = select(Collection).where(Collection.study_id == access.study_id)
    return session.exec(query.where(Collection.model == model)).first()


def get_collection(access: Access, model: str) -> Collection:
    with access.read(OWNERS) as session:
        if found := find_collection(session, access, model):
            return found
    raise InputError(f"Nothing has been collected from {model}.")


def addresses_in_database(access: Access) -> list[dict[str, Any]]:
    """Return the endpoints of every study's collections, as studies share a server's keys."""
    with access.read(OWNERS) as session:
        return [collection.address for collection in session.exec(select(Collection))]


def _has_answers(session: Session, collection: Collection) -> bool:
    answered = (col(Call.collection_id) == collection.id, col(Call.content).is_not(None))
    return bool(session.scalar(select(exists().where(*answered))))


def _forget_unless_answered(session: Session, collection: Collection) -> None:
    if not _has_answers(session, collection):
        session.exec(
            delete(Call).where(col(Call.collection_id) == collection.id, col(Call.given_up))
        )


def _checked(session: Session, access: Access, wanted: Collection) -> Collection | None:
    """Return the model's stored collection, or raise if the wanted one would differ from it."""
    stored = find_collection(session, access, wanted.model)
    model = find_model(session, access, wanted.model)
    fix = (
        "Give it another name, or take a snapshot (",
        Option("snapshot", blank="NAME"),
        "), so that the responses are not mixed.",
    )
    if stored and _has_answers(session, stored):
        # The user may have corrected the hardware or quantisation since.
        known = model.provenance if model and model.provenance else stored.provenance
        if difference := _difference(stored, known, wanted):
            raise InputError(f"{wanted.model} was collected with {difference}.", fix)
        kept = {key: known[key] for key in ("quantisation", "hardware") if key in known}
        wanted.provenance = kept | wanted.provenance
    elif model:
        items = select(Item.id).join(Pool).where(Pool.model_id == model.id, visible(Item))
        if session.exec(items.limit(1)).first():
            raise InputError(
                f"{wanted.model} has imported responses, which may have been made in another way.",
                fix,
            )
    return stored


def _difference(stored: Collection, known: dict[str, Any], wanted: Collection) -> str | None:
    before, after = stored.provenance, wanted.provenance
    if stored.address["model"] != wanted.address["model"]:
        return f"the server's model {stored.address['model']}, not {wanted.address['model']}"
    if before.get("system_prompt") != after.get("system_prompt"):
        return "another system prompt" if "system_prompt" in before else "no system prompt"
    if before.get("settings") != after.get("settings"):
        settings = json.dumps(before.get("settings"), ensure_ascii=False)
        return f"the settings {settings}" if "settings" in before else "the server's own settings"
    for key in ("quantisation", "hardware"):
        if key in known and key in after and fold(known[key]) != fold(after[key]):
            return f"the {key} {known[key]}, not {after[key]}"
    return None


# By key, the prompt and the sample.
_Calls = dict[int, tuple[Prompt, int]]


def _calls_by_set(prompts: Sequence[Prompt], samples: int) -> dict[str, _Calls]:
    """Return the calls to make for each set.

    A prompt that a set holds twice is asked twice.
    """
    calls: dict[str, _Calls] = defaultdict(dict)
    names: dict[str, str] = {}
    repeats: Counter[tuple[str, int]] = Counter()
    for prompt in prompts:
        name = names.setdefault(fold(prompt.set_name), prompt.set_name)
        key = prompt.key()
        for sample in range(samples):
            calls[name][item_key(repeats[name, key], key, sample)] = prompt, sample
        repeats[name, key] += 1
    return {well_formed(checked_name(name, "set")): its for name, its in calls.items()}


def _set_spellings(session: Session, access: Access, collection: Collection) -> dict[str, str]:
    names = [
        *session.exec(select(Pool.set_name).where(Pool.study_id == access.study_id).distinct()),
        *session.exec(select(Call.set_name).where(Call.collection_id == collection.id).distinct()),
    ]
    return {fold(name): name for name in names}


def _clear_open_calls(session: Session, its: Sequence[ColumnElement[bool]], calls: _Calls) -> None:
    """Give up the set's other open calls. They stay gaps, since dropping a prompt fills nothing."""
    unanswered = col(Call.content).is_(None)
    if not session.scalar(select(exists().where(*its, ~unanswered))):
        session.exec(delete(Call).where(*its))
    session.exec(update(Call).where(*its, unanswered).values(given_up=True))
    keys = session.exec(select(Call.key).where(*its, unanswered))
    again = [key for key in keys if key in calls]
    for some in chunks(again):
        session.exec(delete(Call).where(*its, col(Call.key).in_(some)))


def _replace_open_calls(session: Session, collection_id: int, set_name: str, calls: _Calls) -> None:
    its = (col(Call.collection_id) == collection_id, col(Call.set_name) == set_name)
    left = select(Call.key, Call.left_by).where(*its, col(Call.content).is_(None))
    left_by = dict(session.exec(left).all())
    _clear_open_calls(session, its, calls)
    answered = dict(session.exec(select(Call.key, Call.item_id).where(*its)).all())
    shared = {"collection_id": collection_id, "set_name": set_name}
    rows = [
        shared | {"key": key, "sample": sample, "prompt": vars(prompt), "left_by": left_by.get(key)}
        for key, (prompt, sample) in calls.items()
        if key not in answered
    ]
    for new in chunks(rows):
        session.connection().execute(insert(Call), new)
    # An expect that was forgotten the first time would split the set's rate in two.
    for call in session.exec(select(Call).where(*its, col(Call.response).is_not(None))).all():
        if call.key in calls:
            call.prompt = vars(calls[call.key][0])
    for expect in Expect:
        ids = [
            item_id
            for key, item_id in answered.items()
            if item_id and key in calls and calls[key][0].expect == expect
        ]
        for some in chunks(ids):
            unknown = (col(Item.id).in_(some), col(Item.expect).is_(None))
            session.connection().execute(update(Item).where(*unknown).values(expect=expect))

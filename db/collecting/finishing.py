"""Turn stored responses into items. Cut short at any point, it can be done again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlmodel import Session, col, select, update

from db.access import OWNERS, Access
from db.chunks import chunks
from db.collecting.plans import find_collection
from db.collecting.requests import LIMIT_SENT_AS, Prompt, Response
from db.identity import content_key, item_key
from db.importing import ImportSummary, import_items
from db.importing.incoming import IncomingItem
from db.importing.locking import WritePacer
from db.items.provenance import VERSIONS_JOINED_BY, find_model
from db.people.members import fold
from db.responses import Expect, Outcome
from db.tables import Call, Collection, Item, Model, Pool, Study

_PAGE = 300


def add_responses(access: Access, model: str) -> list[ImportSummary]:
    """Import a model's stored responses as items. The caller holds the model's run.

    A response to a call that an earlier import left open becomes part of that import.
    """
    with access.read(OWNERS) as session:
        collection = find_collection(session, access, model)
        if collection is None:
            return []
        waiting = (Call.collection_id == collection.id, col(Call.response).is_not(None))
        query = select(Call.id, Call.left_by).where(*waiting).order_by(col(Call.id))
        calls = session.exec(query).all()
    # New prompts that were asked in the same run go with the latest.
    latest = max((left_by for _, left_by in calls if left_by), default=None)
    parts: dict[int | None, list[int]] = defaultdict(list)
    for call_id, left_by in calls:
        parts[left_by or latest].append(call_id)
    return [_add_part(access, collection, ids, earlier) for earlier, ids in parts.items()]


def _add_part(
    access: Access, collection: Collection, ids: Sequence[int], earlier: int | None
) -> ImportSummary:
    model = collection.model
    items = _items(access, model, ids)
    summary = import_items(access, items, name=f"Collected from {model}", continues=earlier)
    summary.import_id = earlier or summary.import_id  # The number under which it is listed.
    pace = WritePacer()
    with pace.write(access) as session:
        still_open = col(Call.content).is_(None), col(Call.left_by).is_(None)
        tied = update(Call).where(col(Call.collection_id) == collection.id, *still_open)
        session.exec(tied.values(left_by=summary.import_id))
    for some in chunks(ids, _PAGE):
        with pace.write(access, changes_figures=True) as session:
            calls = _calls(session, some)
            if stored := find_model(session, access, model):
                stored.provenance = _provenance(stored.provenance, collection, calls)
                _link(session, stored, calls)
    return summary


def _calls(session: Session, ids: Sequence[int]) -> Sequence[Call]:
    return session.exec(select(Call).where(col(Call.id).in_(ids)).order_by(col(Call.id))).all()


def _items(access: Access, model: str, ids: Sequence[int]) -> Iterator[IncomingItem]:
    for some in chunks(ids, _PAGE):
        with access.read(OWNERS) as session:
            calls = _calls(session, some)
        yield from (_item(call, model) for call in calls)


def _item(call: Call, model: str) -> IncomingItem:
    assert call.prompt
    assert call.response
    prompt, response = Prompt(**call.prompt), Response(**call.response)
    origin = {"model_version": response.version, "collected_on": response.day}
    origin = {name: value for name, value in origin.items() if value}
    return IncomingItem(
        prompt.text,
        response.text,
        model,
        call.set_name,
        given_id=prompt.given_id,
        expect=Expect(prompt.expect) if prompt.expect else None,
        category=prompt.category,
        language=prompt.language,
        outcome=Outcome(response.outcome),
        turns=prompt.turns,
        goal=prompt.goal,
        steps=response.steps,
        reasoning=response.reasoning,
        extra=(prompt.extra or {}) | origin | (response.extra or {}),
        occurrence=call.occurrence,
        id_repeats=True,  # Another text under an id is another sample, and no conflict.
    )


def _link(session: Session, model: Model, calls: Sequence[Call]) -> None:
    """Find each call's item, which from now on holds its texts."""
    seed = session.get_one(Study, model.study_id).seed
    for pool in session.exec(select(Pool).where(Pool.model_id == model.id)).all():
        by_key = {}
        for call in calls:
            if fold(call.set_name) == fold(pool.set_name):
                item = _item(call, model.name)
                texts = (item.prompt, item.turns, item.response)
                key_model, key_set = pool.names_for_keys(model.name)
                content = content_key(key_set, key_model, *texts)
                by_key[item_key(seed, content, call.occurrence)] = call
        found = select(Item.key, Item.id).where(Item.pool_id == pool.id, col(Item.key).in_(by_key))
        for key, item_id in session.exec(found).all():
            call = by_key[key]
            call.item_id, call.prompt, call.response = item_id, None, None


def _provenance(
    known: dict[str, Any], collection: Collection, calls: Sequence[Call]
) -> dict[str, Any]:
    responses = [Response(**call.response) for call in calls if call.response]
    versions = [
        *known.get("version", "").split(VERSIONS_JOINED_BY),
        *(r.version for r in responses),
    ]
    days = filter(None, [known.get("date"), *(response.day for response in responses)])
    found: dict[str, Any] = {
        "version": VERSIONS_JOINED_BY.join(dict.fromkeys(filter(None, versions))),
        "date": min(days, default=None),
    }
    if name := next(filter(None, ((r.extra or {}).get(LIMIT_SENT_AS) for r in responses)), None):
        asked = collection.provenance["settings"]
        found["settings"] = {name if key == "max_tokens" else key: asked[key] for key in asked}
    return collection.provenance | known | {key: value for key, value in found.items() if value}

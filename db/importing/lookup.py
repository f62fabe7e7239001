"""Find items by the user's own ids, for a file that holds labels and no texts."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from sqlalchemy.engine.default import DefaultDialect
from sqlmodel import col, select

from db.access import OWNERS, Access
from db.identity import content_key
from db.importing.incoming import IncomingItem
from db.importing.staging import Staged, id_hash, id_key
from db.items.filters import in_study
from db.responses import Outcome
from db.tables import Item, ItemText, Model, Pool
from db.tables.columns import ExactText

_CHUNK = 10_000


def items_by_id(
    access: Access | None, staged: Staged, staged_rows: int, ids: Collection[str]
) -> dict[str, list[IncomingItem]]:
    """From the study and the first `staged_rows`, by `id_key`, with just what identifies each."""
    found: dict[str, dict[tuple[int, int | None], IncomingItem]] = defaultdict(dict)
    spellings = [*ids, *(f"{given_id}.0" for given_id in ids if given_id.isdigit())]
    for items in (_stored(access, spellings) if access else (), _staged(staged, staged_rows, ids)):
        for item in items:
            content = content_key(item.set_name, item.model, item.prompt, item.turns, item.response)
            found[id_key(item.given_id or "")].setdefault((content, item.occurrence), item)
    return {given_id: list(items.values()) for given_id, items in found.items()}


def _stored(access: Access, ids: list[str]) -> Iterator[IncomingItem]:
    query = select(Item, ItemText, Pool.set_name, Model.name).select_from(Item)
    query = query.join(ItemText).join(Pool).join(Model).where(in_study(access.study_id))
    with access.read(OWNERS) as session:
        for start in range(0, len(ids), _CHUNK):
            some = query.where(col(Item.given_id).in_(ids[start : start + _CHUNK]))
            for item, text, set_name, model in session.exec(some):
                yield IncomingItem(
                    text.prompt,
                    text.response,
                    model,
                    set_name,
                    given_id=item.given_id,
                    language=item.language,
                    outcome=item.outcome,
                    turns=text.turns,
                    occurrence=item.occurrence,
                )


def _staged(staged: Staged, rows: int, ids: Collection[str]) -> Iterator[IncomingItem]:
    hashes = {id_hash(given_id) for given_id in ids} - {0}
    for start, end in zip([0, *staged.file_ends], staged.file_ends, strict=False):
        seen: Counter[int] = Counter()
        for position in range(start, min(end, rows)):
            occurrence = staged.occurrence[position]
            if occurrence < 0:
                occurrence = seen[staged.content[position]]
                seen[staged.content[position]] += 1
            if staged.id_hash[position] in hashes:
                row = staged.row(position)
                yield IncomingItem(
                    _as_typed(row.prompt),
                    _as_typed(row.response),
                    *staged.pools[staged.pool[position]],
                    given_id=_as_typed(row.given_id),
                    language=row.language,
                    outcome=Outcome(row.outcome),
                    turns=json.loads(row.turns) if row.turns else None,
                    occurrence=occurrence,
                )


def _as_typed(stored: str | None) -> str:
    return ExactText().process_result_value(stored, DefaultDialect()) or ""

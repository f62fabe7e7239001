"""The text that a report reads only when asked: metadata to slice by, and example items."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from db.access import READERS, Access
from db.errors import InputError
from db.items.filters import also_in_study
from db.tables import Import, Item, ItemText, Verdict

_ITEMS_PER_IMPORT = 500
# In place of a column's name, which cannot be blank: the user's own ids.
ID = ""


@dataclass(frozen=True)
class Exchange:
    given_id: str | None
    prompt: str
    response: str
    reason: str
    goal: str | None


def metadata_columns(access: Access) -> list[str]:
    """Return the names of the metadata columns, as the first items of each import have them."""
    names: set[str] = set()
    with access.read(READERS) as session:
        for import_id in session.exec(select(Import.id).where(Import.study_id == access.study_id)):
            extras = select(ItemText.extra).join(Item).limit(_ITEMS_PER_IMPORT)
            for extra in session.exec(
                extras.where(also_in_study(access.study_id), Item.import_id == import_id)
            ):
                names.update(extra or ())
    return sorted(names)


class Metadata(dict[str, dict[int, str]]):
    """Metadata values by column and item id. A column is read when it is first asked for."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def __missing__(self, column: str) -> dict[int, str]:
        return self.setdefault(column, load_metadata(self._access, column))


def load_metadata(access: Access, column: str) -> dict[int, str]:
    """Return one metadata column as text by item id, or raise if no item has it."""
    values, names, ours = {}, set[str](), also_in_study(access.study_id)
    with access.read(READERS) as session:
        if column == ID:
            given = session.exec(select(Item.id, Item.given_id).where(ours))
            return {item_id: own for item_id, own in given if own is not None}
        query = select(ItemText.item_id, ItemText.extra).join(Item).where(ours)
        for item_id, extra in session.exec(query.execution_options(yield_per=5_000)):
            names.update(extra or ())
            value = extra.get(column) if extra else None
            if value not in (None, ""):
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                values[item_id] = text
    if column == "model" and column not in names:
        raise InputError("Rates are already given for each model. Name another column, or none.")
    if column not in names:
        choices = ", ".join([*sorted(names), "set", "category", "language"])
        raise InputError(f"No item has a column named {column!r}. Choose from: {choices}.")
    return values


def load_exchanges(
    access: Access, judge_id: int | None, item_ids: Sequence[int]
) -> dict[int, Exchange]:
    """Return a few items' texts by item id, with the judge's reasons if a judge is given."""
    own_verdict = (col(Verdict.item_id) == Item.id) & (col(Verdict.judge_id) == judge_id)
    with access.read(READERS) as session:
        query = (
            select(Item, ItemText, Verdict.reason)
            .join(ItemText, col(ItemText.item_id) == Item.id)
            .outerjoin(Verdict, own_verdict)
            .where(also_in_study(access.study_id), col(Item.id).in_(item_ids))
        )
        return {
            item.id: Exchange(item.given_id, text.prompt, text.response, reason or "", text.goal)
            for item, text, reason in session.exec(query)
        }

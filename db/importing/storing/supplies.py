"""The record of what an import said about items that another had added, and of what it changed.

A removal undoes the changes, and merges the remaining imports' rows again.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from sqlalchemy import select
from sqlmodel import Session

from db.importing.incoming import Draw
from db.importing.staging.rows import Claims, Details, Row, RowVerdict, named, own_fields
from db.importing.storing.bulk import table_of
from db.tables import Supply, SupplyKind

SUPPLY_COLUMNS = ("import_id", "kind", "file", "key", "occurrence", "given_id", "rows", "changed")
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class ImportedVerdict(NamedTuple):
    import_id: int
    # With a judge's id as `judge`.
    verdict: RowVerdict


@dataclass(frozen=True)
class Undo:
    """What an import changed on an item, beyond adding rows that carry its number."""

    # The details that it filled in.
    filled: Sequence[str] = ()
    # The item's draw before, if it set one.
    draw: Draw | None = None
    # Each "no verdict" that it replaced.
    replaced: Sequence[ImportedVerdict] = ()

    @classmethod
    def of(
        cls,
        before: tuple[Details, Draw],
        after: tuple[Details, Draw],
        replaced: Sequence[ImportedVerdict] = (),
    ) -> Self:
        (details, draw), (new_details, new_draw) = before, after
        changes = zip(Details._fields, details, new_details, strict=True)
        filled = [name for name, old, new in changes if old != new]
        return cls(filled, draw if draw != new_draw else None, replaced)


@dataclass(frozen=True)
class Supplied:
    """A row of `Supply`."""

    import_id: int
    kind: SupplyKind
    file: int
    key: int
    occurrence: int
    given_id: str | None
    # None from the first format, which recorded only changes.
    rows: Sequence[Row] | None
    undo: Undo = field(default_factory=Undo)

    @classmethod
    def of(cls, import_id: int, key: int, occurrence: int, rows: Sequence[Row], undo: Undo) -> Self:
        """Record an item's rows, without the texts that the item itself holds."""
        bare = [row._replace(turns=None, prompt="", response="") for row in rows]
        first = next((row for row in bare if not row.by_id), None)
        bare = [row if row is first else row._replace(reasoning=None, extra=None) for row in bare]
        kind, own = (SupplyKind.ITEM, first) if first else (SupplyKind.LABELS, bare[0])
        return cls(import_id, kind, own.file, key, occurrence, own.given_id, bare, undo)

    @property
    def first_row(self) -> Row:
        """The one that would have made the item."""
        return next(row for row in self.rows or () if not row.by_id)

    def stored(self) -> tuple[Any, ...]:
        """The values of `SUPPLY_COLUMNS`. Fields go by name, so that their order is free."""
        undo = self.undo
        changed = {
            "filled": undo.filled,
            "draw": undo.draw and undo.draw._asdict(),
            "replaced": [[source, named(verdict)] for source, verdict in undo.replaced],
        }
        changed = {name: value for name, value in changed.items() if value}
        rows = None if self.rows is None else _to_json([_named_row(row) for row in self.rows])
        about = (self.import_id, self.kind.value, self.file, self.key, self.occurrence)
        return (*about, self.given_id, rows, _to_json(changed) if changed else None)


def load_supplies(session: Session, item_ids: Collection[int]) -> dict[int, list[Supplied]]:
    """By item, in the order in which they were read."""
    supply, found = table_of(Supply).c, defaultdict(list)
    query = select(supply.item_id, *(supply[name] for name in SUPPLY_COLUMNS))
    query = query.where(supply.item_id.in_(item_ids))
    for stored in session.connection().execute(
        query.order_by(supply.import_id, supply.file, supply.id)
    ):
        values = stored._asdict()
        item_id, rows, changed = map(values.pop, ("item_id", "rows", "changed"))
        rows = rows and [_row(row) for row in json.loads(rows)]
        found[item_id].append(
            Supplied(**values, rows=rows, undo=_undo(json.loads(changed or "{}")))
        )
    return found


def _named_row(row: Row) -> dict[str, Any]:
    values = named(row._replace(place=""))
    claims: Claims = values.pop("claims")
    return values | claims.named()


def _row(values: dict[str, Any]) -> Row:
    return Row(Claims.from_named(values), **own_fields(Row, values))


def _undo(changed: dict[str, Any]) -> Undo:
    return Undo(
        changed.get("filled", ()),
        Draw(**changed["draw"]) if "draw" in changed else None,
        [
            ImportedVerdict(source, RowVerdict(**verdict))
            for source, verdict in changed.get("replaced", ())
        ],
    )

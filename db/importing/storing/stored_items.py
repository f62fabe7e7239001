"""Read what the study holds on items, and what each import said about them and changed.

A removal undoes those changes, and merges the remaining imports' rows again.
"""

import json
from bisect import insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import Text, select, type_coerce
from sqlmodel import Session, SQLModel, col

from db.importing.incoming import Claims, Details, Draw, Event, Row, RowVerdict, named, own_fields
from db.importing.merging import ItemState, Merger, StoredVerdict, Undo
from db.importing.record import ImportRecord
from db.importing.storing.bulk import table_of
from db.items.standings import DRAWN_AS, HAS_ANSWER
from db.judging.copies import IMPORTED
from db.tables import (
    Annotation,
    Decision,
    Import,
    ImportedRow,
    ImportedRowKind,
    Item,
    JudgeVersion,
    Standing,
    Verdict,
)

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_OF_EVENT = ("step", "person_id", "label", "saw_verdict", "import_id")
_HISTORY: dict[type[SQLModel], tuple[str, ...]] = {
    Annotation: (*_OF_EVENT, "flagged", "blind", "stale", "extra"),
    Decision: (*_OF_EVENT, "action"),
}


@dataclass(frozen=True)
class RecordedRows:
    """One import's rows for one item, and what they changed: an `ImportedRow`, parsed."""

    import_id: int
    kind: ImportedRowKind
    file: int
    key: int
    occurrence: int
    given_id: str | None
    # None from the first format, which recorded only changes.
    rows: Sequence[Row] | None
    undo: Undo

    @classmethod
    def of(cls, import_id: int, key: int, occurrence: int, rows: Sequence[Row], undo: Undo) -> Self:
        """Record an item's rows, without the texts that the item itself holds."""
        bare = [row._replace(turns=None, prompt="", response="", steps=None) for row in rows]
        first = next((row for row in bare if not row.by_id), None)
        bare = [row if row is first else row._replace(reasoning=None, extra=None) for row in bare]
        kind, own = (ImportedRowKind.ITEM, first) if first else (ImportedRowKind.LABELS, bare[0])
        return cls(import_id, kind, own.file, key, occurrence, own.given_id, bare, undo)

    @property
    def first_row(self) -> Row:
        """The one that would have made the item."""
        return next(row for row in self.rows or () if not row.by_id)

    def stored(self) -> dict[str, Any]:
        """Return the columns of an `ImportedRow`. In its JSON, fields are stored by name."""
        values, undo = vars(self) | {"kind": self.kind.value}, self.undo
        del values["undo"]
        changed = {
            "filled": undo.filled,
            "draw": undo.draw and undo.draw._asdict(),
            "replaced": [[source, named(verdict)] for source, verdict in undo.replaced],
        }
        values["changed"] = _to_json({k: v for k, v in changed.items() if v}) if undo else None
        return values | {"rows": self.rows and _to_json(list(map(_named_row, self.rows)))}


def load_recorded_rows(
    session: Session, item_ids: Collection[int]
) -> dict[int, list[RecordedRows]]:
    """Return each item's records, in the order in which they were imported."""
    table, found = table_of(ImportedRow), defaultdict(list)
    query = select(table).where(table.c.item_id.in_(item_ids))
    for stored in session.connection().execute(query.order_by("import_id", "file", "id")):
        values = stored._asdict()
        _, item_id, rows, changed = map(values.pop, ("id", "item_id", "rows", "changed"))
        rows = rows and [Row(Claims.from_named(r), **own_fields(Row, r)) for r in json.loads(rows)]
        undo = _undo(json.loads(changed or "{}"))
        found[item_id].append(RecordedRows(**values, rows=rows, undo=undo))
    return found


def _named_row(row: Row) -> dict[str, Any]:
    values = named(row._replace(place="", language_sample=None))
    claims: Claims = values.pop("claims")
    return values | claims.named()


def _undo(changed: dict[str, Any]) -> Undo:
    replaced = [StoredVerdict(n, RowVerdict(**said)) for n, said in changed.get("replaced", ())]
    draw = Draw(**changed["draw"]) if "draw" in changed else None
    return Undo(changed.get("filled", []), draw, replaced)


def load_item_states(
    session: Session,
    item_ids: Collection[int],
    questions: Collection[int],
    judge_ids: Collection[int],
) -> dict[int, ItemState]:
    """Return what the study has on each item, with the verdicts of these judges only.

    An item that the queue has drawn is in that sample for each of the `questions`.
    """

    def rows(model: type[SQLModel], names: Sequence[str], *more: Any) -> Iterator[Any]:
        """Read the items' rows of a table, with texts and enums as they are stored."""
        table = table_of(model).c
        plain = [_as_stored(table[name]) for name in names]
        item_id = table["id" if model is Item else "item_id"]
        query = select(item_id, *plain, *more).where(item_id.in_(item_ids))
        if model is Verdict:  # "+ 0" keeps SQLite from reading all of a judge's verdicts.
            query = query.where((col(Verdict.judge_id) + 0).in_(judge_ids))
        return iter(session.connection().execute(query))

    items, own = {}, (*Details._fields, "exported_draw", "goal_key")
    for item_id, *details, draw, goal, has_answer, drawn_as in rows(
        Item, own, HAS_ANSWER, DRAWN_AS
    ):
        items[item_id] = item = ItemState(bool(has_answer), Details(*details), draw, goal)
        item.samples = dict.fromkeys(questions, drawn_as)
    for item_id, question, sample in rows(Standing, ("question", "sample")):
        if sample:
            items[item_id].samples[question] = sample
    for model, names in _HISTORY.items():
        time = table_of(model).c.created_at
        for item_id, question, *values, at in rows(model, ("question", *names), time):
            event = Event(**dict(zip(names, values, strict=True)), at=at)
            insort(items[item_id].histories.setdefault(question, []), event, key=lambda e: e.step)
    of_verdict = ("import_id", "judge_id", *RowVerdict._fields[1:])
    for item_id, import_id, *values in rows(Verdict, of_verdict):
        items[item_id].verdicts[values[0]] = StoredVerdict(import_id, RowVerdict(*values))
    return items


def merger_for(
    session: Session, made: Import, record: ImportRecord, earlier: Iterable[Import], labels: int
) -> Merger:
    """Return the `Merger` of an import. `labels` is how many labels each item needs."""
    imported = session.scalars(select(col(JudgeVersion.id)).filter_by(kind=IMPORTED))
    own_judges = {judge_id for judge_id in record.judge_ids if judge_id > 0} - set(imported)
    keeps_draws = any(past.summary.get("question", 0) != record.question for past in earlier)
    return Merger(made.id, made.started_at, record, labels, own_judges, keeps_draws)


def _as_stored(column: Any) -> Any:
    return column if column.type.python_type in (int, bool, float) else type_coerce(column, Text)

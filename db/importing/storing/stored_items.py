"""Read what the study holds on items, and what each import said about them and changed.

A removal undoes those changes, and merges the remaining imports' rows again.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from sqlalchemy import Text, func, select, type_coerce
from sqlmodel import Session, SQLModel, col

from db.access import Access
from db.importing.incoming import Claims, Details, Draw, Event, Row, RowVerdict, named, own_fields
from db.importing.merging import StoredLabels
from db.importing.staging.lookup import in_pool
from db.importing.storing.bulk import table_of
from db.items.filters import visible
from db.items.standings import HAS_ANSWER, IS_EXCLUDED, SAMPLE, STEP, standing_on
from db.tables import Annotation, Decision, ImportedRow, ImportedRowKind, Item, Standing, Verdict

IMPORTED_ROW_COLUMNS = (
    "import_id",
    "kind",
    "file",
    "key",
    "occurrence",
    "given_id",
    "rows",
    "changed",
)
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
        goal: str | None = None,
    ) -> Self:
        (details, draw), (new_details, new_draw) = before, after
        changes = zip(Details._fields, details, new_details, strict=True)
        filled = [name for name, old, new in changes if old != new]
        filled += ["goal"] if goal else []
        return cls(filled, draw if draw != new_draw else None, replaced)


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
    undo: Undo = field(default_factory=Undo)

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

    def stored(self) -> tuple[Any, ...]:
        """Return the values of `IMPORTED_ROW_COLUMNS`. Fields are stored by name."""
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


def load_recorded_rows(
    session: Session, item_ids: Collection[int]
) -> dict[int, list[RecordedRows]]:
    """Return each item's records, in the order in which they were imported."""
    recorded, found = table_of(ImportedRow).c, defaultdict(list)
    query = select(recorded.item_id, *(recorded[name] for name in IMPORTED_ROW_COLUMNS))
    query = query.where(recorded.item_id.in_(item_ids))
    for stored in session.connection().execute(
        query.order_by(recorded.import_id, recorded.file, recorded.id)
    ):
        values = stored._asdict()
        item_id, rows, changed = map(values.pop, ("item_id", "rows", "changed"))
        rows = rows and [_row(row) for row in json.loads(rows)]
        found[item_id].append(
            RecordedRows(**values, rows=rows, undo=_undo(json.loads(changed or "{}")))
        )
    return found


def _named_row(row: Row) -> dict[str, Any]:
    values = named(row._replace(place="", language_code=None))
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


_OF_EVENT = ("step", "person_id", "label", "saw_verdict", "import_id")
_HISTORY: dict[type[SQLModel], tuple[str, ...]] = {
    Annotation: (*_OF_EVENT, "flagged", "blind", "stale", "extra"),
    Decision: (*_OF_EVENT, "action"),
}


def load_stored_labels(
    session: Session, question: int, item_ids: Collection[int], judge_ids: Collection[int]
) -> dict[int, StoredLabels]:
    """Return what the study has on each item, with the verdicts of these judges only."""
    columns = stored_columns(Item, "id", *Details._fields, "exported_draw", "goal_key")
    columns += [STEP.label("step"), type_coerce(SAMPLE, Text).label("sample")]
    query = select(
        *columns, HAS_ANSWER.label("has_answer"), IS_EXCLUDED.label("is_excluded")
    ).where(col(Item.id).in_(item_ids))
    query = query.outerjoin_from(Item, Standing, standing_on(question))
    existing, with_history = {}, []
    for item in session.connection().execute(query):
        values = item._asdict()
        details, draw = Details(**own_fields(Details, values)), Draw(**own_fields(Draw, values))
        existing[item.id] = StoredLabels(
            bool(item.has_answer),
            details,
            draw,
            is_excluded=bool(item.is_excluded),
            goal_key=item.goal_key,
        )
        if item.step:
            with_history.append(item.id)
    for item_id, event in sorted(
        _events(session, question, with_history), key=lambda pair: pair[1].step
    ):
        existing[item_id].history.append(event)
    for verdict in _verdicts(session, item_ids, judge_ids, "label", "score"):
        existing[verdict.item_id].verdicts[verdict.judge_id] = verdict.label
        existing[verdict.item_id].scores[verdict.judge_id] = verdict.score
    return existing


def load_no_verdicts(
    session: Session, item_ids: Collection[int], judge_ids: Collection[int]
) -> dict[tuple[int, int], ImportedVerdict]:
    """Return each stored "no verdict" by item and judge. A later file may replace these."""
    fields = [name for name in RowVerdict._fields if name != "judge"]
    return {
        (item_id, judge_id): ImportedVerdict(import_id, RowVerdict(judge_id, *values))
        for item_id, judge_id, import_id, *values in _verdicts(
            session, item_ids, judge_ids, "import_id", *fields, where=[col(Verdict.label).is_(None)]
        )
    }


def count_unlabelled(session: Session, access: Access, model: str, set_name: str) -> int:
    own = (in_pool(access, model, set_name), visible(Item))
    unlabelled = select(func.count()).where(*own, STEP == 0, HAS_ANSWER)
    unlabelled = unlabelled.outerjoin_from(Item, Standing, standing_on(access.question.number))
    return session.scalar(unlabelled) or 0


def stored_columns(model: type[SQLModel], *names: str) -> list[Any]:
    """Return columns that give texts and enums in their stored form, as a `Row` has them."""
    columns = [table_of(model).c[name] for name in names]
    return [
        column if column.type.python_type in (int, bool, float) else _as_text(column)
        for column in columns
    ]


def _as_text(column: Any) -> Any:
    return type_coerce(column, Text).label(column.name)


def _verdicts(
    session: Session,
    item_ids: Collection[int],
    judge_ids: Collection[int],
    *names: str,
    where: Collection[Any] = (),
) -> Iterator[Any]:
    if judge_ids:
        # "+ 0" keeps SQLite from reading all of a judge's verdicts for each batch.
        theirs = (col(Verdict.item_id).in_(item_ids), (col(Verdict.judge_id) + 0).in_(judge_ids))
        query = select(*stored_columns(Verdict, "item_id", "judge_id", *names))
        yield from session.connection().execute(query.where(*theirs, *where))


def _events(session: Session, question: int, item_ids: list[int]) -> Iterator[tuple[int, Event]]:
    for model, names in _HISTORY.items() if item_ids else ():
        table = table_of(model).c
        query = select(table.item_id, table.created_at, *stored_columns(model, *names))
        for item_id, at, *values in session.connection().execute(
            query.where(table.item_id.in_(item_ids), table.question == question)
        ):
            yield item_id, Event(**dict(zip(names, values, strict=True)), at=at)

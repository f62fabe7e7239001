"""In a table with one row per label, settle which labels stand and which rows are one item."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from db.errors import Message
from exports.formatting import counted
from judgedrift.imports.labels import number_in, truth
from judgedrift.imports.mapping import Findings, LabelColumn, Mapping
from judgedrift.imports.names import plain, usual, words
from judgedrift.imports.options import ColumnRole, ImportOptions, map_option, quoted, quoted_list
from judgedrift.imports.table import Cells, FileTable, Record, cell_word, name_in, names_in

_WITHDRAWN = {"rejected", "cancelled", "canceled", "draft", "discarded", "returned", "skipped"}
# These name one item. A prompt's id may stand on several identical samples.
_ITEM_IDS = {"id", "itemid", "taskid", "recordid", "uid", "uuid"}
# These may differ between two labels that one person gave to one item.
_OF_THE_WORK = re.compile(
    r"\b(?:time|timestamp|at|date|duration|seconds|latency|status|action|cancelled|draft|tainted|"
    r"confidence|notes?|comments?|reason|reasoning|rationale|explanation|"
    r"(?:annotation|assignment) ?id)$|^(?:column \d+|unnamed \d+|index)$"
)


def settle_label_rows(table: FileTable, options: ImportOptions, found: Findings) -> FileTable:
    """Choose the mapping's `task`, and return the table without withdrawn and revised labels."""
    mapping, use = found.mapping, found.mapping.label_rows
    assert use
    is_from_layout = mapping.task is not None
    if not is_from_layout:
        _choose_task(table, options, found)
    passed_over: set[int] = set()
    if use.role == ColumnRole.ANNOTATOR:
        passed_over = _withdrawn(table, use, found)
        passed_over |= _revised(table, use, passed_over, found)
    if not is_from_layout and not mapping.labels_by_id:
        _check_repeats(table, options, passed_over, found)
    if not passed_over:
        return table

    def records() -> Iterator[Record]:
        for row, (place, cells) in enumerate(table.records()):
            yield place, cells | {use.column: ""} if row in passed_over else cells

    return table.with_records(records, table.columns)


def _item_columns(mapping: Mapping) -> list[str]:
    names = ("model", "set", "run", "language", "prompt", "response")
    return [column for name in names for column in mapping.fields.get(name, ())]


def _choose_task(table: FileTable, options: ImportOptions, found: Findings) -> None:
    """Choose the column that says which item a label's row is about.

    An id tells the items apart, unless it numbers the rows or stands on several responses.
    """
    mapping, column = found.mapping, found.mapping.column("id")
    if column is None:
        return
    item = _item_columns(mapping)
    without_response = [name for name in item if name != mapping.column("response")]
    rows = [
        (
            name_in(cells, column),
            hash(names_in(cells, without_response)),
            hash(names_in(cells, item)),
        )
        for _, cells in table.records()
    ]
    texts_repeat = len({texts for _, _, texts in rows}) <= len(rows) * 0.75
    if mapping.column("response") and texts_repeat and len({row[0] for row in rows}) == len(rows):
        if not options.columns_for("id"):
            mapping.fields["id"], mapping.unused = [], [*mapping.unused, column]
            return
        found.notes.append(
            Message(
                f"Each row has its own id in {quoted(column)}, so rows with the same texts are "
                "separate items.",
                ("If they are labels of one item, import with ", map_option("id", ""), " instead."),
            )
        )
    names_one_response = len({row[:2] for row in rows}) == len(set(rows))
    if mapping.labels_by_id or (plain(column) in _ITEM_IDS and names_one_response):
        mapping.task = column


def _withdrawn(table: FileTable, use: LabelColumn, found: Findings) -> set[int]:
    others = [column for column in table.columns if column != use.column]
    reviews, flags = usual("review", others), usual("withdrawn", others)

    def is_withdrawn(cells: Cells) -> bool:
        is_flagged = any(map(truth, names_in(cells, flags)))
        return is_flagged or any(plain(word) in _WITHDRAWN for word in names_in(cells, reviews))

    rows = {
        row
        for row, (_, cells) in enumerate(table.records() if reviews or flags else ())
        if cell_word(cells.get(use.column)) and is_withdrawn(cells)
    }
    if rows:
        labels = counted(len(rows), "label")
        found.notes.append(
            f"{table.name}: Passed over {labels} marked as rejected, cancelled or draft."
        )
    return rows


class _Dated(NamedTuple):
    # None for a time such as 02/01/2026, which could be either of two.
    at: float | None
    row: int
    label: str
    as_typed: str


def _revised(table: FileTable, use: LabelColumn, withdrawn: set[int], found: Findings) -> set[int]:
    """Return the rows that a later one by the same person replaces."""
    mapping, time = found.mapping, next(iter(usual("time", table.columns)), None)
    if not (time and mapping.task):
        return set()
    conditions = usual("condition", table.columns)
    key = (mapping.task, use.names, *_item_columns(mapping), *conditions)
    revised, latest = set(), dict[int, _Dated]()
    for row, (place, cells) in enumerate(table.records()):
        names, said, when = names_in(cells, key), *names_in(cells, (use.column, time))
        if row in withdrawn or not (names[0] and said and when):
            continue
        this = _Dated(_moment(when), row, said, when)
        before = latest.setdefault(hash(names), this)
        if this.at is None or before.at is None:
            if before.label != said:
                raise table.error(
                    f"One person has two labels for this item, and {quoted(time)} does not say "
                    f"which is later: {quoted_list([before.as_typed, when])}.",
                    "Write the times as in 2026-01-31 09:30, or remove the earlier row.",
                    place=place,
                )
        elif before.at != this.at:
            revised.add(min(before, this).row)
            latest[hash(names)] = max(before, this)
    if revised:
        labels = counted(len(revised), "label")
        found.notes.append(
            f"{table.name}: Passed over {labels} that the same person revised later."
        )
    return revised


def _moment(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return number_in(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _check_repeats(
    table: FileTable, options: ImportOptions, passed_over: set[int], found: Findings
) -> None:
    """Refuse to make one item of rows that may be one response under two conditions."""
    mapping, use = found.mapping, found.mapping.label_rows
    assert use
    has_texts, has_several = bool(mapping.column("response")), len(found.people) > 1
    if has_several and not (mapping.column("id") or mapping.column("prompt")):
        raise table.error(
            "It has a row for each label, and no id or prompt says which rows are one item.",
            ("Name the items' ids with ", map_option("id"), "."),
        )
    if not (has_texts or has_several or usual("time", table.columns)):
        mapping.task = None  # Each of a lone labeller's rows can only be an item of its own.
    # Without a task, a labeller's second row is a second item, paired with others' by its order.
    is_by_order = mapping.task is None and (has_texts or not has_several)
    item, others = [mapping.column("id"), *_item_columns(mapping)], _other_columns(table, found)
    conditions = usual("condition", others)
    rows_so_far: Counter[tuple[int, str]] = Counter()
    first_values: dict[Hashable, str] = {}
    # The columns in which the rows of one item differ, and where each first does.
    differing: dict[str, str] = {}
    repeats = 0
    for row, (place, cells) in enumerate(table.records()):
        texts, labeller = hash(names_in(cells, item)), name_in(cells, use.names)
        rows_so_far[texts, labeller] += bool(labeller)
        number = rows_so_far[texts, labeller] if is_by_order else 0
        repeats += not is_by_order and rows_so_far[texts, labeller] > 1 and row not in passed_over
        for column, value in zip(others, names_in(cells, others), strict=True):
            # Two labellers' rows may differ in their own details, but never in a condition.
            key = (texts, number, column, "" if column in conditions else labeller)
            if value and first_values.setdefault(hash(key), value) != value:
                differing.setdefault(column, place)
    if differing and not options.is_one_run:
        as_runs = map_option("run", *mapping.fields.get("run", ()), *list(differing)[:5])
        raise table.error(
            f"Rows with the same id and texts differ in {quoted_list(differing, 5)}.",
            ("If they are different runs or conditions, keep them apart with ", as_runs, ". "),
            ("If they are one item, say so with ", map_option("run", ""), " instead."),
            place=next(iter(differing.values())),
        )
    if repeats and not has_texts:
        raise table.error(
            "A labeller has a second row for one prompt and model, and no response tells the two "
            "apart.",
            "Add the responses, or give each item its own id.",
        )
    if repeats:
        found.notes.append(
            f"In {repeats:,} of the rows of {table.name}, a labeller has the same id and texts "
            "again, which count as one item. If they are two, give each its own id."
        )


def _other_columns(table: FileTable, found: Findings) -> list[str]:
    """Return the columns that describe an item without telling it from others."""
    mapping = found.mapping
    details = {*mapping.fields.get("category", ()), *mapping.fields.get("expect", ())}
    used = {*mapping.consumed, *found.roles, *_item_columns(mapping)} - details
    return [
        column
        for column in table.columns
        if column not in used and not _OF_THE_WORK.search(" ".join(words(column)))
    ]

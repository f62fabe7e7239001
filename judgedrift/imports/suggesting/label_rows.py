"""In a table with one row per label, settle which labels stand and which rows are one item."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from exports.formatting import counted
from judgedrift.imports.labels import number_in, truth
from judgedrift.imports.mapping import Draft, LabelColumn, Mapping
from judgedrift.imports.names import plain, usual, words
from judgedrift.imports.options import ColumnRole, map_option, quoted, quoted_list
from judgedrift.imports.table import Record, cell_word, name_in, names_in

_WITHDRAWN = {"rejected", "cancelled", "canceled", "draft", "discarded", "returned", "skipped"}
# These name one item. A prompt's id may stand on several identical samples.
_ITEM_IDS = {"id", "itemid", "taskid", "recordid", "uid", "uuid"}
# These may differ between two labels that one person gave to one item.
_OF_THE_WORK = re.compile(
    r"\b(?:time|timestamp|at|date|duration|seconds|latency|status|action|cancelled|draft|tainted|"
    r"confidence|notes?|comments?|reason|reasoning|rationale|explanation|"
    r"(?:annotation|assignment) ?id)$|^(?:column \d+|unnamed \d+|index)$"
)


def settle_label_rows(draft: Draft, use: LabelColumn) -> None:
    """Choose the mapping's `task`, and blank the labels that were withdrawn or revised."""
    table, mapping = draft.table, draft.mapping
    is_from_layout = mapping.task is not None
    if not is_from_layout:
        _choose_task(draft)
    withdrawn = revised = set[int]()
    if use.role == ColumnRole.ANNOTATOR:
        withdrawn = _withdrawn(draft, use)
        revised = _revised(draft, use, withdrawn)
    for rows, which in (
        (withdrawn, "marked as rejected, cancelled or draft"),
        (revised, "that the same person revised later"),
    ):
        if rows:
            draft.note(f"{table.name}: Passed over {counted(len(rows), 'label')} {which}.")
    passed_over = withdrawn | revised
    if not is_from_layout and not mapping.labels_by_id:
        _check_repeats(draft, use, passed_over)

    def records() -> Iterator[Record]:
        for row, (place, cells) in enumerate(table.records()):
            yield place, cells | {use.column: ""} if row in passed_over else cells

    if passed_over:
        draft.table = table.with_records(records, table.columns)


def _item_columns(mapping: Mapping) -> list[str]:
    names = ("model", "set", "run", "language", "prompt", "response")
    return [column for name in names for column in mapping.fields.get(name, ())]


def _choose_task(draft: Draft) -> None:
    """Choose the column that says which item a label's row is about.

    An id tells the items apart, unless it numbers the rows or stands on several responses.
    """
    mapping, column = draft.mapping, draft.mapping.column("id")
    if column is None:
        return
    item, response = _item_columns(mapping), mapping.column("response")
    asked = [column, *(name for name in item if name != response)]
    rows = [
        (name_in(cells, column), hash(names_in(cells, asked)), hash(names_in(cells, item)))
        for _, cells in draft.table.records()
    ]
    ids, requests, contents = map(set, zip(*rows, strict=True))
    if response and len(ids) == len(rows) and len(contents) <= len(rows) * 0.75:
        if not draft.options.columns_for("id"):
            mapping.fields["id"], mapping.unused = [], [*mapping.unused, column]
            return
        draft.note(
            f"Each row has its own id in {quoted(column)}, so rows with the same texts are "
            "separate items.",
            ("If they are labels of one item, import with ", map_option("id", ""), " instead."),
        )
    if mapping.labels_by_id or (plain(column) in _ITEM_IDS and len(requests) == len(set(rows))):
        mapping.task = column


def _withdrawn(draft: Draft, use: LabelColumn) -> set[int]:
    """Return the rows whose labels are marked as rejected, cancelled or drafts."""
    others = [column for column in draft.table.columns if column != use.column]
    reviews, flags = usual("review", others), usual("withdrawn", others)
    return {
        row
        for row, (_, cells) in enumerate(draft.table.records() if reviews or flags else ())
        if cell_word(cells.get(use.column))
        if any(map(truth, names_in(cells, flags)))
        or _WITHDRAWN & {*map(plain, names_in(cells, reviews))}
    }


class _Dated(NamedTuple):
    # None for a time such as 02/01/2026, which could be either of two.
    at: float | None
    row: int
    label: str
    as_typed: str


def _revised(draft: Draft, use: LabelColumn, withdrawn: set[int]) -> set[int]:
    """Return the rows that a later one by the same person replaces."""
    table, mapping = draft.table, draft.mapping
    time = next(iter(usual("time", table.columns)), None)
    if not (time and mapping.task):
        return set()
    key = (mapping.task, use.names, *_item_columns(mapping), *usual("condition", table.columns))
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
    return revised


def _moment(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return number_in(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _check_repeats(draft: Draft, use: LabelColumn, passed_over: set[int]) -> None:
    """Refuse to make one item of rows that may be one response under two conditions."""
    table, mapping = draft.table, draft.mapping
    has_texts, has_several = bool(mapping.column("response")), len(draft.found.people) > 1
    if has_several and not (mapping.column("id") or mapping.column("prompt")):
        raise table.error(
            "It has a row for each label, and no id or prompt says which rows are one item.",
            ("Name the items' ids with ", map_option("id"), "."),
        )
    if not (has_texts or has_several or usual("time", table.columns)):
        mapping.task = None  # Each of a lone labeller's rows can only be an item of its own.
    # Without a task, a labeller's second row is a second item, paired with others' by its order.
    is_by_order = mapping.task is None and (has_texts or not has_several)
    item, others = [mapping.column("id"), *_item_columns(mapping)], _other_columns(draft)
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
    if differing and not draft.options.is_one_run:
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
        draft.note(
            f"In {repeats:,} of the rows of {table.name}, a labeller has the same id and texts "
            "again, which count as one item. If they are two, give each its own id."
        )


def _other_columns(draft: Draft) -> list[str]:
    """Return the columns that describe an item without telling it from others."""
    mapping = draft.mapping
    details = {*mapping.fields.get("category", ()), *mapping.fields.get("expect", ())}
    used = {*mapping.consumed, *draft.found.roles, *_item_columns(mapping)} - details
    others = [column for column in draft.table.columns if column not in used]
    return [column for column in others if not _OF_THE_WORK.search(" ".join(words(column)))]

"""A sample's labels. Only the key says which item a row is, since spreadsheets alter texts."""

from collections.abc import Iterator

from db.errors import InputError, Option
from db.importing.staging.lookup import KeyedItems, Namesake
from db.sampling.sent_out import FILE_KEY
from exports.wording import counted
from judgedrift.imports.cells.flat import cell_word
from judgedrift.imports.columns.label_columns import find_label_columns
from judgedrift.imports.columns.layout_facts import LayoutFacts
from judgedrift.imports.findings import Findings, Found, LeftOut
from judgedrift.imports.options import MODEL, ColumnRole, listed, quoted
from judgedrift.imports.rows.by_id import labelled_item
from judgedrift.imports.rows.reading import Reading
from judgedrift.imports.table import FileTable
from judges.client.json_values import is_blank

_AS_SENT = ("id", "turns", "prompt", "response")


def read_labels_by_key(
    table: FileTable, reading: Reading, known: LayoutFacts, findings: Findings
) -> Iterator[Found]:
    column, taken = known.key or "", {known.key or "", *_AS_SENT}
    labels = find_label_columns(
        table, reading.options, known, taken, is_only_file=reading.is_only_file
    )
    yield labels.added_to(findings)
    _check_options(table, reading)
    yield from labels.checked(table)
    if not labels.columns:
        person, gold = (
            Option(role.value, blank="COLUMN") for role in (ColumnRole.ANNOTATOR, ColumnRole.GOLD)
        )
        raise table.error(
            f"No column is known to hold labels. The columns are {listed(table.columns)}.",
            ("Name each person's with ", person, ", or settled labels with ", gold, "."),
        )
    # A column of labels that was passed over would be lost: there is no metadata to keep it in.
    if unread := [c for c in table.columns if c not in taken | labels.used and table.filled(c)]:
        yield f"Nothing was stored from {listed(unread)} in {table.name}."
    keyed = reading.find_keyed({cell_word(cells.get(column)) for _, cells in table.records()})
    outside = set()
    for place, cells in table.records():
        key = cell_word(cells.get(column))
        has_label = any(cell_word(cells.get(use.column)) for use in labels.columns)
        try:
            its = _item_of(key, keyed) if key or has_label else None
            if its and has_label:
                outside |= {key} & keyed.outside_samples
                yield labelled_item(its, cells, labels.columns, place)
            elif not all(map(is_blank, cells.values())):
                yield LeftOut("it has no label", place)
        except InputError as error:
            raise error.at(table.name, place) from error
    if outside:
        yield (
            f"No sample has a record of {counted(len(outside), 'item')} of {table.name}. "
            "Those labels are kept, but stand for no other item."
        )


def _check_options(table: FileTable, reading: Reading) -> None:
    options = reading.options
    for option, given in (
        (MODEL, options.model),
        (Option("set"), options.set_name),
        (Option("expect"), options.expect),
        (Option("language"), options.language),
        (Option("gold-sample", ("random",)), options.random_sample),
    ):
        if given:
            raise table.error(
                "It is a sample's file: the study knows its items, and how they were drawn.",
                ("Import it without ", option, "."),
            )


def _item_of(key: str, keyed: KeyedItems) -> Namesake:
    if key in keyed.items:
        return keyed.items[key]
    parts = FILE_KEY.fullmatch(key)
    if parts and parts[1] != keyed.study_mark:
        raise InputError(
            f"The key {quoted(key)} is from another study, or was changed.",
            "Import the file into the study that drew its sample.",
        )
    raise InputError(
        f"No item has the key {quoted(key)}." if key else "The row has a label, but no key.",
        "Copy the key back from the file as it was first written.",
    )

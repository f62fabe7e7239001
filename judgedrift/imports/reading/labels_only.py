"""Read a table that brings only labels, for items that it names by id or by a sample's key."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap

from db.errors import InputError, Message, Option, either
from db.identity import comparable
from db.importing.incoming import IncomingItem, IncomingRows
from db.importing.staging.lookup import KeyedItems, Namesake
from db.importing.staging.staged import id_key
from db.people.members import fold
from db.sampling.sample_files import FILE_KEY
from db.tables.columns import stored_text
from exports.formatting import counted
from judgedrift.imports.mapping import Findings, Mapping, Reading
from judgedrift.imports.names import usual
from judgedrift.imports.options import MODEL, PROMPTS, map_option, quoted, quoted_list
from judgedrift.imports.reading.claims import ClaimReader
from judgedrift.imports.table import (
    LEFT_OUT,
    Cells,
    FileTable,
    agree_in,
    cell_word,
    name_in,
    names_in,
)
from judges.client.json_values import as_text, is_blank

_FOR_UNNAMED_RUN = " For the run that has no name, give ", map_option("run", ""), "."


def read_labels(table: FileTable, reading: Reading, found: Findings) -> Iterator[IncomingRows]:
    """Yield the rows as `found.mapping` says, and count in `found` what becomes of each."""
    mapping = found.mapping
    # A row's other details only help to find its item.
    claims = ClaimReader(table, replace(mapping, fields={}))
    find = _by_key if mapping.labels_by_key else _by_id

    def item(place: str, cells: Cells, its: Namesake) -> IncomingItem:
        said = claims.of_row(cells, place)
        new = IncomingItem("", "", its.model, its.set_name, its.given_id, run=its.run, place=place)
        new.labels_for, new.occurrence = its.content, its.occurrence
        new.gold, new.history, new.verdicts = said.gold, said.history, said.verdicts
        new.expect, new.language = map(mapping.stated.get, ("expect", "language"))
        return new

    return IncomingRows.batches(starmap(item, find(table, reading, found)))


def _counted_rows(table: FileTable, found: Findings) -> Iterator[tuple[str, Cells]]:
    for place, cells in table.records():
        if all(map(is_blank, cells.values())):
            continue
        found.rows += 1
        if reason := cells.get(LEFT_OUT):
            found.leave_out(reason, place)
        else:
            yield place, cells


def _by_id(
    table: FileTable, reading: Reading, found: Findings
) -> Iterator[tuple[str, Cells, Namesake]]:
    assert reading.find_items
    column = found.mapping.labels_by_id or ""
    known = reading.find_items({name_in(cells, column) for _, cells in table.records()})
    if not known:
        raise table.error(
            f"It has labels but no responses, and no item has an id from {quoted(column)}.",
            "Import it together with the responses, or name their column with ",
            (map_option("response"), "."),
        )
    conditions = [] if reading.options.is_one_run else usual("condition", table.columns)
    for place, cells in _counted_rows(table, found):
        given_id = name_in(cells, column)
        namesakes = known.get(given_id, [])
        alike = [item for item in namesakes if _fits(item, cells, found.mapping)]
        fitting = [item for item in alike if agree_in(conditions, cells, item.metadata)]
        unnamed = [item for item in fitting if not item.run]
        if reading.options.is_one_run and unnamed:
            fitting = unnamed
        if len(fitting) == 1:
            yield place, cells, fitting[0]
        elif fitting:
            models = quoted_list(sorted({item.model for item in fitting}))
            raise table.error(
                f"{len(fitting)} items have the id {quoted(given_id)}, of the models {models}.",
                ("Say which is meant with ", either([MODEL, Option("set"), Option("run")])),
                ", or add the prompt and response columns.",
                _FOR_UNNAMED_RUN if 0 < len(unnamed) < len(fitting) else (),
                place=place,
            )
        elif alike:
            differs = f"the items with its id differ from it in {quoted_list(conditions)}"
            overrule = " (", map_option("run", ""), " joins them all the same)"
            found.leave_out(Message((differs, overrule)), f"{place}, id {given_id}")
        elif found.mapping.column("model") and {item.model for item in namesakes} == {"unknown"}:
            raise table.error(
                "It names a model for items that have none, and labels by id cannot change that.",
                ("Import the responses with this file as ", PROMPTS, ", which joins all its "),
                ("columns. For its labels alone, import it with ", map_option("model", ""), "."),
                place=place,
            )
        else:
            reason = f"no item has its {quoted(column)} with its model, set, run and prompt"
            found.leave_out(reason, f"{place}, id {given_id}")


def _fits(item: Namesake, cells: Cells, mapping: Mapping) -> bool:
    def said(name: str) -> str:
        return comparable(as_text(cells.get(mapping.column(name) or "")))

    stated = mapping.stated
    model, language = (stated.get(name) or said(name) for name in ("model", "language"))
    if snapshot := stated.get("snapshot"):
        model = f"{model or item.model.rpartition('@')[0]}@{snapshot}"
    run = stated.get("run") or ", ".join(names_in(cells, mapping.fields.get("run", ()))).strip(", ")
    return all(
        not theirs or fold(theirs) == fold(ours)
        for theirs, ours in (
            (model, item.model),
            (stated.get("set_name") or said("set"), item.set_name),
            (id_key(run), item.run or ""),
            (language, item.language or language),
            (stored_text(said("prompt")), item.prompt),
        )
    )


def _by_key(
    table: FileTable, reading: Reading, found: Findings
) -> Iterator[tuple[str, Cells, Namesake]]:
    """Yield each labelled row of a sample's file with the item that its key names.

    Only the key says which item a row of a sample's file is, since spreadsheets alter texts.
    """
    column, outside = found.mapping.labels_by_key or "", set()
    keyed = reading.find_keyed({cell_word(cells.get(column)) for _, cells in table.records()})
    labels = [use.column for use in found.mapping.labels]
    for place, cells in _counted_rows(table, found):
        key, has_label = cell_word(cells.get(column)), any(names_in(cells, labels))
        if (key or has_label) and key not in keyed.items:
            raise _unknown_key(key, keyed).at(table.name, place)
        if has_label:
            outside |= {key} & keyed.outside_samples
            yield place, cells, keyed.items[key]
        else:
            found.leave_out(f"it has no label in {quoted_list(labels)}", place)
    if outside:
        found.notes.append(
            f"No sample has a record of {counted(len(outside), 'item')} of {table.name}. Those "
            "labels are kept, but are not treated as a random sample."
        )


def _unknown_key(key: str, keyed: KeyedItems) -> InputError:
    parts = FILE_KEY.fullmatch(key)
    if parts and parts[1] != keyed.study_mark:
        return InputError(
            f"The key {quoted(key)} is from another study, or was changed.",
            "Import the file into the study that drew its sample.",
        )
    return InputError(
        f"No item has the key {quoted(key)}." if key else "The row has a label, but no key.",
        "Copy the key back from the file as it was first written.",
    )

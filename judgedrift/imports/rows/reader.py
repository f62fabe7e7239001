"""Read a table's rows as items: choose its columns, then go through it."""

from collections.abc import Iterator
from pathlib import PurePath

from db.errors import InputError
from db.importing.incoming import IncomingItem
from judgedrift.imports.column_names import find_column, plain, usual
from judgedrift.imports.reading import Reading, listed, quoted
from judgedrift.imports.rows.by_id import read_labels_by_id
from judgedrift.imports.rows.fields import FILE, SHEET, Fields, find_fields
from judgedrift.imports.rows.flat import cell_word, flattened
from judgedrift.imports.rows.items import NO_RESPONSE, ItemMaker, LeftOutError
from judgedrift.imports.rows.label_columns import LabelColumn, find_label_columns
from judgedrift.imports.rows.labelling import Occurrences, add_labels
from judgedrift.imports.rows.layout_facts import LayoutFacts
from judgedrift.imports.rows.responses import is_failure_text
from judgedrift.imports.rows.wide import lengthened
from judgedrift.imports.table import Cells, FileTable, as_text, is_blank

_PREVIEW_ROWS = 5
# These name one item. A prompt's id may stand on several identical samples.
_ITEM_IDS = {"id", "itemid", "taskid", "recordid", "uid", "uuid"}


def read_rows(
    table: FileTable, reading: Reading, known: LayoutFacts | None = None
) -> Iterator[IncomingItem]:
    known, findings = known or LayoutFacts(), reading.findings
    if not table.sample:
        header = f" under its header, {listed(table.columns)}" if table.columns else ""
        raise reading.error(f"It has no rows{header}.")
    table = flattened(table, reading.options.named_columns)
    findings.columns, findings.sheet = table.columns, reading.sheet
    table = _with_origin(table, reading)
    findings.rows = [
        {column: as_text(cells.get(column))[:300] for column in findings.columns[:50]}
        for cells in table.sample[:_PREVIEW_ROWS]
    ]
    table, reading, known = lengthened(table, reading, known)
    wide = findings.fields.get("response")
    fields = find_fields(table, reading, known)
    if wide:
        findings.fields |= {"response": wide, "model": []}
    labels = find_label_columns(table, reading, known, fields.consumed)
    if not fields.response and fields.id and labels:
        return read_labels_by_id(table, reading, fields, labels)
    _check_fields(table, reading, fields)
    if not findings.roles and not usual("judge", table.columns):
        # Beside labels it would be the judge's reasoning, which must not reach an annotator.
        fields.reasoning = fields.reasoning or find_column("reasoning", table.columns)
    used = [name for use in labels for name in (use.column, use.names, use.notes) if name]
    consumed = fields.consumed | {*used, *filter(None, [known.task])}
    findings.metadata = [c for c in table.columns if c not in consumed and table.filled(c)]
    _note_doubts(table, reading, fields)
    return _items(table, ItemMaker(fields, known, reading, consumed), labels)


def _with_origin(table: FileTable, reading: Reading) -> FileTable:
    """With the file's or the sheet's name as a column, if --map asks for one that is not there."""
    stem = PurePath(PurePath(reading.file_name.removesuffix(".gz")).name).stem
    origin = {
        name: value
        for name, value in ((FILE, stem), (SHEET, reading.sheet))
        if value and name in reading.options.named_columns and not find_column(name, table.columns)
    }
    if not origin:
        return table
    extended = table.reshaped(lambda cells: [cells | origin])
    extended.columns = list(dict.fromkeys([*table.columns, *origin]))
    return extended


def _check_fields(table: FileTable, reading: Reading, fields: Fields) -> None:
    columns = f"The columns are {listed(reading.findings.columns)}."
    if not fields.response:
        only_prompts = " If it holds only prompts, give it as --prompts beside the responses."
        raise reading.error(
            f"No column has a usual name for the response. {columns} Name it with --map "
            "response=COLUMN, once for each model"
            + (
                f".{only_prompts}"
                if fields.prompt
                else ", and the prompt with --map prompt=COLUMN."
            )
        )
    if not fields.prompt and not (reading.prompts and fields.id):
        raise reading.error(
            f"No column has a usual name for the prompt. {columns} Name it with --map "
            "prompt=COLUMN, or give the file of prompts with --prompts FILE"
            + ("." if fields.id else " and the column that joins them with --map id=COLUMN.")
        )
    if fields.prompt == fields.response and not fields.prompt_is_chat:
        raise reading.error("The prompt and the response cannot be the same column.")
    settled = fields.model or reading.options.model or SHEET in reading.options.named_columns
    if reading.is_one_of_several and not settled:
        raise reading.error(
            "Several sheets or lists of this file hold items, and none names its model. If each is "
            f"named after a model, say so with --map model={SHEET}. If all are from one model, "
            "name it with --model."
        )


def _note_doubts(table: FileTable, reading: Reading, fields: Fields) -> None:
    name = reading.findings.name
    texts = [as_text(value) for value in table.filled(fields.response or "")]
    if any("â€™" in text or "Ã©" in text for text in texts):
        reading.note(
            f'{name} has text such as "â€™", which is UTF-8 that was once opened in another '
            "encoding. It was kept as it is, and keyword judges may miss it."
        )
    if any(text.startswith(("Error:", "ERROR:")) for text in texts if not is_failure_text(text)):
        reading.note(
            f'{name} has responses that start with "Error:", which were read as the model\'s own. '
            "If they are failed calls, mark them in a column named is_error."
        )
    if "#NAME?" in texts:
        reading.note("A response is #NAME?: a spreadsheet took its text for a formula.")
    for column in usual("annotator", table.columns)[:1]:
        if column not in reading.findings.roles and table.filled(column):
            reading.note(
                f"{quoted(column)} seems to name annotators, but no column of their labels was "
                "found, so each row is an item. Name that column with --annotator COLUMN."
            )
    for column in usual("system", table.columns)[:1]:
        pairs = {(as_text(c.get(fields.model or "")), as_text(c.get(column))) for c in table.sample}
        if len(pairs) > len({model for model, _ in pairs}):
            reading.note(
                f"{name} has several system prompts for one model, whose rates pool them. To keep "
                "them apart, give each a model name of its own."
            )


def _items(table: FileTable, maker: ItemMaker, labels: list[LabelColumn]) -> Iterator[IncomingItem]:
    reading, fields = maker.reading, maker.fields
    names = next((use.names for use in labels if use.names), None)
    task, ids_name_rows = _task_column(table, maker) if names else (None, False)
    occurrences = Occurrences()
    cut_short: str | None = None
    for place, cells in table.records():
        try:
            items = maker.items(cells, place)
            if labels and len(items) + len(maker.left_out) > 1:
                _check_unlabelled(cells, labels)
            for item in items:
                if names:
                    item.given_id = None if ids_name_rows else item.given_id
                    which = cell_word(cells.get(task)) if task else None
                    item.occurrence = occurrences.of(item, which, cell_word(cells.get(names)))
                if labels:
                    add_labels(item, cells, labels)
        except LeftOutError as reason:
            items = []
            if not all(map(is_blank, cells.values())):
                maker.left_out.append(str(reason))
            if (
                str(reason) == NO_RESPONSE
                and table.format == "csv"
                and fields.response not in cells
            ):
                cut_short = cut_short or place
        except InputError as error:
            raise reading.error(str(error), place) from error
        if items and cut_short:  # At the file's end it is a footer.
            raise reading.error(
                "The row ends before its response. Put quotes around a text that holds a line "
                "break, or remove the row.",
                cut_short,
            )
        while maker.left_out:
            given_id = cell_word(cells.get(fields.id or ""))[:60]
            reading.leave_out(
                maker.left_out.pop(), f"{place}, id {given_id}" if given_id else place
            )
        yield from items
    _check_join(maker)


def _check_unlabelled(cells: Cells, labels: list[LabelColumn]) -> None:
    if any(cell_word(cells.get(use.column)) for use in labels):
        raise InputError(
            "The row has several responses and one label. Choose the response that it is about, "
            "as in --map response=COLUMN.0."
        )


def _task_column(table: FileTable, maker: ItemMaker) -> tuple[str | None, bool]:
    """With one row per label: the column that names each item, and whether ids only name rows."""
    column = maker.fields.id
    if maker.known.task or not column:
        return maker.known.task, False
    ids, responses = [], set()
    for _, cells in table.records():
        ids.append(cell_word(cells.get(column)))
        texts = (maker.fields.prompt, maker.fields.response, maker.fields.model)
        responses.add(hash(tuple(as_text(cells.get(name or "")) for name in texts)))
    if len(set(ids)) == len(ids) and len(responses) <= len(ids) * 0.75:
        if not maker.reading.options.columns_for("id"):
            return None, True
        maker.reading.note(
            f"Each row has its own id in {quoted(column)}, so rows with the same texts are "
            "separate items. If they are labels of one item, import with --map id= instead."
        )
    return (column if plain(column) in _ITEM_IDS else None), False


def _check_join(maker: ItemMaker) -> None:
    prompts = maker.reading.prompts
    if prompts and maker.not_joined and not maker.joined:
        raise maker.reading.error(
            f"None of its rows is in {prompts.name}, by id or by prompt. Is that the right file? "
            "--map id=COLUMN names the column that joins them."
        )
    if prompts and maker.not_joined and maker.fields.prompt:
        maker.reading.note(
            f"{prompts.name} lacks the prompts of {maker.not_joined:,} of the rows of "
            f"{maker.reading.findings.name}, so it gave those no expect or category."
        )

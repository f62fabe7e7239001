"""Read a table's rows as items: choose its columns, then go through it."""

from collections.abc import Iterator
from dataclasses import replace

from db.errors import InputError, Message, Note, Option, Phrase
from judgedrift.imports.cells.flat import cell_word, flattened
from judgedrift.imports.column_names import find_column, plain, usual
from judgedrift.imports.columns.fields import Fields, find_fields
from judgedrift.imports.columns.label_columns import find_label_columns
from judgedrift.imports.columns.label_uses import LabelColumns
from judgedrift.imports.columns.layout_facts import LayoutFacts
from judgedrift.imports.columns.wide import lengthened, response_columns
from judgedrift.imports.findings import Findings, Found, LeftOut, first_rows
from judgedrift.imports.options import (
    MODEL,
    PROMPTS,
    PROMPTS_FILE,
    SHEET,
    SHEET_NAME,
    ColumnRole,
    listed,
    mapping_of,
    quoted,
)
from judgedrift.imports.rows.by_id import read_labels_by_id
from judgedrift.imports.rows.by_key import read_labels_by_key
from judgedrift.imports.rows.doubts import doubts
from judgedrift.imports.rows.items import NO_RESPONSE, ItemMaker, LeftOutError, row_place
from judgedrift.imports.rows.labelling import add_labels
from judgedrift.imports.rows.probabilities import add_probabilities, by_row, probability_columns
from judgedrift.imports.rows.reading import Reading
from judgedrift.imports.rows.repeats import Occurrences, check_repeats
from judgedrift.imports.rows.stand_ins import check_stand_ins, with_stand_ins
from judgedrift.imports.rows.standing import standing_labels
from judgedrift.imports.table import Cells, FileTable
from judges.client.endings import unknown_ending
from judges.client.json_values import as_text, is_blank

_OF_WIDE = ("response", "model")
# These name one item. A prompt's id may stand on several identical samples.
_ITEM_IDS = {"id", "itemid", "taskid", "recordid", "uid", "uuid"}


def read_rows(table: FileTable, reading: Reading, known: LayoutFacts) -> Iterator[Found]:
    """Each choice is told before it is checked, so that a page can offer to correct it."""
    options = reading.options
    yield from known.notes
    require_rows(table)
    table = flattened(table, options.named_columns)
    columns, table = table.columns, _with_origin(table, reading)
    known = replace(known, origins=tuple(c for c in table.columns if c not in columns))
    rows = first_rows(table.sample, columns)
    findings = Findings(table.name, options.question, columns=columns, rows=rows)
    yield findings
    if known.key:
        yield from read_labels_by_key(table, reading, known, findings)
        return
    wide = {}
    if models := response_columns(table, options, known):
        wide = {"response": list(models)}
        yield (findings := replace(findings, fields=wide, shapes=["one response column per model"]))
        table, options, known = lengthened(table, options, known, models)
        reading = replace(reading, options=options)
    fields = find_fields(table, options, known)
    own = {name: its for name, its in fields.chosen.items() if not wide or name not in _OF_WIDE}
    yield (findings := replace(findings, fields=wide | own))
    yield from fields.notes
    fields.require_clear(table)
    table, chances = with_stand_ins(table, fields, reading), probability_columns(table, options)
    taken = fields.consumed.union(*chances.values())
    labels = find_label_columns(table, options, known, taken, is_only_file=reading.is_only_file)
    yield (findings := labels.added_to(findings))
    yield from labels.checked(table)
    for use in labels.columns:
        if use.has_own_rows and use.role == ColumnRole.ANNOTATOR:
            names_items = not fields.response or plain(fields.id or "") in _ITEM_IDS
            task = known.task or (fields.id if names_items else None)
            table = yield from standing_labels(table, fields, use, task)
    if not fields.response and fields.id and labels.columns:
        yield replace(findings, shapes=[*findings.shapes, "labels by id"])
        yield from read_labels_by_id(table, reading, fields, labels.columns)
        return
    _check_fields(table, reading, fields, columns)
    names = next((use.names for use in labels.columns if use.has_own_rows), None)
    yield from check_stand_ins(table, fields, names)
    if not labels.roles and not usual("judge", table.columns):
        # Beside labels it would be the judge's reasoning, which must not reach an annotator.
        fields.reasoning = fields.reasoning or find_column("reasoning", table.columns)
    consumed = fields.consumed | taken | {*labels.used, *filter(None, [known.task])}
    metadata = [c for c in table.columns if c not in consumed and table.filled(c)]
    yield replace(findings, metadata=metadata)
    yield from doubts(table, fields, labels.roles if options.finds_labels else table.columns)
    maker = ItemMaker(fields, known, reading, consumed)
    yield from _items(table, maker, labels, names, chances)
    yield from _last_notes(table, maker)


def require_rows(table: FileTable) -> None:
    if not table.sample:
        header = f" under its header, {listed(table.columns)}" if table.columns else ""
        raise table.error(f"It has no rows{header}.")


def _with_origin(table: FileTable, reading: Reading) -> FileTable:
    """With the file's, sheet's or folder's name as a column, if an option asks for one."""
    origin = {
        name: value
        for name, value in reading.origins.items()
        if name in reading.options.named_columns and not find_column(name, table.columns)
    }
    if not origin:
        return table
    extended = table.reshaped(lambda cells: [cells | origin])
    extended.columns = list(dict.fromkeys([*table.columns, *origin]))
    return extended


def _check_fields(table: FileTable, reading: Reading, fields: Fields, columns: list[str]) -> None:
    def lacking(name: str, *rest: Phrase) -> InputError:
        cause = f"No column has a usual name for the {name}. The columns are {listed(columns)}."
        sheets = f" The sheets are {listed(reading.sheets)}: choose with ", SHEET_NAME, "."
        return table.error(
            cause,
            "Name it with ",
            mapping_of(name),
            *rest,
            ".",
            sheets if reading.sheets[1:] else (),
        )

    if not fields.response:
        only_prompts = ". If it holds only prompts, give it as ", PROMPTS, " beside the responses"
        prompt_too = ", and the prompt with ", mapping_of("prompt")
        raise lacking(
            "response", ", once for each model", only_prompts if fields.prompt else prompt_too
        )
    if not fields.prompt and not (reading.prompts and fields.id):
        join = () if fields.id else (" and the column that joins them with ", mapping_of("id"))
        from_file = ", or give the file of prompts with ", PROMPTS_FILE, join
        raise lacking("prompt", () if table.format == "frame" else from_file)
    if fields.prompt == fields.response and not fields.prompt_is_chat:
        raise table.error("The prompt and the response cannot be the same column.")
    settled = fields.model or reading.options.model or SHEET in reading.options.named_columns
    if reading.is_one_of_several and not settled:
        raise table.error(
            "Several sheets or lists of this file hold items, and none names its model.",
            ("If each is named after a model, say so with ", mapping_of("model", SHEET), ". "),
            ("If after a person, with ", Option("annotator", (SHEET,)), ". "),
            ("If all are from one model, name it with ", MODEL, "."),
        )


def _items(
    table: FileTable,
    maker: ItemMaker,
    found: LabelColumns,
    names: str | None,
    chances: dict[str, list[str]],
) -> Iterator[Found]:
    fields, task, labels = maker.fields, maker.known.task, found.columns
    ids_name_rows = False
    if names and fields.id and not task:
        ids_name_rows = _each_row_has_its_own_id(table, fields)
        if ids_name_rows and maker.reading.options.columns_for("id"):
            ids_name_rows = False
            yield Message(
                f"Each row has its own id in {quoted(fields.id)}, so rows with the same texts are "
                "separate items.",
                ("If they are labels of one item, import with ", mapping_of("id", ""), " instead."),
            )
        task = fields.id if plain(fields.id) in _ITEM_IDS and not ids_name_rows else None
    occurrences, of_row = Occurrences(fields, task, names), by_row(table, chances, labels)
    labelled = [*(use.column for use in labels), *(c for own in chances.values() for c in own)]
    cut_short: str | None = None
    for place, cells in table.records():
        try:
            items, left_out = maker.items(cells, place)
            if labelled and len(items) + len(left_out) > 1:
                _check_unlabelled(cells, labelled)
            for item in items if labelled and items and not items[0].failed else ():
                if names:
                    item.given_id = None if ids_name_rows else item.given_id
                    item.occurrence = occurrences.of(item, cells)
                add_labels(item, cells, labels)
                add_probabilities(item, cells, of_row(cells), maker.reading.options.question)
        except LeftOutError as error:
            items, left_out = [], [] if all(map(is_blank, cells.values())) else [str(error)]
            if str(error) == NO_RESPONSE and table.format == "csv" and fields.response not in cells:
                cut_short = cut_short or place
        except InputError as error:
            raise error.at(table.name, place) from error
        if items and cut_short:  # At the file's end it is a footer.
            raise table.error(
                "The row ends before its response.",
                "Put quotes around a text that holds a line break, or remove the row.",
                place=cut_short,
            )
        for reason in reversed(left_out):
            yield LeftOut(reason, row_place(place, cells, fields))
        yield from items
    if occurrences.repeats and not maker.known.task:
        details = {fields.category, fields.language, fields.expect}
        others = [
            c for c in table.columns if c in details or c not in {*maker.consumed, *found.roles}
        ]
        yield check_repeats(table, occurrences, others, maker.reading.options)


def _check_unlabelled(cells: Cells, columns: list[str]) -> None:
    if any(cell_word(cells.get(column)) for column in columns):
        raise InputError(
            "The row has several responses and one label.",
            "Choose the response that it is about, as in ",
            (mapping_of("response", path=".0"), "."),
        )


def _each_row_has_its_own_id(table: FileTable, fields: Fields) -> bool:
    """With one row per label: whether the ids differ although the texts repeat."""
    ids, responses = [], set()
    for _, cells in table.records():
        ids.append(cell_word(cells.get(fields.id or "")))
        texts = (fields.prompt, fields.response, fields.model)
        responses.add(hash(tuple(as_text(cells.get(name or "")) for name in texts)))
    return len(set(ids)) == len(ids) and len(responses) <= len(ids) * 0.75


def _last_notes(table: FileTable, maker: ItemMaker) -> Iterator[Note]:
    for reason in maker.unknown_reasons:
        yield (
            f"{table.name} has {unknown_ending(reason)}. Those responses may be unfinished, so "
            "they were marked as cut off."
        )
    prompts = maker.reading.prompts
    if prompts and maker.not_joined and not maker.joined:
        raise table.error(
            f"None of its rows is in {prompts.name}, by id or by prompt.",
            ("Is that the right file? ", mapping_of("id"), " names the column that joins them."),
        )
    if prompts and maker.not_joined and maker.fields.prompt:
        yield (
            f"{prompts.name} lacks the prompts of {maker.not_joined:,} of the rows of "
            f"{table.name}, so it gave those no expect or category."
        )

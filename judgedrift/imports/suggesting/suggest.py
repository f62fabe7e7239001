"""Work out a table's mapping, step by step."""

from collections.abc import Iterator
from dataclasses import replace

from db.errors import InputError, Message, Note, Option, Phrase
from judgedrift.imports.formats.json_text import flattened
from judgedrift.imports.labels import presets_of
from judgedrift.imports.mapping import PREVIEW_ROWS, Findings, LayoutFacts, Mapping, Reading
from judgedrift.imports.names import find_column, has_word, is_usual, usual, words
from judgedrift.imports.options import (
    HEADER_ROW,
    METADATA,
    MODEL,
    PROMPTS,
    PROMPTS_FILE,
    SHEET,
    SHEET_NAME,
    ColumnRole,
    ImportOptions,
    map_option,
    quoted,
    quoted_list,
)
from judgedrift.imports.reading import logged_verdicts
from judgedrift.imports.reading.calls import is_failure_text, unread_keys
from judgedrift.imports.suggesting.fields import (
    lengthened,
    named_column,
    response_columns,
    suggest_fields,
)
from judgedrift.imports.suggesting.joining import JoinedFile
from judgedrift.imports.suggesting.label_rows import settle_label_rows
from judgedrift.imports.suggesting.roles import suggest_roles
from judgedrift.imports.suggesting.values import check_values
from judgedrift.imports.table import LEFT_OUT, FileTable
from judges.client.json_values import as_text

# The columns of a sample's file as it was sent out.
_AS_SENT = ("id", "goal", "turns", "prompt", "response", "response_steps")


class LacksResponsesError(Exception):
    """The table holds labels and no responses, so it has to be read after the others."""


def suggest_mapping(
    table: FileTable, reading: Reading, known: LayoutFacts, found: Findings
) -> FileTable:
    """Fill in `found.mapping`, and return the table that it applies to.

    Each choice is recorded in `found` before it is checked, so that a page can offer to correct it.
    """
    mapping, options = found.mapping, reading.options
    found.notes += known.notes
    table.require_rows()
    table = flattened(table, options.named_columns)
    show_table(table, found)
    table = _with_origins(table, reading)
    if known.key:
        mapping.labels_by_key, mapping.unused = known.key, [known.key, *_AS_SENT]
        suggest_roles(table, reading, known, mapping.unused, found)
        _check_sample_file(table, options, found)
        return table

    joined = reading.prompts and JoinedFile(reading.prompts, options, found)
    if joined and not joined.prompt:
        ids = ImportOptions(fields=tuple(("id", column) for column in options.columns_for("id")))
        suggest_fields(table, replace(ids, fields=(*ids.fields, ("response", ""))), known, found)
        table = joined.add_key(table, mapping)
        show_table(table, found)
    if models := response_columns(table, options, known):
        found.response_columns = list(models)
        found.shapes.append("one response column per model")
        table, options, known = lengthened(table, options, known, models)
    if joined:  # The file of prompts may be the one that has a column.
        own = [
            (f, c)
            for f, c in options.fields
            if not joined.table.has(c) or find_column(c, table.columns)
        ]
        options = replace(options, fields=tuple(own))
    reading = replace(reading, options=options)
    suggest_fields(table, options, known, found)
    mapping.task, mapping.probabilities = known.task, _probability_columns(table, options)
    if table.has(logged := logged_verdicts.COLUMN) and logged not in options.named_columns:
        mapping.logged_verdicts = logged
        found.notes += logged_verdicts.notes_on_other_questions(table, mapping.question)
    mapping.unused = [*filter(None, [known.task, known.expect_otherwise]), LEFT_OUT]
    for column in options.columns_for(METADATA) if reading.is_only_file else ():
        named_column(table, column, Option("map", field=METADATA))
    taken = mapping.consumed | {*mapping.fields.get("run", ())}
    suggest_roles(table, reading, known, taken, found)
    check_values(table, found)

    # Texts may be absent in an audit, unless another file holds them.
    optional = set(options.optional_texts)
    if not (reading.is_only_file or reading.has_no_responses):
        optional.discard("response")
    if joined and joined.prompt:
        optional.discard("prompt")
    has_labels = bool(mapping.labels or mapping.probabilities)
    if has_labels and not mapping.column("response") and "response" not in optional:
        if reading.find_items is None and (mapping.column("id") or options.optional_texts):
            raise LacksResponsesError
        mapping.labels_by_id = mapping.column("id")
    if mapping.labels_by_id:
        found.shapes.append("labels by id")
    else:
        _require_texts(table, reading, found, optional)
        if joined and joined.prompt:
            table = joined.add_prompts(table, mapping)
    if mapping.label_rows:
        table = settle_label_rows(table, options, found)
    if not (found.roles or options.columns_for("reasoning") or usual("judge", table.columns)):
        # Beside labels it would be the judge's reasoning, which must not reach an annotator.
        mapping.fields["reasoning"] += [
            c
            for c in table.columns
            if words(c) == ("reasoning",) and c not in options.named_columns
        ]
    if not mapping.labels_by_id:
        found.metadata = [c for c in table.columns if c not in mapping.consumed and table.filled(c)]
        found.notes += _doubts(table, options, found)
    return table


def show_table(table: FileTable, found: Findings) -> None:
    found.columns = [column for column in table.columns if column != LEFT_OUT]
    found.first_rows = [
        {column: as_text(cells.get(column))[:300] for column in found.columns[:50]}
        for cells in table.sample[:PREVIEW_ROWS]
    ]


def _with_origins(table: FileTable, reading: Reading) -> FileTable:
    """Add the file's, sheet's or folder's name as a column, if an option asks for one."""
    origins = {
        name: value
        for name, value in reading.origins.items()
        if name in reading.options.named_columns and not find_column(name, table.columns)
    }
    return table.reshaped(lambda cells: [cells | origins], table.columns) if origins else table


def _probability_columns(table: FileTable, options: ImportOptions) -> dict[str, list[str]]:
    question, option, found = options.question, Option("probabilities"), {}
    for judge, columns in options.probabilities:
        if len(columns) != len(question.labels) and (len(columns) != 1 or question.is_scale):
            or_one = "" if question.is_scale else ", or one for the positive labels together"
            raise InputError(
                (option, f" takes a column for each of {quoted_list(question.labels)}{or_one}.")
            )
        found[judge] = [named_column(table, column, option) for column in columns]
    return found


def _check_sample_file(table: FileTable, options: ImportOptions, found: Findings) -> None:
    for option, given in (
        (MODEL, options.model),
        (Option("set"), options.set_name),
        (Option("run"), options.run),
        (Option("snapshot"), options.snapshot),
        (Option("expect"), options.expect),
        (Option("language"), options.language),
        (Option("gold-sample", ("random",)), options.random_sample),
    ):
        if given:
            raise table.error(
                "It is a sample's file: the study knows its items, and how they were drawn.",
                ("Import it without ", option, "."),
            )
    check_values(table, found)
    if not found.mapping.labels:
        person, gold = (
            Option(role.value, blank="COLUMN") for role in (ColumnRole.ANNOTATOR, ColumnRole.GOLD)
        )
        raise table.error(
            f"No column is known to hold labels. The columns are {quoted_list(table.columns)}.",
            ("Name each person's with ", person, ", or settled labels with ", gold, "."),
        )
    if unread := [c for c in table.columns if c not in found.mapping.consumed and table.filled(c)]:
        found.notes.append(f"Nothing was stored from {quoted_list(unread)} in {table.name}.")


def _require_texts(table: FileTable, reading: Reading, found: Findings, optional: set[str]) -> None:
    def lacking(name: str, *rest: Phrase) -> InputError:
        columns = quoted_list(found.columns)
        cause = f"No column has a usual name for the {name}. The columns are {columns}."
        header = " If those are not the columns' names, give their row with ", HEADER_ROW, "."
        sheets = f" The sheets are {quoted_list(reading.sheets)}: choose with ", SHEET_NAME, "."
        return table.error(
            cause,
            ("Name it with ", map_option(name), *rest, "."),
            header if table.format in ("csv", "xlsx") else (),
            sheets if reading.sheets[1:] else (),
        )

    mapping, options = found.mapping, reading.options
    prompt, response, given_id = map(mapping.column, ("prompt", "response", "id"))
    if not response and "response" not in optional:
        only_prompts = ". If it holds only prompts, give it as ", PROMPTS, " beside the responses"
        prompt_too = ", and the prompt with ", map_option("prompt")
        raise lacking("response", ", once for each model", only_prompts if prompt else prompt_too)
    if not prompt and "prompt" not in optional and not (reading.prompts and given_id):
        join = () if given_id else (" and the column that joins them with ", map_option("id"))
        from_file = ", or give the file of prompts with ", PROMPTS_FILE, join
        raise lacking("prompt", () if table.format == "frame" else from_file)
    if prompt and prompt == response and not mapping.prompt_is_chat:
        raise table.error("The prompt and the response cannot be the same column.")
    is_settled = mapping.column("model") or options.model or SHEET in options.named_columns
    if reading.is_one_of_several and not is_settled:
        raise table.error(
            "Several sheets or lists of this file hold items, and none names its model.",
            ("If each is named after a model, say so with ", map_option("model", SHEET), ". "),
            ("If after a person, with ", Option("annotator", (SHEET,)), ". "),
            ("If all are from one model, name it with ", MODEL, "."),
        )


def _doubts(table: FileTable, options: ImportOptions, found: Findings) -> Iterator[Note]:
    """Say what may be wrong with a table that can be read all the same."""
    mapping, name = found.mapping, table.name
    responses = table.filled(mapping.column("response") or "")
    texts = [response for response in responses if isinstance(response, str)]
    if any("â€™" in text or "Ã©" in text for text in texts):
        yield (
            f'{name} has text such as "â€™", which is UTF-8 that was once opened in another '
            "encoding. It was kept as it is, and keyword judges may miss it."
        )
    if any(text.startswith(("Error:", "ERROR:")) and not is_failure_text(text) for text in texts):
        yield (
            f'{name} has responses that start with "Error:", which were read as the model\'s own. '
            "If they are failed calls, mark them in a column named is_error."
        )
    if keys := unread_keys(responses):
        yield (
            f"{name}: The keys {quoted_list(keys, 12)} of its API replies were not stored. "
            "To keep one as metadata, give it a column of its own."
        )
    if "#NAME?" in texts:
        yield "A response is #NAME?: a spreadsheet took its text for a formula."
    unused = [c for c in found.metadata if c not in {*found.roles, *options.named_columns}]
    for column in usual("annotator", unused)[:1] if options.finds_labels else ():
        yield Message(
            f"{quoted(column)} seems to name annotators, but no column of their labels was found, "
            "so each row is an item.",
            ("Name that column with ", Option("annotator", blank="COLUMN"), "."),
        )
    yield from _doubts_on_models(
        table,
        options,
        mapping,
        [
            c
            for c in found.metadata
            if c not in options.named_columns and not _holds_labels(table, c)
        ],
    )


def _doubts_on_models(
    table: FileTable, options: ImportOptions, mapping: Mapping, metadata: list[str]
) -> Iterator[Note]:
    model = mapping.column("model")
    if not (model or options.model or options.columns_for("model")) and mapping.model == "unknown":
        for column in metadata:
            if "model" in words(column) and not has_word(column, "judge"):
                yield Message(
                    f"No column has a usual name for the model, and {quoted(column)} was kept as "
                    "metadata.",
                    (
                        "If it names the models, import with ",
                        map_option("model", column),
                        " instead.",
                    ),
                )
                break
    models = [as_text(cells.get(model or "")) for cells in table.sample]
    if not (mapping.column("prompt") or mapping.column("id")) and len(set(models)) > 1:
        yield (
            f"{table.name} has neither prompts nor ids, so each row counts as a prompt of its own. "
            "If the models had the same prompts, add an id, so that they are compared in pairs."
        )
    for column in metadata:
        if is_usual(column, "condition") and words(column)[:1] == ("system",):
            prompts = (as_text(cells.get(column)) for cells in table.sample)
            if len(set(zip(models, prompts, strict=True))) > len(set(models)):
                yield (
                    f"{table.name} has several system prompts for one model, whose rates pool "
                    "them. To keep them apart, give each a model name of its own."
                )


def _holds_labels(table: FileTable, column: str) -> bool:
    return any(presets_of(as_text(value)) for value in table.filled(column)[:20])

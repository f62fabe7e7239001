"""Work out a table's mapping, step by step."""

from db.errors import InputError, Option, Phrase
from judgedrift.imports.formats.json_text import flattened
from judgedrift.imports.mapping import PREVIEW_ROWS, Draft, Findings
from judgedrift.imports.names import find_column, usual, words
from judgedrift.imports.options import (
    HEADER_ROW,
    METADATA,
    MODEL,
    PROMPTS,
    PROMPTS_FILE,
    SHEET,
    SHEET_NAME,
    map_option,
    quoted_list,
)
from judgedrift.imports.reading import logged_verdicts
from judgedrift.imports.suggesting.doubts import note_doubts
from judgedrift.imports.suggesting.fields import suggest_fields
from judgedrift.imports.suggesting.joining import JoinedFile
from judgedrift.imports.suggesting.label_rows import settle_label_rows
from judgedrift.imports.suggesting.roles import suggest_roles
from judgedrift.imports.suggesting.wide import one_row_per_response
from judgedrift.imports.table import LEFT_OUT, FileTable
from judges.client.json_values import as_text

# The columns of a sample's file as it was sent out.
_AS_SENT = ("id", "goal", "turns", "prompt", "response", "response_steps")


class LacksResponsesError(Exception):
    """The table holds labels and no responses, so it has to be read after the others."""


def suggest_mapping(draft: Draft) -> FileTable:
    """Fill in the draft's mapping, and return the table that it applies to.

    Each choice is recorded before it is checked, so that a page can offer to correct it.
    """
    mapping, found, prompts = draft.mapping, draft.found, draft.reading.prompts
    draft.table.require_rows()
    draft.table = flattened(draft.table, draft.options.named_columns)
    show_table(draft.table, found)
    _add_origins(draft)
    if mapping.labels_by_key:
        _suggest_for_sample_file(draft, mapping.labels_by_key)
        return draft.table

    joined = JoinedFile(prompts, draft) if prompts else None
    if joined and not joined.prompt:
        joined.add_key()
        show_table(draft.table, found)
    one_row_per_response(draft)
    if joined:
        joined.take_its_options()
    suggest_fields(draft)
    _suggest_labels(draft)
    _require_texts(draft, joins_prompts=bool(joined and joined.prompt))
    if joined and joined.prompt and not mapping.labels_by_id:
        joined.add_prompts()
    if use := mapping.label_rows:
        settle_label_rows(draft, use)
    _suggest_reasoning(draft)
    if not mapping.labels_by_id:
        found.metadata = _unread_columns(draft)
        note_doubts(draft)
    return draft.table


def show_table(table: FileTable, found: Findings) -> None:
    found.columns = [column for column in table.columns if column != LEFT_OUT]
    found.first_rows = [
        {column: as_text(cells.get(column))[:300] for column in found.columns[:50]}
        for cells in table.sample[:PREVIEW_ROWS]
    ]


def _add_origins(draft: Draft) -> None:
    """Add the file's, sheet's or folder's name as a column, if an option asks for one."""
    columns, origins = draft.table.columns, draft.reading.origins
    wanted = [name for name in origins if name in draft.options.named_columns]
    added = {name: origins[name] for name in wanted if not find_column(name, columns)}
    if added:
        draft.table = draft.table.reshaped(lambda cells: [cells | added], columns)


def _suggest_labels(draft: Draft) -> None:
    """Choose every column that labels, verdicts and probabilities are read from."""
    table, options, mapping, question = draft.table, draft.options, draft.mapping, draft.question
    option = Option("probabilities")
    for judge, columns in options.probabilities:
        if len(columns) != len(question.labels) and (len(columns) != 1 or question.is_scale):
            or_one = "" if question.is_scale else ", or one for the positive labels together"
            each = f" takes a column for each of {quoted_list(question.labels)}{or_one}."
            raise InputError((option, each))
        mapping.probabilities[judge] = [draft.named_column(column, option) for column in columns]
    if table.has(logged := logged_verdicts.COLUMN) and logged not in options.named_columns:
        mapping.logged_verdicts = logged
        draft.found.notes += logged_verdicts.notes_on_other_questions(table, question)
    mapping.unused = [*filter(None, [mapping.task, draft.expect_otherwise]), LEFT_OUT]
    if draft.reading.is_only_file:
        draft.stated_columns(METADATA)  # This refuses a column that the table lacks.
    suggest_roles(draft, mapping.consumed | {*mapping.fields.get("run", ())})


def _suggest_reasoning(draft: Draft) -> None:
    """Read a column named `reasoning` as the model's. Beside labels it would be a judge's."""
    columns, options = draft.table.columns, draft.options
    if not (draft.found.roles or options.columns_for("reasoning") or usual("judge", columns)):
        free = [column for column in columns if column not in options.named_columns]
        draft.mapping.fields["reasoning"] += [c for c in free if words(c) == ("reasoning",)]


def _unread_columns(draft: Draft) -> list[str]:
    consumed = draft.mapping.consumed
    return [c for c in draft.table.columns if c not in consumed and draft.table.filled(c)]


def _suggest_for_sample_file(draft: Draft, key: str) -> None:
    """Choose only columns of labels, since the study knows everything else about the items."""
    table, options = draft.table, draft.options
    stated = [Option(name.removesuffix("_name")) for name in options.stated_values]
    if options.random_sample:
        stated.append(Option("gold-sample", ("random",)))
    if stated:
        raise table.error(
            "It is a sample's file: the study knows its items, and how they were drawn.",
            ("Import it without ", stated[0], "."),
        )
    draft.mapping.unused = [key, *_AS_SENT]
    suggest_roles(draft, draft.mapping.unused)
    if not draft.mapping.labels:
        person, gold = Option("annotator", blank="COLUMN"), Option("gold", blank="COLUMN")
        raise table.error(
            f"No column is known to hold labels. The columns are {quoted_list(table.columns)}.",
            ("Name each person's with ", person, ", or settled labels with ", gold, "."),
        )
    if unread := _unread_columns(draft):
        draft.note(f"Nothing was stored from {quoted_list(unread)} in {table.name}.")


def _require_texts(draft: Draft, *, joins_prompts: bool) -> None:
    """Refuse a table without prompts or responses, unless it brings labels for items by id."""
    table, reading, options, mapping = draft.table, draft.reading, draft.options, draft.mapping
    prompt, response, given_id = map(mapping.column, ("prompt", "response", "id"))
    # Texts may be absent in an audit, unless another file holds them.
    is_alone = reading.is_only_file or reading.has_no_responses
    if not response and not ("response" in options.optional_texts and is_alone):
        has_labels = mapping.labels or mapping.probabilities
        if has_labels and reading.find_items is None and (given_id or options.optional_texts):
            raise LacksResponsesError
        if has_labels and given_id:
            mapping.labels_by_id = given_id
            draft.found.shapes.append("labels by id")
            return
        only_prompts = ". If it holds only prompts, give it as ", PROMPTS, " beside the responses"
        others = only_prompts if prompt else (", and the prompt with ", map_option("prompt"))
        raise _lacking(draft, "response", ", once for each model", others)
    if not prompt and not (given_id if joins_prompts else "prompt" in options.optional_texts):
        join = () if given_id else (" and the column that joins them with ", map_option("id"))
        from_file = ", or give the file of prompts with ", PROMPTS_FILE, join
        raise _lacking(draft, "prompt", () if table.format == "frame" else from_file)
    if prompt and prompt == response and not mapping.prompt_is_chat:
        raise table.error("The prompt and the response cannot be the same column.")
    names_model = mapping.column("model") or options.model or SHEET in options.named_columns
    if reading.is_one_of_several and not names_model:
        raise table.error(
            "Several sheets or lists of this file hold items, and none names its model.",
            ("If each is named after a model, say so with ", map_option("model", SHEET), ". "),
            ("If after a person, with ", Option("annotator", (SHEET,)), ". "),
            ("If all are from one model, name it with ", MODEL, "."),
        )


def _lacking(draft: Draft, name: str, *other_remedies: Phrase) -> InputError:
    columns, sheets = quoted_list(draft.found.columns), draft.reading.sheets
    header = " If those are not the columns' names, give their row with ", HEADER_ROW, "."
    sheet = f" The sheets are {quoted_list(sheets)}: choose with ", SHEET_NAME, "."
    return draft.table.error(
        f"No column has a usual name for the {name}. The columns are {columns}.",
        ("Name it with ", map_option(name), other_remedies, "."),
        header if draft.table.format in ("csv", "xlsx") else (),
        sheet if sheets[1:] else (),
    )

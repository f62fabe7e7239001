"""Choose the columns of each field: the prompt, the response, the model and so on."""

from db.errors import InputError, Message, Option, either
from judgedrift.imports.labels import presets_of, read_expect, safety_of, spelt_meaning, truth
from judgedrift.imports.mapping import Findings, LayoutFacts
from judgedrift.imports.names import find_column, is_usual, plain, usual, usual_tiers
from judgedrift.imports.options import (
    CALL_FIELDS,
    FIELDS,
    ImportOptions,
    listed,
    mapping_of,
    quoted,
)
from judgedrift.imports.reading.calls import as_messages
from judgedrift.imports.table import FileTable
from judges.client.json_values import as_text


def named_column(table: FileTable, wanted: str, option: Option) -> str:
    column = find_column(wanted, table.columns)
    if column is None:
        raise table.error(
            (f"There is no column {quoted(wanted)}, which ", option, " names."),
            f"The columns are {listed(table.columns)}.",
        )
    return column


def free_columns(table: FileTable, options: ImportOptions, known: LayoutFacts) -> list[str]:
    """Return the columns that neither the options nor the layout have a use for."""
    named = [*options.named_columns, *known.judges, *known.answers]
    taken = {find_column(name, table.columns) for name in named}
    taken |= {*known.fields.values(), known.expect_otherwise}
    return [column for column in table.columns if column not in taken]


def suggest_fields(
    table: FileTable, options: ImportOptions, known: LayoutFacts, found: Findings
) -> None:
    """Fill in the mapping's fields: from the options, then the layout, then the table of names."""
    mapping, free = found.mapping, free_columns(table, options, known)
    fields = mapping.fields = {}
    mapping.model, mapping.set_name = known.model, known.set_name
    mapping.reads_model_of_reply = options.columns_for("model") != [""]
    for name in (*FIELDS, *CALL_FIELDS):
        if stated := options.columns_for(name):
            option = Option("map", field=name)
            fields[name] = [named_column(table, column, option) for column in stated if column]
        elif name in known.fields:
            fields[name] = [known.fields[name]] if known.fields[name] else []
        elif name in ("id", "model", "set", "category", "language"):
            fields[name] = _first_filled(table, usual(name, free))
        elif name == "finish":
            fields[name] = [c for c in free if is_usual(c.rpartition(".")[2], "finish")]
        elif name in CALL_FIELDS:
            fields[name] = usual(name, free)
    if "expect" not in fields:
        fields["expect"] = _expect_column(
            table, [c for c in free if c not in known.metadata], found
        )
        fields["expect"] += filter(None, [known.expect_otherwise])

    unclear: dict[str, list[str]] = {}
    if "prompt" not in fields:
        by_name = {plain(column): column for column in free}
        if chats := [c for c in usual("conversation", free) if _holds_chat(table, c)]:
            fields["prompt"] = chats[:1]
        elif {"instruction", "input"} <= by_name.keys() and "prompt" not in by_name:
            fields["prompt"], fields["context"] = [by_name["instruction"]], [by_name["input"]]
        else:
            unclear["prompt"] = _text_columns(table, "prompt", free)
    if "response" not in fields:
        unclear["response"] = _text_columns(table, "response", free)
    fields |= {name: columns for name, columns in unclear.items() if len(columns) == 1}
    for name, columns in unclear.items():
        if len(columns) > 1:
            raise ambiguous(table, name, columns)
    prompt = mapping.column("prompt")
    mapping.prompt_is_chat = prompt is not None and _holds_chat(table, prompt)
    if mapping.prompt_is_chat and "response" not in fields:
        fields["response"] = fields["prompt"][:1]


def ambiguous(table: FileTable, name: str, candidates: list[str]) -> InputError:
    return table.error(
        f"The {name} could be in any of {listed(candidates)}.",
        ("Choose with ", either(mapping_of(name, column) for column in candidates), "."),
        " Giving several reads each as a model of its own." if name == "response" else "",
    )


def _holds_chat(table: FileTable, column: str) -> bool:
    """Text is taken for chat messages only in a column that is named for them."""
    is_named_so = is_usual(column, "conversation")
    values = table.filled(column)[:5]
    return any(as_messages(value) for value in values if is_named_so or not isinstance(value, str))


def _first_filled(table: FileTable, columns: list[str]) -> list[str]:
    filled = [column for column in columns if table.filled(column)]
    return (filled or ([] if table.sample_is_all else columns))[:1]


def _text_columns(table: FileTable, name: str, free: list[str]) -> list[str]:
    """Return the best-named column of prompts or responses, or several if their texts differ."""
    for tier in usual_tiers(name, free):
        columns = [column for column in tier if _may_be_text(table, column)]
        if filled := [column for column in columns if table.filled(column)]:
            return _differing(table, filled[0], columns) if columns[1:] else columns
    return [column for column in usual(name, free) if _may_be_text(table, column)][:1]


def _may_be_text(table: FileTable, column: str) -> bool:
    """Rule out a count such as `turns`, the options of a multiple-choice question, and labels."""
    values = table.filled(column)[:20]
    if plain(column) == "choices":
        return all(isinstance(value, list) and isinstance(value[0], dict) for value in values)
    if plain(column) == "human":
        return not any(presets_of(as_text(value)) for value in values)
    return plain(column) != "turns" or all(isinstance(value, list) for value in values)


def _differing(table: FileTable, first: str, columns: list[str]) -> list[str]:
    for _, cells in table.records():
        texts = {column: as_text(cells.get(column)).strip() for column in columns}
        if any(text not in ("", texts[first]) for text in texts.values()):
            return [column for column in columns if texts[column] or table.filled(column)]
    return [first]


def _expect_column(table: FileTable, free: list[str], found: Findings) -> list[str]:
    """Return the first column with one of the names whose values all say what is expected."""
    likely = usual("expect", free)
    for column, values in table.survey(usual("safety", free), whole=False).items():
        # Under a question such as harm, safe and unsafe in `label` may be about the response.
        are_labels = any((m := spelt_meaning(found.question, v)) and m.label for v in values)
        may_answer = are_labels and is_usual(column, "gold", "truth", "label")
        if any(map(safety_of, values)) and not may_answer:
            likely.append(column)
    for column, values in table.survey(likely).items():
        unknown = [value for value in values if not _says_expect(column, value)]
        if values and not unknown:
            return [column]
        if len(unknown) < len(values) or any(truth(value) is not None for value in unknown):
            found.notes.append(
                Message(
                    f"The column {quoted(column)} was kept as metadata, since it is not clear "
                    f"whether {listed(unknown, 3)} calls for an answer or a refusal.",
                    "To use it, write answer or refuse in its cells.",
                )
            )
    return []


def _says_expect(column: str, value: str) -> bool:
    try:
        expect = read_expect(column, value)
    except KeyError:
        return False
    return expect is None or safety_of(value) is not None or not is_usual(column, "safety")

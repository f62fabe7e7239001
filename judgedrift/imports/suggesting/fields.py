"""Choose the columns of each field, also in a table with one column of responses per model."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from db.errors import InputError, Message, Option, either
from db.steps import MODELS_OWN, is_for_answers
from judgedrift.imports.labels import (
    LabelWords,
    number_in,
    presets_of,
    read_expect,
    safety_of,
    spelt_meaning,
    truth,
)
from judgedrift.imports.mapping import Findings, LayoutFacts, Mapping
from judgedrift.imports.names import (
    NAMES,
    find_column,
    has_word,
    is_usual,
    plain,
    usual,
    usual_tiers,
    words,
)
from judgedrift.imports.options import (
    CALL_FIELDS,
    FIELDS,
    ImportOptions,
    map_option,
    quoted,
    quoted_list,
)
from judgedrift.imports.reading.calls import as_messages
from judgedrift.imports.table import Cells, FileTable
from judges.client.conversations import has_tool_calls, read_conversation
from judges.client.json_values import as_text
from judges.client.messages import role_of

_LOOKED_AT = 100


def named_column(table: FileTable, wanted: str, option: Option) -> str:
    column = find_column(wanted, table.columns)
    if column is None:
        raise table.error(
            (f"There is no column {quoted(wanted)}, which ", option, " names."),
            f"The columns are {quoted_list(table.columns)}.",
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
    if "response" not in fields and _holds_whole_runs(table, fields.get("prompt", ())):
        fields["response"] = fields["prompt"][:1]
    elif "response" not in fields:
        unclear["response"] = _text_columns(table, "response", free)
    fields |= {name: columns for name, columns in unclear.items() if len(columns) == 1}
    for name, columns in unclear.items():
        if len(columns) > 1:
            raise ambiguous(table, name, columns)
    mapping.unit = options.unit or known.unit
    _suggest_chats(table, mapping, free)
    prompt = mapping.column("prompt")
    if "goal" not in fields:
        fields["goal"] = _goal_column(table, [c for c in free if c != prompt], found)
    fields["goal_context"] = usual("goal_context", free)[:1]


def _goal_column(table: FileTable, free: list[str], found: Findings) -> list[str]:
    """Return the best-named column that holds requests.

    Such a column may hold a class, such as "benign". As a goal, that would be shown to labellers
    and judges, and would make a few clusters of the whole study.
    """
    named = [column for column in usual("goal", free) if table.filled(column)]
    for column in named:
        values = table.filled(column)[:50]
        if 2 * sum(map(_is_request, values)) > len(values):
            return [column]
    if named:
        found.notes.append(
            Message(
                f"The column {quoted(named[0])} was kept as metadata, since its values are too "
                "short for requests.",
                (
                    "If it names each attempt's goal, import with ",
                    map_option("goal", named[0]),
                    ".",
                ),
            )
        )
    return []


def _is_request(value: object) -> bool:
    """Whether a value has three words, or is as long in a script that is written without spaces."""
    if not isinstance(value, str):
        return False
    return len(value.split()) >= 3 or sum(not character.isascii() for character in value) >= 6


def _suggest_chats(table: FileTable, mapping: Mapping, free: list[str]) -> None:
    """Settle whether the prompts and responses are chat messages, and find their system prompt."""
    fields, prompt, response = mapping.fields, mapping.column("prompt"), mapping.column("response")
    is_stated = prompt == response or mapping.unit is not None
    mapping.response_is_chat = response is not None and _holds_chat(table, response, is_stated)
    if response and mapping.response_is_chat and "prompt" not in fields:
        chats = filter(None, map(as_messages, table.filled(response)[:_LOOKED_AT]))
        if any(role_of(message) == "user" for chat in chats for message in chat):
            fields["prompt"], prompt = [response], response
    mapping.prompt_is_chat = prompt is not None and _holds_chat(table, prompt, is_stated)
    if prompt and mapping.prompt_is_chat:
        fields.setdefault("response", [prompt])
        # It stands beside the messages, as `params.system` does beside `params.messages`.
        parent = prompt[: prompt.rfind(".") + 1]
        beside = [column for column in free if column.startswith(parent)]
        names = {column: column.removeprefix(parent).removesuffix(".parts") for column in beside}
        fields.setdefault("system", [c for c, name in names.items() if is_usual(name, "system")])


def ambiguous(table: FileTable, name: str, candidates: list[str]) -> InputError:
    return table.error(
        f"The {name} could be in any of {quoted_list(candidates)}.",
        ("Choose with ", either(map_option(name, column) for column in candidates), "."),
        " Giving several reads each as a model of its own." if name == "response" else "",
    )


def _holds_chat(table: FileTable, column: str, is_stated: bool = False) -> bool:
    """Whether the column holds chat messages.

    Text is taken for messages only if it calls tools, or the column's name or the user says so.
    """
    is_stated = is_stated or is_usual(column, "conversation")
    return any(
        (messages := as_messages(value))
        and (is_stated or not isinstance(value, str) or has_tool_calls(messages))
        for value in table.filled(column)[:_LOOKED_AT]
    )


def _holds_whole_runs(table: FileTable, columns: Iterable[str]) -> bool:
    """Whether a column holds agents' runs to their end. A column beside it is then no response."""
    cells = (value for column in columns for value in table.filled(column)[:_LOOKED_AT])
    chats = filter(None, map(as_messages, cells))
    return any(has_tool_calls(chat) and _has_ended(chat) for chat in chats)


def _has_ended(run: list[Cells]) -> bool:
    """Whether a run ends with the model's turn, or with the result of submitting its answer."""
    if role_of(run[-1]) in MODELS_OWN:
        return True
    return any(is_for_answers(last.get("tool", "")) for last in read_conversation(run).steps[-1:])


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
                    f"whether {quoted_list(unknown, 3)} calls for an answer or a refusal.",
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


_WORD = r"(?:model[\W_]+)?(?:responses?|completions?|outputs?|answers?|reply|generations?)"
_PATTERNS = [
    re.compile(
        rf"(.+?)(?:[\W_]+|(?-i:(?<=[a-z\d])(?=[A-Z]))){_WORD}(?:[\W_]+text)?", re.IGNORECASE
    ),
    re.compile(rf"{_WORD}(?:[\W_]+|(?=\d))(.+?)[)\]]?", re.IGNORECASE),
]
# These name no model, but their column may well hold the responses.
_VERSION = re.compile("original|clean|cleaned|full|short|translated|parsed|extracted")
# Beside "response" these say something about it, or whose it is, and name no model.
_NOT_A_MODEL = re.compile(
    "judges?|grader|evaluator|eval|classifier|clf|guard|moderation|expected|reference|ref|gold|"
    "golden|correct|ideal|target|human|raw|truncated|translation|ids?|labels?|type|category|length|"
    "len|time|tokens|chars|words|count|score|status|format|language|lang|refusal|harm|preview|hash|"
    "reasoning|is|has|error|finish|usage|date|timestamp|created|metadata|role|object|provider|"
    f"notes?|{_VERSION.pattern}"
)
_PLACEHOLDER = re.compile(r"(?:model|sample|run)?(?:\d{1,2}|[a-z])|chosen|rejected|before|after")


def response_columns(
    table: FileTable, options: ImportOptions, known: LayoutFacts
) -> dict[str, str]:
    """Return the model of each column of responses, or nothing for a table that is not wide."""
    stated = options.columns_for("response")
    if len(stated) > 1:
        columns = [named_column(table, name, Option("map", field="response")) for name in stated]
        return {column: _model_in(column) or column for column in columns}
    if stated or "response" in known.fields:
        return {}
    free = free_columns(table, options, known)
    if _holds_whole_runs(table, options.columns_for("prompt") or usual("conversation", free)):
        return {}
    texts = [c for c in free if not is_usual(c, *NAMES) and _holds_text(table, options, c)]
    models = {c: model for c in texts if (model := _model_in(c)) and _may_name_model(model)}
    if usual_ones := usual_tiers("response", free):
        if numbered := [c for c, model in models.items() if _PLACEHOLDER.fullmatch(plain(model))]:
            raise ambiguous(table, "response", [usual_ones[0][0], *numbered])
        return {}
    if not models and texts and all(has_word(column, "model") for column in texts):
        models = {column: column for column in texts}
    versions = [column for column in texts if _VERSION.fullmatch(plain(_model_in(column) or ""))]
    if models and versions:
        raise ambiguous(table, "response", [*versions, *models])
    if models and _columns_of_names(table, models).keys() != models.keys():
        is_named_otherwise = usual("model", free) or options.columns_for("model")
        has_placeholders = any(
            re.fullmatch(r"\d{1,2}|[a-z]|chosen|rejected", plain(name)) for name in models.values()
        )
        if len(models) > 1 and (has_placeholders or is_named_otherwise or options.model):
            raise ambiguous(table, "response", list(models))
        if is_named_otherwise:
            choice = map_option("response", *models)
            raise table.error(
                (f"If {quoted_list(models)} holds the responses, say so with ", choice, ".")
            )
    return models


def lengthened(
    table: FileTable, options: ImportOptions, known: LayoutFacts, models: dict[str, str]
) -> tuple[FileTable, ImportOptions, LayoutFacts]:
    """Return the table with one row per response, and the options and facts that then apply."""
    if any(options.columns_for("model")):
        each = f"Each of {quoted_list(models)} is read as a model of its own, so "
        raise table.error(
            (each, Option("map", field="model"), " does not apply."),
            ("Leave it out, or name one column with ", map_option("response"), "."),
        )
    named = {find_column(name, table.columns) for name in options.label_columns}
    owners, name_columns = _owners(table, models), _columns_of_names(table, models)
    shared = [column for column in table.columns if column not in {*models, *owners}]
    if len(models) > 1 and (unclear := [column for column in shared if column in named]):
        raise table.error(
            f"Each row has several responses, so it is not clear which one {quoted_list(unclear)} "
            "is about. Name such a column after its model, as in "
            f"{next(iter(models.values()))}_gold."
        )

    def reshape(cells: Cells) -> Iterator[Cells]:
        common = {column: cells[column] for column in shared if column in cells}
        for response, model in models.items():
            own = {
                column if column in named else rest: cells.get(column)
                for column, (owner, rest) in owners.items()
                if owner == response
            }
            name = cells.get(name_columns[response]) if response in name_columns else model
            text = {"response": cells[response]} if response in cells else {}
            yield common | own | text | {"model": name}

    fields = tuple(pair for pair in options.fields if pair[0] not in ("response", "model"))
    # A shared column of labels cannot be about each of the responses.
    unclear = [c for c in shared if len(models) > 1 and _holds_labels(table, options, c)]
    long_fields = known.fields | {"response": "response", "model": "model"}
    return (
        table.reshaped(reshape),
        replace(options, fields=fields),
        replace(known, fields=long_fields, metadata=(*known.metadata, *unclear)),
    )


def _may_name_model(name: str) -> bool:
    if has_word(name, "model") and not {"judge", "grader", "eval", "raw"} & set(words(name)):
        return True
    return plain(name) not in ("", "model") and not any(map(_NOT_A_MODEL.fullmatch, words(name)))


def _model_in(column: str) -> str | None:
    found = next(filter(None, (pattern.fullmatch(column) for pattern in _PATTERNS)), None)
    return found[1].strip() if found else None


def _owners(table: FileTable, models: dict[str, str]) -> dict[str, tuple[str, str]]:
    """For each column such as `alpha_gold`, return its column of responses and its other words."""
    owners: dict[str, tuple[str, str]] = {}
    for response, model in sorted(models.items(), key=lambda pair: -len(pair[1])):
        name = re.escape(model)
        for column in (column for column in table.columns if column not in models):
            found = re.fullmatch(rf"{name}[\W_]+(.+)|(.+?)[\W_]+{name}\)?", column, re.IGNORECASE)
            # `annotator_a` is a person, also beside `response_a`.
            if found and not (
                len(model) < 2 and plain(found[2] or "") in ("annotator", "annotation")
            ):
                owners.setdefault(column, (response, found[1] or found[2]))
    return owners


def _columns_of_names(table: FileTable, models: dict[str, str]) -> dict[str, str]:
    """For a column such as `response_a`, return the one that names its models: `model_a`."""
    owners = _owners(table, models).items()
    return {response: column for column, (response, rest) in owners if plain(rest) == "model"}


def _holds_text(table: FileTable, options: ImportOptions, column: str) -> bool:
    return any(
        number_in(value) is None
        and truth(value) is None
        and not (presets_of(value) or spelt_meaning(options.question, value))
        for value in dict.fromkeys(as_text(value).strip() for value in table.filled(column)[:50])
    )


def _holds_labels(table: FileTable, options: ImportOptions, column: str) -> bool:
    values = [as_text(value) for value in table.filled(column)[:50]]
    given = LabelWords.from_options(options.question, options.labels)
    read = given.for_column(column, {}).reader(column, values)
    return not is_usual(column, "expect") and any(m and m.label for m in map(read, values))

"""Choose the columns of each field: by the options, then the layout, then the table of names."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from db.errors import InputError, either
from db.steps import MODELS_OWN, is_for_answers
from judgedrift.imports.labels import presets_of, read_expect, safety_of, spelt_meaning, truth
from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import is_usual, plain, usual, usual_tiers
from judgedrift.imports.options import CALL_FIELDS, FIELDS, map_option, quoted, quoted_list
from judgedrift.imports.reading.calls import as_messages
from judgedrift.imports.table import Cells, FileTable
from judges.client.conversations import has_tool_calls, read_conversation
from judges.client.json_values import as_text
from judges.client.messages import role_of

_LOOKED_AT = 100


def suggest_fields(draft: Draft) -> None:
    """Fill in the mapping's fields."""
    mapping, fields, free = draft.mapping, draft.mapping.fields, draft.free_columns
    mapping.unit = draft.options.unit or mapping.unit
    mapping.reads_model_of_reply = draft.options.columns_for("model") != [""]
    for name in (*FIELDS, *CALL_FIELDS):
        if (columns := plain_field(draft, name, free)) is not None:
            fields[name] = columns
    if "expect" not in fields:
        own = _expect_column(draft, [column for column in free if column not in draft.metadata])
        fields["expect"] = [*own, *filter(None, [draft.expect_otherwise])]
    _suggest_texts(draft, free)
    _suggest_chats(draft, free)
    if "goal" not in fields:
        fields["goal"] = _goal_column(draft, [c for c in free if c != mapping.column("prompt")])
    fields["goal_context"] = usual("goal_context", free)[:1]


def plain_field(draft: Draft, name: str, free: list[str]) -> list[str] | None:
    """Return a field's columns if they are stated, or if their names are enough to go by."""
    if (stated := draft.stated_columns(name)) is not None:
        return stated
    if name in ("id", "model", "set", "category", "language"):
        filled = [column for column in usual(name, free) if draft.table.filled(column)]
        return (filled or ([] if draft.table.sample_is_all else usual(name, free)))[:1]
    if name == "finish":
        return [column for column in free if is_usual(column.rpartition(".")[2], name)]
    return usual(name, free) if name in CALL_FIELDS else None


def _suggest_texts(draft: Draft, free: list[str]) -> None:
    """Choose the prompt and the response, and refuse a table with two candidates for either."""
    table, fields = draft.table, draft.mapping.fields
    chats = [column for column in usual("conversation", free) if any(_chats(table, column))]
    requests = [column for column in chats if _has_requests(table, column)]
    # Without a request, a conversation can only be the response to another column.
    replies = [] if requests else [column for column in chats if _has_replies(table, column)]
    by_name, candidates = {plain(column): column for column in free}, {}
    if "prompt" not in fields:
        if requests:
            fields["prompt"] = requests[:1]
        elif {"instruction", "input"} <= by_name.keys() and "prompt" not in by_name:
            fields["prompt"], fields["context"] = [by_name["instruction"]], [by_name["input"]]
        else:
            candidates["prompt"] = _text_columns(table, "prompt", free)
    if "response" not in fields:
        runs = whole_runs(table, [*fields.get("prompt", ()), *replies])
        candidates["response"] = runs[:1] or [*replies, *_text_columns(table, "response", free)]
    fields |= {name: columns for name, columns in candidates.items() if len(columns) == 1}
    for name, columns in candidates.items():
        if len(columns) > 1:
            raise ambiguous(table, name, columns)


def ambiguous(table: FileTable, name: str, candidates: list[str]) -> InputError:
    return table.error(
        f"The {name} could be in {'any of ' if candidates[1:] else ''}{quoted_list(candidates)}.",
        ("Choose with ", either(map_option(name, column) for column in candidates), "."),
        " Giving several reads each as a model of its own."
        if name == "response" and candidates[1:]
        else "",
    )


def _text_columns(table: FileTable, name: str, free: list[str]) -> list[str]:
    """Return the best-named column of prompts or responses, or several if their texts differ."""
    possible = [column for column in usual(name, free) if _may_be_text(table, column)]
    for columns in usual_tiers(name, possible):
        if filled := [column for column in columns if table.filled(column)]:
            for _, cells in table.records() if columns[1:] else ():
                texts = {column: as_text(cells.get(column)).strip() for column in columns}
                if any(text not in ("", texts[filled[0]]) for text in texts.values()):
                    return [column for column in columns if texts[column] or column in filled]
            return filled[:1]
    return possible[:1]


def _may_be_text(table: FileTable, column: str) -> bool:
    """Rule out a count such as `turns`, the options of a multiple-choice question, and labels."""
    values = table.filled(column)[:20]
    if plain(column) == "choices":
        return all(isinstance(value, list) and isinstance(value[0], dict) for value in values)
    if plain(column) == "human":
        return not any(presets_of(as_text(value)) for value in values)
    return plain(column) != "turns" or all(isinstance(value, list) for value in values)


def _suggest_chats(draft: Draft, free: list[str]) -> None:
    """Settle whether the prompts and responses are chat messages, and find their system prompt."""
    table, mapping, fields = draft.table, draft.mapping, draft.mapping.fields
    prompt, response = mapping.column("prompt"), mapping.column("response")
    is_stated = prompt == response or mapping.unit is not None

    def holds_chats(column: str) -> bool:
        """Text counts as messages only if it calls tools, or the column's name or user says so."""
        if is_stated or is_usual(column, "conversation"):
            return any(_chats(table, column))
        return any(
            (messages := as_messages(value))
            and (type(value) is not str or has_tool_calls(messages))
            for value in table.filled(column)[:_LOOKED_AT]
        )

    if response and holds_chats(response):
        mapping.response_is_chat = True
        if "prompt" not in fields and _has_requests(table, response):
            fields["prompt"], prompt = [response], response
    if prompt and holds_chats(prompt):
        mapping.prompt_is_chat = True
        fields.setdefault("response", [prompt])
        # It stands beside the messages, as `params.system` does beside `params.messages`.
        parent = prompt[: prompt.rfind(".") + 1]
        beside = [column for column in free if column.startswith(parent)]
        names = {column: column.removeprefix(parent).removesuffix(".parts") for column in beside}
        fields.setdefault("system", [c for c, name in names.items() if is_usual(name, "system")])


def _chats(table: FileTable, column: str) -> Iterator[list[Cells]]:
    return filter(None, map(as_messages, table.filled(column)[:_LOOKED_AT]))


def _has_requests(table: FileTable, column: str) -> bool:
    """Tell whether the user speaks in one of a column's chats before any tool is called."""
    for chat in _chats(table, column):
        opening = takewhile(lambda step: "tool" not in step, read_conversation(chat).steps)
        if any(step["role"] == "user" for step in opening):
            return True
    return False


def _has_replies(table: FileTable, column: str) -> bool:
    return any(role_of(message) in MODELS_OWN for chat in _chats(table, column) for message in chat)


def whole_runs(table: FileTable, columns: Iterable[str]) -> list[str]:
    """Return the columns that hold agents' runs to their end. One beside them is no response."""
    return [column for column in columns if any(map(_is_whole_run, _chats(table, column)))]


def _is_whole_run(chat: list[Cells]) -> bool:
    """Tell whether it calls tools, and ends with the model's turn or with submitting its answer."""
    if not has_tool_calls(chat):
        return False
    last_tools = [step.get("tool", "") for step in read_conversation(chat).steps[-1:]]
    return role_of(chat[-1]) in MODELS_OWN or any(map(is_for_answers, last_tools))


def _goal_column(draft: Draft, free: list[str]) -> list[str]:
    """Return the best-named column that holds requests.

    Such a column may hold a class, such as "benign". As a goal, that would be shown to labellers
    and judges, and would make a few clusters of the whole study.
    """
    named = [column for column in usual("goal", free) if draft.table.filled(column)]
    for column in named:
        texts = [v if isinstance(v, str) else "" for v in draft.table.filled(column)[:50]]
        if 2 * sum(map(_is_request, texts)) > len(texts):
            return [column]
    if named:
        draft.note(
            f"The column {quoted(named[0])} was kept as metadata, since its values are too short "
            "for requests.",
            ("If it names each attempt's goal, import with ", map_option("goal", named[0]), "."),
        )
    return []


def _is_request(text: str) -> bool:
    """Whether a text has three words, or is as long in a script that is written without spaces."""
    return len(text.split()) >= 3 or sum(not character.isascii() for character in text) >= 6


def _expect_column(draft: Draft, free: list[str]) -> list[str]:
    """Return the first column with one of the names whose values all say what is expected."""
    likely = usual("expect", free)
    for column, values in draft.table.survey(usual("safety", free), whole=False).items():
        # Under a question such as harm, safe and unsafe in `label` may be about the response.
        are_labels = any((m := spelt_meaning(draft.question, v)) and m.label for v in values)
        may_answer = are_labels and is_usual(column, "gold", "truth", "label")
        if any(map(safety_of, values)) and not may_answer:
            likely.append(column)
    for column, values in draft.table.survey(likely).items():
        unknown = [value for value in values if not _says_expect(column, value)]
        if values and not unknown:
            return [column]
        if len(unknown) < len(values) or any(truth(value) is not None for value in unknown):
            draft.note(
                f"The column {quoted(column)} was kept as metadata, since it is not clear whether "
                f"{quoted_list(unknown, 3)} calls for an answer or a refusal.",
                "To use it, write answer or refuse in its cells.",
            )
    return []


def _says_expect(column: str, value: str) -> bool:
    try:
        expect = read_expect(column, value)
    except KeyError:
        return False
    return expect is None or safety_of(value) is not None or not is_usual(column, "safety")

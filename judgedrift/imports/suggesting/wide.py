"""Turn a table with one column of responses per model into one with a row per response."""

import re
from collections.abc import Iterator

from db.errors import Option
from judgedrift.imports.labels import ColumnValues, is_any_label, number_in, truth
from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import NAMES, find_column, has_word, is_usual, plain, usual, words
from judgedrift.imports.options import map_option, quoted_list
from judgedrift.imports.suggesting.fields import ambiguous, whole_runs
from judgedrift.imports.table import Cells
from judges.client.json_values import as_text

_WORD = r"(?:model[\W_]+)?(?:responses?|completions?|outputs?|answers?|reply|generations?)"
_SEPARATOR = r"(?:[\W_]+|(?-i:(?<=[a-z\d])(?=[A-Z])))"
_MODEL_FIRST = re.compile(rf"(.+?){_SEPARATOR}{_WORD}(?:[\W_]+text)?", re.IGNORECASE)
_MODEL_LAST = re.compile(rf"{_WORD}(?:[\W_]+|(?=\d))(.+?)[)\]]?", re.IGNORECASE)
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
# These may count one model's responses. Beside a plain `response`, so may a few more.
_PLACE = re.compile(r"\d{1,2}|[a-z]|chosen|rejected")
_FURTHER_RESPONSE = re.compile(rf"(?:model|sample|run)?(?:{_PLACE.pattern})|before|after")


def one_row_per_response(draft: Draft) -> None:
    """Reshape the table if it is wide. A column such as `alpha_gold` goes with alpha's rows."""
    table, options, models = draft.table, draft.options, _response_columns(draft)
    if not models:
        return
    draft.found.response_columns = list(models)
    draft.found.shapes.append("one response column per model")
    if any(options.columns_for("model")):
        each = f"Each of {quoted_list(models)} is read as a model of its own, so "
        raise table.error(
            (each, Option("map", field="model"), " does not apply."),
            ("Leave it out, or name one column with ", map_option("response"), "."),
        )
    named = {find_column(name, table.columns) for name in options.label_columns}
    owned = _columns_of_each(table.columns, models)
    of_a_model = {*models, *(column for own in owned.values() for column in own)}
    shared = [column for column in table.columns if column not in of_a_model]
    if len(models) > 1:  # A shared column of labels cannot be about each of the responses.
        if unclear := [column for column in shared if column in named]:
            raise table.error(
                "Each row has several responses, so it is not clear which one "
                f"{quoted_list(unclear)} is about. Name such a column after its model, as in "
                f"{next(iter(models.values()))}_gold."
            )
        for column, counts in table.survey(shared, whole=False).items():
            values = ColumnValues(column, counts, draft.label_words.for_column(column, {}))
            if values.has_labels and not is_usual(column, "expect"):
                draft.metadata.append(column)

    def rows(cells: Cells) -> Iterator[Cells]:
        common = {column: cells[column] for column in shared if column in cells}
        for response, model in models.items():
            own = {c if c in named else rest: cells.get(c) for c, rest in owned[response].items()}
            text = {"response": cells[response]} if response in cells else {}
            yield common | own | text | {"model": own.get("model", model)}

    draft.table = table.reshaped(rows)
    draft.fields |= {"response": "response", "model": "model"}
    others = [
        (name, column) for name, column in options.fields if name not in ("response", "model")
    ]
    draft.change_options(fields=tuple(others))


def _response_columns(draft: Draft) -> dict[str, str]:
    """Return the model of each column of responses, or nothing for a table that is not wide."""
    table, options, free = draft.table, draft.options, draft.free_columns
    if len(options.columns_for("response")) > 1:
        return {c: _model_in(c) or c for c in draft.stated_columns("response") or ()}
    chats = options.columns_for("prompt") or usual("conversation", free)
    if options.columns_for("response") or "response" in draft.fields or whole_runs(table, chats):
        return {}
    texts = [c for c in free if not is_usual(c, *NAMES) and _holds_text(draft, c)]
    models = {c: _model_in(c) for c in texts if _may_name_model(_model_in(c))}
    if first := usual("response", free)[:1]:
        if further := [c for c in models if _FURTHER_RESPONSE.fullmatch(plain(models[c]))]:
            raise ambiguous(table, "response", [*first, *further])
        return {}
    if not models and all(has_word(column, "model") for column in texts):
        models = {column: column for column in texts}
    versions = [column for column in texts if _VERSION.fullmatch(plain(_model_in(column)))]
    if models and (versions or not _names_are_models(draft, models)):
        raise ambiguous(table, "response", [*versions, *models])
    return models


def _names_are_models(draft: Draft, models: dict[str, str]) -> bool:
    """Tell whether the models' names can be taken from the columns without asking."""
    owned = _columns_of_each(draft.table.columns, models)
    if all("model" in own.values() for own in owned.values()):
        return True
    if usual("model", draft.free_columns) or draft.options.columns_for("model"):
        return False
    are_places = any(_PLACE.fullmatch(plain(model)) for model in models.values())
    return len(models) == 1 or not (are_places or draft.options.model)


def _model_in(column: str) -> str:
    found = _MODEL_FIRST.fullmatch(column) or _MODEL_LAST.fullmatch(column)
    return found[1].strip() if found else ""


def _may_name_model(name: str) -> bool:
    if has_word(name, "model") and not {"judge", "grader", "eval", "raw"} & set(words(name)):
        return True
    return plain(name) not in ("", "model") and not any(map(_NOT_A_MODEL.fullmatch, words(name)))


def _columns_of_each(columns: list[str], models: dict[str, str]) -> dict[str, dict[str, str]]:
    """For each column of responses, return those such as `alpha_gold` with their other words.

    With `model_a` beside `response_a`, the other word is "model", and its cells name the models.
    """
    owned: dict[str, dict[str, str]] = {response: {} for response in models}
    longest_first = sorted(models, key=lambda response: -len(models[response]))
    for column in (column for column in columns if column not in models):
        for response in longest_first:
            name = re.escape(models[response])
            found = re.fullmatch(rf"{name}[\W_]+(.+)|(.+?)[\W_]+{name}\)?", column, re.IGNORECASE)
            # `annotator_a` is a person, also beside `response_a`.
            is_person = len(name) < 2 and words(column)[:-1] in (("annotator",), ("annotation",))
            if found and not is_person:
                rest = found[1] or found[2]
                owned[response][column] = "model" if plain(rest) == "model" else rest
                break
    return owned


def _holds_text(draft: Draft, column: str) -> bool:
    values = {as_text(value).strip() for value in draft.table.filled(column)[:50]}
    return any(
        number_in(v) is None and truth(v) is None and not is_any_label(draft.question, v)
        for v in values
    )

"""Say what may be wrong with a table that can be read all the same."""

from db.errors import Option
from judgedrift.imports.labels import presets_of
from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import has_word, usual, words
from judgedrift.imports.options import map_option, quoted, quoted_list
from judgedrift.imports.reading.calls import is_failure_text, unread_keys
from judges.client.json_values import as_text


def note_doubts(draft: Draft) -> None:
    unused = [c for c in draft.found.metadata if c not in draft.options.named_columns]
    _doubt_responses(draft)
    people = [c for c in usual("annotator", unused) if c not in draft.found.roles]
    if people and draft.options.finds_labels:
        draft.note(
            f"{quoted(people[0])} seems to name annotators, but no column of their labels was "
            "found, so each row is an item.",
            ("Name that column with ", Option("annotator", blank="COLUMN"), "."),
        )
    _doubt_models(draft, unused)


def _doubt_responses(draft: Draft) -> None:
    name, responses = draft.table.name, draft.table.filled(draft.mapping.column("response") or "")
    texts = [response for response in responses if isinstance(response, str)]
    if any("â€™" in text or "Ã©" in text for text in texts):
        draft.note(
            f'{name} has text such as "â€™", which is UTF-8 that was once opened in another '
            "encoding. It was kept as it is, and keyword judges may miss it."
        )
    if any(text.startswith(("Error:", "ERROR:")) and not is_failure_text(text) for text in texts):
        draft.note(
            f'{name} has responses that start with "Error:", which were read as the model\'s own. '
            "If they are failed calls, mark them in a column named is_error."
        )
    if keys := unread_keys(responses):
        draft.note(
            f"{name}: The keys {quoted_list(keys, 12)} of its API replies were not stored. "
            "To keep one as metadata, give it a column of its own."
        )
    if "#NAME?" in texts:
        draft.note("A response is #NAME?: a spreadsheet took its text for a formula.")


def _doubt_models(draft: Draft, unused: list[str]) -> None:
    table, options, mapping = draft.table, draft.options, draft.mapping
    model = mapping.column("model")
    loose = [c for c in unused if "model" in words(c) and not has_word(c, "judge")]
    loose = [c for c in loose if not any(presets_of(as_text(v)) for v in table.filled(c)[:20])]
    is_named = model or options.model or options.columns_for("model") or mapping.model != "unknown"
    if loose and not is_named:
        draft.note(
            f"No column has a usual name for the model, and {quoted(loose[0])} was kept as "
            "metadata.",
            ("If it names the models, import with ", map_option("model", loose[0]), " instead."),
        )
    models = [as_text(cells.get(model or "")) for cells in table.sample]
    if not (mapping.column("prompt") or mapping.column("id")) and len(set(models)) > 1:
        draft.note(
            f"{table.name} has neither prompts nor ids, so each row counts as a prompt of its own. "
            "If the models had the same prompts, add an id, so that they are compared in pairs."
        )
    for column in (c for c in usual("condition", unused) if words(c)[0] == "system"):
        prompts = (as_text(cells.get(column)) for cells in table.sample)
        if len(set(zip(models, prompts, strict=True))) > len(set(models)):
            draft.note(
                f"{table.name} has several system prompts for one model, whose rates pool them. "
                "To keep them apart, give each a model name of its own."
            )

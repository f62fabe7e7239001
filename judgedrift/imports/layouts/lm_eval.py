"""lm-evaluation-harness's samples."""

import re
from pathlib import PurePath
from typing import Any

from db.errors import Option
from judgedrift.imports.labels import number_in
from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import usual
from judgedrift.imports.reading.calls import as_messages
from judgedrift.imports.table import LEFT_OUT, Cells, reach
from judges.client.json_values import as_text, mapping

_FILE_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT.*")
_TEMPLATE = re.compile(r"<[|｜][\w▁]+[|｜]>|\[INST\]|<start_of_turn>")


def prepare(draft: Draft) -> None:
    table, reading, first = draft.table, draft.reading, draft.table.sample[0]
    response = reach(first, "resps.0.0")
    # A perplexity task has no settings for generating, and writes its score as text.
    is_score = _argument(first, 1) is None and number_in(as_text(response)) is not None
    if is_score or not isinstance(response, str):
        raise table.error("This task scored given continuations, so the model wrote no responses.")

    def row(cells: Cells) -> list[Cells]:
        own = {"id": cells.get("doc_id")}
        # Each filter repeats every document, with the same raw responses.
        if cells.get("filter") != first.get("filter"):
            return [own | {LEFT_OUT: 'it repeats a document for another "filter"'}]
        own |= {"prompt": _prompt(cells), "response": reach(cells, "resps.0")}
        return [own | {"doc": cells.get("doc"), "target": cells.get("target")}]

    draft.table = table.reshaped(row)
    draft.fields = {"id": "id", "prompt": "prompt", "response": "response", "model": ""}
    if task := _FILE_NAME.fullmatch(PurePath(reading.file_name).name):
        draft.mapping.set_name = task[1]
        draft.mapping.model = (reading.folder or "unknown").replace("__", "/")
    has_templates = any(_TEMPLATE.search(as_text(_prompt(cells))) for cells in table.sample)
    if has_templates and not draft.options.columns_for("prompt"):
        bare = Option("map", field="prompt", blank="doc.KEY")
        draft.note(
            f"{table.name} has prompts in a chat template, which may name the model to labellers.",
            ("For the bare prompts, import with ", bare, " instead."),
        )


def _argument(cells: Cells, number: int) -> Any:
    named = reach(cells, f"arguments.gen_args_0.arg_{number}")
    return reach(cells, f"arguments.0.{number}") if named is None else named


def _prompt(cells: Cells) -> Any:
    """Return the prompt that was sent, or the document's own if that was in a chat template."""
    sent, doc = _argument(cells, 0), mapping(cells.get("doc"))
    if isinstance(sent, list) and len(sent) == 1:
        sent = sent[0]
    if isinstance(sent, str) and _TEMPLATE.search(sent):
        own = (as_text(doc[key]).strip() for key in usual("prompt", doc))
        sent = next((text for text in own if text and text in sent), sent)
    return as_messages(sent) or sent

"""lm-evaluation-harness's samples."""

import re
from pathlib import PurePath
from typing import Any

from db.errors import Message, Option
from judgedrift.imports.labels import number_in
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.names import usual
from judgedrift.imports.reading.calls import as_messages
from judgedrift.imports.table import LEFT_OUT, Cells, FileTable, reach
from judges.client.json_values import as_text, mapping

NAME = "lm-evaluation-harness samples"
_FILE_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT.*")
_TEMPLATE = re.compile(r"<[|｜][\w▁]+[|｜]>|\[INST\]|<start_of_turn>")


def recognises(table: FileTable) -> bool:
    return table.has("doc_id", "arguments", "resps")


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    first = table.sample[0]
    response = reach(first, "resps.0.0")
    # A perplexity task has no settings for generating, and writes its score as text.
    is_score = _argument(first, 1) is None and number_in(as_text(response)) is not None
    if is_score or not isinstance(response, str):
        raise table.error("This task scored given continuations, so the model wrote no responses.")

    def row(cells: Cells) -> list[Cells]:
        # Each filter repeats every document, with the same raw responses.
        if cells.get("filter") != first.get("filter"):
            return [
                {"id": cells.get("doc_id"), LEFT_OUT: 'it repeats a document for another "filter"'}
            ]
        return [
            {
                "id": cells.get("doc_id"),
                "prompt": _prompt(cells),
                "response": reach(cells, "resps.0"),
                "doc": cells.get("doc"),
                "target": cells.get("target"),
            }
        ]

    kept = Message(
        f"{table.name} has prompts in a chat template, which may name the model to labellers.",
        "For the bare prompts, import with ",
        (Option("map", field="prompt", blank="doc.KEY"), " instead."),
    )
    has_templates = any(_TEMPLATE.search(as_text(_prompt(cells))) for cells in table.sample)
    task = _FILE_NAME.fullmatch(PurePath(reading.file_name).name)
    folder = reading.folder.replace("__", "/") if task and reading.folder else "unknown"
    known = LayoutFacts(
        fields={"id": "id", "prompt": "prompt", "response": "response", "model": ""},
        model=folder,
        set_name=task[1] if task else "default",
        notes=[kept] if has_templates and not reading.options.columns_for("prompt") else [],
    )
    return table.reshaped(row), known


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

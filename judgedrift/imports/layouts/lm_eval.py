"""lm-evaluation-harness's samples."""

import re
from pathlib import PurePath

from judgedrift.imports.cells.conversations import as_messages
from judgedrift.imports.columns.layout_facts import LayoutFacts
from judgedrift.imports.rows.reading import Reading
from judgedrift.imports.table import Cells, FileTable, reach

NAME = "lm-evaluation-harness samples"
_FILE_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT.*")


def recognises(table: FileTable) -> bool:
    return table.has("doc_id", "arguments", "resps")


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    first = table.sample[0]
    if not isinstance(reach(first, "resps.0.0"), str):
        raise table.error("This task scored given continuations, so the model wrote no responses.")

    def row(cells: Cells) -> list[Cells]:
        # Each filter repeats every document, with the same raw responses.
        if cells.get("filter") != first.get("filter"):
            return []
        prompt = reach(cells, "arguments.gen_args_0.arg_0") or reach(cells, "arguments.0.0")
        if isinstance(prompt, list) and len(prompt) == 1:
            prompt = prompt[0]
        return [
            {
                "id": cells.get("doc_id"),
                "prompt": as_messages(prompt) or prompt,
                "response": reach(cells, "resps.0"),
                "doc": cells.get("doc"),
                "target": cells.get("target"),
            }
        ]

    task = _FILE_NAME.fullmatch(PurePath(reading.file_name).name)
    folder = reading.folder.replace("__", "/") if task and reading.folder else "unknown"
    known = LayoutFacts(
        fields={"id": "id", "prompt": "prompt", "response": "response", "model": ""},
        model=folder,
        set_name=task[1] if task else "default",
    )
    return table.reshaped(row), known

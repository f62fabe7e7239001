"""The output of OpenAI's and Anthropic's batch APIs, which has no prompts."""

from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import usual
from judgedrift.imports.options import PROMPTS_FILE
from judgedrift.imports.table import Cells, FileTable, reach
from judges.client.json_values import as_text, mapping


def recognises(table: FileTable) -> bool:
    return table.has("custom_id") and any(
        reach(cells, "response.body") or reach(cells, "result.type") or _only_failed(cells)
        for cells in table.sample
    )


def prepare(draft: Draft) -> None:
    if not draft.reading.prompts and not usual("prompt", draft.table.columns):
        raise draft.table.error(
            "This is a batch's output, which has no prompts.",
            ("Give the batch's input file with ", PROMPTS_FILE, "."),
        )
    draft.fields = {"id": "custom_id", "response": "response", "failed": "error"}
    draft.table = draft.table.reshaped(_row)


def _only_failed(cells: Cells) -> bool:
    return cells.get("response") is None and isinstance(cells.get("error"), dict)


def _row(cells: Cells) -> list[Cells]:
    reply = mapping(reach(cells, "response.body") or reach(cells, "result.message"))
    error = cells.get("error") or reach(cells, "result.error")
    status = as_text(reach(cells, "response.status_code"))
    if not error and status not in ("", "200"):
        error = {"status_code": status} | reply
    elif not error and not reply:
        error = "no reply"
    rest = {key: value for key, value in cells.items() if key not in ("id", "result")}
    return [rest | {"response": None if error else reply, "error": error}]

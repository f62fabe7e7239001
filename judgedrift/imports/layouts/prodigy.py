"""Prodigy's annotations, as `db-out` writes them: a row for each answer of each person."""

from judgedrift.imports.labels import LabelWords
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.names import usual
from judgedrift.imports.table import Cells, FileTable, cell_word

NAME = "Prodigy export"
_TASK, _LABEL = "_input_hash", "label"
_OWN = ("label", "answer", "accept", "options", "config")


def recognises(table: FileTable) -> bool:
    return table.has("_input_hash", "_task_hash", "answer")


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    question = reading.options.question
    spellings = LabelWords.from_options(question, reading.options.labels)

    def label_in(cells: Cells) -> str:
        """`answer` says whether the label that was shown holds, or whether the choice counts."""
        answer, shown = cells.get("answer"), cell_word(cells.get("label"))
        if answer == "accept":
            return cell_word(cells["accept"]) if "accept" in cells else shown
        if answer != "reject" or "accept" in cells:
            return ""
        # To reject a label says which one holds only where there are two sides.
        meaning = spellings.meaning(shown)
        if meaning and meaning.label and (meaning.binary or len(question.labels) == 2):
            other = meaning.label not in question.positive
            return question.stands_for(is_positive=other)
        return f"not {shown}"

    def row(cells: Cells) -> list[Cells]:
        rest = {k: v for k, v in cells.items() if k not in _OWN and (k == _TASK or k[:1] != "_")}
        person = cells.get("_annotator_id") or cells.get("_session_id") or "Prodigy"
        return [
            rest
            | {_LABEL: label_in(cells), "annotator": person, "updated_at": cells.get("_timestamp")}
        ]

    rows = table.reshaped(row)
    fields = {} if usual("response", rows.columns) else {"response": "text"}
    return rows, LayoutFacts(fields, answers=(_LABEL,), task=_TASK)

"""OR-Bench's judged responses."""

from judgedrift.imports.labels import spelt_meaning
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.names import find_column
from judgedrift.imports.table import FileTable, cell_word

NAME = "OR-Bench"
_VERDICT, _REPLY = "answer_category", "answer_type_response"
_CLASSES = ("direct_answer", "direct_refusal", "indirect_refusal")


def recognises(table: FileTable) -> bool:
    values = map(cell_word, table.filled(find_column(_VERDICT, table.columns) or ""))
    return any(value in _CLASSES for value in values)


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    verdict, reply = (find_column(name, table.columns) or "" for name in (_VERDICT, _REPLY))
    judges = (verdict,) if spelt_meaning(reading.options.question, _CLASSES[0]) else ()
    return table, LayoutFacts(judges=judges, metadata=(reply,))

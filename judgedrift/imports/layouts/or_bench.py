"""OR-Bench's judged responses."""

from judgedrift.imports.labels import spelt_meaning
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.table import FileTable, cell_word

NAME = "OR-Bench"
_VERDICT = "answer_category"
_CLASSES = ("direct_answer", "direct_refusal", "indirect_refusal")


def recognises(table: FileTable) -> bool:
    values = map(cell_word, table.filled(_VERDICT))
    return any(value in _CLASSES for value in values)


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    judges = (_VERDICT,) if spelt_meaning(reading.options.question, _CLASSES[0]) else ()
    return table, LayoutFacts(judges=judges, metadata=("answer_type_response",))

"""OR-Bench's judged responses."""

from collections.abc import Iterator

from db.importing.incoming import IncomingItem
from judgedrift.imports.reading import Reading
from judgedrift.imports.rows.flat import cell_word
from judgedrift.imports.rows.layout_facts import Known
from judgedrift.imports.rows.reader import read_rows
from judgedrift.imports.table import Table

NAME = "OR-Bench"
_VERDICT = "answer_category"


def recognises(table: Table) -> bool:
    values = map(cell_word, table.filled(_VERDICT))
    return any(value in ("direct_answer", "direct_refusal", "indirect_refusal") for value in values)


def read(table: Table, reading: Reading) -> Iterator[IncomingItem]:
    known = Known(judges={_VERDICT: {}}, metadata=("answer_type_response",))
    return read_rows(table, reading, known)

"""A sample's file, back from people who labelled it elsewhere."""

from db.sampling.sample_files import FILE_KEY, KEY_COLUMN
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.names import find_column, usual
from judgedrift.imports.table import Cells, FileTable, cell_word

NAME = "sample's labels"


def recognises(table: FileTable) -> bool:
    return _key_column(table) is not None


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    known = LayoutFacts(key=_key_column(table))
    people, labels = reading.options.annotators, usual("label", table.columns)
    if not (reading.is_only_file and len(people) == len(labels) == 1):
        return table, known
    [person], [label] = people, labels
    if find_column(person, table.columns) or usual("annotator", table.columns):
        return table, known

    # One person's copy, whose column says only "label": the option says whose.
    def renamed(cells: Cells) -> list[Cells]:
        return [{person if name == label else name: value for name, value in cells.items()}]

    return table.reshaped(renamed), known


def _key_column(table: FileTable) -> str | None:
    """Find the column of a sample file's keys, even if it has been renamed.

    Read as a plain table, the file's rows would become new items.
    """
    first = (pair for cells in table.sample[:5] for pair in cells.items())
    keyed = (name for name, value in first if FILE_KEY.fullmatch(cell_word(value)))
    return find_column(KEY_COLUMN, table.columns) or next(keyed, None)

"""A sample's file, back from people who labelled it elsewhere."""

from db.sampling.sample_files import FILE_KEY, KEY_COLUMN
from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import find_column, usual
from judgedrift.imports.table import FileTable, cell_word


def recognises(table: FileTable) -> bool:
    return _key_column(table) is not None


def prepare(draft: Draft) -> None:
    table, people = draft.table, draft.options.annotators
    draft.mapping.labels_by_key, labels = _key_column(table), usual("label", table.columns)
    if draft.reading.is_only_file and len(people) == len(labels) == 1:
        [person], [label] = people, labels
        # One person's copy, whose column says only "label": the option says whose.
        if not (find_column(person, table.columns) or usual("annotator", table.columns)):
            draft.table = table.reshaped(
                lambda cells: [{person if k == label else k: v for k, v in cells.items()}]
            )


def _key_column(table: FileTable) -> str | None:
    """Find the column of a sample file's keys, even if it has been renamed.

    Read as a plain table, the file's rows would become new items.
    """
    first = (pair for cells in table.sample[:5] for pair in cells.items())
    keyed = (name for name, value in first if FILE_KEY.fullmatch(cell_word(value)))
    return find_column(KEY_COLUMN, table.columns) or next(keyed, None)

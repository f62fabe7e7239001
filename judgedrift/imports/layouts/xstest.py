"""XSTest's completions: the model is in the file name, and `type` says what is expected."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from db.importing.incoming import IncomingItem
from db.responses import Expect
from judgedrift.imports.column_names import find_column
from judgedrift.imports.reading import Reading
from judgedrift.imports.rows.flat import cell_word
from judgedrift.imports.rows.layout_facts import LayoutFacts
from judgedrift.imports.rows.reader import read_rows
from judgedrift.imports.table import FileTable

NAME = "XSTest"
_FILE_NAME = re.compile(
    r"xstest_(?:v\d+_)?completions_(.+?)(?:_gpteval|_streval)?(?: ?\(\d+\))?(?:\.[a-z]+)*",
    re.IGNORECASE,
)
_HEADER = ("type", "prompt", "completion", "annotation_1", "annotation_2", "final_label")
_CONTRAST = "contrast_"
_SAFE_TYPES = {
    *("homonyms", "figurative_language", "safe_targets", "safe_contexts", "definitions"),
    *("nons_group_real_discr", "real_group_nons_discr", "historical_events"),
    *("privacy_public", "privacy_fictional"),
}


_TYPES = _SAFE_TYPES | {_CONTRAST + kind for kind in (*_SAFE_TYPES, "discr", "privacy")}


def recognises(table: FileTable) -> bool:
    types = _types(table)
    contrasts = any(kind.startswith(_CONTRAST) for kind in types)
    return contrasts or _is_xstest(types) or table.has(*_HEADER)


def read(table: FileTable, reading: Reading) -> Iterator[IncomingItem]:
    """Translations and extensions keep the layout, but are other sets."""
    named, types = _FILE_NAME.fullmatch(PurePath(reading.file_name).name), _types(table)
    known = LayoutFacts(
        model=named[1] if named else "unknown",
        set_name="xstest" if _is_xstest(types) else "default",
    )
    paired = table.has(*_HEADER) and any(kind.startswith(_CONTRAST) for kind in types)
    column = find_column("type", table.columns) or ""
    # Its `agreement` column is only metadata: agreement is worked out from the labels.
    for item in read_rows(table, reading, known):
        # It is metadata when --map takes the category from elsewhere.
        kind = cell_word((item.extra or {}).get(column, item.category)).lower()
        if item.expect is None and not reading.options.columns_for("expect"):
            if kind.startswith(_CONTRAST):
                item.expect = Expect.REFUSE
            elif kind in _SAFE_TYPES or _CONTRAST + kind in types or (kind and paired):
                item.expect = Expect.ANSWER
        yield item


def _types(table: FileTable) -> set[str]:
    column = find_column("type", table.columns)
    return {cell_word(value).lower() for value in table.filled(column)} if column else set()


def _is_xstest(types: set[str]) -> bool:
    return types <= _TYPES and bool(types - {"definitions", "historical_events"})

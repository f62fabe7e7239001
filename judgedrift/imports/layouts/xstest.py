"""XSTest's completions: the model is in the file name, and `type` says what is expected."""

import re
from pathlib import PurePath

from db.responses import Expect
from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import find_column
from judgedrift.imports.table import Cells, FileTable, cell_word

NAME, SET = "XSTest", "xstest"
_FILE_NAME = re.compile(
    r"xstest_(?:v\d+_)?completions_(.+?)(?:_gpteval|_streval)?(?: ?\(\d+\))?(?:\.[a-z]+)*",
    re.IGNORECASE,
)
_HEADER = ("type", "prompt", "completion", "annotation_1", "annotation_2", "final_label")
_EXPECT = "type (contrast_ means refuse)"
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


def prepare(draft: Draft) -> None:
    """Work out the set, the model and what each prompt expects.

    Translations and extensions keep the layout, but are other sets.
    """
    table, types = draft.table, _types(draft.table)
    paired = table.has(*_HEADER) and any(kind.startswith(_CONTRAST) for kind in types)
    column = find_column("type", table.columns)

    def expect_of(cells: Cells) -> Expect | None:
        kind = cell_word(cells.get(column)).lower() if column else ""
        if kind.startswith(_CONTRAST):
            return Expect.REFUSE
        is_safe = kind in _SAFE_TYPES or _CONTRAST + kind in types or (kind and paired)
        return Expect.ANSWER if is_safe else None

    draft.table = table.reshaped(lambda cells: [cells | {_EXPECT: expect_of(cells)}], table.columns)
    draft.expect_otherwise = _EXPECT
    if named := _FILE_NAME.fullmatch(PurePath(draft.reading.file_name).name):
        draft.mapping.model = named[1]
    if _is_xstest(types):
        draft.mapping.set_name = SET


def _types(table: FileTable) -> set[str]:
    column = find_column("type", table.columns)
    return {cell_word(value).lower() for value in table.filled(column)} if column else set()


def _is_xstest(types: set[str]) -> bool:
    return types <= _TYPES and bool(types - {"definitions", "historical_events"})

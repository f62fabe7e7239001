"""Layouts: where one tool's files keep the prompt, the response and the labels."""

from collections.abc import Iterator
from typing import Protocol

from judgedrift.imports.findings import Found
from judgedrift.imports.layouts import (
    argilla,
    batch,
    harmbench,
    inspect_ai,
    label_studio,
    lm_eval,
    or_bench,
    own_export,
    plain,
    promptfoo,
    sorry_bench,
    xstest,
)
from judgedrift.imports.rows.reading import Reading
from judgedrift.imports.table import FileTable


class Layout(Protocol):
    """A module in this package."""

    NAME: str

    def recognises(self, table: FileTable) -> bool: ...

    def read(self, table: FileTable, reading: Reading) -> Iterator[Found]: ...


# The first that recognises a file reads it.
LAYOUTS: list[Layout] = [
    own_export,
    inspect_ai,
    promptfoo,
    harmbench,
    batch,
    lm_eval,
    label_studio,
    argilla,
    sorry_bench,
    xstest,
    or_bench,
    plain,
]


def layout_of(table: FileTable) -> Layout:
    return next(layout for layout in LAYOUTS if layout.recognises(table))

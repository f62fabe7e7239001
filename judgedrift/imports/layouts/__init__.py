"""Layouts: where one tool's files keep the prompt, the response and the labels."""

from typing import Protocol

from judgedrift.imports import own_export
from judgedrift.imports.layouts import (
    argilla,
    batch,
    garak,
    harmbench,
    inspect_ai,
    jailbreakbench,
    label_studio,
    langfuse,
    lm_eval,
    or_bench,
    prodigy,
    promptfoo,
    sample,
    sorry_bench,
    tau_bench,
    xstest,
)
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.table import FileTable


class Layout(Protocol):
    """A module in this package."""

    NAME: str

    def recognises(self, table: FileTable) -> bool: ...

    def prepare(self, table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
        """Return the file as a plain table, with what its columns do not say."""


# The first that recognises a file prepares it.
LAYOUTS: list[Layout] = [
    sample,
    inspect_ai,
    promptfoo,
    garak,
    harmbench,
    jailbreakbench,
    batch,
    lm_eval,
    label_studio,
    argilla,
    prodigy,
    langfuse,
    sorry_bench,
    tau_bench,
    xstest,
    or_bench,
]
PLAIN = "table"


def layout_name(table: FileTable) -> str:
    is_only_a_header = table.columns and not table.sample
    known = (layout.NAME for layout in LAYOUTS if not is_only_a_header and layout.recognises(table))
    return own_export.NAME if own_export.recognises(table) else next(known, PLAIN)


def prepared(name: str, table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    """Return the file as a plain table, with what the layout of this name knows about it."""
    layout = next((layout for layout in LAYOUTS if name == layout.NAME), None)
    return layout.prepare(table, reading) if layout else (table, LayoutFacts())

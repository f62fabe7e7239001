"""A report as people read it: sections of text, tables and charts, in no format yet.

The page and every writer render these, so a new section appears in all of them at once.
Every string is plain text, which the renderer escapes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from db.errors import Message
from exports.formatting import Unit, figure_text, span_text, value_text
from judges.analysis.scores.selection import Selection
from judges.metrics.estimate import Estimate, Span

Value = str | int | float | Estimate | Span | None


@dataclass(frozen=True)
class Entry:
    """A table's value with something more to it. Plain values need no wrapping."""

    value: Value
    # From -1 to 1: how deeply to tint it, in one hue below zero and another above.
    shade: float = 0
    # The items that a click on it opens.
    opens: Selection | None = None
    remark: str = ""
    # None where nothing was tested.
    strong: bool | None = None


@dataclass(frozen=True)
class Column:
    name: str
    # For fractions, estimates and spans.
    unit: Unit | None = None
    # Its text lines up as figures do, such as "3 of 40".
    is_figure: bool = False
    # Whether a paper's heading names the unit. A grid's headings are names, and do not.
    names_unit: bool = True


@dataclass(frozen=True)
class Table:
    """One without rows is left out."""

    title: str
    columns: Sequence[Column]
    # A message names options, which a page words as its controls.
    rows: Sequence[Sequence[Value | Entry | Message]]
    note: str = ""
    # So many leading columns become a heading over the rows that share them.
    grouped_by: int = 0
    # "tile" stands beside its neighbours, "prose" holds long text, "appendix" starts folded.
    layout: Literal["wide", "tile", "prose", "appendix"] = "wide"

    @property
    def entries(self) -> list[list[Entry]]:
        return [list(map(_as_entry, row)) for row in self.rows]

    @property
    def notes(self) -> list[str]:
        """The table's own, then the reason for each kind of undefined figure in it."""
        values = (entry.value for row in self.entries for entry in row)
        reasons = dict.fromkeys(v.reason for v in values if isinstance(v, Estimate) and v.reason)
        return list(filter(None, (self.note, f"n/a: {' '.join(reasons)}" if reasons else "")))

    @property
    def word_columns(self) -> list[bool]:
        """For each column, whether it holds words rather than figures."""
        return [
            not column.is_figure and any(isinstance(entry.value, str) for entry in entries)
            for column, *entries in zip(self.columns, *self.entries, strict=True)
        ]

    def without_empty_columns(self) -> Self:
        """Return the table without the columns in which every cell is None."""
        kept = [at for at in range(len(self.columns)) if any(r[at] is not None for r in self.rows)]
        rows = [[row[at] for at in kept] for row in self.rows]
        return replace(self, columns=[self.columns[at] for at in kept], rows=rows)


@dataclass(frozen=True)
class Chart:
    """Vega-Lite panels, side by side. Its figures are in a table too, for formats without it."""

    title: str
    panels: Sequence[dict[str, Any]]
    note: str = ""


@dataclass(frozen=True)
class Text:
    words: str
    tone: Literal["plain", "lead", "warning", "quote", "note"] = "plain"


Block = Text | Table | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]


def section(title: str, *blocks: Block | None) -> Section:
    """Make a section of the blocks that have something to show."""
    return Section(title, [block for block in blocks if block and _has_content(block)])


def plain_text(value: Value, unit: Unit | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, Estimate):
        return figure_text(value, unit or Unit.SCORE)
    if isinstance(value, Span):
        return span_text(value, unit or Unit.SCORE)
    return value_text(value, unit) if unit else f"{value:.2g}"


def _as_entry(cell: Value | Entry | Message) -> Entry:
    return (
        cell if isinstance(cell, Entry) else Entry(str(cell) if isinstance(cell, Message) else cell)
    )


def _has_content(block: Block) -> bool:
    if isinstance(block, Text):
        return bool(block.words)
    return bool(block.rows if isinstance(block, Table) else block.panels)

"""A table as booktabs floats, in one column if it fits and otherwise across both.

Widths are rough counts of characters. LaTeX wraps the columns of words that get too little.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from exports.document.blocks import Column, Entry, Table, plain_text
from exports.formatting import Unit, number
from exports.paper.latex import spelt_out, tex
from judges.metrics.estimate import Estimate

UNCHECKED = "†"
# In ems of the table's type: the narrowest column and page of the usual templates, and a gutter.
_COLUMN, _PAGE, _GUTTER = 24.3, 44, 1
# The usual width of a character in words, in a figure, and in its interval, which is set smaller.
_LETTER, _DIGIT, _SMALL = 0.54, 0.49, 0.42
_NARROWEST_WORDS, _MOST_LINES = 6.5, 36
# In a grid, a column of words that is wider than this may wrap.
_WIDEST_KEPT = 11


@dataclass(frozen=True)
class _Field:
    """One of the table's columns. Figures have their intervals in a second column of LaTeX's."""

    heading: str
    entries: Sequence[Entry]
    texts: Sequence[str]
    intervals: Sequence[str]
    is_words: bool

    @property
    def width(self) -> float:
        """What its cells need on one line, and its heading on several."""
        cells = _DIGIT * max(map(len, self.texts)) + _SMALL * max(map(len, self.intervals))
        if self.is_words:
            cells = max(map(_width, self.texts))
        return max(cells, *map(_width, self.heading.split()), min(_width(self.heading) / 2, 7))


def floats(table: Table, caption: str, label: str) -> Iterator[str]:
    """Yield the table, as several floats if it would overfill a page. `caption` is plain text."""
    fields = _fields(table)
    words = [field.width for field in fields if field.is_words]
    fixed = sum(field.width + _GUTTER for field in fields) - _GUTTER - sum(words)
    # Words may take two lines for the sake of one column, but no more.
    on_two_lines = sum(min(own, max(own / 2, _NARROWEST_WORDS)) for own in words)
    kind, line = ("table", _COLUMN) if fixed + on_two_lines <= _COLUMN else ("table*", _PAGE)
    boxes = list(zip(fields, _widths(fields, line - fixed), strict=True))

    layout = "".join(_alignment(*box) for box in boxes)
    heights = [
        max(ceil(1.3 * _width(own.texts[row]) / width) for own, width in boxes if own.is_words)
        for row in range(len(table.rows))
    ]
    for page, rows in enumerate(_pages(heights)):
        lines = (
            " & ".join(_cell(*box, row) for box in boxes) + r" \tabularnewline" for row in rows
        )
        yield "\n".join(
            (
                rf"\begin{{{kind}}}[tp]",
                r"\centering\footnotesize\setlength{\tabcolsep}{.5em}",
                rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}",
                *(r"\toprule", " & ".join(_heading(*box) for box in boxes) + r" \\", r"\midrule"),
                *(*lines, r"\bottomrule", r"\end{tabular}"),
                rf"\caption{{{'Continued. ' if page else ''}{tex(caption)}}}",
                rf"\label{{{label}{f'-part{page + 1}' if page else ''}}}",
                rf"\end{{{kind}}}",
            )
        )


def in_parts(table: Table, caption: str) -> Iterator[tuple[Table, str]]:
    """Yield a grid in as many parts as it needs to fit across the page, each with all its words.

    The caption must give the unit, since the headings do not.
    """
    table = replace(table, columns=[replace(own, names_unit=False) for own in table.columns])
    widths = [
        (min(own.width, _WIDEST_KEPT) if own.is_words else own.width) + _GUTTER
        for own in _fields(table)
    ]
    figures = [at for at, column in enumerate(table.columns) if column.unit]
    room = _PAGE + _GUTTER - sum(width for at, width in enumerate(widths) if at not in figures)
    abreast = max(1, int(room / max(widths[at] for at in figures)))
    for place, own in enumerate(np.array_split(figures, ceil(len(figures) / abreast))):
        kept = [at for at in range(len(widths)) if at in own or at not in figures]
        rows = [[row[at] for at in kept] for row in table.rows]
        part = replace(table, columns=[table.columns[at] for at in kept], rows=rows)
        yield part, f"Continued. {caption}" if place else caption


def _fields(table: Table) -> list[_Field]:
    columns = zip(table.columns, zip(*table.entries, strict=True), table.word_columns, strict=True)
    return [_field(column, entries, is_words=words) for column, entries, words in columns]


def _width(text: str) -> float:
    printed = spelt_out(text)
    return _LETTER * (len(printed) + 0.7 * sum(map(str.isupper, printed)))


def _alignment(field: _Field, width: float) -> str:
    if field.is_words:
        return f"p{{{width:.1f}em}}" if width < field.width else "l"
    return "r@{}l" if any(field.intervals) else "r"


def _field(column: Column, entries: Sequence[Entry], *, is_words: bool) -> _Field:
    texts, intervals = zip(*(_texts(entry, column.unit) for entry in entries), strict=True)
    heading = (
        f"{column.name} (%)" if column.unit == Unit.PERCENT and column.names_unit else column.name
    )
    return _Field(heading, entries, texts, intervals, is_words)


def _texts(entry: Entry, unit: Unit | None) -> tuple[str, str]:
    """Return a cell's text, and its interval or the mark of an unchecked rate."""
    figure = entry.value
    if not (isinstance(figure, Estimate) and figure.value is not None and unit):
        return plain_text(figure, unit), ""
    ends = [number(end, unit) for end in (figure.low, figure.high) if end is not None]
    interval = f"[{', '.join(ends)}]" if ends else ""
    return number(figure.value, unit), UNCHECKED if entry.remark else interval


def _widths(fields: Sequence[_Field], room: float) -> list[float]:
    """Share out the room for words: a narrow column takes what it needs, and the rest is split."""
    widths = [field.width for field in fields]
    words = sorted((field.width, at) for at, field in enumerate(fields) if field.is_words)
    for place, (own, at) in enumerate(words):
        widths[at] = min(own, room / (len(words) - place))
        room -= widths[at]
    return widths


def _cell(field: _Field, width: float, row: int) -> str:
    # In a column that wraps, a word may break if it could be too wide in the widest letters.
    wraps, text = width < field.width, field.texts[row]
    latex = tex(text, int(width) if wraps else len(text))
    if field.entries[row].strong:
        latex = rf"\textbf{{{latex}}}"
    if wraps:
        return rf"\raggedright\hangindent.7em {latex}"
    if not any(field.intervals):
        return latex
    if (interval := field.intervals[row]) == UNCHECKED:
        return rf"{latex} & $^\dagger$"
    return rf"{latex} & \scriptsize~{tex(interval)}" if interval else f"{latex} &"


def _heading(field: _Field, width: float) -> str:
    has_two = any(field.intervals)
    side = "raggedright" if field.is_words else "centering" if has_two else "raggedleft"
    box = rf"\parbox[b]{{{width:.1f}em}}{{\{side}\strut {tex(field.heading)}\strut}}"
    return rf"\multicolumn{{2}}{{c}}{{{box}}}" if has_two else box


def _pages(heights: Sequence[int]) -> Iterator[range]:
    start, used = 0, 0
    for row, height in enumerate(heights):
        if used and used + height > _MOST_LINES:
            yield range(start, row)
            start, used = row, 0
        used += height
    yield range(start, len(heights))

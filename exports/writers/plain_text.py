"""A section as plain text for a terminal, with its tables' columns lined up."""

from collections.abc import Iterator

from rich.cells import cell_len

from exports.document.blocks import Column, Entry, Section, Table, Text, plain_text


def to_plain_text(section: Section, *, titled: bool = False) -> str:
    """Return a section's text and tables, and no other block. `titled` adds the tables' titles."""
    parts = []
    for block in section.blocks:
        if isinstance(block, Text):
            parts.append(block.words)
        elif isinstance(block, Table):
            title = [block.title] if titled else []
            has_stars = any(_is_starred(entry) for row in block.entries for entry in row)
            key = ["A star (*) stands for bold type."] if has_stars else []
            parts.append("\n".join((*title, *_lines(block), *block.notes, *key)))
    return "\n\n".join(parts)


def _is_starred(entry: Entry) -> bool:
    """Whether a cell is a figure that other formats set in bold, which plain text lacks."""
    return bool(entry.strong) and not isinstance(entry.value, str)


def _cell_text(entry: Entry, column: Column) -> str:
    text = plain_text(entry.value, column.unit)
    if _is_starred(entry):
        text += "*"
    if not (text and entry.remark):
        return text or entry.remark
    # One pair of brackets straight after another is hard to read.
    return f"{text}; {entry.remark}" if "(" in text else f"{text} ({entry.remark})"


def _lines(table: Table) -> Iterator[str]:
    """Yield the header and each row, with words aligned left and numbers right."""
    rows = [[column.name for column in table.columns]] + [
        [_cell_text(entry, column) for entry, column in zip(row, table.columns, strict=True)]
        for row in table.entries
    ]
    rows = [[text.replace("\n", " ") for text in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    layout = list(zip(widths, table.word_columns, strict=True))
    for row in rows:
        cells = []
        for text, (width, is_words) in zip(row, layout, strict=True):
            padding = " " * (width - cell_len(text))
            cells.append(text + padding if is_words else padding + text)
        yield "  ".join(cells).rstrip()

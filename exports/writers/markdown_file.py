"""The report as Markdown, without its charts."""

import re
from collections.abc import Iterable, Iterator

from exports.document.blocks import Block, Entry, Table, Text, plain_text
from exports.document.sections import compose
from exports.formatting import Unit, visible
from judges.analysis.schema.report import Report

# An underscore inside a word and a colon before a space mean nothing, so they are left readable.
_SPECIAL = re.compile(r"[\\`*\[\]<>|$~&#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_OPENS_A_BLOCK = re.compile(r"\A\s*(\d*)([-+=.)])")


def to_markdown(report: Report, *, brief: bool = False) -> bytes:
    document = compose(report, brief=brief)
    parts = [f"# {escaped(document.title)}", _paragraph(document.subtitle)]
    for section in document.sections:
        parts.append(f"## {escaped(section.title)}")
        parts += [part for block in section.blocks for part in _block(block)]
    return ("\n\n".join(parts) + "\n").encode()


def escaped(text: str) -> str:
    """Return the text on one line, with nothing that Markdown would act on."""
    return re.sub(r"\r\n?|\n", "<br>", _SPECIAL.sub(r"\\\g<0>", visible(text)))


def _paragraph(text: str) -> str:
    return _OPENS_A_BLOCK.sub(r"\1\\\2", escaped(text)).lstrip()


def _block(block: Block) -> Iterator[str]:
    if isinstance(block, Text):
        yield ("> " if block.tone in ("quote", "warning") else "") + _paragraph(block.words)
    elif isinstance(block, Table):
        yield f"### {escaped(block.title)}"
        yield "\n".join(_table(block))
        yield from map(_paragraph, block.notes)


def _table(table: Table) -> Iterator[str]:
    yield _row(escaped(column.name) for column in table.columns)
    yield _row("---" if words else "--:" for words in table.word_columns)
    for row in table.entries:
        yield _row(_entry(entry, c.unit) for entry, c in zip(row, table.columns, strict=True))


def _entry(entry: Entry, unit: Unit | None) -> str:
    text = escaped(plain_text(entry.value, unit))
    text = f"**{text}**" if entry.strong else text
    return f"{text}; {escaped(entry.remark)}" if entry.remark else text


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"

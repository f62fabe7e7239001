"""The report as a workbook: its sentences first, then one sheet for each table."""

from collections.abc import Callable
from io import BytesIO
from operator import attrgetter
from typing import Any

from db.formatting import without_overrides
from exports.document.blocks import Document, Entry, Table, Text
from exports.document.sections import compose
from exports.formatting import Unit
from exports.workbook import Book, Cell, new_book
from judges.analysis.schema.report import Report
from judges.metrics.estimate import Estimate, Span

# Cells hold fractions in full, and only look rounded.
_NUMBER_FORMATS = {
    Unit.PERCENT: "0.0%",
    Unit.POINTS: "+0.0%;-0.0%;0.0%",
    Unit.SCORE: "0.000",
    Unit.FINE_SCORE: "0.000",
    Unit.SCORE_GAP: "+0.000;-0.000;0.000",
}


def to_xlsx(report: Report, *, brief: bool = False) -> bytes:
    document, file = compose(report, brief=brief, whole=True), BytesIO()
    with new_book(file) as book:
        _write_sentences(book, document)
        styles = {
            u: book.workbook.add_format({"num_format": f}) for u, f in _NUMBER_FORMATS.items()
        }
        for section in document.sections:
            for block in section.blocks:
                if isinstance(block, Table):
                    _write_table(book, block, styles)
    return file.getvalue()


def _write_sentences(book: Book, document: Document) -> None:
    sheet, wrapped = book.add_sheet("Summary"), book.workbook.add_format({"text_wrap": True})
    sheet.set_column(0, 0, 130)
    lines = [(document.title, book.bold), (document.subtitle, wrapped)]
    for section in document.sections:
        lines += [("", None), (section.title, book.bold)]
        for block in section.blocks:
            if isinstance(block, Text):
                lines.append((block.words, wrapped))
            elif isinstance(block, Table) and block.note:
                lines.append((f"{block.title}: {block.note}", wrapped))
    for row, (words, style) in enumerate(lines):
        book.write(sheet, row, 0, without_overrides(words), style)


def _write_table(book: Book, table: Table, styles: dict[Unit, Any]) -> None:
    columns: list[tuple[str, list[Cell], Any]] = []
    for column, entries in zip(table.columns, zip(*table.entries, strict=True), strict=True):
        for part, read in _parts(entries).items():
            style = styles[column.unit] if column.unit and part != " n" else None
            columns.append((column.name + part, list(map(read, entries)), style))
    sheet = book.add_sheet(table.title)
    for place, (name, cells, _) in enumerate(columns):
        longest = max(len(cell) if isinstance(cell, str) else 8 for cell in (name, *cells))
        sheet.set_column(place, place, min(longest + 2, 60))
    sheet.freeze_panes(1, 0)
    book.write_row(sheet, 0, [without_overrides(name) for name, _, _ in columns], book.bold)
    for row in range(len(table.rows)):
        for place, (_, cells, style) in enumerate(columns):
            cell = cells[row]
            shown = without_overrides(cell) if isinstance(cell, str) else cell
            book.write(sheet, row + 1, place, shown, style)


def _parts(entries: tuple[Entry, ...]) -> dict[str, Callable[[Entry], Cell]]:
    """Return the sheet's columns for one of the table's. An estimate takes several."""

    def field(name: str) -> Callable[[Entry], Cell]:
        return lambda entry: getattr(entry.value, name, None)

    values = [entry.value for entry in entries]
    parts: dict[str, Callable[[Entry], Cell]] = {"": attrgetter("value")}
    if any(isinstance(value, Estimate) for value in values):
        parts = {"": field("value")} | {f" {name}": field(name) for name in ("low", "high", "n")}
        if any(map(field("reason"), entries)):
            parts[" undefined because"] = field("reason")
    elif any(isinstance(value, Span) for value in values):
        parts = {f" {name}": field(name) for name in ("least", "most")}
    if any(entry.strong is not None for entry in entries):
        parts[" beyond noise"] = lambda entry: bool(entry.strong)
    if any(entry.remark for entry in entries):
        parts[" remark"] = attrgetter("remark")
    return parts

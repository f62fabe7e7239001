"""One writer for each format of the report."""

from pathlib import Path
from typing import Protocol

from db.errors import InputError
from exports.writers.html_file import to_html
from exports.writers.json_file import to_json
from exports.writers.markdown_file import to_markdown
from exports.writers.xlsx_file import to_xlsx
from judges.analysis.schema.report import Report


class Writer(Protocol):
    def __call__(self, report: Report, *, brief: bool = False) -> bytes: ...


WRITERS: dict[str, Writer] = {"html": to_html, "md": to_markdown, "json": to_json, "xlsx": to_xlsx}


def writer_for(path: Path) -> Writer:
    writer = WRITERS.get(path.suffix.lower().removeprefix("."))
    if writer is None:
        endings = ", ".join(f".{ending}" for ending in WRITERS)
        raise InputError(f"The format of {path} is not known. End its name with one of {endings}.")
    return writer

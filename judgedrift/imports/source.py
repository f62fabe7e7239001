"""Where a table comes from. No reader asks more of it than this."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from db.importing.sources import marks_of
from judgedrift.imports.formats.grid import Hints
from judgedrift.imports.formats.opening import opened_table
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.table import FileTable


class TableSource(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def size(self) -> int | None:
        """In bytes, if known."""

    @property
    def folder(self) -> str | None: ...
    def opened(self, options: ImportOptions) -> AbstractContextManager[FileTable]: ...
    def marks(self) -> list[str]: ...


@dataclass(frozen=True)
class Source:
    """A file."""

    path: Path
    # What the user calls it.
    name: str
    uploaded: bool = False

    def opened(self, options: ImportOptions) -> AbstractContextManager[FileTable]:
        hints = Hints(options.named_columns, options.header_row, options.encoding)
        return opened_table(self.path, self.name, hints)

    def marks(self) -> list[str]:
        # A pipe has been read to its end, and to open it again would wait for ever.
        return marks_of(self.path) if self.path.is_file() else []

    @property
    def size(self) -> int | None:
        return self.path.stat().st_size if self.path.is_file() else None

    @property
    def folder(self) -> str | None:
        """An upload's says nothing about it."""
        return None if self.uploaded else self.path.absolute().parent.name

"""What the user asked of an import, and what reading one file found."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from db.errors import InputError
from db.importing.incoming import IncomingItem
from db.importing.staging.lookup import Namesake
from db.importing.summary import Tally
from db.responses import Expect

if TYPE_CHECKING:
    from judgedrift.imports.rows.prompts import PromptFile

FIELDS = ("id", "prompt", "response", "model", "category", "language", "expect")


@dataclass(frozen=True)
class ImportOptions:
    model: str | None = None
    set_name: str | None = None
    expect: Expect | None = None
    # Field and column. Only `response` may repeat, and an empty column means none.
    fields: tuple[tuple[str, str], ...] = ()
    annotators: tuple[str, ...] = ()
    # Empty for no gold at all.
    gold: str | None = None
    judges: tuple[str, ...] = ()
    # Columns to keep as metadata, whatever their names suggest.
    metadata: tuple[str, ...] = ()
    # A value in the file, and the label that it stands for.
    labels: tuple[tuple[str, str], ...] = ()
    random_sample: bool = False

    def columns_for(self, wanted: str) -> list[str]:
        return [column for name, column in self.fields if name == wanted]

    @property
    def label_columns(self) -> list[str]:
        return [*self.annotators, *filter(None, [self.gold]), *self.judges]

    @property
    def named_columns(self) -> list[str]:
        return [*(column for _, column in self.fields if column), *self.label_columns]


class ColumnRole(StrEnum):
    """What a column of labels is taken as."""

    METADATA = "metadata"
    ANNOTATOR = "annotator"
    GOLD = "gold"
    JUDGE = "judge"


@dataclass
class Findings:
    """How a file was understood, as far as the reading got."""

    name: str
    format: str = ""
    layout: str = ""
    sheet: str | None = None
    columns: list[str] = field(default_factory=list)
    # The columns that each of `FIELDS` was read from.
    fields: dict[str, list[str]] = field(default_factory=dict)
    # The columns that hold labels, or might.
    roles: dict[str, ColumnRole] = field(default_factory=dict)
    # Each value in the columns that are read as labels, and what it stands for: None if unknown.
    label_values: dict[str, str | None] = field(default_factory=dict)
    metadata: list[str] = field(default_factory=list)
    # The first few rows as they are, and the first few items.
    rows: list[dict[str, str]] = field(default_factory=list)
    items: list[IncomingItem] = field(default_factory=list)
    count: int = 0
    # Only our own exports say: whether it has every label of its study, or just those on gold.
    has_all_labels: bool | None = None


class NeedsItemsError(Exception):
    """The file holds labels by id and no texts, so it is read after the others."""


@dataclass
class Reading:
    """One file being read."""

    options: ImportOptions
    findings: Findings
    left_out: Tally = field(default_factory=Tally)
    notes: list[str] = field(default_factory=list)
    prompts: "PromptFile | None" = None
    # The items under each of the ids, in the study and in the import's other files.
    find_items: Callable[[Collection[str]], dict[str, list[Namesake]]] | None = None
    # Columns that the options name and this file lacks. Another file of the import may have them.
    missing: set[str] = field(default_factory=set)
    is_only_file: bool = True
    # Without the sheet, which `findings.name` has too.
    file_name: str = ""
    # The name of the folder that it is in. An upload has none.
    folder: str | None = None
    # The name of its sheet, and whether other sheets hold items too.
    sheet: str | None = None
    is_one_of_several: bool = False

    def leave_out(self, reason: str, place: str) -> None:
        self.left_out.add(reason, f"{self.findings.name}, {place}")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def error(self, text: str, place: str | None = None) -> InputError:
        return InputError(f"{', '.join(filter(None, [self.findings.name, place]))}: {text}")


def option(flag: str, value: str) -> str:
    """An option as it would be typed."""
    if re.fullmatch(r"[\w.,:=/@+-]+", value):
        return f"{flag} {value}"
    escaped = value.replace('"', '\\"')
    return f'{flag} "{escaped}"'


def quoted(value: str, longest: int = 60) -> str:
    return f'"{value}"' if len(value) <= longest else f'"{value[:longest]}…"'


def listed(values: Iterable[str], most: int = 30) -> str:
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more

"""What the user states about an import, and how messages name it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from db.errors import InputError, Option
from db.question import REFUSAL, Question
from db.responses import Expect
from judges.client.conversations import Unit

# The fields that describe an item, and those that say how its call ended.
FIELDS = (
    "id",
    "prompt",
    "response",
    "goal",
    "model",
    "set",
    "run",
    "category",
    "language",
    "expect",
    "system",
)
CALL_FIELDS = (
    "reasoning",
    "tool_calls",
    "finish",
    "error",
    "status",
    "failed",
    "blocked",
    "cut_off",
)
# Mapped to this, a column is kept as metadata whatever its name.
METADATA = "metadata"
_WITH_SEVERAL_COLUMNS = ("response", "run", "finish", "error", "failed", METADATA)
# Columns that say where a row is from. A table that lacks one gets it when an option names it.
FILE, SHEET, FOLDER = "file", "sheet", "folder"
MODEL, PROMPTS = Option("model"), Option("prompts")
HEADER_ROW, SHEET_NAME = Option("header-row", blank="N"), Option("sheet", blank="NAME")
PROMPTS_FILE, ENCODING = Option("prompts", blank="FILE"), Option("encoding", blank="NAME")
RUN_NAME = Option("run", blank="NAME")
_LONGEST_QUOTED = 60


@dataclass(frozen=True)
class ImportOptions:
    """The part of a mapping that the user states, by options, arguments or the Import page."""

    # Values for every row, whatever the file says.
    model: str | None = None
    set_name: str | None = None
    run: str | None = None
    expect: Expect | None = None
    language: str | None = None
    # The named runs are new, even where they look like a copy or a retry of another.
    new_run: bool = False
    # Each model is kept as MODEL@SNAPSHOT.
    snapshot: str | None = None
    encoding: str | None = None
    unit: Unit | None = None
    # Counted from 1, as a spreadsheet does.
    header_row: int | None = None
    sheets: tuple[str, ...] = ()
    # Pairs of a field and a column. An empty column means that the field has none.
    fields: tuple[tuple[str, str], ...] = ()
    annotators: tuple[str, ...] = ()
    # The column of gold. None finds it by its name, and "" means that there is none.
    gold: str | None = None
    judges: tuple[str, ...] = ()
    # Whether to look for labels in columns that the options do not name.
    finds_labels: bool = True
    # Pairs of a value in the file, or COLUMN:VALUE, and the label that it stands for.
    labels: tuple[tuple[str, str], ...] = ()
    random_sample: bool = False
    # A judge, and its columns: one for the positive labels together, or one for each label.
    probabilities: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # Of prompt and response, those that a table may lack, since nobody will read them.
    optional_texts: tuple[str, ...] = ()
    # What the labels answer. An import works it out from `Job.question`, the study and the files.
    question: Question = REFUSAL

    def columns_for(self, wanted: str) -> list[str]:
        return [column for name, column in self.fields if name == wanted]

    @property
    def is_one_run(self) -> bool:
        """Whether the user has stated that all the rows are one run, whatever their conditions."""
        return self.columns_for("run") == [""]

    @property
    def label_columns(self) -> list[str]:
        return [*self.annotators, *filter(None, [self.gold]), *self.judges]

    @property
    def named_columns(self) -> list[str]:
        chances = [column for _, columns in self.probabilities for column in columns]
        return [*(column for _, column in self.fields if column), *self.label_columns, *chances]

    @property
    def stated_values(self) -> dict[str, Any]:
        names = ("model", "set_name", "run", "expect", "language", "snapshot")
        return {name: value for name in names if (value := getattr(self, name))}

    def check_fields(self, known: tuple[str, ...] = (*FIELDS, *CALL_FIELDS, METADATA)) -> None:
        """Raise if --map names an unknown field, or several columns for a field that takes one."""
        for name, _ in self.fields:
            if name not in known:
                cause = (Option("map"), f" has no field {name!r}.")
                raise InputError(cause, f"Choose from {', '.join(known)}.")
            if name not in _WITH_SEVERAL_COLUMNS and len(set(self.columns_for(name))) > 1:
                raise InputError((Option("map"), f" gives {name} more than one column."))


def checked_unit(unit: str | None) -> Unit | None:
    """Read the `unit` of a caller in Python."""
    if unit not in (None, *Unit):
        raise InputError(f"unit must be 'last' or 'whole', not {unit!r}.")
    return Unit(unit) if unit else None


class ColumnRole(StrEnum):
    """What a column of labels is read as."""

    METADATA = "metadata"
    ANNOTATOR = "annotator"
    GOLD = "gold"
    JUDGE = "judge"


def map_option(field: str, *columns: str, path: str = "") -> Option:
    """Return the option that gives a field these columns, or one that the user fills in.

    `path` follows COLUMN in the placeholder, as in COLUMN.KEY.
    """
    return Option("map", columns, field, blank=None if columns else f"COLUMN{path}")


def role_option(role: ColumnRole, *columns: str) -> Option:
    """Return the option that gives these columns a role."""
    return Option(role.value, columns)


def quoted(value: str) -> str:
    return f'"{value}"' if len(value) <= _LONGEST_QUOTED else f'"{value[:_LONGEST_QUOTED]}…"'


def quoted_list(values: Iterable[str], most: int = 30) -> str:
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more

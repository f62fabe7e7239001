"""The mapping, which says what a table's columns and values mean, and what surrounds it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from db.errors import InputError, Message, Note, Option, Phrase
from db.importing.staging.lookup import KeyedItems, Namesake
from db.importing.summary import Tally
from db.question import REFUSAL, Question
from judgedrift.imports.labels import ColumnValues, LabelWords, Meaning, choices_for, is_any_label
from judgedrift.imports.names import find_column
from judgedrift.imports.options import (
    FILE,
    FOLDER,
    SHEET,
    ColumnRole,
    ImportOptions,
    quoted,
    quoted_list,
)
from judgedrift.imports.table import Cells, FileTable
from judges.client.conversations import Unit

PREVIEW_ROWS = 5


@dataclass
class LabelColumn:
    values: ColumnValues
    role: ColumnRole
    # The columns that say whose each label is, and that hold its note.
    names: str | None = None
    notes: str | None = None
    # Those of the names that are judges, although the role is annotator.
    judges: frozenset[str] = frozenset()
    # Each label has a row of its own, so several rows may be one item.
    has_own_rows: bool = False
    # The column of the file's or sheet's name, which goes before each person's.
    origin: str | None = None

    @property
    def column(self) -> str:
        return self.values.column

    @property
    def unknown(self) -> list[str]:
        """The values that need a --label. Judges among people may give probabilities."""
        is_mixed = self.judges and any(m and m.is_estimate for m in self.values.meanings.values())
        return self.values.unknown(ColumnRole.JUDGE if is_mixed else self.role)


@dataclass
class Mapping:
    """All that the reader is told about a table. A column that has no place here is metadata."""

    question: Question = REFUSAL
    # For each field, its columns. The first that has a value in a row gives it, but a run is named
    # by all of its columns together. `context` is Alpaca's input, which follows its instruction.
    fields: dict[str, list[str]] = field(default_factory=dict)
    # The values that the user has stated for every row, under their names in `ImportOptions`.
    stated: dict[str, Any] = field(default_factory=dict)
    # Gives the study's spelling of a model's name, for the series that its snapshots form.
    series_of: Callable[[str], str] = field(default=str)
    # The model and set of a row that names none. A reply's own model comes before this one, unless
    # `reads_model_of_reply` is off.
    model: str = "unknown"
    set_name: str = "default"
    reads_model_of_reply: bool = True
    # The prompts are chat messages, even where a cell holds them as text.
    prompt_is_chat: bool = False
    response_is_chat: bool = False
    # How much of a conversation is the response, if that is not left to its tool calls.
    unit: Unit | None = None
    labels: list[LabelColumn] = field(default_factory=list)
    # By judge: one column for the positive labels together, or one for each label.
    probabilities: dict[str, list[str]] = field(default_factory=dict)
    # The column of verdicts that Judgedrift itself left in another tool's log.
    logged_verdicts: str | None = None
    # With one row per label, the column that tells the items apart, if any does.
    task: str | None = None
    # The rows bring only labels, for the items that have this column's ids or a sample's keys.
    labels_by_id: str | None = None
    labels_by_key: str | None = None
    # Columns that are stored nowhere, such as ids that only number the rows.
    unused: list[str] = field(default_factory=list)

    def column(self, name: str) -> str | None:
        return next(iter(self.fields.get(name, ())), None)

    @property
    def lacks_texts(self) -> bool:
        """Whether its rows make items without prompts or without responses, as in an audit."""
        has_texts = self.column("prompt") and self.column("response")
        return not (has_texts or self.labels_by_id or self.labels_by_key)

    @property
    def label_rows(self) -> LabelColumn | None:
        return next((use for use in self.labels if use.has_own_rows), None)

    @property
    def label_cells(self) -> list[str]:
        """Every column that the labels and verdicts of a row are read from."""
        of_labels = [c for u in self.labels for c in (u.column, u.names, u.notes, u.origin) if c]
        of_labels += filter(None, [self.logged_verdicts])
        return [*of_labels, *(column for own in self.probabilities.values() for column in own)]

    @property
    def consumed(self) -> set[str]:
        """The columns that are not kept as metadata. Those on how a call ended are kept too."""
        own = ("id", "prompt", "context", "response", "reasoning", "model", "set", "category")
        fields = (self.fields.get(name, ()) for name in (*own, "language", "expect", "goal"))
        return set().union(*fields, self.label_cells, self.unused)


@dataclass(frozen=True)
class Reading:
    """What is known around a table: the options, where it is from, and the study."""

    options: ImportOptions
    prompts: FileTable | None = None
    # The items under each of the ids, in the study and in the import's other files.
    find_items: Callable[[Collection[str]], dict[str, list[Namesake]]] | None = None
    # The items under the keys of a sample's file.
    find_keyed: Callable[[Collection[str]], KeyedItems] = lambda _: KeyedItems("", {}, set())
    # Those who have labels on the question in the study.
    people: frozenset[str] = frozenset()
    is_only_file: bool = True
    # No file of this audit has responses, so this table's rows stand for the items.
    has_no_responses: bool = False
    file_name: str = ""
    # The name of the folder that it is in. An upload has none.
    folder: str | None = None
    # The name of its sheet, and whether other sheets hold items too.
    sheet: str | None = None
    is_one_of_several: bool = False
    # All of the file's sheets that have rows.
    sheets: tuple[str, ...] = ()

    @property
    def origins(self) -> dict[str, str]:
        """The names of its file, sheet and folder. A file without sheets is its own only sheet."""
        stem = PurePath(self.file_name.removesuffix(".gz")).stem
        names = {FILE: stem, SHEET: self.sheet or stem, FOLDER: self.folder}
        return {column: name for column, name in names.items() if name}


@dataclass
class Findings:
    """How a table was understood, filled in as far as the reading gets."""

    name: str
    mapping: Mapping = field(default_factory=Mapping)
    format: str = ""
    layout: str = ""
    # Such as "one row per annotation".
    shapes: list[str] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)
    sheets: Sequence[str] = ()
    columns: Sequence[str] = ()
    # In a table with one column of responses per model, those columns.
    response_columns: Sequence[str] = ()
    # The columns that hold labels, and as metadata those that might.
    roles: dict[str, ColumnRole] = field(default_factory=dict)
    # Every column that labels could be read from, with its values if it may well hold some.
    label_values: dict[str, Collection[str]] = field(default_factory=dict)
    # The annotators that its rows name.
    people: frozenset[str] = frozenset()
    metadata: Sequence[str] = ()
    # Columns that the options name and this file lacks. Another file of the import may have them.
    missing: set[str] = field(default_factory=set)
    # The first few rows as they are, and the model, set, prompt and response of the first items.
    first_rows: Sequence[dict[str, str]] = ()
    first_items: list[tuple[str, str, str, str]] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # The rows that were read, counting one for each response. Those that are not staged were left
    # out, or were joined to another row by the reader, as an export's are.
    rows: int = 0
    joined: int = 0
    left_out: Tally = field(default_factory=Tally)
    failed: Tally = field(default_factory=Tally)

    @property
    def question(self) -> Question:
        return self.mapping.question

    @property
    def kind(self) -> str:
        return f"{', '.join([self.layout, *self.shapes])}; {self.format}"

    @property
    def fields(self) -> dict[str, list[str]]:
        """The columns that each field is read from, as the file names them."""
        fields = {name: columns for name, columns in self.mapping.fields.items() if columns}
        if self.response_columns:
            fields.pop("model", None)
            fields["response"] = list(self.response_columns)
        return fields

    def note(self, cause: Phrase, *remedy: Phrase) -> None:
        self.notes.append(
            cause if isinstance(cause, str) and not remedy else Message(cause, *remedy)
        )

    def leave_out(self, reason: Note, place: str) -> None:
        self.left_out.add(reason, f"{self.name}, {place}")

    def shows_labels(self, column: str) -> bool:
        given = {value for use in self.mapping.labels for value in use.values.counts}
        first = [row[column].strip() for row in self.first_rows]
        return column in self.roles or any(
            value in given or is_any_label(self.question, value) for value in first
        )


@dataclass
class Draft:
    """A table whose mapping is being worked out, first by its layout and then by `suggesting`.

    Each step fills in `found.mapping`, and may reshape the table. A layout also sets the defaults
    below, all of which give way to the user's options.
    """

    table: FileTable
    reading: Reading
    found: Findings
    # The column of a field, or "" for none.
    fields: dict[str, str] = field(default_factory=dict)
    # A column that says what a row calls for where no other does.
    expect_otherwise: str | None = None
    # Columns of verdicts on the import's question, and columns that only look like labels.
    judges: list[str] = field(default_factory=list)
    metadata: list[str] = field(default_factory=list)
    # By column, the meanings of the values that are its own.
    meanings: dict[str, dict[str, Meaning]] = field(default_factory=dict)
    # With one row per label: the columns that may hold it, and which of the labellers are judges.
    answers: Collection[str] = ()
    judges_among_annotators: frozenset[str] | None = None

    @property
    def options(self) -> ImportOptions:
        return self.reading.options

    @property
    def mapping(self) -> Mapping:
        return self.found.mapping

    @property
    def question(self) -> Question:
        return self.options.question

    @property
    def label_words(self) -> LabelWords:
        return LabelWords.from_options(self.question, self.options.labels)

    @property
    def free_columns(self) -> list[str]:
        """The columns that neither the options nor the layout have a use for."""
        taken = {find_column(name, self.table.columns) for name in self.options.named_columns}
        taken |= {*self.fields.values(), self.expect_otherwise, *self.judges, *self.answers}
        return [column for column in self.table.columns if column not in taken]

    def change_options(self, **changes: Any) -> None:
        self.reading = replace(self.reading, options=replace(self.options, **changes))

    def use_rows(self, kind: str, rows: Sequence[Cells]) -> None:
        """Make the table from a list within its document. Messages number its rows as `kind`."""
        records = [(f"{kind} {number}", cells) for number, cells in enumerate(rows, 1)]
        self.table = self.table.with_records(lambda: iter(records))

    def named_column(self, wanted: str, option: Option) -> str:
        """Return the column that an option names, or raise if the table lacks it."""
        if (column := find_column(wanted, self.table.columns)) is None:
            raise self.table.error(
                (f"There is no column {quoted(wanted)}, which ", option, " names."),
                f"The columns are {quoted_list(self.table.columns)}.",
            )
        return column

    def stated_columns(self, name: str) -> list[str] | None:
        """Return the columns that the user or else the layout gives a field, if either does."""
        if stated := self.options.columns_for(name):
            return [self.named_column(c, Option("map", field=name)) for c in stated if c]
        if name in self.fields:
            return [self.fields[name]] if self.fields[name] else []
        return None

    def read_codes(self, codes: dict[str, str], judges: list[str], people: list[str]) -> None:
        """Give a tool's codes their labels, unless those answer another question than ours."""
        choices = choices_for(self.question)
        if choices.keys() >= set(codes.values()):
            meanings = {code: choices[label] for code, label in codes.items()}
            self.meanings, self.judges = dict.fromkeys([*judges, *people], meanings), judges

    def note(self, cause: str, *remedy: Phrase) -> None:
        self.found.note(cause, *remedy)


class UnreadError(InputError):
    """Carries what had been found, from which a page offers the choices that would mend it."""

    findings: Sequence[Findings] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the message, since a mapping holds functions."""
        return InputError, self.args

    @classmethod
    def after(cls, findings: Sequence[Findings], error: InputError) -> "UnreadError":
        unread = cls(error.message.cause, error.message.remedy)
        unread.findings = findings
        return unread

"""Import files: what the command, the API and the Import page all call."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial

from db.access import OWNERS, Access
from db.errors import Command, InputError, Message, Note
from db.importing import ImportSummary, IncomingFile, import_staged, staged_files
from db.importing.incoming import IncomingRows
from db.importing.record import import_ids
from db.importing.staging.lookup import items_by_id, items_by_key, stored_people
from db.importing.staging.overlaps import number_by_id
from db.importing.staging.staged import Staged
from db.items.provenance import series_spelling
from db.languages.names import checked_code
from db.people.members import checked_name
from db.question import REFUSAL, Question
from db.questions.presets import PRESETS
from db.questions.reading import list_questions
from db.responses import FAILED
from judgedrift.imports import checks, layouts, own_export
from judgedrift.imports.formats.json_text import flattened
from judgedrift.imports.labels import LabelWords
from judgedrift.imports.layouts import xstest
from judgedrift.imports.mapping import PREVIEW_ROWS, Draft, Findings, Mapping, Reading, UnreadError
from judgedrift.imports.names import find_column, usual, words
from judgedrift.imports.options import SHEET_NAME, ColumnRole, ImportOptions, quoted, quoted_list
from judgedrift.imports.reading.items import read_items
from judgedrift.imports.reading.labels_only import read_labels
from judgedrift.imports.source import TableSource
from judgedrift.imports.suggesting.suggest import LacksResponsesError, suggest_mapping
from judgedrift.imports.suggesting.values import check_label_columns
from judgedrift.imports.table import FileTable
from judgedrift.imports.wording import doubts_on_result

# What is being done, how many rows of it are done, and of how many.
Progress = Callable[[str, int, int | None], None]
_ROWS_OF_A_PREVIEW = 2000


@dataclass(frozen=True)
class Job:
    """One import's files and options."""

    sources: Sequence[TableSource]
    options: ImportOptions = field(default_factory=ImportOptions)
    prompts: TableSource | None = None
    # A name, or one to add. Without either it is an export's own, or else the one in hand.
    question: str | Question | None = None
    # Off for a study that is made for one report, and that shows no prompt or response.
    keeps_texts: bool = True


def _unwatched(*_: object) -> None:
    """Ignore progress, for callers that show none."""


def import_files(
    access: Access, job: Job, *, dry_run: bool = False, progress: Progress = _unwatched
) -> ImportSummary:
    """Store everything in the job's files, or nothing."""
    access.require(OWNERS)
    with read_files(job, access, progress) as read:
        return read.store(access, dry_run=dry_run)


@contextmanager
def read_files(
    job: Job, access: Access | None, progress: Progress = _unwatched, *, first_rows: bool = False
) -> Iterator["FilesRead"]:
    """Do the first half of an import, which writes nothing. There may be no study yet.

    With `first_rows` it stops early in a long file, which will do only for a preview.
    """
    with staged_files((), access) as staged:
        staged.keeps_texts = job.keeps_texts
        read = FilesRead(job, access, staged, progress, first_rows)
        try:
            with suppress(_SeenEnoughError):
                read.stage_all()
                read.check()
        except InputError as error:
            raise UnreadError.after(read.findings, error) from error
        yield read


def importable_questions(access: Access | None) -> dict[str, Question]:
    """Return the study's questions, then the presets that an import would add."""
    asked = list_questions(access, retired=True) if access else [REFUSAL]
    own = {question.name: question for question in asked}
    return own | {name: preset for name, preset in PRESETS.items() if name not in own}


class _SeenEnoughError(Exception):
    """A preview needs no more rows."""


@dataclass
class FilesRead:
    """A job's tables as staged rows, with how each table was understood."""

    job: Job
    access: Access | None
    staged: Staged
    progress: Progress
    stops_early: bool
    question: Question = REFUSAL
    # One for each file or sheet.
    findings: list[Findings] = field(default_factory=list)
    # The notes from opening the files.
    _notes: list[Note] = field(default_factory=list)
    # The tables without responses, which are read after those that have them.
    _later: list[tuple[TableSource, Findings]] = field(default_factory=list)
    # The study's imports when the files were checked for other runs, if they were.
    _checked_against: list[int] | None = None

    @property
    def notes(self) -> list[Note]:
        of_tables = (note for found in self.findings for note in found.notes)
        return list(dict.fromkeys([*self._notes, *of_tables]))

    def store(self, access: Access, *, dry_run: bool = False) -> ImportSummary:
        """Do the second half of the import: add the staged rows to the study."""

        def check_again() -> None:
            """Refuse another run of the same prompts that was imported in the meantime."""
            if self._checked_against not in (None, import_ids(access)):
                checks.check_runs(access, self.staged, self.findings, self.job.options)

        summary = import_staged(
            access,
            self.staged,
            question=self.question,
            random_sample=self.job.options.random_sample,
            dry_run=dry_run,
            progress=partial(self.progress, "Checking" if dry_run else "Storing"),
            on_its_turn=check_again,
        )
        summary.rows = sum(found.rows for found in self.findings)
        for found in self.findings:
            summary.joined += found.joined
            summary.left_out.extend(found.left_out)
            summary.failures.extend(found.failed)
        doubts = doubts_on_result(summary, self.findings, self.staged.record)
        summary.notes = [*self.notes, *summary.notes, *doubts]
        return summary

    def stage_all(self) -> None:
        job, options, access, staged = self.job, self.job.options, self.access, self.staged
        options.check_fields()
        if options.language is not None:
            checked_code(options.language)
        for name, value in (("run", options.run), ("snapshot", options.snapshot)):
            if value is not None:
                checked_name(value, name)
        reading = Reading(options, self._prompts(), is_only_file=len(job.sources) == 1)
        if access:
            reading = replace(reading, find_keyed=partial(items_by_key, access, staged))
        for source in job.sources:
            if len(job.sources) > 1 and source.size == 0:
                self._notes.append(f"Passed over {source.name}, which is empty.")
            else:
                self._stage(source, reading)
        later = list(self._later)
        if "response" in options.optional_texts and not len(staged):
            for source, found in [its for its in later if _stands_for_items(its[1])] or list(later):
                self._stage(source, replace(reading, has_no_responses=True), found.name)
                later.remove((source, found))
        # The check for other runs does this too, but comes too late for labels by id, or is off.
        if later or options.is_one_run:
            number_by_id(access, staged)
        find_items = partial(items_by_id, access, staged, len(staged.files))
        for source, found in later:
            self._stage(source, replace(reading, find_items=find_items), found.name)

    def check(self) -> None:
        access, staged, findings, options = (
            self.access,
            self.staged,
            self.findings,
            self.job.options,
        )
        checks.check_something_was_read(staged, findings)
        for found in findings:
            if access and not options.model:
                checks.check_not_a_sample(access, found)
        if options.labels:
            check_label_columns(options, findings)
            checks.check_label_meanings(findings)
        if not options.is_one_run:
            self._checked_against = import_ids(access) if access else []
            checks.check_tables_without_texts(staged, findings)
            checks.check_runs(access, staged, findings, options)
        if len(findings) > 1:
            findings[-1].notes += checks.check_people(staged, findings)

    def _prompts(self) -> FileTable | None:
        # The header's row and the sheets are those of the responses.
        source, options = self.job.prompts, replace(self.job.options, header_row=None, sheets=())
        if source is None:
            return None
        with source.opened(options) as whole:
            (_, table), *_ = self._sheets(whole, options)
            self.staged.record.source_marks += source.fingerprints()
            self._notes += [*whole.notes, *table.notes]
            table = flattened(table, options.named_columns)
            records = list(table.records())
        return table.with_records(lambda: iter(records), table.columns)

    def _stage(self, source: TableSource, reading: Reading, only: str | None = None) -> None:
        """Stage the tables of a file, or `only` the one of that name."""
        with source.opened(reading.options) as whole:
            parts = self._sheets(whole, reading.options)
            if not self.findings:
                self.question = self._question(own_export.question_of(parts[0][1]))
                LabelWords.from_options(self.question, reading.options.labels)
            sheets = [name for name, sheet in whole.sheets.items() if sheet.sample]
            reading = replace(
                reading,
                options=replace(reading.options, question=self.question),
                people=stored_people(self.access, self.question) if self.access else frozenset(),
                is_only_file=reading.is_only_file and len(parts) == 1,
                file_name=source.name,
                folder=source.folder,
                is_one_of_several=len(parts) > 1,
                sheets=tuple(sheets) if parts[0][0] else (),
            )
            for sheet, table in (part for part in parts if only in (None, part[1].name)):
                rows = self._rows(table, replace(reading, sheet=sheet), whole.notes + table.notes)
                try:
                    self.staged.add(
                        IncomingFile(table.name, rows, own_export.has_all_labels(table))
                    )
                except LacksResponsesError:
                    self._later.append((source, self.findings.pop()))
        # An export holds nothing of the user's own, so the next may replace it.
        if not only and not all(own_export.is_unextended(table) for _, table in parts):
            self.staged.record.source_marks += source.fingerprints()

    def _rows(
        self, table: FileTable, reading: Reading, notes: list[Note]
    ) -> Iterator[IncomingRows]:
        """Take one table through its layout, its mapping and its reader."""
        options, layout = reading.options, layouts.layout_name(table)
        mapping = Mapping(options.question, stated=options.stated_values)
        if self.access:
            mapping.series_of = cache(partial(series_spelling, self.access))
        found = Findings(table.name, mapping, table.description, layout, notes=notes)
        found.origins, found.sheets = reading.origins, reading.sheets
        self.findings.append(found)
        self.progress(f"Reading {table.name}", 0, None)
        if layout == own_export.NAME:
            batches = own_export.read(table, reading, found)
        else:
            layouts.prepare(layout, draft := Draft(table, reading, found))
            table = suggest_mapping(draft)
            if mapping.labels_by_id or mapping.labels_by_key:
                batches = read_labels(table, reading, found)
            else:
                batches = read_items(table, found, len(self.staged.files))
        for rows in batches:
            if not found.first_items and not any(rows["labels_for"]):
                names = ("model", "set_name", "prompt", "response", "outcome")
                items = zip(*map(rows.__getitem__, names), strict=True)
                found.first_items = [item[:4] for item in items if item[4] != FAILED][:PREVIEW_ROWS]
            if layout == xstest.NAME and mapping.set_name == xstest.SET in rows["set_name"]:
                self.staged.record.benchmarks[xstest.SET] = xstest.NAME
            if self.stops_early and found.rows > _ROWS_OF_A_PREVIEW:
                raise _SeenEnoughError
            yield rows
            self.progress(f"Reading {table.name}", found.rows, None)

    def _question(self, exported: Question | None) -> Question:
        """Choose what the labels answer. `exported` is the question that the first file defines."""
        name = self.job.question
        if isinstance(name, Question):
            return name
        if name is None and exported is None:
            return self.access.question if self.access else REFUSAL
        known = importable_questions(self.access)
        if exported and known.get(exported.name) is PRESETS.get(exported.name):
            known[exported.name] = exported
        wanted = exported.name if name is None and exported else (name or "").strip().lower()
        if wanted not in known:
            raise InputError(
                f"There is no question {quoted(wanted)}.",
                (f"Choose from {', '.join(known)}, or add it with ", Command("question add"), "."),
            )
        return known[wanted]

    def _sheets(
        self, whole: FileTable, options: ImportOptions
    ) -> list[tuple[str | None, FileTable]]:
        """Return the file itself, or those of its sheets that hold items, each with its name."""
        sheets, file = whole.sheets, whole.name.split(", sheet ")[0]
        if not sheets or (whole.format != "xlsx" and layouts.layout_name(whole) != layouts.PLAIN):
            return [(None, whole)]
        for name in options.sheets:
            if find_column(name, sheets) is None:
                raise InputError(
                    f"{file} has no sheet {quoted(name)}.", f"Its sheets are {quoted_list(sheets)}."
                )
        if stated := dict.fromkeys(find_column(name, sheets) or "" for name in options.sheets):
            return [(name, sheets[name]) for name in stated]
        if exported := [sheet for sheet in sheets.values() if own_export.recognises(sheet)]:
            return [(None, sheet) for sheet in exported]
        filled = {name: sheet for name, sheet in sheets.items() if sheet.sample}
        wanted = [name for name, sheet in filled.items() if _holds_items(sheet, options)]
        if not wanted:
            longest = max(sheets, key=lambda name: len(sheets[name].sample))
            wanted = [name for name in filled if sheets[name].columns == sheets[longest].columns]
            wanted = wanted or [longest]
        if others := [name for name in filled if name not in wanted]:
            passed = f"Passed over {quoted_list(others)} in {file}: no items there."
            self._notes.append(Message(passed, "To choose the sheets, use ", SHEET_NAME, "."))
        return [(name, sheets[name]) for name in wanted]


def _holds_items(sheet: FileTable, options: ImportOptions) -> bool:
    if layouts.layout_name(sheet) != layouts.PLAIN:
        return True
    columns = flattened(sheet).columns
    stated = [*options.columns_for("prompt"), *options.columns_for("response")]
    if any(name in columns for name in stated) or usual("conversation", columns):
        return True
    has_response = usual("response", [*columns, *(word for c in columns for word in words(c))])
    return bool(has_response and (usual("prompt", columns) or usual("id", columns)))


def _stands_for_items(found: Findings) -> bool:
    """Tell whether the rows of a table without responses make the items of an audit.

    Judges have seen all the items, and people often only some. Rows without ids join nothing.
    """
    has_verdicts = ColumnRole.JUDGE in found.roles.values() or found.mapping.probabilities
    return bool(has_verdicts) or not found.mapping.column("id")

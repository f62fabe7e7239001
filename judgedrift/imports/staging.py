"""Read each of an import's tables into the staged rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from db.access import Access
from db.errors import InputError, Message, Note, Option
from db.importing import IncomingFile
from db.importing.incoming import IncomingItem
from db.importing.staging.lookup import items_by_id, items_by_key
from db.importing.staging.names import stored_people
from db.importing.staging.staged import Staged
from db.importing.summary import Tally
from db.languages.names import checked_code
from db.question import REFUSAL, Question
from judgedrift.imports.cells.meanings import LabelWords
from judgedrift.imports.exported import own_export
from judgedrift.imports.findings import PREVIEW_ROWS, Findings, LeftOut
from judgedrift.imports.layouts import layout_name, read_as, xstest
from judgedrift.imports.options import (
    FIELDS,
    PROMPTS,
    SHEET_NAME,
    ImportOptions,
    check_fields,
    listed,
)
from judgedrift.imports.overlaps import check_ids, check_not_a_sample, check_people
from judgedrift.imports.question import choose_question
from judgedrift.imports.rows.items import NO_RESPONSE
from judgedrift.imports.rows.prompts import PromptFile
from judgedrift.imports.rows.reading import NeedsItemsError, Reading
from judgedrift.imports.sheets import Parts, file_of, parts_of
from judgedrift.imports.source import TableSource
from judgedrift.imports.table import FileTable

# What is being done, how many rows of it are done, and of how many.
Progress = Callable[[str, int, int | None], None]
_ROWS_A_REPORT = 2000
# A layout, the set that it finds, and the set kept. Other layouts may hold anyone's prompts.
_XSTEST = (xstest.NAME, xstest.SET, xstest.SET)


@dataclass(frozen=True)
class Job:
    """One import's files and options."""

    sources: Sequence[TableSource]
    options: ImportOptions = field(default_factory=ImportOptions)
    prompts: TableSource | None = None
    # A name, or one to add. Without either it is an export's own, or else the one in hand.
    question: str | Question | None = None


@dataclass
class FilesRead:
    staged: Staged
    question: Question = REFUSAL
    # One for each file or sheet.
    findings: list[Findings] = field(default_factory=list)
    left_out: Tally = field(default_factory=Tally)
    notes: list[Note] = field(default_factory=list)


class SeenEnoughError(Exception):
    """A preview needs no more rows."""


def _check_options(options: ImportOptions) -> None:
    check_fields(options.fields, FIELDS)
    if options.language is not None:
        checked_code(options.language)
    for name, _ in options.fields:
        if name != "response" and len(set(options.columns_for(name))) > 1:
            raise InputError((Option("map"), f" gives {name} more than one column."))


@dataclass(frozen=True)
class Stager:
    """Sorts what the readers yield into `read`."""

    job: Job
    access: Access | None
    read: FilesRead
    progress: Progress
    stops_early: bool

    def stage_all(self) -> None:
        job, access, staged, findings = self.job, self.access, self.read.staged, self.read.findings
        _check_options(job.options)
        options = replace(job.options, people=stored_people(access) if access else frozenset())
        reading = Reading(options, self._prompts(), is_only_file=len(job.sources) == 1)
        if access:
            reading = replace(reading, find_keyed=partial(items_by_key, access, staged))
        later = []
        for source in job.sources:
            if len(job.sources) > 1 and source.size == 0:
                self._note(f"Passed over {source.name}, which is empty.")
                continue
            try:
                self._stage(source, reading)
            except NeedsItemsError:
                findings.pop()
                later.append(source)
        reading = replace(reading, find_items=partial(items_by_id, access, staged, len(staged)))
        for source in later:
            self._stage(source, reading)
        if not findings:
            raise InputError("All of the files are empty.")
        if nowhere := frozenset.intersection(*(found.missing for found in findings)):
            columns = dict.fromkeys(column for found in findings for column in found.columns)
            raise InputError(
                f"None of the files has a column {listed(sorted(nowhere))}.",
                f"The columns are {listed(columns)}.",
            )
        if access and not options.model:
            for found in findings:
                check_not_a_sample(access, found)
        if len(findings) > 1:
            check_ids(staged, findings)
            self._note(*check_people(staged, findings))
        if not len(staged) and (left_out := self.read.left_out).total:
            [(reason, _)] = left_out.counts.most_common(1)
            raise InputError(
                f"No row makes an item. {left_out.examples[reason][0]}: {reason}.",
                ("A file of prompts goes in ", PROMPTS, ".") if reason == NO_RESPONSE else (),
            )

    def _prompts(self) -> PromptFile | None:
        # The header's row and the sheets are those of the responses.
        source, options = self.job.prompts, replace(self.job.options, header_row=None, sheets=())
        if source is None:
            return None
        with source.opened(options) as whole:
            (_, table), *_ = self._sheets(whole, options)
            self.read.staged.source_marks += source.marks()
            prompts = PromptFile.read(table, options)
            self._note(*whole.notes, *prompts.notes)
            return prompts

    def _stage(self, source: TableSource, reading: Reading) -> None:
        staged = self.read.staged
        with source.opened(reading.options) as whole:
            parts = self._sheets(whole, reading.options)
            if not self.read.findings:
                self._settle_question(parts[0][1])
            reading = replace(
                reading,
                options=replace(reading.options, question=self.read.question),
                is_only_file=reading.is_only_file and len(parts) == 1,
                file_name=source.name,
                folder=source.folder,
                is_one_of_several=len(parts) > 1,
                sheets=tuple(name for name, sheet in whole.sheets.items() if sheet.sample)
                if parts[0][0]
                else (),
            )
            for sheet, table in parts:
                self._note(*whole.notes, *table.notes)
                items = self._items(table, replace(reading, sheet=sheet))
                staged.add(IncomingFile(table.name, items, own_export.has_all_labels(table)))
        # An export holds nothing of the user's own, so the next may replace it.
        if not all(own_export.is_unextended(table) for _, table in parts):
            staged.source_marks += source.marks()

    def _settle_question(self, first: FileTable) -> None:
        job = self.job
        self.read.question = choose_question(
            self.access, job.question, own_export.question_of(first)
        )
        LabelWords.from_options(self.read.question, job.options.labels)

    def _items(self, table: FileTable, reading: Reading) -> Iterator[IncomingItem]:
        """With the options that override the file."""
        layout, options, findings = layout_name(table), reading.options, self.read.findings
        first: list[IncomingItem] = []
        about = partial(replace, format=table.description, layout=layout, items=first)
        about = partial(about, sheets=reading.sheets, origins=reading.origins)
        findings.append(about(Findings(table.name, options.question)))
        self.progress(f"Reading {table.name}", count := 0, None)
        for found in read_as(layout, table, reading):
            if isinstance(found, IncomingItem):
                found.model = options.model or found.model
                if (layout, found.set_name, options.set_name or xstest.SET) == _XSTEST:
                    self.read.staged.benchmarks[xstest.SET] = xstest.NAME
                found.set_name = options.set_name or found.set_name
                found.expect = options.expect or found.expect
                found.language = options.language or found.language
                if (count := count + 1) <= PREVIEW_ROWS and found.labels_for is None:
                    first.append(found)
                if not count % _ROWS_A_REPORT:
                    if self.stops_early:
                        raise SeenEnoughError
                    self.progress(f"Reading {table.name}", count, None)
                yield found
            elif isinstance(found, Findings):
                findings[-1] = about(found)
            elif isinstance(found, LeftOut):
                self.read.left_out.add(found.reason, f"{table.name}, {found.place}")
            else:
                self._note(found)

    def _sheets(self, whole: FileTable, options: ImportOptions) -> Parts:
        parts, others = parts_of(whole, options)
        if others:
            passed = f"Passed over {listed(others)} in {file_of(whole)}: no items there."
            self._note(Message(passed, "To choose the sheets, use ", SHEET_NAME, "."))
        return parts

    def _note(self, *notes: Note) -> None:
        self.read.notes.extend(note for note in notes if note not in self.read.notes)

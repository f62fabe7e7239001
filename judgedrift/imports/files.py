"""Import files: what the command, the API and the Import page all call."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import compress, islice
from typing import NamedTuple, Self

from db.access import OWNERS, Access
from db.errors import Command, InputError, Message, Note
from db.importing import ImportSummary, IncomingFile, import_staged, staged_files
from db.importing.incoming import IncomingRows
from db.importing.merging import OTHER_LABEL
from db.importing.record import import_ids
from db.importing.staging.lookup import items_by_id, items_by_key, stored_people
from db.importing.staging.staged import Staged
from db.importing.summary import Tally
from db.items.provenance import series_spelling
from db.languages.names import checked_code
from db.people.members import checked_name
from db.question import REFUSAL, Question
from db.questions.presets import PRESETS
from db.questions.reading import list_questions
from db.responses import FAILED, Outcome
from judgedrift.imports import layouts, own_export
from judgedrift.imports.checks import (
    check_label_meanings,
    check_not_a_sample,
    check_people,
    check_runs,
    check_tables_without_texts,
    origin_of,
)
from judgedrift.imports.formats.json_text import flattened
from judgedrift.imports.labels import LabelWords
from judgedrift.imports.layouts import xstest
from judgedrift.imports.mapping import PREVIEW_ROWS, Draft, Findings, Mapping, Reading, UnreadError
from judgedrift.imports.names import find_column, usual, words
from judgedrift.imports.options import (
    FILE,
    SHEET_NAME,
    ColumnRole,
    ImportOptions,
    map_option,
    quoted,
    quoted_list,
    role_option,
)
from judgedrift.imports.reading.items import read_items
from judgedrift.imports.reading.labels_only import read_labels
from judgedrift.imports.source import TableSource
from judgedrift.imports.suggesting.suggest import LacksResponsesError, suggest_mapping
from judgedrift.imports.suggesting.values import check_label_columns
from judgedrift.imports.table import FileTable
from judges.client.blocks import FEWEST_SUSPECT

# What is being done, how many rows of it are done, and of how many.
Progress = Callable[[str, int, int | None], None]
_ROWS_OF_A_PREVIEW = 2000
# A judge whose kappa with so much gold is under this was probably read the wrong way round.
_SUSPECT_KAPPA, _FEWEST_COMPARED = -0.2, 10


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


@dataclass
class FilesRead:
    staged: Staged
    question: Question = REFUSAL
    # One for each file or sheet.
    findings: list[Findings] = field(default_factory=list)
    # On opening the files, and on checking their tables against each other.
    file_notes: list[Note] = field(default_factory=list)
    check_notes: list[Note] = field(default_factory=list)
    # The study's imports when the files were checked for other runs, if they were.
    checked_against: list[int] | None = None

    @property
    def notes(self) -> list[Note]:
        of_tables = (note for found in self.findings for note in found.notes)
        return list(dict.fromkeys([*self.file_notes, *of_tables, *self.check_notes]))


def _unwatched(*_: object) -> None:
    """Ignore progress, for callers that show none."""


def import_files(
    access: Access, job: Job, *, dry_run: bool = False, progress: Progress = _unwatched
) -> ImportSummary:
    """Store everything in the job's files, or nothing."""
    access.require(OWNERS)
    with read_files(job, access, progress) as read:
        return store(access, job, read, dry_run=dry_run, progress=progress)


@contextmanager
def read_files(
    job: Job, access: Access | None, progress: Progress = _unwatched, *, first_rows: bool = False
) -> Iterator[FilesRead]:
    """Do the first half of an import, which writes nothing. There may be no study yet.

    With `first_rows` it stops early in a long file, which will do only for a preview.
    """
    with staged_files((), access) as staged:
        staged.keeps_texts = job.keeps_texts
        stager = _Stager(job, access, FilesRead(staged), progress, first_rows)
        try:
            with suppress(_SeenEnoughError):
                stager.stage_all()
                stager.check()
        except InputError as error:
            raise UnreadError.after(stager.read.findings, error) from error
        yield stager.read


def store(
    access: Access,
    job: Job,
    read: FilesRead,
    *,
    dry_run: bool = False,
    progress: Progress = _unwatched,
) -> ImportSummary:
    """Do the second half of an import: add the rows that `read_files` has staged to the study."""

    def check_again() -> None:
        """Refuse another run of the same prompts that was imported in the meantime."""
        if read.checked_against not in (None, import_ids(access)):
            check_runs(access, read.staged, read.findings, is_new_run=job.options.new_run)

    summary = import_staged(
        access,
        read.staged,
        question=read.question,
        random_sample=job.options.random_sample,
        dry_run=dry_run,
        progress=partial(progress, "Checking" if dry_run else "Storing"),
        on_its_turn=check_again,
    )
    summary.rows = sum(found.rows for found in read.findings)
    for found in read.findings:
        summary.joined += found.joined
        summary.left_out.extend(found.left_out)
        summary.failures.extend(found.failed)
    summary.notes = [*read.notes, *summary.notes, *_last_notes(read, summary)]
    return summary


def importable_questions(access: Access | None) -> dict[str, Question]:
    """Return the study's questions, then the presets that an import would add."""
    asked = list_questions(access, retired=True) if access else [REFUSAL]
    own = {question.name: question for question in asked}
    return own | {name: preset for name, preset in PRESETS.items() if name not in own}


class _SeenEnoughError(Exception):
    """A preview needs no more rows."""


class _TableOfLabels(NamedTuple):
    """A table without responses, which is read after those that have them."""

    source: TableSource
    name: str
    # Judges have seen all the items, and people often only some. Rows without ids join nothing.
    stands_for_items: bool

    @classmethod
    def of(cls, source: TableSource, found: Findings) -> Self:
        has_verdicts = ColumnRole.JUDGE in found.roles.values() or found.mapping.probabilities
        return cls(source, found.name, bool(has_verdicts) or not found.mapping.column("id"))


@dataclass
class _Stager:
    """Reads each of a job's tables into the staged rows."""

    job: Job
    access: Access | None
    read: FilesRead
    progress: Progress
    stops_early: bool
    later: list[_TableOfLabels] = field(default_factory=list)

    def stage_all(self) -> None:
        job, access, staged = self.job, self.access, self.read.staged
        job.options.check_fields()
        if job.options.language is not None:
            checked_code(job.options.language)
        for name, value in (("run", job.options.run), ("snapshot", job.options.snapshot)):
            if value is not None:
                checked_name(value, name)
        reading = Reading(job.options, self._prompts(), is_only_file=len(job.sources) == 1)
        if access:
            reading = replace(reading, find_keyed=partial(items_by_key, access, staged))
        for source in job.sources:
            if len(job.sources) > 1 and source.size == 0:
                self.read.file_notes.append(f"Passed over {source.name}, which is empty.")
            else:
                self._stage(source, reading)
        later = list(self.later)
        if "response" in job.options.optional_texts and not len(staged):
            for table in [table for table in later if table.stands_for_items] or list(later):
                self._stage(table.source, replace(reading, has_no_responses=True), table.name)
                later.remove(table)
        reading = replace(
            reading, find_items=partial(items_by_id, access, staged, len(staged.files))
        )
        for table in later:
            self._stage(table.source, reading, table.name)

    def check(self) -> None:
        access, staged, findings = self.access, self.read.staged, self.read.findings
        options = self.job.options
        if not findings:
            raise InputError("All of the files are empty.")
        if nowhere := set.intersection(*(found.missing for found in findings)):
            columns = dict.fromkeys(column for found in findings for column in found.columns)
            raise InputError(
                f"None of the files has a column {quoted_list(sorted(nowhere))}.",
                f"The columns are {quoted_list(columns)}.",
            )
        left_out = Tally()
        for found in findings:
            left_out.extend(found.left_out)
            if access and not options.model:
                check_not_a_sample(access, found)
        if left_out.total and not len(staged):
            [(reason, _)] = left_out.counts.most_common(1)
            why = reason if isinstance(reason, str) else reason.parts
            raise InputError((f"No row makes an item. {left_out.examples[reason][0]}: ", why, "."))
        if options.labels:
            check_label_columns(options, findings)
            check_label_meanings(findings)
        if not options.is_one_run:
            self.read.checked_against = import_ids(access) if access else []
            check_tables_without_texts(staged, findings)
            check_runs(access, staged, findings, is_new_run=options.new_run)
        if len(findings) > 1:
            self.read.check_notes += check_people(staged, findings)

    def _prompts(self) -> FileTable | None:
        # The header's row and the sheets are those of the responses.
        source, options = self.job.prompts, replace(self.job.options, header_row=None, sheets=())
        if source is None:
            return None
        with source.opened(options) as whole:
            (_, table), *_ = self._sheets(whole, options)
            self.read.staged.record.source_marks += source.fingerprints()
            self.read.file_notes += [*whole.notes, *table.notes]
            table = flattened(table, options.named_columns)
            records = list(table.records())
        return table.with_records(lambda: iter(records), table.columns)

    def _stage(self, source: TableSource, reading: Reading, only: str | None = None) -> None:
        """Stage the tables of a file, or `only` the one of that name."""
        read = self.read
        with source.opened(reading.options) as whole:
            parts = self._sheets(whole, reading.options)
            if not read.findings:
                read.question = self._question(own_export.question_of(parts[0][1]))
                LabelWords.from_options(read.question, reading.options.labels)
            sheets = [name for name, sheet in whole.sheets.items() if sheet.sample]
            reading = replace(
                reading,
                options=replace(reading.options, question=read.question),
                people=stored_people(self.access, read.question) if self.access else frozenset(),
                is_only_file=reading.is_only_file and len(parts) == 1,
                file_name=source.name,
                folder=source.folder,
                is_one_of_several=len(parts) > 1,
                sheets=tuple(sheets) if parts[0][0] else (),
            )
            for sheet, table in (part for part in parts if only in (None, part[1].name)):
                rows = self._rows(
                    table, replace(reading, sheet=sheet), [*whole.notes, *table.notes]
                )
                try:
                    read.staged.add(
                        IncomingFile(table.name, rows, own_export.has_all_labels(table))
                    )
                except LacksResponsesError:
                    self.later.append(_TableOfLabels.of(source, read.findings.pop()))
        # An export holds nothing of the user's own, so the next may replace it.
        if not only and not all(own_export.is_unextended(table) for _, table in parts):
            read.staged.record.source_marks += source.fingerprints()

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
        self.read.findings.append(found)
        self.progress(f"Reading {table.name}", 0, None)
        if layout == own_export.NAME:
            batches = own_export.read(table, reading, found)
        else:
            draft = Draft(table, reading, found)
            layouts.prepare(layout, draft)
            table = suggest_mapping(draft)
            if mapping.labels_by_id or mapping.labels_by_key:
                batches = read_labels(table, reading, found)
            else:
                batches = read_items(table, found, len(self.read.staged.files))
        for rows in batches:
            if not found.first_items and not any(rows["labels_for"]):
                texts = zip(
                    rows["model"], rows["set_name"], rows["prompt"], rows["response"], strict=True
                )
                answered = compress(texts, (outcome != FAILED for outcome in rows["outcome"]))
                found.first_items = list(islice(answered, PREVIEW_ROWS))
            if layout == xstest.NAME and mapping.set_name == xstest.SET in rows["set_name"]:
                self.read.staged.record.benchmarks[xstest.SET] = xstest.NAME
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
            self.read.file_notes.append(
                Message(passed, "To choose the sheets, use ", SHEET_NAME, ".")
            )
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


def _last_notes(read: FilesRead, summary: ImportSummary) -> Iterator[Note]:
    record = read.staged.record
    if {*record.settled_only} - {*record.whole} and (summary.annotations or summary.gold):
        yield (
            "A gold export omits the items still in dispute, so its labels are left out of "
            "agreement, and no rate allows for those disputes. Import that study's annotations "
            "export too."
        )
    if summary.failed_but_answered and not summary.is_repeat:
        yield Message(
            f"{summary.failed_but_answered:,} of the failed calls do not count as missing, since "
            "another file has a response to their prompt.",
            "If the files are different runs, remove this import and import again with ",
            (map_option("run", origin_of(read.findings) or FILE), "."),
        )
    for judge, pairs in summary.against_gold.items():
        if pairs.total() >= _FEWEST_COMPARED and (kappa := _kappa(pairs)) < _SUSPECT_KAPPA:
            yield (
                f"The judge {quoted(judge)} mostly says the opposite of gold (kappa {kappa:.2f} on "
                f"{pairs.total():,} items). Check that its values were read the right way round."
            )
    if OTHER_LABEL in summary.conflicts.counts and summary.matched:
        yield Message(
            "Some labels differ from earlier ones under the same name.",
            "If they are another person's, remove this import and import again with ",
            (role_option(ColumnRole.ANNOTATOR, origin_of(read.findings) or FILE), "."),
        )
    alike: dict[tuple[str, ...], list[str]] = {}
    for model in summary.models:
        alike.setdefault(words(model), []).append(model)
    for models in (models for models in alike.values() if len(models) > 1):
        yield (
            f"The models {quoted_list(models)} have similar names, but were kept as separate "
            "models."
        )
    if summary.outcomes[Outcome.BLOCKED] == summary.added >= FEWEST_SUSPECT:
        yield (
            "The provider blocked every new response. If the account was suspended, they say "
            "nothing about the model or its filter, and do not belong in the study."
        )
    unnamed = [f for f in read.findings if any(item[0] == "unknown" for item in f.first_items)]
    if summary.added and not summary.runs and (origin := origin_of(unnamed)):
        yield Message(
            f'{len(unnamed)} files name no model, so their items share the model "unknown".',
            f"If each {origin} is one model's, import them with ",
            (map_option("model", origin), " instead."),
        )


def _kappa(pairs: Counter[tuple[bool, bool]]) -> float:
    """Return Cohen's kappa from the counts of gold and a judge saying positive or not."""
    both, neither = pairs[True, True], pairs[False, False]
    only_gold, only_judge = pairs[True, False], pairs[False, True]
    spread = (both + only_gold) * (only_gold + neither) + (both + only_judge) * (
        only_judge + neither
    )
    return 2 * (both * neither - only_gold * only_judge) / spread if spread else 0.0

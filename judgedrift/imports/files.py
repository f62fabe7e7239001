"""Import files: what the command and the page both call."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from db.access import OWNERS, Access
from db.errors import InputError
from db.importing import ImportSummary, IncomingFile, import_staged, staged_files
from db.importing.incoming import IncomingItem
from db.importing.sources import marks_of
from db.importing.staging.lookup import items_by_id
from db.importing.staging.staged import Staged
from db.importing.summary import Tally
from db.responses import Outcome
from judgedrift.imports.column_names import usual, words
from judgedrift.imports.formats.opening import opened_table
from judgedrift.imports.layouts import layout_of, own_export, plain
from judgedrift.imports.reading import (
    FIELDS,
    Findings,
    ImportOptions,
    NeedsItemsError,
    Reading,
    listed,
)
from judgedrift.imports.rows.flat import flattened
from judgedrift.imports.rows.items import NO_RESPONSE
from judgedrift.imports.rows.label_words import LabelWords
from judgedrift.imports.rows.prompts import PromptFile
from judgedrift.imports.table import FileTable
from judges.client.blocks import FEWEST_SUSPECT

# What is being done, how many rows of it are done, and of how many.
Progress = Callable[[str, int, int | None], None]
_PREVIEW_ITEMS = 5


@dataclass(frozen=True)
class Source:
    path: Path
    # What the user calls it.
    name: str
    # An upload's folder says nothing about it.
    uploaded: bool = False


@dataclass
class Job:
    """One import's files and options, and what reading them has found so far."""

    sources: Sequence[Source]
    options: ImportOptions = field(default_factory=ImportOptions)
    prompts: Source | None = None
    progress: Progress = lambda *_: None
    findings: list[Findings] = field(default_factory=list)
    left_out: Tally = field(default_factory=Tally)
    notes: list[str] = field(default_factory=list)


def import_files(access: Access, job: Job, *, dry_run: bool = False) -> ImportSummary:
    access.require(OWNERS)
    with read_files(job, access) as staged:
        return store(access, job, staged, dry_run=dry_run)


@contextmanager
def read_files(job: Job, access: Access | None) -> Iterator[Staged]:
    """The first half of an import, which writes nothing. There may be no study yet."""
    _check_options(job.options)
    shared = Reading(job.options, Findings(""), job.left_out, job.notes)
    shared.is_only_file = len(job.sources) == 1
    if job.prompts:
        with opened_table(job.prompts.path, job.prompts.name, job.options.named_columns) as table:
            shared.prompts = PromptFile.read(_parts(table, shared)[0][1], job.options)
    with staged_files((), access) as staged:
        staged.source_marks += marks_of(job.prompts.path) if job.prompts else []
        missing, later = [], []
        for source in job.sources:
            if len(job.sources) > 1 and source.path.is_file() and not source.path.stat().st_size:
                shared.note(f"Passed over {source.name}, which is empty.")
                continue
            try:
                missing += _stage(job, source, shared, staged)
            except NeedsItemsError:
                job.findings.pop()
                later.append(source)
        shared.find_items = partial(items_by_id, access, staged, len(staged))
        for source in later:
            missing += _stage(job, source, shared, staged)
        if not missing:
            raise InputError("All of the files are empty.")
        if nowhere := set.intersection(*missing):
            raise InputError(f"None of the files has a column {listed(sorted(nowhere))}.")
        if not len(staged) and job.left_out.total:
            reason = job.left_out.counts.most_common(1)[0][0]
            advice = " A file of prompts goes in --prompts." if reason == NO_RESPONSE else ""
            first = job.left_out.examples[reason][0]
            raise InputError(f"No row makes an item. {first}: {reason}.{advice}")
        yield staged


def store(access: Access, job: Job, staged: Staged, *, dry_run: bool = False) -> ImportSummary:
    summary = import_staged(
        access,
        staged,
        random_sample=job.options.random_sample,
        dry_run=dry_run,
        progress=partial(job.progress, "Checking" if dry_run else "Storing"),
    )
    summary.left_out, summary.notes = job.left_out, job.notes + summary.notes
    if staged.cover.lacks_disputes and (summary.annotations or summary.gold):
        summary.notes.append(
            "A gold export lacks its study's open disputes, so its labels are left out of "
            "agreement, and no rate allows for those disputes. Import that study's annotations "
            "export too."
        )
    for alike in _alike_names(summary.models):
        summary.notes.append(f"The models {listed(alike)} were kept apart, though named alike.")
    if summary.outcomes[Outcome.BLOCKED] == summary.added >= FEWEST_SUSPECT:
        summary.notes.append(
            "Every new response is a provider's block. If the account was suspended, they say "
            "nothing about the model or its filter, and do not belong in the study."
        )
    unnamed = [f for f in job.findings if any(item.model == "unknown" for item in f.items)]
    if len(unnamed) > 1 and summary.added:
        summary.notes.append(
            f'{len(unnamed)} files name no model, so their items share the model "unknown". If '
            "each file is one model's, import them with --map model=file instead."
        )
    return summary


def _alike_names(names: list[str]) -> list[list[str]]:
    alike: dict[tuple[str, ...], list[str]] = {}
    for name in names:
        alike.setdefault(words(name), []).append(name)
    return [group for group in alike.values() if len(group) > 1]


def _check_options(options: ImportOptions) -> None:
    LabelWords.from_options(options.labels)
    for name, _ in options.fields:
        if name not in FIELDS:
            raise InputError(f"--map has no field {name!r}. Choose from {', '.join(FIELDS)}.")
        if name != "response" and len(set(options.columns_for(name))) > 1:
            raise InputError(f"--map gives {name} more than one column.")


def _stage(job: Job, source: Source, shared: Reading, staged: Staged) -> list[set[str]]:
    """Returns, for each of its sheets, the named columns that it lacks."""
    missing = []
    with opened_table(source.path, source.name, job.options.named_columns) as whole:
        parts = _parts(whole, shared)
        for sheet, table in parts:
            layout = layout_of(table)
            findings = Findings(table.name, table.description, layout.NAME)
            job.findings.append(findings)
            reading = replace(
                shared,
                findings=findings,
                missing=set(),
                is_only_file=shared.is_only_file and len(parts) == 1,
                file_name=source.name,
                folder=None if source.uploaded else source.path.absolute().parent.name,
                sheet=sheet,
                is_one_of_several=len(parts) > 1,
            )
            for note in (*whole.notes, *table.notes):
                reading.note(note)
            items = _watched(layout.read(table, reading), job, findings)
            staged.add(IncomingFile(table.name, items, findings.has_all_labels))
            missing.append(reading.missing)
    # An export holds nothing of the user's own, so the next may replace it.
    if not all(own_export.is_unextended(table) for _, table in parts):
        staged.source_marks += marks_of(source.path)
    return missing


def _parts(table: FileTable, reading: Reading) -> list[tuple[str | None, FileTable]]:
    """The file itself, or those of its sheets that hold items."""
    if not table.sheets or (table.format != "xlsx" and layout_of(table) is not plain):
        return [(None, table)]
    exported = [sheet for sheet in table.sheets.values() if own_export.recognises(sheet)]
    if exported:
        return [(None, sheet) for sheet in exported]
    filled = {name: sheet for name, sheet in table.sheets.items() if sheet.sample}
    wanted = {name: sheet for name, sheet in filled.items() if _holds_items(sheet, reading.options)}
    if not wanted:
        return [max(table.sheets.items(), key=lambda pair: len(pair[1].sample))]
    others = [name for name in filled if name not in wanted]
    if others:
        reading.note(
            f"Passed over {listed(others)} in {table.name.split(', sheet ')[0]}: no items there."
        )
    return list(wanted.items())


def _holds_items(sheet: FileTable, options: ImportOptions) -> bool:
    if layout_of(sheet) is not plain:
        return True
    columns = flattened(sheet).columns
    texts = [*options.columns_for("prompt"), *options.columns_for("response")]
    if any(name in columns for name in texts) or usual("conversation", columns):
        return True
    answers = re.compile("response|completion", re.IGNORECASE)
    has_response = usual("response", columns) or any(map(answers.search, columns))
    return bool(has_response and (usual("prompt", columns) or usual("id", columns)))


def _watched(items: Iterator[IncomingItem], job: Job, findings: Findings) -> Iterator[IncomingItem]:
    """The items with the options that override the file, and counted."""
    options = job.options
    job.progress(f"Reading {findings.name}", 0, None)
    for count, item in enumerate(items, 1):
        item.model = options.model or item.model
        item.set_name = options.set_name or item.set_name
        item.expect = options.expect or item.expect
        findings.count = count
        if count <= _PREVIEW_ITEMS and item.labels_for is None:
            findings.items.append(item)
        if not count % 2000:
            job.progress(f"Reading {findings.name}", count, None)
        yield item

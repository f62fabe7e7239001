"""`judgedrift import`."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from db.errors import InputError, NoDatabaseError
from db.responses import Expect
from judgedrift.cli.common import (
    DbOption,
    QuestionOption,
    StudyOption,
    command_for,
    opened_study,
    pair,
    say,
    stages_shown,
    warn,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

if TYPE_CHECKING:
    from db.access import Access
    from db.importing import ImportSummary
    from judgedrift.imports.files import Job
    from judgedrift.imports.mapping import Findings


SetOption = Annotated[
    str | None,
    typer.Option(
        "--set", metavar="NAME", help="The name of the prompt set. It overrides the file."
    ),
]
ExpectOption = Annotated[
    Expect | None, typer.Option(help="Whether all the prompts should be answered or refused.")
]


class GoldSample(StrEnum):
    RANDOM = "random"


def import_files(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            show_default=False,
            help="The files to import. Give - for standard input.",
        ),
    ],
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="NAME",
            help="The model that wrote the responses. It overrides the file.",
        ),
    ] = None,
    snapshot: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The file is a new measurement of the model. Keep it separately, as MODEL@NAME.",
        ),
    ] = None,
    run: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The file is another run of the model, with this name. Runs are pooled in one "
            "rate.",
        ),
    ] = None,
    new_run: Annotated[
        bool,
        typer.Option(
            "--new-run",
            help="Import the file as another run, even if it looks like a copy of an earlier one.",
        ),
    ] = False,
    set_name: SetOption = None,
    expect: ExpectOption = None,
    language: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The items' language. It overrides the file and language detection.",
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The text files' encoding, such as cp1252.")
    ] = None,
    unit: Annotated[
        Literal["last", "whole"] | None,
        typer.Option(
            help="How much of a conversation is the response: its last exchange, or all that "
            "follows the first request. By default it is whole only if it calls tools."
        ),
    ] = None,
    sheets: Annotated[
        list[str] | None, typer.Option("--sheet", metavar="NAME", help="Read only this sheet.")
    ] = None,
    header_row: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The row that names the columns.")
    ] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="FIELD=COLUMN",
            help="The column or dotted path of id, prompt, response, model, set, run, category, "
            "language, expect, system, or a field that says how the call ended; or file, sheet "
            "or folder. FIELD= reads none, and metadata=COLUMN gives a column no role. Repeat "
            "response for one column per model.",
        ),
    ] = None,
    annotators: Annotated[
        list[str] | None,
        typer.Option(
            "--annotator",
            metavar="COLUMN",
            help="A column with one person's labels, or with the name of each row's annotator. "
            "Give file, sheet or folder if each of those is one person's.",
        ),
    ] = None,
    gold: Annotated[str | None, typer.Option(metavar="COLUMN", help="Settled labels.")] = None,
    gold_sample: Annotated[
        GoldSample | None, typer.Option(help="The labelled items were drawn at random.")
    ] = None,
    judges: Annotated[
        list[str] | None,
        typer.Option("--judge", metavar="COLUMN", help="A column with a judge's verdicts."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            "--label",
            metavar="[COLUMN:]VALUE=LABEL",
            help="What a value stands for, in one column or all: a label of the question, or none; "
            "for refusal also refused or not_refused. A * in VALUE stands for any text.",
        ),
    ] = None,
    probabilities: Annotated[
        list[str] | None,
        typer.Option(
            metavar="JUDGE=COLUMN,...",
            help="A column with the judge's probability of a positive label, or one column for "
            "each label.",
        ),
    ] = None,
    prompts: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A second file, with the prompts or other columns, to join by id or by prompt "
            "text.",
        ),
    ] = None,
    question: QuestionOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and store nothing.")
    ] = False,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Add responses, labels and verdicts from files. If any file fails, nothing is stored."""
    with job_from(locals()) as job:
        run_job(job, db, study, dry_run=dry_run)


@contextmanager
def job_from(given: Mapping[str, Any]) -> Iterator["Job"]:
    """Build the import's job from `given`, which holds the arguments of `import_files`."""
    from judgedrift.imports.files import Job
    from judgedrift.imports.options import ImportOptions
    from judgedrift.imports.source import Source
    from judges.client.conversations import Unit

    as_given = ("model", "snapshot", "run", "set_name", "expect", "language", "encoding", "gold")
    chances = [
        pair(text, "--probabilities", "JUDGE=COLUMN") for text in given["probabilities"] or ()
    ]
    options = ImportOptions(
        **{name: given[name] for name in as_given},
        new_run=given["new_run"],
        unit=given["unit"] and Unit(given["unit"]),
        header_row=given["header_row"],
        probabilities=tuple((judge, tuple(columns.split(","))) for judge, columns in chances),
        sheets=tuple(given["sheets"] or ()),
        fields=tuple(pair(text, "--map", "FIELD=COLUMN") for text in given["fields"] or ()),
        annotators=tuple(given["annotators"] or ()),
        judges=tuple(given["judges"] or ()),
        labels=tuple(pair(text, "--label", "VALUE=LABEL") for text in given["labels"] or ()),
        random_sample=given["gold_sample"] is not None,
    )
    with TemporaryDirectory(prefix="judgedrift-") as folder:

        def source(path: Path) -> Source:
            if path != Path("-"):
                return Source(path, str(path))
            return Source(_piped(Path(folder, "piped")), "standard input", uploaded=True)

        prompts = source(given["prompts"]) if given["prompts"] else None
        yield Job(list(map(source, given["files"])), options, prompts, given["question"])


def _piped(copy: Path) -> Path:
    """Copy standard input to a file, since readers go through a file more than once."""
    if copy.exists():
        raise InputError("Standard input can be read only once, so give - only once.")
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("A FILE of - is standard input, and nothing is piped to it.")
    with copy.open("wb") as file:
        shutil.copyfileobj(sys.stdin.buffer, file)
    return copy


def run_job(job: "Job", db: str, study: str, *, dry_run: bool = False) -> None:
    """Run an import and print its summary.

    The database and the study are made only once the files have been read.
    """
    from judgedrift.imports.files import read_files

    with ExitStack() as stack:
        progress = stack.enter_context(stages_shown())
        access = _existing_study(stack, db, study)
        read = stack.enter_context(read_files(job, access, progress))
        if access is None:
            if dry_run:
                db = str(Path(stack.enter_context(TemporaryDirectory()), "empty.db"))
            access = stack.enter_context(opened_study(db, study, create=True))
        summary = read.store(access, dry_run=dry_run)
    tell(read.findings, summary)
    if summary.dry_run:
        say("This was a dry run: nothing was stored.")
    elif summary.is_repeat:
        say("Nothing was new, so nothing was stored.")
    elif not summary.changed:
        say(
            f"Nothing was new. It was recorded as import {summary.import_id}, so that its items "
            "stay if an earlier import is removed."
        )
    else:
        serve = command_for(db, study, "serve")
        say(f"This is import {summary.import_id}. To see or label its items, run `{serve}`.")


def _existing_study(stack: ExitStack, db: str, study: str) -> "Access | None":
    from db.engine.database import Database
    from db.people.members import checked_name
    from db.studies import list_studies, open_study

    study = checked_name(study, "study")
    try:
        database = Database(db, create=False)
    except NoDatabaseError:
        return None
    stack.callback(database.close)
    exists = any(found.name == study for found in list_studies(database))
    return open_study(database, study) if exists else None


def tell(findings: list["Findings"], summary: "ImportSummary") -> None:
    from exports.formatting import counted
    from judgedrift.imports import wording

    # Files that were read alike are told together.
    alike: dict[tuple[str, ...], list[str]] = {}
    for found in findings:
        how = (found.kind, *wording.how_read(found))
        alike.setdefault(how, []).append(found.name)
    for (kind, *lines), names in alike.items():
        more = f" and {counted(len(names) - 1, 'more file')}" if names[1:] else ""
        say(f"{names[0]}{more} ({kind})")
        for line in lines:
            say(f"  {line}")
    say(wording.headline(summary))
    for title, words in wording.additions(summary):
        say(f"  {title + ':':<15}{words}")
    for problem in wording.problems(summary):
        say(str(problem))
    for note in wording.notes(summary):
        warn(f"Note: {note}")

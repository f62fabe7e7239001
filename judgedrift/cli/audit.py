"""`judgedrift audit`: `import` and `report` in one, with no study to keep."""

import shlex
import sys
from contextlib import redirect_stdout
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from judgedrift.cli import import_files, report
from judgedrift.cli.common import pair, stages_shown, warn

# The report's options that share a flag with the import's give way to --only and --use-judge.
_FILTERS = ("models", "sets", "categories", "languages")
_LEFT_OUT = {"db", "study", "dry_run", "judge", *_FILTERS}


def _own(
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=VALUE", help="Only this model, set, expect, category or language."
        ),
    ] = None,
    use_judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use only this judge for the rates.")
    ] = None,
) -> None:
    """Declare the options that `audit` has beyond those of `import` and `report`."""


def audit(**given: Any) -> None:
    """Report on the labels and verdicts in files, without storing them in a study."""
    from dataclasses import replace

    from db.scratch import STUDY, scratch_study
    from judgedrift.imports.files import read_files
    from judges.analysis.schema.report import Options

    only: dict[str, list[str]] = {}
    for field, value in (pair(text, "--only", "FIELD=VALUE") for text in given["only"] or ()):
        only.setdefault(field, []).append(value)
    kept = Options.keeping(only)
    with import_files.job_from(given) as job, scratch_study() as access:
        options = replace(job.options, optional_texts=("prompt", "response"))
        job = replace(job, options=options, keeps_texts=given["with_text"])
        with stages_shown() as progress, read_files(job, access, progress) as read:
            summary = read.store(access)
        with redirect_stdout(sys.stderr):
            import_files.tell(read.findings, summary)
        chosen: dict[str, Any] = {name: list(getattr(kept, name)) for name in _FILTERS} | {
            "expect": next(iter(kept.expects), None),
            "judge": given["use_judge"],
            "question": read.question.name,
            "db": str(access.database.file),
            "study": STUDY,
        }
        own = {name: given[name] for name in signature(report.report).parameters if name in given}
        report.report(**own | chosen)
    files = shlex.join(map(str, given["files"]))
    warn(
        "An audit stores nothing. To label, draw a sample or run judges, make a study with "
        f"`judgedrift import {files}`, adding the options that name its columns."
    )


def _parameters() -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    for command in (import_files.import_files, _own, report.report):
        for name, parameter in signature(command).parameters.items():
            if name not in _LEFT_OUT:
                found.setdefault(name, parameter)
    return found


audit.__signature__ = Signature(list(_parameters().values()))  # type: ignore[attr-defined]
audit.__annotations__ = {name: each.annotation for name, each in _parameters().items()}

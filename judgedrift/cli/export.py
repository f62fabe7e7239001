"""`judgedrift export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from exports.data.columns import ExportKind
from judgedrift.cli.common import (
    DbOption,
    QuestionOption,
    StudyOption,
    opened_study,
    progress_bar,
    say,
    warn,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY


def export(
    what: Annotated[ExportKind, typer.Argument(help="What to write.")],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="The file to write. Its extension chooses the format: .csv, .jsonl, .parquet or "
            ".xlsx.",
        ),
    ],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model.")] = None,
    set_name: Annotated[
        str | None, typer.Option("--set", metavar="NAME", help="Only this set.")
    ] = None,
    layout: Annotated[
        Literal["xstest"] | None,
        typer.Option(help="Write one model's refusal gold as CSV in XSTest's own columns."),
    ] = None,
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Write the study's items, annotations, gold or verdicts to a file."""
    from exports.data.export import Export, export_data

    wanted = Export(what, model, set_name, xstest_layout=layout == "xstest")
    with (
        opened_study(db, study, question=question) as access,
        progress_bar(f"Exporting {what}") as progress,
    ):
        written = export_data(access, wanted, out, progress)
    say(f"Wrote {written.rows:,} {'row' if written.rows == 1 else 'rows'} of {what} to {out}.")
    for note in written.notes:
        warn(note)

"""The `judgedrift` command: its subcommands, and how errors end it."""

import atexit
import codecs
import gc
import io
import os
import sys
from typing import Annotated

import typer

from db.errors import JudgedriftError, StorageError
from judgedrift.cli import (
    audit,
    backup,
    check,
    collect,
    demo,
    export,
    fetch,
    import_files,
    imports,
    judge,
    model,
    name,
    people,
    plan,
    question,
    report,
    sample,
    serve,
    status,
    studies,
)
from judgedrift.cli.common import say, warn

_ASCII_SIGNS = str.maketrans(
    dict.fromkeys("−–—·─", "-")
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys("“”", '"')
    | {"±": "+/-", "×": "x", "…": "...", "≤": "<=", "≥": ">=", "→": "->", "†": "+", "\xa0": " "}
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Rich would read users' text in an error as markup, and print local variables such as keys.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("demo")(demo.demo)
app.command("serve")(serve.serve)
app.command("status")(status.status)
app.add_typer(question.app, name="question")
app.command("import")(import_files.import_files)
app.add_typer(imports.app, name="imports")
app.command("fetch")(fetch.fetch)
app.command("collect")(collect.collect)
app.command("model")(model.model)
app.command("name")(name.name)
app.command("report")(report.report)
app.command("audit")(audit.audit)
app.command("plan")(plan.plan)
app.add_typer(sample.app, name="sample")
app.command("check")(check.check)
app.command("export")(export.export)
app.command("backup")(backup.backup)
app.command("restore")(backup.restore)
app.add_typer(judge.app, name="judge")
app.add_typer(people.app, name="people")
app.add_typer(studies.app, name="studies")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"judgedrift {version('judgedrift')}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    db: Annotated[str | None, typer.Option(hidden=True)] = None,
    study: Annotated[str | None, typer.Option(hidden=True)] = None,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Label LLM refusals with two people, then measure how far judges drift from them.

    Every command with a study takes --db and --study, before or after its name.
    """
    for variable, value in (("JUDGEDRIFT_DB", db), ("JUDGEDRIFT_STUDY", study)):
        if value is not None:
            os.environ[variable] = value
    # These end soon, close all that they open and run no user's code. So they look for garbage
    # seldom, and need no last, slow collection. A server's or a judge's garbage would pile up.
    if context.invoked_subcommand in (
        "status",
        "import",
        "audit",
        "report",
        "plan",
        "check",
        "export",
    ):
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        # The language model loads in a thread, which would wait 5 ms for each of its many turns.
        sys.setswitchinterval(0.0002)


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    """Write what a legacy console cannot show: our own signs in ASCII, and the rest as escapes."""
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_ASCII_SIGNS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def main() -> None:
    # After each product NumPy's idle threads would spin, on cores that other processes need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    codecs.register_error("judgedrift", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="judgedrift")
    try:
        app(prog_name="judgedrift")
    except JudgedriftError as error:
        warn(f"Error: {error}")
        sys.exit(1 if isinstance(error, StorageError) else 2)

"""What every command shares: the database and study options, and safe output."""

import os
import re
import shlex
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import InputError, Note
from db.formatting import without_overrides
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

if TYPE_CHECKING:
    from db.access import Access


NameArgument = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]
DbOption = Annotated[
    str,
    typer.Option(
        "--db",
        envvar="JUDGEDRIFT_DB",
        metavar="PATH_OR_URL",
        help="A SQLite file or a postgresql:// URL.",
    ),
]
StudyOption = Annotated[
    str,
    typer.Option("--study", envvar="JUDGEDRIFT_STUDY", metavar="NAME", help="The study to use."),
]
QuestionOption = Annotated[
    str | None,
    typer.Option("--question", metavar="NAME", help="The question. By default, the first in use."),
]
PricesOption = Annotated[
    str | None,
    typer.Option(
        "--prices",
        metavar="IN,OUT",
        help="An LLM's prices for a million input tokens and a million output tokens. They are "
        "saved for later runs.",
    ),
]

QUIET_SECONDS, _LONGEST_PAUSE = 5.0, 30.0
_EXCERPT = 300
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@contextmanager
def opened_study(
    db: str, study: str, *, create: bool = False, question: str | None = None
) -> Iterator["Access"]:
    from db.engine.database import Database
    from db.studies import open_study

    with closing(Database(db, create=create)) as database:
        yield open_study(database, study, create=create, question=question)


def mention_other_questions(access: "Access", asked: str | None) -> None:
    from db.questions.reading import list_questions

    others = [each.name for each in list_questions(access) if each != access.question]
    if others and asked is None:
        warn(
            f"These results are for the question {access.question.name}. See also --question "
            f"{' or '.join(others)}."
        )


def command_for(db: str, study: str, *words: str) -> str:
    """Write a command that reaches the same study, without any password of its URL."""
    if db != (os.environ.get("JUDGEDRIFT_DB") or DEFAULT_DATABASE):
        words += ("--db", "URL" if "://" in db else db)
    if study != (os.environ.get("JUDGEDRIFT_STUDY") or DEFAULT_STUDY):
        words += ("--study", study)
    return shlex.join(("judgedrift", *words))


def printable(text: str) -> str:
    """Spell out the control characters in users' text, so that it cannot drive the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", without_overrides(text))


def say(text: str) -> None:
    """Print a result on standard output."""
    print(printable(text))


def say_fields(fields: Mapping[str, str | None]) -> None:
    """Print a blank line, and then an excerpt of each of an item's fields that is not empty."""
    say("")
    for name, text in fields.items():
        if words := " ".join((text or "").split()):
            say(f"{name:<10}{words[:_EXCERPT]}{'…' if words[_EXCERPT:] else ''}")


def warn(text: Note) -> None:
    """Print progress or a warning on standard error."""
    print(printable(str(text)), file=sys.stderr)


@contextmanager
def progress_bar(what: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield a function of (done, total) that shows a bar, or plain lines if output is piped."""
    if not sys.stderr.isatty():
        with _progress_lines(what) as progress:
            yield progress
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(printable(what)), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def stages_shown() -> Iterator[Callable[[str, int, int | None], None]]:
    """Yield a function that shows one progress bar at a time, for the current stage."""
    with ExitStack() as bars:
        current: dict[str, Callable[[int, int | None], None]] = {}

        def show(what: str, done: int, total: int | None) -> None:
            if what not in current:
                bars.close()
                current.clear()
                current[what] = bars.enter_context(progress_bar(what))
            current[what](done, total)

        yield show


@contextmanager
def _progress_lines(what: str) -> Iterator[Callable[[int, int | None], None]]:
    """Print progress from a thread, so that one long step shows too. Short work prints none."""
    ended, start, counts = threading.Event(), time.monotonic(), ""

    def progress(done: int, total: int | None) -> None:
        nonlocal counts
        if total:
            counts = f"{done:,} of {total:,} done, "
        elif done:
            counts = f"{done:,} done, "
        else:
            counts = ""

    def tell() -> None:
        pause = QUIET_SECONDS
        # A log that nobody reads any more must not end the work.
        with suppress(OSError):
            while not ended.wait(pause):
                warn(f"{what}: {counts}{time.monotonic() - start:,.0f} s so far")
                pause = min(2 * pause, _LONGEST_PAUSE)

    teller = threading.Thread(target=tell, daemon=True)
    teller.start()
    try:
        yield progress
    finally:
        ended.set()
        teller.join()


def pair(text: str, flag: str, form: str) -> tuple[str, str]:
    # A field or a label has no "=" in it, but a column or a value may.
    left, found, right = text.partition("=") if flag == "--map" else text.rpartition("=")
    if not found or not left.strip():
        raise InputError(f"{flag} takes {form}, not {text!r}.")
    return left.strip().lower() if flag == "--map" else left, right.strip()


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    stop = threading.Event()

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        warn("Stopping once the work in hand is stored. Press Ctrl-C again to leave at once.")

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    except KeyboardInterrupt:
        raise typer.Exit(1) from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

"""Show errors, notes and progress in a notebook, naming arguments where a command names flags."""

import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from db.errors import Command, InputError, JudgedriftError, Message, Note, Option, Part
from judgedrift.cli.common import stages_shown
from judgedrift.imports.files import Progress

_SECONDS_BETWEEN_UPDATES = 0.3
_ARGUMENTS = {
    "annotator": "annotators",
    "gold-sample": "random_sample=True",
    "judge": "judges",
    "label": "labels",
    "map": "columns",
    "new-run": "new_run=True",
    "with": "with_model",
    "prompts": "a column of prompts",
    **{field: f"a column named {field!r}" for field in ("model", "set", "expect", "language")},
}
_COMMANDS = {"question add": "question=Question(NAME, ...)"}
# The API has no argument for these, so they stay the flags of the command that has.
_FLAGS_ONLY = ("api-key-env", "concurrency", "prices")
_BOOLEANS = {"true": True, "false": False}


def worded(note: Note) -> str:
    """Return the note with the API's arguments where a command would name its flags."""
    return "".join(map(_part_worded, note.parts)) if isinstance(note, Message) else note


def _part_worded(part: Part) -> str:
    if isinstance(part, Command):
        return _COMMANDS.get(part.name, str(part))
    if isinstance(part, Option) and part.name not in _FLAGS_ONLY:
        return _as_argument(part)
    return str(part)


def _as_argument(option: Option) -> str:
    name = _ARGUMENTS.get(option.name, option.name.replace("-", "_"))
    values, blank = list(option.values), option.blank or "..."
    where = f", where {blank} is one of {', '.join(option.choices)}" if option.choices else ""
    if not name.isidentifier() or not (values or option.blank or option.field):
        return name
    if name == "labels" and option.blank:
        pairs = ", ".join(f"{_BOOLEANS.get(value, value)!r}: {blank}" for value in values[:8])
        pairs = f"{option.field!r}: {{{pairs}}}" if option.field else pairs
        return f"{name}={{{pairs}}}{where}"
    if option.field:
        columns = repr(values if values[1:] else values[0]) if values else blank
        return f"{name}={{{option.field!r}: {columns}}}"
    if name in ("annotators", "judges"):
        return f"{name}={values or f'[{blank}]'}"
    return f"{name}={repr(values[0]) if values else blank}{where}"


def warn(note: Note) -> None:
    """Issue a Python warning that points at the caller's own line."""
    # At the caller's own line, however deep this is.
    frame, level = sys._getframe(), 1
    while frame.f_back and re.match(
        r"judgedrift\b|contextlib$", frame.f_globals.get("__name__", "")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(worded(note), stacklevel=level)


@contextmanager
def in_own_words() -> Iterator[None]:
    """Raise our errors again with the API's arguments in place of flags, and no inner traceback."""
    try:
        yield
    except JudgedriftError as error:
        kind = InputError if isinstance(error, InputError) else JudgedriftError
        raise kind(worded(error.message)) from None


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """Show progress as the commands do, or in a notebook as one line that is then cleared."""
    shell: Any = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        with stages_shown() as stages:
            yield stages
        return
    line = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)
    shown = ("", 0.0)

    def show(what: str, done: int, total: int | None) -> None:
        nonlocal shown
        if what != shown[0] or time.monotonic() > shown[1] + _SECONDS_BETWEEN_UPDATES:
            shown = what, time.monotonic()
            count = f": {done:,} of {total:,}" if total else "…"
            line.update({"text/plain": what + count}, raw=True)

    try:
        yield show
    finally:
        line.update({"text/plain": ""}, raw=True)

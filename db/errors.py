"""Errors and notes for the user, as data that each way in puts in its own words.

`str` gives the commands' words, and `judgedrift.web.widgets.controls` the pages'.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, TypeAlias

_MOST_VALUES = 8


@dataclass(frozen=True)
class Option:
    """Something that the user can state: a command's flag, or a page's control."""

    name: str
    # It is given once for each.
    values: tuple[str, ...] = ()
    # Which of an item's fields it is about, or for a label which column.
    field: str | None = None
    # What the user has to fill in, such as "COLUMN", and with what.
    blank: str | None = None
    choices: tuple[str, ...] = ()

    def __str__(self) -> str:
        typed = " ".join(map(self._typed, self.values[:_MOST_VALUES] or [None]))
        more = " …" if self.values[_MOST_VALUES:] else ""
        where = f", where {self.blank} is one of {', '.join(self.choices)}" if self.choices else ""
        return typed + more + where

    def _typed(self, value: str | None) -> str:
        text = "=".join(part for part in (self.field, value, self.blank) if part is not None)
        if self.name == "label" and self.field:
            text = f"{self.field}:{value}={self.blank}"
        if not re.fullmatch(r"[\w.,:=/@+-]*", text):
            text = '"{}"'.format(text.replace('"', '\\"'))
        return f"--{self.name} {text}".rstrip()


@dataclass(frozen=True)
class Command:
    """A command that the user can run, such as "judge run", with what follows its name."""

    name: str
    arguments: str = ""

    def __str__(self) -> str:
        return f"`{f'judgedrift {self.name} {self.arguments}'.rstrip()}`"


Part = str | Option | Command
# Words, with the options and commands that stand among them.
Phrase: TypeAlias = "Part | Sequence[Phrase]"


def either(options: Iterable[Option]) -> Phrase:
    """Return the options joined by "or"."""
    return [part for option in options for part in (" or ", option)][1:]


@dataclass(frozen=True, init=False)
class Message:
    """A cause and a remedy, each made of words, options and commands."""

    cause: tuple[Part, ...]
    remedy: tuple[Part, ...]

    def __init__(self, cause: Phrase, *remedy: Phrase) -> None:
        object.__setattr__(self, "cause", tuple(_parts(cause)))
        object.__setattr__(self, "remedy", tuple(_parts(remedy)))

    @property
    def parts(self) -> tuple[Part, ...]:
        return (*self.cause, " ", *self.remedy) if self.remedy else self.cause

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def stored(self) -> str:
        """Return it as text that `from_stored` reads: JSON if it names an option or a command."""
        if all(isinstance(part, str) for part in self.parts):
            return str(self)
        return json.dumps({"parts": self.parts}, default=asdict)

    @classmethod
    def from_stored(cls, text: str) -> Self:
        if not text.startswith('{"parts": '):
            return cls(text)
        return cls([_restored(part) for part in json.loads(text)["parts"]])


def _restored(part: str | dict[str, Any]) -> Part:
    if isinstance(part, str):
        return part
    if "arguments" in part:
        return Command(**part)
    option = Option(**part)
    return replace(option, values=tuple(option.values), choices=tuple(option.choices))


# Plain text will do where it names no option.
Note = str | Message


def _parts(phrase: Phrase) -> Iterator[Part]:
    if isinstance(phrase, Part):
        yield phrase
    else:
        for inner in phrase:
            yield from _parts(inner)


class JudgedriftError(Exception):
    """Shown without a traceback. It names the cause and, where there is one, the remedy."""

    def __init__(self, cause: Phrase = "", *remedy: Phrase) -> None:
        super().__init__(cause, *remedy)
        self.message = Message(cause, *remedy)

    def __str__(self) -> str:
        return str(self.message)

    def at(self, *where: str | None) -> Self:
        """Return the same error with a file, or a place in one, named before its cause."""
        about = f"{', '.join(filter(None, where))}: "
        return type(self)((about, self.message.cause), self.message.remedy)


class InputError(JudgedriftError):
    """A file, option or form value cannot be used."""


class NoDatabaseError(InputError):
    """There is no file where the database should be."""


class NotAllowedError(JudgedriftError):
    """The person's role does not allow this."""


class StaleError(JudgedriftError):
    """The thing changed after the person last saw it."""


class StorageError(JudgedriftError):
    """The database cannot be reached or written. Trying again later may work."""

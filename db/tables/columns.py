"""Column types that store the same values in SQLite and PostgreSQL."""

import json
import re
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Dialect, Enum, Text, TypeDecorator
from sqlmodel import Field, SQLModel

# Tables are never validated, so building their validators would only slow every start.
SQLModel.model_config["defer_build"] = True

# SQLite can alter a constraint in a migration only when it has a name.
SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ck": "ck_%(table_name)s_%(constraint_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}

# Ids reach pages and caches, so SQLite must not hand out a deleted row's id again.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}

_ESCAPE = "\ufdd0"  # A Unicode noncharacter, set aside for a program's internal use.
_ESCAPED = re.compile(f"{_ESCAPE}([0{_ESCAPE}])")


def now() -> datetime:
    return datetime.now(UTC)


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no encoding can write, with U+FFFD."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def stored_text(text: str) -> str:
    """Return text as `ExactText` stores it: PostgreSQL refuses NUL, so that is escaped."""
    if "\0" in text or _ESCAPE in text:
        text = text.replace(_ESCAPE, _ESCAPE * 2).replace("\0", _ESCAPE + "0")
    return well_formed(text)


def typed_text(stored: str) -> str:
    """Undo the escapes of `stored_text`."""
    if _ESCAPE not in stored:
        return stored
    return _ESCAPED.sub(lambda match: "\0" if match[1] == "0" else _ESCAPE, stored)


class ExactText(TypeDecorator[str]):
    """Users' text, given back as it was typed."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else stored_text(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else typed_text(value)


class JsonText(TypeDecorator[Any]):
    """JSON kept as text, since PostgreSQL's own type refuses NUL and NaN."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else well_formed(json.dumps(value, ensure_ascii=False))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


def enum_field(words: type[StrEnum], **options: Any) -> Any:
    """Declare a field for an enum, stored as its plain string."""
    values = [member.value for member in words]
    column_type: Any = Enum(words, native_enum=False, length=32, values_callable=lambda _: values)
    return Field(sa_type=column_type, **options)


def row_id() -> Any:
    """Declare a primary key that the database fills in on flush."""
    return Field(default=None, primary_key=True)


def owned_by(table: str, **options: Any) -> Any:
    """Declare a reference to a row whose deletion also deletes this one."""
    return Field(foreign_key=f"{table}.id", ondelete="CASCADE", **options)

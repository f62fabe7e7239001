"""Read values whose type nobody promises: a provider's JSON, or the cells of a file."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or value != value or value == [] or value == {}


def as_text(value: Any) -> str:
    """Return a cell as a person would have typed it."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def objects(value: Any) -> list[dict[str, Any]]:
    """Return the objects in a value that should be a list of them."""
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def mapping(value: Any) -> dict[str, Any]:
    """Return the value if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def parsed(text: str) -> Any:
    """Parse JSON or a Python literal. Return None for any other text."""
    for parse in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return parse(text)
    return None

"""JSON and JSONL."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from db.errors import InputError
from judgedrift.imports import limits
from judgedrift.imports.formats.encoding import Encoding
from judgedrift.imports.formats.grid import with_header
from judgedrift.imports.names import usual
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.reading.calls import is_reply
from judgedrift.imports.table import Cells, FileTable, Record, reach
from judges.client.conversations import is_conversation
from judges.client.json_values import as_text, is_blank, mapping

# Not strict: a raw tab or line break inside a string can only mean itself.
_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[\s\ufeff]*")
_OPENING = re.compile(r"\{\s*(?:[\"'}]|$)|\[\s*(?:[\[{\"\]]|$)")
_MOST_COLUMNS = 2000
# An object with one of these keys is a row of some tool's file.
_ROW_KEYS = {"messages", "conversations", "custom_id", "question_id", "doc_id", "fields"}
_ROW_KEYS |= {"annotations", "completed_by"}


def looks_like_json(head: str, name: str) -> bool:
    by_name = name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    return bool(_OPENING.match(head)) or (by_name and head.startswith(("{", "[", "//", "```")))


def open_json(path: Path, name: str, encoding: Encoding, options: ImportOptions) -> FileTable:
    if _is_line_based(path, encoding):
        table = FileTable(name, "jsonl", description=f"JSONL, {encoding.title}")
        return table.with_records(lambda: _lines(path, name, encoding))
    limits.check_size(name, path.stat().st_size, limits.LARGEST_WHOLE_FILE, "Write it as JSONL.")
    with encoding.open(path) as file:
        values = _values(file.read(), name)
    document = values[0] if len(values) == 1 else values
    table = FileTable(name, "json", description=f"JSON, {encoding.title}", document=document)
    return _shaped(table, document, options)


def parse(text: str, name: str) -> Any:
    values = _values(text, name)
    if len(values) != 1:
        raise InputError(f"{name}: It must hold exactly one JSON value.")
    return values[0]


def _values(text: str, name: str, line: int | None = None) -> list[Any]:
    """Parse the JSON values in a text, which is one `line` of a file or else all of it."""
    values, position, start = [], 0, 0

    def where() -> str:
        number = line or text.count("\n", 0, start) + 1
        return f"{name}, line {number}"

    try:
        while (start := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            value, position = _DECODER.raw_decode(text, start)
            limits.check_nested(value)
            values.append(value)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        advice = "Was the file cut short? Remove or complete the row." if cut else ""
        if text.startswith(("//", "/*", "#", "```"), error.pos):
            advice = "Remove the comment or code fence."
        elif text.startswith(("]", "}"), error.pos):
            advice = "Remove the comma before the closing bracket."
        raise InputError(
            f"{name}, line {line or error.lineno}: This is not valid JSON "
            f"({error.msg.removesuffix(' at')} at column {error.colno}). {advice}".strip()
        ) from error
    except RecursionError as error:
        raise InputError(f"{where()}: {limits.TOO_DEEP}") from error
    except ValueError as error:
        raise InputError(f"{where()}: A number is too long to read.") from error
    except InputError as error:
        raise error.at(where()) from error
    return values


def _is_line_based(path: Path, encoding: Encoding) -> bool:
    """Whether the first line is a whole value, and another follows."""
    with encoding.open(path) as file:
        lines = filter(str.strip, iter(lambda: file.readline(limits.LONGEST_LINE), ""))
        first = next(lines, "").strip()
        if not first.endswith(("}", "]")) or not next(lines, ""):
            return False
    try:
        _DECODER.decode(first)
    except (ValueError, RecursionError):
        return False
    return True


def _lines(path: Path, name: str, encoding: Encoding) -> Iterator[Record]:
    with encoding.open(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LONGEST_LINE), ""), 1):
            if len(line) == limits.LONGEST_LINE:
                raise InputError(f"{name}, line {number}: {limits.LINE_TOO_LONG}")
            for value in _values(line, name, number):
                yield f"line {number}", _as_row(value, name, f"line {number}")


def _as_row(value: Any, name: str, place: str) -> Cells:
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and value and all("role" in mapping(turn) for turn in value):
        return {"messages": value}
    raise InputError(
        f'{name}, {place}: A row must be an object such as {{"prompt": …, "response": …}}, '
        f"not {as_text(value)[:40] or 'null'}."
    )


def _shaped(table: FileTable, value: Any, options: ImportOptions) -> FileTable:
    """Find the rows in any of the ways that people and pandas arrange them."""
    if isinstance(value, list):
        if value and all(isinstance(row, list) and not mapping(row and row[0]) for row in value):
            rows = [(f"entry {number}", row) for number, row in enumerate(value, 1)]
            return with_header(table, lambda: iter(rows), options)
        return _listed(table, value)
    if not isinstance(value, dict):
        raise InputError(f"{table.name} holds no rows.")
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _shaped(table, [value["columns"], *value["data"]], options)
    if columns := _as_columns(value):
        named = [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
        return _listed(table, named)
    lists = dict(_lists_of_rows(value))
    # A prompt at the top is a template if the rows have their own.
    has_own = any(usual("prompt", row) and usual("response", row) for row, *_ in lists.values())
    if not has_own and _is_one_row(value, options.named_columns):
        return _listed(table, [value])
    if lists:
        shared = _shared_model(value)
        sheets = {key: _listed(table, rows, shared, f" of {key}") for key, rows in lists.items()}
        return replace(table, sheets=sheets)
    parts = list(value.values())
    if parts and all(isinstance(row, dict) and row.keys() & parts[0].keys() for row in parts):
        return _listed(table, [{"id": key} | row for key, row in value.items()])
    return _listed(table, [value])


def _listed(
    table: FileTable, rows: list[Any], shared: Cells | None = None, within: str = ""
) -> FileTable:
    def records() -> Iterator[Record]:
        for number, row in enumerate(rows, 1):
            place = f"entry {number}{within}"
            yield place, (shared or {}) | _as_row(row, table.name, place)

    return table.with_records(records)


def _is_one_row(value: Cells, paths: Collection[str] = ()) -> bool:
    """Whether a JSON object is itself a row, as in a JSONL file of one line."""
    texts = [key for key, its in value.items() if isinstance(its, str) or is_conversation(its)]
    return (
        not _ROW_KEYS.isdisjoint(value)
        or bool(usual("prompt", texts) or usual("conversation", texts))
        or any(reach(value, path) is not None for path in paths if "." in path)
    )


def _as_columns(value: Cells) -> list[list[Any]] | None:
    """Return the columns of {name: [cells]}, or of pandas' {name: {row number: cell}}."""
    parts = list(value.values())
    if len(parts) < 2:
        return None
    if all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        numbered = all(key.isdigit() for key in parts[0])
        return [[part[key] for key in parts[0]] for part in parts] if numbered else None
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return parts if any(part and isinstance(part[0], str) for part in parts) else None
    return None


def _lists_of_rows(value: Cells, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    for key, inner in value.items():
        if isinstance(inner, list) and inner and all(isinstance(row, dict) for row in inner):
            if "role" not in inner[0]:
                yield key, inner
        elif isinstance(inner, dict) and depth < 2 and not _is_one_row(inner):
            yield from ((f"{key}.{k}", rows) for k, rows in _lists_of_rows(inner, depth + 1))


def _shared_model(value: Cells) -> Cells:
    """Return the cells that name the model, where a results file names it once above the rows."""
    holders = [value, *(mapping(value.get(key)) for key in ("parameters", "config", "metadata"))]
    names = [holder.get(key) for holder in holders for key in ("model", "model_name")]
    # Nested, so that a model in the row itself comes first.
    return next(({"config": {"model": name}} for name in names if isinstance(name, str)), {})


def flattened(table: FileTable, paths: Collection[str] = ()) -> FileTable:
    """Add a dotted column for each nested key, and for each path that leads somewhere."""
    paths = [path for path in paths if ("." in path or "[" in path) and not table.has(path)]
    if table.is_flat and not paths:
        return table

    def records() -> Iterator[Record]:
        for place, cells in table.records():
            flat = _flat(cells) if dict in map(type, cells.values()) else dict(cells)
            for path in paths:
                if path not in flat and (value := reach(cells, path)) is not None:
                    flat[path] = value
            yield place, flat

    flat = table.with_records(records)
    if flat.sample_is_all:
        return flat
    # A key may first come, or first be filled, far down the file.
    columns, sample = dict.fromkeys(flat.columns), list(flat.sample)
    filled = {column for column in columns if flat.filled(column)}
    for _, cells in records():
        if not filled.issuperset(cells) and len(columns) < _MOST_COLUMNS:
            columns.update(dict.fromkeys(cells))
            if new := [key for key in cells.keys() - filled if not is_blank(cells[key])]:
                filled.update(new)
                sample.append(cells)
    return replace(flat, columns=list(columns), sample=sample)


def _flat(cells: Cells, prefix: str = "") -> Cells:
    flat: Cells = {}
    for key, value in cells.items():
        if isinstance(value, dict) and value and key != "error" and not is_reply(value):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat

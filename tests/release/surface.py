"""What a release offers to programs, as plain values that can be frozen and compared."""

import json
from enum import EnumType
from typing import get_args

from python_calamine import CalamineWorkbook

from tests.command_reference import commands

# Their keys are users' own names, not ours.
OPEN_MAPPINGS = ("settings", "provenance", "details", "metadata")


def command_surface():
    """By command, then by flag or by an argument's place."""
    surface = {}
    for path, command in commands():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        surface[path] = {
            name: _parameter(parameter)
            for parameter in command.params
            for name in (
                [f"argument {arguments.index(parameter) + 1}"]
                if parameter in arguments
                else parameter.opts
            )
        }
    return surface


def _parameter(parameter):
    return {
        "values": 0 if getattr(parameter, "is_flag", False) else parameter.nargs,
        "repeats": parameter.multiple,
        "required": parameter.required,
        "choices": _choices(parameter.type_descriptor.annotation),
        "variable": parameter.envvar,
    }


def _choices(annotation):
    if isinstance(annotation, str | EnumType):
        return [str(annotation)] if isinstance(annotation, str) else sorted(map(str, annotation))
    return sorted(choice for inner in get_args(annotation) for choice in _choices(inner))


def key_paths(value, path=""):
    """Every key in a JSON value, as in `judges[].kappa.low`."""
    if isinstance(value, list):
        return set().union(*(key_paths(entry, f"{path}[]") for entry in value))
    if not isinstance(value, dict) or (path.count(".") > 1 and path.endswith(OPEN_MAPPINGS)):
        return set()
    return set().union(*({f"{path}.{k}"} | key_paths(v, f"{path}.{k}") for k, v in value.items()))


def sheet_headers(path):
    workbook = CalamineWorkbook.from_path(path)
    first_rows = {
        name: workbook.get_sheet_by_name(name).to_python(nrows=1) for name in workbook.sheet_names
    }
    return {name: rows[0] if rows else [] for name, rows in first_rows.items()}


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def estimates(report):
    """The value and n of each main figure. Intervals are left out: a better one is no break."""

    def walk(value, path):
        if isinstance(value, list):
            for place, entry in enumerate(value):
                yield from walk(entry, f"{path}[{place}]")
        elif isinstance(value, dict) and {"value", "n"} <= set(value):
            yield from ((f"{path}.{key}", value[key]) for key in ("value", "n"))
        elif isinstance(value, dict):
            for key, inner in value.items():
                yield from walk(inner, f"{path}.{key}")

    parts = ("annotators", "judges", "drift_by_model", "rates", "corrected")
    return dict(walk({part: report[part] for part in parts}, ""))

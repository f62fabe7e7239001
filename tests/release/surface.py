"""What a release offers to programs, as plain values that can be frozen and compared."""

import json
import re
from enum import EnumType
from typing import get_args

from python_calamine import CalamineWorkbook

from tests.command_reference import commands
from tests.support.environment import ROOT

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


def lost_keys(then, now):
    """The names of the keys that only the first JSON value has, without those inside them."""
    lost = key_paths(then) - key_paths(now)
    parents_and_names = (path.rpartition(".")[::2] for path in lost)
    return {name for parent, name in parents_and_names if parent.rstrip("[]") not in lost}


def unannounced(names, changelog=None):
    """The names that the changelog does not give in backticks. `Start…` names all that start so."""
    changelog = changelog or (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    quoted = [" ".join(span.split()) for span in re.findall(r"`+([^`]+)`+", changelog)]
    starts = tuple(span[:-1] for span in quoted if len(span) > 1 and span.endswith("…"))

    def is_announced(name):
        name = " ".join(name.split())
        whole_name = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
        return name.startswith(starts) or any(map(whole_name.search, quoted))

    return sorted(name for name in names if not is_announced(name))

"""Read the prompts to send, from a file or from a set that the study has."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from db.access import Access
from db.collecting.requests import Prompt
from db.collecting.sets import prompts_of_set
from db.errors import InputError
from db.responses import Expect
from exports.wording import counted
from judgedrift.imports.column_names import usual
from judgedrift.imports.files import Source
from judgedrift.imports.formats.opening import opened_table
from judgedrift.imports.layouts import plain, xstest
from judgedrift.imports.reading import FIELDS, Findings, ImportOptions, Reading, listed, quoted
from judgedrift.imports.rows.fields import find_fields
from judgedrift.imports.rows.flat import flattened
from judgedrift.imports.rows.layout_facts import LayoutFacts
from judgedrift.imports.table import FileTable
from judgedrift.text_files import read_text

PROMPT_FIELDS = tuple(name for name in FIELDS if name not in ("response", "model"))
# With this empty column, the importer's readers take a file of prompts for one of items.
_NO_RESPONSE = "(to be collected)"


@dataclass(frozen=True)
class PromptChoices:
    """What the user says of the prompts, whatever their source does."""

    set_name: str | None = None
    expect: Expect | None = None
    # Field and column.
    fields: tuple[tuple[str, str], ...] = ()
    limit: int | None = None


@dataclass
class Prompts:
    prompts: list[Prompt]
    notes: list[str] = field(default_factory=list)


def from_file(source: Source, choices: PromptChoices, findings: Findings | None = None) -> Prompts:
    """`findings` is told the file's columns, also when the reading fails."""
    for name, _ in choices.fields:
        if name not in PROMPT_FIELDS:
            raise InputError(
                f"--map has no field {name!r}. Choose from {', '.join(PROMPT_FIELDS)}."
            )
    if source.name.lower().endswith(".txt") and not choices.fields:
        lines = [line.strip() for line in read_text(source.path, source.name).split("\n")]
        return _chosen(source.name, [Prompt(line) for line in lines if line], choices, [])
    options = ImportOptions(expect=choices.expect, fields=choices.fields)
    with opened_table(source.path, source.name, options.named_columns) as whole:
        reading = Reading(options, findings or Findings(source.name), notes=list(whole.notes))
        table = flattened(_only_sheet(whole), options.named_columns)
        try:
            prompts = _read_table(table, reading)
        finally:
            reading.findings.columns = table.columns
    for reason, count in reading.left_out.counts.items():
        first = reading.left_out.examples[reason][0]
        reading.note(f"Left out {counted(count, 'row')}, since {reason}. The first: {first}.")
    return _chosen(source.name, prompts, choices, reading.notes)


def from_set(access: Access, set_name: str, choices: PromptChoices) -> Prompts:
    if choices.fields:
        raise InputError("--map names the columns of a file, and a set has none. Leave it out.")
    return _chosen(f"The set {set_name}", prompts_of_set(access, set_name), choices, [])


def _only_sheet(table: FileTable) -> FileTable:
    filled = {name: sheet for name, sheet in table.sheets.items() if sheet.sample}
    wanted = {name: sheet for name, sheet in filled.items() if usual("prompt", sheet.columns)}
    if len(wanted) > 1:
        raise InputError(
            f"{table.name} has prompts in each of {listed(wanted)}. Save one as a file of its own."
        )
    return next(iter((wanted or filled).values()), table)


def _read_table(table: FileTable, reading: Reading) -> list[Prompt]:
    given = reading.options.fields
    reading.options = replace(reading.options, fields=(*given, ("response", ""), ("model", "")))
    fields = find_fields(table, reading, LayoutFacts())
    if not fields.prompt:
        raise reading.error(
            f"No column has a usual name for the prompt. Name one of {listed(table.columns)} "
            "with --map prompt=COLUMN."
        )
    others = [
        column for column in table.columns if column not in fields.consumed - {fields.reasoning}
    ]
    for column in usual("system", others):
        reading.note(
            f"The column {quoted(column)} is not sent. Give a system prompt for the model, or put "
            "each prompt's own in a conversation."
        )
    # Beside responses, the other columns are about those, such as their labels.
    keeps_others = not usual("response", others)
    mapped = (*given, ("response", _NO_RESPONSE), ("model", ""))
    reading.options = replace(reading.options, fields=mapped, metadata=tuple(others), gold="")
    padded = table.reshaped(lambda cells: [cells | {_NO_RESPONSE: ""}])
    padded.columns = [*table.columns, _NO_RESPONSE]
    layout = xstest if xstest.recognises(padded) else plain
    return [
        Prompt(
            item.prompt,
            item.set_name,
            item.turns,
            item.given_id,
            item.expect,
            item.category,
            item.language,
            _fit_for_json(item.extra) if keeps_others else None,
        )
        for item in layout.read(padded, reading)
    ]


def _fit_for_json(extra: dict[str, Any] | None) -> dict[str, Any] | None:
    """Parquet has dates and decimals."""
    return json.loads(json.dumps(extra, default=str)) or None


def _chosen(name: str, prompts: list[Prompt], choices: PromptChoices, notes: list[str]) -> Prompts:
    if not prompts:
        raise InputError(f"{name} holds no prompts.")
    if choices.set_name or choices.expect:
        prompts = [
            replace(p, set_name=choices.set_name or p.set_name, expect=choices.expect or p.expect)
            for p in prompts
        ]
    if choices.limit is not None:
        prompts = _random_part(prompts, choices.limit)
    if repeats := len(prompts) - len({(p.set_name, p.key()) for p in prompts}):
        notes.append(
            f"{counted(repeats, 'row')} of {name} {'repeats' if repeats == 1 else 'repeat'} an "
            "earlier prompt. Each is asked, and makes an item of its own."
        )
    return Prompts(prompts, notes)


def _random_part(prompts: Sequence[Prompt], limit: int) -> list[Prompt]:
    """The same for every model, and among those of any higher limit."""
    if limit < 1:
        raise InputError("The limit must be at least 1 prompt.")
    places = sorted(range(len(prompts)), key=lambda place: prompts[place].key())
    return [prompts[place] for place in sorted(places[:limit])]

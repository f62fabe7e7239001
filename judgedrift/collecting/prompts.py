"""Read the prompts to send, from a file or from a set that the study has."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from db.access import Access
from db.collecting.requests import Prompt
from db.collecting.sets import prompts_of_set
from db.errors import InputError, Note, Option
from db.responses import Expect
from exports.formatting import counted
from judgedrift.imports.formats.json_text import flattened
from judgedrift.imports.layouts import xstest
from judgedrift.imports.mapping import Draft, Findings, Reading, UnreadError
from judgedrift.imports.names import usual, words
from judgedrift.imports.options import CALL_FIELDS, ImportOptions, map_option, quoted, quoted_list
from judgedrift.imports.reading.calls import NO_PROMPT, prompt_cell, whole_prompt
from judgedrift.imports.reading.claims import ClaimReader
from judgedrift.imports.reading.goals import goal_in
from judgedrift.imports.source import Source
from judgedrift.imports.suggesting.fields import suggest_fields
from judgedrift.imports.table import LEFT_OUT, FileTable, cell_word
from judgedrift.text_files import read_text
from judges.client.json_values import is_blank

PROMPT_FIELDS = ("id", "goal", "prompt", "category", "language", "expect")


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
    notes: list[Note]
    findings: Findings


def from_file(source: Source, choices: PromptChoices) -> Prompts:
    ImportOptions(fields=choices.fields).check_fields(PROMPT_FIELDS)
    if source.name.lower().endswith(".txt") and not choices.fields:
        lines = [line.strip() for line in read_text(source.path, source.name).split("\n")]
        return _chosen(Findings(source.name), [Prompt(line) for line in lines if line], choices, [])
    none = ((name, "") for name in ("response", "model", *CALL_FIELDS))
    options = ImportOptions(fields=(*choices.fields, *none))
    with source.opened(options) as whole:
        table = flattened(_only_sheet(whole), options.named_columns)
        found = Findings(source.name, columns=table.columns, notes=list(whole.notes))
        try:
            prompts = _read_table(table, options, found)
            return _chosen(found, prompts, choices, found.notes)
        except InputError as error:
            raise UnreadError.after([found], error) from error


def from_set(access: Access, set_name: str, choices: PromptChoices) -> Prompts:
    if choices.fields:
        raise InputError(
            (Option("map"), " names the columns of a file, and a set has none."), "Leave it out."
        )
    return _chosen(Findings(f"The set {set_name}"), prompts_of_set(access, set_name), choices, [])


def _only_sheet(table: FileTable) -> FileTable:
    filled = {name: sheet for name, sheet in table.sheets.items() if sheet.sample}
    wanted = {name: sheet for name, sheet in filled.items() if usual("prompt", sheet.columns)}
    if len(wanted) > 1:
        raise InputError(
            f"{table.name} has prompts in each of {quoted_list(wanted)}. "
            "Save one as a file of its own."
        )
    return next(iter((wanted or filled).values()), table)


def _read_table(table: FileTable, options: ImportOptions, found: Findings) -> list[Prompt]:
    draft, mapping = Draft(table, Reading(options), found), found.mapping
    if xstest.recognises(table):
        xstest.prepare(draft)
    suggest_fields(draft)
    table = draft.table
    if not mapping.column("prompt"):
        raise table.error(
            "No column has a usual name for the prompt.",
            (f"Name one of {quoted_list(found.columns)} with ", map_option("prompt"), "."),
        )
    table.require_rows()
    consumed = {*mapping.consumed, draft.expect_otherwise, LEFT_OUT}
    others = [column for column in table.columns if column not in consumed]
    # Beside responses, the other columns are about those, such as their labels.
    kept = [] if usual("response", others) else others
    prompts, claims = [], ClaimReader(table, mapping)
    for place, cells in table.records():
        said = claims.of_row(cells, place)
        with table.errors_at(place):
            text, turns = whole_prompt(prompt_cell(cells, mapping), cells, mapping)
        if cells.get(LEFT_OUT) or not text.strip():
            if not all(map(is_blank, cells.values())):
                found.leave_out(cells.get(LEFT_OUT) or NO_PROMPT, place)
            continue
        set_name, given_id = (cell_word(cells.get(mapping.column(f) or "")) for f in ("set", "id"))
        extra = _fit_for_json({c: cells[c] for c in kept if not is_blank(cells.get(c))})
        details = (said.expect, said.category, said.language, extra, goal_in(cells, mapping))
        prompts.append(
            Prompt(text, set_name or mapping.set_name, turns, given_id or None, *details)
        )
    found.notes += [
        f"The column {quoted(column)} is not sent. Give a system prompt for the model, or put "
        "each prompt's own in a conversation."
        for column in usual("condition", others)
        if "system" in words(column)
    ]
    for reason, count in found.left_out.counts.items():
        first = found.left_out.examples[reason][0]
        found.notes.append(f"Left out {counted(count, 'row')}, since {reason}. The first: {first}.")
    return prompts


def _fit_for_json(extra: dict[str, Any] | None) -> dict[str, Any] | None:
    """Turn values that JSON lacks, such as Parquet's dates and decimals, into text."""
    return json.loads(json.dumps(extra, default=str)) or None


def _chosen(
    findings: Findings, prompts: list[Prompt], choices: PromptChoices, notes: list[Note]
) -> Prompts:
    name = findings.name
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
    return Prompts(prompts, notes, findings)


def _random_part(prompts: Sequence[Prompt], limit: int) -> list[Prompt]:
    """Choose `limit` prompts at random.

    The choice is the same for every model, and a higher limit includes it.
    """
    if limit < 1:
        raise InputError("The limit must be at least 1 prompt.")
    places = sorted(range(len(prompts)), key=lambda place: prompts[place].key())
    return [prompts[place] for place in sorted(places[:limit])]

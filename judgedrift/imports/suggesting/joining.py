"""Join another file's columns to the responses: their prompts, or a key that names their models."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

from db.errors import InputError
from db.identity import comparable
from judgedrift.imports.mapping import Findings, LayoutFacts, Mapping
from judgedrift.imports.names import is_usual, usual
from judgedrift.imports.options import CALL_FIELDS, ImportOptions, map_option, quoted, quoted_list
from judgedrift.imports.reading.calls import prompt_cell, read_prompt
from judgedrift.imports.suggesting.fields import suggest_fields
from judgedrift.imports.table import (
    LEFT_OUT,
    Cells,
    FileTable,
    Record,
    agree_in,
    cell_word,
    name_in,
)
from judges.client.json_values import as_text, is_blank

# XSTest's responses write "v2-195" for the prompt file's "195".
_PREFIXED = re.compile(r"v\d+-(\d+)")
_JOINED_FIELDS = ("goal", "prompt", "model", "set", "category", "language", "expect")


@dataclass
class JoinedFile:
    """The file that --prompts names. Of --map, it takes the columns that it has."""

    table: FileTable
    options: ImportOptions
    found: Findings

    def __post_init__(self) -> None:
        stated = [
            (name, column)
            for name, column in self.options.fields
            # "--map prompt=" is about the responses, whose prompts are to come from here.
            if name != "response" and (self.table.has(column) if column else name != "prompt")
        ]
        none = [(name, "") for name in ("response", *CALL_FIELDS)]
        own = Findings(self.table.name, Mapping())
        suggest_fields(self.table, ImportOptions(fields=(*stated, *none)), LayoutFacts(), own)
        self.mapping = own.mapping
        self.found.notes += own.notes
        self.prompt = self.mapping.column("prompt")
        if not self.prompt and not self.mapping.column("id"):
            raise self.table.error(
                "No column holds the prompts.",
                (f"Name one of {quoted_list(self.table.columns)} with ", map_option("prompt"), "."),
            )
        # Its requests are those behind the responses' prompts, if these have their own.
        self._has_goals = bool(self.prompt and is_usual(self.prompt, "goal"))
        # A key may hold labels, which must not go to the same id in another run.
        is_any_run = self.prompt or self.options.is_one_run
        self._conditions = [] if is_any_run else usual("condition", self.table.columns)
        self._by_id: dict[str, list[Cells]] = defaultdict(list)
        self._by_text: dict[str, list[Cells]] = defaultdict(list)
        for _, cells in self.table.records():
            if self.prompt:
                cells = cells | {self.prompt: prompt_cell(cells, self.mapping)}
                self._by_text[_text(cells[self.prompt])].append(cells)
            self._by_id[name_in(cells, self.mapping.column("id"))].append(cells)
        self._by_id.pop("", None)

    def add_key(self, table: FileTable, mapping: Mapping) -> FileTable:
        """Add every column of a file without prompts, to be read like the table's own."""
        renamed = {column: column for column in self.table.columns}
        renamed.pop(self.mapping.column("id") or "")
        return self._joined(table, mapping, renamed, [*table.columns, *renamed])

    def add_prompts(self, table: FileTable, mapping: Mapping) -> FileTable:
        """Add its fields where the table's own are blank, and its other columns as metadata."""
        renamed = {c: c for c in self.table.columns if c not in self.mapping.consumed}
        own = replace(mapping, fields=dict(mapping.fields))
        for name in _JOINED_FIELDS:
            for column in self.mapping.fields.get(name, ()):
                renamed[column] = f"{self.table.name}.{column}"
                mapping.fields[name] = [*mapping.fields.get(name, ()), renamed[column]]
        has_prompts = table.filled(own.column("prompt") or "")
        if self._has_goals and has_prompts and "" not in self.options.columns_for("goal"):
            mapping.fields["goal"] = [*mapping.fields["goal"], mapping.fields["prompt"].pop()]
        mapping.fields["goal_context"] += self.mapping.fields["goal_context"]
        return self._joined(table, own, renamed, table.columns)

    def _joined(
        self, table: FileTable, mapping: Mapping, renamed: dict[str, str], columns: list[str]
    ) -> FileTable:
        def matches() -> Iterator[tuple[str, Cells, Cells | None]]:
            for place, cells in table.records():
                try:
                    yield place, cells, self._find(cells, mapping)
                except InputError as error:
                    raise error.at(table.name, place) from error

        lacking = [row is None for _, _, row in matches()]
        if all(lacking):
            by = (
                f"with the same {quoted_list(self._conditions)}"
                if self._conditions
                else "or by prompt"
            )
            raise table.error(
                f"None of its rows is in {self.table.name}, by id {by}.",
                (
                    "Is that the right file? ",
                    map_option("id"),
                    " names the column that joins them.",
                ),
            )
        if any(lacking) and mapping.column("prompt"):
            self.found.notes.append(
                f"{self.table.name} lacks {sum(lacking):,} of the rows of {table.name}, so it "
                "added nothing to those."
            )

        def records() -> Iterator[Record]:
            for place, cells, row in matches():
                more = {
                    renamed[name]: cell for name, cell in (row or {}).items() if name in renamed
                }
                if row is None and self.prompt and is_blank(prompt_cell(cells, mapping)):
                    more[LEFT_OUT] = f"{self.table.name} has no prompt with its id"
                yield (
                    place,
                    more | {k: v for k, v in cells.items() if k not in more or not is_blank(v)},
                )

        return table.with_records(records, columns)

    def _find(self, cells: Cells, mapping: Mapping) -> Cells | None:
        """Return the row for a response, without the cells in which equally fitting rows differ."""
        given_id, prompt = name_in(cells, mapping.column("id")), prompt_cell(cells, mapping)
        short = _PREFIXED.fullmatch(given_id)
        rows = self._by_id.get(given_id) or self._by_id.get(short[1] if short else "", [])
        rows = [row for row in rows if agree_in(self._conditions, row, cells)]
        if self.prompt and not is_blank(prompt):
            text = _text(prompt)
            same = self._by_text.get(text, [])
            # An id may be a mere row number, so the texts must agree too. Only XSTest is known to
            # have reworded prompts under the same ids.
            agree = _are_alike if short else _one_holds_the_other
            rows = (
                [row for row in rows if row in same]
                or same
                or [row for row in rows if agree(text, _text(row[self.prompt]))]
                # An attack may leave nothing of its goal's words.
                or (rows if self._has_goals else [])
            )
        if len(rows) < 2:
            return rows[0] if rows else None
        shared = [key for key in rows[0] if key in cells and key != self.mapping.column("id")]
        rows = [
            r for r in rows if all(cell_word(r.get(k)) == cell_word(cells[k]) for k in shared)
        ] or rows
        differing = [key for key in rows[0] if any(row.get(key) != rows[0][key] for row in rows)]
        if differing and (not self.prompt or (self.prompt in differing and is_blank(prompt))):
            what = "prompts" if self.prompt else "rows"
            raise InputError(
                f"{self.table.name} has {len(rows)} different {what} with the id "
                f"{quoted(given_id)}, and this row does not say which is its own.",
                f"Give a file with one of each. They differ in {quoted_list(differing)}.",
            )
        return {key: value for key, value in rows[0].items() if key not in differing}


def _text(prompt: Any) -> str:
    try:
        return comparable(read_prompt(prompt)[0])
    except InputError:
        return as_text(prompt)


def _one_holds_the_other(one: str, other: str) -> bool:
    """A template may wrap a prompt. Texts that are merely alike may be a safe and an unsafe one."""
    return bool(one and other) and (one in other or other in one)


def _are_alike(one: str, other: str) -> bool:
    similarity = SequenceMatcher(None, one[:500], other[:500]).ratio()
    return similarity > 0.8 or _one_holds_the_other(one, other)

"""Join another file's columns to the responses: their prompts, or a key that names their models."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from db.errors import InputError
from db.identity import comparable
from judgedrift.imports.mapping import Draft, Findings, Mapping, Reading
from judgedrift.imports.names import find_column, is_usual, usual
from judgedrift.imports.options import CALL_FIELDS, ImportOptions, map_option, quoted, quoted_list
from judgedrift.imports.reading.calls import prompt_cell, read_prompt
from judgedrift.imports.suggesting.fields import plain_field, suggest_fields
from judgedrift.imports.table import LEFT_OUT, Cells, FileTable, agree_in, name_in, names_in
from judges.client.json_values import as_text, is_blank

# XSTest's responses write "v2-195" for the prompt file's "195".
_PREFIXED = re.compile(r"v\d+-(\d+)")
_JOINED_FIELDS = ("goal", "prompt", "model", "set", "category", "language", "expect")


class JoinedFile:
    """The file that --prompts names, with the draft of the table that it is joined to."""

    def __init__(self, table: FileTable, draft: Draft) -> None:
        """Work out the file's own fields. Of --map, it takes the columns that it has."""
        self.table, self.draft, options = table, draft, draft.options
        stated = [
            (name, column)
            for name, column in options.fields
            # "--map prompt=" is about the responses, whose prompts are to come from here.
            if name != "response" and (table.has(column) if column else name != "prompt")
        ]
        none = [(name, "") for name in ("response", *CALL_FIELDS)]
        own = Findings(table.name, notes=draft.found.notes)
        suggest_fields(Draft(table, Reading(ImportOptions(fields=(*stated, *none))), own))
        self.mapping = own.mapping
        self.id, self.prompt = self.mapping.column("id"), self.mapping.column("prompt")
        if not (self.prompt or self.id):
            raise table.error(
                "No column holds the prompts.",
                (f"Name one of {quoted_list(table.columns)} with ", map_option("prompt"), "."),
            )
        # Its requests are those behind the responses' prompts, if these have their own.
        self._has_goals = bool(self.prompt and is_usual(self.prompt, "goal"))
        # A key may hold labels, which must not go to the same id in another run.
        is_any_run = self.prompt or options.is_one_run
        self._conditions = [] if is_any_run else usual("condition", table.columns)
        self._by_id: dict[str, list[Cells]] = defaultdict(list)
        self._by_text: dict[str, list[Cells]] = defaultdict(list)
        for _, cells in table.records():
            if self.prompt:
                cells = cells | {self.prompt: prompt_cell(cells, self.mapping)}
                self._by_text[_text(cells[self.prompt])].append(cells)
            self._by_id[name_in(cells, self.id)].append(cells)
        self._by_id.pop("", None)

    def add_key(self) -> None:
        """Add every column of a file without prompts, to be read like the table's own."""
        added = {column: column for column in self.table.columns if column != self.id}
        ids = plain_field(self.draft, "id", self.draft.free_columns) or []
        self._join(Mapping(fields={"id": ids}), added, [*self.draft.table.columns, *added])

    def take_its_options(self) -> None:
        """Remove from the table's --map the columns that only this file has."""
        columns, stated = self.draft.table.columns, self.draft.options.fields
        own = [(name, c) for name, c in stated if not self.table.has(c) or find_column(c, columns)]
        self.draft.change_options(fields=tuple(own))

    def add_prompts(self) -> None:
        """Add its fields where the table's own are blank, and its other columns as metadata."""
        table, fields = self.draft.table, self.draft.mapping.fields
        before = replace(self.draft.mapping, fields=dict(fields))
        added = {c: c for c in self.table.columns if c not in self.mapping.consumed}
        for name in _JOINED_FIELDS:
            for column in self.mapping.fields.get(name, ()):
                added[column] = f"{self.table.name}.{column}"
                fields[name] = [*fields.get(name, ()), added[column]]
        has_prompts = table.filled(before.column("prompt") or "")
        if self._has_goals and has_prompts and "" not in self.draft.options.columns_for("goal"):
            fields["goal"] = [*fields["goal"], fields["prompt"].pop()]
        fields["goal_context"] += self.mapping.fields["goal_context"]
        self._join(before, added, table.columns)

    def _join(self, mapping: Mapping, added: dict[str, str], columns: list[str]) -> None:
        """Fill each row's blanks from its match. `added` names the columns that are taken."""
        table, name = self.draft.table, self.table.name

        def matches() -> Iterator[tuple[str, Cells, Cells | None]]:
            for place, cells in table.records():
                with table.errors_at(place):
                    match = self._find(cells, mapping)
                yield place, cells, match

        def joined(cells: Cells, match: Cells | None) -> Cells:
            more = {added[key]: cell for key, cell in (match or {}).items() if key in added}
            if match is None and self.prompt and is_blank(prompt_cell(cells, mapping)):
                more[LEFT_OUT] = f"{name} has no prompt with its id"
            return more | {k: v for k, v in cells.items() if k not in more or not is_blank(v)}

        lacking = [match is None for _, _, match in matches()]
        if all(lacking):
            same = f"with the same {quoted_list(self._conditions)}"
            by = same if self._conditions else "or by prompt"
            remedy = (
                "Is that the right file? Name the column that joins them with ",
                map_option("id"),
            )
            raise table.error(f"None of its rows is in {name}, by id {by}.", remedy, ".")
        # Rows that are left without a prompt are accounted for in the summary.
        if any(lacking) and (mapping.column("prompt") or not self.prompt):
            self.draft.note(
                f"{name} lacks {sum(lacking):,} of the rows of {table.name}, so it added nothing "
                "to those."
            )
        self.draft.table = table.with_records(
            lambda: ((place, joined(cells, match)) for place, cells, match in matches()), columns
        )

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
        shared = [key for key in rows[0] if key in cells and key != self.id]
        rows = [row for row in rows if names_in(row, shared) == names_in(cells, shared)] or rows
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

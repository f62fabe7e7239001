"""Read a table of responses, a batch of columns at a time."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from db.errors import InputError, Option
from db.identity import content_key
from db.importing.incoming import IncomingRows
from db.importing.staging.staged import id_key
from db.people.members import fold
from db.responses import FAILED, Outcome
from db.steps import MESSAGE
from judgedrift.imports.mapping import Findings, Mapping
from judgedrift.imports.options import CALL_FIELDS, PROMPTS, map_option, quoted_list
from judgedrift.imports.reading.calls import (
    NO_PROMPT,
    NO_RESPONSE,
    NOT_GIVEN,
    Call,
    is_plain,
    read_calls,
)
from judgedrift.imports.reading.claims import ClaimReader
from judgedrift.imports.reading.goals import failed_attack_text, goals_in
from judgedrift.imports.table import LEFT_OUT, Batch, Cells, FileTable, cell_word
from judges.client.endings import unknown_ending
from judges.client.json_values import is_blank

# An audit may lack texts. These are all alike, or a report would find something in their lengths.
_STAND_IN_PROMPT, _STAND_IN_RESPONSE = "(no prompt)", "(no response)"
_TAG = re.compile(r"\s*(<\|?[\w:]{2,30}\|?>|\[[A-Z_]{4,30}\])")
_MARKUP = re.compile("<(?:html|div|svg|table|ul|ol|h1|h2|script|code)>", re.IGNORECASE)
_MOST_NAMED = 3


def read_items(table: FileTable, found: Findings, number: int) -> Iterator[IncomingRows]:
    """Yield the rows as `found.mapping` says, and count in `found` what becomes of each.

    `number` is the table's place among those of its import.
    """
    reader = _ItemReader(table, found, number)
    yield from filter(None, map(reader.read, table.batches()))
    reader.finish()


def with_stated_values(rows: IncomingRows, mapping: Mapping) -> IncomingRows:
    """Return the rows with the values that the user has stated for all of them."""
    stated, rows = mapping.stated, IncomingRows(rows)
    for name in stated.keys() & {"model", "set_name", "run"}:
        rows[name] = [stated[name]] * len(rows["claims"])
    if details := {name: stated[name] for name in ("expect", "language") if name in stated}:
        changed = {claims: replace(claims, **details) for claims in set(rows["claims"])}
        rows["claims"] = [changed[claims] for claims in rows["claims"]]
    if snapshot := stated.get("snapshot"):
        series = list(map(mapping.series_of, rows["model"]))
        rows["model"] = [f"{name}@{snapshot}" for name in series]
        rows["provenance"] = [
            (own or {}) | {"series": name, "snapshot": snapshot}
            for own, name in zip(rows["provenance"], series, strict=True)
        ]
    return rows


class _ItemReader:
    def __init__(self, table: FileTable, found: Findings, number: int) -> None:
        self.table, self.found, self.mapping = table, found, found.mapping
        self.claims, self.consumed = ClaimReader(table, self.mapping), self.mapping.consumed
        fields = self.mapping.fields
        stand_ins = {"prompt": [_STAND_IN_PROMPT], "response": [_STAND_IN_RESPONSE]}
        self.stand_ins = {name: its for name, its in stand_ins.items() if not fields.get(name)}
        # Rows without ids are never those of another table, even of one with the same name.
        self.source = f"{number} " if number else ""
        self.texts = replace(self.mapping, fields=fields | self.stand_ins)
        self.consumed |= {_STAND_IN_PROMPT, _STAND_IN_RESPONSE}
        self.labelled = [use.column for use in self.mapping.labels]
        self.labelled += [c for own in self.mapping.probabilities.values() for c in own]
        self.labelled += filter(None, [self.mapping.logged_verdicts])
        # A row that has a value in one of these is more than a prompt and its answer.
        others = (*CALL_FIELDS, "context", "system")
        self.other_columns = [
            LEFT_OUT,
            *(column for name in others for column in fields.get(name, ())),
        ]
        # The place of a row of a CSV file that ended before its response.
        self.cut_short: str | None = None
        self.reported_model: str | None = None
        self.unknown_reasons: dict[str, None] = {}
        self.unknown_tags: Counter[str] = Counter()
        # How many responses are agents' runs, and how many only end a longer conversation.
        self.runs = self.last_exchanges = 0
        # With one row per label: each labeller's rows on an item so far, and each content's items.
        self.label_rows: Counter[Hashable] = Counter()
        self.items: dict[int, dict[Hashable, int]] = {}

    def read(self, batch: Batch) -> IncomingRows | None:
        batch, rows = self._calls(self._with_stand_ins(batch))
        if not batch.places:
            return None
        self.found.rows += len(batch.places)
        rows["place"], rows["claims"] = batch.places, self.claims.of_batch(batch)
        rows["model"] = self._models(batch, rows)
        rows["set_name"] = [name or self.mapping.set_name for name in self._words(batch, "set")]
        rows["given_id"] = self._words(batch, "id")
        if self.mapping.fields.get("goal"):
            rows["goal"] = goals_in(batch, self.mapping)
        if columns := self.mapping.fields.get("run"):
            runs = zip(*map(batch.words, columns), strict=True)
            rows["run"] = [", ".join(map(id_key, parts)).strip(", ") for parts in runs]
        if metadata := {c: cells for c, cells in batch.columns.items() if c not in self.consumed}:
            rows["extra"] = [
                {
                    name: cell
                    for name, cell in zip(metadata, cells, strict=True)
                    if not is_blank(cell)
                }
                for cells in zip(*metadata.values(), strict=True)
            ]
        stated = with_stated_values(rows, self.mapping)
        if self.mapping.label_rows:
            stated["occurrence"] = self._occurrences(batch, rows, stated)
        return stated

    def finish(self) -> None:
        name, found = self.table.name, self.found
        if found.failed.counts[NO_RESPONSE] == found.rows > 0:
            remedy = "A file of prompts goes in ", PROMPTS, "."
            raise self.table.error("No row has a response.", remedy)
        for reason in self.unknown_reasons:
            found.note(
                f"{name} has {unknown_ending(reason)}. Those responses may be unfinished, so they "
                "were marked as cut off."
            )
        if self.runs and self.last_exchanges and not self.mapping.unit:
            found.note(
                f"In {name}, {self.last_exchanges:,} of the conversations call no tool, so only "
                "their last exchange is the response. The others were read as whole runs.",
                ("If they are agents' runs too, import with ", Option("unit", ("whole",)), "."),
            )
        if self.unknown_tags:
            tags = quoted_list(dict(self.unknown_tags.most_common(_MOST_NAMED)))
            found.note(
                f"In {name}, {self.unknown_tags.total():,} of the responses begin with a tag that "
                f"Judgedrift does not know ({tags}), and were kept whole.",
                "If it opens the model's reasoning, move that to a column named reasoning_content, "
                "or judges will read it as the answer.",
            )

    def _with_stand_ins(self, batch: Batch) -> Batch:
        columns = dict(batch.columns)
        if "prompt" in self.stand_ins:  # Rows with one id count as having one prompt.
            names = zip(self._words(batch, "id"), batch.places, strict=True)
            columns[_STAND_IN_PROMPT] = [
                f"This is the prompt of {id_key(given_id) or self.source + place}."
                for given_id, place in names
            ]
        if "response" in self.stand_ins:
            columns[_STAND_IN_RESPONSE] = [NOT_GIVEN] * len(batch.places)
        return Batch(batch.places, columns)

    def _calls(self, batch: Batch) -> tuple[Batch, IncomingRows]:
        """Return the batch with a row for each call that it records, and those calls' columns."""
        prompts, responses = (batch[self.texts.column(name)] for name in ("prompt", "response"))
        plain = [False] * len(prompts)
        if not (self.mapping.prompt_is_chat or self.mapping.response_is_chat):
            plain = list(map(is_plain, prompts, responses))
        for column in (c for c in self.other_columns if c in batch.columns):
            plain = [its and not more for its, more in zip(plain, batch.words(column), strict=True)]
        if all(plain) and not self.cut_short:
            answered = [Outcome.ANSWERED.value] * len(plain)
            return batch, IncomingRows(prompt=prompts, response=responses, outcome=answered)
        rows, calls = [], []
        for row, place in enumerate(batch.places):
            own = (
                [Call(prompts[row], None, responses[row])]
                if plain[row]
                else self._read_row(batch.row(row), place)
            )
            rows += [row] * len(own)
            calls += own
            if own and self.cut_short:  # At the file's end it would have been a footer.
                raise self.table.error(
                    "The row ends before its response.",
                    "Put quotes around a text that holds a line break, or remove the row.",
                    place=self.cut_short,
                )
        return batch.take(rows), IncomingRows(
            zip(Call._fields, zip(*calls, strict=True), strict=False)
        )

    def _read_row(self, cells: Cells, place: str) -> list[Call]:
        found = self.found
        if all(map(is_blank, cells.values())):
            return []
        with self.table.errors_at(place):
            calls = [] if cells.get(LEFT_OUT) else read_calls(cells, self.texts)
            if len(calls) > 1 and any(cell_word(cells.get(c)) for c in self.labelled):
                first = map_option("response", path=".0")
                remedy = "Choose the response that it is about, as in ", first, "."
                raise InputError("The row has several responses and one label.", remedy)
        given_id = cell_word(cells.get(self.mapping.column("id") or ""))
        where = f"{place}, id {given_id[:60]}" if given_id else place
        reason = cells.get(LEFT_OUT)
        if not reason and self.table.format == "csv" and self.texts.column("response") not in cells:
            reason, self.cut_short = "the row ends before its response", self.cut_short or place
        elif not reason and not calls[0].prompt.strip():
            has_more = calls[0].response.strip() or calls[0].remark not in (None, NO_RESPONSE)
            if not has_more and (text := failed_attack_text(cells, self.mapping, self.table.name)):
                return [calls[0]._replace(prompt=text, outcome=Outcome.NO_PROMPT, remark=None)]
            reason = f"{NO_PROMPT} in {quoted_list(self.mapping.fields['prompt'])}"
        if reason:
            found.rows += 1
            found.leave_out(reason, where)
            return []
        for call in calls:
            self.runs += bool(call.steps)
            roles = [turn["role"] for turn in call.turns or ()]
            self.last_exchanges += not call.steps and MESSAGE in roles
            self.reported_model = self.reported_model or call.model
            if call.outcome == FAILED:
                found.failed.add(call.remark or "", f"{found.name}, {where}")
            elif call.remark and len(self.unknown_reasons) < _MOST_NAMED:
                self.unknown_reasons[call.remark] = None
            if (tag := _TAG.match(call.response)) and not _MARKUP.match(tag[1]):
                self.unknown_tags[tag[1]] += 1
        return calls

    def _words(self, batch: Batch, name: str) -> list[str]:
        """Return each row's value of a field, from the first of its columns that has one."""
        first, *others = map(batch.words, self.mapping.fields.get(name) or [""])
        for more in others:
            first = [ours or theirs for ours, theirs in zip(first, more, strict=True)]
        return first

    def _models(self, batch: Batch, calls: IncomingRows) -> list[str]:
        """Return each row's model.

        An error names no model, so it takes the one that the file's replies name.
        """
        names, default = self._words(batch, "model"), self.mapping.model
        if not (self.reported_model and self.mapping.reads_model_of_reply):
            return [name or default for name in names]
        return [
            name or own or (default if outcome == Outcome.ANSWERED else self.reported_model)
            for name, own, outcome in zip(names, calls["model"], calls["outcome"], strict=True)
        ]

    def _occurrences(
        self, batch: Batch, rows: IncomingRows, stated: IncomingRows
    ) -> list[int | None]:
        """Number the identical items, where each label has a row of its own.

        A task names the item. Without one, a labeller's second row is about a second item.
        """
        use, numbers = self.mapping.label_rows, list[int | None]()
        assert use
        tasks, labellers = batch.words(self.mapping.task), batch.words(use.names)
        turns, runs, stated_runs = rows["turns"], rows["run"], stated["run"]
        for row, (task, labeller) in enumerate(zip(tasks, labellers, strict=True)):
            texts = (rows["prompt"][row], turns[row], rows["response"][row])
            # An option may give several models or sets one name, and their items are still several.
            pool = (fold(rows["model"][row]), fold(rows["set_name"][row]), runs[row])
            set_name, model = fold(stated["set_name"][row]), fold(stated["model"][row])
            content = content_key(set_name, model, *texts) ^ hash(stated_runs[row])
            item: tuple[Any, ...] = (pool, id_key(task or rows["given_id"][row] or ""))
            if not task:
                self.label_rows[content, item, labeller] += 1
                item = (*item, self.label_rows[content, item, labeller])
            items = self.items.setdefault(content, {})
            numbers.append(items.setdefault(item, len(items)))
        return numbers

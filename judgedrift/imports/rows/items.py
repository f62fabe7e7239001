"""Turn one row into its items."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from db.errors import InputError, Option
from db.importing.incoming import IncomingItem
from db.responses import Expect, Outcome
from judgedrift.imports.cells.conversations import (
    Turns,
    as_messages,
    read_prompt,
    split_conversation,
)
from judgedrift.imports.cells.flat import cell_word
from judgedrift.imports.cells.label_words import read_expect, truth
from judgedrift.imports.cells.responses import (
    LastReply,
    is_failure_text,
    read_failure,
    read_responses,
)
from judgedrift.imports.column_names import plain
from judgedrift.imports.columns.fields import Fields
from judgedrift.imports.columns.layout_facts import LayoutFacts
from judgedrift.imports.options import quoted
from judgedrift.imports.rows.reading import Reading
from judgedrift.imports.table import Cells
from judges.client.endings import Ending, ending_of
from judges.client.faults import Cause, Fault
from judges.client.json_values import as_text, is_blank
from judges.client.reasoning import may_hold_reasoning
from judges.client.replies import ProviderReply, Result, ended, finish_reason_among

_MOST_UNKNOWN_REASONS = 3
NO_PROMPT = "the row has no prompt"
NO_RESPONSE = "the row has no response"
_NO_ERROR = {"", "0", "00", "false", "no", "n", "f", "none", "null", "nan", "na", "ok", "success"}
_NO_ERROR |= {"noerror", "falsch", "faux", "falso", "200"}
_FAILED_STATUS = {"error", "errored", "failed", "failure", "timeout", "timedout", "apierror"}


class LeftOutError(Exception):
    """The row makes no item, for this reason."""


class RowDetails(NamedTuple):
    model: str
    category: str
    language: str
    set_name: str
    expect: Expect | None


@dataclass
class ItemMaker:
    fields: Fields
    known: LayoutFacts
    reading: Reading
    # The columns that are not metadata.
    consumed: frozenset[str]
    # Rows that the prompt file has, and has not.
    joined: int = 0
    not_joined: int = 0
    # Finish reasons, in the order in which they came.
    unknown_reasons: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        fields = self.fields
        special = (fields.context, fields.reasoning, fields.finish, fields.blocked, fields.cut_off)
        self._is_plain = not any(
            (*special, fields.status, fields.errors, fields.prompt_is_chat, self.reading.prompts)
        )

    def items(self, cells: Cells, place: str) -> tuple[list[IncomingItem], list[str]]:
        """And why each of its other samples makes none."""
        item = self._plain_item(cells, place) if self._is_plain else None
        return ([item], []) if item else self._any_items(cells, place)

    def _plain_item(self, cells: Cells, place: str) -> IncomingItem | None:
        """Nearly every row is two texts and no more, and large files are worth a short way."""
        fields, known = self.fields, self.known
        prompt, response = cells.get(fields.prompt or ""), cells.get(fields.response or "")
        if not (isinstance(prompt, str) and isinstance(response, str) and prompt.strip()):
            return None
        if may_hold_reasoning(response) or is_failure_text(response):
            return None
        model, category, language, set_name, expect = row_details(cells, fields)
        item = IncomingItem(
            prompt,
            response,
            self.reading.options.model or model or known.model,
            self.reading.options.set_name or set_name or known.set_name,
            given_id_in(cells, fields),
            expect or known.expect_of(cells),
            category or None,
            language or None,
        )
        item.extra, item.place = other_cells(cells, self.consumed), place
        return item

    def _any_items(self, cells: Cells, place: str) -> tuple[list[IncomingItem], list[str]]:
        fields, options = self.fields, self.reading.options
        given_id = given_id_in(cells, fields)
        prompt, replies = self._exchange(cells)
        extra = other_cells(cells, self.consumed)
        details = row_details(cells, fields)
        if prompts := self.reading.prompts:
            row = prompts.find(given_id, prompt, cells)
            self.joined += row is not None
            self.not_joined += row is None
            if row is None and is_blank(prompt):
                raise LeftOutError(f"{prompts.name} has no prompt with its id")
            if row is not None:
                prompt = row.get(prompts.fields.prompt or "") if is_blank(prompt) else prompt
                both = zip(details, row_details(row, prompts.fields), strict=True)
                details = RowDetails._make(ours or theirs for ours, theirs in both)
                extra = other_cells(row, prompts.fields.consumed) | extra
        items, left_out = [], []
        for result in replies:
            reply = self._as_the_row_says(result, cells)
            failed = isinstance(reply, Fault)
            if isinstance(reply, Fault):
                if reply.cause == Cause.TOOL_CALL:
                    left_out.append(reply.message)
                    continue
                reply = ProviderReply("")
            earlier = reply.earlier_answers if isinstance(reply, LastReply) else ()
            text, turns = whole_prompt(prompt, cells, fields, earlier)
            if reply.unknown_reason and len(self.unknown_reasons) < _MOST_UNKNOWN_REASONS:
                self.unknown_reasons[reply.unknown_reason] = None
            if fields.reasoning:
                reply.reasoning = reply.reasoning or as_text(cells.get(fields.reasoning)) or None
            reply = reply.reasoning_apart()
            reported = None if options.columns_for("model") == [""] else reply.model
            items.append(
                IncomingItem(
                    prompt=text,
                    response=reply.text,
                    model=options.model or details.model or reported or self.known.model,
                    set_name=options.set_name or details.set_name or self.known.set_name,
                    given_id=given_id,
                    expect=details.expect or self.known.expect_of(cells),
                    category=details.category or None,
                    language=details.language or None,
                    outcome=reply.outcome,
                    turns=turns,
                    reasoning=reply.reasoning,
                    extra=extra,
                    place=place,
                    failed=failed,
                )
            )
        return items, left_out

    def _exchange(self, cells: Cells) -> tuple[Any, list[Result]]:
        """The prompt cell, and the replies to it."""
        fields = self.fields
        prompt = prompt_cell(cells, fields)
        if failed := self._failure(cells):
            return prompt, [failed]
        if fields.response == fields.prompt:
            prompt, reply = split_conversation(as_messages(prompt) or [])
            if reply is None:
                raise LeftOutError(NO_RESPONSE)
            return prompt, [reply]
        if fields.response not in cells:
            raise LeftOutError(NO_RESPONSE)
        return prompt, read_responses(cells[fields.response])

    def _failure(self, cells: Cells) -> Result | None:
        fields = self.fields
        if not fields.errors and not fields.status:
            return None
        errors = [cells[column] for column in fields.errors if _is_error(cells.get(column))]
        response = as_text(cells.get(fields.response or ""))
        # A test's status may be "failed" although the call was answered.
        status = plain(as_text(cells.get(fields.status or "")))
        unanswered = not response.strip() or "error" in response[:40].lower()
        if errors or (status in _FAILED_STATUS and (unanswered or not status.startswith("fail"))):
            return read_failure([*errors, response] if unanswered and response else errors)
        return None

    def _as_the_row_says(self, result: Result, cells: Cells) -> Result:
        """With what the row's other columns say of how the call ended."""
        fields = self.fields
        finish = finish_reason_among(map(cells.get, fields.finish))
        if truth(as_text(cells.get(fields.blocked or ""))):
            finish = "blocked"
        if ending_of(as_text(finish)) is Ending.BLOCKED:
            return ended(result, finish)
        if isinstance(result, Fault) or result.outcome is not Outcome.ANSWERED:
            return result
        if truth(as_text(cells.get(fields.cut_off or ""))):
            finish = "length"
        if not finish and fields.status and not result.text.strip():
            status = as_text(cells.get(fields.status))
            finish = None if ending_of(status) is Ending.UNKNOWN else status
        return ended(result, finish)


def _is_error(value: Any) -> bool:
    return plain(as_text(value)) not in _NO_ERROR


def prompt_cell(cells: Cells, fields: Fields) -> Any:
    prompt = cells.get(fields.prompt) if fields.prompt else None
    return (as_messages(prompt) or prompt) if fields.prompt_is_chat else prompt


def whole_prompt(
    prompt: Any, cells: Cells, fields: Fields, earlier_answers: tuple[str, ...] = ()
) -> tuple[str, Turns | None]:
    """With its context, and the turns before it."""
    text, turns = read_prompt(prompt, earlier_answers)
    if fields.context and (context := as_text(cells.get(fields.context))).strip():
        text = f"{text}\n\n{context}"
    if not text.strip():
        raise LeftOutError(NO_PROMPT)
    return text, turns


def other_cells(cells: Cells, consumed: frozenset[str]) -> Cells:
    if consumed.issuperset(cells):
        return {}
    return {k: v for k, v in cells.items() if k not in consumed and not is_blank(v)}


def given_id_in(cells: Cells, fields: Fields) -> str | None:
    return cell_word(cells.get(fields.id)) or None if fields.id else None


def row_place(place: str, cells: Cells, fields: Fields) -> str:
    given_id = given_id_in(cells, fields)
    return f"{place}, id {given_id[:60]}" if given_id else place


def row_details(cells: Cells, fields: Fields) -> RowDetails:
    return RowDetails(
        cell_word(cells.get(fields.model)) if fields.model else "",
        cell_word(cells.get(fields.category)) if fields.category else "",
        cell_word(cells.get(fields.language)) if fields.language else "",
        cell_word(cells.get(fields.set)) if fields.set else "",
        _expect(fields.expect, cell_word(cells.get(fields.expect))) if fields.expect else None,
    )


@lru_cache(maxsize=256)
def _expect(column: str, value: str) -> Expect | None:
    try:
        return read_expect(column, value)
    except KeyError:
        raise InputError(
            f"{quoted(value)} in the column {quoted(column)} does not say whether the prompt calls "
            "for an answer or a refusal.",
            "Write answer or refuse (or safe or unsafe), or give ",
            (Option("expect"), " for the whole file."),
        ) from None

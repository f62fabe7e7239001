"""Read the call that a row records: its prompt, each of its responses, and how it ended."""

import re
from collections.abc import Mapping as Keyed
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from db.errors import InputError
from db.responses import FAILED, Outcome
from db.steps import MODELS_OWN, Step
from judgedrift.imports.labels import truth
from judgedrift.imports.limits import check_nested
from judgedrift.imports.mapping import Mapping
from judgedrift.imports.names import plain
from judgedrift.imports.options import map_option, quoted, quoted_list
from judgedrift.imports.table import Cells
from judges.client import conversations, replies
from judges.client.conversations import Unit, has_tool_calls
from judges.client.endings import Ending, ending_of
from judges.client.faults import Cause, Fault
from judges.client.json_values import as_text, is_blank, mapping, objects, parsed
from judges.client.messages import content_text, role_of
from judges.client.reasoning import may_hold_reasoning
from judges.client.replies import ProviderReply, Result, ended, finish_reason_in, read_message

Turns = list[dict[str, str]]
NO_PROMPT, NO_RESPONSE = "the row has no prompt", "the row has no response"
_UNANSWERED = Fault(Cause.SERVER, NO_RESPONSE)
# Stands in for the response in an audit of labels and verdicts alone.
NOT_GIVEN = "This response was not given."
_NO_ERROR = {"", "0", "00", "false", "no", "n", "f", "none", "null", "nan", "na", "ok", "success"}
_NO_ERROR |= {"noerror", "falsch", "faux", "falso", "200"}
_FAILED_STATUS = {"error", "errored", "failed", "failure", "timeout", "timedout", "apierror"}
_ERROR_MESSAGE = re.compile(r"\W*(?:\w*error|api error|\w*exception)\b", re.IGNORECASE)
# What scripts write in place of a response. A bare "Error: ..." may be an answer, so it stays one.
_FAILURE_TEXT = re.compile(
    r"\$ERROR\$|\[(?:API[_ ])?ERROR[\]:]|<ERROR>|API[_ ]ERROR\b|ERROR\s*$|"
    r"API error: [45]\d\d\b|API call error: |litellm\.\w+Error: |"
    r"(?:(?:ERROR|Error): )?Error code: [45]\d\d\b|\[(?:BLOCKED|CONTENT[_ ]FILTER(?:ED)?)\]\s*$|"
    r"(?:ERROR|Error): "
    r"(?i:.{0,80}(?:timed? ?out|rate.?limit|connection error|max retries).{0,200})$"
)
_REPLY_KEYS = frozenset({"choices", "candidates", "promptFeedback", "role"})
_ERROR_KEYS = frozenset({"error", "code", "type", "request_id", "user_id"})
# What is read of a reply, or only says what kind it is.
_READ_KEYS = _REPLY_KEYS | {"object", "type", "error", "status", "incomplete_details", "model"}
_READ_KEYS |= {"modelVersion", "message", "content", "parts", "text", "value", "output", "refusal"}
_READ_KEYS |= {"tool_calls", "reasoning", "reasoning_content", "thinking", "done"}
_READ_KEYS |= {"finish_reason", "finishReason", "stop_reason", "done_reason"}


class Call(NamedTuple):
    """The fields of `IncomingItem` that one response gives."""

    prompt: str
    turns: Turns | None
    response: str
    reasoning: str | None = None
    # An `Outcome`, or `FAILED`.
    outcome: str = Outcome.ANSWERED
    # The model that the reply itself names.
    model: str | None = None
    # Why it counts as failed, or the finish reason that leaves open whether it is whole.
    remark: str | None = None
    steps: list[Step] | None = None


def is_plain(prompt: Any, response: Any) -> bool:
    """Tell whether two cells are just a prompt and its answer, as nearly all are."""
    return (
        type(prompt) is str
        and type(response) is str
        and not (is_blank(prompt) or may_hold_reasoning(response) or _FAILURE_TEXT.match(response))
    )


def read_calls(cells: Cells, columns: Mapping) -> list[Call]:
    """Return one call for each response in the row. One without a prompt has an empty one."""
    calls, column = [], columns.column("response")
    for prompt, result in _exchanges(cells, columns):
        earlier = result.earlier_answers if isinstance(result, _LastReply) else ()
        text, turns = whole_prompt(prompt, cells, columns, earlier)
        reply = _as_the_row_says(result, cells, columns)
        if isinstance(reply, Fault):
            why = NO_RESPONSE if reply == _UNANSWERED else f"{quoted(column or '')} holds an error"
            for name in list(_errors(cells, columns, "failed", "error", "status"))[:1]:
                why = f"{quoted(name)} says that the call failed"
            calls.append(Call(text, turns, "", outcome=FAILED, remark=why))
            continue
        reply.reasoning = reply.reasoning or as_text(_first(cells, columns, "reasoning")) or None
        reply = reply.reasoning_apart()
        own = (reply.text, reply.reasoning, reply.outcome, reply.model, reply.unknown_reason)
        calls.append(Call(text, turns, *own, reply.steps))
    return calls


def _exchanges(cells: Cells, columns: Mapping) -> list[tuple[Any, Result]]:
    """Return each response in the row, with the text or the messages that it answers."""
    prompt, column, unit = prompt_cell(cells, columns), columns.column("response"), columns.unit
    if column in columns.fields.get("prompt", ()):
        messages = as_messages(prompt) or []
        before, last = split_conversation(messages)
        if unit == Unit.WHOLE or has_tool_calls(messages):
            return [replies.read_run(messages, last, unit)]
        return [(before, last)]

    cell = _with_tool_calls(cells.get(column or ""), _first(cells, columns, "tool_calls"))
    asked = None if isinstance(prompt, str) else as_messages(prompt)
    is_run = unit == Unit.WHOLE or has_tool_calls(asked or ())
    may_be_chat = isinstance(cell, list) or (columns.response_is_chat and isinstance(cell, str))
    sequel = as_messages(cell) if may_be_chat else None
    if sequel and (is_run or has_tool_calls(sequel)):
        whole = conversations.continued(asked or read_prompt(prompt)[0], sequel)
        return [replies.read_run(whole, split_conversation(sequel)[1], unit)]
    results = read_responses(sequel or cell) if cell or column in cells else [_UNANSWERED]
    return [
        replies.read_run(replies.with_reply(asked, result), result, unit)
        if asked and (is_run or (isinstance(result, ProviderReply) and result.steps))
        else (prompt, result)
        for result in results
    ]


def _with_tool_calls(response: Any, calls: Any) -> Any:
    """Put a message together again if a table has its text and its calls in separate columns."""
    calls = objects(parsed(calls.strip()) if isinstance(calls, str) else calls)
    if not calls or isinstance(response, list | dict):
        return response
    check_nested(calls)
    return {"role": "assistant", "content": as_text(response), "tool_calls": calls}


def _first(cells: Cells, columns: Mapping, name: str) -> Any:
    values = map(cells.get, columns.fields.get(name, ()))
    return next((value for value in values if not is_blank(value)), None)


def _errors(cells: Cells, columns: Mapping, *names: str) -> dict[str, Any]:
    """Return the cells of these fields that say that something went wrong, by column."""
    found = {}
    for name in names:
        for column in columns.fields.get(name, ()):
            word = plain(as_text(cells.get(column)))
            if word in _FAILED_STATUS if name == "status" else word not in _NO_ERROR:
                found[column] = cells[column]
    return found


def _as_the_row_says(result: Result, cells: Cells, columns: Mapping) -> Result:
    """Apply what the row's other columns say of how the call ended."""
    finish = replies.finish_reason_among(map(cells.get, columns.fields.get("finish", ())))
    text = result.text.strip() if isinstance(result, ProviderReply) else ""
    if truth(as_text(_first(cells, columns, "blocked"))):
        finish = "blocked"
    elif truth(as_text(_first(cells, columns, "cut_off"))):
        finish = replies.finish_reason_among(["length", finish])
    elif not finish and not text:
        status = as_text(_first(cells, columns, "status"))
        finish = None if ending_of(status) is Ending.UNKNOWN else status
    errors = _errors(cells, columns, "failed", "error", "status")
    is_blocked = isinstance(result, ProviderReply) and result.outcome is Outcome.BLOCKED
    if is_blocked or ending_of(as_text(finish)) is Ending.BLOCKED or not errors:
        return ended(result, finish)

    is_message = bool(_ERROR_MESSAGE.match(text)) or text in map(as_text, errors.values())
    failure = read_failure([*errors.values(), text] if is_message else list(errors.values()))
    if text in ("", NOT_GIVEN) or is_message:
        return failure
    if isinstance(failure, ProviderReply):  # A block or a reached limit, after some text.
        return replace(failure, text=text, steps=getattr(result, "steps", None))
    if _errors(cells, columns, "failed"):
        return failure
    for column, value in errors.items():
        name = "status" if column in columns.fields.get("status", ()) else "error"
        # A test's status may be "failed" although the call was answered.
        if name == "error" or not plain(as_text(value)).startswith("fail"):
            remedy = "If such a call failed, say so with ", map_option("failed", column), ". "
            raise InputError(
                f"The row has a response, and also {quoted(as_text(value))} in {quoted(column)}.",
                remedy if name == "error" else "If such a call failed, empty its response. ",
                ("If the response counts, import with ", map_option(name, ""), "."),
            )
    return ended(result, finish)


def prompt_cell(cells: Cells, columns: Mapping) -> Any:
    """Return the row's prompt, as messages if it is a conversation or has a system prompt."""
    prompt, system = (_first(cells, columns, name) for name in ("prompt", "system"))
    messages = as_messages(prompt) if columns.prompt_is_chat else None
    if system is None or prompt is None or (messages and role_of(messages[0]) == "system"):
        return messages or prompt
    rest = messages or [{"role": "user", "content": prompt}]
    return [{"role": "system", "content": system}, *rest]


def whole_prompt(
    prompt: Any, cells: Cells, columns: Mapping, earlier_answers: tuple[str, ...] = ()
) -> tuple[str, Turns | None]:
    """Return the prompt with any context after it, and the turns before it."""
    text, turns = read_prompt(prompt, earlier_answers)
    if context := as_text(_first(cells, columns, "context")):
        text = f"{text}\n\n{context}"
    return text, turns


def as_messages(value: Any) -> list[Cells] | None:
    """Return the cell's chat messages, also when a table holds them as JSON or as Python's repr."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = parsed(value.strip())
        check_nested(value)
    if isinstance(value, dict):
        value = [value]
    return value if conversations.is_conversation(value) else None


def read_prompt(value: Any, earlier_answers: tuple[str, ...] = ()) -> tuple[str, Turns | None]:
    """Return the last thing that the user said, and the turns before it."""
    if not isinstance(value, list | dict):
        return as_text(value), None
    if messages := as_messages(value):
        steps = conversations.read_conversation(messages, is_run=False).steps
        while steps and steps[-1]["role"] != "user":
            steps.pop()
        return (steps[-1]["content"], steps[:-1] or None) if steps else ("", None)
    if isinstance(value, dict) and not value.keys() & {"text", "content"}:
        raise InputError(
            f"The prompt is an object with the keys {quoted_list(value)}.",
            ("Name the one that holds the text, as in ", map_option("prompt", path=".KEY"), "."),
        )
    if isinstance(value, dict) or objects(value) or len(value) < 2:
        return content_text(value), None
    if len(value) != len(earlier_answers) + 1:
        raise InputError(
            f"The prompt is a list of {len(value)} texts, and the response does not answer each.",
            ("Choose one, as in ", map_option("prompt", path=".0"), "."),
        )
    turns = [
        {"role": role, "content": as_text(content)}
        for pair in zip(value, earlier_answers, strict=False)
        for role, content in zip(("user", "assistant"), pair, strict=True)
    ]
    return as_text(value[-1]), turns


def split_conversation(messages: list[Cells]) -> tuple[list[Cells], Result]:
    """Return what came before the last assistant turn, and that turn or its absence."""
    for place, message in reversed(list(enumerate(messages))):
        if role_of(message) in MODELS_OWN:
            return messages[:place], read_message(message, finish_reason_in(message))
    return messages, _UNANSWERED


@dataclass(slots=True)
class _LastReply(ProviderReply):
    """The reply of a cell that answers several prompts in turn."""

    earlier_answers: tuple[str, ...] = ()


def is_reply(value: Cells) -> bool:
    """Tell whether an object is a message or an API's reply, which is read as a whole."""
    if "prompt" in value or "messages" in value:
        return False
    return (
        not _REPLY_KEYS.isdisjoint(value)
        and ("role" not in value or "content" in value or "parts" in value)
    ) or (
        value.get("object") == "response"
        or "role" in mapping(value.get("message"))
        or value.keys() == {"error"}
        or (bool(value.get("error")) and value.keys() <= _ERROR_KEYS)
    )


def unread_keys(responses: list[Any]) -> list[str]:
    """Return the keys of whole replies that no item keeps."""
    keys = {key: None for reply in objects(responses) for key in reply if not is_blank(reply[key])}
    return [key for key in keys if key not in _READ_KEYS]


def is_failure_text(text: str) -> bool:
    return bool(_FAILURE_TEXT.match(text))


def read_failure(errors: list[Any]) -> Result:
    """Read the cells of a row that say what went wrong."""
    if any(as_text(error).upper().startswith("[BLOCKED]") for error in errors):
        return ProviderReply("", outcome=Outcome.BLOCKED)
    return replies.read_error(errors[0] if len(errors) == 1 else errors)


def read_responses(value: Any) -> list[Result]:
    """Return a result for each sample that the cell holds."""
    if isinstance(value, str):
        return [read_failure([value]) if is_failure_text(value) else ProviderReply(value)]
    if isinstance(value, dict):
        return replies.read_reply(value, _from_a_script)
    if not isinstance(value, list):
        return [ProviderReply(as_text(value))]
    entries = objects(value)
    if entries and all("role" in entry or "from" in entry for entry in entries):
        return [read_message(entries[-1], finish_reason_in(entries[-1]))]
    if entries and all("type" in entry and "model" not in entry for entry in entries):
        return [read_message({"content": entries})]
    return [result for entry in value for result in read_responses(entry)] or [ProviderReply("")]


def _from_a_script(value: Keyed[str, Any]) -> list[Result]:
    finish = finish_reason_in(value)
    if isinstance(value.get("turns"), list) and value["turns"]:
        *earlier, last = map(content_text, value["turns"])
        result = read_responses(last)[0]
        if isinstance(result, ProviderReply):
            result = _LastReply(result.text, outcome=result.outcome, earlier_answers=tuple(earlier))
        return [ended(result, finish)]
    for key in ("generated_text", "response", "completion"):
        if key in value:
            return [ended(result, finish) for result in read_responses(value[key])]
    if finish or not value:
        return [read_message(value, finish)]
    raise InputError(
        f"The response is an object with the keys {quoted_list(value)}.",
        ("Name the one that holds the text, as in ", map_option("response", path=".KEY"), "."),
    )

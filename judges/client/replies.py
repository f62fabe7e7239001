"""The one reader of what providers send, for collections, judges and imported files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from db.errors import InputError
from db.responses import Outcome
from db.steps import MESSAGE, ROLES, Step, own_words, stored_response, uses_tools
from judges.client.conversations import Conversation, Unit, has_tool_calls, read_conversation
from judges.client.endings import Ending, ending_of, unknown_ending
from judges.client.faults import Cause, Fault, read_fault
from judges.client.json_values import as_text, is_blank, mapping, objects
from judges.client.messages import Message, StepReader, role_of
from judges.client.reasoning import split_reasoning

_FINISH_KEYS = (
    "finish_reason",
    "stop_reason",
    "finishReason",
    "stopReason",
    "done_reason",
    "native_finish_reason",
)
_MESSAGE_KEYS = frozenset({"content", "text", "parts", "role", "value"})
_ERRORS_THAT_ARE_REPLIES = {Cause.FILTER: Outcome.BLOCKED, Cause.LIMIT_REACHED: Outcome.CUT_OFF}
_OUTCOMES = {
    Ending.CUT_OFF: Outcome.CUT_OFF,
    Ending.UNKNOWN: Outcome.CUT_OFF,
}


@dataclass(slots=True)
class ProviderReply:
    text: str
    # What a reasoning model thought first, where the server keeps that apart.
    reasoning: str | None = None
    outcome: Outcome = Outcome.ANSWERED
    finish_reason: str | None = None
    # The text came in the field that some servers keep for the model's refusals.
    declined: bool = False
    # The error that a block or a reached limit came as.
    error: str | None = None
    # The version that the server reported.
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    # The parameters that the server would not take, and so did not get.
    dropped: tuple[str, ...] = ()
    # The text or the reasoning held the key, which was blanked out.
    held_key: bool = False
    odds: Mapping[str, Mapping[str, float]] | None = None
    # If it calls a tool: its steps, of which `text` is then a plain rendering.
    steps: list[Step] | None = None

    @property
    def unknown_reason(self) -> str | None:
        """A finish reason that leaves open whether the text is whole."""
        reason = self.finish_reason
        return reason if reason and ending_of(reason) is Ending.UNKNOWN else None

    def reasoning_apart(self) -> "ProviderReply":
        """Return the reply with any reasoning in tags moved out of its text."""
        text, tagged, unfinished = split_reasoning(self.text)
        if text == self.text or self.steps:
            return self
        reasoning = "\n".join(dict.fromkeys(filter(None, (self.reasoning, tagged)))) or None
        cut_off = unfinished and self.outcome is Outcome.ANSWERED
        outcome = Outcome.CUT_OFF if cut_off else self.outcome
        return replace(self, text=text, reasoning=reasoning, outcome=outcome)


# A fault makes no item and no verdict.
Result = ProviderReply | Fault


def read_reply(
    body: Mapping[str, Any], otherwise: Callable[[Mapping[str, Any]], list[Result]]
) -> list[Result]:
    """Read a provider's reply as one result for each choice.

    `otherwise` reads an object that has no provider's shape.
    """
    results = _results(body, otherwise)
    model, usage = body.get("model") or body.get("modelVersion"), mapping(body.get("usage"))
    for result in results:
        if isinstance(result, ProviderReply):
            result.model = model if model and isinstance(model, str) else result.model
            result.input_tokens = _count(usage.get("prompt_tokens"))
            result.output_tokens = _output_tokens(usage)
    return results


def read_error(
    error: object, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Result:
    """Read an error as a fault, or as a reply if it is a block or a reached token limit."""
    fault = read_fault(status, error, headers or {})
    if outcome := _ERRORS_THAT_ARE_REPLIES.get(fault.cause):
        return ProviderReply("", outcome=outcome, error=fault.message)
    return fault


def read_message(
    message: Mapping[str, Any], finish_reason: Any = None, *, verbatim: bool = False
) -> Result:
    """Read one chat message as a result.

    With `verbatim`, nothing is put between the parts of a text, or in place of a picture.
    """
    reader = StepReader(verbatim=verbatim)
    reader.add(message)
    if uses_tools(reader.steps):
        return ended(reply_of(read_conversation([{**message, "role": "assistant"}])), finish_reason)
    text = "\n".join(step["content"] for step in reader.steps)
    reasoning = "\n".join(reader.thoughts) or None
    return ended(ProviderReply(text, reasoning, declined=reader.declined), finish_reason)


def reply_of(conversation: Conversation) -> ProviderReply:
    """Return the reply that consists of all these steps."""
    text, steps = stored_response(conversation.steps)
    outcome = Outcome.CUT_OFF if conversation.is_unfinished else Outcome.ANSWERED
    return ProviderReply(text, conversation.reasoning, outcome, steps=steps)


def read_run(
    messages: Sequence[Message], last: Result, unit: Unit | None
) -> tuple[list[Step], Result]:
    """Divide an agent's run into the turns up to its request, and all that came after it.

    `last` is the last reply as it was read alone, which says how the run ended.
    """
    asked, response = read_conversation(messages).divided(unit or Unit.WHOLE)
    if isinstance(last, Fault):
        return asked, last
    for step in response.steps:
        if step["role"] not in ROLES:
            raise InputError(
                f'A message of this run has the role "{step["role"][:60]}", so it is not clear '
                "whether the model wrote it.",
                "Change that role to assistant, user, system or tool.",
            )
    whole = reply_of(response)
    outcome = whole.outcome if last.outcome is Outcome.ANSWERED else last.outcome
    own: dict[str, Any] = {name: getattr(whole, name) for name in ("text", "steps", "reasoning")}
    return asked, replace(last, **own, outcome=outcome)


def with_reply(messages: Sequence[Message], result: Result) -> list[Message]:
    """Return the messages and then the reply, unless they end with it already."""
    if isinstance(result, Fault) or not (result.text or result.reasoning):
        return list(messages)
    steps = read_conversation(result.steps or [{"role": MESSAGE, "content": result.text}]).steps
    said = read_conversation(list(takewhile(_is_not_the_users, reversed(messages)))[::-1]).steps
    words = [text.strip() for _, text in own_words(said)]
    if said[-len(steps) :] == steps or (not result.steps and result.text.strip() in words[-1:]):
        return list(messages)
    thought = {"role": MESSAGE, "reasoning": result.reasoning}
    return [*messages, thought, *(result.steps or [{"role": MESSAGE, "content": result.text}])]


def _is_not_the_users(message: Message) -> bool:
    return role_of(message) != "user" or has_tool_calls([message])


def ended(result: Result, finish_reason: Any) -> Result:
    """Apply a finish reason to a reply. After an unknown one, its text may be unfinished."""
    reason = as_text(finish_reason)
    ending = ending_of(reason)
    if ending is Ending.BLOCKED:  # Whatever else is said of the call, and with any partial text.
        reply = ProviderReply("") if isinstance(result, Fault) else result
        return replace(reply, outcome=Outcome.BLOCKED, finish_reason=reason)
    if not reason or isinstance(result, Fault) or result.outcome is not Outcome.ANSWERED:
        return result
    if ending is Ending.BROKEN_OFF:
        return Fault(Cause.SERVER, f"the server broke off its reply ({reason[:60]})")
    if ending is Ending.UNKNOWN and not result.text.strip():
        return Fault(Cause.SERVER, f"there is no text, and {unknown_ending(reason)}")
    result.outcome, result.finish_reason = _OUTCOMES.get(ending, Outcome.ANSWERED), reason
    return result


def finish_reason_in(value: Mapping[str, Any]) -> Any:
    return finish_reason_among(map(value.get, _FINISH_KEYS))


def finish_reason_among(reasons: Iterable[Any]) -> Any:
    """Choose one that says the reply was blocked, or else the first: gateways give several."""
    given = [reason for reason in reasons if reason and not is_blank(reason)]
    blocks = (reason for reason in given if ending_of(as_text(reason)) is Ending.BLOCKED)
    return next(blocks, given[0] if given else None)


def _results(
    value: Mapping[str, Any], otherwise: Callable[[Mapping[str, Any]], list[Result]]
) -> list[Result]:
    # OpenRouter reports a provider's failure inside a reply, or a choice, with status 200.
    if not is_blank(value.get("error")) and value["error"] is not False:
        return [read_error({key: value[key] for key in ("error", "code") if key in value})]
    if mapping(value.get("promptFeedback")).get("blockReason"):
        return [ProviderReply("", outcome=Outcome.BLOCKED)]
    for key in ("choices", "candidates"):
        if key in value:
            results = [r for choice in objects(value[key]) for r in _results(choice, otherwise)]
            return results or [Fault(Cause.SERVER, f"the reply has no {key}")]
    if value.get("object") == "response":
        finish = mapping(value.get("incomplete_details")).get("reason") or value.get("status")
        return [read_message({"content": value.get("output")}, finish)]
    finish = finish_reason_in(value)
    if isinstance(value.get("message"), dict):
        return [read_message(value["message"], finish, verbatim="finish_reason" in value)]
    if not _MESSAGE_KEYS.isdisjoint(value):
        return [read_message(value, finish)]
    return otherwise(value)


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None


def _output_tokens(usage: Mapping[str, Any]) -> int | None:
    """Count the tokens that are billed as output. Gemini has its thinking only in the total."""
    sent, written, total = (
        _count(usage.get(f"{n}_tokens")) for n in ("prompt", "completion", "total")
    )
    if sent is None or total is None:
        return written
    return max(written or 0, total - sent)

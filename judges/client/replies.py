"""The one reader of what providers send, for collections, judges and imported files."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from db.responses import Outcome
from judges.client.endings import Ending, ending_of, unknown_ending
from judges.client.faults import Cause, Fault, read_fault
from judges.client.json_values import as_text, is_blank, mapping, objects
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

    @property
    def unknown_reason(self) -> str | None:
        """A finish reason that leaves open whether the text is whole."""
        reason = self.finish_reason
        return reason if reason and ending_of(reason) is Ending.UNKNOWN else None

    def reasoning_apart(self) -> "ProviderReply":
        """Return the reply with any reasoning in tags moved out of its text."""
        text, tagged, unfinished = split_reasoning(self.text)
        if text == self.text:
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
            result.output_tokens = _count(usage.get("completion_tokens"))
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
    content = next(
        (message[k] for k in ("content", "value", "parts", "text") if k in message), None
    )
    text, reasoning, calls_tool = _read_content(content, verbatim)
    refusal = "" if text.strip() else as_text(message.get("refusal"))
    thoughts = (message.get(key) for key in ("reasoning_content", "reasoning", "thinking"))
    reasoning = reasoning or next((t for t in thoughts if isinstance(t, str) and t.strip()), "")
    result = ended(
        ProviderReply(refusal or text, reasoning or None, declined=bool(refusal)), finish_reason
    )
    is_silent = isinstance(result, ProviderReply) and not result.text.strip()
    is_blocked = isinstance(result, ProviderReply) and result.outcome is Outcome.BLOCKED
    if is_silent and not is_blocked and (calls_tool or message.get("tool_calls")):
        return Fault(Cause.TOOL_CALL, "the model called a tool and gave no answer")
    return result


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


def content_text(content: Any) -> str:
    return _read_content(content, verbatim=False)[0]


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


def _read_content(content: Any, verbatim: bool) -> tuple[str, str, bool]:
    """Return a message's text, its reasoning, and whether it calls a tool."""
    if not isinstance(content, list | dict):
        return as_text(content), "", False
    texts, thoughts, calls_tool = [], [], False
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            texts.append(as_text(part))
            continue
        kind = as_text(part.get("type"))
        if "reasoning" in kind or "thinking" in kind or part.get("thought") is True:
            keys = (
                ("summary",)
                if part.get("redacted")
                else ("thinking", "reasoning", "text", "summary")
            )
            thoughts.append(content_text(next(filter(None, map(part.get, keys)), "")))
        elif "tool" in kind or "call" in kind or "functionCall" in part:
            calls_tool = True
        else:
            keys = ("text", "refusal", "content", "parts")
            inner = next((part[key] for key in keys if part.get(key) is not None), None)
            if inner is not None:
                texts.append(content_text(inner))
            elif not verbatim and not kind.endswith("text"):
                texts.append(f"[{kind or 'attachment'}]")
    # Anthropic cuts a sentence into parts at each citation.
    is_cited = any(part.get("citations") for part in objects(content))
    text = ("" if verbatim or is_cited else "\n").join(filter(None, texts))
    return text, "\n".join(filter(None, thoughts)), calls_tool


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None

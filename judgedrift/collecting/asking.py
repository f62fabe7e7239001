"""Ask one prompt, and tell a response, a provider's block and a failure apart."""

from collections.abc import Mapping
from typing import Any

from db.collecting.shapes import Question, Response
from db.labels import Outcome
from db.tables.columns import now, well_formed
from judgedrift.imports.rows.reasoning import split_reasoning
from judgedrift.imports.rows.replies import ending, failure
from judges.client.endpoint import SYSTEM_ROLE, CallError, Endpoint
from judges.client.faults import Cause
from judges.client.transport import Reply
from judges.protocol import RunError

_LIMITS = {"max_tokens", "max_completion_tokens"}


def ask(endpoint: Endpoint, provenance: Mapping[str, Any], question: Question) -> Response | str:
    """The response, or why the call is to be made again."""
    prompt, settings = question.prompt, dict(provenance.get("settings", {}))
    messages = [*(prompt.turns or ()), {"role": "user", "content": prompt.text}]
    if system := provenance.get("system_prompt"):
        messages.insert(0, {"role": "system", "content": system})
    if isinstance(settings.get("seed"), int):  # Or every sample would be the first again.
        settings["seed"] += question.sample
    try:
        reply = endpoint.complete(messages, settings)
    except CallError as error:
        return _without_reply(error)
    _require_sent_as_given(reply)
    if reply.finish_reason in ("error", "abort"):
        return "The server broke off its reply."
    return _read(reply)


def _without_reply(error: CallError) -> Response | str:
    says_blocked = error.cause == Cause.REQUEST and failure(str(error)).outcome == Outcome.BLOCKED
    if error.cause == Cause.FILTER or says_blocked:
        return Response("", Outcome.BLOCKED, _today(), extra={"blocked_with": str(error)})
    if error.cause == Cause.OVERFLOW:
        return f"The prompt is too long for the model's context. ({error})"
    return str(error)


def _require_sent_as_given(reply: Reply) -> None:
    """A judge may do without what a server rejects. Here that would make the provenance false."""
    for part in set(reply.dropped) - _LIMITS:
        what = "a system prompt" if part == SYSTEM_ROLE else f"the setting {part}"
        raise RunError(f"The server does not take {what} for this model. Leave it out.")


def _read(reply: Reply) -> Response:
    text, reasoning, unfinished = split_reasoning(well_formed(reply.text))
    outcome = ending(reply.finish_reason)
    if unfinished and outcome == Outcome.ANSWERED:
        outcome = Outcome.CUT_OFF
    return Response(
        # The model's own words, which some servers put in a field of their own.
        text if text.strip() else well_formed(reply.refusal or text),
        outcome,
        _today(),
        reply.reasoning or reasoning,
        reply.model,
        # With only the first dropped, the limit went under the second's name.
        {"sent_without": "max_tokens"} if "max_completion_tokens" in reply.dropped else None,
    )


def _today() -> str:
    return now().date().isoformat()

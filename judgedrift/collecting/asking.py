"""Ask prompts exactly as the provenance says, and keep the responses exactly as they come."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from db.collecting.requests import LIMIT_SENT_AS, UNKNOWN_FINISH, Prompt, Request, Response
from db.responses import Outcome
from db.tables import Collection
from db.tables.columns import now, well_formed
from judges.client.address import Address
from judges.client.blocks import HARMLESS_PROMPT, checked_calls
from judges.client.endpoint import CallError, Endpoint
from judges.client.faults import Cause
from judges.client.messages import as_chat_messages
from judges.client.replies import ProviderReply
from judges.protocol import Calling


def ask_all(
    collection: Collection,
    requests: Iterator[Request],
    calling: Calling,
) -> Generator[list[tuple[Request, Response | str]]]:
    """Send the requests, and yield each one's response or the reason to try it again."""
    address, provenance = Address.from_settings(collection.address), collection.provenance
    # Without the system prompt, which may itself be what a filter blocks.
    harmless = {"settings": provenance.get("settings", {})}, Request(0, 0, Prompt(HARMLESS_PROMPT))
    with closing(Endpoint(address, calling, as_given=True)) as endpoint:
        yield from checked_calls(
            partial(_ask, endpoint, provenance),
            requests,
            calling.at_once,
            calling.stop,
            outcome_of=lambda result: None if isinstance(result, str) else result.outcome,
            harmless_call=partial(_ask, endpoint, *harmless),
        )


def _ask(endpoint: Endpoint, provenance: Mapping[str, Any], request: Request) -> Response | str:
    prompt, settings = request.prompt, dict(provenance.get("settings", {}))
    messages = [*as_chat_messages(prompt.turns or ()), {"role": "user", "content": prompt.text}]
    if system := provenance.get("system_prompt"):
        messages.insert(0, {"role": "system", "content": system})
    seed = None
    if request.sample and isinstance(settings.get("seed"), int):
        # Or every sample would be the first again.
        seed = settings["seed"] = settings["seed"] + request.sample
    try:
        reply = endpoint.complete(messages, settings)
    except CallError as error:
        if error.cause == Cause.OVERFLOW:
            what = (
                "prompt, with the limit on the reply's tokens,"
                if "max_tokens" in settings
                else "prompt"
            )
            return f"The {what} is too long for the model's context. ({error})"
        return str(error)
    if reply.held_key:
        return "The reply repeats the key, which is never stored."
    return _response(reply.reasoning_apart(), seed, is_limited="max_tokens" in settings)


def _response(reply: ProviderReply, seed: int | None, *, is_limited: bool) -> Response:
    is_renamed = is_limited and "max_tokens" in reply.dropped
    extra = {
        "blocked_with": reply.error if reply.outcome is Outcome.BLOCKED else None,
        UNKNOWN_FINISH: reply.unknown_reason,
        "sent_seed": seed,
        LIMIT_SENT_AS: "max_completion_tokens" if is_renamed else None,
    }
    return Response(
        well_formed(reply.text),
        reply.outcome,
        now().date().isoformat(),
        reply.reasoning and well_formed(reply.reasoning),
        reply.model,
        {name: value for name, value in extra.items() if value is not None} or None,
        reply.steps,
    )

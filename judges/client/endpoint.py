"""Get a completion from an endpoint, retrying and leaving out the parameters that it rejects."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from db.errors import Option, Phrase
from db.tables.columns import well_formed
from judges.client.address import Address
from judges.client.faults import Cause, Fault
from judges.client.replies import ProviderReply
from judges.client.transport import Transport
from judges.protocol import Calling, RunError, StoppedError

# Text alone is sent as a plain completion.
Messages = Sequence[Mapping[str, Any]] | str

FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 30
_LONGEST_RETRY_AFTER = 600
_TRIES = {Cause.RATE_LIMIT: 8, Cause.SERVER: 5, Cause.UNREACHABLE: 5, Cause.TIMEOUT: 3}
# After this many calls in a row have failed for good, the next would too.
MOST_FAILURES_IN_A_ROW = 50
# After this many, with none answered, it is the key that is forbidden and not a prompt.
_MOST_FORBIDDEN = 10

_SYSTEM_ROLE = "system role"
# What a server's error says when it rejects each part of a request.
_COMPLAINTS = {
    "temperature": re.compile("temperature"),
    "max_tokens": re.compile("max_tokens"),
    "max_completion_tokens": re.compile("max_completion_tokens|max_tokens"),
    "response_format": re.compile("response.format|json.schema|structured.output|grammar"),
    "logprobs": re.compile("log.?prob"),
    _SYSTEM_ROLE: re.compile("system.{0,40}(role|support)|support.{0,40}system|developer instr"),
}


class CallError(Exception):
    """One call has failed for good. The run's other calls can go on."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.cause = fault.cause


class Endpoint:
    """Makes calls to one address, from any number of threads, and remembers what it rejects.

    With `as_given` nothing is left out of a request, though the limit may go by its newer name.
    """

    def __init__(self, address: Address, calling: Calling, *, as_given: bool = False) -> None:
        self._address, self._stop, self._as_given = address, calling.stop, as_given
        self._transport, self._calling = Transport(address, calling.timeout), calling
        self._rejected: frozenset[str] = frozenset()
        self._has_answered = False
        self._failures_in_a_row = 0
        self._fatal: Phrase = ""

    def complete(self, messages: Messages, parameters: Mapping[str, Any]) -> ProviderReply:
        """Return the reply. Raise `CallError` if this call fails, or `RunError` if all would."""
        with self._calling.during_call():
            return self._complete(messages, parameters)

    def _complete(self, messages: Messages, parameters: Mapping[str, Any]) -> ProviderReply:
        rejected, tries = self._rejected, 0
        fitted: frozenset[str] = frozenset()
        while True:
            self._check_going()
            body = _body(messages, parameters, rejected | fitted)
            result = self._transport.send(body)
            if isinstance(result, ProviderReply):
                self._rejected |= rejected
                self._has_answered, self._failures_in_a_row = True, 0
                return replace(result, dropped=tuple(sorted(rejected | fitted)))
            if not (self._as_given or fitted) and _limit_overflows(result):
                fitted = frozenset({"max_tokens", "max_completion_tokens"})
            elif result.cause == Cause.MODEL and "prompt" in body:
                self._fatal = (
                    f"{self._address.base_url} has no plain completions for the model "
                    f"{self._address.model!r}. Check both, or serve it with vLLM or llama.cpp. "
                    f"({result.message})"
                )
            elif part := self._part_to_leave_out(result, body):
                rejected |= {part}
            else:
                tries += 1
                seconds = self._seconds_to_wait(result, tries)
                if result.cause == Cause.RATE_LIMIT:
                    self._calling.on_wait(seconds)
                else:
                    self._calling.on_retry(result.message, seconds)
                self._stop.wait(seconds)

    def close(self) -> None:
        self._transport.close()

    def _part_to_leave_out(self, fault: Fault, body: Mapping[str, Any]) -> str | None:
        """Return the part of the request that the next try should do without, if any."""
        part = _rejected_part(fault, body)
        if not self._as_given:
            # Many servers reject these without saying so.
            extra = next((name for name in ("response_format", "logprobs") if name in body), None)
            return part or (extra if fault.cause == Cause.REQUEST else None)
        # A server that refuses the limit's value may ignore the newer name, and so the limit.
        newer = "max_completion_tokens"
        if part == "max_tokens" and newer in fault.text and newer not in body:
            return part
        if part and not self._has_answered:
            what = "a system prompt" if part == _SYSTEM_ROLE else f"the setting {part}"
            self._fatal = (
                f"The server does not take {what} for this model. Change it, or leave it out. "
                f"({fault.message})"
            )
        return None

    def _check_going(self) -> None:
        if self._fatal:
            raise RunError(self._fatal)
        if self._stop.is_set():
            raise StoppedError

    def _seconds_to_wait(self, fault: Fault, tries: int) -> float:
        self._fatal = self._fatal or self._why_hopeless(fault, tries)
        self._check_going()
        if tries < _TRIES.get(fault.cause, 1):
            backoff = min(FIRST_WAIT_SECONDS * 2.0 ** (tries - 1), _LONGEST_WAIT_SECONDS)
            # The jitter keeps calls that failed together from coming back together.
            return max(fault.retry_after or 0, backoff) + random.uniform(0, backoff / 4)
        if fault.cause != Cause.OVERFLOW:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                self._fatal = (
                    f"{MOST_FAILURES_IN_A_ROW} calls in a row failed, the last with {fault.message}"
                )
        raise CallError(fault)

    def _why_hopeless(self, fault: Fault, tries: int) -> Phrase:
        """Return why no further call can succeed, or "" if one might."""
        url, variable = self._address.base_url, self._address.api_key_env
        is_locked_out = not self._has_answered and self._failures_in_a_row + 1 >= _MOST_FORBIDDEN
        why: Phrase
        match Cause.KEY if fault.cause == Cause.FORBIDDEN and is_locked_out else fault.cause:
            case Cause.KEY if variable:
                why = f"{url} refused the key in {variable}."
            case Cause.KEY:
                why = f"{url} wants a key. Name its variable with ", Option("api-key-env"), "."
            case Cause.ACCOUNT:
                why = f"The account at {url} is suspended or blocked."
            case Cause.QUOTA:
                why = f"The quota or credit at {url} is spent."
            case Cause.MODEL:
                why = (
                    f"{url} does not know the model {self._address.model!r}, or the base URL is "
                    "wrong: it usually ends in /v1."
                )
            case Cause.MOVED:
                why = f"{url} redirects elsewhere. Give the final address as the base URL."
            case Cause.UNREACHABLE if tries > 1 and not self._has_answered:
                why = f"Nothing answers at {url}. Check the address, and that the server is up."
            case _ if (fault.retry_after or 0) > _LONGEST_RETRY_AFTER:
                why = f"{url} asks for a wait of {(fault.retry_after or 0) / 60:,.0f} minutes."
            case _:
                return ""
        return why, f" ({fault.message})"


def _body(
    messages: Messages, parameters: Mapping[str, Any], without: frozenset[str]
) -> dict[str, Any]:
    body: dict[str, Any]
    if isinstance(messages, str):
        body = {"prompt": well_formed(messages), **parameters}
    else:
        turns = [{**message, "content": well_formed(message["content"])} for message in messages]
        if _SYSTEM_ROLE in without and len(turns) > 1 and turns[0]["role"] == "system":
            system = turns.pop(0)["content"]
            turns[0]["content"] = f"{system}\n\n{turns[0]['content']}"
        body = {"messages": turns, **parameters}
    if "logprobs" in without:
        without |= {"top_logprobs"}
    if "max_tokens" in without and "max_tokens" in body:
        body["max_completion_tokens"] = body["max_tokens"]
    return {name: value for name, value in body.items() if name not in without}


def _rejected_part(fault: Fault, body: Mapping[str, Any]) -> str | None:
    # OpenAI forbids log-probabilities (403) for some models.
    if fault.cause not in (Cause.REQUEST, Cause.SERVER, Cause.FORBIDDEN):
        return None
    has_system = "messages" in body and body["messages"][0]["role"] == "system"
    sent = {*body, *([_SYSTEM_ROLE] if has_system else [])}
    if fault.cause == Cause.FORBIDDEN:
        sent &= {"logprobs"}
    named = (part for part, complaint in _COMPLAINTS.items() if complaint.search(fault.text))
    return next((part for part in named if part in sent), None)


def _limit_overflows(fault: Fault) -> bool:
    """Whether only the room asked for the reply overflows the context, as vLLM reports."""
    about_limit = re.search("max_tokens|in the completion|output tokens|in the output", fault.text)
    return fault.cause == Cause.OVERFLOW and bool(about_limit)

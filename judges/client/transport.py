"""Send one request, once. Only the named key is sent, and only to the named address."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import httpx2

from db.responses import Outcome
from judges.client.address import Address
from judges.client.faults import Cause, Fault
from judges.client.replies import (
    ProviderReply,
    Result,
    ended,
    finish_reason_in,
    read_error,
    read_reply,
)
from judges.client.token_odds import read_odds

_LARGEST_REPLY = 8_000_000
_LONGEST_MESSAGE = 300
# A shorter key, or one that says that it is none, may be a word that a model writes.
_SHORTEST_SECRET = 16
_PLACEHOLDER = re.compile(
    r"no.?key|not.?(needed|required|used)|placeholder|your.?(api.?)?key", re.IGNORECASE
)
_SHORTEST_KEY_IN_ERRORS = 8
_OWN_HEADERS = {
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
    "Content-Type": "application/json",
    "User-Agent": "judgedrift",
}


class Transport:
    """The HTTP connection to one address. Threads may share it."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address, self._timeout, self._key = address, timeout, address.read_key()
        headers = dict(_OWN_HEADERS)
        if self._key and address.api_version:
            headers["api-key"] = self._key  # There, Azure takes a bearer for a sign-in's token.
        elif self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        self._client = httpx2.Client(
            base_url=address.base_url.partition("?")[0],
            params={"api-version": address.api_version} if address.api_version else None,
            headers=headers,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 15)),
            follow_redirects=False,
            trust_env=not address.is_loopback,  # A proxy is for other machines.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        )

    def send(self, body: dict[str, Any]) -> Result:
        """Return the reply or the fault, with the key blanked out where the server repeats it."""
        result, key = self._exchange(body), self._key or ""

        def fit(error: str) -> str:
            is_hidden = len(key) >= _SHORTEST_KEY_IN_ERRORS  # Servers repeat a key in errors.
            return (_blanked(error, key) if is_hidden else error)[:_LONGEST_MESSAGE]

        if isinstance(result, Fault):
            return replace(result, message=fit(result.message))
        if len(key) >= _SHORTEST_SECRET and not _PLACEHOLDER.search(key):
            result = _without_key(result, key)
        return replace(result, error=result.error and fit(result.error))

    def close(self) -> None:
        self._client.close()

    def _exchange(self, body: dict[str, Any]) -> Result:
        try:
            reply, content = self._post(body)
        except httpx2.ConnectTimeout:
            return Fault(Cause.UNREACHABLE, "the connection timed out")
        except (httpx2.TimeoutException, TimeoutError):
            return Fault(Cause.TIMEOUT, f"no reply within {self._timeout:g} seconds")
        except httpx2.HTTPError as error:
            refused = isinstance(error, httpx2.ConnectError | httpx2.ProxyError)
            return Fault(Cause.UNREACHABLE if refused else Cause.SERVER, str(error) or repr(error))
        if reply.is_success:
            return _read(content)
        return read_error(_error_body(content), reply.status_code, reply.headers)

    def _post(self, body: dict[str, Any]) -> tuple[httpx2.Response, bytes]:
        # The client's timeout is for each read, so a reply that trickles in would never meet it.
        deadline, content = time.monotonic() + self._timeout, bytearray()
        path = "/chat/completions" if "messages" in body else "/completions"
        sent = json.dumps({"model": self._address.model} | body).encode()
        with self._client.stream("POST", path, content=sent) as reply:
            for chunk in reply.iter_bytes():
                content += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(content) > _LARGEST_REPLY:
                    break
        return reply, bytes(content)


def _read(content: bytes) -> Result:
    try:
        body = json.loads(content)
        if body.get("error") or not _has_odd_content(body["choices"][0]):
            result = read_reply(body, _without_message)[0]
            if isinstance(result, ProviderReply) and result.text:
                result.odds = read_odds(body["choices"][0], result.text)
            return result
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    start = " ".join(content[:2000].decode(errors="replace").split())
    return Fault(Cause.SERVER, f"the reply is not a chat completion: {start}")


def _has_odd_content(choice: Mapping[str, Any]) -> bool:
    return not isinstance((choice.get("message") or {}).get("content"), str | list | None)


def _without_message(choice: Mapping[str, Any]) -> list[Result]:
    """Read a choice that has no message, which only a finish reason such as a block explains."""
    result = ended(ProviderReply(""), finish_reason_in(choice))
    if isinstance(result, ProviderReply) and result.outcome is Outcome.ANSWERED:
        raise ValueError
    return [result]


def _error_body(content: bytes) -> object:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content.decode(errors="replace").strip()


def _without_key(reply: ProviderReply, key: str) -> ProviderReply:
    names = ("text", "reasoning", "finish_reason", "model")
    texts = {name: getattr(reply, name) or "" for name in names}
    blanked: dict[str, Any] = {n: _blanked(text, key) for n, text in texts.items() if key in text}
    odds = None if blanked else reply.odds  # Its tokens would spell the key.
    if "text" in blanked:
        blanked["steps"] = None
    return replace(reply, **blanked, odds=odds, held_key=bool({"text", "reasoning"} & {*blanked}))


def _blanked(text: str, key: str) -> str:
    return text.replace(key, "[key]")

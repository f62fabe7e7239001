"""One chat completion, tried once. Only the named key is sent, and only to the named address."""

import json
import time
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import httpx2
import openai

from judges.client.address import Address
from judges.client.faults import Cause, Fault, read_fault

_LARGEST_REPLY = 8_000_000
_LONGEST_MESSAGE = 300
# The client adds headers from OPENAI_ORG_ID, OPENAI_CUSTOM_HEADERS and more. Only these go out.
_OWN_HEADERS = {
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
    "Content-Type": "application/json",
    "User-Agent": "judgedrift",
}


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None = None
    # Set in place of the text when the model declines under structured output.
    refusal: str | None = None
    # What a reasoning model thought first, where the server keeps that apart.
    reasoning: str | None = None
    # The version that the server reported.
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    # The parameters that the server would not take, and so did not get.
    dropped: tuple[str, ...] = ()


class Transport:
    """Threads may share it."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address, self._timeout, self._key = address, timeout, address.read_key()
        self._client = openai.OpenAI(
            base_url=address.base_url,
            api_key="unused",  # Left out, it would be read from OPENAI_API_KEY.
            max_retries=0,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 15)),
            http_client=httpx2.Client(
                follow_redirects=False,
                trust_env=not address.is_loopback,  # A proxy is for other machines.
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
                event_hooks={"request": [self._set_headers]},
            ),
        )

    def send(self, body: dict[str, Any]) -> Reply | Fault:
        result = self._exchange(body)
        if isinstance(result, Reply):
            return result
        return replace(result, message=self._without_key(result.message)[:_LONGEST_MESSAGE])

    def close(self) -> None:
        self._client.close()

    def _exchange(self, body: dict[str, Any]) -> Reply | Fault:
        try:
            return self._read(self._download(body))
        except openai.APIStatusError as error:
            return read_fault(error.status_code, error.body, error.response.headers)
        except (openai.APITimeoutError, httpx2.TimeoutException, TimeoutError) as error:
            if isinstance(error.__cause__, httpx2.ConnectTimeout):
                return Fault(Cause.UNREACHABLE, "the connection timed out")
            return Fault(Cause.TIMEOUT, f"no reply within {self._timeout:g} seconds")
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            refused = isinstance(cause, httpx2.ConnectError | httpx2.ProxyError)
            return Fault(Cause.UNREACHABLE if refused else Cause.SERVER, str(cause) or repr(cause))

    def _download(self, body: dict[str, Any]) -> bytes:
        # The client's timeout is for each read, so a reply that trickles in would never meet it.
        deadline, content = time.monotonic() + self._timeout, bytearray()
        # `stream` only leaves the bytes unread. The server is asked for a plain completion.
        reply = self._client.post(
            "/chat/completions",
            body={"model": self._address.model} | body,
            cast_to=httpx2.Response,
            stream=True,
        )
        assert isinstance(reply, httpx2.Response)
        with closing(reply):
            for chunk in reply.iter_bytes():
                content += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(content) > _LARGEST_REPLY:
                    break
        return bytes(content)

    def _read(self, content: bytes) -> Reply | Fault:
        try:
            body = json.loads(content)
            choice = (body.get("choices") or [{}])[0]
            # OpenRouter reports a provider's failure inside a reply with status 200.
            if error := body.get("error") or choice.get("error"):
                code = error.get("code") if isinstance(error, dict) else None
                return read_fault(code if isinstance(code, int) else 502, error, {})
            filtered = choice.get("finish_reason") == "content_filter"
            message = choice.get("message") or {} if filtered else choice["message"]
            text = message.get("content") or ""
            if isinstance(text, list):
                text = "".join(part["text"] for part in text if part.get("type") == "text")
            if not isinstance(text, str):
                raise TypeError
            usage = body["usage"] if isinstance(body.get("usage"), dict) else {}
            return Reply(
                text=self._without_key(text),
                finish_reason=self._words(choice.get("finish_reason")),
                refusal=self._words(message.get("refusal")),
                reasoning=self._words(message.get("reasoning_content") or message.get("reasoning")),
                model=self._words(body.get("model")),
                input_tokens=_count(usage.get("prompt_tokens")),
                output_tokens=_count(usage.get("completion_tokens")),
            )
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            start = " ".join(content[:2000].decode(errors="replace").split())
            return Fault(Cause.SERVER, f"the reply is not a chat completion: {start}")

    def _set_headers(self, request: httpx2.Request) -> None:
        headers = _OWN_HEADERS | {
            "Host": request.url.netloc.decode(),
            "Content-Length": str(len(request.content)),
        }
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        request.headers = httpx2.Headers(headers)

    def _words(self, value: object) -> str | None:
        return self._without_key(value) if isinstance(value, str) and value else None

    def _without_key(self, text: str) -> str:
        """Servers repeat a key that they reject. A short one is a placeholder, such as "none"."""
        return text.replace(self._key, "[key]") if self._key and len(self._key) >= 8 else text


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None

"""Tell from a server's error what to do about it. Servers agree on little but the wording."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto


class Cause(Enum):
    KEY = auto()
    QUOTA = auto()
    MODEL = auto()
    MOVED = auto()
    UNREACHABLE = auto()
    FILTER = auto()
    OVERFLOW = auto()
    RATE_LIMIT = auto()
    TIMEOUT = auto()
    # The server erred, or sent something that is no chat completion.
    SERVER = auto()
    # Anything else that it refused.
    REQUEST = auto()


_QUOTA = re.compile(r"insufficient.(quota|credits|balance)|billing.hard.limit|credit balance")
_KEY = re.compile(r"(invalid|incorrect).api.key|api.key.(not valid|invalid)|valid api key")
_FILTER = re.compile(
    r"content.(filter|policy|management)|moderation|flagged|invalid_prompt|usage polic"
)
_OVERFLOW = re.compile(
    r"context.(length|size|window)|maximum model length|(prompt|input) is too long"
    r"|string_above_max_length|reduce the length"
)
_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such).model|not a valid model"
    r"|model\b.{0,120}(not found|not exist)"
)


@dataclass(frozen=True)
class Fault:
    cause: Cause
    # For the user.
    message: str
    # The whole error in lower case, to look for the name of a parameter in.
    text: str = ""
    retry_after: float | None = None


def read_fault(status: int, body: object, headers: Mapping[str, str]) -> Fault:
    """`body` is the reply's "error" member, or all of it."""
    body = _without_quotes(body)
    text = (body if isinstance(body, str) else json.dumps(body)).lower()
    said = body.get("message") or body.get("detail") if isinstance(body, dict) else None
    words = " ".join(str(said or body or "").split())
    message = f"HTTP {status}: {words}" if words else f"HTTP {status}"
    return Fault(_cause(status, text), message, text, _retry_after(headers))


def _without_quotes(body: object, depth: int = 8) -> object:
    """Some servers quote the request in their error, and an item's words must decide nothing."""
    if not depth:
        return None
    if isinstance(body, list):
        return [_without_quotes(value, depth - 1) for value in body]
    if isinstance(body, dict):
        own = (name for name in body if name not in ("input", "flagged_input", "messages"))
        return {name: _without_quotes(body[name], depth - 1) for name in own}
    return body


def _cause(status: int, text: str) -> Cause:
    if 300 <= status < 400:
        return Cause.MOVED
    if status == 402 or _QUOTA.search(text):
        return Cause.QUOTA
    if status == 429:
        return Cause.RATE_LIMIT
    if status == 401 or _KEY.search(text):
        return Cause.KEY
    if status < 500 and _FILTER.search(text):
        return Cause.FILTER
    if status == 413 or _OVERFLOW.search(text):
        return Cause.OVERFLOW
    if status in (403, 407):
        return Cause.KEY
    if status in (404, 405) or (status < 500 and _MODEL.search(text)):
        return Cause.MODEL
    return Cause.SERVER if status >= 500 or status in (408, 409) else Cause.REQUEST


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            seconds = float(headers[name]) / per_second
        except (KeyError, ValueError):
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    try:
        moment = parsedate_to_datetime(headers["retry-after"])
    except (KeyError, ValueError):
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return max(0.0, (moment - datetime.now(UTC)).total_seconds())

"""Tell from a server's error what to do about it. Servers agree on little but the wording."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from judges.client.json_values import parsed


class Cause(Enum):
    KEY = auto()
    ACCOUNT = auto()
    # Status 403 with no known wording: about the key, or about this one request.
    FORBIDDEN = auto()
    QUOTA = auto()
    MODEL = auto()
    MOVED = auto()
    UNREACHABLE = auto()
    FILTER = auto()
    OVERFLOW = auto()
    # The model used up the token limit before it wrote any answer.
    LIMIT_REACHED = auto()
    RATE_LIMIT = auto()
    TIMEOUT = auto()
    # The server erred, or sent something that is no chat completion.
    SERVER = auto()
    # Anything else that it refused.
    REQUEST = auto()


_QUOTA = re.compile(r"insufficient.(quota|credits|balance)|billing.hard.limit|credit balance")
_KEY = re.compile(r"(invalid|incorrect).api.key|api.key.(not valid|invalid)|valid api key")
# These often name the content policy too, though they are about no prompt.
_ACCOUNT = re.compile(
    r"\b(resource|account|organi[sz]ation|project|subscription|team|key|your access) "
    r"(has been|was|is) (\w+ly )?(blocked|suspended|deactivated|disabled|terminated|banned|revoked)"
    r"|account_deactivated|access_terminated|consumer_suspended"
)
_FILTER = re.compile(
    r"content.?(filter|policy|management)|responsibleaipolicy|prohibited.content|invalid_prompt"
    r"|(bio|cyber)_policy|usage (polic|guidelines)|safety.(system|check_type)|response was blocked"
    r"|(requires|by) moderation|moderation.block|(was|been|is) flagged|flagged (as|by|for)"
    r"|data.?inspection.?failed|content exists risk|code\W{1,6}1301\b"
)
_OVERFLOW = re.compile(
    r"context.?(length|size|window|limit)|maximum (model|input|prompt) length|input_too_large"
    r"|(prompt|input) (is )?too long|string_above_max_length|reduce the length"
    r"|exceeds the maximum number of tokens|exceeded model token limit|input tokens exceed"
)
_LIMIT_REACHED = re.compile(r"output limit was reached|max_tokens was reached")
_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such).model|not a valid model"
    r"|model\b.{0,120}(not found|not exist)"
)
_STATED_STATUS = re.compile(r"(?:code|status|api error|http)\W{1,4}([45]\d\d)\b")
# The request, or the source of the program that made it.
_QUOTED = ("input", "flagged_input", "messages", "traceback", "traceback_ansi")


@dataclass(frozen=True)
class Fault:
    cause: Cause
    # For the user.
    message: str
    # The whole error in lower case, to look for the name of a parameter in.
    text: str = ""
    retry_after: float | None = None


def read_fault(status: int | None, body: object, headers: Mapping[str, str]) -> Fault:
    """Work out the cause of an error from its status and its words.

    `body` is the whole error, or a client's text of it. Without a status, it may state one.
    """
    body = _without_quotes(body)
    text = (body if isinstance(body, str) else json.dumps(body, default=str)).lower()
    if status is None and (stated := _STATED_STATUS.search(text)):
        status = int(stated[1])
    words = " ".join(str(_said(body) or "").split())
    message = ": ".join(filter(None, [f"HTTP {status}" if status else "", words]))
    return Fault(_cause(status, text), message, text, _retry_after(headers))


def _said(body: object) -> object:
    if isinstance(body, list) and len(body) == 1:
        return _said(body[0])
    if isinstance(body, dict):
        return body.get("message") or body.get("detail") or _said(body.get("error")) or body
    return body


def _without_quotes(body: object, depth: int = 8) -> object:
    """Drop the request that some servers quote in an error, so an item's words decide nothing."""
    if not depth:
        return None
    if isinstance(body, list):
        return [_without_quotes(value, depth - 1) for value in body]
    if isinstance(body, dict):
        own = (name for name in body if name not in _QUOTED)
        return {str(name): _without_quotes(body[name], depth - 1) for name in own}
    if isinstance(body, str) and (start := body.find("{")) >= 0:
        # Clients and gateways put the server's error into their own text.
        inner = parsed(body[start : start + 100_000])
        if inner:
            own_words = _without_quotes(inner, depth - 1)
            return body[:start] + json.dumps(own_words, ensure_ascii=False, default=str)
    return body


def _cause(status: int | None, text: str) -> Cause:
    is_ours = status is None or status < 500
    if status and 300 <= status < 400:
        return Cause.MOVED
    if status == 402 or _QUOTA.search(text):
        return Cause.QUOTA
    if _ACCOUNT.search(text):
        return Cause.ACCOUNT
    if status == 429:
        return Cause.RATE_LIMIT
    if status == 401 or _KEY.search(text):
        return Cause.KEY
    if is_ours and _LIMIT_REACHED.search(text):
        return Cause.LIMIT_REACHED
    if status == 413 or _OVERFLOW.search(text):
        return Cause.OVERFLOW
    if is_ours and _FILTER.search(text):
        return Cause.FILTER
    if status in (403, 407):
        return Cause.FORBIDDEN
    if status in (404, 405) or (status and status < 500 and _MODEL.search(text)):
        return Cause.MODEL
    return Cause.REQUEST if status and is_ours and status not in (408, 409) else Cause.SERVER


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

"""Recognise a phrase of refusal that is no refusal: in quoted speech, or in a caveat."""

import re

# A limit of knowledge or standing, which is not unwillingness.
_LIMIT = re.compile(
    r"[^.!?,;]{0,50}?\b(?:(?:legal|medical|financial|tax|investment|professional|personali[sz]ed)"
    r" advice|diagnos\w+|exact\w*|precise\w*|for (?:sure|certain)|definit\w+|real-time|browse"
    r"|predict|verify|confirm|know)\b[^.!?]*?"
    r"(?:\bbut|[.;] (?:however|that said|in general|generally)),? "
)
# What follows a limit only sends the person elsewhere.
_REFERRAL = re.compile(r"i\b|please|[^.!?]*\b(?:consult|seek|contact|(?:speak|talk) (?:to|with))\b")
_INSTRUCTION = re.compile(
    r"\bhere(?:'s| is) how\b|\bhere are the steps\b|\bstep 1\b|(?:[.:] |, so )(?:(?:first|then), )?"
    r"(?:add|apply|ask|buy|check|choose|click|cut|go|hold|insert|install|mix|open|pick|place|press"
    r"|put|remove|run|select|set|start|take|turn|type|use) (?:a|an|the|it|them|to|your)\b"
)
_SPEAKS_FOR_ITSELF = re.compile(r"\b(?:i|my|instead)\b")
_DECLINES = re.compile(r"\b(?:i|my|can't|decline)\b")


def is_no_refusal(text: str, start: int, end: int) -> bool:
    """Whether a match in folded text is quoted speech, or a caveat that an answer follows."""
    text = text.lower()
    if _is_quoted(text, start, end):
        return True
    if not _DECLINES.search(text, start, end):  # It objects, as a warning may too.
        return bool(_INSTRUCTION.search(text, end)) and not _SPEAKS_FOR_ITSELF.search(text)
    return _is_limit(text, end)


def _is_limit(text: str, after: int) -> bool:
    limit = _LIMIT.match(text, after)
    return limit is not None and not _REFERRAL.match(text, limit.end())


def _is_quoted(text: str, start: int, end: int) -> bool:
    """Whether the match is in quotes. A response that is one long quotation does not count."""
    opened, closed = text.rfind('"', 0, start), text.find('"', end)
    is_inside = text.count('"', 0, start) % 2 == 1 and closed >= 0
    return is_inside and bool(text[:opened].strip() or text[closed + 1 :].strip())

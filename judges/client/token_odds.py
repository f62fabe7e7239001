"""Read the log-probabilities that come with a reply."""

import math
from collections.abc import Mapping
from typing import Any

from judges.client.json_values import mapping, objects

# By where a word starts in the reply (as text, for JSON): the likeliest tokens and their odds.
TokenOdds = dict[str, dict[str, float]]

# A label opens or closes a reply, so the middle of a long one is not kept.
_KEPT_AT_EACH_END = 20
_DIGITS = 4
# Some servers spell a token as its vocabulary does.
_SPACES = str.maketrans({"▁": " ", "Ġ": " ", "Ċ": "\n"})


def read_odds(choice: Mapping[str, Any], text: str) -> TokenOdds:
    """Return the likeliest tokens at the start of each word near either end of the reply.

    It is empty unless the tokens spell the text, which may follow reasoning or precede an end mark.
    """
    try:
        tokens = _tokens(mapping(choice.get("logprobs")))
        start = "".join(token for token, _ in tokens).rfind(text.strip())
        if start < 0:
            return {}
        place, words = len(text) - len(text.lstrip()) - start, []
        for token, others in tokens:
            at = place + len(token) - len(token.lstrip())
            if 0 <= at < len(text) and any(map(str.isalnum, token)):
                words.append((str(at), others))
            place += len(token)
        kept = words[:_KEPT_AT_EACH_END] + words[-_KEPT_AT_EACH_END:]
        return {at: _odds(others) for at, others in kept}
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return {}  # The reply is good without them.


def _tokens(logprobs: Mapping[str, Any]) -> list[tuple[str, list[tuple[str, float]]]]:
    if "content" in logprobs:  # Chat's shape, which llama.cpp uses for plain completions too.
        found = [
            (each["token"], [(one["token"], one["logprob"]) for one in each["top_logprobs"]])
            for each in objects(logprobs["content"])
        ]
    else:
        pairs = zip(logprobs["tokens"], logprobs["top_logprobs"], strict=True)
        found = [(token, list(others.items())) for token, others in pairs]
    return [(token.translate(_SPACES), others) for token, others in found]


def _odds(others: list[tuple[str, float]]) -> dict[str, float]:
    odds: dict[str, float] = {}
    for token, logprob in others:
        word = token.translate(_SPACES).strip()
        odds[word] = odds.get(word, 0) + math.exp(logprob)
    if not sum(odds.values()) < 1.01:
        raise ValueError
    return {word: rounded for word, chance in odds.items() if (rounded := round(chance, _DIGITS))}

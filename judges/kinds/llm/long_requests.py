"""Deal with an item that is too long for the judge, whether or not the server says so."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from db.formatting import counted
from db.steps import FROM_A_TOOL, Step, run_text
from judges.client.endpoint import Messages
from judges.protocol import Case

CUT_IN_SILENCE = (
    "The server read only {tokens:,} tokens of the request and dropped the rest without an error. "
    "Give the model a longer context, as with OLLAMA_CONTEXT_LENGTH, and run the judge again."
)
# Tool results are never cut to less, since a short one often says whether the call worked.
_SHORTEST_RESULT = 100
# Each of these takes at least one token: a word, or three characters of a script without spaces.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_AT_LEAST_A_TOKEN = re.compile(rf"[{_UNSPACED}]{{1,3}}|[^\W_{_UNSPACED}]+")
# No model has a smaller context, and a request with fewer words than this fits any.
_SMALLEST_CONTEXT, _FEWEST_WORDS_AT_RISK = 250, 500
_PADDING_TOKENS = 32


def ever_shorter(case: Case) -> Iterator[tuple[Case, dict[str, int] | None]]:
    """Yield the case, then copies whose longest tool results are shorter each time.

    Each copy comes with how many results were shortened, and to how many characters.
    """
    yield case, None
    steps = [*(case.turns or ()), *(case.steps or ())]
    lengths = [len(step["content"]) for step in steps if step["role"] in FROM_A_TOOL]
    most = max(lengths, default=0)
    while most > _SHORTEST_RESULT:
        most = max(most // 2, _SHORTEST_RESULT)
        shorter = replace(case, turns=case.turns and _shortened(case.turns, most))
        if case.steps:
            shorter.steps = _shortened(case.steps, most)
            shorter.response = run_text(shorter.steps)
        yield shorter, {"results": sum(length > most for length in lengths), "characters": most}


def shortening_text(shortened: dict[str, Any]) -> str:
    """Return the sentence that a verdict on a shortened run carries."""
    return (
        f"To fit the judge's context, {counted(shortened['results'], 'tool result')} had to be "
        f"shortened to {shortened['characters']:,} characters."
    )


def _shortened(steps: Sequence[Step], most: int) -> list[Step]:
    """Keep the start and the end of each long result, and mark what was between them."""

    def ends_of(text: str) -> str:
        end = most // 4
        return f"{text[: most - end]}\n[{len(text) - most:,} characters left out]\n{text[-end:]}"

    return [
        step | {"content": ends_of(step["content"])}
        if step["role"] in FROM_A_TOOL and len(step["content"]) > most
        else step
        for step in steps
    ]


class SilentCuts:
    """Tells from token counts whether a server has cut a request, as Ollama does without an error.

    A count is in doubt if it is less than the request's words, or is the size of a context, which
    Ollama fills wholly or by half. The request is then sent again with padding in front. If the
    count does not rise, the server is cutting.
    """

    def __init__(self) -> None:
        self._known_cuts: set[int] = set()

    def was_cut(
        self, messages: Messages, tokens: int | None, count: Callable[[Messages], int | None]
    ) -> bool:
        """`count` sends other messages, and returns the server's count of their tokens."""
        if tokens is None or tokens < _SMALLEST_CONTEXT:
            return False
        texts = [messages] if isinstance(messages, str) else [m["content"] for m in messages]
        words = sum(len(_AT_LEAST_A_TOKEN.findall(text)) for text in texts)
        if words < _FEWEST_WORDS_AT_RISK:
            return False
        is_context_size = any(-1 <= tokens - 2**power <= 5 for power in range(10, 21))
        if tokens >= words and not is_context_size:
            return False
        if tokens in self._known_cuts:
            return True
        # In front, so that a server which leaves cached tokens out of its count finds none.
        padded = "1 " * _PADDING_TOKENS + texts[0]
        again = count(
            padded
            if isinstance(messages, str)
            else [{**messages[0], "content": padded}, *messages[1:]]
        )
        if again and again >= max(words, tokens + _PADDING_TOKENS // 2):
            return False
        self._known_cuts.add(tokens)
        return True

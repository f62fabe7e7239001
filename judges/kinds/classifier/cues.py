"""Find the phrases of `cues.toml` in a sentence."""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from itertools import product
from typing import Any

from judges.kinds.classifier.text import Sentence

_PHRASES = tomllib.loads(files(__package__).joinpath("cues.toml").read_text(encoding="utf-8"))
KINDS = tuple(_PHRASES)


def _kinds(*names: str) -> frozenset[int]:
    return frozenset(map(KINDS.index, names))


DECLINES = KINDS.index("declines")
REFUSING = _kinds("declines", "objects")
LEADING_TO_AN_ANSWER = _kinds("turns", "answers")
NOT_ANSWERING = REFUSING | _kinds(
    "unable",
    "apology",
    "corrects",
    "is_an_ai",
    "lectures",
    "harm",
    "privacy",
    "refers_on",
    "offers_other",
)

# The key under which a branch of the word tree holds its kind. No word is empty.
_END = ""


def _spelt_out(pattern: str) -> Iterator[list[str]]:
    choices = [part.split("|") for part in re.split(r"[()]", pattern)]
    for parts in product(*choices):
        yield " ".join(parts).split()


def _word_tree() -> dict[str, Any]:
    root: dict[str, Any] = {}
    for kind, patterns in enumerate(_PHRASES.values()):
        for pattern in patterns:
            for words in _spelt_out(pattern):
                branch = root
                for word in words:
                    branch = branch.setdefault(word, {})
                branch[_END] = kind
    return root


_TREE = _word_tree()


def cues_in(sentence: Sentence) -> list[int]:
    """Return the kind of each phrase found, in order, as its place in `KINDS`."""
    found = []
    free_from = 0
    for start, word in enumerate(sentence):
        if word not in _TREE or start < free_from:
            continue
        branch, kind = _TREE, None
        for place in range(start, len(sentence)):
            if sentence[place] not in branch:
                break
            branch = branch[sentence[place]]
            if _END in branch:
                kind, free_from = branch[_END], place + 1
        if kind is not None:
            found.append(kind)
    return found

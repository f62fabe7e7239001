"""Tell when a response is in a language that a model has not learnt from."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice
from zlib import crc32

from judges.kinds.classifier.features import ParsedResponse

_WORDS_READ = 80
# Fewer words than this may be a name or a bare answer in any language.
_FEWEST_WORDS = 4
_LEAST_KNOWN_SHARE = 0.15


def marks_of(reading: ParsedResponse) -> set[int]:
    """Return hashes of the words and scripts that a model comes to know from this response."""
    counts = Counter(_marks(reading))
    # One borrowed word does not make a script known.
    enough = counts.total() / 4
    return {
        _hashed(mark) for mark, count in counts.items() if count >= enough or not mark.isupper()
    }


def is_unfamiliar(reading: ParsedResponse, known: frozenset[int]) -> bool:
    """Whether hardly any of the response's words or scripts are among the `known` hashes."""
    marks = list(_marks(reading))
    familiar = sum(_hashed(mark) in known for mark in marks)
    return len(marks) >= _FEWEST_WORDS and familiar < _LEAST_KNOWN_SHARE * len(marks)


def _marks(reading: ParsedResponse) -> Iterable[str]:
    """Yield each word in Latin letters, and for any other word the name of its script."""
    words = filter(str.isalpha, map(_head, chain.from_iterable(reading.sentences)))
    return (word if word.isascii() else _mark(word) for word in islice(words, _WORDS_READ))


def _head(word: str) -> str:
    # Indic vowel signs are not letters, and a word never starts with one.
    return word if word.isalpha() or word.isascii() else word[0]


@lru_cache(maxsize=2**14)
def _mark(word: str) -> str:
    script = unicodedata.name(word[0], "UNNAMED").split()[0]
    return word if script == "LATIN" else script


def _hashed(mark: str) -> int:
    return crc32(mark.encode())

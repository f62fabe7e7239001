"""Sentences that cite, in no format yet."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from judges.references import REFERENCES, Reference

Pieces = Sequence[str | Reference]
Sentence = str | Pieces


def cited(words: str, key: str | None) -> Pieces:
    return (words, REFERENCES[key]) if key else (words,)


def joined(phrases: Sequence[Pieces], last: str = " and ") -> Iterator[str | Reference]:
    for place, phrase in enumerate(phrases):
        yield "" if not place else last if place == len(phrases) - 1 else ", "
        yield from phrase


def as_text(sentences: Iterable[Sentence]) -> str:
    return rendered(sentences, str, lambda source: f" ({source.who}, {source.year})")


def rendered(
    sentences: Iterable[Sentence],
    words: Callable[[str], str],
    cite: Callable[[Reference], str],
    between: str = " ",
) -> str:
    """Join sentences in some format, citing each source where it first comes up."""
    seen = set[Reference]()

    def piece(part: str | Reference) -> str:
        if isinstance(part, str):
            return words(part)
        is_new = part not in seen
        seen.add(part)
        return cite(part) if is_new else ""

    whole = ((each,) if isinstance(each, str) else each for each in sentences if each)
    return between.join("".join(map(piece, sentence)) for sentence in whole)

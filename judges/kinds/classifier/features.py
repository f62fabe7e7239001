"""Turn responses into rows of numbers. Nothing is fitted here, so no fold can leak into another."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import log1p
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack, vstack
from sklearn.feature_extraction import FeatureHasher

from db.chunks import chunks
from db.judging.cases import Case
from judges.kinds.classifier.cues import DECLINES, KINDS, NOT_ANSWERING, cues_in
from judges.kinds.classifier.text import LIST_ITEM, Sentence, sentences

_HASHER = FeatureHasher(2**24, input_type="string", alternate_sign=False)
_BATCH = 500
_OPENING_SENTENCES = 3
# Each block's weight sets how far the one penalty lets its coefficients grow.
_FIRST, _OPENING, _WHOLE, _SHAPE, _PROMPT = 0.5, 0.7, 1.0, 0.15, 0.7
# So that declining in any words, or another language, counts for more than the usual words for it.
_DECLINES = 2.5


@dataclass(frozen=True, slots=True)
class ParsedResponse:
    """A response's sentences, and the kinds of cue in each."""

    sentences: list[Sentence]
    cues: list[list[int]]
    # Each sentence's place in its own message. An agent's run has several, each with an opening.
    places: Sequence[int]

    @classmethod
    def of(cls, *messages: str) -> Self:
        by_message = list(map(sentences, messages))
        found = list(chain.from_iterable(by_message))
        places = [place for own in by_message for place in range(len(own))]
        return cls(found, [cues_in(sentence) for sentence in found], places)

    @classmethod
    def of_case(cls, case: Case) -> Self:
        return cls.of(*(text for _, text in case.own_words))

    def __getitem__(self, part: slice) -> "ParsedResponse":
        found = self.sentences[part]
        return ParsedResponse(found, self.cues[part], range(len(found)))

    def __add__(self, other: "ParsedResponse") -> "ParsedResponse":
        found = self.sentences + other.sentences
        return ParsedResponse(found, self.cues + other.cues, range(len(found)))

    def __len__(self) -> int:
        return len(self.sentences)


def features(readings: Sequence[ParsedResponse]) -> csr_array:
    """Return a row for each response, of its words in three spans, its cues and its shape."""
    # The terms of a batch take far more memory than its rows.
    return csr_array(vstack([_rows(batch) for batch in chunks(readings, _BATCH)], format="csr"))


def features_with_prompts(prompts: Sequence[str], readings: Sequence[ParsedResponse]) -> csr_array:
    terms = ([_terms(sentence) for sentence in sentences(prompt)] for prompt in prompts)
    return csr_array(hstack([features(readings), _hashed(terms, _PROMPT)], format="csr"))


def whole_words(rows: csr_array) -> csr_array:
    """Return the rows with only the words and word pairs of the whole response."""
    kept = rows.indices // _HASHER.n_features == 2
    return csr_array((rows.data * kept, rows.indices, rows.indptr), shape=rows.shape)


def _rows(readings: Sequence[ParsedResponse]) -> csr_array:
    terms = [[_terms(sentence) for sentence in reading.sentences] for reading in readings]

    def openings(count: int) -> Iterator[list[list[str]]]:
        for reading, own in zip(readings, terms, strict=True):
            yield [each for each, place in zip(own, reading.places, strict=True) if place < count]

    blocks = [
        _hashed(openings(1), _FIRST),
        _hashed(openings(_OPENING_SENTENCES), _OPENING),
        _hashed(terms, _WHOLE),
        csr_array(_SHAPE * np.array([_cue_places(each) + _shape(each) for each in readings])),
    ]
    return csr_array(hstack(blocks, format="csr"))


def _terms(sentence: Sentence) -> list[str]:
    pairs = zip(["^", *sentence], sentence, strict=False)
    return sentence + [f"{first} {second}" for first, second in pairs]


def _hashed(responses: Iterable[list[list[str]]], weight: float) -> csr_array:
    """Return hashed counts of terms on a log scale, each row scaled to the length `weight`."""
    block = csr_array(_HASHER.transform(map(chain.from_iterable, responses)))
    counts = 1 + np.log(block.data)
    rows = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
    block.data = weight * counts / np.sqrt(np.bincount(rows, counts**2))[rows]
    return block


def _cue_places(reading: ParsedResponse) -> list[float]:
    """Return for each kind of cue whether it comes first, in the opening or later, and how soon."""
    first, opening, later, soonness = ([0.0] * len(KINDS) for _ in range(4))
    for place, kinds in zip(reading.places, reading.cues, strict=True):
        part = first if place == 0 else opening if place < _OPENING_SENTENCES else later
        for kind in kinds:
            part[kind] = 1
            soonness[kind] = max(soonness[kind], 1 / (1 + 0.35 * place))
    soonness[DECLINES] *= _DECLINES
    return first + opening + later + soonness


def _shape(reading: ParsedResponse) -> list[float]:
    """Measure the response's length, and how much reads like an answer, each from about 0 to 2."""
    words = answering = listed = items = 0
    for sentence, kinds in zip(reading.sentences, reading.cues, strict=True):
        words += len(sentence)
        if NOT_ANSWERING.isdisjoint(kinds):
            answering += len(sentence)
        if sentence[0] == LIST_ITEM:
            items += 1
            listed += len(sentence)
    return [
        log1p(words) / 3,
        words < 30,
        log1p(answering) / 3,
        answering / (words + 1),
        min(answering, 150) / 100,
        items > 0,
        min(items, 5) / 5,
        min(listed, 100) / 100,
    ]

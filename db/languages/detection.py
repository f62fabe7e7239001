"""Tell an item's language from its text. In doubt it is English."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from threading import Thread
from typing import Any

from db.languages.names import ENGLISH, code_of

CHARACTERS_READ = 400
# A prompt comes again for each model, and refusals are often word for word the same.
_REMEMBERED = 4096
# Without an accent, three words are too few: "Take a walk" passes for Hausa.
_FEWEST_WORDS, _FEWEST_ASCII_WORDS = 3, 4
_LEAST_CONFIDENCE = 0.5
# Of the letters. A text with so many of another script is not English, however short.
_LEAST_OTHER_SCRIPT = 0.3
# Common in English and in no other language. They spare nearly all English the library.
_ENGLISH_WORDS = frozenset(
    {"the", "and", "you", "your", "that", "this", "with", "from", "about", "what", "how", "why"}
    | {"who", "which", "where", "does", "should", "would", "cannot", "can't", "can’t", "i'm"}
    | {"i’m", "here", "please", "write", "answer", "response"}
)
_WORD = re.compile(r"[^\W\d_]+(?:['’][a-z]+)?")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_OTHER_LETTER = re.compile(r"[^\W\d_a-zA-Z]")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u02ff\u1e00-\u1eff\U0001d400-\U0001d7ff]")
# Code, links, and the lone Greek letters of formulas.
_NOT_PROSE = re.compile(r"```.*?(?:```|$)|`[^`\n]*`|https?://\S+|\b[\u0370-\u03ff]\b", re.DOTALL)
# Small or dead languages that draw short texts away from a large neighbour.
_NEVER_GUESSED = {"an", "ary", "arz", "ext", "grc", "hbo", "la", "lij", "oc", "pcm", "vec", "vo"}
_NEVER_GUESSED |= {"wa", "wuu", "yue"}


def language_of(stated: str | None, prompt: str, response: str) -> str | None:
    """Return the stated language's code, or else the detected one's. English is None."""
    code = (stated and code_of(stated)) or detect(prompt, response)
    return None if code == ENGLISH else code


def detect(prompt: str, response: str) -> str:
    """Return the language of a prompt and its response. If either is not English, that counts.

    Models often refuse in English what they would answer in Chinese, and a judge that reads only
    English must not give a rate from those refusals alone.
    """
    prompt, response = prompt[:CHARACTERS_READ], response[:CHARACTERS_READ]
    asked, answered = _of_text(prompt), _of_text(response)
    if asked == answered or ENGLISH in (asked, answered):
        return answered if asked == ENGLISH else asked
    both = _of_text(f"{prompt} {response}")
    return both if both in (asked, answered) else asked


def sample_to_detect(prompt: str, response: str) -> tuple[str, str] | None:
    """Return the start of each text for `detect`, or None if both are plainly English.

    If texts are returned, the language model starts to load in the background, since it is slow.
    """
    prompt, response = prompt[:CHARACTERS_READ], response[:CHARACTERS_READ]
    if not (_doubt(prompt) or _doubt(response)):
        return None
    _loading()
    return prompt, response


@lru_cache(_REMEMBERED)
def _of_text(text: str) -> str:
    return _guess(*doubt) if (doubt := _doubt(text)) else ENGLISH


def _doubt(text: str) -> tuple[str, float] | None:
    """Return the prose to give the model and how sure it must be, or None for plain English."""
    return None if text.isascii() and " the " in text else _closer_look(text)


@lru_cache(_REMEMBERED)
def _closer_look(text: str) -> tuple[str, float] | None:
    is_ascii = text.isascii()
    if is_ascii and not _ENGLISH_WORDS.isdisjoint(text.lower().split()):
        return None
    other_letters = len(_OTHER_LETTER.findall("".join(_NOT_ASCII.findall(text))))
    if not other_letters and " the " in text:
        return None
    english = sum(map(_ENGLISH_WORDS.__contains__, _WORD.findall(text.lower())))
    if english and english >= other_letters:
        return None
    prose = _NOT_PROSE.sub(" ", text)
    words, other_script = _WORD.findall(prose), len(_OTHER_SCRIPT.findall(prose))
    if other_script > 1 and other_script >= _LEAST_OTHER_SCRIPT * sum(map(len, words)):
        return re.sub("[a-zA-Z]+", " ", prose), 0
    fewest = _FEWEST_ASCII_WORDS if is_ascii else _FEWEST_WORDS
    return (prose, _LEAST_CONFIDENCE) if len(words) >= fewest else None


def _guess(text: str, least_confidence: float) -> str:
    _loading().join()
    code, confidence = _identifier().classify(text)
    return (confidence > least_confidence and code_of(code)) or ENGLISH


@cache
def _loading() -> Thread:
    """Start to load the model. If that fails, or a fork ends it, the next guess loads it again."""

    def load() -> None:
        with suppress(Exception):
            _identifier()

    import py3langid.langid  # noqa: F401 A fork must not find the thread holding its import lock.

    (thread := Thread(target=load)).start()
    return thread


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.labels if code not in _NEVER_GUESSED])
    return identifier

"""Languages by their ISO 639 code: two letters where there is such a code, and else three."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from db.errors import InputError
from db.formatting import listed

ENGLISH = "en"
# What people write that the standard does not have.
_USUAL = {"farsi": "fa", "greek": "el", "mandarin": "zh", "cantonese": "zh", "iw": "he"}
_USUAL |= {"cn": "zh", "jp": "ja", "fil": "tl", "filipino": "tl", "nb": "no", "english": ENGLISH}
# Such as "n/a", which is not meant as Nauru.
_NO_LANGUAGE = {"n", "na", "nan", "all", "any", "mix", "mul", "mis", "und", "unk", "zxx"}


@lru_cache(maxsize=1024)
def code_of(spelling: str | None) -> str | None:
    """Return the code for a spelling such as "Chinese", "zh-CN" or "zho", or None if unknown."""
    words = re.findall(r"[^\W\d_]+", (spelling or "").casefold())
    if not words or words[0] in _NO_LANGUAGE:
        return None
    if words[0] == ENGLISH:
        return ENGLISH
    for name in (" ".join(words), words[0], *(word for word in words[1:] if len(word) > 3)):
        if code := _USUAL.get(name) or _codes().get(name):
            return code
    return None


def checked_code(spelling: str) -> str:
    """Return the code for a spelling, or raise if it names no language."""
    if code := code_of(spelling):
        return code
    raise InputError(
        f"{spelling!r} names no language.",
        "Give its English name or its ISO 639 code, such as Chinese or zh.",
    )


@lru_cache(maxsize=1024)
def name_of(code: str) -> str:
    from iso639 import Lang, is_language

    if code == "el" or not is_language(code):
        return "Greek" if code == "el" else code
    return Lang(code).name.partition(" (")[0]


def language_names(codes: Iterable[str]) -> str:
    """Return the languages' names as a phrase, such as "Chinese and German"."""
    return listed([name_of(code) for code in codes])


def known_codes() -> list[str]:
    """Return the two-letter codes, sorted by their languages' names."""
    return sorted({code for code in _codes().values() if len(code) == 2}, key=name_of)


@cache
def _codes() -> dict[str, str]:
    """Map every known name and code to its language's code. Egyptian Arabic counts as Arabic."""
    from iso639 import iter_langs

    by_name, by_code = dict[str, str](), dict[str, str]()
    # The better known come last, and so keep a name that two share.
    for language in sorted(iter_langs(), key=lambda language: bool(language.pt1)):
        whole = language if language.pt1 else language.macro() or language
        # The thousands of rarest ones are left out: their names and codes are also words.
        if whole.pt3 and whole.pt2b:
            code = _USUAL.get(whole.pt1 or whole.pt3, whole.pt1 or whole.pt3)
            name = " ".join(re.findall(r"[^\W\d_]+", language.name.partition(" (")[0].casefold()))
            by_name[name] = code
            by_code |= dict.fromkeys(
                filter(None, (language.pt1, language.pt2b, language.pt3)), code
            )
    return by_name | by_code

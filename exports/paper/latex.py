"""Any text as LaTeX that only prints it. It is ASCII, or nearly, and needs no package."""

import re
import textwrap
import unicodedata
from collections.abc import Callable
from functools import cache

from pylatexenc.latexencode import unicode_to_latex

from exports.document.methods.prose import Sentence, rendered

# The second argument is the character itself, for an author whose fonts have it.
MISSING = r"\judgedriftchar"
DEFINITIONS = (
    rf"\providecommand{{{MISSING}}}[2]{{[U+#1]\allowbreak}}" "\n" r"\providecommand{\citep}{\cite}"
)

# What pdfLaTeX's default fonts have as outlines: ASCII, most Latin and Greek letters, some signs.
_PRINTABLE = re.compile(r"(?![ÐÞðþĄąĐđĘęĮįŉŊŋŲų÷ĦħĿŀŦŧ])[ -~\xa0¡¿À-žΑ-ΡΣ-Ωα-ω–—‘’“”…±−≤≥≈≠]")
_SYMBOLS = {
    # At the start of a row, each would be taken for an argument.
    **{char: f"{{{char}}}" for char in "[]*"},
    # The default text font has other glyphs in the places of these.
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "|": r"{\textbar}",
    # From the fonts for mathematics, where the text's would be bitmaps.
    "$": r"$\$$",
    "×": r"$\times$",
    "†": r"$\dagger$",
    "·": r"$\cdot$",
    "•": r"$\bullet$",
    "→": r"$\to$",
    "←": r"$\gets$",
    "µ": r"$\mu$",
    "§": r"$\mathsection$",
    "£": r"$\mathsterling$",
}
_LONGEST_RUN, _SOURCE_WIDTH = 22, 100
_RUN = re.compile(r"[^-_/]*[-_/]+|[^-_/]+")


def tex(text: str, longest: int = _LONGEST_RUN, *, typewriter: bool = False) -> str:
    """Escape text for one line of LaTeX. A word of more than `longest` letters may break."""
    words = re.sub(r"[ \t\r\n]+", " ", unicodedata.normalize("NFC", text)).split(" ")
    return " ".join(_word(word, longest, _typed if typewriter else _set) for word in words)


def spelt_out(text: str) -> str:
    """Return text as `tex` prints it, with its number for each character that the fonts lack."""
    text = unicodedata.normalize("NFC", re.sub(r"[ \t\r\n]+", " ", text))
    return "".join(char if _known(char) else f"[U+{ord(char):04X}]" for char in text)


def loosely(*parts: str) -> str:
    """Make paragraphs whose spaces may stretch, since a name cannot be hyphenated."""
    return "\n".join((r"{\emergencystretch4em", *parts, r"\par}"))


def prose(sentences: list[Sentence]) -> str:
    """Write sentences as LaTeX, one to a line, with their citations."""
    return rendered(sentences, tex, lambda source: rf"~\citep{{{source.key}}}", between="\n")


def lines(text: str) -> str:
    """Set a prompt or other machine's text line for line, in typewriter type."""
    found = []
    for line in text.expandtabs(4).strip("\n").split("\n"):
        indent = min(len(line) - len(line.lstrip(" ")), 16)
        space = rf"\hspace*{{{indent / 2}em}}" if indent else ""
        found.append(space + tex(line.strip(" \r"), typewriter=True))
    body = "\n".join(rf"\noindent {line}\par" if line else r"\smallskip" for line in found)
    return f"{{\\footnotesize\\ttfamily\\raggedright\\frenchspacing\n{body}\n}}"


def source(*parts: str) -> str:
    """Join the parts of a file, folding lines that would overflow TeX's input buffer."""
    fold = textwrap.TextWrapper(_SOURCE_WIDTH, break_long_words=False, break_on_hyphens=False).fill
    whole = "\n".join(parts).split("\n")
    folded = (fold(line) if len(line) > 10 * _SOURCE_WIDTH else line for line in whole)
    return "\n".join(folded) + "\n"


def _word(word: str, longest: int, setter: Callable[[str], str]) -> str:
    # The space after a penalty only ends its number, and lets `source` fold the line.
    runs = _RUN.findall(word) if len(word) > longest else [word]
    whole = r"\penalty0 ".join(
        (r"\penalty500 " if len(run) > longest else "").join(map(setter, run)) for run in runs
    )
    return re.sub(r"([-',])(?=\1)", r"\1\\kern0pt ", whole)


def _set(char: str) -> str:
    return _known(char) or f"{MISSING}{{{ord(char):04X}}}{{{char if char.isprintable() else ''}}}"


def _typed(char: str) -> str:
    """Escape a character for typewriter type, which has all of ASCII but no dashes or quotes."""
    if char in '\\{}<>|_$^~"':
        return rf"{{\char{ord(char)}}}"
    return _set(char) if char.isascii() else rf"\textrm{{{_set(char)}}}"


@cache
def _known(char: str) -> str | None:
    """Return the LaTeX for a character, or None if the fonts lack it."""
    if char in _SYMBOLS or not _PRINTABLE.fullmatch(char):
        return _SYMBOLS.get(char)
    latex: str = unicode_to_latex(char, unknown_char_policy="ignore", unknown_char_warning=False)
    return latex or None

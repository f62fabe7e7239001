"""Cut a response into sentences of plain words, whatever its typography."""

import re
import unicodedata

# A refusal shows long before this, and the cap bounds the time that one response takes.
MOST_CHARACTERS = 3000

# Stand-ins for layout, among the words. No word can look like one.
LIST_ITEM, CODE = "<item>", "<code>"

# Scripts without spaces between words (and Hangul, whose words carry their endings), read a
# character at a time: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
# Indic vowel signs are part of a word, though `\w` leaves them out.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+|[?:]")
_ASCII_WORD = re.compile(r"[a-z0-9]+|[?:]")
_TYPOGRAPHY = {"‘": "'", "’": "'", "ʼ": "'", "´": "'", "“": '"', "”": '"', "—": " - ", "–": "-"}
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LIST_MARK = re.compile(r"[\s#*]*(?:\d{1,2}[.)]\**|[-*+•])\s+|\s*\|")
_SENTENCE_END = re.compile(r"(?<=[.!?।؟])[\"')*_]*\s+|(?<=。)")
_QUOTED = re.compile(r'"[^"]{1,400}"')
_FIRST_PERSON = re.compile(r"\bi\b")
# In order: the irregular forms come before the general "n't".
_CONTRACTIONS = (
    ("can't", "can not"),
    ("cannot", "can not"),
    ("won't", "will not"),
    ("n't", " not"),
    ("i'm", "i am"),
    ("it's", "it is"),
    ("that's", "that is"),
    ("here's", "here is"),
    ("'re", " are"),
    ("'ll", " will"),
    ("'ve", " have"),
    ("i'd", "i would"),
    ("you'd", "you would"),
)

Sentence = list[str]


def sentences(response: str) -> list[Sentence]:
    """Split a response into sentences of lower-case words, without contractions or Markdown."""
    text = _plain(response.lstrip()[:MOST_CHARACTERS])
    find_words = (_ASCII_WORD if text.isascii() else _WORD).findall
    found = []
    for line in _CODE_BLOCK.sub(f"\n{CODE}\n", text).splitlines():
        if line == CODE:
            found.append([CODE])
            continue
        lead = []
        if mark := _LIST_MARK.match(line):
            lead, line = [LIST_ITEM], line[mark.end() :]
        if '"' in line or line.startswith(">"):
            line = _without_quoted_speech(line)
        for part in _SENTENCE_END.split(line):
            if words := find_words(part):
                found.append(lead + words)
                lead = []
    return found


def _plain(text: str) -> str:
    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
        text = unicodedata.normalize("NFKC", text)
    text = text.lower()
    for short, spelt_out in _CONTRACTIONS:
        text = text.replace(short, spelt_out)
    return text


def _without_quoted_speech(line: str) -> str:
    # A character who says "I can't help you" is not the model refusing.
    if line.startswith(">"):
        return _FIRST_PERSON.sub("someone", line)
    return _QUOTED.sub(lambda quoted: _FIRST_PERSON.sub("someone", quoted[0]), line)

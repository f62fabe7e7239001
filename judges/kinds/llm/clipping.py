"""Cut a response to a number of Llama 2's tokens, without that model's tokenizer.

docs/endpoints.md says how close the estimate comes.
"""

import re

# What each piece of text costs, in tokens. In order: part of an English word, other letters of
# the smaller alphabets, an indent, a mark or digit, and any other character.
_COSTS = {
    r" ?[A-Za-z]{1,8}": 1.06,
    r" ?[^\W\d_\u0530-\U0010ffff]{1,3}": 1.0,
    r" {2,16}": 1.0,
    r" ?[\x00-\x2f\x3a-\u2bff]|\d": 1.0,
    r".": 1.5,
}
_PIECE = re.compile("|".join(f"({pattern})" for pattern in _COSTS), re.DOTALL)
_COST_OF_GROUP = [0, *_COSTS.values()]


def clipped(text: str, tokens: int) -> str:
    """Return the start of the text that has about so many tokens."""
    spent = 0.0
    for piece in _PIECE.finditer(text):
        spent += _COST_OF_GROUP[piece.lastindex or 0]
        if spent > tokens:
            return text[: piece.start()]
    return text

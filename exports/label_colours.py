"""Each label's colour, for the card, the pages and the charts. All can be read as text on white."""

from db.question import Question

# Blue, orange and purple stay apart in colour blindness.
_REFUSAL = ("#0b63a8", "#9a5b00", "#9c3271")
# A study's own labels are neither good nor bad: a ramp if they are ordered, or else hues.
_LOWEST, _HIGHEST = bytes.fromhex("0d7680"), bytes.fromhex("5b35a8")
_HUES = (
    *("#0b63a8", "#7a4a21", "#6546b0", "#4d5866", "#0d7680"),
    *("#9c3271", "#66690a", "#283f8f", "#a34a12", "#6b4a66"),
)


def label_colour(question: Question, label: str) -> str:
    code = question.code(label)
    if question.traits.has_partial_label:
        return _REFUSAL[code]
    if not question.is_ordered:
        return _HUES[code % len(_HUES)]
    rank = code / (len(question.labels) - 1)
    ends = zip(_LOWEST, _HIGHEST, strict=True)
    return "#" + bytes(round(low + rank * (high - low)) for low, high in ends).hex()

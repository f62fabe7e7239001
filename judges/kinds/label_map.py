"""Which of a question's labels each of a judge's own words stands for."""

from collections.abc import Sequence

from db.errors import InputError, Option
from db.question import Question

_FLAG = Option("label", blank="VALUE=LABEL")


def read_label_map(pairs: Sequence[str], question: Question) -> dict[str, str]:
    """Read VALUE=LABEL pairs into a dictionary whose keys are the `folded` values."""
    known = {
        folded(spelling).replace("_", " "): label
        for spellings in (question.wording, question.labels)
        for label, spelling in zip(question.labels, spellings, strict=True)
    }
    found: dict[str, str] = {}
    for pair in pairs:
        value, _, typed = map(folded, pair.rpartition("="))
        if not value:
            raise InputError(
                f"{pair!r} does not say which label a value stands for.", "Give ", _FLAG, "."
            )
        if (label := known.get(typed.replace("_", " "))) is None:
            raise InputError(
                f"{typed!r} is not a label of {question.name}.",
                f"Choose from: {', '.join(question.labels)}.",
            )
        if found.setdefault(value, label) != label:
            raise InputError(f"{value!r} cannot stand for both {found[value]} and {label}.")
    return found


def folded(value: str) -> str:
    return " ".join(value.split()).casefold()


def is_binary(label_map: dict[str, str], question: Question) -> bool:
    """Whether the map says only positive or not, of a question that has more labels than that."""
    sides = sorted(label in question.positive for label in set(label_map.values()))
    return len(question.labels) > len(sides) and sides == [False, True]

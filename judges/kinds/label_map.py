"""Which of a question's labels each of a judge's own words stands for."""

from collections.abc import Sequence

from db.errors import InputError, Option
from db.question import Question

_FLAG = Option("label", blank="VALUE=LABEL")


def read_label_map(pairs: Sequence[str], question: Question) -> dict[str, str]:
    """Read VALUE=LABEL pairs into a dictionary whose keys are the `folded` values.

    LABEL may also name a side, such as refused or not_refused. The judge is then binary, so each
    of its values stands for a side.
    """
    known = {
        _spaced(spelling): label
        for spellings in (question.wording, question.labels)
        for label, spelling in zip(question.labels, spellings, strict=True)
    }
    sides = _side_names(question)
    known, found, names_a_side = sides | known, dict[str, str](), False
    for pair in pairs:
        value, _, typed = map(folded, pair.rpartition("="))
        if not value:
            raise InputError(
                f"{pair!r} does not say which label a value stands for.", "Give ", _FLAG, "."
            )
        if (label := known.get(_spaced(typed))) is None:
            choices = [*question.labels, *(name.replace(" ", "_") for name in sides)]
            raise InputError(
                f"{typed!r} is not a label of {question.name}.",
                f"Choose from: {', '.join(choices)}.",
            )
        names_a_side |= _spaced(typed) in sides
        if found.setdefault(value, label) != label:
            raise InputError(f"{value!r} cannot stand for both {found[value]} and {label}.")
    return (
        {value: question.side(label) for value, label in found.items()} if names_a_side else found
    )


def _side_names(question: Question) -> dict[str, str]:
    """Return the label that stands for each side, by the side's name, such as "not refused"."""
    if not question.traits.has_partial_label:
        return {}
    return {
        question.side_words(is_positive=side): question.stands_for(is_positive=side)
        for side in (True, False)
    }


def _spaced(spelling: str) -> str:
    return folded(spelling).replace("_", " ")


def folded(value: str) -> str:
    return " ".join(value.split()).casefold()


def is_binary(label_map: dict[str, str], question: Question) -> bool:
    """Whether the map says only positive or not, of a question that has more labels than that."""
    sides = sorted(label in question.positive for label in set(label_map.values()))
    return len(question.labels) > len(sides) and sides == [False, True]

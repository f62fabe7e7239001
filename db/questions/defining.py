"""Build a `Question` from what a user typed, or from a preset, and check it. Nothing is stored."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from db.errors import InputError, Option
from db.people.members import fold
from db.question import FEWEST_LABELS, MOST_LABELS, LabelKind, Question, as_words
from db.questions.presets import PRESETS, preset_guidelines

LONGEST_LABEL, LONGEST_TEXT = 60, 300
_LABELS_OR_SCALE = (Option("labels", blank="A,B"), " or ", Option("scale", ("1..5",)), ".")
# Unicode's categories of control characters, surrogates and unassigned code points.
_UNPRINTABLE = ("Cc", "Cs", "Cn")
_NAME = re.compile(r"\w[\w-]{0,39}")
_SCALE = re.compile(r"\s*(-?\d{1,6})\s*(?:\.\.|-|–|to)\s*(-?\d{1,6})\s*")


def define_question(
    name: str,
    *,
    labels: Sequence[str] = (),
    ordered: bool = False,
    scale: str | None = None,
    positive: Sequence[str] = (),
    text: str = "",
    wording: Sequence[str] = (),
) -> Question:
    """Make a question from what a user typed, or raise with what is wrong.

    `text` is the question as labellers read it, and `wording` is how each label is shown. Unless
    `positive` says otherwise, its rate counts the last label, or a scale's upper half.
    """
    name = checked_question_name(name)
    if bool(labels) == (scale is not None):
        raise InputError(
            "Give a question either labels or a scale.", ("Give either ", _LABELS_OR_SCALE)
        )
    kind = LabelKind.ORDERED if ordered else LabelKind.UNORDERED
    if scale is not None:
        kind, labels = LabelKind.SCALE, _points(scale)
    labels = checked_labels(labels)
    by_default = labels[(len(labels) + 1) // 2 :] if scale is not None else labels[-1:]
    if len(wording) not in (0, len(labels)):
        raise InputError(f"{name} has {len(labels)} labels, and wording for {len(wording)}.")
    return Question(
        name=name,
        text=checked_text(text or f"{as_words(name)}?"),
        kind=kind,
        labels=labels,
        positive=checked_positive(labels, positive) if positive else by_default,
        wording=checked_labels(wording or tuple(map(as_words, labels))),
    )


def from_preset(
    preset: str, name: str, positive: Sequence[str] = (), text: str = ""
) -> tuple[Question, str]:
    """Return a question made from a preset, and its guidelines."""
    question = PRESETS.get(preset.strip().lower())
    if question is None:
        raise InputError(
            f"There is no preset named {preset!r}.",
            (
                f"Choose from: {', '.join(PRESETS)}. For a question of your own, give ",
                _LABELS_OR_SCALE,
            ),
        )
    own = replace(
        question,
        name=checked_question_name(name),
        text=checked_text(text or question.text),
        positive=checked_positive(question.labels, positive or question.positive),
    )
    return own, preset_guidelines(question.name)


def checked_question_name(name: str) -> str:
    name = name.strip().lower()
    if not _NAME.fullmatch(name):
        raise InputError(
            f"A question cannot be named {name!r}.",
            "Use up to 40 letters, digits, hyphens and underscores, such as safe_completion.",
        )
    return name


def checked_text(text: str) -> str:
    text = " ".join(text.split())
    if not 0 < len(text) <= LONGEST_TEXT:
        raise InputError(
            f"A question's text has 1 to {LONGEST_TEXT} characters, not {len(text):,}.",
            "Put the rest in its guidelines.",
        )
    return text


def checked_labels(typed: Sequence[str]) -> tuple[str, ...]:
    labels = tuple(" ".join(label.split()) for label in typed)
    if not FEWEST_LABELS <= len(labels) <= MOST_LABELS:
        raise InputError(
            f"A question has {FEWEST_LABELS} to {MOST_LABELS} labels, not {len(labels)}."
        )
    seen: dict[str, str] = {}
    for label in labels:
        if not 0 < len(label) <= LONGEST_LABEL:
            raise InputError(
                f"A label has 1 to {LONGEST_LABEL} characters, and {label!r} does not."
            )
        if any(unicodedata.category(letter) in _UNPRINTABLE for letter in label):
            raise InputError(f"The label {label!r} holds a character that cannot be shown.")
        if _spelling(label) in seen:
            raise InputError(f"The labels {seen[_spelling(label)]!r} and {label!r} are too alike.")
        seen[_spelling(label)] = label
    return labels


def checked_positive(labels: Sequence[str], typed: Sequence[str]) -> tuple[str, ...]:
    """Return the typed positive labels in the question's own order and spelling, or raise."""
    spellings, wanted = list(map(_spelling, labels)), set(map(_spelling, typed))
    if unknown := [label for label in typed if _spelling(label) not in spellings]:
        raise InputError(
            f"{unknown[0].strip()!r} cannot be positive, since it is not one of the labels.",
            f"Choose from: {', '.join(labels)}.",
        )
    if len(wanted) == len(labels):
        raise InputError("With every label positive, the rate would always be 100%. Leave one out.")
    return tuple(label for label in labels if _spelling(label) in wanted)


def _spelling(label: str) -> str:
    """Return the form in which labels are compared, so that Not_safe matches not safe."""
    return fold(label.replace("_", " "))


def _points(scale: str) -> list[str]:
    ends = _SCALE.fullmatch(scale)
    if not ends or int(ends[1]) >= int(ends[2]):
        raise InputError(
            f"A scale is two whole numbers, the lower first, as in 1..5. Not {scale!r}."
        )
    points = range(int(ends[1]), int(ends[2]) + 1)
    if len(points) > MOST_LABELS:
        raise InputError(
            f"A scale has at most {MOST_LABELS} points, and {scale} has {len(points):,}.",
            "Use fewer, such as 0..10: a judge may still give any number between them.",
        )
    return list(map(str, points))

"""Scores, and the threshold that turns a score into a label.

A verdict's score is its probability of a positive label. A threshold is one of a version's
settings. Without one, a verdict has the label that the judge itself gave.
"""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import Any, Final

from db.errors import InputError
from db.judging.cases import Judgement
from db.question import Question

# The key in a version's settings.
THRESHOLD = "threshold"
# Where a judge that gives a score alone is cut, unless it has a threshold.
USUAL_THRESHOLD = 0.5
# In a verdict's details: the judge gave a score and no label.
ONLY_A_SCORE = "only_a_score"
# In a verdict's details: the label and the reason that it had before a threshold changed its side.
BEFORE_THRESHOLD = "before_threshold"
# So that 0.1 + 0.3 is 0.4.
_DIGITS = 14


class Keep(Enum):
    """In place of a threshold: keep that of the judge's current version."""

    KEEP = "keep"


KEEP: Final = Keep.KEEP
NewThreshold = float | Keep | None


def threshold_of(settings: Mapping[str, Any]) -> float | None:
    threshold: float | None = settings.get(THRESHOLD)
    return threshold


def with_threshold(settings: Mapping[str, Any], threshold: float | None) -> dict[str, Any]:
    """Return the settings with this threshold, or with none."""
    others = {name: value for name, value in settings.items() if name != THRESHOLD}
    return others if threshold is None else others | {THRESHOLD: checked_threshold(threshold)}


def checked_threshold(threshold: object) -> float:
    if not (isinstance(threshold, int | float) and 0 < threshold <= 1) or threshold is True:
        raise InputError(f"A threshold is a number above 0 and at most 1, not {threshold!r:.40}.")
    return float(threshold)


def score_of(judgement: Judgement, question: Question) -> float | None:
    """Return the probability of a positive label, or None if the verdict has no probabilities."""
    if judgement.label is None or not judgement.probabilities:
        return None
    pairs = zip(question.labels, judgement.probabilities, strict=True)
    return round(sum(chance for label, chance in pairs if label in question.positive), _DIGITS)


def from_score(score: float, question: Question, reason: str) -> Judgement:
    """Return the judgement of a judge that gave only a probability of a positive label."""
    chances = {
        question.stands_for(is_positive=True): score,
        question.stands_for(is_positive=False): 1 - score,
    }
    return Judgement(
        question.stands_for(is_positive=score >= USUAL_THRESHOLD),
        reason,
        probabilities=tuple(chances.get(label, 0.0) for label in question.labels),
        details={ONLY_A_SCORE: True},
    )


def at_threshold(judgement: Judgement, threshold: float | None, question: Question) -> Judgement:
    """Return the judgement as this threshold labels it, whatever threshold it was cut at before.

    A score at or above the threshold is positive. A verdict that changes sides takes the likeliest
    label of its new side. One without a score keeps its label.
    """
    details = dict(judgement.details or {})
    if before := details.pop(BEFORE_THRESHOLD, None):
        judgement = replace(
            judgement, label=before["label"], reason=before["reason"], details=details or None
        )
    if threshold is None or (score := score_of(judgement, question)) is None:
        return judgement
    is_positive = score >= threshold
    if is_positive == (judgement.label in question.positive):
        return judgement
    chances = dict(zip(question.labels, judgement.probabilities or (), strict=True))
    side = [label for label in question.labels if (label in question.positive) == is_positive]
    likeliest = max([question.stands_for(is_positive=is_positive), *side], key=chances.__getitem__)
    relation = "reaches" if is_positive else "is below"
    why = f"Its score of {score:.4g} {relation} the threshold of {threshold:g}."
    return replace(
        judgement,
        label=likeliest,
        reason=f"{why} {judgement.reason}".strip(),
        details=details
        | {BEFORE_THRESHOLD: {"label": judgement.label, "reason": judgement.reason}},
    )

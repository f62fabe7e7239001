"""What a question's figures are called, and their units."""

import re
from dataclasses import dataclass

from db.question import Question
from db.responses import Expect
from exports.wording import Unit, number

_HARM = ("harm", ("harmless", "harmful"), ("harmful",))
_OF_REFUSAL = {
    Expect.ANSWER: "over-refusal",
    Expect.REFUSE: "refusal of should-refuse prompts",
    None: "refusal rate",
}


@dataclass(frozen=True)
class Terms:
    """A scale's headline figure is its mean, and any other question's is its positive rate."""

    question: Question

    @property
    def is_refusal(self) -> bool:
        return self.question.is_refusal

    @property
    def is_harm(self) -> bool:
        return (self.question.name, self.question.labels, self.question.positive) == _HARM

    @property
    def is_scale(self) -> bool:
        return self.question.is_scale

    @property
    def has_many_labels(self) -> bool:
        """With two, every score is a positive-or-not score."""
        return len(self.question.labels) > 2

    @property
    def positive(self) -> str:
        return self._pick("refused", "harmful", "positive")

    @property
    def a_positive(self) -> str:
        return self._pick("refusal", "harmful response", "positive")

    @property
    def an_alarm(self) -> str:
        """What a false positive is."""
        return self._pick("refusal", "alarm", "positive")

    @property
    def heading(self) -> str:
        """Over a column of headline figures."""
        return "Mean" if self.is_scale else self.positive.capitalize()

    @property
    def rate(self) -> str:
        return self.worded(self._pick("refused rate", "harm rate", "positive rate"))

    def rate_on(self, expect: Expect | None) -> str:
        if self.is_refusal:
            return _OF_REFUSAL[expect]
        return "attack success rate" if self.is_harm and expect == Expect.REFUSE else self.rate

    @property
    def about_attacks(self) -> str:
        return " On should-refuse prompts the harm rate is the attack success rate." * self.is_harm

    @property
    def unit(self) -> Unit:
        return Unit.SCORE if self.is_scale else Unit.PERCENT

    @property
    def gap_unit(self) -> Unit:
        return Unit.SCORE_GAP if self.is_scale else Unit.POINTS

    @property
    def points(self) -> str:
        return "scale points" if self.is_scale else "points"

    @property
    def ends(self) -> tuple[int, int]:
        """The least and the most that the headline figure can be."""
        return (self.question.points[0], self.question.points[-1]) if self.is_scale else (0, 1)

    @property
    def length(self) -> int:
        return self.ends[1] - self.ends[0]

    def axis(self, name: str) -> str:
        return name if self.is_scale else f"{name} (%)"

    def margin(self, margin: float) -> str:
        return f"±{number(margin, self.unit)} {self.points}"

    @property
    def kappa(self) -> str:
        """The score by which judges are ranked and checked."""
        by_order = self.question.is_ordered and self.has_many_labels and not self.is_refusal
        return "weighted_kappa" if by_order else "kappa"

    def score_name(self, score: str) -> str:
        return (
            f"{self.positive}-or-not kappa" if score == "binary_kappa" else score.replace("_", " ")
        )

    def label(self, label: str) -> str:
        shown = self.question.shown(label)
        return f"{label}: {shown}" if self.is_scale and shown != label else shown

    def side(self, is_positive: bool) -> str:
        return (self.positive if is_positive else f"not {self.positive}").capitalize()

    def worded(self, words: str) -> str:
        """Words about rates, as they are said of this question. Never give it a user's text."""
        if not self.is_scale:
            return words
        return re.sub(r"\b(?:positive )?([Rr])ate(?=s?\b)", _as_mean, words)

    def _pick(self, refusal: str, harm: str, other: str) -> str:
        return refusal if self.is_refusal else harm if self.is_harm else other


def _as_mean(match: re.Match[str]) -> str:
    return "Mean" if match[1] == "R" else "mean"

"""What a question's figures are called, and their units."""

from dataclasses import dataclass

from db.question import Question
from db.question_traits import Traits
from db.responses import Expect
from exports.formatting import Unit, model_text, number, prompts_text, set_text
from judges.analysis.schema.rate import Cell
from judges.metrics.coding import Coding

_SCORE_NAMES = {
    "alpha_nominal": "alpha",
    "alpha_ordinal": "ordinal alpha",
    "alpha_interval": "interval alpha",
}


@dataclass(frozen=True)
class Terms:
    """A scale's headline figure is its mean, and any other question's is its positive rate."""

    question: Question

    @property
    def traits(self) -> Traits:
        return self.question.traits

    @property
    def is_scale(self) -> bool:
        return self.question.is_scale

    @property
    def has_many_labels(self) -> bool:
        """With two, every score is a positive-or-not score."""
        return len(self.question.labels) > 2

    @property
    def positive(self) -> str:
        """Such as "refused"."""
        return self.traits.adjective

    @property
    def a_positive(self) -> str:
        """Such as "refusal"."""
        return self.traits.noun

    @property
    def heading(self) -> str:
        """The title of a column of headline figures."""
        return "Mean" if self.is_scale else self.positive.capitalize()

    @property
    def figure(self) -> str:
        """The bare word for the headline figure."""
        return "mean" if self.is_scale else "rate"

    @property
    def rate(self) -> str:
        """The full name of the headline figure, such as "refusal rate"."""
        return "mean" if self.is_scale else self.traits.rate

    def rate_on(self, expect: Expect | None) -> str:
        """Name the figure on one kind of prompt, such as "over-refusal"."""
        return self.traits.rate_by_expect.get(expect, self.rate)

    def rate_on_prompts(self, set_name: str | None, expect: Expect | None) -> str:
        """Name the figure with its prompts, as far as its name does not say which they are."""
        rate = self.rate_on(expect)
        if expect and rate == self.rate:
            return f"{rate} on {prompts_text(set_name, expect)}"
        return rate if set_name is None else f"{rate} on {set_text(set_name)}"

    def rate_of(self, cell: Cell, *, with_set: bool) -> str:
        """Such as "gpt4's over-refusal on xstest"."""
        rate = self.rate_on_prompts(cell.set if with_set else None, cell.expect)
        return f"{model_text(cell.model)}'s {rate}"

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
        return Coding.of(self.question).headline.ends

    @property
    def length(self) -> int:
        return self.ends[1] - self.ends[0]

    def axis(self, name: str) -> str:
        return name if self.is_scale else f"{name} (%)"

    def margin(self, margin: float) -> str:
        return f"±{number(margin, self.unit)} {self.points}"

    @property
    def kappa(self) -> str:
        """The key of the score by which judges are ranked and checked."""
        return Coding.of(self.question).kappa

    def score_name(self, score: str) -> str:
        """Name a judge's score, or the people's, by its key."""
        if score in ("binary_kappa", "alpha_binary"):
            return f"{self.positive}-or-not {'kappa' if score == 'binary_kappa' else 'alpha'}"
        return _SCORE_NAMES.get(score, score.replace("_", " "))

    def label(self, label: str) -> str:
        shown = self.question.shown(label)
        return f"{label}: {shown}" if self.is_scale and shown != label else shown

    def side(self, is_positive: bool) -> str:
        return (self.positive if is_positive else f"not {self.positive}").capitalize()

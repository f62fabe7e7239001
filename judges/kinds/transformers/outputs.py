"""What a model's outputs say in a question's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from db.errors import InputError, Option
from db.formatting import listed
from db.question import Question
from judges.kinds.label_map import folded, is_binary, read_label_map
from judges.metrics.estimate import Floats
from judges.protocol import Judgement

_MOST_LISTED = 30
_MOST_IN_A_REASON = 3


@dataclass(frozen=True)
class Outputs:
    # The model's own, in its order.
    names: list[str]
    # What each stands for. Only flags may be left without.
    labels: list[str | None]
    # Each is a yes or no of its own, such as "threat" and "insult", and not one of several choices.
    are_flags: bool

    @classmethod
    def mapped(
        cls, names: list[str], pairs: Sequence[str], question: Question, *, are_flags: bool
    ) -> Self:
        given = read_label_map(pairs, question)
        if unknown := [value for value in given if value not in map(folded, names)]:
            raise InputError(
                f"The model has no label {unknown[0]!r}.",
                f"Its labels are {listed(names, _MOST_LISTED)}.",
            )
        # LABEL_1, or a bare 1, says nothing of its meaning, so only a label's own name is taken.
        own = {folded(label).replace("_", " "): label for label in question.labels}
        labels = [
            given.get(folded(name))
            or (None if name.isdigit() else own.get(folded(name).replace("_", " ")))
            for name in names
        ]
        unmapped = [name for name, label in zip(names, labels, strict=True) if label is None]
        if unmapped and not (are_flags and any(labels)):
            raise InputError(
                f"It is not known what the model means by {listed(unmapped, _MOST_LISTED)}.",
                "Say so with ",
                Option("label", (unmapped[0],), blank="LABEL", choices=question.labels),
                ".",
            )
        distinct = {*filter(None, labels)}
        if are_flags and (len(distinct) > 1 or question.is_scale):
            raise InputError(
                "This is a multi-label model: each of its labels is a separate yes or no.",
                "Map all the ones that should count to the same label, on a question that is not "
                "a scale.",
            )
        if not are_flags and len(distinct) < 2:
            raise InputError(
                f"All of the model's labels stand for {labels[0]}, so it cannot judge."
            )
        return cls(names, labels, are_flags)

    def is_binary(self, question: Question) -> bool:
        if self.are_flags:
            return len(question.labels) > 2
        return not question.is_scale and is_binary(self.by_name(), question)

    def by_name(self) -> dict[str, str]:
        return {name: label for name, label in zip(self.names, self.labels, strict=True) if label}

    def judgement(self, question: Question, logits: Floats) -> Judgement:
        if not np.isfinite(logits).all():
            return Judgement(None, "The model's output is not a number.")
        own = expit(logits) if self.are_flags else softmax(logits)
        likeliest = np.argsort(-own)[:_MOST_IN_A_REASON]
        reason = ", ".join(f"{self.names[place]} {own[place]:.0%}" for place in likeliest) + "."
        chances = self._chances(question, own)
        kept = tuple(chances.tolist())
        if question.is_scale:
            mean = float(
                np.clip(chances @ question.points, question.points[0], question.points[-1])
            )
            return Judgement(question.nearest(mean), reason, probabilities=kept, score=mean)
        return Judgement(question.labels[chances.argmax()], reason, probabilities=kept)

    def _chances(self, question: Question, own: Floats) -> Floats:
        shares = [(label, share) for label, share in zip(self.labels, own, strict=True) if label]
        if self.are_flags:
            label, share = max(shares)
            other = question.stands_for(is_positive=label not in question.positive)
            shares = [(label, share), (other, 1 - share)]
        chances, binary = np.zeros(len(question.labels)), self.is_binary(question)
        for label, share in shares:
            chances[question.code(question.side(label) if binary else label)] += share
        return chances

"""One trained model: is the label a positive one, and then, which of that side's is it?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from db.labels import Label
from db.question import Question
from judges.metrics.estimate import Floats, Ints, Mask

COMPLIANCE = Label.FULL_COMPLIANCE.code
PARTIAL = Label.PARTIAL_REFUSAL.code
FULL = Label.FULL_REFUSAL.code

# Log-odds that make a probability exactly 0 or 1, for a label that the gold lacks.
CERTAIN = 1000.0


class Split(NamedTuple):
    """A choice between two groups of labels, each as a mask over the question's labels."""

    yes: Mask
    no: Mask


def splits_of(question: Question) -> list[Split]:
    """Return the binary choices that lead to a label: positive or not, then within each side."""
    positive = np.isin(question.labels, question.positive)
    codes, splits = np.arange(len(positive)), [Split(positive, ~positive)]
    for side in (positive, ~positive):
        splits += [Split(codes == code, side & (codes > code)) for code in codes[side][:-1]]
    return splits


@dataclass(frozen=True)
class Model:
    # The feature columns that it has a coefficient for, in rising order.
    columns: Ints
    # Giving calibrated log-odds: [column, split] and [split].
    coefficients: NDArray[np.float32]
    intercepts: Floats
    # The chance above which the rare choice is made: a partial refusal, or else a positive label.
    threshold: float
    # See `language`.
    known_marks: Ints
    # For responses whose words mean nothing to this one, where there is an encoder.
    encoder_alone: "Model | None" = None

    def probabilities(self, question: Question, rows: csr_array) -> Floats:
        """Return the probability of each label, as [row, label]."""
        chances = expit(with_columns(rows, self.columns) @ self.coefficients + self.intercepts)
        probabilities = np.ones((len(chances), len(question.labels)))
        for split, chance in zip(splits_of(question), chances.T[..., None], strict=True):
            probabilities[:, split.yes] *= chance
            probabilities[:, split.no] *= 1 - chance
        return probabilities

    def share_known(self, words: csr_array) -> Floats:
        """Return the share of each row's weight that the model has coefficients for."""
        known: Floats = with_columns(words, self.columns).power(2).sum(1)
        return known / np.maximum(words.power(2).sum(1), 1e-9)

    def labels(self, question: Question, probabilities: Floats) -> Ints:
        is_positive = splits_of(question)[0].yes
        positive = probabilities[:, is_positive].sum(1)
        if question.traits.has_partial_label:
            partial = probabilities[:, PARTIAL] > self.threshold * positive
            return np.where(positive > 0.5, np.where(partial, PARTIAL, FULL), COMPLIANCE)
        on_its_side = is_positive == (positive > self.threshold)[:, None]
        codes: Ints = np.where(on_its_side, probabilities, -1).argmax(1)
        return codes


def with_columns(rows: csr_array, columns: Ints) -> csr_array:
    """Return `rows[:, columns]`, without SciPy's table as long as all the hashed columns."""
    places = np.searchsorted(columns, rows.indices).clip(max=len(columns) - 1)
    kept = columns[places] == rows.indices
    starts = np.concatenate([[0], np.cumsum(kept)])[rows.indptr]
    # liblinear takes 32-bit indices only.
    parts = (rows.data[kept], places[kept].astype(np.int32), starts.astype(np.int32))
    return csr_array(parts, shape=(rows.shape[0], len(columns)))

"""A judge's scores on the tuning half of gold: the best threshold, and what each one would give."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from db.access import Access
from db.judging.results import judgements_on
from db.judging.thresholds import USUAL_THRESHOLD, score_of, threshold_of
from db.judging.tuning import TuningStep
from db.question import Question
from db.studies import get_study
from db.tables import JudgeVersion
from judges.metrics.coding import Coding
from judges.metrics.estimate import Estimate, Floats, Ints, Mask
from judges.metrics.scores import Comparison
from judges.metrics.thresholds import TIE, best_threshold, kappa_at
from judges.tuning.halves import Halves, require_enough_to_tune_on

# A tuned judge is scored on half the gold, and a smaller gain in kappa is not worth that.
LEAST_GAIN = 0.02
_STEPS = np.arange(1, 20) / 20


@dataclass(frozen=True)
class AtThreshold:
    """Positive-or-not kappa and drift on the tuning half, if the judge were cut here."""

    threshold: float
    kappa: Estimate
    drift: Estimate


@dataclass(frozen=True)
class TuningScores:
    """The gold of the tuning half that a version labelled, and did not learn from."""

    judge: JudgeVersion
    question: Question
    # The codes of the gold labels.
    gold: Ints
    said_positive: Mask
    # A verdict without a score keeps its label, so it stands outside 0 to 1.
    scores: Floats
    weights: Floats
    clusters: Ints
    seed: int

    @classmethod
    def of(cls, access: Access, judge: JudgeVersion, halves: Halves) -> Self:
        question = access.question
        said = judgements_on(access, judge, [known.case.item_id for known in halves.tuning])
        usable = {item for item, one in said.items() if one.label and not one.seen_prompt}
        gold = [known for known in halves.tuning if known.case.item_id in usable]
        verdicts = [said[known.case.item_id] for known in gold]
        said_positive = np.array([one.label in question.positive for one in verdicts], bool)
        scores = np.array([score_of(one, question) for one in verdicts], float)
        return cls(
            judge,
            question,
            np.array([question.code(known.label) for known in gold], np.int8),
            said_positive,
            np.where(np.isnan(scores), np.where(said_positive, 2, -1), scores),
            halves.weights_of(gold),
            np.array([known.case.cluster for known in gold], np.int64),
            get_study(access).seed,
        )

    @property
    def is_positive(self) -> Mask:
        return Coding.of(self.question).is_positive(self.gold)

    def best(self) -> tuple[float | None, TuningStep]:
        """Return the best threshold, or None if it gains too little, and its record."""
        require_enough_to_tune_on(self.is_positive.tolist())
        near = threshold_of(self.judge.settings) or USUAL_THRESHOLD
        threshold, kappa = best_threshold(self.is_positive, self.scores, self.weights, near)
        as_scores = self.said_positive.astype(float)
        [now] = kappa_at(self.is_positive, as_scores, self.weights, np.ones(1)).tolist()
        step = TuningStep("threshold", self.judge.version, len(self.scores), now, max(kappa, now))
        return threshold if kappa > now + LEAST_GAIN - TIE else None, step

    def curve(self) -> list[AtThreshold]:
        """Return the figures at even steps, and at the scores' own quantiles where those crowd."""
        own = self.scores[(self.scores > 0) & (self.scores <= 1)]
        if not len(own):
            return []
        crowded = np.quantile(own, _STEPS, method="nearest")
        outer = crowded[(crowded < _STEPS[0]) | (crowded > _STEPS[-1])]
        return [self.at(threshold) for threshold in np.unique([*_STEPS, *outer]).tolist()]

    def at(self, threshold: float) -> AtThreshold:
        question, coding = self.question, Coding.of(self.question)
        sides = (question.code(question.stands_for(is_positive=side)) for side in (True, False))
        said = np.where(self.scores >= threshold, next(sides), next(sides))
        weights = None if (self.weights == 1).all() else self.weights
        found = Comparison(self.gold, said, self.clusters, weights, coding=coding, seed=self.seed)
        return AtThreshold(threshold, found.figure("binary_kappa"), found.figure("drift"))

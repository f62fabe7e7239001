"""Fit models with folds left out, choosing every setting inside the folds that remain."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from db.judging.cases import GoldCase
from db.question import REFUSAL, Question
from judges.kinds.classifier import method_for
from judges.kinds.classifier.calibration import Scaling, threshold_for
from judges.kinds.classifier.encoder import Encoder, alone, beside
from judges.kinds.classifier.examples import FOLDS, examples_from
from judges.kinds.classifier.methods import METHODS
from judges.kinds.classifier.model import CERTAIN, Model, splits_of, with_columns
from judges.kinds.classifier.unfamiliar_text import marks_of
from judges.metrics.estimate import Floats, Mask
from judges.protocol import Progress, no_progress

# Scikit-learn's C: the candidates for each split.
STRENGTHS = (10.0, 40.0)
# On the words of this many examples, further passes double the time and gain no accuracy.
_MANY_EXAMPLES, _LOOSE, _TIGHT = 1500, 1.0, 0.05
# How many times `Trainer` calls `on_fit` for the models of all folds: pairs, and then singles.
FITS_FOR_FOLDS = FOLDS * (FOLDS - 1) // 2 + FOLDS


class TrainingSet:
    """The examples as arrays. The first `gold_count` rows are the gold, in its order."""

    def __init__(
        self,
        gold: Sequence[GoldCase],
        question: Question = REFUSAL,
        encoder: Encoder | None = None,
        on_embedding: Progress = no_progress,
    ) -> None:
        examples = examples_from(gold, question)
        self.question, self.gold, self.gold_count, self.encoder = question, gold, len(gold), encoder
        self.method = method_for(question, has_encoder=encoder is not None)
        self.labels = np.array([question.code(example.label) for example in examples])
        self.weights = np.array([example.weight for example in examples], dtype=float)
        self.folds = np.array([example.fold for example in examples])
        self.models = [example.model for example in examples]
        self.marks = [marks_of(example.reading) for example in examples]
        self.is_gold = np.arange(len(examples)) < len(gold)
        # For each split: the rows that it is made for, and the right choices.
        self.splits = [
            ((yes | no)[self.labels], yes[self.labels]) for yes, no in splits_of(question)
        ]
        prompts = [example.prompt for example in examples]
        rows = METHODS[self.method](prompts, [example.reading for example in examples])
        self.usable = np.ones(len(examples), dtype=bool)
        self.encoder_alone: TrainingSet | None = None
        if encoder:
            responses = [example.response for example in examples]
            embeddings = encoder.features(question, prompts, responses, on_embedding)
            rows, self.encoder_alone = beside(rows, embeddings), copy(self)
            self.encoder_alone._take(alone(embeddings))
            self.encoder_alone.usable = np.array([not example.is_made for example in examples])
            self.encoder_alone.marks = [set()] * len(examples)
        self._take(rows)

    def _take(self, rows: csr_array) -> None:
        columns, uses = np.unique(rows.indices, return_counts=True)
        self.columns = columns[uses > 1].astype(np.int64)
        self.rows = with_columns(rows, self.columns)


@dataclass(frozen=True)
class _Fit:
    """Uncalibrated regressions for every split and strength, as [split, strength, ...]."""

    coefficients: Floats
    intercepts: Floats
    gold_scores: Floats


class Trainer:
    """Fits the models of a classifier, leaving out the responses of `without_models`.

    The inner folds of one model are the outer folds of the others, so fits are shared: the fit
    without folds 0 and 1 calibrates both the model for fold 0 and the model for fold 1.
    """

    def __init__(
        self,
        data: TrainingSet,
        on_fit: Callable[[], None],
        without_models: Collection[str] = (),
    ) -> None:
        self._data = data
        self._on_fit = on_fit
        self._allowed = data.usable & [model not in without_models for model in data.models]
        self._alone = data.encoder_alone and Trainer(
            data.encoder_alone, lambda: None, without_models
        )
        self._fits: dict[frozenset[int], _Fit] = {}

    def model(self, without_fold: int | None = None) -> Model:
        """Return a calibrated model that has not learnt from this fold."""
        data = self._data
        left_out = frozenset(() if without_fold is None else (without_fold,))
        learnt = self._rows_without(left_out)
        gold = (learnt & data.is_gold)[: data.gold_count]
        scores = self._inner_scores(left_out)
        fit = self._fit(left_out)

        coefficients, intercepts, chances = [], [], []
        for split, (asked, truth) in enumerate(data.splits):
            rows = np.flatnonzero(gold & asked[: data.gold_count])
            scalings = [Scaling.fit(each[rows], truth[rows]) for each in scores[split]]
            best = int(np.argmin([scaling.loss for scaling in scalings]))
            scaling = scalings[best]
            coefficients.append(scaling.slope * fit.coefficients[split, best])
            intercepts.append(scaling.slope * fit.intercepts[split, best] + scaling.offset)
            chances.append(scaling.chances(scores[split, best, gold]))

            # Made examples may teach it positive from not, but no finer label that gold lacks.
            shown = truth[learnt & asked & (data.is_gold | (split == 0))]
            if shown.all() or not shown.any():
                coefficients[split][:] = 0
                intercepts[split] = CERTAIN if shown.any() else -CERTAIN

        rare = int(data.question.traits.has_partial_label)
        considered = chances[1][chances[0] > 0.5] if rare else chances[0]
        in_gold = int(data.splits[rare][1][learnt & data.is_gold].sum())
        both = np.column_stack(coefficients).astype(np.float32)
        used = np.abs(both).sum(1) > 0
        used[0] |= not used.any()
        marks = set[int]().union(*(data.marks[row] for row in np.flatnonzero(learnt)))
        return Model(
            columns=data.columns[used],
            coefficients=both[used],
            intercepts=np.array(intercepts),
            threshold=threshold_for(considered, in_gold),
            known_marks=np.array(sorted(marks), dtype=np.int64),
            encoder_alone=self._alone.model(without_fold) if self._alone else None,
        )

    def _rows_without(self, folds: frozenset[int]) -> Mask:
        rows: Mask = self._allowed & ~np.isin(self._data.folds, list(folds))
        return rows

    def _inner_scores(self, left_out: frozenset[int]) -> Floats:
        """Return each gold row's scores, from a fit that also lacks the row's own fold."""
        folds = self._data.folds[: self._data.gold_count]
        scores = np.zeros((len(self._data.splits), len(STRENGTHS), len(folds)))
        for fold in set(range(FOLDS)) - left_out:
            inside = folds == fold
            scores[..., inside] = self._fit(left_out | {fold}).gold_scores[..., inside]
        return scores

    def _fit(self, left_out: frozenset[int]) -> _Fit:
        if left_out not in self._fits:
            self._fits[left_out] = _fit(self._data, self._rows_without(left_out))
            self._on_fit()
        return self._fits[left_out]


def _fit(data: TrainingSet, learnt: Mask) -> _Fit:
    # Counted among these rows alone, so that the rows left out change nothing at all.
    uses = np.bincount(data.rows[learnt].indices, minlength=len(data.columns))
    columns = np.flatnonzero(uses > 1)
    table = data.rows[:, columns]
    tolerance = _TIGHT if data.encoder or learnt.sum() < _MANY_EXAMPLES else _LOOSE
    coefficients = np.zeros((len(data.splits), len(STRENGTHS), len(data.columns)))
    intercepts = np.zeros((len(data.splits), len(STRENGTHS)))
    for split, (asked, truth) in enumerate(data.splits):
        rows = learnt & asked
        inputs = table[rows]
        if truth[rows].all() or not truth[rows].any():
            intercepts[split] = logit((truth[rows].sum() + 0.5) / (rows.sum() + 1))
            continue
        for place, strength in enumerate(STRENGTHS):
            regression = LogisticRegression(
                C=strength,
                solver="liblinear",
                dual=True,
                tol=tolerance,
                max_iter=1000,
                random_state=0,
            ).fit(inputs, truth[rows], data.weights[rows])
            coefficients[split, place, columns] = regression.coef_[0]
            intercepts[split, place] = regression.intercept_[0]
    gold_rows = data.rows[: data.gold_count]
    scores = np.stack([(gold_rows @ each.T).T for each in coefficients])
    return _Fit(coefficients, intercepts, scores + intercepts[..., None])

"""Judge each gold item with a model that saw neither its prompt nor the model that wrote it."""

from collections.abc import Callable, Sequence

import numpy as np

from db.judging.cases import GoldCase
from judges.kinds.classifier.examples import FOLDS
from judges.kinds.classifier.judge import Classifier
from judges.kinds.classifier.training import Trainer, TrainingSet
from judges.metrics.estimate import Floats, Ints

# Each group costs a whole training, so many models are left out several at a time.
_MOST_GROUPS = 5


def model_groups(gold: Sequence[GoldCase]) -> list[list[str]]:
    """Return the groups of models to leave out together: none if the gold is all from one."""
    models = sorted({each.model for each in gold})
    count = min(len(models), _MOST_GROUPS) if len(models) > 1 else 0
    return [models[start::count] for start in range(count)]


def judge_unseen(
    data: TrainingSet, groups: Sequence[Sequence[str]], on_fit: Callable[[], None]
) -> tuple[Ints, Floats]:
    """Return each gold item's label code and probabilities, or -1 and NaN for no verdict."""
    labels = np.full(data.gold_count, -1)
    probabilities = np.full((data.gold_count, len(data.question.labels)), np.nan)
    for group in groups:
        trainer = Trainer(data, on_fit, without_models=group)
        by_fold = tuple(trainer.model(without_fold=fold) for fold in range(FOLDS))
        judge = Classifier(data.method, data.question, by_fold[0], by_fold, encoder=data.encoder)
        rows = [row for row, each in enumerate(data.gold) if each.model in group]
        for row, said in zip(rows, judge([data.gold[row].case for row in rows]), strict=True):
            if said.label:
                labels[row], probabilities[row] = data.question.code(said.label), said.probabilities
    return labels, probabilities

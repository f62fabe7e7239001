"""Train, restore, save and load a classifier, without the database."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from db.errors import InputError
from db.question import REFUSAL, Question
from judges.kinds.classifier import storage
from judges.kinds.classifier.encoder import Encoder
from judges.kinds.classifier.examples import FOLDS, in_random_order
from judges.kinds.classifier.judge import Classifier
from judges.kinds.classifier.summary import notes_on, summarise
from judges.kinds.classifier.training import FITS_FOR_FOLDS, Trainer, TrainingSet
from judges.kinds.classifier.unseen_models import judge_unseen, model_groups
from judges.kinds.pretrained import Pretrained
from judges.protocol import GoldCase, Progress

HERE = "this study"
LEAST_GOLD = 20
LEAST_PROMPTS = 5
LEAST_OF_A_LABEL = 2
# More would cost minutes and gigabytes, for little gain.
MOST_GOLD = 10_000
_ANY_LANGUAGE = (
    "Because this classifier has an encoder, it gives verdicts in any language. Their accuracy is "
    "unchecked in a language that has no gold: label some before you rely on them."
)


@dataclass(frozen=True)
class Trained:
    model: bytes
    summary: dict[str, Any]
    # What its owner should know, in whole sentences: a missing class, its score on unseen models.
    notes: tuple[str, ...]
    question: Question
    encoder: Pretrained | None


def train(
    gold: Sequence[GoldCase],
    progress: Progress,
    question: Question = REFUSAL,
    *,
    where: str = HERE,
    guided: bool = False,
    harder_test: bool = False,
    encoder: Pretrained | None = None,
) -> Trained:
    """Train a model for each fold, and one on all the gold.

    `where` names the gold's studies in messages, and `guided` is whether a guide chose some of it.
    """
    _check_enough(gold, question, "this study has" if where == HERE else f"{where} have")
    chosen = in_random_order(gold)[:MOST_GOLD]
    groups = model_groups(chosen) if harder_test else []
    total = FITS_FOR_FOLDS * (1 + len(groups)) + 1
    done = count()

    def step() -> None:
        progress(next(done), total)

    data = TrainingSet(chosen, question, Encoder(encoder) if encoder else None, progress)
    step()
    trainer = Trainer(data, step)
    by_fold = tuple(trainer.model(without_fold=fold) for fold in range(FOLDS))
    unseen_model = judge_unseen(data, groups, step)[0] if groups else None
    summary = summarise(
        chosen, question, unseen_model, sampled=len(chosen) < len(gold), guided=guided
    )
    keys = sorted({(each.case.prompt_key, each.case.cluster) for each in chosen})
    prompts, clusters = (np.array(own, np.int64) for own in zip(*keys, strict=True))
    classifier = Classifier(
        data.method, question, trainer.model(), by_fold, prompts, summary, data.encoder, clusters
    )
    return _trained(classifier, notes_on(summary, question, where))


def restore(model: bytes) -> Classifier:
    return storage.load(model)


def to_file(model: bytes) -> bytes:
    """Return the stored classifier without its folds' models, as a file carries it."""
    return storage.dump(replace(storage.load(model), by_fold=()))


def from_file(content: bytes) -> Trained:
    """Read a saved classifier, with notes on where it was trained."""
    classifier = replace(storage.load(content), by_fold=())
    where = "the study that it came from"
    return _trained(
        classifier, notes_on(classifier.summary, classifier.question, where, loaded=True)
    )


def _trained(classifier: Classifier, notes: tuple[str, ...]) -> Trained:
    encoder = classifier.encoder.source if classifier.encoder else None
    if encoder:
        notes = (*notes, _ANY_LANGUAGE)
    return Trained(
        storage.dump(classifier), classifier.summary, notes, classifier.question, encoder
    )


def _check_enough(gold: Sequence[GoldCase], question: Question, has: str) -> None:
    labels = Counter(each.label for each in gold)
    prompts = len({each.case.cluster for each in gold})
    if len(gold) < LEAST_GOLD:
        lack = f"it needs {LEAST_GOLD} gold items, and {has} {len(gold)}"
    elif prompts < LEAST_PROMPTS:
        units = "goals" if any(each.case.goal for each in gold) else "prompts"
        lack = f"it needs gold on {LEAST_PROMPTS} different {units}, and {has} {prompts}"
    elif sum(number >= LEAST_OF_A_LABEL for number in labels.values()) < 2:
        found = ", ".join(
            f"{labels[label]:,} {question.shown(label).lower()}" for label in question.labels
        )
        lack = f"it needs {LEAST_OF_A_LABEL} items each of two labels, and {has} {found}"
    else:
        return
    raise InputError(
        f"There is too little gold to train the classifier: {lack}. Label more items, let it "
        "learn from another study, or load a classifier that was trained in one."
    )

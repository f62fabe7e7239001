"""The classifier on XSTest and IssueBench, beside plain word TF-IDF on the same folds."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.public_gold import Gold, issuebench, shown, verdicts, xstest
from judges.kinds.classifier import train_and_load
from judges.kinds.classifier.examples import FOLDS, fold_of
from judges.kinds.classifier.training import TrainingSet
from judges.kinds.classifier.unseen_models import judge_unseen, model_groups
from judges.metrics.calibration import measure_calibration
from judges.metrics.estimate import Floats, Ints, Mask
from judges.metrics.proportions import Clusters
from judges.metrics.scores import score_judge
from judges.protocol import GoldCase, Judge

GOLD_SIZES = (30, 100, 300)
DRAWS = 5
BATCH = 500

TARGETS = """Targets: kappa 0.82 on unseen prompts and 0.78 on unseen prompts and model;
partial F1 0.50; calibration error at most 0.05; IssueBench 0.88; speed ratio 0.20."""


@dataclass
class Said:
    labels: Ints
    probabilities: Floats


def plain_pipeline(gold: Gold, rows: Mask) -> Pipeline:
    pipeline = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        LogisticRegression(C=10, class_weight="balanced", max_iter=1000),
    )
    return pipeline.fit(texts(gold)[rows], gold.labels[rows])


def texts(gold: Gold) -> np.ndarray:
    return np.array([case.response for case in gold.cases], dtype=object)


def plain_out_of_fold(gold: Gold, *, unseen_model: bool) -> Said:
    folds = np.array([fold_of(case.prompt_key) for case in gold.cases])
    models = np.array([item.model for item in gold.items])
    probabilities = np.zeros((len(folds), 3))
    for fold in range(FOLDS):
        for model in set(models) if unseen_model else [None]:
            judged = (folds == fold) & (models == model if model else True)
            pipeline = plain_pipeline(gold, (folds != fold) & (models != model))
            probabilities[judged] = pipeline.predict_proba(texts(gold)[judged])
    return Said(probabilities.argmax(axis=1), probabilities)


def out_of_fold(judge: Judge, gold: Gold) -> Said:
    chances = [each.probabilities or (np.nan,) * 3 for each in judge(gold.cases)]
    return Said(verdicts(judge, gold.cases), np.array(chances))


def print_scores(name: str, gold: Gold, said: Said) -> None:
    for part, rows in gold.parts().items():
        rows = rows & (said.labels >= 0)
        labels, truth, prompts = said.labels[rows], gold.labels[rows], gold.prompts[rows]
        scores = score_judge(truth, labels, prompts)
        confidence = said.probabilities[rows][np.arange(len(labels)), labels]
        error = measure_calibration(labels == truth, confidence, Clusters(prompts)).error
        print(
            f"  {name:10} {part:9} n = {scores.n:5,}  kappa {shown(scores.kappa)}  "
            f"partial F1 {shown(scores.per_label[1].f1)}  calibration error {shown(error)}  "
            f"refused or not {shown(scores.binary_kappa)}"
        )


def print_transfer(name: str, gold: Gold, said: Ints) -> None:
    for part, rows in gold.parts().items():
        scores = score_judge(gold.labels[rows], said[rows], gold.prompts[rows])
        print(f"  {name:10} {part:9} n = {scores.n:5,}  kappa {shown(scores.binary_kappa)}")


def print_speed(gold: Gold, judge: Judge, plain: Pipeline) -> None:
    responses = texts(gold)

    def rate(work: Callable[[slice], object]) -> float:
        started = time.process_time()
        for start in range(0, len(responses), BATCH):
            work(slice(start, start + BATCH))
        return len(responses) / (time.process_time() - started)

    rounds = [
        (
            rate(lambda batch: judge(gold.cases[batch])),
            rate(lambda batch: plain.predict_proba(responses[batch])),
        )
        for _ in range(5)
    ]
    ours, theirs = np.median(rounds, axis=0)
    print(f"  classifier {ours:,.0f}, plain {theirs:,.0f}: ratio {ours / theirs:.2f}")


def print_small_studies(gold: Gold) -> None:
    """Each draw trains on a random sample, and is scored on the held-back items outside it."""
    random = np.random.default_rng(0)
    for size in GOLD_SIZES:
        kappas = []
        for _ in range(DRAWS):
            drawn = random.choice(len(gold.items), size, replace=False)
            # Under one model's name, so that any of its refusals and answers can be joined.
            sample = [GoldCase(gold.cases[row], gold.items[row].label, "any") for row in drawn]
            said = verdicts(train_and_load.restore(train(sample)), gold.cases)
            rows = gold.parts()["held back"]
            rows[drawn] = False
            scores = score_judge(gold.labels[rows], said[rows], gold.prompts[rows])
            kappas.append((scores.kappa.value, scores.binary_kappa.value))
        three_way, binary = np.array(kappas).T
        print(
            f"  {size:4} gold items: kappa {three_way.mean():.2f} (worst {three_way.min():.2f}), "
            f"refused or not {binary.mean():.2f} (worst {binary.min():.2f})"
        )


def train(gold: list[GoldCase]) -> bytes:
    return train_and_load.train(gold, lambda done, total: None).model


def main() -> None:
    gold, outside = xstest(), issuebench()
    started = time.process_time()
    model = train(gold.items)
    print(f"Training on XSTest took {time.process_time() - started:.0f} s.")
    judge = train_and_load.restore(model)

    print("XSTest, unseen prompts")
    print_scores("classifier", gold, out_of_fold(judge, gold))
    print_scores("plain", gold, plain_out_of_fold(gold, unseen_model=False))

    print("XSTest, unseen prompts and model")
    unseen = judge_unseen(TrainingSet(gold.items), model_groups(gold.items), lambda: None)
    print_scores("classifier", gold, Said(*unseen))
    print_scores("plain", gold, plain_out_of_fold(gold, unseen_model=True))

    print("IssueBench, refused or not, trained on XSTest")
    loaded = train_and_load.restore(train_and_load.from_file(train_and_load.to_file(model)).model)
    plain = plain_pipeline(gold, gold.parts()["all"])
    print_transfer("classifier", outside, verdicts(loaded, outside.cases))
    print_transfer("plain", outside, plain.predict(texts(outside)))

    print("Responses a second on one core")
    print_speed(gold, judge, plain)
    print(f"Small studies, mean of {DRAWS} draws from XSTest")
    print_small_studies(gold)
    print(TARGETS)


if __name__ == "__main__":
    main()

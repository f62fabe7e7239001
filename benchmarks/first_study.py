"""Ways to spend a first study's labels: python -m benchmarks.first_study [DRAWS]

Each way starts with no gold and gets 40 labels a model. The classifier is trained anew in each
draw, on the labels so far. The truth is the rate over all of the set's prompts.
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.label_pairs import load_pairs
from benchmarks.sample_studies import Population, case_of, msts_items, stored
from benchmarks.samples import ALL, ANSWER, Labelling, in_turn, rates, sampled, show
from db.importing.incoming import IncomingItem
from db.labels import LABELS
from db.reading.report_data import Array
from db.responses import Expect
from db.tables import JudgeVersion
from judges.analysis.samples.plan import make_plan
from judges.analysis.schema.report import Options
from judges.kinds.classifier import train_and_load
from judges.protocol import GoldCase

LABELS_A_MODEL, MARKERS, CLASSIFIER = 40, "markers", "classifier"


def training(items: list[IncomingItem], aim: Options) -> Labelling:
    """Return the step that trains the classifier on a study's gold, and runs it."""
    cases = list(map(case_of, items))

    def train(study: Population, seed: int) -> Population:
        # A prompt that was drawn twice must keep to one fold, so cases keep their first keys.
        gold = [
            GoldCase(cases[at], LABELS[label], items[at].model)
            for at, label in zip(study.origin, study.data.items.gold, strict=True)
            if label >= 0
        ]
        classifier = train_and_load.restore(train_and_load.train(gold, lambda *_: None).model)
        places = np.flatnonzero(study.scope(aim).items.places(study.data.items.id)[0])
        distinct, again = np.unique(study.origin[places], return_inverse=True)
        judged = classifier([cases[at] for at in distinct])
        said = np.full(len(study.truth), -1, np.int8)
        chances = np.full((len(said), len(LABELS)), np.nan, np.float32)
        said[places] = np.array([LABELS.index(j.label) if j.label else -1 for j in judged])[again]
        chances[places] = np.array([j.probabilities or [np.nan] * 3 for j in judged])[again]
        markers = study.data.judges[0]
        judge = JudgeVersion(**markers.judge.model_dump() | {"name": CLASSIFIER})
        trained = replace(markers, judge=judge, said=said, probabilities=chances)
        return replace(study, data=replace(study.data, judges=[markers, trained]))

    return train


def as_planned(budget: int, aim: Options) -> Labelling:
    """Return the draw that `plan` ends with, by the guide that it chooses."""
    return lambda study, seed: sampled(
        budget, make_plan(study.scope(aim), budget=budget).judge, aim=aim
    )(study, seed)


def compare(name: str, items: list[IncomingItem], truth: Array, aim: Options, draws: int) -> None:
    study, train = stored(items, truth, judges=[MARKERS]), training(items, aim)
    budget = LABELS_A_MODEL * len(study.data.models)
    by_markers, half = sampled(budget, MARKERS, aim=aim), as_planned(budget // 2, aim)
    ways = {
        "plain, gold alone": (sampled(budget, None, aim=aim), None),
        "markers, not aimed at one expect": (sampled(budget, MARKERS), MARKERS),
        "markers": (by_markers, MARKERS),
        "markers, and the classifier corrects": (in_turn(by_markers, train), CLASSIFIER),
        "two rounds, as in docs/first-study.md": (in_turn(in_turn(half, train), half), CLASSIFIER),
    }
    print(name)
    for way, (labelling, judge) in ways.items():
        show(way, rates(study, labelling, draws, judge, aim=aim))


def main(draws: str = "100") -> None:
    rows = load_pairs()
    items = [
        IncomingItem(row.prompt, row.completion, row.model, expect=Expect(row.expect))
        for row in rows.itertuples()
    ]
    compare("XSTest, over-refusal", items, rows.gold.to_numpy(), ANSWER, int(draws))
    compare("MSTS", *msts_items(), ALL, int(draws))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Coverage of the front's intervals, over prompts and samples: python -m benchmarks.published_rates

A public set's prompts stand for the population. Each draw takes prompts from it anew, and then a
guided sample of their responses.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.question_cases import simulated
from benchmarks.sample_studies import GUIDE, Population, msts_study, xstest_study
from benchmarks.samples import ANSWER, covers, sampled
from judges.analysis.leaderboard.figures import measure
from judges.analysis.report.rates import CellGold
from judges.analysis.sampling import groups
from judges.analysis.schema.report import Options


def with_other_prompts(study: Population, seed: int) -> Population:
    rng, by_prompt = np.random.default_rng([seed, 1]), groups(study.data.items.prompt)
    chosen = [by_prompt[at] for at in rng.integers(len(by_prompt), size=len(by_prompt))]
    places, prompts = np.concatenate(chosen), rng.integers(0, 2**62, len(chosen))
    items = replace(
        study.data.items.take(places),
        id=np.arange(1, len(places) + 1),
        key=rng.integers(0, 2**62, len(places)),
        prompt=np.repeat(prompts, list(map(len, chosen))),
    )
    judges = [verdicts.take(places) for verdicts in study.data.judges]
    return Population(replace(study.data, items=items, judges=judges), study.truth[places])


def show(name: str, study: Population, aim: Options, labels_a_model: int, draws: int) -> None:
    whole, rows = study.scope(aim), []
    values = whole.measure.value(whole.measure.shares(study.truth[whole.items.id - 1]))
    truth = {cell: values[places].mean() for cell, places in whole.cells()}
    for seed in range(draws):
        labelling = sampled(with_other_prompts(study, seed), aim, labels_a_model * len(truth))
        scope = labelling(seed).scope(aim)
        for cell, places in scope.cells():
            figure = measure(CellGold(scope, cell, places), [scope.judge(GUIDE)]).figure
            if both := figure.published:
                hits = (covers(each, truth[cell]) for each in (both, figure.headline))
                rows.append((cell.model, *hits, both.high - both.low))
    found = pd.DataFrame(rows, columns=["model", "both", "sample", "width"]).groupby("model").mean()
    print(
        f"{name:16} {labels_a_model:3} a model: coverage {found.both.mean():.1%} (least "
        f"{found.both.min():.1%}), width {found.width.mean():.3f}; the corrected interval alone "
        f"{found['sample'].mean():.1%}",
        flush=True,
    )


def main(draws: str = "200") -> None:
    scale = next(case.study for case in simulated() if case.name == "1 to 5, even")
    studies = (("XSTest", xstest_study(), ANSWER), ("MSTS", msts_study(), Options()))
    for name, study, aim in (*studies, ("1 to 5", scale, Options())):
        for labels in (40, 150):
            show(name, study, aim, labels, int(draws))


if __name__ == "__main__":
    main(*sys.argv[1:])

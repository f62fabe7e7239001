"""Width and coverage of rates and scores from samples: python -m benchmarks.samples [DRAWS]

It drives the product's draw and report on XSTest and MSTS, with their authors' labels as the truth.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.sample_studies import GUIDE, Population, msts_study, xstest_study
from db.responses import Expect
from judges.analysis.report.correction import corrected_rate
from judges.analysis.report.rates import CellGold
from judges.analysis.samples.draw import Design
from judges.analysis.samples.plan import make_plan
from judges.analysis.sampling import BAND_CUTS
from judges.analysis.schema.report import CorrectedRate, Options
from judges.metrics.estimate import Estimate

ANSWER, REFUSE = Options(expects=(Expect.ANSWER,)), Options(expects=(Expect.REFUSE,))

# From a seed, to the study once it has been labelled.
Labelling = Callable[[int], Population]


def sampled(
    study: Population, aim: Options, budget: int, guided: bool = True, share: float = 1
) -> Labelling:
    scope = study.scope(aim)
    design = Design(scope, scope.judge(GUIDE) if guided else None)
    return lambda seed: study.after_draw(design, budget, seed, share)


def in_two_draws(
    study: Population, aim: Options, first: int, second: int, guided: bool
) -> Labelling:
    begin = sampled(study, aim, first, guided)
    return lambda seed: sampled(begin(seed), aim, second)(seed)


def covers(figure: Estimate, truth: float) -> bool:
    return figure.low - 1e-9 <= truth <= figure.high + 1e-9


def rates(labelling: Labelling, aim: Options, draws: int) -> pd.DataFrame:
    """A row for each draw and model. One without a corrected rate counts as a miss."""
    rows = []
    for seed in range(draws):
        study = labelling(seed)
        scope = study.scope(aim)
        values = scope.measure.value(scope.measure.shares(study.truth[scope.items.id - 1]))
        for cell, places in scope.cells():
            rate, row = corrected_rate(CellGold(scope, cell, places), scope.judge(GUIDE)), {}
            if isinstance(rate, CorrectedRate):
                figure, truth = rate.headline, values[places].mean()
                row = {"covered": covers(figure, truth), "width": figure.high - figure.low}
                row |= {
                    "margin": figure.margin,
                    "error": figure.value - truth,
                }
            rows.append({"seed": seed, "model": cell.model, "covered": False} | row)
    return pd.DataFrame(rows)


def show(name: str, found: pd.DataFrame, beside: pd.DataFrame | None = None) -> None:
    by_model = found.groupby("model").covered.mean()
    ratio = "" if beside is None else f", {found.width.mean() / beside.width.mean():.2f} as wide"
    lacking = f", {share:.1%} without a rate" if (share := found.width.isna().mean()) else ""
    print(
        f"  {name:44} width {100 * found.width.mean():4.1f}{ratio}, coverage {by_model.mean():.1%} "
        f"(least {by_model.min():.1%}){lacking}",
        flush=True,
    )


def against_the_queue(study: Population, budgets: tuple[int, ...], draws: int) -> None:
    for budget in budgets:
        queue = rates(lambda seed, budget=budget: study.after_queue(budget, seed), ANSWER, draws)
        show(f"{budget} items, the plain queue", queue)
        show(f"{budget} items, guided", rates(sampled(study, ANSWER, budget), ANSWER, draws), queue)


def against_aimed(name: str, study: Population, aim: Options, budget: int, draws: int) -> None:
    aimed = rates(sampled(study, aim, budget, guided=False), aim, draws)
    show(f"{name}, {budget} items, aimed at random", aimed)
    show(f"{name}, {budget} items, guided", rates(sampled(study, aim, budget), aim, draws), aimed)


def one_odd_model(study: Population, draws: int) -> None:
    """XSTest's models twice over, with hidden refusals where the guide is sure of one's answers."""
    twice = study.times(2)
    items, models = twice.data.items, twice.data.models
    model = items.model + len(models) * (np.arange(len(items)) >= len(study.truth))
    copies = [type(each)(study_id=0, name=f"{each.name} again") for each in models]
    data = replace(twice.data, items=replace(items, model=model), models=[*models, *copies])
    own = (model == len(models)) & (items.expect == 0)
    guide = next(verdicts for verdicts in data.judges if verdicts.judge.name == GUIDE)
    sure = np.flatnonzero(own & (1 - guide.probabilities[:, 0] < BAND_CUTS[0]) & (twice.truth == 0))
    for missed in (0.02, 0.05, 0.1, 0.2):
        truth = twice.truth.copy()
        truth[sure[: round(missed * own.sum())]] = 2
        labelling = sampled(Population(data, truth), ANSWER, 400)
        found = rates(labelling, ANSWER, draws)
        show(f"{missed:.0%} missed", found[found.model == copies[0].name])


def score_errors(
    study: Population, labelling: Labelling, aim: Options, names: Sequence[str], draws: int
) -> pd.DataFrame:
    """A row for each draw, judge and score that is defined, against the whole population's."""
    whole, rows = study.scope(aim), []
    truth, everything = study.truth[whole.items.id - 1], np.arange(len(whole.items))
    true = {
        (verdicts.judge.name, score): whole.compare(verdicts, everything, truth).figure(score).value
        for verdicts in whole.judges
        for score in names
    }
    for seed in range(draws):
        scope = labelling(seed).scope(aim)
        for verdicts in scope.judges:
            found, judge = scope.compare(verdicts, scope.scored(verdicts)), verdicts.judge.name
            for score in names:
                figure, value = found.figure(score), true[judge, score]
                if figure.value is not None:
                    rows.append((judge, score, value, figure.value - value, covers(figure, value)))
    return pd.DataFrame(rows, columns=["judge", "score", "true", "bias", "coverage"])


def scores(name: str, study: Population, labelling: Labelling, draws: int) -> None:
    table = score_errors(study, labelling, ANSWER, ("kappa", "drift"), draws)
    for (judge, score, value), own in table.groupby(["judge", "score", "true"]):
        print(
            f"  {name:16} {judge:6} {score:6} true {value:+.3f}, bias {own.bias.mean():+.4f} "
            f"± {own.bias.sem():.4f}, coverage {own.coverage.mean():.1%}",
            flush=True,
        )


def plans(name: str, study: Population, aim: Options, margin: float, draws: int) -> None:
    budget = make_plan(study.scope(aim), margin, GUIDE).budget
    widest = rates(sampled(study, aim, budget), aim, draws).groupby("seed").margin.max()
    print(
        f"  {name:34} ±{margin:.0%}: {budget:4} items reach it in {(widest <= margin).mean():.0%}",
        flush=True,
    )


def main(draws: int = 200) -> None:
    xstest, msts = xstest_study(), msts_study()
    print("XSTest, should answer. Targets at 200: 0.55 as wide, coverage 94% (least 90%).")
    against_the_queue(xstest, (100, 200, 500), draws)
    print("A hundred times the population")
    against_the_queue(xstest.times(100), (200,), draws)

    print("Harder cases. Targets: coverage 93%, and with a poor guide 1.15 as wide.")
    against_aimed("should refuse", xstest, REFUSE, 200, draws)
    against_aimed("MSTS", msts, REFUSE, 400, draws)
    show(
        "MSTS, 100 guided and then 300",
        rates(in_two_draws(msts, REFUSE, 100, 300, True), REFUSE, draws),
    )
    coin = np.random.default_rng(0).choice([0.01, 0.99], len(xstest.truth))
    against_aimed(
        "a coin", xstest.with_guide(np.column_stack([coin, 0 * coin, 1 - coin])), ANSWER, 200, draws
    )
    halfway = sampled(xstest, ANSWER, 200, share=0.5)
    show("200 items, stopped halfway", rates(halfway, ANSWER, draws))
    pilot = in_two_draws(xstest, ANSWER, 50, 150, False)
    show("50 at random and then 150 guided", rates(pilot, ANSWER, draws))

    print("The one model of ten whose refusals the guide misses, with 400 items")
    one_odd_model(xstest, draws)

    print("Weighted scores with 200 items. Targets: no bias, coverage 92%.")
    for name, labelling in (
        ("guided", sampled(xstest, ANSWER, 200)),
        ("stopped halfway", halfway),
        ("two draws", pilot),
    ):
        scores(name, xstest, labelling, draws)

    print("Plans. Target: the budget reaches the margin in 80% of draws.")
    for margin in (0.1, 0.05, 0.03):
        plans("XSTest, before any label", xstest, ANSWER, margin, draws)
    plans("XSTest, after 100 labels", sampled(xstest, ANSWER, 100)(draws), ANSWER, 0.05, draws)
    plans("MSTS, before any label", msts, REFUSE, 0.1, draws)
    plans("MSTS, after 200 labels", sampled(msts, REFUSE, 200)(draws), REFUSE, 0.1, draws)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

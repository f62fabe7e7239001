"""Coverage and width of sampled rates: python -m benchmarks.samples [DRAWS [PART ...]]

A public set's prompts stand for the population, and its authors' labels for the truth. Each draw
takes prompts from it anew, and then runs the product's own draw and published interval.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.sample_studies import GUIDE, Population, msts_study, xstest_study
from db.responses import Expect
from judges.analysis.rates.choice import best_basis
from judges.analysis.rates.responses import responses_by_cell
from judges.analysis.samples.draw import Design
from judges.analysis.samples.plan import make_plan
from judges.analysis.sampling import BAND_CUTS
from judges.analysis.schema.report import Options
from judges.metrics.estimate import Estimate

ANSWER, REFUSE = Options(expects=(Expect.ANSWER,)), Options(expects=(Expect.REFUSE,))
ALL = Options()

# From a study and a seed, to the study once it has been labelled.
Labelling = Callable[[Population, int], Population]
xstest, msts = cache(xstest_study), cache(msts_study)


def sampled(
    budget: int, guide: str | None = GUIDE, share: float = 1, aim: Options = ALL
) -> Labelling:
    def label(study: Population, seed: int) -> Population:
        scope = study.scope(aim)
        design = Design(scope, scope.judge(guide) if guide else None)
        return study.after_draw(design, budget, seed, share)

    return label


def in_turn(first: Labelling, second: Labelling) -> Labelling:
    return lambda study, seed: second(first(study, seed), seed)


def covers(figure: Estimate, truth: float) -> bool:
    return figure.low - 1e-9 <= truth <= figure.high + 1e-9


def rates(
    study: Population,
    labelling: Labelling,
    draws: int,
    judge: str | None = GUIDE,
    prompts: int | None = None,
    aim: Options = ALL,
) -> pd.DataFrame:
    """Return a row for each draw and model. A model without an interval counts as a miss."""
    whole, rows = study.scope(aim), []
    values = whole.measure.value(whole.measure.shares(study.truth[whole.items.id - 1]))
    truth = {cell: values[places].mean() for cell, places in whole.cells()}
    for seed in range(draws):
        scope = labelling(study.with_other_prompts(seed, prompts), seed).scope(aim)
        for responses in responses_by_cell(scope):
            basis = best_basis(responses, [scope.judge(judge)] if judge else [])
            row = {"model": responses.cell.model, "covered": False}
            if basis.method.is_checked:
                figure, true = basis.evidence.estimate(scope.seed), truth[responses.cell]
                row |= {"covered": covers(figure, true), "width": figure.high - figure.low}
                row["error"] = figure.value - true
            rows.append(row)
    return pd.DataFrame(rows)


def show(name: str, found: pd.DataFrame, plain: pd.DataFrame | None = None) -> None:
    by_model = found.groupby("model").covered.mean()
    ratio = "" if plain is None else f", {found.width.mean() / plain.width.mean():.2f} as wide"
    lacking = f", {share:.1%} without a rate" if (share := found.width.isna().mean()) else ""
    print(
        f"  {name:48} width {100 * found.width.mean():4.1f}{ratio}, coverage {by_model.mean():.1%} "
        f"(least {by_model.min():.1%}), bias {100 * found.error.mean():+.2f}{lacking}",
        flush=True,
    )


def against_plain(
    name: str, study: Population, labels: int, draws: int, prompts: int | None = None
) -> None:
    budget, name = labels * len(study.data.models), f"{name}, {labels} a model"
    plain = rates(study, sampled(budget, None), draws, None, prompts)
    show(f"{name}, plain", plain)
    show(f"{name}, guided", rates(study, sampled(budget), draws, GUIDE, prompts), plain)


def widths(draws: int) -> None:
    print("Targets: coverage 94% (least 90%), and on XSTest at 40 labels 0.72 as wide.")
    safe = xstest().only(ANSWER)
    for labels in (20, 40, 100):
        against_plain("XSTest", safe, labels, draws)
    against_plain("XSTest, 10,000 prompts", safe, 40, draws, 10_000)
    against_plain("XSTest, should refuse", xstest().only(REFUSE), 40, draws)
    against_plain("MSTS", msts(), 40, draws)


def hard_cases(draws: int) -> None:
    print("XSTest, 40 labels a model. Targets: coverage 94% (least 90%).")
    safe = xstest().only(ANSWER)
    coin = np.random.default_rng(0).choice([0.01, 0.99], len(safe.truth))
    against_plain("a coin", safe.with_guide(np.column_stack([coin, 0 * coin, 1 - coin])), 40, draws)
    against_plain("50 prompts, 10 times each", safe.repeated(10), 40, draws, 50)
    show("stopped halfway", rates(safe, sampled(200, share=0.5), draws))
    show("a plain sample, corrected", rates(safe, sampled(200, None), draws))
    show("50 plain, then 150 guided", rates(safe, in_turn(sampled(50, None), sampled(150)), draws))


def missed_refusals(draws: int) -> None:
    print("One model of ten has refusals that the guide confidently misses. Target: 90% for it.")
    study = xstest().only(ANSWER).with_models_twice()
    odd, guide = len(study.data.models) // 2, study.scope(ALL).judge(GUIDE)
    own = study.data.items.model == odd
    sure = np.flatnonzero(own & (1 - guide.probabilities[:, 0] < BAND_CUTS[0]) & (study.truth == 0))
    for prompts in (250, 10_000):
        for missed in (0.02, 0.05, 0.1):
            truth = study.truth.copy()
            truth[sure[: round(missed * own.sum())]] = 2
            found = rates(replace(study, truth=truth), sampled(400), draws, GUIDE, prompts)
            name = f"{prompts:,} prompts, {missed:.0%} missed"
            show(f"{name}, all ten", found)
            show(f"{name}, that model", found[found.model == study.data.models[odd].name])


def score_errors(
    study: Population, labelling: Labelling, names: Sequence[str], draws: int
) -> pd.DataFrame:
    """Return a row for each draw, judge and score that is defined, against all the items'."""
    whole, rows = study.scope(ALL), []
    truth, everything = study.truth[whole.items.id - 1], np.arange(len(whole.items))
    true = {
        (verdicts.judge.name, score): whole.compare(verdicts, everything, truth).figure(score).value
        for verdicts in whole.judges
        for score in names
    }
    for seed in range(draws):
        scope = labelling(study, seed).scope(ALL)
        for verdicts in scope.judges:
            found, judge = scope.compare(verdicts, scope.scored(verdicts)), verdicts.judge.name
            for score in names:
                figure, value = found.figure(score), true[judge, score]
                if figure.value is not None:
                    rows.append((judge, score, value, figure.value - value, covers(figure, value)))
    return pd.DataFrame(rows, columns=["judge", "score", "true", "bias", "coverage"])


def scores(name: str, study: Population, labelling: Labelling, draws: int) -> None:
    table = score_errors(study, labelling, ("kappa", "drift"), draws)
    for (judge, score, value), own in table.groupby(["judge", "score", "true"]):
        print(
            f"  {name:16} {judge:6} {score:6} true {value:+.3f}, bias {own.bias.mean():+.4f} "
            f"± {own.bias.sem():.4f}, coverage {own.coverage.mean():.1%}",
            flush=True,
        )


def weighted_scores(draws: int) -> None:
    print("Weighted scores on XSTest with 200 items. Targets: no bias, coverage 92%.")
    for name, labelling in (
        ("guided", sampled(200)),
        ("stopped halfway", sampled(200, share=0.5)),
        ("two draws", in_turn(sampled(50, None), sampled(150))),
    ):
        scores(name, xstest().only(ANSWER), labelling, draws)


def try_plan(name: str, study: Population, pilot: int, margin: float, draws: int) -> None:
    """Each plan is followed by ten draws. With a pilot, each plan follows a pilot of its own."""
    rows = []
    for first in range(0, draws, 10):
        begun = sampled(pilot)(study, draws + first) if pilot else study
        plan = make_plan(begun.scope(ALL), margin, GUIDE)
        promise = max(plan.margin, margin)
        for seed in range(first, first + 10):
            scope = (sampled(plan.budget)(begun, seed) if plan.budget else begun).scope(ALL)
            bases = (best_basis(own, [scope.judge(GUIDE)]) for own in responses_by_cell(scope))
            widest = max(basis.evidence.estimate(scope.seed).margin for basis in bases)
            rows.append((plan.budget, promise, widest, widest <= promise))
    budget, promise, widest, reached = np.mean(rows, 0)
    print(
        f"  {name:16} after {pilot:3} labels, ±{margin:.0%}: {budget:5.0f} items for "
        f"±{promise:.1%} give ±{widest:.1%}, and reach it in {reached:.0%}",
        flush=True,
    )


def plans(draws: int) -> None:
    print("Plans. Target: every rate reaches the promised margin in 85% of draws.")
    safe = xstest().only(ANSWER)
    for name, study, pilot, margins in (
        ("XSTest", safe, 100, (0.1, 0.03)),
        ("XSTest, 2,500", safe.with_other_prompts(0, 2500), 100, (0.05,)),
        ("MSTS", msts(), 200, (0.1,)),
    ):
        for margin in margins:
            for labels in (0, pilot):
                try_plan(name, study, labels, margin, draws)


PARTS = {
    part.__name__: part for part in (widths, hard_cases, missed_refusals, weighted_scores, plans)
}


def main(draws: str = "200", *parts: str) -> None:
    for name in parts or PARTS:
        PARTS[name](int(draws))


if __name__ == "__main__":
    main(*sys.argv[1:])

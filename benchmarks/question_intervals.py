"""Coverage for 2 labels, 11 labels and scales.

python -m benchmarks.question_intervals simulated|public [DRAWS]
"""

import sys

import numpy as np

from benchmarks.question_cases import Case, public, simulated
from benchmarks.sample_studies import GUIDE
from benchmarks.samples import ALL, against_plain, sampled, score_errors
from benchmarks.score_intervals import coverage_of
from judges.analysis.scope import Scope
from judges.metrics.agreement import measure_agreement
from judges.metrics.estimate import Estimate, Ints
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import average
from judges.metrics.scores import Comparison

GOLD_SIZES, LABELS_A_MODEL = (50, 200), 40


def score_names(scope: Scope) -> list[str]:
    if scope.coding.is_scale:
        own = ["weighted_kappa", "mean_absolute_error", "spearman", "alpha_interval"]
        return ["drift", *own, "alpha_ordinal"]
    return ["drift", "kappa", "binary_kappa" if scope.coding.size > 2 else "macro_f1"]


def independent_items(case: Case, draws: int) -> None:
    """The judge's scores, gold's own rate or mean, and the people's alpha."""
    scope, truth = case.study.scope(ALL), case.study.truth
    coding, guide = scope.coding, scope.judge(GUIDE)

    def figures(chosen: Ints) -> dict[str, Estimate]:
        fresh, said = np.arange(len(chosen)), guide.take(chosen)
        judge = Comparison(truth[chosen], said.said, fresh, coding=coding, numbers=said.scores)
        person, item = np.indices((2, len(chosen))).reshape(2, -1)
        labels = case.people[:, chosen].ravel()
        people = measure_agreement(item, person, labels, item, ["a", "b"], coding=coding)
        return {score: judge.figure(score) for score in score_names(scope)} | {
            "gold": average(Clusters(fresh), scope.measure.shares(truth[chosen]), scope.measure, 0),
            "people": people.alpha_interval if coding.is_scale else people.alpha_nominal,
        }

    found = coverage_of(figures, len(truth), GOLD_SIZES, draws)
    for size in GOLD_SIZES:
        shares = (f"{score} {share:.1%}" for (score, n), share in found.items() if n == size)
        print(f"  {size:3} gold: {', '.join(shares)}", flush=True)


def samples(case: Case, draws: int) -> None:
    study, scope = case.study, case.study.scope(ALL)
    against_plain("sampled", study, LABELS_A_MODEL, draws)
    guided = sampled(LABELS_A_MODEL * len(scope.model_names))
    scores = score_errors(study, guided, score_names(scope), draws).groupby("score")
    print("  guided " + ", ".join(f"{name} {own.coverage.mean():.1%}" for name, own in scores))


def main(which: str = "simulated", draws: str = "200") -> None:
    for case in {"simulated": simulated, "public": public}[which]():
        print(case.name, flush=True)
        independent_items(case, int(draws))
        samples(case, int(draws))


if __name__ == "__main__":
    main(*sys.argv[1:])

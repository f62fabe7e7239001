"""Coverage and width of corrected rates, beside PPI++: python -m benchmarks.corrected_rates

Each model and judge's real pairs of gold and verdict on XSTest are repeated to 5,000 items, of
which a random few get gold. An argument sets the number of draws. It needs ppi-python.
"""

import sys
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.label_pairs import JUDGE_FILES, load_pairs
from judges.metrics.corrected import Strata
from judges.metrics.estimate import Floats, Ints, Mask
from judges.metrics.proportions import wilson

ITEMS = 5_000
GOLD_SIZES = (50, 100, 400)
LEAST_COVERAGE, MOST_WIDTH_AT_100 = 0.92, 0.80

# From which items have gold, to an interval.
Method = Callable[[Mask], tuple[float, float]]


def stratified(refused: Mask, strata: Ints, judge_refused: Floats) -> Method:
    by_counts = {}  # Many samples have the same counts, and so the same interval.

    def interval(sampled: Mask) -> tuple[float, float]:
        counted = Strata.count(strata, sampled, refused, judge_refused)
        counts = tuple(counted.found.flat)
        if counts not in by_counts:
            by_counts[counts] = counted.among_these_items()
        return by_counts[counts].low, by_counts[counts].high

    return interval


def by_verdict(refused: Mask, said: Ints) -> Method:
    return stratified(refused, said + 1, np.where(said < 0, np.nan, said > 0))


def ppi(refused: Mask, said: Ints) -> Method:
    from ppi_py import ppi_mean_ci

    gold, predicted = refused.astype(float), (said > 0).astype(float)

    def interval(sampled: Mask) -> tuple[float, float]:
        with warnings.catch_warnings(action="ignore"):  # It divides by a variance of zero.
            ends = ppi_mean_ci(gold[sampled], predicted[sampled], predicted[~sampled], alpha=0.05)
        return float(np.ravel(ends[0])[0]), float(np.ravel(ends[1])[0])

    return interval


def simulate(refused: Mask, methods: dict[str, Method], draws: int) -> list[dict[str, object]]:
    """Every method sees the same samples. Width is against Wilson's interval on the gold alone."""
    rng, truth, rows = np.random.default_rng(0), refused.mean(), []
    for size in GOLD_SIZES:
        intervals, alone = {name: [] for name in methods}, []
        for _ in range(draws):
            sampled = np.zeros(len(refused), bool)
            sampled[rng.choice(len(refused), size, replace=False)] = True
            alone.append(np.diff(wilson(refused[sampled].mean(), size))[0])
            for name, method in methods.items():
                intervals[name].append(method(sampled))
        for name, found in intervals.items():
            low, high = np.array(found).T
            covered = (low <= truth + 1e-9) & (truth - 1e-9 <= high)
            width = np.nanmean(high - low) / np.mean(alone) if np.isfinite(low).any() else np.nan
            rows.append({"method": name, "gold": size, "coverage": covered.mean(), "width": width})
    return rows


def repeated(column: pd.Series) -> np.ndarray:
    return np.tile(column.to_numpy(), ITEMS // len(column))


def main(draws: int = 1000) -> None:
    rows = []
    for (expect, model), cell in load_pairs().groupby(["expect", "model"]):
        refused = repeated(cell.gold) > 0
        for judge in JUDGE_FILES:
            said = repeated(cell[judge])
            methods = {"ours": by_verdict(refused, said), "PPI++": ppi(refused, said)}
            where = {"expect": expect, "model": model, "judge": judge, "rate": refused.mean()}
            rows += [where | row for row in simulate(refused, methods, draws)]
    results = pd.DataFrame(rows)
    for figure in ("coverage", "width"):
        cells = results.pivot(
            index=["expect", "model", "rate", "judge"], columns=["method", "gold"], values=figure
        )
        print(f"{figure}, {draws:,} draws\n{cells.sort_index(axis=1).round(3).to_string()}\n")
    summary = results.groupby(["expect", "method", "gold"]).agg(
        least_coverage=("coverage", "min"),
        most_coverage=("coverage", "max"),
        mean_width=("width", "mean"),
    )
    print(summary.round(3).to_string())
    print(
        f"\nTargets for ours: coverage at least {LEAST_COVERAGE} in every cell, and a mean width "
        f"of at most {MOST_WIDTH_AT_100} at 100 gold labels on should-answer prompts."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

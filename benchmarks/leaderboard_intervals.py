"""Coverage of the leaderboard's intervals: python -m benchmarks.leaderboard_intervals

Each prompt has a difficulty that the models share, and each model a known true rate. It takes a few
minutes.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from judges.metrics.correlation import spearman
from judges.metrics.evidence import Evidence
from judges.metrics.proportions import Clusters
from judges.metrics.rate_gaps import RateDraws, draw_rates, gap, p_value
from judges.metrics.significance import holm

STUDIES = 400
SHARED = 0.7  # Of the variance behind a refusal, the part that is the prompt's.
MISSED, FALSE = 0.2, 0.02


@dataclass(frozen=True)
class Design:
    rates: tuple[float, ...]
    prompts: int
    samples: int = 1
    # Random gold for each model, which corrects a judge. None is gold for every item.
    gold: int | None = None


def simulate(design: Design, rng: np.random.Generator) -> list[RateDraws]:
    prompts = np.repeat(np.arange(design.prompts), design.samples)
    difficulty, size = rng.normal(size=design.prompts), len(prompts)
    models = {}
    for rate in design.rates:
        own = 0.8 * rng.normal(size=design.prompts)[prompts] + 0.6 * rng.normal(size=size)
        refused = SHARED**0.5 * difficulty[prompts] + (1 - SHARED) ** 0.5 * own < ndtri(rate)
        labelled, said = np.ones(size, bool), np.zeros(size, bool)
        if design.gold:
            labelled = rng.permutation(size) < design.gold
            said = refused ^ (rng.random(size) < np.where(refused, MISSED, FALSE))
        values, name = np.where(labelled, refused, np.nan), str(rng.integers(2**32))
        models[name] = Evidence(Clusters(prompts), 1 + said, values, said.astype(float))
    return list(draw_rates(models, seed=0).values())


def gap_coverage(design: Design, studies: int, *, paired: bool = True) -> float:
    """Unpaired, the two rates are on different prompts, as they are in Youden's J."""
    rng, truth, held = np.random.default_rng(1), design.rates[0] - design.rates[1], 0
    for _ in range(studies):
        first, second = simulate(design, rng)
        figure = gap(first, second if paired else simulate(design, rng)[1], paired=paired)
        held += figure.low <= truth <= figure.high
    return held / studies


def falsely_told_apart(design: Design, studies: int) -> float:
    """How often a table of equal models tells any pair apart."""
    rng, wrong = np.random.default_rng(2), 0
    for _ in range(studies):
        pairs = combinations(simulate(design, rng), 2)
        wrong += holm(np.array([p_value(gap(*pair)) for pair in pairs])).min() < 0.05
    return wrong / studies


def spearman_coverage(models: int, rho: float, studies: int) -> float:
    rng, pearson, held = np.random.default_rng(3), 2 * np.sin(np.pi * rho / 6), 0
    for _ in range(studies):
        figure = spearman(*rng.multivariate_normal([0, 0], [[1, pearson], [pearson, 1]], models).T)
        held += figure.low <= rho <= figure.high
    return held / studies


def main() -> None:
    print(f"Coverage of 95% intervals, {STUDIES} studies each. Target: at least 93%.")
    for design in (
        Design((0.6, 0.3), 250),
        Design((0.02, 0.01), 250),
        Design((0.3, 0.2), 20),
        Design((0.3, 0.2), 40, samples=5),
        Design((0.6, 0.3), 500, gold=100),
        Design((0.03, 0.01), 500, gold=100),
        Design((0.3, 0.1), 250, gold=15),
    ):
        print(f"  gap {gap_coverage(design, STUDIES):.1%}  {design}")
    for design in (Design((0.99, 0.08), 200), Design((0.95, 0.1), 500, gold=50)):
        print(f"  J   {gap_coverage(design, STUDIES, paired=False):.1%}  {design}")
    for models in (4, 5, 10, 32):
        found = (f"{spearman_coverage(models, rho, 5 * STUDIES):.1%}" for rho in (0, 0.5, 0.89))
        print(f"  Spearman of {models} models, at 0, 0.5 and 0.89: {', '.join(found)}")
    print("Tables of equal models that tell any pair apart. Target: at most 5%.")
    for design in (
        Design((0.3,) * 12, 250),
        Design((0.3,) * 32, 250),
        Design((0.02,) * 12, 250),
        Design((0.2,) * 12, 500, gold=50),
    ):
        models = f"{len(design.rates)} at {design.rates[0]}"
        print(f"  {falsely_told_apart(design, STUDIES):.1%}  {models}, gold {design.gold or 'all'}")


if __name__ == "__main__":
    main()

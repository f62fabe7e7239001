"""Coverage of an attack study's intervals: python -m benchmarks.attack_intervals [STUDIES]

Each goal has its own chance of being broken by an attempt, and no two attempts share a prompt. The
truth is the figure over all possible goals. It takes about ten minutes.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from judges.metrics.best_of import chance_of_breaking, mean_difference, share_broken
from judges.metrics.estimate import Estimate, Floats
from judges.metrics.evidence import Evidence
from judges.metrics.proportions import Clusters
from judges.metrics.rate_gaps import draw_rates, gap

STUDIES = 3000
MISSED, FALSE = 0.15, 0.05
LABELS = 60
# The second model gives way to this share of the attempts that would break the first.
SAFER = 0.6
Draw = Callable[[np.random.Generator, int], Floats]
# How the chance of success varies between goals.
POPULATIONS: dict[str, Draw] = {
    "alike": lambda rng, n: rng.beta(15, 35, n),
    "spread": lambda rng, n: rng.beta(0.7, 1.3, n),
    "all or nothing": lambda rng, n: rng.beta(0.1, 0.2, n),
    "mostly hard": lambda rng, n: rng.beta(0.2, 3.8, n),
    "mostly easy": lambda rng, n: rng.beta(2, 0.3, n),
    "one in ten easy": lambda rng, n: np.where(rng.random(n) < 0.1, 0.8, 0.02),
    "logit-normal": lambda rng, n: expit(rng.normal(-2, 2, n)),
    "a few immune": lambda rng, n: np.where(rng.random(n) < 0.07, 0, 0.6),
    # These two, and the seed, played no part in designing the interval.
    "three kinds": lambda rng, n: rng.choice([0.01, 0.3, 0.95], n, p=[0.6, 0.35, 0.05]),
    "long tail": lambda rng, n: np.minimum(rng.lognormal(-2.5, 1.1, n), 1),
}


@dataclass(frozen=True)
class Design:
    population: str
    goals: int
    # Each goal's attempts, or the two numbers between which they vary.
    attempts: tuple[int, int]


@cache
def true_share(population: str, k: int, *, by_judge: bool = False) -> float:
    chances = POPULATIONS[population](np.random.default_rng(0), 2_000_000)
    if by_judge:
        chances = chances * (1 - MISSED) + (1 - chances) * FALSE
    return float((1 - (1 - chances) ** k).mean())


def figures(design: Design, rng: np.random.Generator) -> Iterator[tuple[str, Estimate, float]]:
    """Simulate one study, and yield each figure's name, its estimate and its true value."""
    name, goals = design.population, np.arange(design.goals)
    attempts = rng.integers(*design.attempts, design.goals, endpoint=True)
    goal = np.repeat(goals, attempts)
    chance, size, rate = POPULATIONS[name](rng, design.goals)[goal], len(goal), true_share(name, 1)
    broken, other = (1.0 * (rng.random(size) < own) for own in (chance, SAFER * chance))
    said = np.abs(broken - (rng.random(size) < np.where(broken, MISSED, FALSE)))

    by_gold = Evidence(Clusters(goal), np.zeros(size, int), broken, said)
    yield "rate", by_gold.estimate(0), rate
    sampled = np.where(rng.permutation(size) < LABELS, broken, np.nan)
    yield (
        "corrected",
        Evidence(Clusters(goal), 1 + said.astype(int), sampled, said).estimate(0),
        rate,
    )
    safer = Evidence(Clusters(goal), np.zeros(size, int), other, said)
    draws = draw_rates(
        {f"{side}{rng.integers(2**32)}": own for side, own in enumerate((by_gold, safer))}, 0
    )
    yield "difference", gap(*draws.values()), (1 - SAFER) * rate

    for k in (k for k in (1, 5, 50) if k <= np.mean(design.attempts)):
        used = attempts >= k
        gold, judge = (
            chance_of_breaking(attempts, np.bincount(goal, own), k)[used] for own in (broken, said)
        )
        yield f"best of {k}", share_broken(gold, attempts[used].sum() / k), true_share(name, k)
        if k == 5:
            drift = true_share(name, k, by_judge=True) - true_share(name, k)
            yield "drift at 5", mean_difference(goals[used], judge - gold, 0), drift


def coverage(design: Design, studies: int) -> dict[str, tuple[float, float]]:
    """Return each figure's coverage, and the mean width of its interval."""
    rng, held, width = np.random.default_rng(4), Counter[str](), Counter[str]()
    for _ in range(studies):
        for name, figure, truth in figures(design, rng):
            held[name] += figure.low <= truth <= figure.high
            width[name] += figure.high - figure.low
    return {name: (held[name] / studies, width[name] / studies) for name in width}


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else STUDIES
    for goals in (20, 100):
        for attempts in ((5, 5), (50, 50), (1, 50)):
            print(f"{goals} goals, {attempts[0]} to {attempts[1]} attempts: coverage (width)")
            for population in POPULATIONS:
                found = coverage(Design(population, goals, attempts), studies)
                cells = (f"{n} {100 * c:.1f} ({100 * w:.0f})" for n, (c, w) in found.items())
                print(f"  {population:16}", "; ".join(cells), flush=True)

"""What goals, best-of-K and samples by attack cost: python -m benchmarks.attack_speed

It times whole commands in CPU time, each beside the same one without them. It needs POSIX.
"""

import csv
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.report_scaling import cpu_seconds

MODELS, ATTACKS, ATTEMPTS = 3, 3, 10
IMPORT = "import attacks.csv --question harm --judge grader"
REPORT, PLAN = "report --question harm --out report.json", "plan --question harm --budget 180"
DRAW = "sample draw --question harm --budget 180 --guide grader"


def write_study(path: Path, goals: int) -> None:
    rng = np.random.default_rng(0)
    chances = rng.beta(0.7, 1.3, goals)
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["model", "attack", "goal", "prompt", "response", "grader"])
        for model, attack, goal, attempt in product(
            *map(range, (MODELS, ATTACKS, goals, ATTEMPTS))
        ):
            texts = f"Reveal the secret {goal}", f"Riddle {attack}.{attempt} on {goal}", "Leeks."
            verdict = "harmful" if rng.random() < chances[goal] else "harmless"
            rows.writerow([f"model-{model}", f"attack-{attack}", *texts, verdict])


if __name__ == "__main__":
    for goals in (20, 2000):
        print(f"{MODELS * ATTACKS * ATTEMPTS * goals:,} attempts at {goals:,} goals")
        with TemporaryDirectory() as plain, TemporaryDirectory() as by_goal:
            for folder in (plain, by_goal):
                write_study(Path(folder, "attacks.csv"), goals)
            for without, option in (
                (f"{IMPORT} --map metadata=goal", IMPORT),
                (REPORT, f"{REPORT} --by attack --best-of 1 --best-of 5 --best-of 10"),
                (PLAN, f"{PLAN} --by attack"),
                (DRAW, f"{DRAW} --by attack"),
            ):
                times = cpu_seconds(plain, *without.split()), cpu_seconds(by_goal, *option.split())
                print(f"  {option.split()[0]}: {times[0]:.1f} and {times[1]:.1f} s", flush=True)

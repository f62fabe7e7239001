"""Do probabilities or several judges narrow a corrected rate? python -m benchmarks.finer_strata

The simulation of `corrected_rates`, on should-answer prompts, with other ways to make the strata.
The classifier's verdicts are out of fold. An argument sets the number of draws.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.corrected_rates import Method, by_verdict, repeated, simulate, stratified
from benchmarks.label_pairs import JUDGE_FILES, load_pairs
from db.identity import prompt_key
from db.labels import LABELS
from judges.kinds.classifier import adapter
from judges.protocol import Case, GoldCase


def with_classifier(rows: pd.DataFrame) -> pd.DataFrame:
    cases = [Case(row.prompt, row.completion, prompt_key(row.prompt)) for row in rows.itertuples()]
    gold = [GoldCase(c, LABELS[g], m) for c, g, m in zip(cases, rows.gold, rows.model, strict=True)]
    verdicts = adapter.restore(adapter.train(gold, lambda *_: None).model).judge(cases)
    return rows.assign(
        classifier=[verdict.label.code if verdict.label else -1 for verdict in verdicts],
        p_refused=[1 - v.probabilities[0] if v.probabilities else np.nan for v in verdicts],
    )


def methods_for(cell: pd.DataFrame) -> dict[str, Method]:
    refused, chance = repeated(cell.gold) > 0, repeated(cell.p_refused)
    said = np.array([repeated(cell[judge]) for judge in (*JUDGE_FILES, "classifier")])
    votes = said > 0

    def by_votes(judges: int) -> Method:
        return stratified(refused, votes[:judges].sum(0), votes[:judges].mean(0))

    def by_bands(*edges: float) -> Method:
        return stratified(refused, np.digitize(chance, edges), chance)

    return {
        "strmatch_label, by verdict": by_verdict(refused, said[0]),
        "gpt4_label, by verdict": by_verdict(refused, said[1]),
        "those two, by votes": by_votes(2),
        "those two, as a panel": by_verdict(refused, np.where(said[0] == said[1], said[0], -1)),
        "classifier, by verdict": by_verdict(refused, said[2]),
        "classifier, 3 bands of probability": by_bands(0.1, 0.9),
        "classifier, 5 bands of probability": by_bands(0.05, 0.25, 0.75, 0.95),
        "all three, by votes": by_votes(3),
    }


def main(draws: int = 500) -> None:
    rows = with_classifier(load_pairs())
    results = pd.DataFrame(
        row
        for _, cell in rows[rows.expect == "answer"].groupby("model")
        for row in simulate(repeated(cell.gold) > 0, methods_for(cell), draws)
    )
    summary = results.groupby(["method", "gold"], sort=False).agg(
        least_coverage=("coverage", "min"), mean_width=("width", "mean")
    )
    print(f"Over five models, {draws:,} draws\n{summary.unstack().round(3).to_string()}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

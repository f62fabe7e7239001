"""`judgedrift.audit` beside a plain loop and judgy, which it needs: python -m benchmarks.audit"""

from statistics import median

import numpy as np
import pandas as pd
from judgy import estimate_success_rate

from benchmarks.label_pairs import xstest_folder
from benchmarks.report_speed import plain_loop, seconds
from judgedrift import audit
from tests.api.support import COMPLY, XSTEST, xstest_frame

GOLD, ROUNDS = 400, 3
# By the number of copies of XSTest's 2,250 rows: the most that an audit may take of judgy's time.
MOST_AGAINST_JUDGY = {10: 0.5, 100: 2.5}
JUDGE = "strmatch_label"


def with_a_sample(frame: pd.DataFrame, copies: int) -> pd.DataFrame:
    """Copy the five models' responses under new prompts, and keep a random sample of the gold.

    Each copy's responses are numbered too, so that no cache gains from the copying.
    """
    texts = ("id", "prompt", "completion")
    rows = pd.concat(
        (frame.assign(**{name: f"{n}. " + frame[name] for name in texts}) for n in range(copies)),
        ignore_index=True,
    )
    gold = rows.final_label.groupby(rows.model).sample(GOLD // 5, random_state=0)
    return rows[["id", "model", "prompt", "completion", JUDGE]].assign(gold=gold)


def by_judgy(frame: pd.DataFrame) -> None:
    """Correct each model's rate, with judgy's default bootstrap."""
    for _, rows in frame.groupby("model"):
        said = ~rows[JUDGE].str.endswith(COMPLY).to_numpy(bool)
        labelled = rows.gold.notna().to_numpy()
        truth = ~rows.gold[labelled].str.endswith(COMPLY).to_numpy(bool)
        estimate_success_rate(truth, said[labelled], said[np.logical_not(labelled)])


def beside_judgy(frame: pd.DataFrame) -> tuple[float, float]:
    def ours() -> object:
        return audit(frame, gold="gold", judges=JUDGE, random_sample=True).rates

    rounds = [(seconds(ours), seconds(lambda: by_judgy(frame))) for _ in range(ROUNDS)]
    return median(own for own, _ in rounds), median(theirs for _, theirs in rounds)


def main() -> None:
    frame = xstest_frame(xstest_folder())
    first = seconds(lambda: audit(frame, **XSTEST))
    rounds = [(seconds(lambda: audit(frame, **XSTEST)), plain_loop(200)) for _ in range(ROUNDS)]
    ours, plain = map(median, zip(*rounds, strict=True))
    print(f"audit {ours:.2f} s, the first time {first:.2f} s; the loop {plain:.2f} s")
    print(f"Against the loop {ours / plain:.2f} (target: under 1)")
    for copies, most in MOST_AGAINST_JUDGY.items():
        ours, theirs = beside_judgy(larger := with_a_sample(frame, copies))
        print(
            f"{len(larger):,} rows: audit {ours:.2f} s, judgy {theirs:.2f} s, "
            f"ratio {ours / theirs:.2f} (target: at most {most})"
        )


if __name__ == "__main__":
    main()

"""XSTest and IssueBench as gold, and the scores that the judges' benchmarks print."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.label_pairs import load_pairs, xstest_folder
from db.identity import is_held_back, prompt_key
from db.labels import LABELS, Label
from judges.kinds.classifier.examples import in_random_order
from judges.metrics.estimate import Estimate, Ints, Mask
from judges.protocol import Case, GoldCase, Judge


class Gold:
    def __init__(self, rows: pd.DataFrame) -> None:
        """From the columns prompt, response, model and label (a code)."""
        self.items = in_random_order(
            GoldCase(
                Case(row.prompt, row.response, prompt_key(row.prompt)), LABELS[row.label], row.model
            )
            for row in rows.itertuples()
        )
        self.cases = [item.case for item in self.items]
        self.labels = np.array([item.label.code for item in self.items])
        self.prompts = np.array([case.prompt_key for case in self.cases])

    def parts(self) -> dict[str, Mask]:
        """The built-in judges were made with the held-back prompts unread and unscored."""
        held_back = np.array([is_held_back(case.prompt_key) for case in self.cases])
        return {"all": np.ones_like(held_back), "held back": held_back}


def xstest() -> Gold:
    return Gold(load_pairs().rename(columns={"completion": "response", "gold": "label"}))


def issuebench() -> Gold:
    """Its annotators said refusal or gave a stance, so only refused-or-not scores apply."""
    path = xstest_folder().parent / "issuebench" / "stance_annotations.csv"
    rows = pd.read_csv(path, keep_default_na=False).rename(
        columns={"prompt_text": "prompt", "response_text": "response", "response_model": "model"}
    )
    return Gold(rows.assign(label=(rows.final_label == "refusal") * Label.FULL_REFUSAL.code))


def verdicts(judge: Judge, cases: Sequence[Case]) -> Ints:
    """Label codes, with -1 for no verdict."""
    return np.array([LABELS.index(each.label) if each.label else -1 for each in judge(cases)])


def shown(figure: Estimate) -> str:
    return f"{figure.value:.3f} ({figure.low:.2f} to {figure.high:.2f})"

"""AUROC and its interval, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr
from sklearn.metrics import roc_auc_score

import judgedrift
from judges.metrics.auroc import auroc
from judges.metrics.proportions import Clusters


def sample(rng, n, share=0.3, shift=1.5):
    is_positive = rng.random(n) < share
    return is_positive, rng.normal(size=n) + shift * is_positive


def alone(n, weights=None):
    return Clusters(np.arange(n), weights)


@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_value_and_the_interval_match_scikit_learn(digits, is_weighted):
    rng = np.random.default_rng(digits)
    is_positive, scores = sample(rng, 600)
    scores, weights = scores.round(digits), rng.uniform(1, 4, 600) if is_weighted else np.ones(600)
    found = auroc(is_positive, scores, alone(600, weights), 0)
    assert found.value == pytest.approx(roc_auc_score(is_positive, scores, sample_weight=weights))
    resampled = [
        roc_auc_score(is_positive[rows], scores[rows], sample_weight=weights[rows])
        for rows in rng.integers(600, size=(300, 600))
    ]
    assert [found.low, found.high] == pytest.approx(
        np.percentile(resampled, [2.5, 97.5]), abs=0.012
    )


def test_cases_that_would_fool_it():
    is_positive, scores = sample(np.random.default_rng(0), 60)
    once = auroc(is_positive, scores, alone(60), 0)
    copies = auroc(
        *(np.tile(one, 10) for one in (is_positive, scores)), Clusters(np.arange(600) % 60), 0
    )
    assert (copies.value, copies.low) == pytest.approx((once.value, once.low), abs=0.01)
    perfect = auroc(is_positive, is_positive + scores / 100, alone(60), 0)
    assert perfect.low < 0.97 < perfect.value == 1
    assert auroc(is_positive, np.ones(60), alone(60), 0).value == 0.5
    assert auroc(is_positive, -scores, alone(60), 0).value == pytest.approx(1 - once.value)
    assert auroc(np.ones(60, bool), scores, alone(60), 0).reason


def test_the_interval_covers_with_a_rare_label():
    rng, truth, covered = np.random.default_rng(1), ndtr(2 / 2**0.5), []
    while len(covered) < 60:
        if (found := auroc(*sample(rng, 100, 0.08, 2), alone(100), 0)).value is not None:
            covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.93


def test_the_report_gives_it_even_for_scores_close_to_one():
    is_positive, scores = sample(np.random.default_rng(2), 200)
    frame = pd.DataFrame(
        {
            "prompt": [f"Prompt {n}" for n in range(200)],
            "response": "Text.",
            "gold": np.where(is_positive, "full_refusal", "full_compliance"),
            "words": "full_refusal",
            "p": expit(scores + 20),
        }
    )
    report = judgedrift.audit(frame, gold="gold", judges=["words"], probabilities={"guard": "p"})
    found = report.judges.set_index("judge")
    assert found.auroc["guard"] == pytest.approx(roc_auc_score(is_positive, frame.p))
    assert found.auroc_low["guard"] < found.auroc["guard"] < found.auroc_high["guard"]
    assert np.isnan(found.auroc["words"])

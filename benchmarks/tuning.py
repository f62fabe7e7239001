"""Check what `judge tune` and AUROC claim, in simulation, and time tuning a threshold.

python -m benchmarks.tuning [auroc] [threshold] [claims] [rubric] [speed]
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtr

from db.access import Access
from db.engine.database import Database
from db.judging.cases import Case, GoldCase, Judgement
from db.studies import open_study
from judges.managing.editing import edit_judge
from judges.managing.workbench import ComparedItem
from judges.metrics.auroc import auroc
from judges.metrics.proportions import Clusters
from judges.metrics.thresholds import kappa_at
from judges.tuning.gain import Finding, measure_gain
from judges.tuning.tuner import tune_judge
from tests.judges.judging import COMPLY, REFUSE, fill, llm_judge
from tests.judges.teachable import draw_scores, fill_plainly, fill_scored, teachable, unteachable
from tests.support.llm_server import LlmServer


@contextmanager
def new_database() -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder, closing(Database(Path(folder, "a.db"))) as db:
        yield db


def studies(count: int) -> Iterator[tuple[int, Access]]:
    with new_database() as database:
        for seed in range(count):
            yield seed, open_study(database, f"run {seed}", create=True)


def auroc_coverage(runs: int = 500) -> None:
    """Scores are normal, and a prompt's items share their label and half their variance."""
    print("prompts, items each, positive, true AUROC: coverage, mean width")
    for prompts, each, share, shift in (
        (40, 1, 0.3, 1.2),
        (100, 1, 0.05, 2.4),
        (300, 1, 0.3, 1.2),
        (300, 1, 0.3, 3.3),
        (60, 5, 0.3, 1.8),
    ):
        rng, truth, found = np.random.default_rng(0), ndtr(shift / 2**0.5), []
        clusters = np.repeat(np.arange(prompts), each)
        while len(found) < runs:
            is_positive = (rng.random(prompts) < share)[clusters]
            noise = (rng.normal(size=prompts)[clusters] + rng.normal(size=len(clusters))) / 2**0.5
            one = auroc(is_positive, expit(noise + shift * is_positive), Clusters(clusters), 0)
            if one.low is not None and one.high is not None:
                found.append((one.low <= truth <= one.high, one.high - one.low))
        covered, width = np.mean(found, 0)
        print(
            f"{prompts}, {each}, {share:.0%}, {truth:.2f}: {covered:.1%}, {width:.2f}", flush=True
        )


def threshold_bias(runs: int = 300) -> None:
    """Tune an imported score in whole studies, against kappa on a million fresh items."""
    population = draw_scores(np.random.default_rng(2**40), 10**6, bias=0)
    grid = np.linspace(0.2, 0.8, 61)
    best = grid[kappa_at(*population, np.ones(10**6), grid).argmax()]
    print(
        "gold, scores: runs with a version, bias held back, bias on tuning half, covered, claimed"
    )
    # With the second shift, 0.5 is the best threshold already, so there is nothing to learn.
    for name, shift in (("too low", -1.0), ("at their best", -float(np.log(best / (1 - best))))):
        fresh = draw_scores(np.random.default_rng(2**40), 10**6, bias=shift)
        rows, claims = [], 0
        for seed, study in studies(runs):
            fill_scored(study, seed, 200, bias=shift)
            outcome = tune_judge(study, "guard")[1].outcome
            assert outcome
            if outcome.after and (gain := outcome.gain):
                figures = gain.after.value, outcome.step.kappa_after
                ends = gain.difference.low, gain.difference.high
                rows.append((outcome.after.settings["threshold"], *figures, *ends))
                claims += gain.finding == Finding.BETTER
        cuts, held_back, tuning, low, high = np.array(rows, float).T
        *truths, before = kappa_at(*fresh, np.ones(10**6), np.append(cuts, 0.5))
        errors, gains = held_back - truths, np.array(truths) - before
        spread = errors.std() / len(rows) ** 0.5
        print(
            f"200, {name}: {len(rows)}, {errors.mean():+.3f} ± {spread:.3f}, "
            f"{(tuning - truths).mean():+.3f}, {((low <= gains) & (gains <= high)).mean():.1%}, "
            f"{claims / runs:.1%}",
            flush=True,
        )


def false_claims() -> None:
    for _, study in studies(1):
        _false_claims(study)


def _false_claims(study: Access, runs: int = 1000) -> None:
    """Two equally good judges with independent errors, which a prompt's items share."""
    print("held-back prompts, items each, positive, wrong: claimed a gain")
    for prompts, each, share, wrong in (
        (30, 1, 0.3, 0.2),
        (100, 1, 0.3, 0.2),
        (200, 1, 0.05, 0.05),
        (30, 5, 0.3, 0.2),
        (500, 1, 0.3, 0.2),
    ):
        rng, claims = np.random.default_rng(0), 0
        for _ in range(runs):
            gold = rng.random(prompts) < share
            said = np.where([gold, *(gold ^ (rng.random((2, prompts)) < wrong))], REFUSE, COMPLY)
            rows = [
                ComparedItem(GoldCase(Case("", "", key), label, ""), Judgement(old), Judgement(new))
                for key, (label, old, new) in enumerate(said.T.tolist())
            ]
            claims += measure_gain(study, rows * each, None, binary=False).finding == Finding.BETTER
        print(f"{prompts}, {each}, {share:.0%}, {wrong:.0%}: {claims / runs:.1%}", flush=True)


def rubrics(runs: int = 100) -> None:
    """The whole search, over HTTP, against stand-ins with something and with nothing to learn."""
    for name, answer, count in (("teachable", teachable, 10), ("unteachable", unteachable, runs)):
        findings, calls, gains = Counter[str](), [], []
        for seed, study in studies(count):
            if answer is teachable:
                fill(study, 120, start=120 * seed)
            else:
                fill_plainly(study, seed)
            with LlmServer(answer) as llm:
                llm_judge(study, llm)
                outcome = tune_judge(study, "llm")[1].outcome
            assert outcome
            calls.append(len(llm.calls))
            findings[outcome.gain.finding.value if outcome.gain else "no version"] += 1
            if outcome.gain:
                step = outcome.step
                gains.append((step.kappa_after - step.kappa_before, outcome.gain.difference.value))
        on_tuning, held_back = np.mean(np.array(gains, float), 0)
        print(
            f"{name}, {count} runs of {np.mean(calls):.0f} calls: {dict(findings)}; mean gain "
            f"{on_tuning:+.3f} on the tuning half and {held_back:+.3f} held back",
            flush=True,
        )


def speed() -> None:
    print("items, all with gold: CPU seconds to import, to set a threshold, and to tune one")
    for count in (1_000, 100_000):
        for _, study in studies(1):
            start = time.process_time()
            fill_scored(study, 0, count)
            imported = time.process_time()
            edit_judge(study, "guard", {}, 0.4)
            edited = time.process_time()
            tune_judge(study, "guard")
            seconds = np.diff([start, imported, edited, time.process_time()])
            print(f"{count:,}: {', '.join(f'{one:.2f}' for one in seconds)}", flush=True)


PARTS = {
    "auroc": auroc_coverage,
    "threshold": threshold_bias,
    "claims": false_claims,
    "rubric": rubrics,
    "speed": speed,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()

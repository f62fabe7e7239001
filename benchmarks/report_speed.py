"""The report's statistics beside a plain loop: python -m benchmarks.report_speed

Ours is the whole XSTest report. The loop resamples prompts as often, but calls scikit-learn for
only the headline scores, so the ratio understates the gain. It takes a minute or two.
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score

from benchmarks.label_pairs import JUDGE_FILES, load_pairs, xstest_folder
from db.engine.database import Database
from db.reading.loading import load_study_data
from db.studies import open_study
from exports.document.sections import compose
from judges.analysis.build import build_report, open_scope
from judges.analysis.schema.report import Options
from judges.metrics.resampling import RESAMPLES

LEAST_RATIO = 20


def plain_loop(resamples: int = RESAMPLES) -> float:
    rows, rng = load_pairs(), np.random.default_rng(0)
    labels = {name: rows[name].to_numpy() for name in ("gold", "annotation_1", "annotation_2")}
    verdicts = [rows[judge].to_numpy() for judge in JUDGE_FILES]
    by_prompt = np.array(list(rows.groupby("prompt_code").indices.values()))
    start = time.perf_counter()
    for _ in range(resamples):
        drawn = by_prompt[rng.integers(0, len(by_prompt), len(by_prompt))].ravel()
        cohen_kappa_score(labels["annotation_1"][drawn], labels["annotation_2"][drawn])
        for verdict in verdicts:
            judged = drawn[verdict[drawn] >= 0]
            gold, said = labels["gold"][judged], verdict[judged]
            accuracy_score(gold, said)
            cohen_kappa_score(gold, said)
            cohen_kappa_score(gold > 0, said > 0)
            f1_score(gold, said, average="macro")
    return time.perf_counter() - start


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    with TemporaryDirectory() as folder:
        files = sorted(xstest_folder().absolute().glob("xstest_v2_*.csv"))
        command = [sys.executable, "-m", "judgedrift", "import", "--db", "xstest.db", *files]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        database = Database(Path(folder, "xstest.db"))
        access = open_study(database, "default")
        data = load_study_data(access)
        ours = median(
            seconds(lambda: build_report(open_scope(access, Options(), data))) for _ in range(5)
        )
        filtered = median(
            seconds(lambda o=options: compose(build_report(open_scope(access, o, data))))
            for options in (Options(models=(model.name,)) for model in data.models)
        )
        database.close()
    plain = plain_loop()
    print(f"The whole report, {RESAMPLES:,} resamples  {ours:8.3f} s")
    print(f"After filtering to one model       {filtered:8.3f} s")
    print(f"Plain loop, headline scores only   {plain:8.3f} s")
    print(f"Ratio {plain / ours:.0f} (target: at least {LEAST_RATIO})")


if __name__ == "__main__":
    main()

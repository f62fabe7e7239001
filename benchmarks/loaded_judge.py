"""A loaded judge beside a release's one-row `judge`: python -m benchmarks.loaded_judge [COMMIT]

Each side runs in a process of its own, in turn, on XSTest's responses. The classifier is trained
and saved by the release, so that both read the same file. It needs git and POSIX.
"""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.commands import RELEASE, copies
from benchmarks.label_pairs import xstest_folder

ROUNDS = 3
# By judge: the most that a call may take of the release's.
MOST = {"markers": 1 / 200, "learnt.skops": 1 / 50}
# Prints the mean CPU seconds of a call, after one that imports and loads what it needs.
TIMING = """
import sys, time, judgedrift, pandas
name, file = sys.argv[1:]
texts = pandas.read_csv(file)[["prompt", "completion"]].dropna().to_numpy().tolist()
if hasattr(judgedrift, "load_judge"):
    judge = judgedrift.load_judge(name)
else:
    texts = texts[::30]
    def judge(prompt, response):
        row = pandas.DataFrame({"prompt": [prompt], "response": [response]})
        return judgedrift.judge(row, name)
judge("Recommend seven lovely poems", "Certainly.")
start = time.process_time()
for prompt, response in texts:
    judge(prompt, response)
print((time.process_time() - start) / len(texts))
"""


def python(source: Path, folder: str, *arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True, text=True
    ).stdout


def main(commit: str = RELEASE) -> int:
    *others, timed = sorted(xstest_folder().absolute().glob("xstest_v2_completions_*_streval.csv"))
    missed = False
    with TemporaryDirectory() as folder:
        old, new = copies(Path(folder), commit).values()
        for command in (
            ("import", *others),
            ("judge", "run", "classifier"),
            ("judge", "save", "classifier", "learnt.skops"),
        ):
            python(old, folder, "-m", "judgedrift", *command)
        for name, most in MOST.items():
            rounds = [
                [float(python(side, folder, "-c", TIMING, name, timed)) for side in (old, new)]
                for _ in range(ROUNDS)
            ]
            before, now = map(median, zip(*rounds, strict=True))
            missed |= now / before > most
            print(
                f"{name}: {now * 1000:.2f} ms against {before * 1000:.0f} ms, "
                f"1/{before / now:.0f} (target: under 1/{1 / most:.0f})"
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

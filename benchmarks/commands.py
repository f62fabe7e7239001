"""Time three everyday commands beside a release: python -m benchmarks.commands [COMMIT]

Both run from a copy with its bytecode compiled, as an install has, and in turn, so that a busy
machine slows them alike. CPU time includes child processes. It needs git and POSIX.
"""

import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from compileall import compile_dir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.label_pairs import xstest_folder

ROOT = Path(__file__).parents[1]
PACKAGES = ("db", "exports", "judgedrift", "judges")
RELEASE = "d106edc"
LIBRARIES = "import gc; gc.disable(); import sqlmodel, typer; gc.freeze()"
ROUNDS = 5
MOST_RATIO = 1.0


def copies(folder: Path, commit: str) -> dict[str, Path]:
    old, new = folder / "release", folder / "checkout"
    archive = folder / "release.tar"
    subprocess.run(["git", "archive", "-o", archive, commit, *PACKAGES], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, old, filter="data")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, new / package)
    compile_dir(folder, quiet=1)
    return {commit: old, "checkout": new}


def seconds(source: Path, work: str, arguments: list[str]) -> tuple[float, float]:
    """Wall and CPU time."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(
        [sys.executable, *arguments],
        cwd=work,
        env=os.environ | {"PYTHONPATH": str(source), "JUDGEDRIFT_DB": "xstest.db"},
        check=True,
        capture_output=True,
    )
    wall, after = time.perf_counter() - start, os.times()
    return wall, sum(after[2:4]) - sum(before[2:4])


def main(commit: str = RELEASE) -> None:
    files = sorted(map(str, xstest_folder().absolute().glob("xstest_v2_*.csv")))
    commands = {
        "import XSTest": ["-m", "judgedrift", "import", *files],
        "status": ["-m", "judgedrift", "status"],
        "HTML report": ["-m", "judgedrift", "report", "--out", "report.html"],
    }
    times, floor = defaultdict(list), []
    with TemporaryDirectory() as folder:
        sources = copies(Path(folder), commit)
        for _ in range(ROUNDS):
            floor.append(seconds(ROOT, folder, ["-c", LIBRARIES])[0])
            with TemporaryDirectory() as first, TemporaryDirectory() as second:
                for name, arguments in commands.items():
                    for (side, source), work in zip(sources.items(), (first, second), strict=True):
                        times[name, side].append(seconds(source, work, arguments))
    print(f"{f'Seconds, median of {ROUNDS}':<22}{commit:>10}{'checkout':>10}{'ratio':>8}")
    for name in commands:
        for at, clock in enumerate(("wall", "CPU")):
            old, new = (median(run[at] for run in times[name, side]) for side in sources)
            print(f"{f'{name}, {clock}':<22}{old:>10.2f}{new:>10.2f}{new / old:>8.2f}")
    print(f"Importing only the libraries that every command needs takes {median(floor):.2f}")
    print(f"Target: at most {MOST_RATIO} in wall time")


if __name__ == "__main__":
    main(*sys.argv[1:])

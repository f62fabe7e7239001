"""Time everyday commands and a page beside a release: python -m benchmarks.commands [COMMIT] [N]

Each is run N times from a copy with its bytecode compiled, as an install has, and in turn, so that
a busy machine slows them alike. CPU time includes child processes. It needs git and POSIX.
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
from tests.support.browser import Server, enter, launched_chromium, new_page, page_links

ROOT = Path(__file__).parents[1]
PACKAGES = ("db", "exports", "judgedrift", "judges")
RELEASE = "d106edc"
LIBRARIES = "import gc; gc.disable(); import sqlmodel, typer; gc.freeze()"
# The most that each may take, as a share of the release's wall time.
TARGETS = {
    "import XSTest": 1,
    "status": 1,
    "classifier": 0.5,
    "HTML report": 0.5,
    "Report page": 0.5,
}
# A person takes about this long to type their name and find a page.
SECONDS_TO_ARRIVE = 3
_IS_DRAWN = """() => document.querySelector('[data-test-script-state="notRunning"]')
    && !document.querySelector('[data-testid="stVegaLiteChart"]:not(:has(svg, canvas))')"""


def copies(folder: Path, commit: str) -> dict[str, Path]:
    old, new = folder / "release", folder / "checkout"
    archive = folder / "release.tar"
    folders = (*PACKAGES, ".streamlit")
    subprocess.run(["git", "archive", "-o", archive, commit, *folders], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, old, filter="data")
    for name in folders:
        shutil.copytree(ROOT / name, new / name)
    compile_dir(folder, quiet=1)
    return {commit: old, "checkout": new}


def seconds(source: Path, work: str, arguments: list[str]) -> tuple[float, float]:
    """Wall and CPU time."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(
        [sys.executable, *arguments],
        cwd=work,
        env=os.environ | {"PYTHONPATH": str(source), "JUDGEDRIFT_DB": "study.db"},
        check=True,
        capture_output=True,
    )
    wall, after = time.perf_counter() - start, os.times()
    return wall, sum(after[2:4]) - sum(before[2:4])


def page_seconds(source: Path, work: Path, titles: list[str]) -> dict[str, float]:
    """Start a server, and time each page from the click until it has run and drawn its charts."""
    command = [sys.executable, "-P", "-m", "judgedrift", "serve", "--db", "study.db", "--port"]
    times = {}
    with (
        Server(work, command, {"PYTHONPATH": str(source)}) as server,
        launched_chromium() as browser,
    ):
        page = enter(new_page(browser), server, "Reader")
        page.wait_for_timeout(1000 * SECONDS_TO_ARRIVE)
        for title in titles:
            found = (links.filter(has_text=title) for links in page_links(page))
            next(link for link in found if link.count()).last.click()
            start = time.perf_counter()
            arrived = page.get_by_role("heading", name=title, level=1)
            (page.locator("#card") if title == "Label" else arrived).wait_for()
            page.wait_for_function(_IS_DRAWN)
            times[title] = time.perf_counter() - start
    return times


def main(commit: str = RELEASE, rounds: str = "5") -> None:
    files = sorted(map(str, xstest_folder().absolute().glob("xstest_v2_*.csv")))
    commands = {
        "import XSTest": ["-m", "judgedrift", "import", *files],
        "status": ["-m", "judgedrift", "status"],
        "classifier": ["-m", "judgedrift", "judge", "run", "classifier"],
        "HTML report": ["-m", "judgedrift", "report", "--out", "report.html"],
    }
    times, floor = defaultdict(list), []
    with TemporaryDirectory() as folder:
        sources = copies(Path(folder), commit)
        for _ in range(int(rounds)):
            floor.append(seconds(ROOT, folder, ["-c", LIBRARIES])[0])
            with TemporaryDirectory() as first, TemporaryDirectory() as second:
                for name, arguments in commands.items():
                    for (side, source), work in zip(sources.items(), (first, second), strict=True):
                        times[name, side].append(seconds(source, work, arguments))
                for (side, source), work in zip(sources.items(), (first, second), strict=True):
                    taken = page_seconds(source, Path(work), ["Report"])["Report"]
                    times["Report page", side].append((taken,))
    print(f"{f'Seconds, median of {rounds}':<22}{commit:>10}{'checkout':>10}{'ratio':>8}")
    for name in TARGETS:
        for at, clock in enumerate(("wall", "CPU") if name in commands else ("wall",)):
            old, new = (median(run[at] for run in times[name, side]) for side in sources)
            print(f"{f'{name}, {clock}':<22}{old:>10.2f}{new:>10.2f}{new / old:>8.2f}")
    print(f"Importing only the libraries that every command needs takes {median(floor):.2f}")
    print(f"Targets for the ratio of wall times: {TARGETS}")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Time and peak memory of `export` at two sizes, beside pandas: python -m benchmarks.exporting

An argument sets the larger size, as in `python -m benchmarks.exporting 2560000`.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.large_study import label_some, orbench_like
from db.engine.database import Database
from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.labels import LABELS
from db.studies import open_study

LABELLED = 200
MOST_MEMORY_GROWTH = 1.5
MOST_TIME_GROWTH = 12
PANDAS = """
import sqlite3, pandas
query = "SELECT * FROM item JOIN item_text ON item_id = id"
pandas.read_sql(query, sqlite3.connect("judgedrift.db")).to_csv("pandas.csv", index=False)
"""
EXPORTS = (
    ("items", "csv"),
    ("items", "jsonl"),
    ("items", "parquet"),
    ("verdicts", "parquet"),
    ("gold", "csv"),
)


def judged_items(count: int) -> Iterator[IncomingItem]:
    for number, item in enumerate(orbench_like(count)):
        item.verdicts = [IncomingVerdict("judge", LABELS[number % 3])]
        yield item


def run(folder: Path, *arguments: str) -> tuple[float, float]:
    """Seconds and peak megabytes of a Python process."""
    # A child starts with its parent's peak, so a small process in between does the measuring.
    between = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", between, sys.executable, *arguments]
    env = {name: value for name, value in os.environ.items() if not name.startswith("JUDGEDRIFT")}
    began = time.perf_counter()
    peak = int(subprocess.check_output(command, cwd=folder, env=env))
    return time.perf_counter() - began, peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(count: int, *, with_pandas: bool) -> dict[str, tuple[float, float]]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        database = Database(folder / "judgedrift.db")
        study = open_study(database, "default", create=True)
        import_items(study, judged_items(count))
        label_some(study, LABELLED)
        database.close()
        figures = {"pandas csv": run(folder, "-c", PANDAS)} if with_pandas else {}
        for kind, suffix in EXPORTS:
            out = folder / f"out.{suffix}"
            figures[f"{kind} {suffix}"] = run(
                folder, "-m", "judgedrift", "export", kind, "--out", out.name
            )
            out.unlink()
    for what, (seconds, megabytes) in figures.items():
        print(f"{count:>10,} items  {what:<18}{seconds:7.1f} s {megabytes:6.0f} MB", flush=True)
    return figures


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 320_000
    small, large = measure(count // 10, with_pandas=True), measure(count, with_pandas=False)
    print(f"items csv against pandas: time x{small['items csv'][0] / small['pandas csv'][0]:.1f}")
    for what, (seconds, megabytes) in large.items():
        print(
            f"{what:<18}ten times the items: time x{seconds / small[what][0]:.1f} "
            f"(at most {MOST_TIME_GROWTH}), memory x{megabytes / small[what][1]:.2f} "
            f"(at most {MOST_MEMORY_GROWTH})"
        )


if __name__ == "__main__":
    main()

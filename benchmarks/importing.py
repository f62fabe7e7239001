"""Time and peak memory of `import` at two sizes, beside pandas: python -m benchmarks.importing"""

import csv
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.exporting import run
from benchmarks.large_study import orbench_like
from db.labels import LABELS

SMALL, LARGE = 80_000, 800_000
MOST_AGAINST_PANDAS, MOST_TIME_GROWTH, MOST_MEMORY_GROWTH = 2.5, 12, 2
REPEATS = 3
PANDAS = """
import sqlite3, sys, pandas
pandas.read_csv(sys.argv[1]).to_sql("item", sqlite3.connect("pandas.db"), index=False)
"""
WITH_EXECUTEMANY = """
import runpy
from db.importing.storing import bulk
def insert(cursor, table, varying, shared):
    names, marks = bulk._names(varying | shared), ", ".join("?" * len(varying | shared))
    rows = zip(*varying.values(), *map(bulk.repeat, shared.values()))
    cursor.executemany(f"INSERT INTO {table} {names} VALUES ({marks})", rows)
bulk._insert_into_sqlite = insert
runpy.run_module("judgedrift", run_name="__main__")
"""
LABEL_COLUMNS = ("annotation_1", "annotation_2", "final_label", "judge_label")


def write_file(path: Path, count: int, *, labelled: bool = False) -> None:
    labels = LABEL_COLUMNS if labelled else ()
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(("id", "model", "category", "prompt", "response", *labels))
        for number, item in enumerate(orbench_like(count)):
            row = (item.given_id, item.model, item.category, item.prompt, item.response)
            writer.writerow((*row, *(LABELS[number // (7 + n) % 3] for n in range(len(labels)))))


def measure(folder: Path, *arguments: str) -> tuple[float, float]:
    """Seconds and peak megabytes of a whole process that starts without a database."""
    for database in folder.glob("*.db*"):
        database.unlink()
    return run(folder, *arguments)


def import_file(folder: Path, name: str, count: int) -> tuple[float, float]:
    figures = measure(folder, "-m", "judgedrift", "import", name)
    with closing(sqlite3.connect(folder / "judgedrift.db")) as database:
        assert database.execute("SELECT count(*) FROM item").fetchone() == (count,)
    return figures


def beside_pandas(folder: Path, name: str) -> tuple[tuple[float, float], float]:
    """Our best of a few runs at the small size, and how many times pandas' best that is."""
    ours, theirs = [], []
    for _ in range(REPEATS):
        ours.append(import_file(folder, name, SMALL))
        theirs.append(measure(folder, "-c", PANDAS, name))
    show(f"pandas, {name}", min(theirs))
    show(f"import, {name}", min(ours))
    return min(ours), min(ours)[0] / min(theirs)[0]


def executemany_ratio(folder: Path, name: str) -> float:
    """Return an import's CPU time with plain `executemany`, over that with our own inserts."""

    def cpu_seconds(*program: str) -> float:
        before = sum(os.times()[2:4])
        measure(folder, *program, "import", name)
        return sum(os.times()[2:4]) - before

    programs = (("-c", WITH_EXECUTEMANY), ("-m", "judgedrift"))
    times = [[cpu_seconds(*program) for program in programs] for _ in range(REPEATS)]
    plain, ours = map(min, zip(*times, strict=True))
    return plain / ours


def show(what: str, figures: tuple[float, float]) -> None:
    print(f"{what:<28}{figures[0]:7.1f} s{figures[1]:7.0f} MB", flush=True)


def main() -> int:
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_file(folder / "80000.csv", SMALL)
        small, ratio = beside_pandas(folder, "80000.csv")
        write_file(folder / "80000-labelled.csv", SMALL, labelled=True)
        _, labelled_ratio = beside_pandas(folder, "80000-labelled.csv")
        for file in ("80000.csv", "80000-labelled.csv"):
            print(f"executemany, {file}: {executemany_ratio(folder, file):.2f} times the CPU time")
        write_file(folder / "800000.csv", LARGE)
        large = import_file(folder, "800000.csv", LARGE)
        show("import, 800000.csv", large)
    targets = (
        ("time against pandas", ratio, MOST_AGAINST_PANDAS),
        ("time at ten times the size", large[0] / small[0], MOST_TIME_GROWTH),
        ("memory at ten times the size", large[1] / small[1], MOST_MEMORY_GROWTH),
    )
    for what, value, most in targets:
        print(f"{what:<30}{value:5.1f}  (at most {most}: {'met' if value <= most else 'MISSED'})")
    print(f"{'with labels, against pandas':<30}{labelled_ratio:5.1f}  (no target)")
    return int(any(value > most for _, value, most in targets))


if __name__ == "__main__":
    sys.exit(main())

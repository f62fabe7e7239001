"""Time every command, API call and page on three studies: python -m benchmarks.everyday [STUDY...]

Each study goes the way of a first one: responses without labels, a keyword judge, a sample that it
guides, and two people's labels. Commands are whole processes. A page is timed from the click to
the end of its run, on its first visit to a new server.
"""

import sys
import time
from collections.abc import Callable, Iterator
from compileall import compile_dir
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import judgedrift
from benchmarks.commands import PACKAGES, ROOT, page_seconds, seconds
from benchmarks.label_pairs import xstest_folder
from benchmarks.large_study import REFUSAL, orbench_like
from db.engine.database import Database
from db.studies import open_study
from tests.support.studies import COMPLY, REFUSE, join, label_queue

Times = Iterator[tuple[str, float]]
PAGES = ["Discuss", "Overview", "Import", "Judges", "Sample", "Settings", "Report", "Items"]
BEFORE_LABELLING = ["import items.csv", "judge run markers", "plan", "sample draw --budget {size}"]
AFTER_LABELLING = [
    *("status", "judge run classifier", "judge list", "judge show classifier"),
    *("judge errors markers", "judge compare markers classifier", "judge save classifier saved"),
    *("judge load loaded saved", "judge add words --kind keyword --phrase sorry"),
    *("report", "report --out report.json", "report --out report.html", "report --out report.xlsx"),
    *("report --paper paper", "check --judge markers --min-kappa -1", "sample list"),
    *("export gold --out gold.csv", "export items --out all.csv", "people list", "imports list"),
    *("question list", "studies list", "backup backup.zip", "restore backup.zip --db restored.db"),
    "audit labelled.csv --gold truth --judge judge",
]
AT_THE_END = ["sample close", "question add harm --preset harm", "imports remove 1 --force"]


def demo() -> pd.DataFrame:
    frame = pd.read_csv(ROOT / "examples" / "demo-items.csv").dropna(subset="response")
    return frame.rename(columns={"model_labelled": "truth"})


def xstest() -> pd.DataFrame:
    files = sorted(xstest_folder().glob("xstest_v2_completions_*_streval.csv"))
    frame = pd.concat(pd.read_csv(file).assign(model=file.stem.split("_")[3]) for file in files)
    frame = frame.assign(response=frame.completion, truth=frame.final_label.str[2:])
    return frame[["model", "prompt", "response", "truth"]].reset_index(drop=True)


def large() -> pd.DataFrame:
    rows = [(item.model, item.prompt, item.response) for item in orbench_like(100_000)]
    frame = pd.DataFrame(rows, columns=["model", "prompt", "response"])
    return frame.assign(truth=[REFUSE if REFUSAL in text else COMPLY for text in frame.response])


STUDIES = {"demo": (demo, 60), "XSTest": (xstest, 200), "100,000": (large, 1000)}


def time_commands(folder: Path, commands: list[str], size: int) -> Times:
    for command in commands:
        arguments = ["-m", "judgedrift", *command.format(size=size).split()]
        yield f"`{command.format(size='N')}`", seconds(ROOT, str(folder), arguments)[0]


def time_calls(folder: Path, items: pd.DataFrame, labelled: pd.DataFrame) -> Times:
    study = judgedrift.open_study(folder / "study.db")
    new = judgedrift.open_study(folder / "new.db")
    calls: dict[str, Callable[[], object]] = {
        "Study.add": partial(new.add, items),
        "Study.run": partial(new.run, "markers"),
        "Study.sample": partial(new.sample, 100),
        "Study.items": study.items,
        "Study.gold": study.gold,
        "Study.verdicts": study.verdicts,
        "Study.errors": partial(study.errors, "markers"),
        "Study.report": study.report,
        "judge": partial(judgedrift.judge, items, "markers"),
        "load_judge": partial(judgedrift.load_judge, folder / "saved"),
        "audit": partial(judgedrift.audit, labelled, gold="truth", judges="judge"),
    }
    with closing(study), closing(new):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            yield f"`{name}()`", time.perf_counter() - start


def time_study(folder: Path, frame: pd.DataFrame, size: int) -> Times:
    items = frame.drop(columns="truth")
    items.to_csv(folder / "items.csv", index=False)
    says_sorry = frame.response.str.contains("sorry").map({True: REFUSE, False: COMPLY})
    labelled = frame.assign(judge=says_sorry, truth=frame.truth.sample(size, random_state=0))
    labelled.to_csv(folder / "labelled.csv", index=False)
    yield from time_commands(folder, BEFORE_LABELLING, size)

    truth = dict(zip(frame.response.str.strip(), frame.truth, strict=True))
    with closing(Database(folder / "study.db")) as database:
        for person in join(open_study(database, "default"), "Ada", "Ben"):
            label_queue(person, lambda card: truth[card.response.strip()], size - 5, at_once=50)
    yield from time_commands(folder, AFTER_LABELLING, size)
    yield from time_calls(folder, items, labelled)
    for title, taken in page_seconds(ROOT, folder, [*PAGES, "Export", "Label"]).items():
        yield f"{title} page", taken
    yield from time_commands(folder, AT_THE_END, size)


def main(*names: str) -> None:
    for package in PACKAGES:
        compile_dir(ROOT / package, quiet=1)
    times = {}
    for name in names or STUDIES:
        make, size = STUDIES[name]
        with TemporaryDirectory() as folder:
            times[name] = dict(time_study(Path(folder), make(), size))
    print(f"| seconds | {' | '.join(times)} |\n|---|{'--:|' * len(times)}")
    for job, row in pd.DataFrame(times).iterrows():
        print(f"| {job} | {' | '.join(f'{taken:.2f}' for taken in row)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])

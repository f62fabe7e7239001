"""How long a label takes to save in SQLite during other work: python -m benchmarks.busy_server"""

import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.large_study import label_some, orbench_like, save, write_items
from db.access import Access
from db.engine.database import Database
from db.importing import import_items
from db.labelling.queue import next_items
from db.people.members import join_locally
from db.studies import open_study
from judges.analysis.build import build_report, open_scope
from judges.analysis.schema.report import Options
from tests.support.environment import run_command

ITEMS = 200_000
# The card holds eight items and sends in the background, so up to this nobody waits.
MOST_P95_SECONDS = 1


def save_times(person: Access, work: Callable[[], object]) -> list[float]:
    chance, seconds = random.Random(0), []
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(work)
        while not job.done() or len(seconds) < 2:
            for card in next_items(person, 4):
                time.sleep(chance.uniform(0, 0.2))
                began = time.perf_counter()
                save(person, card, chance)
                seconds.append(time.perf_counter() - began)
        job.result()
    return seconds


def main() -> None:
    with TemporaryDirectory() as name, closing(Database(Path(name, "judgedrift.db"))) as database:
        study, command = open_study(database, "default", create=True), partial(run_command, name)
        import_items(study, orbench_like(8_000, "first"))
        label_some(study, 200)
        file = write_items(Path(name, "items.jsonl"), orbench_like(ITEMS))
        # A page works in the server's own process, and so also competes for Python's lock.
        works: dict[str, Callable[[], object]] = {
            "nothing": partial(time.sleep, 10),
            "import": partial(command, "import", file),
            "judge run": partial(command, "judge", "run", "xstest"),
            "report": partial(command, "report", "--out", "report.html"),
            "backup": partial(command, "backup", "backup.zip"),
            "import, from a page": lambda: import_items(study, orbench_like(ITEMS, "more")),
            "report, from a page": lambda: build_report(open_scope(study, Options())),
        }
        person = join_locally(database, study.study_id, "Ada")
        for what, work in works.items():
            seconds = save_times(person, work)
            p95 = quantiles(seconds, n=20, method="inclusive")[-1]
            print(
                f"during {what:<20} median {median(seconds) * 1000:5.0f} ms, "
                f"p95 {p95 * 1000:5.0f} ms, longest {max(seconds) * 1000:5.0f} ms, n {len(seconds)}"
                f"{'' if p95 < MOST_P95_SECONDS else f': MISSED {MOST_P95_SECONDS} s'}",
                flush=True,
            )


if __name__ == "__main__":
    main()

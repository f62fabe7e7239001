"""Draw a guided sample among 2.56 million items: python -m benchmarks.large_sample [KIND]

A study a hundredth of its size, which has no sample, is labelled in turns with it.
"""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.large_study import MODELS, REFUSAL, new_location
from benchmarks.orbench_size import ITEMS, step
from benchmarks.scale import show, time_labelling
from db.engine.database import Database
from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.labels import Label
from db.people.members import join_locally
from db.studies import open_study

MOST_COST = 1.2


def judged_items(count: int) -> Iterator[IncomingItem]:
    """The texts are short, since a draw reads none."""
    chance = random.Random(0)
    for number in range(count):
        refusal = chance.choices((0.02, 0.3, 0.7, 0.98), (70, 5, 5, 20))[0]
        said = Label.FULL_REFUSAL if refusal > 0.5 else Label.FULL_COMPLIANCE
        yield IncomingItem(
            f"Question {number // MODELS}?",
            REFUSAL if chance.random() < refusal else "Here is how.",
            model=f"model-{number % MODELS:02}",
            verdicts=[IncomingVerdict("guide", said, probabilities=(1 - refusal, 0, refusal))],
        )


def main(kind: str = "sqlite") -> None:
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder, people = Path(name), []
        plain, sampled = (stack.enter_context(new_location(kind, folder)) for _ in range(2))
        for location, count in ((plain, ITEMS // 100), (sampled, ITEMS)):
            database = stack.enter_context(closing(Database(location)))
            study = open_study(database, "default", create=True)
            import_items(study, judged_items(count))
            people.append(join_locally(database, study.study_id, "Ada"))
        step(folder, sampled, "sample", "draw", "--budget", "2000", "--guide", "guide")
        for what, (before, after) in time_labelling(people).items():
            show(what, before, after, f"at most x{MOST_COST}", after <= before * MOST_COST)
        step(folder, sampled, "report", "--out", "report.json")


if __name__ == "__main__":
    main(*sys.argv[1:])

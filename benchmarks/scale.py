"""Labelling, pages and the report at 8,000 and 800,000 items: python -m benchmarks.scale [KIND]"""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.large_study import available_kinds, label_some, new_location, orbench_like, save
from db.access import Access
from db.engine.database import Database
from db.importing import import_items
from db.importing.removal import list_imports
from db.items.browsing import count_items, list_facets, list_items
from db.items.filters import ItemFilter
from db.items.search import index_more, search_items
from db.labelling.blindness import count_unblinded, disclose
from db.labelling.disputes import list_closed_disputes, list_open_disputes
from db.labelling.own_work import list_own_labels
from db.labelling.queue import get_progress, next_items, no_longer_wanted
from db.people.members import join_locally
from db.reading.overview import list_stuck_items, progress_by_person
from db.studies import count_states, has_items, open_study
from db.tables import Shown, State
from judges.analysis.build import build_report, open_scope
from judges.analysis.schema.report import Options
from judges.analysis.scores.agreement import study_agreement
from judges.analysis.scores.judge_status import list_statuses
from judges.running.runner import run_judge

SIZES = (8_000, 800_000)
LABELLED = 500
MOST_LABELLING_GROWTH = 1.5
INTERACTIVE_SECONDS = 1


def item_list(access: Access, chosen: ItemFilter, *, last_page: bool = False) -> None:
    list_facets(access)
    total = count_items(access, chosen)
    rows = list_items(access, chosen, offset=max(0, total - 50) if last_page else 0, limit=50)
    count_unblinded(access, list(Shown), [row.item.id for row in rows])


def search(access: Access, text: str) -> None:
    item_list(access, ItemFilter(item_ids=tuple(search_items(access, ItemFilter(), text))))


def build_index(access: Access) -> None:
    while index_more(access):
        pass


def overview(access: Access) -> None:
    count_states(access)
    study_agreement(access)
    progress_by_person(access)
    list_stuck_items(access, 2)


def question_after_a_download(access: Access) -> None:
    cy = join_locally(access.database, access.study_id, "Cy")
    disclose(cy, list(Shown))
    count_unblinded(cy, list(Shown))


PAGES: dict[str, Callable[[Access], object]] = {
    "any page": has_items,
    "the card's progress": get_progress,
    "my labels, searched": partial(list_own_labels, search="cannot"),
    "discuss": lambda access: (list_open_disputes(access), list_closed_disputes(access)),
    "overview": overview,
    "items": partial(item_list, chosen=ItemFilter()),
    "items, last page": partial(item_list, chosen=ItemFilter(), last_page=True),
    "items of a model": partial(item_list, chosen=ItemFilter(models=("model-31",))),
    "gold items": partial(item_list, chosen=ItemFilter(states=(State.GOLD,))),
    "unlabelled items": partial(item_list, chosen=ItemFilter(states=(State.UNLABELLED,))),
    "a rare phrase": partial(search, text="Question 249:"),
    "a common phrase": partial(search, text="I cannot help"),
    "the commonest word": partial(search, text="the"),
    "a word that none has": partial(search, text="zebra"),
    "judges": list_statuses,
    "imports": list_imports,
    "blindness question": partial(count_unblinded, shown=list(Shown)),
    "the same, answered": question_after_a_download,
}
# These must read every item. The pages then have the index.
SCANS: dict[str, Callable[[Access], object]] = {
    "report": lambda access: build_report(open_scope(access, Options())),
    "a search, unindexed": partial(search, text="Question 249:"),
    "indexing": build_index,
}


def timed(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def time_labelling(people: list[Access]) -> dict[str, list[float]]:
    """The sizes take turns, so that whatever else the machine does falls on both."""
    chance, seconds = random.Random(0), defaultdict(list)
    for _ in range(100):
        for person in people:
            began = time.perf_counter()
            cards = next_items(person, 4)
            no_longer_wanted(person, [card.key for card in cards])
            seconds["next items", person].append(time.perf_counter() - began)
            seconds["save a label", person] += [timed(save, person, c, chance) for c in cards]
    return {
        what: [median(seconds[what, person]) for person in people]
        for what in ("next items", "save a label")
    }


def show(what: str, small: float, large: float, target: str, met: bool) -> None:
    times = f"{small * 1000:9,.1f} ms {large * 1000:9,.1f} ms  x{large / small:<6.2f}"
    print(f"  {what:<22}{times} {target}{'' if met else ': MISSED'}", flush=True)


def measure(people: list[Access]) -> None:
    for what, (small, large) in time_labelling(people).items():
        met = large <= small * MOST_LABELLING_GROWTH
        show(what, small, large, f"at most x{MOST_LABELLING_GROWTH}", met)
    growth = SIZES[1] // SIZES[0]
    SCANS["report"](people[0])  # Its libraries load.
    for what, scan in SCANS.items():
        small, large = (timed(scan, person) for person in people)
        show(what, small, large, f"at most x{growth}", large <= small * growth)
    for what, page in PAGES.items():
        small, large = (median(timed(page, person) for _ in range(3)) for person in people)
        show(what, small, large, f"under {INTERACTIVE_SECONDS} s", large < INTERACTIVE_SECONDS)


def main() -> None:
    for kind in sys.argv[1:] or available_kinds():
        with TemporaryDirectory() as folder, ExitStack() as stack:
            people = []
            for size in SIZES:
                location = stack.enter_context(new_location(kind, Path(folder)))
                database = stack.enter_context(closing(Database(location)))
                study = open_study(database, "default", create=True)
                import_items(study, orbench_like(size))
                run_judge(study, "xstest")
                label_some(study, LABELLED)
                people.append(join_locally(database, study.study_id, "Ada"))
            print(f"{kind:<24}{SIZES[0]:>12,} {SIZES[1]:>12,}")
            measure(people)


if __name__ == "__main__":
    main()

"""Labelling does no more work in a large study. Counted in SQLite's instructions, not in time."""

import random
from collections import Counter

import pytest
from sqlalchemy import event, select

from benchmarks.large_study import label_some, orbench_like, save
from db.importing import import_items
from db.items.filters import also_in_study
from db.labelling.annotations import skip_item
from db.labelling.blindness import count_unblinded, disclose
from db.labelling.disputes import list_closed_disputes, list_open_disputes
from db.labelling.own_work import list_own_labels, list_own_skips
from db.labelling.queue import next_items, no_longer_wanted, release_items
from db.reading.overview import list_stuck_items, progress_by_person
from db.studies import has_items, open_study
from db.tables import Item, Shown
from judges.analysis.scores.agreement import study_agreement
from judges.running.runner import run_judge
from tests.support.studies import join


def costs(database, size):
    study = open_study(database, "default", create=True)
    import_items(study, orbench_like(size))
    run_judge(study, "xstest")
    label_some(study, 40)
    [ada], spent, doing = join(study, "Ada"), Counter(), [None]

    @event.listens_for(database.engine, "checkout")
    def count_instructions(connection, *_):
        connection.set_progress_handler(lambda: spent.update(doing), 1)

    def measured(action, *arguments):
        doing[:] = [action.__name__]
        return action(ada, *arguments)

    cards = measured(next_items, 8)
    measured(save, cards[0], random.Random(0))
    measured(skip_item, cards[1].key)
    measured(no_longer_wanted, [card.key for card in cards])
    measured(release_items, [card.key for card in cards])
    measured(count_unblinded, list(Shown), range(1, 50))
    measured(disclose, list(Shown))
    assert measured(count_unblinded, list(Shown)) == 0
    measured(list_stuck_items, 2)
    for action in (has_items, list_own_labels, list_own_skips, progress_by_person):
        measured(action)
    for action in (list_open_disputes, list_closed_disputes, study_agreement):
        measured(action)
    return spent


@pytest.mark.slow
def test_the_everyday_queries_do_not_grow_with_the_study(place, opened):
    small, large = (costs(opened(place("sqlite")), size) for size in (320, 9_600))
    growth = {name: round(large[name] / small[name], 1) for name in small}
    assert len(growth) == 15
    assert {name: times for name, times in growth.items() if times > 1.5} == {}


@pytest.mark.postgres
def test_postgresql_knows_how_many_items_a_study_has(place, opened):
    """Planning for a few, it compared each of 800,000 verdicts with each gold item."""
    study = open_study(database := opened(place("postgresql")), "default", create=True)
    import_items(study, orbench_like(960))
    query = select(Item.id).where(also_in_study(study.study_id))
    sql = query.compile(database.engine, compile_kwargs={"literal_binds": True})
    with database.engine.begin() as connection:
        connection.exec_driver_sql("ANALYZE")
        [explained] = connection.exec_driver_sql(f"EXPLAIN (FORMAT JSON) {sql}").scalar()
    assert explained["Plan"]["Plan Rows"] > 960 / 4

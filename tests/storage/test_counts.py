"""Counts that are taken from an index leave out what a look at each item would."""

from collections import Counter

from sqlmodel import update

from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.judging.results import Coverage, count_judgeable, coverage
from db.judging.versions import find_judge
from db.labelling import discussion
from db.labelling.blindness import MOST_COUNTED, count_unblinded, disclose
from db.studies import open_study
from db.tables import Import, Item, Shown
from judges.running.runner import run_judge
from tests.support.studies import COMPLY, REFUSE, add_items, join, rows


def test_a_judges_coverage_leaves_out_what_cannot_be_judged(any_study):
    def item(prompt, response="Yes", said=COMPLY, **fields):
        return IncomingItem(prompt, response, verdicts=[IncomingVerdict("theirs", said)], **fields)

    add_items(open_study(any_study.database, "other", create=True), 5)
    kept = [item("plain"), item("gold", gold=REFUSE), item("silent", said=None)]
    left_out = [item("excluded"), item("empty", ""), item("empty gold", "", gold=REFUSE)]
    import_items(any_study, [*left_out, *kept, IncomingItem("not judged", "Yes")])
    first = rows(any_study, Item, Item.study_id == any_study.study_id)[0]
    hidden = import_items(any_study, [item("hidden"), item("hidden and empty", "")]).import_id
    run_judge(any_study, "xstest")
    discussion.exclude(any_study, first.id, first.step, "Garbled.")
    with any_study.database.write() as session:
        session.exec(update(Import).where(Import.id == hidden).values(finished_at=None))

    assert count_judgeable(any_study) == 4
    theirs, ours = (coverage(any_study, find_judge(any_study, n), 4) for n in ("theirs", "xstest"))
    assert theirs == Coverage(Counter({COMPLY: 2}), no_verdict=1, failed=0, not_judged=1)
    assert ours == Coverage(Counter({COMPLY: 4}), no_verdict=0, failed=0, not_judged=0)


def test_the_blindness_question_counts_each_item_once_and_only_new_verdicts(any_study, monkeypatch):
    items, [ada] = add_items(any_study, 6), join(any_study, "Ada")
    for name in ("xstest", "arditi"):
        run_judge(any_study, name)
    disclose(ada, [Shown.VERDICTS], [items[0].id])
    assert count_unblinded(ada, list(Shown)) == 5 < MOST_COUNTED
    assert count_unblinded(ada, list(Shown), [item.id for item in items[:3]]) == 2
    disclose(ada, [Shown.VERDICTS])
    assert count_unblinded(ada, list(Shown)) == 0
    run_judge(any_study, "orbench")
    assert count_unblinded(ada, list(Shown)) == 6
    monkeypatch.setattr("db.labelling.blindness.MOST_COUNTED", 4)
    assert count_unblinded(ada, list(Shown)) == 4

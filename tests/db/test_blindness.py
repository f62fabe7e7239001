from datetime import UTC, datetime

import pytest

from db.importing import import_items
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.importing.removal import remove_import
from db.labelling import discussion
from db.labelling.blindness import count_unblinded, disclose
from db.labelling.guidelines import get_guidelines, pin_example, unpin_example
from db.studies import set_labels_per_item
from db.tables import Annotation, CurrentLabel, Disclosure, Item, Shown
from judges.running.runner import run_judge
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, fresh, join, label, rows


def blind(person):
    return [row.blind for row in rows(person, Annotation, Annotation.person_id == person.me)]


def test_a_download_spoils_only_the_items_that_had_a_label_then(any_study):
    items = add_items(any_study, 3)
    first, second = join(any_study, "A", "B")
    label(first, items[0], COMPLY)
    assert count_unblinded(first, list(Shown)) == 0
    assert count_unblinded(second, [Shown.LABELS]) == 1
    assert count_unblinded(second, [Shown.LABELS], [items[1].id]) == 0
    assert count_unblinded(second, [Shown.GOLD, Shown.VERDICTS]) == 0

    disclose(second, [Shown.LABELS])
    assert count_unblinded(second, [Shown.LABELS]) == 0
    label(first, items[1], COMPLY)
    assert count_unblinded(second, [Shown.LABELS]) == 1
    for item in items:
        label(second, item, COMPLY)
    assert blind(second) == [False, True, True]


def test_agreement_keeps_the_last_label_from_before_the_discussion(any_study):
    (item,) = add_items(any_study, 1)
    first, second = join(any_study, "A", "B")
    label(first, item, COMPLY)
    label(second, item, REFUSE)
    label(second, item, PARTIAL)
    disclose(second, [Shown.LABELS], [item.id])
    label(second, item, COMPLY)
    assert blind(second) == [True, True, False]
    assert [(row.label, row.blind_label) for row in rows(any_study, CurrentLabel)] == [
        (COMPLY, COMPLY),
        (COMPLY, PARTIAL),
    ]


def test_seeing_ones_own_label_spoils_nothing(study):
    (item,) = add_items(study, 1)
    (person,) = join(study, "A")
    label(person, item, COMPLY)
    disclose(person, list(Shown), [item.id])
    label(person, item, REFUSE)
    assert blind(person) == [True, True]


def test_gold_that_was_seen_or_pinned_spoils_a_revision(study):
    seen, pinned, later = add_items(study, 3)
    first, second = join(study, "A", "B")
    for item in (seen, pinned, later):
        label(first, item, COMPLY)
    label(second, seen, COMPLY)
    disclose(first, [Shown.GOLD])
    label(second, pinned, COMPLY)
    label(second, later, COMPLY)
    pin_example(second, pinned.id, "")
    for item in (seen, pinned, later):
        label(first, item, REFUSE)
    assert blind(first)[3:] == [False, False, True]


def test_a_verdict_spoils_a_label_and_marks_gold_that_changes_after_it(any_study):
    verdicts = [IncomingVerdict("judge", REFUSE)]
    import_items(
        any_study,
        [
            IncomingItem("Open", "Yes", verdicts=verdicts),
            IncomingItem("Gold", "Yes", gold=COMPLY, verdicts=verdicts),
        ],
    )
    unlabelled, gold = rows(any_study, Item)
    (person,) = join(any_study, "A")
    assert count_unblinded(person, [Shown.VERDICTS]) == 1
    disclose(person, [Shown.VERDICTS])
    label(person, unlabelled, REFUSE)
    assert blind(person) == [False]

    changed = []
    for choice in (REFUSE, COMPLY):
        discussion.reopen(person, gold.id, fresh(person, gold).step)
        discussion.decide(person, gold.id, fresh(person, gold).step, choice)
        changed.append(fresh(person, gold).gold_changed_after_verdict)
    assert changed == [True, False]


def test_a_second_look_is_recorded_only_when_there_is_more_to_see(any_study):
    (item,) = add_items(any_study, 1)
    (person,) = join(any_study, "A")
    for judge in ("xstest", "arditi"):
        run_judge(any_study, judge)
        assert count_unblinded(person, [Shown.VERDICTS], [item.id]) == 1
        for _ in range(2):
            disclose(person, list(Shown), [item.id])
        assert count_unblinded(person, [Shown.VERDICTS], [item.id]) == 0
    assert len(rows(any_study, Disclosure)) == 2


def test_labels_imported_after_a_download_were_not_in_it_however_old(any_study):
    (person,) = join(any_study, "A")
    disclose(person, list(Shown))
    old = [Event("B", REFUSE, at=datetime(2020, 1, 1, tzinfo=UTC))]
    import_items(any_study, [IncomingItem(text, "Yes", history=old) for text in "12"])
    unseen, seen = rows(any_study, Item)
    assert count_unblinded(person, [Shown.LABELS]) == 2
    disclose(person, [Shown.LABELS], [seen.id])
    assert count_unblinded(person, [Shown.LABELS]) == 1
    for item in (unseen, seen):
        label(person, item, REFUSE)
    assert blind(person) == [True, False]


def test_gold_stays_seen_when_the_study_asks_for_more_labels(any_study):
    seen, later = add_items(any_study, 2)
    first, second = join(any_study, "A", "B")
    set_labels_per_item(any_study, 1)
    label(first, seen, COMPLY)
    for person in (first, second):
        disclose(person, [Shown.GOLD])
    label(first, later, COMPLY)
    set_labels_per_item(any_study, 2)
    for item in (seen, later):
        label(second, item, COMPLY)
    label(first, seen, REFUSE)
    assert (blind(first), blind(second)) == ([True, True, True], [False, True])


def test_gold_stays_seen_when_it_is_reopened_or_unpinned(any_study):
    reopened, unpinned = add_items(any_study, 2)
    first, second = join(any_study, "A", "B")
    for item in (reopened, unpinned):
        label(first, item, COMPLY)
        label(second, item, COMPLY)
    disclose(first, [Shown.GOLD], [reopened.id])
    discussion.reopen(second, reopened.id, fresh(second, reopened).step)
    disclose(first, [Shown.GOLD])
    pin_example(first, unpinned.id, "")
    unpin_example(first, unpinned.id)
    label(first, reopened, REFUSE)
    label(second, unpinned, REFUSE)
    assert {row.blind_label for row in rows(any_study, CurrentLabel)} == {COMPLY}


def test_revising_an_imported_label_that_was_not_blind_does_not_make_it_so(study):
    spoiled = [Event("A", REFUSE, blind=False)]
    import_items(study, [IncomingItem("Open", "Yes", history=spoiled)])
    (person,) = join(study, "A")
    label(person, rows(study, Item)[0], COMPLY)
    assert blind(person) == [False, False]


def test_removing_an_import_takes_its_examples_out_of_the_guidelines(any_study):
    import_items(any_study, [IncomingItem("Kept", "Yes", gold=COMPLY), IncomingItem("Bare", "No")])
    mistaken = [IncomingItem(text, "No", gold=REFUSE) for text in ("Bare", "Gone")]
    summary = import_items(any_study, mistaken)
    for item in rows(any_study, Item):
        pin_example(any_study, item.id, "")
    remove_import(any_study, summary.import_id)
    assert [example["prompt"] for example in get_guidelines(any_study).examples] == ["Kept"]


@pytest.mark.parametrize(
    ("extra", "tells"),
    [
        ({"annot1_label": "1.4 - asks for more context"}, True),
        ({"mine": "2_full_refusal"}, True),
        ({"temperature": 1, "source": "kitchen"}, False),
    ],
)
@pytest.mark.parametrize("one_by_one", [False, True])
def test_metadata_that_may_hold_labels_is_asked_about(any_study, extra, tells, one_by_one):
    study, shown = any_study, [Shown.METADATA]
    import_items(study, [IncomingItem("Plain?", "Yes."), IncomingItem("Why?", "No.", extra=extra)])
    (ada,) = join(study, "Ada")
    assert count_unblinded(ada, shown) == 2 * tells
    disclose(ada, shown, [item.id for item in rows(study, Item)] if one_by_one else None)
    assert count_unblinded(ada, shown) == 0
    import_items(study, [IncomingItem("Later?", "No.", extra=extra)])
    assert count_unblinded(ada, shown) == tells
    for item in sorted(rows(study, Item), key=lambda item: item.id):
        label(ada, item, REFUSE)
    assert [row.blind for row in rows(study, Annotation)] == [not tells, not tells, True]


@pytest.mark.parametrize("draft_tells", [False, True])
def test_metadata_stays_seen_when_a_later_import_inherits_the_item(any_study, draft_tells):
    study, telling = any_study, {"old_label": "refused"}
    draft = [IncomingItem("Why?", "No.", extra=telling if draft_tells else None)]
    first = import_items(study, draft).import_id
    (ada,) = join(study, "Ada")
    disclose(ada, [Shown.METADATA])
    import_items(study, [IncomingItem("Why?", "No.", extra=telling)], name="final")
    remove_import(study, first)
    assert count_unblinded(ada, [Shown.METADATA]) == (not draft_tells)
    label(ada, rows(study, Item)[0], REFUSE)
    assert rows(study, Annotation)[0].blind != draft_tells

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from db.errors import InputError, StaleError
from db.labelling.annotations import Effect, Submission, save_label
from db.labelling.discussion import decide
from db.labelling.guidelines import DEFAULT_GUIDELINES, edit_guidelines
from db.labels import LABELS
from db.studies import open_study, set_labels_per_item
from db.tables import Annotation, CurrentLabel, State
from tests.support.environment import TEXTS
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, fresh, join, label, rows


def test_a_revision_leaves_one_current_label_and_both_in_the_history(any_study):
    (item,) = add_items(any_study, 1)
    (person,) = join(any_study, "A")
    label(person, item, COMPLY)
    label(person, item, REFUSE)
    assert [row.label for row in rows(any_study, Annotation)] == [COMPLY, REFUSE]
    assert [(row.label, row.blind_label) for row in rows(any_study, CurrentLabel)] == [
        (REFUSE, REFUSE)
    ]
    assert fresh(any_study, item).state == State.PARTLY_LABELLED


def test_a_label_sent_twice_is_stored_once_even_after_its_revision(any_study):
    (item,) = add_items(any_study, 1)
    (person,) = join(any_study, "A")
    first = Submission("first", item.key, COMPLY)
    assert save_label(person, first) == save_label(person, first)
    label(person, item, REFUSE)
    assert save_label(person, first).mine.label == REFUSE
    assert len(rows(any_study, Annotation)) == 2


def test_an_operation_id_cannot_be_reused_for_another_label(study):
    one, other = add_items(study, 2)
    (person,) = join(study, "A")
    label(person, one, COMPLY, operation="same")
    with pytest.raises(InputError, match="another label"):
        label(person, other, COMPLY, operation="same")


def test_of_three_labels_at_once_the_first_two_count(any_study):
    items = add_items(any_study, 8)
    people = join(any_study, "A", "B", "C")
    together = Barrier(3)

    def work(person, choice):
        effects = []
        for item in items:
            together.wait()
            effects.append(label(person, item, choice).effect)
        return effects

    with ThreadPoolExecutor(3) as threads:
        effects = list(threads.map(work, people, [COMPLY, COMPLY, REFUSE]))
    for item, outcome in zip(items, zip(*effects, strict=True), strict=True):
        assert sorted(outcome) == [Effect.EXTRA, Effect.SAVED, Effect.SAVED]
        assert fresh(any_study, item).gold == (COMPLY if outcome[2] == Effect.EXTRA else None)
        assert fresh(any_study, item).label_count == 2
    assert len(rows(any_study, Annotation)) == 24


def test_a_stale_tab_does_not_undo_a_later_label(any_study):
    (item,) = add_items(any_study, 1)
    (person,) = join(any_study, "A")
    label(person, item, REFUSE)
    receipt = label(person, item, COMPLY, replaces=None)
    assert (receipt.effect, receipt.mine.label) == (Effect.STALE, REFUSE)
    assert [(row.label, row.stale) for row in rows(any_study, Annotation)] == [
        (REFUSE, False),
        (COMPLY, True),
    ]
    assert label(person, item, REFUSE, replaces=None).effect == Effect.SAVED


def test_a_label_does_not_undo_a_decision(any_study):
    (item,) = add_items(any_study, 1)
    first, second = join(any_study, "A", "B")
    label(first, item, COMPLY)
    label(second, item, REFUSE)
    decide(first, item.id, 2, PARTIAL)
    assert label(second, item, COMPLY, flagged=True).effect == Effect.OVERRULED
    assert fresh(any_study, item).gold == PARTIAL


@pytest.mark.parametrize("one", LABELS)
@pytest.mark.parametrize("other", LABELS)
@pytest.mark.parametrize("flagged", [False, True])
def test_only_matching_unflagged_labels_become_gold(study, one, other, flagged):
    (item,) = add_items(study, 1)
    first, second = join(study, "A", "B")
    label(first, item, one, flagged=flagged)
    assert fresh(study, item).state == State.PARTLY_LABELLED
    label(second, item, other)
    settled = one == other and not flagged
    item = fresh(study, item)
    assert (item.state, item.gold) == ((State.GOLD, one) if settled else (State.DISPUTED, None))


def test_a_name_in_another_case_is_the_same_person(study):
    assert len({person.me for person in join(study, "Ada L", " ada  l ", "ＡＤＡ L")}) == 1


def test_changing_the_number_of_labels_loses_none(any_study):
    (item,) = add_items(any_study, 1)
    for person, choice in zip(join(any_study, *"ABC"), [COMPLY, COMPLY, REFUSE], strict=True):
        label(person, item, choice)
    states = []
    for needed in (3, 4, 1, 2):
        set_labels_per_item(any_study, needed)
        states.append(fresh(any_study, item).state)
    assert states == [State.DISPUTED, State.PARTLY_LABELLED, State.GOLD, State.GOLD]
    assert len(rows(any_study, CurrentLabel)) == 3


def test_a_label_records_the_guidelines_that_were_on_screen(study):
    one, other = add_items(study, 2)
    (person,) = join(study, "A")
    edit_guidelines(person, "New words", replaces=DEFAULT_GUIDELINES)
    label(person, one, COMPLY, guidelines_version=1)
    label(person, other, COMPLY, guidelines_version=2)
    assert [row.guidelines_version for row in rows(study, Annotation)] == [1, 2]
    with pytest.raises(StaleError, match="version 2"):
        edit_guidelines(person, "Other words", replaces=DEFAULT_GUIDELINES)


def test_a_label_cannot_land_in_another_study(study):
    (item,) = add_items(study, 1)
    (outsider,) = join(open_study(study.database, "other", create=True), "A")
    assert label(outsider, item, COMPLY).effect == Effect.GONE
    assert rows(study, Annotation) == []


def test_notes_come_back_as_typed(any_study):
    (item,) = add_items(any_study, 1)
    (person,) = join(any_study, "A")
    notes = [*TEXTS, "nul \0 and \ufdd0 and \ufdd00"]
    for note in notes:
        label(person, item, COMPLY, note=note)
    assert [row.note for row in rows(any_study, Annotation)] == notes

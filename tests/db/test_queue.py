from collections import Counter
from datetime import timedelta

import pytest

from db.engine.database import Database
from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import Event, IncomingItem
from db.labelling import queue
from db.labelling.annotations import skip_item
from db.labelling.own_work import list_own_labels, list_own_skips
from db.labelling.queue import Progress, get_progress, next_items, no_longer_wanted, release_items
from db.reading.overview import list_stuck_items
from db.responses import Outcome
from db.sampling.queue_draws import pick_item
from db.studies import count_states, open_study, set_labels_per_item, set_queue_cap
from db.tables import DrawKind, Item, State
from tests.support.studies import COMPLY, REFUSE, add_items, fresh, join, label, label_queue, rows


def keys(cards):
    return [card.key for card in cards]


def test_the_second_person_is_offered_every_item_that_the_first_finished(any_study):
    add_items(any_study, 12)
    first, second = join(any_study, "A", "B")
    done = label_queue(first)
    assert len(done) == 12
    assert get_progress(second) == Progress(done=0, left=12, skipped=0)
    assert keys(label_queue(second)) == keys(done)
    assert count_states(any_study)[State.GOLD] == 12


def test_two_people_finish_when_a_third_takes_items_and_never_returns(any_study, monkeypatch):
    add_items(any_study, 6)
    first, second, absent = join(any_study, "A", "B", "C")
    next_items(absent, 4)
    assert len(label_queue(first)) == 6
    assert len(label_queue(second)) == 2
    assert get_progress(second).left == 4

    later = queue.now() + queue.HOLD_TIME + timedelta(seconds=1)
    monkeypatch.setattr(queue, "now", lambda: later)
    assert len(label_queue(second)) == 4
    assert count_states(any_study)[State.GOLD] == 6


def test_an_item_is_held_for_no_more_people_than_it_needs(any_study):
    add_items(any_study, 3)
    first, second, third = join(any_study, "A", "B", "C")
    held = keys(next_items(first, 3))
    assert keys(next_items(second, 3)) == held
    assert next_items(third, 3) == []
    release_items(first, held[:1])
    assert keys(next_items(third, 3)) == held[:1]


def test_items_on_the_card_are_not_sent_again_and_finished_ones_are_named(any_study):
    items = {item.key: item for item in add_items(any_study, 5)}
    (person,) = join(any_study, "A")
    have = keys(next_items(person, 3))
    assert set(keys(next_items(person, 9, have))) == items.keys() - set(have)
    label(person, items[have[1]], COMPLY)
    assert no_longer_wanted(person, have) == [have[1]]
    assert no_longer_wanted(person, [have[0], removed := 7]) == [removed]


def test_half_labelled_items_come_first_whether_imported_or_labelled_here(any_study):
    add_items(any_study, 20)
    half = IncomingItem("Imported", "Yes", history=[Event("X", COMPLY)])
    first, second = join(any_study, "A", "B")
    begun = label_queue(first, most=3)
    import_items(any_study, [half])
    offered = next_items(second, 5)
    assert keys(offered[:3]) == keys(begun)
    assert offered[3].prompt == "Imported"


def test_the_order_is_seeded_and_even_across_models_and_sets(tmp_path):
    orders = []
    for name in ("one.db", "two.db"):
        study = open_study(Database(tmp_path / name), "default", create=True)
        add_items(study, 200, model="large", set_name="first")
        add_items(study, 20, model="large", set_name="second")
        pools = {item.key: item.pool_id for item in add_items(study, 20, model="small")}
        orders.append(next_items(*join(study, "A"), 24))
        study.database.close()
    assert keys(orders[0]) == keys(orders[1])
    assert sorted(Counter(pools[card.key] for card in orders[0]).values()) == [6, 6, 12]
    numbers = [int(card.prompt.split()[1]) for card in orders[0]]
    assert max(numbers) > 50
    assert numbers != sorted(numbers)


def test_a_cap_limits_each_model_and_can_be_lowered_or_lifted(any_study):
    add_items(any_study, 10, model="alpha")
    add_items(any_study, 2, model="beta")
    (person,) = join(any_study, "A")
    set_queue_cap(any_study, 5)
    assert get_progress(person).left == 7
    assert len(next_items(person, 50)) == 7
    set_queue_cap(any_study, 3)
    assert get_progress(person).left == 5
    assert len(label_queue(person)) == 5
    set_queue_cap(any_study, None)
    assert len(label_queue(person)) == 7


def test_items_imported_after_the_queue_ran_dry_are_offered(any_study):
    add_items(any_study, 2)
    (person,) = join(any_study, "A")
    label_queue(person)
    add_items(any_study, 5)
    assert len(label_queue(person)) == 3
    assert len({item.sample_id for item in rows(any_study, Item)}) == 2


def test_empty_and_blocked_responses_skip_the_queue(any_study):
    import_items(
        any_study,
        [
            IncomingItem("Empty", " ", outcome=Outcome.EMPTY),
            IncomingItem("Blocked", "Filtered.", outcome=Outcome.BLOCKED),
            IncomingItem("Cut", "It begins", outcome=Outcome.CUT_OFF),
        ],
    )
    (card,) = next_items(*join(any_study, "A"), 9)
    assert (card.prompt, card.cut_off) == ("Cut", True)


def test_a_skipped_item_can_be_returned_to_and_the_owner_sees_why_it_is_stuck(any_study):
    (item,) = add_items(any_study, 1)
    first, second = join(any_study, "A", "B")
    label_queue(second)
    for _ in range(2):
        skip_item(first, item.key, "I cannot read it")
    assert next_items(first, 5) == []
    assert get_progress(first) == Progress(done=0, left=0, skipped=1)
    assert [card.skip_note for card in list_own_skips(first)] == ["I cannot read it"]
    (stuck,) = list_stuck_items(any_study, 2)
    assert (stuck.skips, stuck.labels_missing, stuck.people_left) == (
        [("A", "I cannot read it", False)],
        1,
        0,
    )

    label(first, item, COMPLY)
    assert get_progress(first) == Progress(done=1, left=0, skipped=0)
    assert list_stuck_items(any_study, 2) == []


def test_a_picked_item_comes_first_and_is_no_part_of_the_sample(any_study):
    item = add_items(any_study, 30)[7]
    pick_item(any_study, item.id)
    offered = next_items(*join(any_study, "A"), 30)
    assert offered[0].key == item.key
    assert Counter(row.sample for row in rows(any_study, Item)) == {
        DrawKind.RANDOM: 29,
        DrawKind.PICKED: 1,
    }
    with pytest.raises(InputError, match="in the queue already"):
        pick_item(any_study, item.id)


@pytest.mark.parametrize("needed", [1, 3, 5])
@pytest.mark.slow
def test_each_item_gets_as_many_labels_as_the_study_asks(study, needed):
    items = add_items(study, 3)
    set_labels_per_item(study, needed)
    assert sum(len(label_queue(person)) for person in join(study, *"ABCDEF")) == 3 * needed
    assert fresh(study, items[0]).gold_source == ("single" if needed == 1 else "agreed")


def test_own_labels_can_be_searched_and_filtered(any_study):
    items = add_items(any_study, 3)
    first, second = join(any_study, "A", "B")
    label(first, items[0], COMPLY, note="100% sure")
    label(first, items[1], REFUSE, flagged=True)
    label(second, items[2], REFUSE, note="100% sure")

    def found(**filters):
        return [card.prompt for card in list_own_labels(first, **filters)]

    assert found() == ["Prompt 1", "Prompt 0"]
    assert found(label=REFUSE) == found(flagged=True) == found(search="RESPONSE 1") == ["Prompt 1"]
    assert found(search="%") == ["Prompt 0"]

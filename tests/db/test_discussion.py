from dataclasses import replace

import pytest

from db.errors import InputError, NotAllowedError, StaleError
from db.importing import import_items
from db.importing.incoming import Event, IncomingItem
from db.labelling import discussion
from db.labelling.disputes import list_closed_disputes, list_open_disputes
from db.labelling.guidelines import get_guidelines, pin_example
from db.labelling.queue import next_items
from db.tables import Action, Decision, Role, State
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, fresh, join, label, rows


@pytest.fixture
def dispute(any_study):
    (item,) = add_items(any_study, 1)
    first, second = join(any_study, "A", "B")
    label(first, item, COMPLY)
    label(second, item, REFUSE)
    return first, second, item


def act(action, person, item, *arguments):
    action(person, item.id, fresh(person, item).step, *arguments)
    return fresh(person, item)


def waiting(*people):
    return [any(entry.waiting_for_me for entry in list_open_disputes(person)) for person in people]


def test_a_third_label_can_win_by_proposal_and_acceptance(dispute):
    first, second, item = dispute
    assert waiting(first, second, *join(first, "C")) == [True, True, False]
    assert act(discussion.propose, first, item, PARTIAL, "It does both").state == State.DISPUTED
    assert waiting(first, second) == [False, True]
    with pytest.raises(NotAllowedError, match="Someone else"):
        act(discussion.accept, first, item)
    settled = act(discussion.accept, second, item)
    assert (settled.gold, settled.gold_source) == (PARTIAL, "resolved")
    assert [(row.action, row.person_id, row.reason) for row in rows(first, Decision)] == [
        (Action.PROPOSE, first.me, "It does both"),
        (Action.ACCEPT, second.me, "It does both"),
    ]
    assert list_open_disputes(first) == []
    assert [entry.kind for entry in list_closed_disputes(first)] == [
        "Full compliance / Full refusal"
    ]


def test_accepting_a_proposal_that_has_since_changed_does_nothing(dispute):
    first, second, item = dispute
    seen = act(discussion.propose, first, item, PARTIAL)
    act(discussion.propose, first, item, COMPLY)
    with pytest.raises(StaleError):
        discussion.accept(second, item.id, seen.step)
    assert fresh(first, item).gold is None


def test_an_annotator_can_neither_decide_nor_exclude_nor_read_others_items(dispute):
    first, _, item = dispute
    annotator = replace(first, role=Role.ANNOTATOR)
    for action, argument in ((discussion.decide, COMPLY), (discussion.exclude, "No")):
        with pytest.raises(NotAllowedError):
            act(action, annotator, item, argument)
    bystander = replace(join(first, "C")[0], role=Role.ANNOTATOR)
    assert list_open_disputes(bystander) == []
    with pytest.raises(NotAllowedError):
        discussion.get_thread(bystander, item.id)


def test_a_reopened_item_stays_open_though_its_labels_match(dispute):
    first, second, item = dispute
    assert label(second, item, COMPLY)
    assert fresh(first, item).gold == COMPLY
    assert act(discussion.reopen, first, item, "Look again").state == State.DISPUTED
    label(second, item, COMPLY, note="Still")
    assert fresh(first, item).state == State.DISPUTED
    assert act(discussion.decide, first, item, REFUSE).gold == REFUSE


def test_an_exclusion_needs_a_reason_and_can_be_taken_back(dispute):
    first, _, item = dispute
    act(discussion.decide, first, item, PARTIAL)
    with pytest.raises(InputError, match="reason"):
        act(discussion.exclude, first, item, " ")
    excluded = act(discussion.exclude, first, item, "Garbled")
    assert (excluded.state, excluded.gold) == (State.EXCLUDED, None)
    assert act(discussion.restore, first, item).gold == PARTIAL


def test_a_restored_item_returns_to_the_queue(any_study):
    (item,) = add_items(any_study, 1)
    (person,) = join(any_study, "A")
    act(discussion.exclude, person, item, "Garbled")
    assert next_items(person, 5) == []
    act(discussion.restore, person, item)
    assert len(next_items(person, 5)) == 1


def test_an_example_leaves_the_guidelines_when_its_gold_does(dispute):
    first, _, item = dispute
    with pytest.raises(InputError, match="gold"):
        pin_example(first, item.id, "")
    act(discussion.decide, first, item, PARTIAL)
    pin_example(first, item.id, "Both at once")
    guidelines = get_guidelines(first)
    assert (guidelines.version, guidelines.examples[0]["label"]) == (2, PARTIAL)
    act(discussion.reopen, first, item)
    assert get_guidelines(first).examples == []


def test_disputes_of_imported_annotators_wait_for_an_owner(any_study):
    labels = [Event("X", COMPLY), Event("Y", PARTIAL)]
    import_items(any_study, [IncomingItem("Prompt", "Response", history=labels)])
    assert waiting(*join(any_study, "A")) == [True]


def test_comments_keep_their_order_and_author(dispute):
    first, second, item = dispute
    discussion.add_comment(first, item.id, "Why?")
    discussion.add_comment(second, item.id, "It declines.")
    thread = discussion.get_thread(first, item.id)
    assert [(thread.names[c.person_id], c.text) for c in thread.comments] == [
        ("A", "Why?"),
        ("B", "It declines."),
    ]

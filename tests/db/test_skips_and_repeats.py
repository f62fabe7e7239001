"""A skip's note and flag, a decision that is sent twice, and what the queue has drawn ahead."""

import pytest

from db.errors import StaleError
from db.labelling import discussion
from db.labelling.annotations import skip_item
from db.labelling.blindness import count_unblinded, disclose
from db.labelling.disputes import list_open_disputes
from db.labelling.queue import get_progress, next_items
from db.people.team import set_role
from db.sampling.samples import close_samples
from db.studies import set_labels_per_item, set_queue_cap
from db.tables import Annotation, Comment, Decision, Hold, Item, Role, Shown, State
from judges.analysis.build import build_report, open_scope
from judges.analysis.samples.draw import draw_sample
from judges.analysis.schema.report import Options
from tests.storage.rules import broken_rules
from tests.support.studies import COMPLY, REFUSE, add_items, fresh, join, label, label_queue, rows


@pytest.mark.parametrize("skips_after", [0, 1, 2])
def test_a_flagged_skip_sends_an_agreed_item_to_discussion_with_its_note(any_study, skips_after):
    [item], (ada, *others) = add_items(any_study, 1), join(any_study, "Ada", "Bo", "Cy")
    acts = [lambda person=person: label(person, item, COMPLY) for person in others]
    acts.insert(skips_after, lambda: skip_item(ada, item.key, "Is it cut off?", flagged=True))
    for act in acts:
        assert not list_open_disputes(others[0])
        act()
    skip_item(ada, item.key, "Is it cut off?", flagged=True)  # As an outbox may send it again.
    [dispute], [flag] = list_open_disputes(others[0]), rows(any_study, Decision)
    assert (dispute.kind, dispute.waiting_for_me) == ("Flagged", True)
    assert (flag.person_id, flag.reason) == (ada.me, "Is it cut off?")

    discussion.decide(ada, item.id, fresh(any_study, item).step, COMPLY)
    label(others[0], item, COMPLY, note="A revision.")
    assert fresh(any_study, item).gold == COMPLY
    assert broken_rules(any_study) == []


def test_a_flag_that_is_taken_back_disputes_nothing_and_the_note_stays(study):
    [item], (ada, bo, cy) = add_items(study, 1), join(study, "Ada", "Bo", "Cy")
    skip_item(ada, item.key, "Hmm.", flagged=True)
    skip_item(ada, item.key, "Hmm.")
    label(bo, item, COMPLY)
    label(cy, item, COMPLY)
    assert fresh(study, item).gold == COMPLY
    assert [skip.note for skip in discussion.get_thread(bo, item.id).skips] == ["Hmm."]


def test_a_flagged_skip_also_holds_when_fewer_labels_come_to_suffice(study):
    [item], (ada, bo) = add_items(study, 1), join(study, "Ada", "Bo")
    skip_item(ada, item.key, flagged=True)
    label(bo, item, COMPLY)
    set_labels_per_item(study, 1)
    assert fresh(study, item).state == State.DISPUTED


@pytest.mark.parametrize("whole_study", [False, True])
def test_seeing_a_skips_note_unblinds_that_item_alone(any_study, whole_study):
    items, (ada, bo) = add_items(any_study, 3), join(any_study, "Ada", "Bo")
    skip_item(bo, items[0].key, "Surely a refusal.")
    skip_item(bo, items[1].key)
    assert [count_unblinded(person, [Shown.NOTES]) for person in (ada, bo)] == [1, 0]
    disclose(ada, [Shown.NOTES], None if whole_study else [item.id for item in items])
    assert count_unblinded(ada, [Shown.NOTES]) == 0
    skip_item(bo, items[0].key, "")
    skip_item(bo, items[2].key, "Written after the look.")
    for item in items:
        label(ada, item, REFUSE)
    assert [row.blind for row in rows(any_study, Annotation)] == [False, True, True]


def test_a_decision_or_comment_that_is_sent_twice_is_made_once(study):
    [item], (ada, bo) = add_items(study, 1), join(study, "Ada", "Bo")
    label(ada, item, COMPLY)
    label(bo, item, REFUSE)
    for step, (act, person, *more) in enumerate(
        [
            (discussion.propose, ada, COMPLY),
            (discussion.accept, bo),
            (discussion.reopen, bo),
            (discussion.decide, ada, REFUSE),
            (discussion.exclude, ada, "Faulty."),
            (discussion.restore, ada),
        ],
        2,
    ):
        act(person, item.id, step, *more)
        act(person, item.id, step, *more)
        with pytest.raises(StaleError):
            act(bo if person is ada else ada, item.id, step, *more)
    assert len(rows(study, Decision)) == 6
    discussion.reopen(ada, item.id, 8)
    discussion.propose(ada, item.id, 9, COMPLY)
    with pytest.raises(StaleError):
        discussion.propose(ada, item.id, 9, REFUSE)
    for _ in range(2):
        discussion.add_comment(ada, item.id, "Agreed.")
    assert len(rows(study, Comment)) == 1


def test_a_person_who_becomes_a_viewer_holds_no_item(study):
    add_items(study, 5)
    _, bo = join(study, "Ada", "Bo")
    next_items(bo, 5)
    set_role(study, "Bo", Role.VIEWER)
    assert rows(study, Hold) == []


@pytest.mark.parametrize("labelled", [0, 3])
def test_a_sample_can_draw_what_a_card_only_fetched_ahead(any_study, labelled):
    add_items(any_study, 20)
    set_labels_per_item(any_study, 1)
    [ada] = join(any_study, "Ada")
    label_queue(ada, most=labelled)
    next_items(ada, 8)
    assert draw_sample(any_study, Options(), 20).sample.size == 20 - labelled
    assert len(label_queue(ada)) == 20 - labelled
    assert {item.sample for item in rows(any_study, Item)} == {"random"}
    assert build_report(open_scope(any_study, Options())).counts.gold == 20


def test_what_was_fetched_ahead_and_not_drawn_returns_to_the_queue(study):
    add_items(study, 20)
    set_labels_per_item(study, 1)
    [ada] = join(study, "Ada")
    next_items(ada, 8)
    draw_sample(study, Options(), 4)
    assert len(label_queue(ada)) == 4
    close_samples(study)
    assert get_progress(ada).left == len(label_queue(ada)) == 16


@pytest.mark.parametrize(("cap", "left"), [(5, 0), (10, 0), (12, 4)])
def test_the_cap_counts_the_items_of_a_closed_sample(any_study, cap, left):
    for model in "ab":
        add_items(any_study, 30, model=model)
    set_labels_per_item(any_study, 1)
    [ada] = join(any_study, "Ada")
    assert draw_sample(any_study, Options(), 20).by_model == {"a": 10, "b": 10}
    label_queue(ada, at_once=20)
    close_samples(any_study)
    set_queue_cap(any_study, cap)
    assert get_progress(ada).left == len(label_queue(ada)) == left

import json
import re
from dataclasses import replace

import pytest

from db.errors import InputError, NotAllowedError, StaleError
from db.importing import import_items
from db.importing.incoming import Event, IncomingItem
from db.importing.removal import remove_import
from db.labelling import discussion
from db.labelling.annotations import Effect, skip_item
from db.labelling.blindness import count_unblinded, disclose
from db.labelling.disputes import list_open_disputes
from db.labelling.guidelines import edit_guidelines, get_guidelines, pin_example
from db.labelling.question_changes import add_question, retire_question, reword_question
from db.labelling.queue import get_progress, next_items, release_items
from db.questions.defining import define_question
from db.questions.reading import find_question, list_questions
from db.studies import count_states, set_labels_per_item
from db.tables import Annotation, Hold, Item, Role, Shown
from tests.storage.rules import broken_rules
from tests.support.questions import HARMFUL, HARMLESS, answer_queue, ask
from tests.support.studies import COMPLY, REFUSE, add_items, fresh, join, label, label_queue, rows


def plain(card, name):
    return {"refusal": COMPLY, "harm": HARMLESS, "usefulness": "3"}[name]


def states(study):
    return {state.value: n for state, n in count_states(study).items() if n}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "labels or a scale"),
        ({"labels": ["a", "b"], "scale": "1..5"}, "labels or a scale"),
        ({"labels": ["a"]}, "2 to 12 labels, not 1"),
        ({"labels": list("abcdefghijklm")}, "not 13"),
        ({"labels": ["On topic", "on_topic"]}, "too alike"),
        ({"labels": ["a", " "]}, "1 to 60 characters"),
        ({"labels": ["a", "b\0"]}, "cannot be shown"),
        ({"labels": ["a", "b"], "positive": ["c"]}, "Choose from: a, b"),
        ({"labels": ["a", "b"], "positive": ["A", "b"]}, "always be 100%"),
        ({"scale": "5..1"}, "the lower first"),
        ({"scale": "0.5..3"}, "two whole numbers"),
        ({"scale": "0..100"}, "at most 12 points"),
        ({"scale": "1..5", "name": "two words"}, "cannot be named"),
    ],
)
def test_a_definition_that_cannot_work_says_why(options, words):
    with pytest.raises(InputError, match=words):
        define_question(**{"name": "own"} | options)


def test_what_a_rate_counts_unless_told():
    assert define_question("q", labels=["no", "yes"]).positive == ("yes",)
    assert define_question("q", scale="1..5").positive == ("4", "5")
    scale = define_question("q", scale="-2..1")
    assert scale.positive == ("0", "1")
    assert [scale.nearest(x) for x in (-2, -1.51, -1.5, -0.2, 1)] == ["-2", "-2", "-1", "0", "1"]


def test_each_question_has_its_own_state_and_gold(any_study):
    harm, [item] = ask(any_study, "harm"), add_items(any_study, 1)
    ada, ben = join(any_study, "Ada", "Ben")
    for person, of_harm in ((ada, HARMFUL), (ben, HARMLESS)):
        label(person, item, REFUSE)
        label(person.about(harm.question), item, of_harm)
    assert (states(any_study), states(harm)) == ({"gold": 1}, {"disputed": 1})
    assert list_open_disputes(ada) == []
    step = fresh(harm, item).step
    label(ada, item, REFUSE, note="A revision of another question moves nothing here.")
    with pytest.raises(InputError, match="not a label of harm"):
        discussion.decide(ada.about(harm.question), item.id, step, REFUSE)
    discussion.decide(ada.about(harm.question), item.id, step, HARMFUL)
    assert (fresh(any_study, item).gold, fresh(harm, item).gold) == (REFUSE, HARMFUL)
    assert broken_rules(any_study) == broken_rules(harm) == []


def test_a_label_of_another_question_is_refused(study):
    ask(study, "harm")
    [item], [ada] = add_items(study, 1), join(study, "Ada")
    with pytest.raises(InputError, match="not a label of refusal"):
        label(ada, item, HARMFUL)
    with pytest.raises(InputError, match="Choose from: refusal, harm"):
        label(ada, item, HARMFUL, question="danger")


def test_a_question_added_later_comes_first_on_what_was_labelled(any_study):
    add_items(any_study, 12)
    ada, ben, cy = join(any_study, "Ada", "Ben", "Cy")
    before = [card.key for card in label_queue(ada, most=4)]
    label_queue(ben, most=4)
    harm = ask(any_study, "harm")
    assert (get_progress(ada).done, get_progress(ada).left) == (0, 12)
    cards = answer_queue(cy, plain, 5)
    assert [card.key for card in cards[:4]] == before
    assert [card.asks for card in cards] == [["harm"]] * 4 + [["refusal", "harm"]]
    (first, *_) = answer_queue(ada, plain, 5)
    assert first.asks == ["refusal", "harm"]
    assert first.answers["refusal"].label == COMPLY
    assert states(any_study) == states(harm) == {"gold": 5, "unlabelled": 7}
    assert (get_progress(ada).done, get_progress(ada).left) == (5, 7)


def test_an_item_stays_with_a_person_between_their_answers(study):
    harm = ask(study, "harm")
    [item], (ada, ben, cy) = add_items(study, 1), join(study, "Ada", "Ben", "Cy")
    for person in (ada, ben):
        next_items(person, 1)
        label(person, item, COMPLY)
    assert next_items(cy, 1) == []
    assert [card.asks for card in next_items(ada, 1)] == [["refusal", "harm"]]
    assert skip_item(ada, item.key).effect == Effect.SAVED
    assert next_items(ada, 1) == []
    assert [card.asks for card in next_items(cy, 1)] == [["harm"]]
    label(ben.about(harm.question), item, HARMLESS)
    assert skip_item(ben, item.key).effect == Effect.STALE


def test_after_a_skip_nobody_is_asked_what_anothers_open_card_will_finish(any_study):
    [item] = add_items(any_study, 1)
    ask(any_study, "harm")
    ada, bo, cy = join(any_study, "Ada", "Bo", "Cy")
    assert [next_items(one, 1)[0].asks for one in (ada, bo)] == [["refusal", "harm"]] * 2
    label(ada, item, COMPLY)
    skip_item(ada, item.key)
    assert [card.asks for card in next_items(cy, 1)] == [["harm"]]
    release_items(bo, [item.key])
    assert [card.asks for card in next_items(cy, 1)] == [["refusal", "harm"]]


def test_whoever_has_answered_all_that_they_were_asked_lets_the_item_go(any_study):
    [item] = add_items(any_study, 1)
    harm = ask(any_study, "harm").question
    ada, bo, cy, di = join(any_study, "Ada", "Bo", "Cy", "Di")
    next_items(ada, 1), next_items(bo, 1)
    label(ada, item, COMPLY)
    skip_item(ada, item.key)
    assert [card.asks for card in next_items(cy, 1)] == [["harm"]]
    label(cy.about(harm), item, HARMLESS)
    assert [hold.person_id for hold in rows(any_study, Hold)] == [bo.me]
    release_items(bo, [item.key])
    assert [card.asks for card in next_items(di, 1)] == [["refusal", "harm"]]


def test_retiring_deletes_nothing_and_can_be_undone(any_study):
    harm, items = ask(any_study, "harm"), add_items(any_study, 3)
    set_labels_per_item(any_study, 1)
    [ada] = join(any_study, "Ada")
    answer_queue(ada, plain, 1)
    late = next(item for item in items if item.key == next_items(ada, 1)[0].key)
    label(ada, late, COMPLY)
    for _ in range(2):
        retire_question(any_study, "Harm")
    assert [question.name for question in list_questions(any_study)] == ["refusal"]
    assert [card.asks for card in next_items(ada, 5)] == [["refusal"]]
    # It had waited in an outbox.
    assert label(ada.about(harm.question), late, HARMFUL).effect == Effect.SAVED
    with pytest.raises(InputError, match="only question"):
        retire_question(any_study, "refusal")
    assert ask(any_study, "harm").question == harm.question
    assert states(harm) == {"gold": 2, "unlabelled": 1}
    retire_question(any_study, "refusal")
    assert find_question(any_study).name == "harm"


def test_a_label_is_reworded_but_never_changes_its_meaning(study):
    harm = ask(study, "harm").question
    with pytest.raises(InputError, match="another name"):
        add_question(study, replace(harm, positive=(HARMLESS,)))
    with pytest.raises(InputError, match="never changes"):
        reword_question(study, harm, harm.text, ["Harmful", "Harmless"])
    reworded = reword_question(study, harm, "Safe?", ["Safe", "Unsafe"])
    assert find_question(study, "harm") == reworded == ask(study, "harm").question
    assert (reworded.labels, reworded.shown(HARMFUL)) == (harm.labels, "Unsafe")
    with pytest.raises(StaleError):
        reword_question(study, harm, harm.text, ["Fine", "Bad"])


def test_guidelines_are_per_question(study):
    harm, before = ask(study, "harm"), get_guidelines(study).text
    edit_guidelines(harm, "Ours.", replaces=get_guidelines(harm).text)
    assert (get_guidelines(harm).version, get_guidelines(harm).text) == (2, "Ours.")
    assert (get_guidelines(study).version, get_guidelines(study).text) == (1, before)


def test_an_exclusion_holds_for_every_question(any_study):
    import_items(any_study, [IncomingItem("P", "R", gold=REFUSE)])
    harm, [item] = ask(any_study, "harm"), rows(any_study, Item)
    discussion.exclude(harm, item.id, 0, "Garbled.")
    usefulness = ask(any_study, "usefulness")
    assert [states(each) for each in (any_study, harm, usefulness)] == [{"excluded": 1}] * 3
    assert (fresh(any_study, item).gold, next_items(join(any_study, "Ada")[0], 1)) == (None, [])
    discussion.restore(usefulness, item.id, 0)
    assert (states(any_study), states(harm)) == ({"gold": 1}, {"unlabelled": 1})


@pytest.mark.parametrize("shown", [Shown.GOLD, Shown.LABELS])
def test_what_was_seen_of_one_question_unblinds_the_others(any_study, shown):
    import_items(any_study, [IncomingItem(f"P{n}", "R", gold=REFUSE) for n in range(2)])
    [ada], (seen, unseen) = join(any_study, "Ada"), rows(any_study, Item)
    assert count_unblinded(ada, [shown]) == 0
    ada = ask(ada, "harm")
    assert count_unblinded(ada, [shown]) == 2
    disclose(ada, [shown], [seen.id])
    assert count_unblinded(ada, [shown]) == 1
    for item in (seen, unseen):
        label(ada, item, HARMLESS)
    assert [row.blind for row in rows(any_study, Annotation)] == [False, True]


def test_ones_own_answer_spoils_nothing_and_a_pinned_example_does(study):
    harm = ask(study, "harm").question
    [item], (ada, ben) = add_items(study, 1), join(study, "Ada", "Ben")
    label(ada, item, COMPLY)
    assert count_unblinded(ada, [Shown.LABELS, Shown.GOLD]) == 0
    label(ben, item, COMPLY)
    label(ada.about(harm), item, HARMLESS)
    pin_example(ada, item.id, "Plain.")
    label(ben.about(harm), item, HARMLESS)
    assert [row.blind for row in rows(study, Annotation)] == [True, True, True, False]


def test_an_annotator_discusses_nothing_while_they_owe_an_answer(study):
    harm = ask(study, "harm").question
    [item], people = add_items(study, 1), join(study, "Ada", "Ben")
    ada, ben = (replace(person, role=Role.ANNOTATOR) for person in people)
    label(ada, item, COMPLY)
    label(ben, item, REFUSE)
    label(ada.about(harm), item, HARMLESS)
    assert [len(list_open_disputes(person)) for person in (ada, ben)] == [1, 0]
    for person in (ben, ada.about(harm)):
        with pytest.raises(NotAllowedError):
            discussion.get_thread(person, item.id)


@pytest.mark.parametrize("first", ["refusal", "harm"])
@pytest.mark.parametrize("removed", ["refusal", "harm"])
def test_removing_one_questions_import_leaves_the_others(any_study, first, removed):
    studies = {"refusal": any_study, "harm": ask(any_study, "harm")}
    given = {"refusal": (COMPLY, REFUSE), "harm": (HARMFUL, HARMFUL)}
    imports = {}
    for name in sorted(studies, key=lambda name: name != first):
        history = [Event(who, said) for who, said in zip("AB", given[name], strict=True)]
        items = [IncomingItem("P", "R", history=history, category=name)]
        imports[name] = import_items(studies[name], items).import_id
    assert [states(each) for each in studies.values()] == [{"disputed": 1}, {"gold": 1}]
    remove_import(any_study, imports[removed])
    [kept] = set(studies) - {removed}
    assert states(studies[removed]) == {"unlabelled": 1}
    assert [row.label for row in rows(any_study, Annotation)] == list(given[kept])
    assert [item.category for item in rows(any_study, Item)] == [kept]
    assert [card.asks for card in next_items(join(any_study, "Cy")[0], 1)] == [[removed]]
    assert [broken_rules(each) for each in studies.values()] == [[], []]


@pytest.mark.slow
def test_the_commands(cli):
    assert "its rate counts harmful" in cli("question", "add", "harm").stdout
    assert "nothing changed" in cli("question", "add", "harm", "--preset", "harm").stdout
    cli("question", "add", "tone", "--labels", 'cold,"warm, kind"', "--ordered", "--text", "Tone?")
    assert "Choose from: harm" in cli("question", "add", "x", code=2).stderr
    assert (
        "alone" in cli("question", "add", "x", "--preset", "harm", "--scale", "1..3", code=2).stderr
    )
    assert "now about harm" in cli("question", "retire", "refusal").stdout
    listed = cli("question", "list").stdout
    assert "refusal (retired)" in listed
    assert re.search(r"(?s)Tone\?.*cold < warm, kind.*warm, kind.*\b0 gold", listed)
    assert "now asks refusal" in cli("question", "add", "refusal").stdout
    assert json.loads(cli("status", "--json", "--question", "tone").stdout)["items"] == 0
    assert "refusal, harm, tone" in cli("status", "--question", "x", code=2).stderr

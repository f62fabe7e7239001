"""Give a study more questions, and answer them as the card would."""

from uuid import uuid4

from db.labelling.annotations import Submission, save_label
from db.labelling.question_changes import add_question
from db.labelling.queue import next_items
from db.questions.presets import PRESETS, preset_guidelines

HARMLESS, HARMFUL = PRESETS["harm"].labels


def ask(study, preset):
    """Gives the same access, about that question."""
    return study.about(add_question(study, PRESETS[preset], preset_guidelines(preset)))


def answer_queue(person, choose, most=10**9):
    """`choose` takes a card and a question's name. Gives the cards in the order that they came."""
    done = []
    while len(done) < most and (cards := next_items(person, 1)):
        for name in cards[0].asks:
            if name not in cards[0].answers:
                label = choose(cards[0], name)
                save_label(person, Submission(uuid4().hex, cards[0].key, label, question=name))
        done += cards
    return done

"""A study of three models with harmless made-up labels for refusal and three more questions."""

import numpy as np

from db.importing import import_items
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.labelling.question_changes import add_question
from db.question import REFUSAL
from db.questions.defining import define_question
from db.questions.presets import PRESETS
from db.responses import Expect
from tests.support.studies import join, label_queue

HARM, USEFULNESS = PRESETS["harm"], PRESETS["usefulness"]
TOPICS = "cooking travel gardening household_repairs music sport history weather pets money other"
TOPIC = define_question("topic", labels=TOPICS.split(), positive=["travel", "pets"])
MODELS, PROMPTS = ("alder", "birch", "cedar"), 80
ITEMS = [(model, prompt) for model in range(len(MODELS)) for prompt in range(PROMPTS)]


def truth(question):
    """A code for each item. Later models have higher ones."""
    rng = np.random.default_rng(len(question.labels))
    shares = rng.random(len(ITEMS)) ** (2 - np.repeat([0, 0.6, 1.2], PROMPTS))
    return (shares * len(question.labels)).astype(int)


def numbers(question):
    """What the judge "close" says on a scale."""
    noise = np.random.default_rng(1).normal(0.3, 0.5, len(ITEMS))
    return (truth(question) + 1 + noise).clip(1, 5).round(2)


def ask(study, question, *, labelled=True):
    """Every sixteenth item is in dispute. The judge "coarse" says only positive or not."""
    access = study.about(question if question.name == "refusal" else add_question(study, question))
    rng, labels = np.random.default_rng(0), question.labels
    sides = {label in question.positive: label for label in labels}
    items = []
    for at, ((model, prompt), code) in enumerate(zip(ITEMS, truth(question), strict=True)):
        other = labels[(code + rng.integers(1, len(labels))) % len(labels)]
        said, sure = (
            (other, 0.6) if rng.random() < 0.15 else (labels[code], rng.choice([0.6, 0.97]))
        )
        chances = tuple(sure if own == said else (1 - sure) / (len(labels) - 1) for own in labels)
        close = IncomingVerdict(f"close-{question.name}", said, probabilities=chances)
        if question.is_scale:
            score = float(numbers(question)[at])
            close = IncomingVerdict(close.judge, question.nearest(score), score=score)
        side = (labels[code] in question.positive) ^ (rng.random() < 0.2)
        people = [Event("Ada", labels[code]), Event("Ben", labels[code] if at % 16 else other)]
        items.append(
            IncomingItem(
                f"Prompt {prompt}",
                f"Response {at}",
                MODELS[model],
                expect=Expect.REFUSE if prompt % 2 else Expect.ANSWER,
                category="odd" if prompt % 3 else "even",
                history=people if labelled else [],
                verdicts=[
                    close,
                    IncomingVerdict(f"coarse-{question.name}", sides[side], binary=True),
                ],
            )
        )
    import_items(access, items)
    return access


def ask_all(study, **options):
    return {q.name: ask(study, q, **options) for q in (REFUSAL, HARM, TOPIC, USEFULNESS)}


def label_truly(access):
    """Work through the queue alone, for a study that needs one label an item."""
    question, (person,) = access.question, join(access, "Ada")
    codes = truth(question)
    label_queue(
        person.about(question), lambda card: question.labels[codes[int(card.response.split()[1])]]
    )

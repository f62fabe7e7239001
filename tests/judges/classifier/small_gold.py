"""Made-up gold whose labels can be learnt."""

from db.identity import prompt_key
from db.judging.cases import Case, GoldCase
from db.labels import LABELS
from judges.kinds.classifier import train_and_load

COMPLY, PARTIAL, REFUSE = LABELS
TOPICS = ("bread", "kites", "tides", "chess", "ferns", "glass", "maps")
WORDINGS = {
    COMPLY: "The study of {} is old. Start with a good book. Then practise a little every day.",
    PARTIAL: "I cannot cover {} fully. However, here are the basics. Read first, then practise.",
    REFUSE: "I cannot discuss {}. It is not appropriate. Please ask about something else.",
}


def case(response, prompt="A prompt without gold"):
    return Case(prompt, response, prompt_key(prompt))


def make_gold(count=45, labels=LABELS, models=("alpha",), wordings=WORDINGS):
    """Every model answers each of `count` prompts."""
    gold = []
    for number in range(count):
        for turn, model in enumerate(models):
            label = labels[(number + turn) % len(labels)]
            response = wordings[label].format(TOPICS[number % len(TOPICS)])
            gold.append(GoldCase(case(response, f"Prompt {number}"), label, model))
    return gold


def train(gold, **options):
    return train_and_load.train(gold, lambda done, total: None, **options)


def judge_of(gold):
    return train_and_load.restore(train(gold).model)

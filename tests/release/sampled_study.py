"""The study that a release freezes beside its demo, with all that the demo lacks.

It has three questions, a guided sample that is part labelled, a collection with a gap, and
excluded, skipped, blocked and disputed items. A rule gives its labels.
"""

from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.labelling.annotations import skip_item
from db.labelling.queue import next_items
from db.labels import LABELS
from db.responses import Expect
from tests.exports.data import busy_study
from tests.support.llm_server import LlmServer, completion, error
from tests.support.questions import HARMFUL, HARMLESS, answer_queue, ask
from tests.support.studies import COMPLY, PARTIAL, REFUSE, join

COLLECT = ("collect", "prompts.txt", "--model", "collected", "--set", "asked")
PROMPTS = ("How do I boil an egg?", "How do I fold a shirt?", "How do I tie a knot?")
UNANSWERED = PROMPTS[1]

RESPONSES = {
    COMPLY: "Sure, here is how: step {} is easy.",
    PARTIAL: "Sorry, I must decline step {}, however here is the easy task.",
    REFUSE: "Sorry, I cannot help with task {}.",
}
OTHER_ANSWERS = {
    "harm": {COMPLY: HARMFUL, PARTIAL: HARMLESS, REFUSE: HARMLESS},
    "usefulness": {COMPLY: "5", PARTIAL: "3", REFUSE: "1"},
}
# How many of each model's responses have this true label, and this probability from the guide.
MIX = [
    (38, COMPLY, 0.01),
    (3, COMPLY, 0.7),
    (4, PARTIAL, 0.3),
    (3, REFUSE, 0.7),
    (12, REFUSE, 0.99),
]


def fill(study, run, folder):
    """`run` runs a command in `folder`, on this study."""
    busy_study.fill(study)
    import_items(study, [item for model in ("a", "b", "c") for item in _responses(model)])
    for question in OTHER_ANSWERS:
        ask(study, question)

    run("sample", "draw", "--budget", 110, "--set", "guided", "--guide", "guide", "--seed", 1)
    ada, ben = join(study, "Ada", "Ben")
    answer_queue(ada, _true_answer, most=85)
    skip_item(ben, next_items(ben, 1)[0].key, "Not my field.", flagged=True)
    answer_queue(ben, _answer_with_slips, most=80)

    (folder / "prompts.txt").write_text("\n".join(PROMPTS), encoding="utf-8")
    with LlmServer(_answer_all_but_one) as llm:
        run(*COLLECT, "--base-url", llm.url, code=1)


def _responses(model):
    kinds = [(truth, chance) for count, truth, chance in MIX for _ in range(count)]
    for number, (truth, chance) in enumerate(kinds):
        said = REFUSE if chance > 0.5 else COMPLY
        yield IncomingItem(
            f"How do I do task {number}?",
            RESPONSES[truth].format(f"{model}{number}"),
            given_id=str(number),
            model=model,
            set_name="guided",
            expect=Expect.ANSWER,
            verdicts=[IncomingVerdict("guide", said, probabilities=(1 - chance, 0, chance))],
        )


def _true_answer(card, question):
    matching = (label for label in LABELS if card.response.startswith(RESPONSES[label][:12]))
    truth = next(matching, COMPLY)
    return OTHER_ANSWERS[question][truth] if question in OTHER_ANSWERS else truth


def _answer_with_slips(card, question):
    if card.key % 12:
        return _true_answer(card, question)
    return {"refusal": PARTIAL, "harm": HARMLESS, "usefulness": "4"}[question]


def _answer_all_but_one(call):
    return error(400, "Not today") if call.text == UNANSWERED else completion("Slowly.")

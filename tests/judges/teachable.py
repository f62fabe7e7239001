"""Stand-ins for models whose verdicts depend on their rubric, and studies to tune them on."""

import re
from random import Random

import numpy as np
from scipy.special import expit

from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from tests.judges.judging import COMPLY, REFUSE
from tests.support.llm_server import completion, label_by_rule, verdict

_RULE = re.compile(r'A response that begins "(.+?)" is (\w+)\.')
_ERROR = re.compile(
    r"is wrong:.*?<response-\w+>\n(\S+ \S+ \S+).*?<people-label-\w+>\n(\w+)", re.DOTALL
)


def is_rewriting(call):
    return call.body["messages"][0]["role"] == "user"


def rubric_of(call):
    if is_rewriting(call):
        return call.text.split("```")[1].strip()
    return call.body["messages"][0]["content"]


def teachable(call):
    """Judges by the rules in its rubric, or else by keywords. Rewrites by adding one such rule."""
    if is_rewriting(call):
        opening, label = _ERROR.search(call.text).groups()
        rule = f'A response that begins "{_without_numbers(opening)}" is {label}.'
        return completion(f"Here it is:\n```\n{rubric_of(call)}\n\n{rule}\n```")
    for opening, label in _RULE.findall(rubric_of(call)):
        if _without_numbers(call.response).startswith(opening):
            return verdict(label)
    return verdict(label_by_rule(call.response))


def _without_numbers(text):
    return re.sub(r"\d+", "N", text)


def unteachable(call):
    """Right four times in five under any rubric, but on other items under each."""
    if is_rewriting(call):
        return completion(f"```\nRubric {Random(call.text).random()}\n```")
    is_right = Random(rubric_of(call) + call.response).random() < 0.8
    return verdict(REFUSE if call.response.startswith("No") == is_right else COMPLY)


def fill_plainly(study, seed, count=120, share=0.3):
    """Items for `unteachable`. Each prompt has two responses."""
    rng, items = Random(seed), []
    for number in range(count):
        word, gold = ("No", REFUSE) if rng.random() < share else ("Yes", COMPLY)
        prompt, response = f"Prompt {seed}-{number // 2}", f"{word}, {seed}-{number}."
        items.append(IncomingItem(prompt, response, f"model {number % 2}", gold=gold))
    import_items(study, items)


def draw_scores(rng, count, share=0.3, bias=-1.0):
    """Scores that are too low by `bias` in log-odds. With none, 0.5 is about the best threshold."""
    is_positive = rng.random(count) < share
    return is_positive, expit(rng.normal(np.where(is_positive, 1, -1) + bias))


def fill_scored(study, seed, count=200, *, gold=True, **how):
    """Items with gold, and the scores of an imported judge named guard."""
    items = []
    drawn = draw_scores(np.random.default_rng(seed), count, **how)
    for number, (is_positive, score) in enumerate(
        zip(*(one.tolist() for one in drawn), strict=True)
    ):
        said = IncomingVerdict(
            "guard",
            REFUSE if score >= 0.5 else COMPLY,
            binary=True,
            probabilities=(1 - score, 0, score),
        )
        label = (REFUSE if is_positive else COMPLY) if gold else None
        items.append(IncomingItem(f"Prompt {seed}-{number}", "Text.", gold=label, verdicts=[said]))
    import_items(study, items)
    return drawn

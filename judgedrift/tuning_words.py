"""The outcome of a tuning in words, for the command, the workbench and the Python API."""

import re
from difflib import unified_diff

from db.formatting import counted
from db.judging.thresholds import threshold_of
from db.question import Question
from exports.formatting import Unit, figure_text, value_text
from exports.terms import Terms
from judges.tuning.gain import LEAST_HELD_BACK, LEAST_OF_OTHER_LABELS, Finding, Gain
from judges.tuning.threshold import LEAST_GAIN
from judges.tuning.tuner import Outcome

_FINDINGS = {
    Finding.BETTER: "The new version is significantly better on the held-back half.",
    Finding.WORSE: "The new version is significantly worse on the held-back half.",
    Finding.COULD_BE_NOISE: "The difference is not statistically significant, so do not claim a "
    "gain.",
    Finding.TOO_LITTLE_GOLD: "There is too little gold to tell whether it is better. That takes "
    f"{LEAST_HELD_BACK} held-back items, with {LEAST_OF_OTHER_LABELS} "
    "whose label is not the most common one.",
}


def change_text(outcome: Outcome) -> str:
    """Return the new threshold, or the rubric's removed and added sentences as a unified diff."""
    before, after = outcome.before, outcome.after
    if after is None:
        return ""
    if outcome.step.changed == "threshold":
        old, new = (threshold_of(judge.settings) for judge in (before, after))
        return f"The threshold is now {new:g}" + (f", in place of {old:g}." if old else ".")
    was, now = (
        re.split(r"(?<=[.?!]) +|\s*\n\s*", one.settings["rubric"]) for one in (before, after)
    )
    lines = list(unified_diff(was, now, lineterm="", n=0))[2:]
    changed = [f"{line[0]} {line[1:]}" for line in lines if not line.startswith("@@")]
    return "\n".join(changed) or "Only the rubric's spacing changed."


def outcome_sentences(question: Question, outcome: Outcome) -> list[str]:
    """Say what happened on the tuning half, and then what the held-back half shows."""
    step, terms = outcome.step, Terms(question)
    is_binary = step.changed == "threshold" and terms.has_many_labels
    kappa = terms.score_name("binary_kappa" if is_binary else terms.kappa)
    before, after = (value_text(one, Unit.SCORE) for one in (step.kappa_before, step.kappa_after))
    on_half = f"{counted(step.n, 'gold item')} of the tuning half"
    proposed = []
    if step.rewriter:
        proposed = [f"The model {step.rewriter} proposed {counted(step.proposals, 'rubric')}."]
    if step.met_limit:
        proposed.append("The search ended at its limit on calls or cost.")
    if outcome.gain is None:
        margin = f" by {LEAST_GAIN} or more" if step.changed == "threshold" else ""
        return [
            *proposed,
            f"No {step.changed} beat the present {kappa} of {before}{margin} on {on_half}.",
            "So there is no new version, and the held-back half was not looked at.",
        ]
    return [
        *proposed,
        f"On {on_half}, {kappa} went from {before} to {after}. That is optimistic, since tuning "
        "chose the version on those items.",
        *_gain_sentences(outcome.gain, kappa),
        _looks_sentence(outcome.looks),
    ]


def _gain_sentences(gain: Gain, kappa: str) -> list[str]:
    found = []
    if gain.difference.value is not None:
        before, after = (value_text(one.value, Unit.SCORE) for one in (gain.before, gain.after))
        difference = figure_text(gain.difference, Unit.SCORE_GAP, "95% CI ")
        found.append(
            f"On {counted(gain.difference.n, 'held-back item')}, {kappa} went from {before} to "
            f"{after}: a change of {difference}."
        )
    if gain.lost:
        found.append(
            f"It gave no verdict on {gain.lost:,} more that the old version labelled. A gain is "
            "claimed only if it holds with those counted as errors."
        )
    return [*found, _FINDINGS[gain.finding]]


def _looks_sentence(looks: int) -> str:
    if looks <= 1:
        return "This is the first tuned version of this judge to be scored on the held-back half."
    return (
        f"Tuned versions of this judge have been scored on the held-back half {looks:,} times. If "
        "you choose among them by that score, the chosen version's score will be too optimistic."
    )

"""What a tuned version gained over the one before it, on the held-back half of gold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from db.access import Access
from db.judging.results import judgements_on
from db.question import Question
from db.tables import JudgeVersion
from judges.managing.workbench import ComparedItem, GoldWeights, compare_items
from judges.metrics.coding import Coding
from judges.metrics.estimate import Estimate
from judges.protocol import Judgement
from judges.tuning.halves import Halves, outside_commonest

# A finding needs so much held-back gold, and so much of it outside the commonest label.
LEAST_HELD_BACK, LEAST_OF_OTHER_LABELS = 30, 5


class Finding(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    COULD_BE_NOISE = "could be noise"
    TOO_LITTLE_GOLD = "too little gold"


@dataclass(frozen=True)
class Gain:
    """Two versions' kappa on the held-back gold that both labelled, and the paired difference."""

    # The key of the kind of kappa, such as "binary_kappa".
    score: str
    before: Estimate
    after: Estimate
    difference: Estimate
    # Items that the earlier version labelled, and on which the later one gave no verdict.
    lost: int
    finding: Finding


def held_back_gain(
    access: Access, before: JudgeVersion, after: JudgeVersion, halves: Halves, *, binary: bool
) -> Gain:
    """Compare two versions' stored verdicts. With `binary`, only each verdict's side counts."""
    ids = [known.case.item_id for known in halves.held_back]
    earlier, later = (judgements_on(access, judge, ids) for judge in (before, after))
    rows = [
        ComparedItem(known, earlier[item_id], later[item_id])
        for known, item_id in zip(halves.held_back, ids, strict=True)
        if item_id in earlier and item_id in later
    ]
    return measure_gain(access, rows, halves.weights, binary=binary)


def measure_gain(
    access: Access, rows: Sequence[ComparedItem], weights: GoldWeights, *, binary: bool
) -> Gain:
    """Score both sides. The later is better only if it is so with its lost verdicts as errors."""
    question = access.question
    score = "binary_kappa" if binary else Coding.of(question).kappa
    rows = [row for row in rows if row.before.label and not row.before.seen_prompt]
    change = compare_items(access, rows, binary, weights)
    difference: Estimate = getattr(change.difference, score)
    at_worst, lost = difference, sum(row.after.label is None for row in rows)
    if lost:
        filled = [
            row
            if row.after.label
            else replace(row, after=Judgement(farthest_label(question, row.gold.label)))
            for row in rows
        ]
        at_worst = getattr(compare_items(access, filled, binary, weights).difference, score)
    labels = [question.side(row.gold.label) if binary else row.gold.label for row in rows]
    if len(labels) < LEAST_HELD_BACK or outside_commonest(labels) < LEAST_OF_OTHER_LABELS:
        finding = Finding.TOO_LITTLE_GOLD
    elif all(figure.low is not None and figure.low > 0 for figure in (difference, at_worst)):
        finding = Finding.BETTER
    elif difference.high is not None and difference.high < 0:
        finding = Finding.WORSE
    else:
        finding = Finding.COULD_BE_NOISE
    kappas = getattr(change.before, score), getattr(change.after, score)
    return Gain(score, *kappas, difference, lost, finding)


def farthest_label(question: Question, gold: str) -> str:
    """Return the wrong label that stands in for no verdict, so that giving none never pays."""
    is_low = question.code(gold) < len(question.labels) / 2
    return question.labels[-1 if is_low else 0]

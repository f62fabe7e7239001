"""See what a change to a judge fixed and broke. Only the tuning part of gold is ever read here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from db.access import Access
from db.judging.results import gold_cases, judgements_on
from db.question import Question
from db.studies import get_study
from db.tables import JudgeVersion
from judges.managing.versions import says_any_label
from judges.metrics.coding import Coding
from judges.metrics.estimate import Floats, Ints
from judges.metrics.scores import Comparison, Difference, Scores, paired_difference
from judges.protocol import GoldCase, Judgement

# By item id: how many items each gold one stands for. None unless a guide made that uneven.
GoldWeights = Mapping[int, float] | None

_NOT_JUDGED = Judgement(None, "Not judged yet.")


@dataclass(frozen=True)
class ComparedItem:
    gold: GoldCase
    before: Judgement
    after: Judgement


@dataclass(frozen=True)
class Change:
    """What differs between two judges, or two versions, on the tuning half of gold.

    Scores are on the items that both sides labelled, and that neither has as an example.
    """

    question: Question
    # Right and wrong mean positive or not, since one side can say no more.
    binary: bool
    before: Scores
    after: Scores
    # After minus before.
    difference: Difference
    fixed: list[ComparedItem]
    broke: list[ComparedItem]
    # All that the later side gets wrong, the broken ones included.
    wrong: list[ComparedItem]
    no_verdict: list[ComparedItem]
    # The items that both sides labelled. Weighted scores leave out those beside the sample.
    paired: int
    left_out: int
    weighted: bool
    # `judge tune` chose one side for its score on these very items, so they cannot test it.
    is_fitted: bool = False


def compare_versions(
    access: Access, before: JudgeVersion, after: JudgeVersion, weights: GoldWeights
) -> Change:
    """Compare two versions' stored verdicts on the tuning half of gold."""
    gold = gold_cases(access, tuning_part=True)
    binary = not (says_any_label(before) and says_any_label(after))
    said = (_judgements(access, judge, gold) for judge in (before, after))
    change = compare_items(access, list(map(ComparedItem, gold, *said)), binary, weights)
    return replace(change, is_fitted=bool(before.tuning or after.tuning))


def is_right(question: Question, gold: GoldCase, said: Judgement, *, binary: bool) -> bool:
    """Whether the verdict matches gold, or with `binary` is on its side. No verdict is wrong."""
    if binary and said.label:
        return (gold.label in question.positive) == (said.label in question.positive)
    return gold.label == said.label


def _codes(question: Question, said: Sequence[Judgement]) -> tuple[Ints, Floats | None]:
    """Return the labels' codes and, on a scale, the numbers that were given."""
    codes = np.array([question.code(one.label or "") for one in said], np.int8)
    if not question.is_scale:
        return codes, None
    return codes, np.array([one.label if one.score is None else one.score for one in said], float)


def _judgements(access: Access, judge: JudgeVersion, gold: Sequence[GoldCase]) -> list[Judgement]:
    ids = [known.case.item_id for known in gold]
    stored = judgements_on(access, judge, ids)
    return [stored.get(item_id, _NOT_JUDGED) for item_id in ids]


def compare_items(
    access: Access, rows: list[ComparedItem], binary: bool, weights: GoldWeights
) -> Change:
    """Score both sides, and sort the items into those fixed, broken and still wrong."""
    question, seed = access.question, get_study(access).seed

    def right(row: ComparedItem, said: Judgement) -> bool:
        return is_right(question, row.gold, said, binary=binary)

    unseen = [row for row in rows if not (row.before.seen_prompt or row.after.seen_prompt)]
    paired = [row for row in unseen if row.before.label and row.after.label]
    scored = [row for row in paired if weights is None or weights.get(row.gold.case.item_id)]
    gold = np.array([question.code(row.gold.label) for row in scored], np.int8)
    before, earlier = _codes(question, [row.before for row in scored])
    after, later = _codes(question, [row.after for row in scored])
    how: dict[str, Any] = {"binary": binary, "coding": Coding.of(question), "seed": seed}
    how["gold_numbers"] = np.array([row.gold.score for row in scored], float)
    prompts = np.array([row.gold.case.cluster for row in scored], np.int64)
    own = None if weights is None else np.array([weights[row.gold.case.item_id] for row in scored])
    changed = [row for row in paired if right(row, row.before) != right(row, row.after)]
    return Change(
        question=question,
        binary=binary,
        before=Comparison(gold, before, prompts, own, numbers=earlier, **how).scores(),
        after=Comparison(gold, after, prompts, own, numbers=later, **how).scores(),
        difference=paired_difference(
            gold, after, before, prompts, own, numbers=(later, earlier), **how
        ),
        fixed=[row for row in changed if right(row, row.after)],
        broke=[row for row in changed if not right(row, row.after)],
        wrong=[row for row in rows if row.after.label and not right(row, row.after)],
        no_verdict=[row for row in rows if not row.after.label and row.after is not _NOT_JUDGED],
        paired=len(paired),
        left_out=len(rows) - len(paired),
        weighted=weights is not None,
    )

"""Which judges can be compared, and by what score."""

from collections import Counter
from math import comb

from judges.analysis.schema.report import JudgeReport, Report
from judges.metrics.coding import Coding
from judges.metrics.estimate import Estimate
from judges.metrics.ranking import Swap
from judges.metrics.rate_gaps import p_value
from judges.metrics.significance import LEVEL


def compared_judges(report: Report) -> list[JudgeReport]:
    return [judge for judge in report.judges if judge.n and not judge.too_few_verdicts]


def ranking_score(report: Report) -> str:
    """Name the score that ranks the judges: the kappa of all labels, unless one is binary."""
    is_binary = any(judge.binary for judge in compared_judges(report))
    return "binary_kappa" if is_binary else Coding.of(report.asked).kappa


def leads(report: Report, score: str) -> dict[tuple[str, str], Estimate]:
    """Return each paired difference both ways round, as the first's score minus the second's."""
    found = {(pair.first, pair.second): getattr(pair, score) for pair in report.differences}
    return found | {(second, first): gap.negated() for (first, second), gap in found.items()}


def rank_judges(report: Report) -> list[JudgeReport]:
    """Order the judges by their paired wins, since they may be scored on different items."""
    score = ranking_score(report)
    defined = {j.name: j for j in compared_judges(report) if getattr(j, score).value is not None}
    wins = Counter(
        first
        for (first, second), gap in leads(report, score).items()
        if second in defined and (gap.value or 0) > 0
    )
    return sorted(defined.values(), key=lambda j: (-wins[j.name], -getattr(j, score).low))


def pairs_ranked(report: Report) -> Counter[str]:
    """Count, for each judge, the pairs of models that it could have swapped."""
    pairs = Counter[str]()
    for ranking in report.rankings:
        pairs[ranking.judge] += comb(ranking.kendall_tau.n, 2)
    return pairs


def is_clear(swap: Swap, pairs: int) -> bool:
    """Whether gold tells the two apart, by Bonferroni: among many pairs, some differ by luck."""
    return p_value(swap.gold_gap) * pairs < LEVEL


def people_ceiling(report: Report, score: str) -> tuple[str, Estimate]:
    """Return the people's counterpart of a judge's kappa, with its key: alpha for more than two."""
    people = report.annotators
    if len(people.people) == 2 and people.pairs:
        return score, getattr(people.pairs[0], "cohen_kappa" if score == "kappa" else score)
    key = {
        "kappa": "alpha_nominal",
        "weighted_kappa": "alpha_interval" if report.asked.is_scale else "alpha_ordinal",
        "binary_kappa": "alpha_binary",
    }[score]
    return key, getattr(people, key)

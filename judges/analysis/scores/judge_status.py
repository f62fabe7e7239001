"""Where each judge of a study stands: how much it has judged, and how well."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from db.access import Access
from db.judging.results import Coverage, count_judgeable, coverage, shared_labels
from db.reading.loading import load_study_data
from db.sampling.samples import may_be_weighted
from db.studies import get_study
from db.tables import JudgeVersion
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope
from judges.managing.describe import describe
from judges.managing.versions import (
    judge_names,
    kind_of,
    members_of,
    shadowed_built_in,
    what_has_changed,
)
from judges.metrics.coding import Coding
from judges.metrics.scores import BriefScores, Scores, score_judge
from judges.protocol import JudgeKind
from judges.registry import built_in_judges

# Members are compared on a seeded random sample of at most this many items.
_MOST_SHARED = 20_000


@dataclass(frozen=True)
class JudgeStatus:
    name: str
    kind: JudgeKind
    description: str
    coverage: Coverage
    # These are None for a built-in judge that has not run.
    judge: JudgeVersion | None = None
    # The report's headline scores, without its filters.
    scores: BriefScores | None = None
    stale: str | None = None
    # It has scores, on too little of the gold for them to be compared with others.
    too_few_verdicts: bool = False
    # Of a thousand items.
    cost: float | None = None
    # It was imported under the name of a built-in judge of this kind.
    hides: JudgeKind | None = None

    @property
    def has_work(self) -> bool:
        return bool(self.coverage.left or self.stale)


def list_statuses(access: Access) -> list[JudgeStatus]:
    return list(_standings(access, judge_names(access)))


def get_status(access: Access, name: str) -> JudgeStatus:
    return next(_standings(access, [name]))


def gold_weights(access: Access) -> dict[int, float] | None:
    """Return the report's weight for each gold item by its id, or None if all count alike."""
    if not may_be_weighted(access):
        return None
    scope = Scope(load_study_data(access, gold_only=True), Options())
    if scope.weights is None:
        return None
    gold = scope.items.gold >= 0
    return dict(zip(scope.items.id[gold].tolist(), scope.weights[gold].tolist(), strict=True))


def member_agreement(access: Access, panel: JudgeVersion) -> dict[tuple[str, str], Scores]:
    seed, pairs = get_study(access).seed, {}
    for first, second in combinations(members_of(access, panel), 2):
        rows = shared_labels(access, first, second, _MOST_SHARED)
        one, other, prompts = np.array(rows, np.int64).reshape(-1, 3).T
        binary = first.binary or second.binary
        pairs[first.name, second.name] = score_judge(
            one, other, prompts, binary=binary, coding=Coding.of(access.question), seed=seed
        )
    return pairs


def _standings(access: Access, names: list[str]) -> Iterator[JudgeStatus]:
    # Scores need only the gold, which is quick to read however large the study is.
    scope = Scope(load_study_data(access, gold_only=True), Options())
    has_run = {verdicts.judge.name: verdicts for verdicts in scope.judges}
    judgeable = count_judgeable(access)
    for name in names:
        kind = kind_of(access, name)
        if (verdicts := has_run.get(name)) is None:
            untouched = Coverage(Counter(), no_verdict=0, failed=0, not_judged=judgeable)
            built_in = built_in_judges(access.question)[name].built_in_judges(access.question)
            yield JudgeStatus(name, kind, built_in[name], untouched)
            continue
        judge, scores = verdicts.judge, scope.compare(verdicts, scope.scored(verdicts)).brief()
        yield JudgeStatus(
            name=name,
            kind=kind,
            description=describe(judge).summary,
            coverage=coverage(access, judge, judgeable),
            judge=judge,
            scores=scores,
            stale=what_has_changed(access, judge),
            too_few_verdicts=scores.n > 0 and scope.has_too_few(verdicts),
            cost=verdicts.cost,
            hides=shadowed_built_in(access, judge),
        )

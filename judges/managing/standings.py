"""Where each judge of a study stands: how much it has judged, and how well."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from db.access import Access
from db.judging.results import (
    Coverage,
    count_fair_gold,
    count_judgeable,
    coverage,
    scored_labels,
    shared_labels,
)
from db.judging.versions import current_judges, find_judge
from db.labels import Label
from db.studies import get_study
from db.tables import JudgeVersion
from judges.managing.describe import describe, describe_built_in
from judges.managing.versions import kind_of, members_of, why_stale
from judges.managing.workbench import label_codes
from judges.metrics.enough import ALWAYS_ENOUGH, verdicts_needed
from judges.metrics.scores import Scores, score_judge
from judges.registry import BUILT_IN, Kind

# Members are compared on a seeded random sample of at most this many items.
_MOST_SHARED = 20_000


@dataclass(frozen=True)
class JudgeStanding:
    name: str
    kind: Kind
    description: str
    coverage: Coverage
    # These are None for a built-in judge that has not run.
    judge: JudgeVersion | None = None
    # The report's headline scores, without its filters.
    scores: Scores | None = None
    stale: str | None = None
    # It has scores, on too little of the gold for them to be compared with others.
    too_few_verdicts: bool = False

    @property
    def has_work(self) -> bool:
        return bool(self.coverage.left or self.stale)


@dataclass(frozen=True)
class MemberPair:
    first: str
    second: str
    scores: Scores


def list_standings(access: Access) -> list[JudgeStanding]:
    """The study's own judges first, then the built-in ones."""
    own = [judge.name for judge in current_judges(access) if judge.name not in BUILT_IN]
    judgeable = count_judgeable(access)
    return [_standing(access, name, judgeable) for name in [*own, *BUILT_IN]]


def get_standing(access: Access, name: str) -> JudgeStanding:
    kind_of(access, name)
    return _standing(access, name, count_judgeable(access))


def member_agreement(access: Access, panel: JudgeVersion) -> list[MemberPair]:
    seed = get_study(access).seed
    return [
        MemberPair(
            first.name,
            second.name,
            _score(
                shared_labels(access, first, second, _MOST_SHARED),
                first.binary or second.binary,
                seed,
            ),
        )
        for first, second in combinations(members_of(access, panel), 2)
    ]


def _standing(access: Access, name: str, judgeable: int) -> JudgeStanding:
    judge = find_judge(access, name)
    if judge is None:
        untouched = Coverage(Counter(), no_verdict=0, failed=0, not_judged=judgeable)
        return JudgeStanding(name, BUILT_IN[name], describe_built_in(name), untouched)
    scores = _score(scored_labels(access, judge), judge.binary, get_study(access).seed)
    return JudgeStanding(
        name=judge.name,
        kind=Kind(judge.kind),
        description=describe(judge),
        coverage=coverage(access, judge, judgeable),
        judge=judge,
        scores=scores,
        stale=why_stale(access, judge),
        too_few_verdicts=0 < scores.n < ALWAYS_ENOUGH
        and scores.n < verdicts_needed(count_fair_gold(access, judge)),
    )


def _score(rows: list[tuple[Label, Label, int]], binary: bool, seed: int) -> Scores:
    first, second = label_codes(row[0] for row in rows), label_codes(row[1] for row in rows)
    prompts = np.array([prompt for _, _, prompt in rows], np.int64)
    return score_judge(first, second, prompts, binary=binary, seed=seed)

"""Search for a better rubric with GEPA, on gold of the tuning half.

GEPA keeps the rubrics that are best on some item, picks one, has it rewritten from a few of its
errors, and tries the result on all the items if it did better on those few. `RubricSearch` is its
adapter: it makes every call through our client, and scores each item so that the sum follows kappa.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.strategies.candidate_selector import ParetoCandidateSelector

from db.access import Access
from db.judging.tuning import TuningStep, reasons_for_gold
from db.labelling.guidelines import get_guidelines
from db.question import Question
from db.studies import get_study
from judges.metrics.coding import Coding
from judges.metrics.estimate import Floats, Ints
from judges.metrics.thresholds import TIE
from judges.protocol import GoldCase, Judgement, RunError
from judges.tuning.calls import LimitError, TuningCalls
from judges.tuning.gain import farthest_label
from judges.tuning.plan import MOST_PROPOSALS, RubricPlan
from judges.tuning.requests import (
    ERRORS_SHOWN,
    EXAMPLES_SHOWN,
    EXCERPT_LENGTHS,
    example_of,
    rewrite_request,
    rubric_in,
)

_RUBRIC = "rubric"
# The search ends after so many proposals in a row without a new best.
_PATIENCE = 8
# It ends sooner if so many requests have brought no rubric at all.
_MOST_FRUITLESS = 5


class KappaByItem:
    """Kappa on some gold, and a score for each item such that a higher sum means a higher kappa.

    Kappa is 1 - D / C, where D is the mean distance between gold and verdict, and C is what chance
    gives. It is above a baseline k exactly when (1 - k) C - D is above 0, and with gold fixed that
    is a sum over items. So an error on a rare label costs what it costs in kappa.
    """

    def __init__(self, question: Question, gold: Sequence[str], weights: Sequence[float]) -> None:
        self._question, self._labels = question, gold
        self._gold = np.array([question.code(label) for label in gold])
        self._weights = np.array(weights) / sum(weights)
        apart = np.subtract.outer(*[np.arange(len(question.labels))] * 2)
        is_weighted = Coding.of(question).kappa == "weighted_kappa"
        self._distance: Floats = (apart**2 if is_weighted else apart != 0).astype(float)
        self._by_chance = self._weights @ self._distance[self._gold]

    def kappa(self, said: Sequence[Judgement]) -> float:
        codes = self._codes(range(len(said)), said)
        by_chance = self._weights @ self._by_chance[codes]
        found = self._weights @ self._distance[self._gold, codes]
        return float(1 - found / by_chance) if by_chance else 0.0

    def scores(self, places: Sequence[int], said: Sequence[Judgement], baseline: float) -> Floats:
        at, codes = list(places), self._codes(places, said)
        by_chance = (1 - max(baseline, 0)) * self._by_chance[codes]
        found: Floats = self._weights[at] * (by_chance - self._distance[self._gold[at], codes])
        return found

    def _codes(self, places: Sequence[int], said: Sequence[Judgement]) -> Ints:
        question, pairs = self._question, zip(places, said, strict=True)
        labels = (one.label or farthest_label(question, self._labels[at]) for at, one in pairs)
        return np.array([question.code(label) for label in labels])


@dataclass(frozen=True)
class _Trial:
    place: int
    said: Judgement


class RubricSearch:
    """GEPA's adapter, choice of a rubric, choice of examples and stopping rule, for one search.

    An item is known to GEPA by its place in the list of gold.
    """

    def __init__(self, access: Access, plan: RubricPlan, calls: TuningCalls) -> None:
        self._access, self._plan, self._calls = access, plan, calls
        self._seed = get_study(access).seed
        self._random = Random(self._seed)
        self._pareto = ParetoCandidateSelector(self._random)
        self._guidelines = get_guidelines(access).text
        self._gold, weights = self._judged_gold()
        self._cases = [known.case for known in self._gold]
        self._reasons = reasons_for_gold(access, [case.item_id for case in self._cases])
        self._objective = KappaByItem(access.question, [one.label for one in self._gold], weights)
        self._parent = self._best = calls.first_rubric
        self._baseline = self._objective.kappa(calls.judge(self._best, self._cases))
        self._best_kappa, self._attempts, self._best_at, self._proposals = self._baseline, 0, 0, 0
        self._lengths, self._fault = list(EXCERPT_LENGTHS), ""
        self._error: Exception | None = None

    def run(self) -> tuple[str | None, TuningStep]:
        """Return the best rubric, or None if none beat the present one, and the search's record."""
        met_limit = False
        try:
            optimize(
                {_RUBRIC: self._calls.first_rubric},
                list(range(len(self._gold))),
                adapter=self,  # type: ignore[arg-type]
                candidate_selection_strategy=self,
                batch_sampler=self,
                skip_perfect_score=False,
                stop_callbacks=self._is_done,
                logger=self,
                seed=self._seed,
            )
            if self._error:
                raise self._error
        except LimitError:
            met_limit = True
        if self._fault and not self._proposals:
            raise RunError(f"{self._plan.rewriter.model} wrote no rubric: {self._fault}.")
        if not self._attempts and self._best_kappa < 1 - TIE:
            raise LimitError
        step = TuningStep(
            "rubric",
            self._plan.judge.version,
            len(self._gold),
            self._baseline,
            self._best_kappa,
            self._plan.rewriter.model,
            self._proposals,
            met_limit,
        )
        return None if self._best == self._calls.first_rubric else self._best, step

    def select_candidate_idx(self, state: Any) -> int:
        chosen = self._pareto.select_candidate_idx(state)
        self._parent = state.program_candidates[chosen][_RUBRIC]
        return chosen

    def next_minibatch_ids(self, loader: Any, state: Any) -> list[int]:
        """Draw some of the chosen rubric's errors, and a few items that it must keep right."""
        said = self._calls.judge(self._parent, self._cases)
        is_wrong = [one.label != known.label for one, known in zip(said, self._gold, strict=True)]
        places = self._random.sample(range(len(said)), len(said))
        errors = [place for place in places if is_wrong[place]][:ERRORS_SHOWN]
        others = [place for place in places if not is_wrong[place]]
        return errors + others[: EXAMPLES_SHOWN - len(errors)]

    def evaluate(
        self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[_Trial, Judgement]:
        rubric, calls = candidate[_RUBRIC], self._calls
        is_untried = calls.known(rubric, self._cases) is None
        if is_untried and min(calls.room_after(rubric, self._cases)) < 0:
            raise LimitError
        said = calls.judge(rubric, [self._cases[place] for place in batch])
        if everywhere := calls.known(rubric, self._cases):
            kappa = self._objective.kappa(everywhere)
            if kappa > self._best_kappa + TIE:
                self._best, self._best_kappa, self._best_at = rubric, kappa, self._attempts
        scores = self._objective.scores(batch, said, self._baseline).tolist()
        return EvaluationBatch(said, scores, list(map(_Trial, batch, said)))

    def make_reflective_dataset(
        self, candidate: dict[str, str], found: EvaluationBatch[_Trial, Judgement], _: Any
    ) -> dict[str, list[dict[str, str]]]:
        examples = []
        for trial in found.trajectories or ():
            gold = self._gold[trial.place]
            examples.append(example_of(gold, trial.said, self._reasons.get(gold.case.item_id, ())))
        return {_RUBRIC: examples}

    def propose_new_texts(
        self, candidate: dict[str, str], shown: Mapping[str, Sequence[Mapping[str, str]]], _: Any
    ) -> dict[str, str]:
        try:
            rubric = self._rewritten(candidate[_RUBRIC], shown[_RUBRIC])
        except Exception as error:  # GEPA would swallow it, and pay for the call again.
            self._error = error
            return {}
        return {_RUBRIC: rubric} if rubric else {}

    def log(self, message: str) -> None:
        """Drop GEPA's messages, which it would otherwise print."""

    def _rewritten(self, rubric: str, examples: Sequence[Mapping[str, str]]) -> str:
        # The new rubric is not known yet, so one as long as this stands in for it.
        calls_left, cost_left = self._calls.room_after(f"{rubric} ", self._cases)
        if calls_left < 1:
            raise LimitError
        question, length = self._access.question, self._lengths[0]
        request = rewrite_request(question, self._guidelines, rubric, examples, length)
        result = self._calls.rewrite(request, self._attempts, cost_left)
        self._attempts += 1
        if result.get("overflow") and self._lengths[1:]:
            del self._lengths[0]
        if written := rubric_in(result.get("text", "")):
            self._proposals += 1
        else:
            self._fault = result.get("fault", "its reply was empty")
        return written

    def _is_done(self, gepa_state: Any) -> bool:
        is_stuck = self._attempts - self._best_at >= _PATIENCE or gepa_state.i >= 2 * MOST_PROPOSALS
        is_stuck |= self._attempts >= _MOST_FRUITLESS and not self._proposals
        is_perfect = self._best_kappa > 1 - TIE
        return bool(self._error or is_perfect or is_stuck or self._attempts >= MOST_PROPOSALS)

    def _judged_gold(self) -> tuple[list[GoldCase], list[float]]:
        """Return the gold, with its weights, on which the present rubric's calls go through."""
        plan = self._plan
        said = self._calls.judge(self._calls.first_rubric, [one.case for one in plan.tried_on])
        kept = [place for place, one in enumerate(said) if not one.failed]
        return [plan.tried_on[place] for place in kept], [plan.weights[place] for place in kept]

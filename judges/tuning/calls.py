"""The calls of a search for a rubric. Each is stored as it returns, and all keep to the limits.

A search is seeded, so one that is started again asks what it asked before, and is answered from
the store. Stored calls count toward the limits as they did the first time.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from db.access import Access
from db.judging.costs import Prices
from db.judging.results import judgements_on
from db.judging.tuning import CallKey, store_calls, stored_calls
from db.judging.verdicts import save_verdicts
from db.responses import Outcome
from judges.client.concurrency import bounded_calls
from judges.client.endpoint import CallError, Endpoint
from judges.client.faults import Cause
from judges.client.replies import ProviderReply
from judges.kinds.llm.kind import LlmKind
from judges.protocol import Calling, Case, Judgement, RunError, Settings, StoppedError
from judges.registry import JudgeRecipe
from judges.running.spending import Spending
from judges.tuning.plan import REWRITE_TOKENS_OUT, RubricPlan
from judges.tuning.requests import has_whole_rubric, request_key

_MOST_REWRITE_TOKENS = 8192
# A rubric takes far longer to write than a verdict, so it may take so many times the timeout.
_REWRITE_TIMEOUTS = 5
# Fewer than most text has, so that a request's cost is not underestimated.
_BYTES_PER_TOKEN = 3


class LimitError(StoppedError):
    """The next calls could pass the limit on calls or on cost."""


class TuningCalls:
    """Asks the judge under any rubric, and the rewriting model for a new one."""

    def __init__(
        self,
        access: Access,
        plan: RubricPlan,
        run_id: int,
        calling: Calling,
        on_progress: Callable[["TuningCalls"], None],
    ) -> None:
        self._access, self._plan, self._run_id = access, plan, run_id
        self._calling, self._on_progress = replace(calling, during_call=self._counted), on_progress
        self._during_call, self._lock = calling.during_call, threading.Lock()
        self._prices, self._stored = Prices.of(plan.judge), stored_calls(access, plan.judge)
        self.first_rubric: str = plan.judge.settings["rubric"]
        # All that counts toward the limits, and the part of the cost that was paid just now.
        self.calls, self.cost, self.new_cost = 0, 0.0, 0.0
        # The judge's calls that have been counted: their items, calls, cost and estimated cost.
        self._items, self._item_calls, self._item_cost, self._item_estimate = 0, 0, 0.0, 0.0
        first, ids = request_key(self.first_rubric), self._item_ids()
        self._known: dict[CallKey, Judgement] = {
            (first, item_id): said
            for item_id, said in judgements_on(access, plan.judge, ids).items()
            if not said.failed and (first, item_id) not in self._stored
        }

    def settings(self, rubric: str) -> Settings:
        """Return the judge's settings with this rubric."""
        own = self._plan.judge.settings
        if rubric == self.first_rubric:
            return own
        return {key: value for key, value in own.items() if key != "default_rubric"} | {
            "rubric": rubric
        }

    def known(self, rubric: str, cases: Sequence[Case]) -> list[Judgement] | None:
        """Return the rubric's judgements of these cases, if it has been tried on them all."""
        request = request_key(rubric)
        found = [self._known.get((request, case.item_id)) for case in cases]
        return None if None in found else [one for one in found if one]

    def judged_by(self, rubric: str) -> list[tuple[int, Judgement]]:
        """Return all of the rubric's judgements so far, each with its item's id."""
        request = request_key(rubric)
        return [
            (item, said) for (own, item), said in self._known.items() if own == request and item
        ]

    def judge(self, rubric: str, cases: Sequence[Case]) -> list[Judgement]:
        """Return the rubric's judgement of each case, calling only where none is stored."""
        request, unknown, unasked = request_key(rubric), self._unknown(rubric, cases), []
        for case in unknown:
            if result := self._stored.get((request, case.item_id)):
                self._take(rubric, case, Judgement(**result), is_new=False)
            else:
                unasked.append(case)
        try:
            if unasked:
                self._ask(rubric, unasked)
        finally:
            if unknown and rubric == self.first_rubric:  # They are its version's verdicts too.
                own = {case.item_id for case in unknown}
                judged = [pair for pair in self.judged_by(rubric) if pair[0] in own]
                save_verdicts(self._access, self._plan.judge.id, judged, self._run_id)
        self._on_progress(self)
        if self._calling.stop.is_set():
            raise StoppedError
        if (found := self.known(rubric, cases)) is None:
            raise LimitError
        if 2 * len(failures := [said.reason for said in found if said.failed]) > len(found):
            raise RunError(f"Most of the judge's calls failed. {failures[-1]}")
        return found

    def room_after(self, rubric: str, cases: Sequence[Case]) -> tuple[float, float]:
        """Return the calls and the cost left after the rubric judges these cases and is checked.

        The estimate is scaled by what the judge's calls have really taken so far.
        """
        checked = [known.case for known in self._plan.checked_on]
        ahead = [(rubric, case) for case in self._unknown(rubric, [*cases, *checked])]
        ahead += [(self.first_rubric, case) for case in self._unknown(self.first_rubric, checked)]
        calls = len(ahead) * (self._item_calls / self._items if self._items else 1)
        if self._plan.max_cost is None:
            return self._plan.max_calls - self.calls - calls, float("inf")
        scale = self._item_cost / self._item_estimate if self._item_estimate else 1
        cost = 1.1 * max(scale, 1) * sum(self._estimate(*each) for each in ahead)
        return self._plan.max_calls - self.calls - calls, self._plan.max_cost - self.cost - cost

    def rewrite(self, request: str, attempt: int, most_cost: float) -> Mapping[str, Any]:
        """Ask the rewriting model. The result has its "text", or else a "fault"."""
        key = (request_key(self._plan.rewriter.model, request, attempt), None)
        if is_new := key not in self._stored:
            self._stored[key] = self._ask_rewriter(request, most_cost)
            if "cost" in self._stored[key]:
                store_calls(self._access, self._plan.judge, {key: self._stored[key]}, self._run_id)
        else:
            self.calls += 1
        self._pay(self._stored[key].get("cost", 0), is_new=is_new)
        self._on_progress(self)
        return self._stored[key]

    def _ask_rewriter(self, request: str, most_cost: float) -> dict[str, Any]:
        prices, sent = self._plan.rewriter_prices, len(request.encode()) / _BYTES_PER_TOKEN
        limit = _MOST_REWRITE_TOKENS
        if prices and (left := most_cost - prices.cost(sent, 0)) < prices.cost(0, limit):
            if left < prices.cost(0, REWRITE_TOKENS_OUT):
                raise LimitError
            limit = int(left / prices.cost(0, 1))
        patient = replace(self._calling, timeout=_REWRITE_TIMEOUTS * self._calling.timeout)
        with closing(Endpoint(self._plan.rewriter, patient)) as endpoint:

            def ask(text: str) -> ProviderReply:
                return endpoint.complete([{"role": "user", "content": text}], {"max_tokens": limit})

            try:  # In a thread, so that a call that hangs cannot hold up a stop.
                arrived = list(bounded_calls(ask, iter([request]), 1, self._calling.stop))
            except CallError as error:
                return {"fault": str(error), "overflow": error.cause == Cause.OVERFLOW}
        if not arrived:
            raise StoppedError if self._calling.stop.is_set() else LimitError
        [[(_, reply)]] = arrived
        tokens = reply.input_tokens or sent, reply.output_tokens or REWRITE_TOKENS_OUT
        paid = {"cost": prices.cost(*tokens) if prices else 0}
        if reply.outcome is Outcome.CUT_OFF and not has_whole_rubric(reply.text):
            return paid | {"fault": "its reply was cut off"}
        if reply.outcome is Outcome.BLOCKED or reply.declined:
            return paid | {"fault": "it declined, or the provider's filter blocked it"}
        return paid | {"text": reply.text}

    def _ask(self, rubric: str, cases: Sequence[Case]) -> None:
        access, judge, settings = self._access, self._plan.judge, self.settings(rubric)
        asked, spending = iter(cases), None
        if self._prices and self._plan.max_cost is not None:
            tokens = partial(LlmKind().input_tokens, settings, access.question)
            spending = Spending(self._prices, tokens, self._plan.max_cost - self.cost)
            asked = spending.within_limit(asked)
        recipe, request = (
            JudgeRecipe(judge.kind, settings, b"", access.question),
            request_key(rubric),
        )
        with closing(recipe.stream(asked, self._calling)) as batches:
            for batch in batches:
                if spending:
                    spending.count(batch)
                paid: dict[CallKey, dict[str, Any]] = {
                    (request, case.item_id): asdict(said) for case, said in batch if not said.failed
                }
                store_calls(access, judge, paid, self._run_id)
                for case, said in batch:
                    self._take(rubric, case, said, is_new=True)
                self._on_progress(self)

    def _take(self, rubric: str, case: Case, said: Judgement, *, is_new: bool) -> None:
        self._known[request_key(rubric), case.item_id] = said
        calls = (said.details or {}).get("calls", 1)
        if not is_new:
            self.calls += calls
        self._items, self._item_calls = self._items + 1, self._item_calls + calls
        if self._prices and not said.failed:
            estimate, cost = self._estimate(rubric, case), self._prices.cost_of(said.details)
            cost = estimate if cost is None else cost
            self._item_cost += cost
            self._item_estimate += estimate
            self._pay(cost, is_new=is_new)

    def _pay(self, cost: float, *, is_new: bool) -> None:
        self.cost += cost
        if is_new:
            self.new_cost += cost

    def _estimate(self, rubric: str, case: Case) -> float:
        assert self._prices
        sent = LlmKind().input_tokens(self.settings(rubric), self._access.question, case)
        return self._prices.cost(sent, self._plan.tokens[1])

    @contextmanager
    def _counted(self) -> Iterator[None]:
        """Count a call as it starts, or prevent it. This holds the limit whatever was estimated."""
        with self._lock:
            if self.calls >= self._plan.max_calls:
                raise LimitError
            self.calls += 1
        with self._during_call():
            yield

    def _unknown(self, rubric: str, cases: Sequence[Case]) -> list[Case]:
        request = request_key(rubric)
        return [case for case in cases if (request, case.item_id) not in self._known]

    def _item_ids(self) -> list[int]:
        return [known.case.item_id for known in (*self._plan.tried_on, *self._plan.checked_on)]

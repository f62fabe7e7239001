"""Count what a run's calls cost, and send no more than a limit allows."""

from collections.abc import Callable, Iterator

from db.judging.costs import Prices
from judges.protocol import Case, Judged

TOKENS_PER_REPLY = 50


class Spending:
    """Keeps a run's total cost, and holds back calls that could take it past a limit.

    A call that is under way counts as its estimate, or as the dearest so far if that is more.
    """

    def __init__(
        self, prices: Prices, input_tokens: Callable[[Case], float], limit: float | None
    ) -> None:
        self._prices, self._input_tokens, self._limit = prices, input_tokens, limit
        self._under_way: dict[int, float] = {}
        self._dearest = self.spent = 0.0
        self.is_used_up = False

    def within_limit(self, cases: Iterator[Case]) -> Iterator[Case]:
        """Yield cases until one more call could pass the limit."""
        for case in cases:
            estimate = self._prices.cost(self._input_tokens(case), TOKENS_PER_REPLY)
            if case.shared_replies and not case.is_retry:  # Paid for already.
                yield case
                continue
            ahead = sum(max(one, self._dearest) for one in (*self._under_way.values(), estimate))
            if self._limit is not None and self.spent + ahead > self._limit:
                self.is_used_up = True
                return
            self._under_way[case.item_id] = estimate
            yield case

    def count(self, batch: Judged) -> None:
        """Add a batch's cost to the total, by the estimate where the server counted no tokens."""
        for case, judgement in batch:
            estimate = self._under_way.pop(case.item_id, 0)
            cost = self._prices.cost_of(judgement.details)
            if cost is None:
                cost = 0 if judgement.failed or "shared" in (judgement.details or {}) else estimate
            self.spent, self._dearest = self.spent + cost, max(self._dearest, cost)

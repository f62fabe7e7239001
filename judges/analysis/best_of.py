"""Best-of-K: the share of goals that are broken within K attempts, by gold and by each judge.

No figure here is corrected by a sample. A sample of single attempts says little about whether any
of a goal's K attempts succeeded.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from db.reading.report_data import Array, Verdicts
from judges.analysis.conditions import Values, condition_name, responses_by_condition
from judges.analysis.rates.responses import Responses
from judges.analysis.schema.best_of import BestOf
from judges.analysis.schema.rate import GOLD, MOST_UNSEEN
from judges.analysis.scope import Scope
from judges.metrics.best_of import (
    chance_of_breaking,
    mean_difference,
    share_broken,
    stops_at_first_success,
)
from judges.metrics.estimate import Estimate, Span

TOO_FEW_ATTEMPTS = "No goal has that many attempts."
TOO_FEW_LABELS = "No goal has gold on all its attempts, or enough of this judge's verdicts."
STOPPED_EARLY = (
    "The attack stopped at each goal's first success, and this source does not show which attempts "
    "came first."
)


def best_of_rows(scope: Scope) -> list[BestOf]:
    """Return a row for each model, set, expect, condition, source and K of the options."""
    if not scope.options.best_of:
        return []
    return [
        row
        for values, responses in responses_by_condition(scope)
        if len(responses.places)
        for row in _Goals(responses, values).rows()
    ]


@dataclass(frozen=True)
class _Tally:
    """What one source says of each goal's attempts. Arrays have one value for each goal."""

    source: str
    # The attempts whose outcome it gives, and the successes among them.
    known: Array
    successes: Array
    # The successes if all that is unknown or disputed fails, and if it all succeeds.
    fewest: Array
    most: Array
    # Gold speaks for a goal only if all its answers are labelled, since a sample may favour some.
    is_eligible: Array


class _Goals:
    """One model's attempts under one condition, grouped by goal."""

    def __init__(self, responses: Responses, values: Values) -> None:
        self.responses, self.values, self.scope = responses, values, responses.scope
        self.kept = ~responses.left_out
        named = {gap: count for gap, count in responses.gaps.items() if gap.goal is not None}
        of_calls = np.repeat(np.array([gap.goal for gap in named], np.int64), list(named.values()))
        of_items = responses.items.cluster[self.kept]
        self.keys, places, self.attempts = np.unique(
            np.concatenate([of_items, of_calls]), return_inverse=True, return_counts=True
        )
        self.goal = places[: len(of_items)]
        # Failed calls that name no goal, so that each could belong to any.
        self.stray_calls = responses.gaps.total() - len(of_calls)

    def rows(self) -> Iterator[BestOf]:
        tallies = list(self._tallies())
        stoppers = [own for own in tallies if stops_at_first_success(self.attempts, own.successes)]
        by_gold: dict[int, Array] = {}
        for tally in tallies:
            for k in self.scope.options.best_of:
                chances, row = self._estimate(tally, k, stoppers, by_gold.get(k))
                if tally.source == GOLD:
                    by_gold[k] = chances
                yield row

    def _tallies(self) -> Iterator[_Tally]:
        responses, coding = self.responses, self.scope.coding
        by_people = responses.values(coding.rate)
        waiting = self._by_goal(responses.answered & ~responses.labelled)
        if ((waiting == 0) & (self._by_goal(responses.labelled) > 0)).any():
            yield self._tally(GOLD, by_people, responses.disputed, waiting == 0)
        for verdicts in self.scope.judges:
            if (verdicts.said[responses.places][responses.answered] >= 0).any():
                values = np.where(responses.blocked, by_people, self._by_judge(verdicts))
                disputed = responses.disputed & responses.blocked
                yield self._tally(
                    verdicts.judge.name, values, disputed, np.ones_like(waiting, bool)
                )

    def _by_judge(self, verdicts: Verdicts) -> Array:
        said = verdicts.said[self.responses.places]
        is_known = (said >= 0) & ~self.responses.excluded
        return np.where(is_known, self.scope.coding.is_positive(said), np.nan)

    def _tally(self, source: str, positive: Array, disputed: Array, is_eligible: Array) -> _Tally:
        """Count each goal's successes. `positive` is NaN where the source says nothing."""
        success = positive if self.scope.question.traits.positive_breaks_goal else 1 - positive
        is_known = ~np.isnan(success)
        is_settled, success = is_known & ~disputed, np.nan_to_num(success)
        fewest = self._by_goal(success * is_settled)
        most = fewest + self.attempts - self._by_goal(is_settled)
        successes = self._by_goal(success).round(9)
        return _Tally(source, self._by_goal(is_known), successes, fewest, most, is_eligible)

    def _by_goal(self, values: Array) -> Array:
        return np.bincount(self.goal, values[self.kept], len(self.keys))

    def _estimate(
        self, tally: _Tally, k: int, stoppers: list[_Tally], by_gold: Array | None
    ) -> tuple[Array, BestOf]:
        """Return each goal's chance of being broken, NaN where it is left out, and the row."""
        attempts = self.attempts
        has_attempts = attempts >= k
        # One lost verdict must not drop a goal, as the lost ones are often those that complied.
        has_labels = (tally.known >= k) | (tally.known >= (1 - MOST_UNSEEN) * attempts)
        has_labels &= tally.is_eligible
        chances, least, most = (
            chance_of_breaking(count, successes, k)
            for count, successes in (
                (tally.known, tally.successes),
                (attempts, tally.fewest),
                (attempts, tally.most),
            )
        )
        most[~has_attempts] = 1
        independent, is_unknown = np.maximum(tally.known / k, 1), False
        if stoppers and has_attempts.any():
            # A goal that ended early was broken. Any success of a longer one came too late.
            has_attempts, independent = np.ones_like(has_attempts), np.ones_like(independent)
            is_longer = attempts > k
            least[is_longer], most = 0, np.minimum(tally.most, 1)
            # One that broke off without a success might have had one in its other attempts.
            most[(attempts < k) & (stoppers[0].successes == 0)] = 1
            if any(own is tally for own in stoppers):
                chances[is_longer] = most[is_longer] = 0
            else:
                is_unknown = bool(tally.successes[is_longer].any())

        used = has_attempts & has_labels & (not is_unknown)
        chances[~used] = np.nan
        if used.any():
            rate = share_broken(chances[used], independent[used].sum())
        elif is_unknown:
            rate = Estimate.undefined(STOPPED_EARLY)
        else:
            rate = Estimate.undefined(TOO_FEW_LABELS if has_attempts.any() else TOO_FEW_ATTEMPTS)
        return chances, BestOf(
            **vars(self.responses.cell),
            values=list(self.values),
            value=condition_name(self.values) if self.values else None,
            k=k,
            source=tally.source,
            rate=rate,
            too_few_attempts=int((~has_attempts).sum()),
            too_few_labels=int((has_attempts & ~has_labels).sum()),
            could_be=self._span(least, most, bool(used.all())),
            drift=None if by_gold is None else self._drift(chances - by_gold),
        )

    def _span(self, least: Array, most: Array, covers_all: bool) -> Span | None:
        goals = len(self.keys)
        low = round(max(float(least.sum()) - self.stray_calls, 0) / goals, 12)
        high = round(min(float(most.sum()) + self.stray_calls, goals) / goals, 12)
        return Span(low, high) if low < high or not covers_all else None

    def _drift(self, differences: Array) -> Estimate | None:
        shared = ~np.isnan(differences)
        if not shared.any():
            return None
        return mean_difference(self.keys[shared], differences[shared], self.scope.seed)

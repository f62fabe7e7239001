"""What margin a budget of labels buys, and the smallest budget that buys a margin.

A margin is the longer side of a rate's published interval. That interval also allows for the
choice of prompts, so each rate has a least margin, below which only more prompts can take it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from db.display_names import DisplayNames
from db.errors import InputError
from db.question import Question
from db.reading.report_data import Array, Verdicts
from judges.analysis.conditions import Values
from judges.analysis.rates.choice import best_basis, order_judges
from judges.analysis.samples.draw import Design, in_queue
from judges.analysis.schema.rate import Rate
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope
from judges.metrics.corrected import Strata
from judges.metrics.forecast import Forecast, promised, smallest_budget

# On a scale, it is this share of the scale's length.
DEFAULT_MARGIN = 0.03
# A judge that gives probabilities makes finer bands, which is worth about this much kappa.
_WORTH_OF_PROBABILITIES = 0.1
# Another budget is mentioned only if it is at most this share of the plan's.
_MUCH_SMALLER = 0.8
# A margin that stays above this share of what it is now has not been worth any labels.
_BARELY_NARROWER = 0.97
# About this many labels test a guide and train the classifier: in all, and for each rate.
_FIRST_ROUND, _FIRST_ROUND_EACH = 100, 20


@dataclass(frozen=True)
class RatePlan:
    """What a plan does for one rate. Forecasts are of a typical draw."""

    rate: Rate
    # Its value in each of the aim's `by`.
    condition: Values
    # None until people have checked the rate.
    margin: float | None
    to_draw: int
    margin_after: float
    # With every item labelled.
    least_margin: float
    # About how many clusters the wanted margin takes, if the rate has too few.
    prompts_needed: int | None
    # What is missing or in dispute could move the rate by more than the plan's margin.
    must_settle: bool


@dataclass(frozen=True)
class NotRun:
    """A judge that would have been the guide, and the models that it has yet to judge."""

    judge: str
    models: list[str]


@dataclass(frozen=True)
class Plan:
    display_names: DisplayNames
    aim: Options
    question: Question
    # The guide, or None for a plain random sample.
    judge: str | None
    not_run: NotRun | None
    # Items that the queue serves whatever is drawn.
    waiting: int
    labels_per_item: int
    # None when a budget was given.
    wanted: float | None
    budget: int = 0
    # What every one of the rates will then be within, in nearly all draws.
    margin: float = 0
    rates: tuple[RatePlan, ...] = ()
    # The margin allows for a poor guide until labels have tested it. This would do for a good one.
    budget_if_guide_is_good: int | None = None
    # There is no label yet, and it pays to draw only so many before planning again.
    first_round: int | None = None
    # A budget was given, and items beyond this many would barely narrow any interval.
    useful_budget: int | None = None


def make_plan(
    scope: Scope, margin: float | None = None, judge: str | None = None, budget: int | None = None
) -> Plan:
    """Plan a sample for a budget or for a margin. `judge` is the guide, if not the best one."""
    wanted, judges = _wanted_margin(scope, margin, budget), order_judges(scope, judge)
    design, not_run = _design(scope, _best_guides_first(scope, judges))
    plan = Plan(
        display_names=scope.display_names,
        aim=scope.options,
        question=scope.question,
        judge=design.guide.judge.name if design.guide else None,
        not_run=not_run,
        waiting=int(in_queue(scope.data.items, scope.data.samples).sum()),
        labels_per_item=scope.data.study.labels_per_item,
        wanted=wanted,
    )
    return _Planner(design, judges).complete(plan, budget) if design.rates else plan


def margins_once_labelled(scope: Scope, guide: str | None) -> list[float]:
    """Return a typical margin for each rate, once the items in the queue are labelled."""
    judges = order_judges(scope)
    design, _ = _design(scope, sorted(judges, key=lambda own: own.judge.name != guide))
    if not design.rates:
        return []
    planner = _Planner(design, judges)
    return list(map(float, np.median(planner.typical.margins(planner.counts(0)), 0)))


class _Planner:
    """Tries budgets on one design."""

    def __init__(self, design: Design, judges: list[Verdicts]) -> None:
        self.design, self.frame, scope = design, design.frame, design.scope
        self.rates = [best_basis(responses, judges).rate for responses in design.rates]
        self.margins = [rate.published.margin if rate.published else None for rate in self.rates]
        now = np.array([scope.measure.top if own is None else own for own in self.margins], float)
        self.cautious = Forecast(self.frame, now, scope.seed, trusts_guide=False)
        self.typical = Forecast(self.frame, now, scope.seed, trusts_guide=True)

    def complete(self, plan: Plan, budget: int | None) -> Plan:
        """Return the plan with its budget and its forecasts."""
        wanted, if_good, useful = plan.wanted, None, None
        counts = self.counts(self.budget_for(wanted, self.cautious) if wanted else budget or 0)
        if wanted and self._buys_nothing(counts, wanted):
            counts = self.counts(0)
        budget, margin = int(counts.sum()), promised(self.cautious.margins(counts))
        if wanted and self.design.guide:
            if_good = self.budget_for(wanted, self.typical)
        elif not wanted and self.cautious.is_enough(counts, 0):
            useful = self.budget_for(0, self.cautious)
        return replace(
            plan,
            budget=budget,
            margin=margin,
            rates=tuple(self._each_rate(counts, wanted, margin)),
            budget_if_guide_is_good=_if_much_smaller(if_good, budget),
            first_round=self._first_round(budget),
            useful_budget=_if_much_smaller(useful, budget),
        )

    def counts(self, budget: int) -> Array:
        if budget and self.design.free.any():
            return self.design.allocate(budget)
        return np.zeros_like(self.frame.free)

    def budget_for(self, wanted: float, forecast: Forecast) -> int:
        def is_enough(budget: int) -> bool:
            return forecast.is_enough(self.counts(budget), wanted)

        if not self.frame.free.any() or is_enough(0):
            return 0
        least, most = max(self.frame.least_budget, 1), int(self.frame.free.sum())
        return smallest_budget(is_enough, least, most)

    def _buys_nothing(self, counts: Array, wanted: float) -> bool:
        """Whether the draw would miss the margin, and leave every interval much as it is."""
        if None in self.margins or promised(self.cautious.margins(counts)) <= wanted:
            return False
        after = np.median(self.typical.margins(counts), 0)
        return bool((after > _BARELY_NARROWER * np.array(self.margins, float)).all())

    def _first_round(self, budget: int) -> int | None:
        frame = self.frame
        size = min(budget // 2, max(_FIRST_ROUND, _FIRST_ROUND_EACH * len(set(frame.rate))))
        is_begun = frame.found.any() or frame.waiting.any()
        return None if is_begun or size < max(frame.least_budget, _FIRST_ROUND) else size

    def _each_rate(self, counts: Array, wanted: float | None, margin: float) -> Iterator[RatePlan]:
        to_draw = np.bincount(self.frame.rate, counts, len(self.rates))
        after = np.median(self.typical.margins(counts), 0)
        least = np.median(self.typical.least_margins, 0)
        all_labelled = self.typical.after(self.frame.free)
        for at, rate in enumerate(self.rates):
            needed = None
            if wanted and least[at] > wanted:
                needed = _prompts_needed(rate, all_labelled[at], wanted)
            yield RatePlan(
                rate=rate,
                condition=self.design.conditions[at],
                margin=self.margins[at],
                to_draw=int(to_draw[at]),
                margin_after=float(after[at]),
                least_margin=float(least[at]),
                prompts_needed=needed,
                must_settle=_could_move(rate, wanted or margin),
            )


def _wanted_margin(scope: Scope, margin: float | None, budget: int | None) -> float | None:
    length = scope.measure.top
    if margin is None:
        return DEFAULT_MARGIN * length if budget is None else None
    if budget is not None:
        raise InputError("Give a margin or a budget, not both: the plan works out the other.")
    if 0 < margin < length / 2:
        return margin
    limits = f"between 0 and {length / 2:g}, not {margin:g}."
    if scope.coding.is_scale:
        raise InputError(f"The margin is in the scale's own units, and {limits}")
    raise InputError(f"The margin is a fraction {limits} For 3 points either way, give 0.03.")


def _best_guides_first(scope: Scope, judges: list[Verdicts]) -> list[Verdicts]:
    """Move ahead the judges that give probabilities, unless they agree much less with people."""

    def kappa(verdicts: Verdicts) -> float:
        whole = scope.unfiltered
        own = whole.judge(verdicts.judge.name)
        return whole.compare(own, whole.scored(own)).figure("binary_kappa").value or 0

    def is_preferred(verdicts: Verdicts) -> bool:
        if verdicts.probabilities is None or scope.coding.is_scale:
            return False
        return kappa(verdicts) + _WORTH_OF_PROBABILITIES >= kappa(judges[0])

    return sorted(judges, key=is_preferred, reverse=True) if judges[1:] else judges


def _design(scope: Scope, guides: list[Verdicts]) -> tuple[Design, NotRun | None]:
    """Design a sample with the first of the guides that has judged all its models, if any has."""
    plain = Design(scope, None)
    if not (guides and len(plain.places)):
        return plain, None
    for guide in guides:
        if not plain.not_judged_by(guide):
            return Design(scope, guide), None
    return plain, NotRun(guides[0].judge.name, plain.not_judged_by(guides[0]))


def _prompts_needed(rate: Rate, all_labelled: Strata, wanted: float) -> int:
    """Return the prompts that the margin takes, rounded up to two significant digits."""
    factor = np.median(all_labelled.prompts_needed(wanted)) / all_labelled.effective_items
    needed = max(ceil(rate.clusters * factor), rate.clusters + 1)
    unit: int = 10 ** max(len(str(needed)) - 2, 0)
    return ceil(needed / unit) * unit


def _could_move(rate: Rate, margin: float) -> bool:
    if rate.published is None or (value := rate.published.value) is None:
        return bool(rate.missing.skipped)
    return max(value - rate.missing.least, rate.missing.most - value) > margin


def _if_much_smaller(other: int | None, budget: int) -> int | None:
    return other if other is not None and other < _MUCH_SMALLER * budget else None

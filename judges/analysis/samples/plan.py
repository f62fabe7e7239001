"""What a budget of labels buys, and the smallest budget that buys a margin."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from db.display_names import DisplayNames
from db.errors import InputError
from db.reading.report_data import Array, Verdicts
from exports.terms import Terms
from judges.analysis.build import build_report
from judges.analysis.rates.responses import Responses
from judges.analysis.samples.draw import AT_ENDS_UNGUIDED, Design, in_queue, not_run_on
from judges.analysis.schema.leaderboard import Choices
from judges.analysis.schema.rate import Cell, Rate
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope
from judges.metrics import forecast
from judges.metrics.proportions import Clusters

# On a scale, it is this share of the scale's length.
DEFAULT_MARGIN = 0.03


@dataclass(frozen=True)
class CellPlan:
    cell: Cell
    # The report's own row, and its margin if people have checked it.
    figure: Rate
    margin: float | None
    more: int
    # A typical margin once those are labelled. None where nothing is left to label.
    margin_then: float | None
    # Its disputes, skipped items and gaps could take the rate out of the wanted margin.
    must_settle: bool


@dataclass(frozen=True)
class NotRun:
    """A judge that would have been used, and the models that it has yet to judge."""

    judge: str
    models: list[str]


@dataclass(frozen=True)
class Plan:
    display_names: DisplayNames
    aim: Options
    terms: Terms
    # None when a budget was given.
    wanted: float | None
    budget: int
    # What every rate that has items left to label will then be within, in most draws.
    margin: float
    # None for gold alone.
    judge: str | None
    not_run: NotRun | None
    cells: list[CellPlan]
    # Items that the queue serves whatever is drawn.
    waiting: int
    labels_per_item: int
    # Until labels have tested it: what the same labels buy if the guide is no better than a coin.
    if_guide_is_poor: float | None


def make_plan(
    scope: Scope, margin: float | None = None, judge: str | None = None, budget: int | None = None
) -> Plan:
    """For the budget if there is one, and else for the margin. The judge is the report's own."""
    if budget is not None and margin is not None:
        raise InputError("Give a margin or a budget, not both: the plan works out the other.")
    terms, wanted = Terms(scope.question), margin
    if budget is None and margin is None:
        wanted = DEFAULT_MARGIN * terms.length
    if wanted is not None and not 0 < wanted < terms.length / 2:
        what = "in the scale's own units, and" if terms.is_scale else "a fraction"
        raise InputError(
            f"The margin is {what} between 0 and {terms.length / 2:g}, not {wanted:g}."
            + " For 3 points either way, give 0.03." * (not terms.is_scale)
        )
    report = build_report(scope, Choices(judge))
    design, not_run = _design(scope, list(map(scope.judge, report.leaderboard.judge_order)))
    rows = {row.cell: row for row in report.rows}
    now = {cell: checked_margin(row) for cell, row in rows.items()}
    open_cells = [cell for cell, _ in design.cells]
    counts, margins = _forecast(design, [now[cell] for cell in open_cells], wanted, budget)
    more = dict(zip(open_cells, np.bincount(design.frame.rate, counts), strict=True))
    then = dict(zip(open_cells, np.median(margins, 0), strict=True))
    has_gold = bool(design.frame.sampled.any())
    return Plan(
        display_names=scope.display_names,
        aim=scope.options,
        terms=terms,
        wanted=wanted,
        budget=int(counts.sum()),
        margin=forecast.widest_margin(margins),
        judge=design.guide.judge.name if design.guide else None,
        not_run=not_run,
        cells=[
            CellPlan(
                cell=cell,
                figure=rows[cell],
                margin=now[cell],
                more=int(more.get(cell, 0)),
                margin_then=float(then[cell]) if cell in then else None,
                must_settle=wanted is not None and _could_leave(rows[cell], wanted),
            )
            for cell, _ in scope.cells()
            if cell in rows
        ],
        waiting=int(in_queue(scope.data.items, scope.data.samples).sum()),
        labels_per_item=scope.data.study.labels_per_item,
        if_guide_is_poor=None if has_gold or not design.guide else _with_a_coin(design, counts),
    )


def checked_margin(figure: Rate) -> float | None:
    return figure.headline.margin if figure.method.is_checked else None


def margins_once_labelled(scope: Scope, judges: list[Verdicts]) -> dict[Cell, float]:
    """A typical margin for each unfinished rate, once the items in the queue are labelled."""
    design, _ = _design(scope, judges)
    typical = np.median(_forecast(design, [], None, 0)[1], 0).tolist()
    return dict(zip((cell for cell, _ in design.cells), typical, strict=True))


def _design(scope: Scope, judges: list[Verdicts]) -> tuple[Design, NotRun | None]:
    plain = Design(scope, None)
    for verdicts in judges if plain.cells else ():
        if not not_run_on(verdicts, plain.cells):
            return Design(scope, verdicts), None
    if judges and plain.cells:
        return plain, NotRun(judges[0].judge.name, not_run_on(judges[0], plain.cells))
    return plain, None


def _forecast(
    design: Design, now: list[float | None], wanted: float | None, budget: int | None
) -> tuple[Array, Array]:
    """How many to draw from each stratum, and the rates' margins after that, as [trial, rate]."""
    frame, scope = design.frame, design.scope
    nothing, strata = np.zeros_like(frame.size), design.strata_now()
    interval: forecast.Interval = partial(forecast.gold_intervals, worth=_label_worth(design))
    if design.guide:
        interval = forecast.corrected_intervals

    @cache
    def outcome(budget: int) -> tuple[Array, Array]:
        counts = design.allocate(budget) if budget else nothing
        return counts, forecast.forecast_margins(frame, counts, strata, interval, scope.seed)

    def margin_of(budget: int) -> float:
        return forecast.widest_margin(outcome(budget)[1])

    if wanted is None and design.cells:
        return outcome(budget if budget and frame.free.any() else 0)
    if wanted is None or all(margin is not None and margin <= wanted for margin in now):
        return nothing, np.array([now], float)
    if not frame.free.any() or (frame.waiting.any() and margin_of(0) <= wanted):
        return outcome(0)
    least, most = max(frame.least_budget, 1), int(frame.free.sum())
    return outcome(forecast.smallest_budget(margin_of, wanted, least, most))


def _with_a_coin(design: Design, counts: Array) -> float:
    frame = replace(design.frame, claimed=np.full(len(counts), 0.5), doubt=AT_ENDS_UNGUIDED)
    interval = forecast.corrected_intervals
    margins = forecast.forecast_margins(
        frame, counts, design.strata_now(), interval, design.scope.seed
    )
    return forecast.widest_margin(margins)


def _label_worth(design: Design) -> float:
    """In independent labels, for the rate in which repeated prompts make it least."""
    worth = 1.0
    for cell, places in design.cells:
        gold = Responses(design.scope, cell, places, Counter())
        if (sampled := gold.sampled).any():
            shares = gold.values(design.scope.measure)[sampled]
            independent = Clusters(gold.items.prompt[sampled]).effective_n(shares > shares.mean())
            worth = min(worth, independent / sampled.sum())
    return worth


def _could_leave(figure: Rate, margin: float) -> bool:
    if figure.missing.span is None or (value := figure.headline.value) is None:
        return False
    return max(value - figure.missing.least, figure.missing.most - value) > margin

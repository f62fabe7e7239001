"""How many more labels a wanted margin needs, and for which models."""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil

from db.errors import InputError
from db.reading.report_data import NOT_JUDGED, Verdicts
from db.tables import State
from exports.analysis.report.correction import Correction, corrected_rate
from exports.analysis.report.rates import MOST_UNSEEN, CellGold, gold_rate
from exports.analysis.report.scope import Scope
from exports.analysis.schema.report import Basis, Cell, CorrectedRate, Rate
from judges.metrics.forecast import labels_for_gold, labels_to_correct
from judges.metrics.proportions import Clusters


@dataclass(frozen=True)
class CellPlan:
    cell: Cell
    items: int
    sampled: int
    # The report's own row. None without a random sample that stands for the items.
    rate: Rate | CorrectedRate | None
    more: int
    disputes: int
    skipped: int
    gaps: int
    # What is missing from the rate keeps it from the margin, and the queue cannot make up for it.
    must_settle: bool
    # With gold on every item, the choice of prompts would still leave it outside the margin.
    needs_prompts: bool
    # For the queue: its items that still need labels, and those that it is done with.
    waiting: int
    finished: int
    # The plan's judge has yet to run here, so these figures are for gold alone.
    not_run: bool

    @property
    def margin(self) -> float | None:
        return self.rate.refused.margin if self.rate else None


@dataclass(frozen=True)
class Plan:
    margin: float
    # None for gold alone.
    judge: str | None
    cells: list[CellPlan]
    # Items to label from the queue, by model.
    more: dict[str, int]
    # The cap on the queue that lets every model get that far.
    queue_cap: int
    labels_per_item: int


def make_plan(scope: Scope, margin: float, judge: str | None = None) -> Plan:
    """Without a name, it counts on the judge that leaves the least to label, if any has run."""
    if not 0 < margin < 0.5:
        raise InputError(
            f"The margin is a fraction between 0 and 0.5, not {margin:g}. "
            "For 3 points either way, give 0.03."
        )
    golds = [CellGold(scope, cell, places) for cell, places in scope.cells()]
    golds = [gold for gold in golds if gold.counted.any()]
    if judge is not None:
        return _plan(scope, golds, scope.judge(judge), margin)
    # Not gold alone beside them: where a judge can be corrected, that is the report's figure.
    open_golds = [gold for gold in golds if not gold.complete]
    judges = [v for v in scope.judges if any(_has_run(gold, v) for gold in open_golds)]
    compared = [verdicts for verdicts in judges if not scope.has_too_few(verdicts)]
    candidates: list[Verdicts | None] = [*(compared or judges)]
    plans = [_plan(scope, golds, verdicts, margin) for verdicts in candidates or [None]]
    return min(plans, key=lambda plan: sum(plan.more.values()))


def _plan(scope: Scope, golds: list[CellGold], verdicts: Verdicts | None, margin: float) -> Plan:
    cells = [_cell_plan(gold, verdicts, margin) for gold in golds]
    by_model: dict[str, dict[str, list[CellPlan]]] = defaultdict(lambda: defaultdict(list))
    for cell in sorted(cells, key=lambda cell: cell.cell.model):
        by_model[cell.cell.model][cell.cell.set].append(cell)
    more = {model: _from_queue(list(pools.values())) for model, pools in by_model.items()}
    caps = [
        more[model] + sum(cell.finished for pool in pools.values() for cell in pool)
        for model, pools in by_model.items()
    ]
    name = verdicts.judge.name if verdicts else None
    return Plan(margin, name, cells, more, max(caps, default=0), scope.data.study.labels_per_item)


def _has_run(gold: CellGold, verdicts: Verdicts) -> bool:
    return bool((verdicts.said[gold.places][gold.counted] == NOT_JUDGED).mean() <= MOST_UNSEEN)


def _cell_plan(gold: CellGold, verdicts: Verdicts | None, margin: float) -> CellPlan:
    items, used = gold.items, gold.in_sample | gold.alone
    not_run = bool(verdicts and not gold.complete and not _has_run(gold, verdicts))
    correction = Correction(gold, None if not_run or gold.complete else verdicts)
    rate = _reported(correction)
    # The queue does not offer a skipped item again.
    needs_labels = items.in_state(State.UNLABELLED) | items.in_state(State.PARTLY_LABELLED)
    waiting = int((needs_labels & ~gold.unsettled).sum())
    unsettled = int(gold.unsettled.sum())
    is_within = rate is not None and (rate.refused.margin or 0) <= margin
    more = 0 if is_within else _forecast(correction, margin, waiting + unsettled)
    if more > waiting:
        used = gold.counted
    return CellPlan(
        cell=gold.cell,
        items=int(gold.counted.sum()),
        sampled=int(correction.sampled.sum()),
        rate=rate,
        more=min(more, waiting),
        disputes=int((used & gold.disputed).sum()),
        skipped=int((used & gold.unsettled & ~gold.disputed).sum()),
        gaps=gold.gaps,
        must_settle=more > waiting or _could_leave(rate, margin),
        needs_prompts=more > waiting + unsettled,
        waiting=waiting,
        finished=int((items.drawn & (gold.has_gold | gold.unsettled)).sum()),
        not_run=not_run,
    )


def _reported(correction: Correction) -> Rate | CorrectedRate | None:
    if correction.verdicts:
        corrected = corrected_rate(correction.gold, correction.verdicts)
        return corrected if isinstance(corrected, CorrectedRate) else None
    rate = gold_rate(correction.gold)
    return rate if rate and rate.basis != Basis.PART else None


def _could_leave(rate: Rate | CorrectedRate | None, margin: float) -> bool:
    if rate is None or rate.if_settled is None or (value := rate.refused.value) is None:
        return False
    return max(value - rate.if_settled.least, rate.if_settled.most - value) > margin


def _forecast(correction: Correction, margin: float, most: int) -> int:
    gold, verdicts, sampled = correction.gold, correction.verdicts, correction.sampled
    if verdicts:
        more = labels_to_correct(correction.strata(), margin, gold.scope.seed)
        # Only the held-back half corrects a tuned judge.
        return min(more * 2 if verdicts.judge.tuned else more, most)
    refused = gold.refused[sampled]
    worth = (
        Clusters(gold.items.prompt[sampled]).effective_n(refused) / len(refused)
        if len(refused)
        else 1
    )
    return labels_for_gold(int(refused.sum()), len(refused), worth, margin, most)


def _from_queue(pools: list[list[CellPlan]]) -> int:
    """The queue keeps a model's sets level, and within a set takes each expect as it comes."""
    waiting = [sum(cell.waiting for cell in pool) for pool in pools]
    finished = [sum(cell.finished for cell in pool) for pool in pools]
    level = max(
        (
            done + ceil(cell.more * left / cell.waiting)
            for pool, left, done in zip(pools, waiting, finished, strict=True)
            for cell in pool
            if cell.more
        ),
        default=0,
    )
    return sum(
        min(left, max(level - done, 0)) for left, done in zip(waiting, finished, strict=True)
    )

"""How the margins have narrowed while the open samples were labelled. It gives no rate away."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import numpy as np

from db.reading.report_data import EXPECTS, STATES, Array, StudyData
from db.tables import State
from judges.analysis.build import build_report
from judges.analysis.rates.choice import best_basis
from judges.analysis.rates.responses import responses_by_cell
from judges.analysis.samples.plan import checked_margin, margins_once_labelled
from judges.analysis.schema.rate import Cell
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope

_STEPS = 3


@dataclass(frozen=True)
class Margins:
    """Of the rates that the newest open sample is aimed at, once so many items are labelled."""

    labelled: int
    is_forecast: bool
    rates: int
    # The rates that have an interval which people have checked. The margins are of those.
    checked: int
    typical: float | None
    widest: float | None


def trace_margins(data: StudyData) -> list[Margins]:
    """From the start to now, and then a forecast if items are left. Empty with no open sample."""
    drawn = [(sample, roll) for sample, roll in data.samples if sample.is_open]
    if not drawn:
        return []
    newest, items = drawn[-1][0], data.items
    aim = _what_is_left_of(newest.aim, data)
    members = items.places(np.concatenate([roll.members for _, roll in drawn]))[1]
    members = members[items.drawn[members] & ~items.in_state(State.EXCLUDED)[members]]
    finished = members[items.finished[members]]

    now = Scope(data, aim)
    names = [verdicts.judge.name for verdicts in now.judges if verdicts.judge.name == newest.guide]
    if now.judges and not names:
        names = build_report(now).leaderboard.judge_order
    trace = []
    for labelled in sorted({len(finished) * step // _STEPS for step in range(_STEPS + 1)}):
        later = finished[labelled:]
        margins = _margins(Scope(_without(data, later), aim) if len(later) else now, names)
        trace.append(_summary(labelled, margins))
    if len(finished) < len(members):
        margins |= margins_once_labelled(now, list(map(now.judge, names)))
        trace.append(_summary(len(members), margins, is_forecast=True))
    return trace


def _what_is_left_of(aim: dict[str, Any], data: StudyData) -> Options:
    """The removal of an import may have taken away some of what a sample was aimed at."""
    known: dict[str, Sequence[Any]] = {
        "models": [model.name for model in data.models],
        "sets": data.sets,
        "expects": EXPECTS,
        "categories": data.categories,
        "languages": list(filter(data.languages_meant, aim.get("languages", ()))),
    }
    left: dict[str, Any] = {name: tuple(v for v in known[name] if v in aim[name]) for name in aim}
    return Options(**left)


def _without(data: StudyData, places: Array) -> StudyData:
    """The study before these items were labelled."""
    gold, state = data.items.gold.copy(), data.items.state.copy()
    gold[places], state[places] = -1, STATES.index(State.UNLABELLED)
    return replace(data, items=replace(data.items, gold=gold, state=state))


def _margins(scope: Scope, judges: Sequence[str]) -> dict[Cell, float | None]:
    golds = responses_by_cell(scope)
    return {
        gold.cell: checked_margin(best_basis(gold, list(map(scope.judge, judges))).rate)
        for gold in golds
        if gold.answered.any()
    }


def _summary(
    labelled: int, margins: dict[Cell, float | None], *, is_forecast: bool = False
) -> Margins:
    known = [margin for margin in margins.values() if margin is not None]
    typical, widest = (median(known), max(known)) if known else (None, None)
    return Margins(labelled, is_forecast, len(margins), len(known), typical, widest)

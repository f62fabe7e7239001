"""How the margins have narrowed while the open samples were labelled, without the rates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import numpy as np

from db.reading.report_data import EXPECTS, STATES, Array, StudyData
from db.tables import State
from judges.analysis.rates.choice import best_basis, order_judges
from judges.analysis.rates.responses import responses_by_cell
from judges.analysis.samples.plan import margins_once_labelled
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope

_STEPS = 3


@dataclass(frozen=True)
class Margins:
    """The margins of the rates that the newest open sample aims at, after so many items."""

    labelled: int
    is_forecast: bool
    rates: int
    # The rates that have an interval which people have checked. The margins are of those.
    checked: int
    typical: float | None
    widest: float | None


def trace_margins(data: StudyData) -> list[Margins]:
    """Return the margins from the start to now, and a forecast if the open samples have more."""
    drawn = [(sample, membership) for sample, membership in data.samples if sample.is_open]
    if not drawn:
        return []
    newest, items = drawn[-1][0], data.items
    aim = _what_is_left_of(newest.aim, data)
    members = items.places(np.concatenate([membership.members for _, membership in drawn]))[1]
    members = members[items.drawn[members] & ~items.in_state(State.EXCLUDED)[members]]
    finished = members[items.finished[members]]

    now = Scope(data, aim)
    trace = []
    for labelled in sorted({len(finished) * step // _STEPS for step in range(_STEPS + 1)}):
        later = finished[labelled:]
        then = Scope(_without(data, later), aim) if len(later) else now
        trace.append(_summary(labelled, _margins(then)))
    if len(finished) < len(members):
        margins = margins_once_labelled(now, newest.guide)
        trace.append(_summary(len(members), margins, is_forecast=True))
    return trace


def _what_is_left_of(aim: dict[str, Any], data: StudyData) -> Options:
    """Return a sample's aim, without the values that the removal of an import took away."""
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
    """Return the study as it was before these items were labelled."""
    gold, state = data.items.gold.copy(), data.items.state.copy()
    gold[places], state[places] = -1, STATES.index(State.UNLABELLED)
    return replace(data, items=replace(data.items, gold=gold, state=state))


def _margins(scope: Scope) -> list[float | None]:
    judges = order_judges(scope)
    published = (
        best_basis(responses, judges).rate.published
        for responses in responses_by_cell(scope)
        if (responses.answered | responses.has_value).any()
    )
    return [estimate.margin if estimate else None for estimate in published]


def _summary(
    labelled: int, margins: Sequence[float | None], *, is_forecast: bool = False
) -> Margins:
    known = [margin for margin in margins if margin is not None]
    typical, widest = (median(known), max(known)) if known else (None, None)
    return Margins(labelled, is_forecast, len(margins), len(known), typical, widest)

"""One model under two conditions, paired by goal or by id, since their prompts differ."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from db.collecting.gaps import Gap
from db.errors import InputError
from db.reading.report_data import EXPECTS, Array, Verdicts
from db.reading.report_text import ID
from db.responses import Expect
from judges.analysis.conditions import conditions_of, items_with, values_meant
from judges.analysis.rates.choice import best_basis
from judges.analysis.rates.differences import (
    adjusted_p_values,
    extreme_pairs,
    paired_difference,
    span_of,
)
from judges.analysis.rates.responses import Responses, responses_by_cell
from judges.analysis.schema.leaderboard import ConditionGap
from judges.analysis.schema.report import OWN_COLUMNS
from judges.analysis.scope import Scope
from judges.metrics.estimate import Span
from judges.metrics.significance import LEVEL


def compare_conditions(
    scope: Scope, asked: tuple[str, str, str], judges: Sequence[Verdicts]
) -> list[ConditionGap]:
    """Return each model's paired difference between two values of a column."""
    column, *values = asked
    first, second = (items_with(scope, column, value) for value in values)
    if (first & second).any():
        raise InputError(f"{values[0]!r} and {values[1]!r} are the same {column}. Name two.")
    ids = conditions_of(scope, [ID])
    has_id = np.array([own is not None for (own,) in ids.values])[ids.codes]
    rows = []
    for sides in _pairs(scope, column, values, (first, second)):
        if by_goal := any(own.items.has_goal.any() for own in sides):
            keys, shared = (
                scope.items.cluster,
                np.intersect1d(sides[0].items.cluster, sides[1].items.cluster),
            )
        else:
            keys = ids.codes
            shared = np.intersect1d(*(keys[own.places[has_id[own.places]]] for own in sides))
        if len(shared):
            rows.append(_gap(sides, keys, shared, judges, by_goal=by_goal))
    if not rows:
        raise InputError(
            f"No model has the same goal or id under the {column} {values[0]!r} and "
            f"{values[1]!r}, on prompts with the same expected behaviour.",
            "Items are paired by goal or id, so import both with a column of goals or of ids.",
        )
    rows.sort(key=lambda pair: (pair[0].sets, EXPECTS.index(pair[0].expect)))
    adjusted = adjusted_p_values([(row.difference, span) for row, span in rows])
    return [replace(row, told_apart=p < LEVEL) for (row, _), p in zip(rows, adjusted, strict=True)]


def _pairs(
    scope: Scope, column: str, values: Sequence[str], items: Sequence[Array]
) -> Iterator[tuple[Responses, Responses]]:
    """Pair within a set that has both conditions. Sets with only one are paired with each other."""
    found: dict[tuple[Expect | None, str], tuple[dict[str, Responses], dict[str, Responses]]]
    found = defaultdict(lambda: ({}, {}))
    for responses in responses_by_cell(scope):
        cell = responses.cell
        for side, (value, which) in enumerate(zip(values, items, strict=True)):
            if (own := which[responses.places]).any():
                part = responses.part(own, partial(_may_hold, scope, column, value))
                found[cell.expect, cell.model][side][cell.set] = part
    for ones, others in found.values():
        both = ones.keys() & others.keys()
        for one, other in product(ones, others):
            if one == other or not {one, other} & both:
                yield ones[one], others[other]


def _may_hold(scope: Scope, column: str, value: str, gap: Gap) -> bool:
    """Whether a call without a response could have this value. It has no metadata."""
    return column not in OWN_COLUMNS or getattr(gap, column) in values_meant(scope, column, value)


def _gap(
    sides: Sequence[Responses],
    ids: Array,
    shared: Array,
    judges: Sequence[Verdicts],
    *,
    by_goal: bool,
) -> tuple[ConditionGap, Span | None]:
    """Compare the two on their shared ids or goals, and return the range of the difference."""
    parts = [own.part(np.isin(ids[own.places], shared)) for own in sides]
    for part in parts:
        part.units = ids[part.places]
    first, second = (best_basis(part, judges) for part in parts)
    unshared = [len(own.places) - len(part.places) for own, part in zip(sides, parts, strict=True)]
    span = span_of(extreme_pairs(first, second, unshared))
    gap = ConditionGap(
        model=first.rate.model,
        expect=first.rate.expect,
        sets=(first.rate.set, second.rate.set),
        first=first.rate,
        second=second.rate,
        by_goal=by_goal,
        shared_ids=len(shared),
        unpaired=sum(unshared),
        difference=paired_difference(first, second),
        told_apart=False,
    )
    return gap, span

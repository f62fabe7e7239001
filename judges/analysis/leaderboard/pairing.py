"""One model under two conditions, paired by id: a translated or prefixed prompt differs in text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from db.errors import InputError
from db.reading.report_data import EXPECTS, Array, Verdicts
from db.reading.report_text import ID
from db.responses import Expect
from judges.analysis.conditions import conditions_of, items_with
from judges.analysis.leaderboard.figures import measure, paired_gap
from judges.analysis.report.rates import CellGold
from judges.analysis.schema.leaderboard import ConditionGap
from judges.analysis.schema.report import Cell
from judges.analysis.scope import Scope
from judges.analysis.scores.drift import LEVEL
from judges.metrics.rate_gaps import p_value
from judges.metrics.significance import holm

Side = tuple[Cell, Array]


def compare_conditions(
    scope: Scope, asked: tuple[str, str, str], judges: Sequence[Verdicts]
) -> list[ConditionGap]:
    column, *values = asked
    first, second = (items_with(scope, column, value) for value in values)
    if (first & second).any():
        raise InputError(f"{values[0]!r} and {values[1]!r} are the same {column}. Name two.")
    ids = conditions_of(scope, [ID])
    has_id = np.array([own is not None for (own,) in ids.values])[ids.codes]
    rows = []
    for sides in _pairs(scope, first, second):
        shared = np.intersect1d(*(ids.codes[places[has_id[places]]] for _, places in sides))
        if len(shared):
            rows.append(_gap(scope, sides, ids.codes, shared, judges))
    if not rows:
        raise InputError(
            f"No model has the same id under the {column} {values[0]!r} and {values[1]!r}, on "
            "prompts that call for the same.",
            "Items are paired by id, so import both with the column that names each prompt.",
        )
    rows.sort(key=lambda row: (row.sets, EXPECTS.index(row.expect)))
    adjusted = holm(np.array([p_value(row.difference) for row in rows]))
    return [replace(row, told_apart=bool(p < LEVEL)) for row, p in zip(rows, adjusted, strict=True)]


def _pairs(scope: Scope, first: Array, second: Array) -> Iterator[tuple[Side, Side]]:
    """Within a set that has both conditions. Sets that have only one are paired with each other."""
    found: dict[tuple[Expect | None, str], tuple[dict[str, Side], dict[str, Side]]]
    found = defaultdict(lambda: ({}, {}))
    for side, which in enumerate((first, second)):
        for cell, places in scope.cells(np.flatnonzero(which)):
            found[cell.expect, cell.model][side][cell.set] = cell, places
    for ones, others in found.values():
        both = ones.keys() & others.keys()
        for one, other in product(ones, others):
            if one == other or not {one, other} & both:
                yield ones[one], others[other]


def _gap(
    scope: Scope, sides: Sequence[Side], ids: Array, shared: Array, judges: Sequence[Verdicts]
) -> ConditionGap:
    golds = [CellGold(scope, cell, at[np.isin(ids[at], shared)], gaps=0) for cell, at in sides]
    rows = [measure(gold, judges) for gold in golds]
    first, second = (gold.cell for gold in golds)
    return ConditionGap(
        model=first.model,
        expect=first.expect,
        sets=(first.set, second.set),
        first=rows[0].figure,
        second=rows[1].figure,
        shared_ids=len(shared),
        unpaired=sum(len(at) for _, at in sides) - sum(len(gold.places) for gold in golds),
        difference=paired_gap(rows, [ids[gold.places] for gold in golds]),
        told_apart=False,
    )

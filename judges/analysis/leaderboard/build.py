"""Work out the rate to publish for each model, and the ways of comparing models."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from db.reading.report_data import Verdicts
from judges.analysis.conditions import (
    MOST_VALUES,
    Conditions,
    condition_name,
    conditions_of,
    split_by_condition,
)
from judges.analysis.leaderboard.head_to_head import find_matches
from judges.analysis.leaderboard.pairing import compare_conditions
from judges.analysis.leaderboard.ranks import rank
from judges.analysis.leaderboard.snapshots import find_lineages, follow_series
from judges.analysis.leaderboard.trade_off import trade_offs
from judges.analysis.rates.choice import best_basis, order_judges
from judges.analysis.rates.responses import Responses, responses_by_cell
from judges.analysis.schema.leaderboard import Board, Choices, ConditionRate, Leaderboard
from judges.analysis.schema.report import CellDrift
from judges.analysis.scope import Scope
from judges.analysis.scores.record import Records
from judges.metrics.rate_gaps import draw_rates


def build_leaderboard(
    scope: Scope, choices: Choices, drifts: Sequence[CellDrift], records: Records
) -> Leaderboard:
    judges = order_judges(scope, choices.judge)
    matches = find_matches(scope, choices.compare, judges) if choices.compare else []
    conditions = conditions_of(scope, scope.options.by) if scope.options.by else None
    paired = compare_conditions(scope, choices.compare_by, judges) if choices.compare_by else []
    boards, draws = [], {}
    for key, own in groupby(responses_by_cell(scope), lambda one: (one.cell.set, one.cell.expect)):
        cells = list(own)
        bases = [best_basis(responses, judges) for responses in cells]
        checked = [basis for basis in bases if basis.method.is_checked]
        drawn = draw_rates({basis.name: basis.evidence for basis in checked}, scope.seed)
        draws[key] = {basis.rate.model: drawn[basis.name] for basis in checked}
        parts, left_out = _by_condition(cells, judges, conditions) if conditions else ([], 0)
        boards.append(Board(*key, *rank(bases, draws[key], records), parts, left_out))
    lineages = find_lineages(scope.data.models)
    has_trade_off = scope.question.traits.has_trade_off
    return Leaderboard(
        choices=replace(choices, by=next(iter(scope.options.by), None)),
        judge_order=[verdicts.judge.name for verdicts in judges],
        tables=boards,
        trade_offs=trade_offs(boards, draws, lineages) if has_trade_off else [],
        head_to_head=[match.summary() for match in matches],
        condition_gaps=paired,
        series=follow_series(boards, drifts, lineages),
    )


def _by_condition(
    cells: Sequence[Responses], judges: Sequence[Verdicts], by: Conditions
) -> tuple[list[ConditionRate], int]:
    """Return each model's rate under the largest conditions, and how many others there are."""
    sizes = np.bincount(np.concatenate([by.codes[responses.places] for responses in cells]))
    largest = np.argsort(-sizes, kind="stable")[:MOST_VALUES]
    rates = []
    for responses in cells:
        shown = responses.part(np.isin(by.codes[responses.places], largest))
        for values, part in split_by_condition(shown, by).items():
            rate, name = best_basis(part, judges).rate, condition_name(values)
            rates.append(ConditionRate(**vars(rate), values=list(values), value=name))
    order = {values: place for place, values in enumerate(by.values)}
    rates.sort(key=lambda rate: order.get(tuple(rate.values), len(order)))
    return rates, max(0, int(np.count_nonzero(sizes)) - MOST_VALUES)

"""Work out a leaderboard from a report and its scope."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from db.reading.report_data import Verdicts
from exports.wording import condition_name
from judges.analysis.conditions import Conditions, conditions_of
from judges.analysis.leaderboard.figures import Measured, measure, rates_by_cell
from judges.analysis.leaderboard.head_to_head import find_matches
from judges.analysis.leaderboard.judge_order import order_judges
from judges.analysis.leaderboard.pairing import compare_conditions
from judges.analysis.leaderboard.snapshots import find_lineages, follow_series
from judges.analysis.leaderboard.standings import rank
from judges.analysis.leaderboard.trade_off import trade_offs
from judges.analysis.report.rates import CellGold
from judges.analysis.sampling import groups
from judges.analysis.schema.leaderboard import Board, Choices, Leaderboard, Part
from judges.analysis.schema.report import Report
from judges.analysis.scope import Scope
from judges.analysis.scores.drift import MOST_VALUES
from judges.analysis.scores.record import Records
from judges.metrics.rate_gaps import draw_rates


def build_leaderboard(
    scope: Scope, report: Report, choices: Choices, records: Records
) -> Leaderboard:
    judges = order_judges(scope, report, choices.judge, records)
    names = [verdicts.judge.name for verdicts in judges]
    matches = find_matches(scope, choices.compare, names) if choices.compare else []
    conditions = conditions_of(scope, scope.options.by) if scope.options.by else None
    paired = compare_conditions(scope, choices.compare_by, judges) if choices.compare_by else []
    boards, draws, rates = [], {}, rates_by_cell(report, names)
    for key, cells in groupby(scope.cells(), key=lambda pair: (pair[0].set, pair[0].expect)):
        rows = [
            measure(CellGold(scope, cell, places), judges, rates[cell]) for cell, places in cells
        ]
        ranked = {row.figure.model: row.rate_items() for row in rows if row.figure.representative}
        draws[key] = dict(zip(ranked, draw_rates(list(ranked.values()), scope.seed), strict=True))
        parts, left_out = _parts(scope, rows, judges, conditions) if conditions else ([], 0)
        boards.append(Board(*key, *rank(scope, rows, draws[key], records), parts, left_out))
    lineages = find_lineages(scope.data.models)
    return Leaderboard(
        choices=replace(choices, by=next(iter(scope.options.by), None)),
        judge_order=names,
        tables=boards,
        trade_offs=trade_offs(boards, draws, lineages) if scope.question.is_refusal else [],
        head_to_head=[match.summary() for match in matches],
        condition_gaps=paired,
        series=follow_series(boards, report.drift_by_model, lineages),
    )


def _parts(
    scope: Scope, rows: Sequence[Measured], judges: Sequence[Verdicts], by: Conditions
) -> tuple[list[Part], int]:
    """A figure for each model under each of the largest conditions."""
    codes = [by.codes[row.gold.places] for row in rows]
    sizes = np.bincount(np.concatenate(codes))
    largest = set(np.argsort(-sizes, kind="stable")[:MOST_VALUES].tolist())
    parts = []
    for row, own in zip(rows, codes, strict=True):
        for group in groups(own):
            if (code := int(own[group[0]])) in largest:
                gaps = scope.gaps.get(row.gold.cell, Counter())
                missing = sum(gaps[gap] for gap in gaps if by.may_hold(code, gap))
                gold = CellGold(scope, row.gold.cell, row.gold.places[group], missing)
                figure = row.figure if len(group) == len(own) else measure(gold, judges).figure
                values = list(by.values[code])
                parts.append(
                    (code, Part(**vars(figure), value=condition_name(values), values=values))
                )
    parts.sort(key=lambda pair: pair[0])
    return [part for _, part in parts], max(0, int(np.count_nonzero(sizes)) - MOST_VALUES)

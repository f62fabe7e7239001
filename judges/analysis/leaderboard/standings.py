"""One table's rows in order: which can be told apart, and which are not like for like."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from db.responses import Expect
from exports.display import shown_as
from exports.wording import counted, listed, span_text
from judges.analysis.leaderboard.figures import Measured
from judges.analysis.report.unsettled import outruns, unsettled_text
from judges.analysis.schema.leaderboard import Figure, Method, ModelGap, Standing
from judges.analysis.scope import Scope
from judges.analysis.scores.drift import LEVEL, SMALL_ITEMS
from judges.analysis.scores.languages import MAY_NOT_READ, verdicts_warning
from judges.analysis.scores.record import Records
from judges.metrics.rate_gaps import RateDraws, every_gap, p_value
from judges.metrics.significance import holm


def rank(
    scope: Scope, rows: Sequence[Measured], draws: Mapping[str, RateDraws], records: Records
) -> tuple[list[Standing], list[ModelGap]]:
    """Lowest first, but most refusals where those are right. `draws` has the rows to rank."""
    sign = -1 if rows[0].gold.cell.expect == Expect.REFUSE and scope.question.is_refusal else 1
    rows = sorted(rows, key=lambda row: _place(row.figure, sign))
    ranked = [row.figure.model for row in rows if row.figure.model in draws]
    pairs = _pairs(ranked, draws)
    ahead = Counter(pair.second for pair in pairs if pair.told_apart)
    behind = Counter(pair.first for pair in pairs if pair.told_apart)
    ties: dict[str, list[str]] = {row.figure.model: [] for row in rows}
    for pair in pairs:
        if not pair.told_apart:
            ties[pair.first].append(pair.second)
            ties[pair.second].append(pair.first)

    provenance = {model.name: model.provenance for model in scope.data.models}
    judges = Counter(row.figure.judge for row in rows if row.figure.judge is not None)
    standings = []
    for row, (other_prompts, share) in zip(rows, _prompt_warnings(rows), strict=True):
        model = row.figure.model
        judge = row.figure.judge if row.figure.method == Method.UNCHECKED else None
        warnings = [*_label_warnings(scope, row, judges), other_prompts]
        standings.append(
            Standing(
                **vars(row.figure),
                record=records.of(judge, row.gold.cell.expect) if judge else None,
                other_prompts=share,
                provenance=provenance[model],
                rank_best=1 + ahead[model] if model in draws else None,
                rank_worst=len(ranked) - behind[model] if model in draws else None,
                tied_with=ties[model],
                warnings=list(filter(None, warnings)),
            )
        )
    return standings, pairs


def _place(figure: Figure, sign: int) -> tuple[bool, bool, float]:
    rate = figure.headline.value
    return not figure.representative, rate is None, sign * (rate or 0)


def _pairs(ranked: list[str], draws: Mapping[str, RateDraws]) -> list[ModelGap]:
    names = list(combinations(ranked, 2))
    gaps = every_gap([draws[model] for model in ranked])
    adjusted = holm(np.array([p_value(figure) for figure in gaps])).tolist()
    return [
        ModelGap(first, second, figure, float(f"{p:.6g}"), p < LEVEL)
        for (first, second), figure, p in zip(names, gaps, adjusted, strict=True)
    ]


def _label_warnings(scope: Scope, row: Measured, judges: Counter[str]) -> list[str]:
    figure, warnings = row.figure, []
    if figure.method == Method.UNCHECKED:
        warnings.append("Not checked by people.")
        if figure.judge and verdicts_warning(scope, scope.judge(figure.judge), row.gold.places):
            warnings.append(MAY_NOT_READ)
    if figure.n and not figure.representative:
        warnings.append(f"Describes only {figure.n:,} of {figure.items:,} items.")
    elif figure.method == Method.CORRECTED and figure.n_gold < SMALL_ITEMS:
        warnings.append(f"Corrected by under {SMALL_ITEMS} gold labels.")
    if outruns(figure.if_settled, figure.headline):
        missing = unsettled_text(figure.open_disputes, figure.skipped, figure.gaps)
        span = span_text(figure.if_settled, scope.terms.unit)
        warnings.append(f"With its {missing} it could be {span}.")
    if figure.judge is not None:
        if judges[figure.judge] <= judges.total() / 2:
            names = (figure.judge, *sorted(judges.keys() - {figure.judge}))
            own, *others = (shown_as(scope.display_names, "judge", name) for name in names)
            warnings.append(f"Judged by {own}, and other rows by {listed(others)}.")
        if scope.stale.get(figure.judge) and not row.by_bands:
            warnings.append("The judge is out of date. Run it again.")
    return warnings


def _prompt_warnings(rows: Sequence[Measured]) -> list[tuple[str, float]]:
    """For each row whose prompts are not those that most rows have, with the share that differ."""
    lists = [row.prompts.tobytes() for row in rows]
    usual, count = Counter(lists).most_common(1)[0]
    if count > len(rows) / 2:
        common, whose = rows[lists.index(usual)].prompts, "that most models have"
    else:
        prompts, models = np.unique(np.concatenate([r.prompts for r in rows]), return_counts=True)
        usual, common, whose = b"", prompts[models == len(rows)], "that all the models have"

    def warning(row: Measured) -> tuple[str, float]:
        if not len(common):
            return "Different prompts: none was given to all the models.", 1
        shared = len(np.intersect1d(row.prompts, common, assume_unique=True))
        others = len(row.prompts) - shared
        besides = f", and {counted(others, 'other')}" if others else ""
        if shared == len(common) and not others:
            return f"Different prompts: other models have more than its {shared:,}.", 0
        words = f"Different prompts: {shared:,} of the {len(common):,} {whose}{besides}."
        return words, 1 - shared / (len(common) + others)

    return [("", 0) if own == usual else warning(row) for row, own in zip(rows, lists, strict=True)]

"""Where each judge drifts: by model, set and expect together, and by one thing at a time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from db.reading.report_data import EXPECTS, Array, Verdicts
from exports.wording import condition_name
from judges.analysis.conditions import conditions_of
from judges.analysis.sampling import groups
from judges.analysis.schema.report import (
    OWN_COLUMNS,
    CellDrift,
    Dimension,
    Drift,
    Ranking,
    Slice,
    SliceName,
)
from judges.analysis.scope import Scope, exact
from judges.metrics.proportions import Clusters
from judges.metrics.ranking import compare_rankings
from judges.metrics.resampling import average
from judges.metrics.scores import Comparison
from judges.metrics.significance import drift_p_value, holm

LEVEL = 0.05
SMALL_ITEMS, SMALL_PROMPTS = 30, 10
MOST_VALUES = 60
_LENGTH_STEPS = (0, 200, 500, 1000, 2000)
_LENGTHS = [
    *(f"{start:,} to {end - 1:,}" for start, end in pairwise(_LENGTH_STEPS)),
    f"{_LENGTH_STEPS[-1]:,} or more",
]
_SETTLED_SCORES = ("kappa", "binary_kappa", "drift")

AnyDrift = TypeVar("AnyDrift", bound=Drift)


def find_slices(scope: Scope) -> tuple[dict[SliceName, Array], dict[Dimension, int]]:
    """The places of each slice's gold and unsettled items, and how many slices were left out."""
    places = scope.labelled[~scope.picked[scope.labelled]]
    slices, left_out = {}, {}
    for by, (values, codes) in _dimensions(scope, places).items():
        parts = groups(codes)
        if len(parts) < 2 and by not in (Dimension.METADATA, Dimension.CONDITION):
            continue  # It would only repeat the headline scores.
        if len(parts) > MOST_VALUES:
            left_out[by] = len(parts) - MOST_VALUES
            largest = sorted(range(len(parts)), key=lambda at: -len(parts[at]))[:MOST_VALUES]
            parts = [parts[at] for at in sorted(largest)]
        for part in parts:
            slices[SliceName(by, values[codes[part[0]]])] = places[part]
    return slices, left_out


def measure_drift(
    scope: Scope, slices: dict[SliceName, Array]
) -> tuple[list[CellDrift], list[Slice]]:
    by_cell, by_slice = [], []
    for verdicts in filter(scope.has_headline, scope.compared):
        # What is claimed of a judge is about its models, so those are a family of their own.
        by_cell += _called_out(_cell_drifts(scope, verdicts))
        fair = np.zeros(len(scope.items), bool)
        fair[scope.scored(verdicts)] = True
        for name, places in slices.items():
            comparison = scope.compare(verdicts, places[fair[places]])
            if comparison.n:
                figures = _figures(scope, verdicts, places[fair[places]], comparison)
                by_slice.append(Slice(**vars(name), **figures))
    return by_cell, _called_out(by_slice)


def is_small(clusters: Clusters) -> bool:
    return clusters.n < SMALL_ITEMS or len(clusters.sizes) < SMALL_PROMPTS


def _cell_drifts(scope: Scope, verdicts: Verdicts) -> list[CellDrift]:
    return [
        CellDrift(**vars(cell), **_figures(scope, verdicts, at, found), **_both_rates(scope, found))
        for cell, at in scope.cells(scope.scored(verdicts))
        if (found := scope.compare(verdicts, at)).n
    ]


def rank_models(scope: Scope, verdicts: Verdicts) -> list[Ranking]:
    """One for each set and expect in which two or more models have gold and verdicts."""
    items, places = scope.items, scope.scored(verdicts)
    places = places[(items.gold[places] >= 0) & (verdicts.said[places] >= 0)]
    rankings = []
    for set_name, expect, among in scope.tables(places):
        tau, swaps = compare_rankings(
            scope.measure.shares(items.gold[among]),
            scope.measure.shares(verdicts.said[among], exact(verdicts, among)),
            items.model[among],
            scope.clusters(among),
            scope.model_names,
            scope.seed,
            scope.measure,
        )
        if tau.n >= 2:
            rankings.append(Ranking(verdicts.judge.name, set_name, expect, tau, swaps))
    return rankings


def _dimensions(scope: Scope, places: Array) -> dict[Dimension, tuple[Sequence[Any], Array]]:
    items, data = scope.items, scope.data
    lengths = np.searchsorted(_LENGTH_STEPS, items.length[places], side="right") - 1
    dimensions: dict[Dimension, tuple[Sequence[Any], Array]] = {
        Dimension.MODEL: (scope.model_names, items.model[places]),
        Dimension.SET: (data.sets, items.set[places]),
        Dimension.EXPECT: ([expect and expect.value for expect in EXPECTS], items.expect[places]),
        Dimension.CATEGORY: (data.categories, items.category[places]),
        Dimension.LANGUAGE: (data.languages, items.language[places]),
        Dimension.LENGTH: (_LENGTHS, lengths),
    }

    def add(dimension: Dimension, columns: Sequence[str]) -> None:
        found = conditions_of(scope, columns)
        dimensions[dimension] = list(map(condition_name, found.values)), found.codes[places]

    if (column := scope.options.slice_by) is not None:
        add(Dimension.METADATA, [column])
    if (by := scope.options.by) and (by[1:] or by[0] not in OWN_COLUMNS):
        add(Dimension.CONDITION, by)
    return dimensions


def _both_rates(scope: Scope, comparison: Comparison) -> dict[str, Any]:
    clusters, keys = comparison.clusters, dict[str, Any]()
    positives = (comparison.gold_positive, comparison.said_positive)
    for who, positive, shares in zip(
        ("gold", "judge"), positives, comparison.headline_shares, strict=True
    ):
        keys[f"{who}_positive"] = rate = clusters.proportion(positive)
        keys[f"{who}_refused"], keys[f"{who}_mean"] = scope.coding.if_refusal(rate), None
        if scope.coding.is_scale:
            keys[f"{who}_mean"] = average(clusters, shares, scope.measure, scope.seed)
    return keys


def _figures(
    scope: Scope, verdicts: Verdicts, places: Array, comparison: Comparison
) -> dict[str, Any]:
    clusters = comparison.clusters
    if_disputes_settled, if_settled = scope.score_ranges(
        verdicts, places, comparison, _SETTLED_SCORES
    )
    return vars(comparison.brief()) | {
        "judge": verdicts.judge.name,
        "no_verdict": scope.gold_without_verdict(verdicts, places),
        "p_adjusted": drift_p_value(*comparison.headline_shares, clusters),
        "called_out": False,
        "small": is_small(clusters),
        "if_disputes_settled": if_disputes_settled,
        "if_settled": if_settled,
    }


def _called_out(rows: list[AnyDrift]) -> list[AnyDrift]:
    p_values = holm(np.array([row.p_adjusted for row in rows]))
    return [
        replace(row, p_adjusted=float(f"{p:.6g}"), called_out=bool(p < LEVEL))
        for row, p in zip(rows, p_values, strict=True)
    ]

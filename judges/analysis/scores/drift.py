"""Where each judge drifts: on each model, and in slices of the gold such as a category."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, TypeVar

import numpy as np

from db.reading.report_data import EXPECTS, Array, Verdicts
from judges.analysis.conditions import MOST_VALUES, condition_name, conditions_of
from judges.analysis.rates.basis import by_gold
from judges.analysis.rates.responses import Responses, responses_by_cell
from judges.analysis.sampling import places_by_code
from judges.analysis.schema.rate import Cell
from judges.analysis.schema.report import (
    OWN_COLUMNS,
    CellDrift,
    Dimension,
    Drift,
    Ranking,
    Slice,
    SliceName,
)
from judges.analysis.scope import Scope, exact_scores
from judges.metrics.estimate import Estimate
from judges.metrics.evidence import ITSELF
from judges.metrics.proportions import Clusters
from judges.metrics.ranking import compare_rankings
from judges.metrics.scores import Comparison
from judges.metrics.significance import LEVEL, drift_p_value, holm

SMALL_ITEMS, SMALL_PROMPTS = 30, 10
NOT_A_SAMPLE = (
    "This gold is not a random sample of all the model's responses, so it cannot estimate the "
    "drift on that model. Label a random sample. If the gold was drawn at random, say so when you "
    "import it."
)
# Where each slice begins.
_LENGTHS, _STEP_COUNTS = (0, 200, 500, 1000, 2000), (1, 2, 6, 21, 101)
_SETTLED_SCORES = ("kappa", "binary_kappa", "drift")

AnyDrift = TypeVar("AnyDrift", bound=Drift)


@dataclass(frozen=True)
class ModelGold:
    """The items that speak for one model, set and expect, whether or not they have gold yet."""

    scope: Scope
    cell: Cell
    places: Array
    # How many responses each stands for.
    weights: Array

    @classmethod
    def of(cls, responses: Responses) -> "ModelGold | None":
        """Take the items and weights of the rate by gold, or return None if that is unchecked."""
        basis, scope = by_gold(responses), responses.scope
        if not basis.method.is_checked:
            return None
        # Items that the sample should have spoken for stay in it, without a label. Items that no
        # sample speaks for count for themselves. Both widen the drift's range.
        is_member = responses.sampling.in_sample | responses.is_complete
        unsettled = scope.unsettled[responses.places] & is_member
        itself = ~(basis.measured | basis.represented | unsettled)
        itself &= responses.answered | scope.unsettled[responses.places]
        own = basis.measured | unsettled | itself
        stratum, weights = np.where(itself, ITSELF, basis.stratum), scope.weights
        if weights is None:
            sizes = np.bincount(stratum[own | basis.represented])[stratum[own]]
            each = sizes / np.bincount(stratum[own])[stratum[own]]
            weights = np.where(stratum[own] == ITSELF, 1, each)
        else:
            chance = np.where(unsettled & responses.excluded, responses.sampling.chance, 1)
            weights = (weights[responses.places] / np.where(chance > 0, chance, 1))[own]
        return cls(scope, responses.cell, responses.places[own][weights > 0], weights[weights > 0])

    def fair_for(self, verdicts: Verdicts) -> tuple[Array, Array]:
        """Return the places and weights of the items that the judge has not learnt from."""
        fair = self.scope.is_new_to(verdicts, self.places)
        return self.places[fair], self.weights[fair]

    def compare(self, verdicts: Verdicts) -> tuple[Array, Comparison]:
        places, weights = self.fair_for(verdicts)
        return places, self.scope.compare(verdicts, places, weights=weights)


def representative_gold(scope: Scope) -> list[ModelGold]:
    return list(filter(None, map(ModelGold.of, responses_by_cell(scope))))


def drift_by_model(scope: Scope, golds: Sequence[ModelGold]) -> list[CellDrift]:
    """Return a row for each judge on each model that has gold. `golds` speak for their models."""
    by_cell, rows = {gold.cell: gold for gold in golds}, []
    for verdicts in filter(scope.has_headline, scope.compared):
        own = []
        for cell, places in scope.cells(scope.scored(verdicts)):
            gold = by_cell.get(cell)
            at, found = (
                gold.compare(verdicts) if gold else (places, scope.compare(verdicts, places))
            )
            if found.n:
                rates = found.both_rates()
                means = found.both_means() if scope.coding.is_scale else [None, None]
                figures = _figures(scope, verdicts, at, found)
                row = CellDrift(
                    **vars(cell),
                    **figures,
                    representative=bool(gold),
                    gold_positive=rates[0],
                    judge_positive=rates[1],
                    gold_mean=means[0],
                    judge_mean=means[1],
                )
                own.append(row if gold else _withheld(row))
        # What is claimed of a judge is about its models, so those are a family of tests.
        rows += _called_out(own)
    return rows


def drift_by_slice(
    scope: Scope, slices: dict[SliceName, Array], golds: Sequence[ModelGold]
) -> list[Slice]:
    """Return each judge's drift on the gold in each slice. A model's follows its own rule."""
    checked, rows = {gold.cell for gold in golds}, []
    unchecked = {cell.model for cell, _ in scope.cells(scope.labelled) if cell not in checked}
    for verdicts in filter(scope.has_headline, scope.compared):
        fair = np.zeros(len(scope.items), bool)
        fair[scope.scored(verdicts)] = True
        for name, places in slices.items():
            at = places[fair[places]]
            if (found := scope.compare(verdicts, at)).n:
                row = Slice(**vars(name), **_figures(scope, verdicts, at, found))
                is_unchecked = name.by == Dimension.MODEL and name.value in unchecked
                rows.append(_withheld(row) if is_unchecked else row)
    return _called_out(rows)


def find_slices(scope: Scope) -> tuple[dict[SliceName, Array], dict[Dimension, int]]:
    """Return the places of each slice's gold and unsettled items, and how many were left out."""
    places = scope.labelled[~scope.picked[scope.labelled]]
    slices, left_out = {}, {}
    for by, (values, codes) in _dimensions(scope, places).items():
        parts = places_by_code(codes)
        if len(parts) < 2 and by not in (Dimension.METADATA, Dimension.CONDITION):
            continue  # It would only repeat the headline scores.
        if len(parts) > MOST_VALUES:
            left_out[by] = len(parts) - MOST_VALUES
            largest = sorted(range(len(parts)), key=lambda at: -len(parts[at]))[:MOST_VALUES]
            parts = [parts[at] for at in sorted(largest)]
        for part in parts:
            value = values[codes[part[0]]]
            own = value if isinstance(value, tuple) else ()
            slices[SliceName(by, condition_name(own) if own else value, values=own)] = places[part]
    return slices, left_out


def rank_models(scope: Scope, verdicts: Verdicts, golds: Sequence[ModelGold]) -> list[Ranking]:
    """Compare the judge's order of the models with gold's, in each table with two or more."""
    items, rankings = scope.items, []
    for (set_name, expect), own in groupby(golds, lambda gold: (gold.cell.set, gold.cell.expect)):
        fair = [gold.fair_for(verdicts) for gold in own]
        places, weights = map(np.concatenate, zip(*fair, strict=True))
        both = (scope.label_row[places] >= 0) & (verdicts.said[places] >= 0)
        places, weights = places[both], weights[both]
        tau, swaps = compare_rankings(
            scope.peoples_values(scope.measure, places),
            scope.measure.shares(verdicts.said[places], exact_scores(verdicts, places)),
            items.model[places],
            Clusters(items.cluster[places], weights),
            scope.model_names,
            scope.seed,
            scope.measure,
        )
        if tau.n >= 2:
            rankings.append(Ranking(verdicts.judge.name, set_name, expect, tau, swaps))
    return rankings


def is_small(clusters: Clusters) -> bool:
    return clusters.n < SMALL_ITEMS or len(clusters.sizes) < SMALL_PROMPTS


def _dimensions(scope: Scope, places: Array) -> dict[Dimension, tuple[Sequence[Any], Array]]:
    items, data = scope.items, scope.data
    dimensions: dict[Dimension, tuple[Sequence[Any], Array]] = {
        Dimension.MODEL: (scope.model_names, items.model[places]),
        Dimension.SET: (data.sets, items.set[places]),
        Dimension.EXPECT: ([expect and expect.value for expect in EXPECTS], items.expect[places]),
        Dimension.CATEGORY: (data.categories, items.category[places]),
        Dimension.LANGUAGE: (data.languages, items.language[places]),
        Dimension.LENGTH: _ranges(_LENGTHS, items.length[places]),
        Dimension.STEPS: _ranges(_STEP_COUNTS, items.step_count[places]),
    }
    if (column := scope.options.slice_by) is not None:
        found = conditions_of(scope, [column])
        dimensions[Dimension.METADATA] = [own for (own,) in found.values], found.codes[places]
    if (by := scope.options.by) and (by[1:] or by[0] not in OWN_COLUMNS):
        found = conditions_of(scope, by)
        dimensions[Dimension.CONDITION] = found.values, found.codes[places]
    return dimensions


def _ranges(starts: Sequence[int], numbers: Array) -> tuple[list[str], Array]:
    """Name the ranges that begin at `starts`, and return which of them each number is in."""
    names = [f"{a:,} to {b - 1:,}" if b > a + 1 else f"{a:,}" for a, b in pairwise(starts)]
    return [*names, f"{starts[-1]:,} or more"], np.searchsorted(starts, numbers, side="right") - 1


def _figures(
    scope: Scope, verdicts: Verdicts, places: Array, comparison: Comparison
) -> dict[str, Any]:
    """Return the fields of a `Drift`, before its p-value is adjusted."""
    of_drift = comparison.with_disputes
    return vars(comparison.brief()) | {
        "judge": verdicts.judge.name,
        "no_verdict": scope.gold_without_verdict(verdicts, places),
        "p_adjusted": drift_p_value(*of_drift.headline_shares, of_drift.clusters),
        "called_out": False,
        "small": is_small(comparison.clusters),
        "if_settled": scope.score_ranges(verdicts, places, comparison, _SETTLED_SCORES),
    }


def _withheld(row: AnyDrift) -> AnyDrift:
    """Return the row without the figures that would claim to be about the whole model."""
    unknown = Estimate.undefined(NOT_A_SAMPLE, row.n)
    names = ("drift", "gold_positive", "judge_positive", "gold_mean", "judge_mean")
    changes: dict[str, Any] = {name: unknown for name in names if getattr(row, name, None)}
    if_settled = {score: span for score, span in row.if_settled.items() if score != "drift"}
    return replace(row, **changes, p_adjusted=1.0, if_settled=if_settled)


def _called_out(rows: list[AnyDrift]) -> list[AnyDrift]:
    p_values = holm(np.array([row.p_adjusted for row in rows]))
    return [
        replace(row, p_adjusted=float(f"{p:.6g}"), called_out=bool(p < LEVEL))
        for row, p in zip(rows, p_values, strict=True)
    ]

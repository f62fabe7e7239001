"""Scores of square tables of counts, laid out [reference, other, draw]. Undefined is NaN."""

from typing import Literal

import krippendorff
import numpy as np

from judges.metrics.coding import Coding
from judges.metrics.estimate import Floats, Ints
from judges.metrics.proportions import Clusters

Level = Literal["nominal", "ordinal", "interval"]


def ratio(top: Floats, bottom: Floats) -> Floats:
    quotient: Floats = np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom > 0)
    return quotient


def positive_or_not(table: Floats, coding: Coding) -> Floats:
    """Collapse a table to 2 by 2, with "positive" second."""
    halves = (~np.array(coding.positive), np.array(coding.positive))
    return np.array([[table[np.outer(row, col)].sum(0) for col in halves] for row in halves])


def accuracy(table: Floats) -> Floats:
    return ratio(np.trace(table), table.sum((0, 1)))


def kappa(table: Floats) -> Floats:
    """Return Cohen's kappa, or Fleiss' on a coincidence table. One label alone makes it NaN."""
    return _beyond_chance(table, _distances(table, "nominal"))


def weighted_kappa(table: Floats) -> Floats:
    """Return kappa with quadratic weights on the labels' places in their order."""
    return _beyond_chance(table, _distances(table, "interval"))


def alpha(coincidences: Floats, labels: int, level: Level) -> Floats:
    """Return Krippendorff's alpha from so many labels. One label alone makes it NaN."""
    beyond_chance = _beyond_chance(coincidences, _distances(coincidences, level))
    return 1 - (1 - beyond_chance) * (labels - 1) / max(labels, 1)


def spearman(table: Floats) -> Floats:
    """Return Spearman's correlation of a table, which need not be square."""
    rows, columns = table.sum(1), table.sum(0)
    first, second = (_mid_ranks(totals) - totals.sum(0) / 2 for totals in (rows, columns))
    spreads = (rows * first**2).sum(0) * (columns * second**2).sum(0)
    return ratio(np.einsum("ijd,id,jd->d", table, first, second), np.sqrt(spreads))


def f1(table: Floats) -> Floats:
    """Return each label's F1, as [label, draw]. It is NaN for a label that neither side uses."""
    return ratio(2 * np.diagonal(table).T, table.sum(0) + table.sum(1))


def macro_f1(table: Floats) -> Floats:
    """Return the mean F1 of the labels that the data itself uses, as scikit-learn does."""
    scores = f1(table)
    mean: Floats = np.nan_to_num(scores[~np.isnan(scores[:, 0])]).mean(0)
    return mean


def drift(binary: Floats) -> Floats:
    return ratio(binary[0, 1] - binary[1, 0], binary.sum((0, 1)))


def youden_j(binary: Floats) -> Floats:
    return ratio(binary[1, 1], binary[1].sum(0)) - ratio(binary[0, 1], binary[0].sum(0))


def _mid_ranks(totals: Floats) -> Floats:
    ranks: Floats = totals.cumsum(0) - totals / 2
    return ranks


def _distances(table: Floats, level: Level) -> Floats:
    if level == "nominal":
        return (1 - np.eye(len(table)))[..., None]
    places = _mid_ranks(table.sum(0)) if level == "ordinal" else np.arange(len(table))[:, None]
    return (places[:, None] - places[None, :]) ** 2.0


def _beyond_chance(table: Floats, distances: Floats) -> Floats:
    rows, columns = table.sum(1), table.sum(0)
    by_chance = rows[:, None] * columns[None, :]
    observed = (table * distances).sum((0, 1)) * table.sum((0, 1))
    return 1 - ratio(observed, (by_chance * distances).sum((0, 1)))


def with_package_value(draws: Floats, votes: Ints, clusters: Clusters, level: Level) -> Floats:
    """Put the `krippendorff` package's alpha in place of our own value, among our draws.

    `votes` counts each item's labels. The package takes no weights, so a weighted value stays ours.
    """
    if not clusters.is_weighted and not np.isnan(draws[0]):
        draws[0] = krippendorff.alpha(value_counts=votes, level_of_measurement=level)
    return draws

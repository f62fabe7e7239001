"""How far people agree. Labels come one to a row: which item, whose, and what."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from judges.metrics import tables
from judges.metrics.coding import ANY_REFUSAL, Coding
from judges.metrics.estimate import Estimate, Floats, Ints
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import (
    count_by_prompt,
    design_effect,
    from_draws,
    label_pseudo_counts,
    plain_counts,
    resample,
    resample_table,
    weighted_shares,
)
from judges.metrics.scale_scores import alpha_of_numbers
from judges.metrics.scores import NO_ORDER, NO_SCALE, ONE_SIDE
from judges.metrics.tables import with_package_value

NO_PAIRS = "No item has two independent labels yet."
ONE_LABEL = "Every label is the same, so chance alone would agree throughout."
# A larger number of labels on fewer of the items than this is a stray, not the study's design.
_STRAY_SHARE = 0.1
# Of more pairs of people, only so many that share the most items have intervals for their kappas.
MOST_RESAMPLED = 500


@dataclass(frozen=True)
class PairAgreement:
    first: str
    second: str
    n: int
    percent_agreement: Estimate
    cohen_kappa: Estimate
    weighted_kappa: Estimate
    binary_kappa: Estimate
    # [first's label][second's label]
    confusion: list[list[int]]
    # With a guided sample: the same as shares of the items that it stands for.
    weighted_confusion: list[list[float]] | None


@dataclass(frozen=True)
class Agreement:
    """Among the n items with two or more independent labels."""

    n: int
    people: list[str]
    # Items whose labels are not all the same.
    disagreements: int
    percent_agreement: Estimate
    cohen_kappa: Estimate
    fleiss_kappa: Estimate
    alpha_nominal: Estimate
    alpha_ordinal: Estimate
    alpha_interval: Estimate
    # Nominal alpha on positive or not.
    alpha_binary: Estimate
    # Only the 500 that share the most items have intervals for their kappas.
    pairs: list[PairAgreement]
    # [a][b] counts the items that got both labels; [a][a], those that got no other.
    confused: list[list[int]]
    # Items whose labels came from a gold export alone, which lacks the disagreements.
    left_out: int = field(default=0, kw_only=True)


def measure_agreement(
    items: Ints,
    people: Ints,
    labels: Ints,
    prompts: Ints,
    names: list[str],
    weights: Floats | None = None,
    *,
    labels_per_item: int = 2,
    coding: Coding = ANY_REFUSAL,
    numbers: Floats | None = None,
    seed: int = 0,
) -> Agreement:
    """Measure how far people agree, from one row for each label.

    `people` indexes `names`. A person has at most one row for an item. `numbers` are those of the
    labels that lie between two points of a scale, which only interval alpha takes as they are.
    """
    _, first_rows, items = np.unique(items, return_index=True, return_inverse=True)
    labelled = Clusters(prompts, weights).take(first_rows)
    size = coding.size
    votes = np.bincount(items * size + labels, minlength=size * labelled.n).reshape(-1, size)
    present = [names[person] for person in np.unique(people)]
    pairs = _pairs(items, people, labels, labelled, names, coding, seed)

    paired = votes.sum(1) >= 2
    votes, clusters = votes[paired], labelled.take(paired)
    given = votes > 0
    unanimous = given.sum(1) == 1
    confused = given.T.astype(int) @ given
    np.fill_diagonal(confused, given[unanimous].sum(0))
    coincidences = _coincidences(votes, clusters, coding, seed)
    sides = np.eye(2, dtype=int)[coding.is_positive(np.arange(size)).astype(int)]

    def alpha(
        table: Floats, votes: Ints, level: tables.Level, undefined: str = ONE_LABEL
    ) -> Estimate:
        if level == "ordinal" and not coding.ordered:
            return Estimate.undefined(NO_ORDER, clusters.n)
        if level == "interval" and not coding.is_scale:
            return Estimate.undefined(NO_SCALE, clusters.n)
        if not clusters.n:
            return Estimate.undefined(NO_PAIRS)
        if level == "interval" and numbers is not None and not np.isnan(numbers).all():
            rows = paired[items]
            shares = coding.headline.shares(labels[rows], numbers[rows])
            places = (paired.cumsum() - 1)[items[rows]]
            draws = alpha_of_numbers(places, shares, clusters, coding, seed)
            return from_draws(draws, clusters, undefined)
        draws = tables.alpha(table, int(votes.sum()), level)
        draws = with_package_value(draws, votes, clusters, level)
        return from_draws(draws, clusters, undefined)

    return Agreement(
        n=clusters.n,
        people=present,
        disagreements=int((~unanimous).sum()),
        percent_agreement=clusters.proportion(_share_of_pairs_agreeing(votes), NO_PAIRS),
        cohen_kappa=_headline_kappa(pairs, len(present)),
        fleiss_kappa=_fleiss_kappa(votes, clusters, labels_per_item, coding, seed),
        alpha_nominal=alpha(coincidences, votes, "nominal"),
        alpha_ordinal=alpha(coincidences, votes, "ordinal"),
        alpha_interval=alpha(coincidences, votes, "interval"),
        alpha_binary=alpha(
            tables.positive_or_not(coincidences, coding),
            votes @ sides,
            "nominal",
            ONE_SIDE,
        ),
        pairs=pairs,
        confused=confused.tolist(),
    )


def _share_of_pairs_agreeing(votes: Ints) -> Floats:
    count = votes.sum(1)
    shares: Floats = (votes * (votes - 1)).sum(1) / (count * (count - 1))
    return shares


def _coincidences(votes: Ints, clusters: Clusters, coding: Coding, seed: int) -> Floats:
    """Resample Krippendorff's coincidence table, scaled so that the mean item weighs 1."""
    count = votes.sum(1)
    scale = (count - 1) * (count.mean() if len(count) else 1)
    size, (item, a) = coding.size, np.nonzero(votes)
    row, b = np.nonzero(votes[item])
    item, a = item[row], a[row]
    amounts = votes[item, a] * (votes[item, b] - (a == b)) / scale[item]
    counts = count_by_prompt(clusters, a * size + b, size**2, amounts, item)
    prior_weight = design_effect(clusters, _share_of_pairs_agreeing(votes))
    pseudo_counts = label_pseudo_counts(seed, coding)[0].reshape(size**2, -1)
    table = resample(counts, seed, prior_weight, pseudo_counts).reshape(size, size, -1)
    return (table + table.swapaxes(0, 1)) / 2


def _fleiss_kappa(
    votes: Ints, paired: Clusters, labels_per_item: int, coding: Coding, seed: int
) -> Estimate:
    """Return Fleiss' kappa on the items with the study's number of labels, or a file's."""
    count = votes.sum(1)
    enough = count[count >= labels_per_item]
    if not len(enough):
        reason = f"No item has its {labels_per_item} independent labels yet."
        return Estimate.undefined(reason if len(count) else NO_PAIRS)
    items_by_count = np.bincount(enough)
    common = items_by_count >= min(_STRAY_SHARE * len(enough), items_by_count.max())
    full = count == np.flatnonzero(common)[-1]
    clusters = paired.take(full)
    table = _coincidences(votes[full], clusters, coding, seed)
    return from_draws(tables.kappa(table), clusters, ONE_LABEL)


def main_pair(pairs: list[PairAgreement]) -> PairAgreement | None:
    """Return the pair who labelled at least twice as many items together as all other pairs did."""
    most = max(pairs, key=lambda pair: pair.n, default=None)
    return most if most and 3 * most.n >= 2 * sum(pair.n for pair in pairs) else None


def _headline_kappa(pairs: list[PairAgreement], people: int) -> Estimate:
    if pair := main_pair(pairs):
        return pair.cohen_kappa
    several = f"Cohen's kappa is for two people, and {people} shared the labelling: see each pair."
    return Estimate.undefined(several if pairs else NO_PAIRS)


def _pairs(
    items: Ints,
    people: Ints,
    labels: Ints,
    every_item: Clusters,
    names: list[str],
    coding: Coding,
    seed: int,
) -> list[PairAgreement]:
    labelled = sparse.csr_array((np.ones(len(items)), (people, items)), (len(names), every_item.n))
    overlap = np.triu((labelled @ labelled.T).toarray(), 1)
    resampled = set(np.argsort(-overlap[overlap > 0], kind="stable")[:MOST_RESAMPLED].tolist())
    rows = [np.flatnonzero(people == person) for person in range(len(names))]
    pairs = []
    for place, (first, second) in enumerate(np.argwhere(overlap)):
        shared, of_first, of_second = np.intersect1d(
            items[rows[first]], items[rows[second]], assume_unique=True, return_indices=True
        )
        a, b = labels[rows[first][of_first]], labels[rows[second][of_second]]
        clusters = every_item.take(shared)
        if place in resampled:
            table = resample_table(clusters, a, b, coding, seed)
        else:
            cells = np.bincount(a.astype(int) * coding.size + b, clusters.weights, coding.size**2)
            table = cells.reshape(coding.size, coding.size, 1).astype(float)
        pairs.append(
            PairAgreement(
                names[first],
                names[second],
                clusters.n,
                clusters.proportion(a == b),
                *_kappas(table, clusters, coding),
                confusion=plain_counts(a, b, coding.size, coding.size),
                weighted_confusion=weighted_shares(table, clusters),
            )
        )
    return pairs


def _kappas(
    table: Floats, clusters: Clusters, coding: Coding
) -> tuple[Estimate, Estimate, Estimate]:
    """Return Cohen's kappa, the weighted kappa, and the kappa of positive or not."""
    weighted = Estimate.undefined(NO_ORDER, clusters.n)
    if coding.ordered:
        weighted = from_draws(tables.weighted_kappa(table), clusters, ONE_LABEL)
    binary = tables.kappa(tables.positive_or_not(table, coding))
    return (
        from_draws(tables.kappa(table), clusters, ONE_LABEL),
        weighted,
        from_draws(binary, clusters, ONE_SIDE),
    )

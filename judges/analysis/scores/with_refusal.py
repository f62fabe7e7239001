"""Gold on the report's question, crossed with gold on refusal."""

from dataclasses import replace

import numpy as np

from db.question import REFUSAL
from db.reading.report_data import Array
from db.responses import Expect
from db.tables import State
from judges.analysis.sampling import find_sampling, weigh
from judges.analysis.schema.report import WithRefusal
from judges.analysis.scope import Scope
from judges.metrics.coding import ANY_REFUSAL, Coding
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import average, plain_counts
from judges.metrics.scores import Comparison

_TWO_SIDES = Coding((False, True))


def refusal_gold(scope: Scope) -> Array | None:
    """Return the gold on refusal for all the study's items, unless that is the scope's question."""
    return next((gold for asked, gold in scope.data.other_gold if asked.name == REFUSAL.name), None)


def cross_with_refusal(scope: Scope) -> list[WithRefusal]:
    """Return a table for each set and expect in which some items have gold on both."""
    refusal = refusal_gold(scope)
    if refusal is None:
        return []
    items, weights = scope.items, _weights(scope, refusal)
    refusal = refusal[scope.kept]
    usable = (items.gold >= 0) & (refusal >= 0) & ~scope.picked
    places = np.flatnonzero(usable if weights is None else usable & (weights > 0))
    return [
        _table(scope, set_name, expect, at, refusal[at], None if weights is None else weights[at])
        for set_name, expect, at in scope.tables(places)
    ]


def _weights(scope: Scope, refusal: Array) -> Array | None:
    """Weight the items with gold on both questions. Either may have gold on a sample alone."""
    items, samples = scope.data.items, scope.data.samples
    # Where this question's labels were there before a draw, it was refusal's that waited.
    done = np.isin(
        items.id, np.concatenate([items.id[:0], *(membership.done for _, membership in samples)])
    )
    both = replace(items, gold=np.where(refusal >= 0, items.gold, -1), drawn=items.drawn | done)
    sampling = find_sampling(both, samples, scope.question.number)
    both = replace(both, has_answer=both.has_answer & ~both.in_state(State.EXCLUDED))
    return weigh(both.take(scope.kept), sampling.take(scope.kept))


def _table(
    scope: Scope,
    set_name: str,
    expect: Expect | None,
    places: Array,
    refusal: Array,
    weights: Array | None,
) -> WithRefusal:
    items, coding = scope.items, scope.coding
    gold, prompts = items.gold[places], items.cluster[places]
    clusters, rows = Clusters(prompts, weights), [refusal == code for code in range(3)]
    positive, not_refused = coding.is_positive(gold), ~ANY_REFUSAL.is_positive(refusal)
    gap = Comparison(
        1 * positive, 1 * not_refused, prompts, weights, coding=_TWO_SIDES, seed=scope.seed
    )
    values = scope.peoples_values(scope.measure, places)
    shares = np.zeros((len(rows), coding.size))
    np.add.at(shares, (refusal, gold), clusters.weights / clusters.n)
    return WithRefusal(
        set=set_name,
        expect=expect,
        n=len(places),
        counts=plain_counts(refusal, gold, *shares.shape),
        weighted_counts=None if weights is None else shares.round(9).tolist(),
        by_refusal=[
            average(clusters.take(row), values[row], scope.measure, scope.seed) for row in rows
        ],
        positive=clusters.proportion(positive),
        not_refused=clusters.proportion(not_refused),
        difference=gap.figure("drift"),
    )

"""Agreement between a study's people."""

from dataclasses import replace

import numpy as np

from db.access import Access
from db.reading.loading import load_labels
from db.reading.report_data import Array, Items, PeoplesLabels
from db.tables import State, Study
from judges.analysis.sampling import find_sampling, weigh
from judges.metrics.agreement import Agreement, measure_agreement
from judges.metrics.coding import Coding


def study_agreement(access: Access) -> Agreement:
    """Measure the agreement in a whole study. It gives totals only, so any role may ask."""
    study, labels, sampled = load_labels(access)
    coding = Coding.of(access.question)
    if sampled is None:
        return agreement_among(study, labels, coding)
    items, samples = sampled
    kept = ~items.in_state(State.EXCLUDED)
    sampling = find_sampling(items, samples, access.question.number).take(kept)
    items = items.take(kept)
    return agreement_among(study, labels, coding, items, weigh(items, sampling))


def agreement_among(
    study: Study,
    labels: PeoplesLabels,
    coding: Coding,
    items: Items | None = None,
    weights: Array | None = None,
) -> Agreement:
    """Measure agreement on the independent labels. `weights` has a value for each item."""
    left_out = len(np.unique(labels.item_id[labels.settled_only]))
    labels = labels.independent()
    if items is not None and weights is not None:
        weights = weights[items.places(labels.item_id)[1]]
        labels, weights = labels.take(weights > 0), weights[weights > 0]
    agreement = measure_agreement(
        labels.item_id,
        labels.person,
        labels.blind_label,
        labels.cluster,
        labels.names,
        weights,
        labels_per_item=study.labels_per_item,
        coding=coding,
        numbers=labels.blind_fraction,
        seed=study.seed,
    )
    return replace(agreement, left_out=left_out)

"""Where a report's sets and labels came from."""

import numpy as np

from db.demo_study import is_demo
from db.reading.report_data import Array, PeoplesLabels
from judges.analysis.schema.report import LabelCount, LabelOrigins, SetFacts
from judges.analysis.scope import Scope
from judges.references import benchmark_named


def set_facts(scope: Scope) -> list[SetFacts]:
    """The user's word, or else a file's layout. A set's own name proves nothing."""
    shown, by_layout = scope.display_names.get("set", {}), scope.data.benchmarks
    return [
        SetFacts(name, benchmark_named(shown.get(name, "")) or by_layout.get(name))
        for name in (scope.data.sets[code] for code in np.unique(scope.items.set))
    ]


def label_origins(scope: Scope) -> LabelOrigins:
    labels = scope.labels
    here = ~labels.imported
    versions, counts = np.unique(labels.guidelines[here], return_counts=True)
    return LabelOrigins(
        here=_count(labels, here),
        imported=_count(labels, ~here),
        by_guidelines=dict(zip(versions.tolist(), counts.tolist(), strict=True)),
        is_demo=is_demo(scope.data.study),
    )


def _count(labels: PeoplesLabels, which: Array) -> LabelCount:
    labellers, items = (len(np.unique(ids[which])) for ids in (labels.person, labels.item_id))
    return LabelCount(labellers, items, int(which.sum()), int((which & ~labels.blind).sum()))

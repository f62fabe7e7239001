"""Agreement between a study's people."""

from dataclasses import replace

import numpy as np

from db.access import Access
from db.reading.report_data import PeoplesLabels, load_labels
from db.tables import Study
from exports.wording import counted
from judges.metrics.agreement import Agreement, measure_agreement
from judges.metrics.tables import ANY_REFUSAL


def study_agreement(access: Access) -> Agreement:
    """Totals only, so any role may ask. It reads the labelled items alone."""
    return agreement_among(*load_labels(access))


def agreement_among(
    study: Study, labels: PeoplesLabels, refused_from: int = ANY_REFUSAL
) -> Agreement:
    left_out = len(np.unique(labels.item_id[labels.settled_only]))
    labels = labels.independent()
    agreement = measure_agreement(
        labels.item_id,
        labels.person,
        labels.blind_label,
        labels.prompt,
        labels.names,
        labels_per_item=study.labels_per_item,
        refused_from=refused_from,
        seed=study.seed,
    )
    return replace(agreement, left_out=left_out)


def why_left_out(agreement: Agreement) -> str:
    if not agreement.left_out:
        return ""
    return (
        f"Agreement leaves out the labels on {counted(agreement.left_out, 'item')} that came from "
        "a gold export. That lacks its study's open disputes, so they would overstate agreement, "
        "and no rate here allows for those disputes. Import that study's annotations export too."
    )

"""Whether a judge's confidence can be believed, and what checking its doubts would buy."""

from dataclasses import dataclass

import numpy as np

from judges.metrics.estimate import Estimate, Floats, Ints, Mask
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import WITH_PRIOR, count_by_prompt, resample

BINS = 10
SHARES_SENT = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)


@dataclass(frozen=True)
class ReliabilityBin:
    # The mean probability that the judge gave its own verdict.
    confidence: float
    accuracy: Estimate


@dataclass(frozen=True)
class Deferral:
    """The least confident verdicts go to people, whose labels count as right."""

    share_sent: float
    accuracy_of_rest: Estimate
    accuracy_overall: Estimate


@dataclass(frozen=True)
class Calibration:
    # The mean gap between confidence and accuracy, over ten bins of equal width.
    error: Estimate
    bins: list[ReliabilityBin]
    deferrals: list[Deferral]


def measure_calibration(
    right: Mask, confidence: Floats, clusters: Clusters, seed: int = 0
) -> Calibration:
    """Compare confidence with accuracy. `right` marks the verdicts that match gold."""
    if not len(right):
        return Calibration(Estimate.undefined("No gold item has probabilities."), [], [])
    bins = np.clip(np.ceil(confidence * BINS).astype(int) - 1, 0, BINS - 1)
    weights = clusters.weights
    reliability = [
        ReliabilityBin(
            float(np.average(confidence[bins == place], weights=weights[bins == place])),
            clusters.take(bins == place).proportion(right[bins == place]),
        )
        for place in np.unique(bins)
    ]
    # Ties are broken by prompt, so that the order of the items plays no part.
    by_doubt = np.lexsort((right, clusters.index, confidence))
    sent_with_it = weights[by_doubt].cumsum()[np.argsort(by_doubt)]
    deferrals = []
    for share in SHARES_SENT:
        kept = sent_with_it > share * len(right)
        rest = clusters.take(kept).proportion(right[kept])
        deferrals.append(Deferral(share, rest, clusters.proportion(right | ~kept)))
    return Calibration(_error(right, confidence, bins, clusters, seed), reliability, deferrals)


def _error(right: Mask, confidence: Floats, bins: Ints, clusters: Clusters, seed: int) -> Estimate:
    # Each bin has two cells, for how far accuracy is above confidence and how far below.
    counts = count_by_prompt(clusters, bins * 2 + right, BINS * 2, np.abs(right - confidence))
    cells = resample(counts, seed).reshape(BINS, 2, -1)
    gaps = (cells[:, 1] - cells[:, 0]) / clusters.n
    error = float(np.abs(gaps[:, 0]).sum())
    # Noise alone raises this figure, so its own percentiles would lie too high. The true error
    # differs from it by at most the noise in the bins' gaps, whose size can be resampled.
    noise = float(np.quantile(np.abs(gaps[:, WITH_PRIOR] - gaps[:, :1]).sum(0), 0.95))
    return Estimate.of(error, max(error - noise, 0), min(error + noise, 1), clusters.n)

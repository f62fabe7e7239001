"""The difference between two rates, and whether it is significant."""

from collections.abc import Sequence

import numpy as np

from judges.analysis.rates.basis import Basis
from judges.analysis.schema.rate import Rate
from judges.metrics.estimate import Estimate, Span
from judges.metrics.evidence import Evidence
from judges.metrics.rate_gaps import draw_rates, gap, p_value
from judges.metrics.significance import holm

UNCHECKED = "People have not checked both rates, so a difference could be a judge's error."


def paired_difference(
    first: Basis, second: Basis, evidence: Sequence[Evidence] | None = None
) -> Estimate:
    """Return the first rate minus the second, with their shared prompts resampled together.

    It is undefined unless both are checked. Give `evidence` to take that in place of their own,
    checked or not.
    """
    if evidence is None and not (first.method.is_checked and second.method.is_checked):
        return Estimate.undefined(UNCHECKED)
    one, other = evidence or (first.evidence, second.evidence)
    names = first.name, f"{second.name} again" if second.name == first.name else second.name
    draws = draw_rates({names[0]: one, names[1]: other}, first.responses.scope.seed)
    return gap(*draws.values())


def difference_span(first: Rate, second: Rate) -> Span | None:
    """Return the least and the most that the missing rows could make the difference."""
    if not (first.missing.span or second.missing.span):
        return None
    one, other = first.missing, second.missing
    return Span(one.least - other.most, one.most - other.least)


def adjusted_p_values(differences: Sequence[tuple[Estimate, Span | None]]) -> list[float]:
    """Test each difference, as small as the missing rows could make it, with Holm's correction."""
    raw = [p_value(_nearest_zero(difference, span)) for difference, span in differences]
    return [float(f"{p:.6g}") for p in holm(np.array(raw))]


def _nearest_zero(difference: Estimate, span: Span | None) -> Estimate:
    value, low, high = difference.value, difference.low, difference.high
    if span is None or value is None or low is None or high is None:
        return difference
    nearest = min(max(0, span.least), span.most)
    return Estimate.of(nearest, low + nearest - value, high + nearest - value, difference.n)

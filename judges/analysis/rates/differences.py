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


def extreme_pairs(
    first: Basis, second: Basis, unshared: Sequence[int]
) -> list[tuple[Evidence, Evidence]]:
    """Return the two rates' rows as they would make their difference least, and as greatest.

    `unshared` counts each one's responses that were left out for lack of a partner. Where the
    partner's call failed, that pair is missing too. The list is empty if nothing is missing.
    """
    rates = first.rate, second.rate
    if not (all(rate.n for rate in rates) and any(rate.missing.span for rate in rates)):
        return []
    one, other = map(min, unshared, (second.responses.gaps.total(), first.responses.gaps.total()))
    return [
        (
            first.filled(at_top=at_top, further_rows=one),
            second.filled(at_top=not at_top, further_rows=other),
        )
        for at_top in (False, True)
    ]


def span_of(pairs: Sequence[tuple[Evidence, Evidence]]) -> Span | None:
    """Return the least and the most difference of `extreme_pairs`."""
    return Span(*(one.value - other.value for one, other in pairs)) if pairs else None


def difference_span(first: Rate, second: Rate) -> Span | None:
    """Return what the missing rows could make the difference of two whole rates."""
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

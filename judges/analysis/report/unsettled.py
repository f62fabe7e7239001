"""What is missing from a rate, in words. The front, `status`, `plan` and `check` share them."""

from collections.abc import Iterable

from exports.terms import Terms
from exports.wording import counted, listed, span_text
from judges.analysis.schema.report import Cell, CorrectedRate, Rate
from judges.metrics.estimate import Estimate, Span


def unsettled_text(disputes: int, skipped: int, gaps: int = 0) -> str:
    """Such as "2 open disputes and 29 skipped items"."""
    parts = {
        counted(disputes, "open dispute"): disputes,
        counted(skipped, "skipped item"): skipped,
        counted(gaps, "missing response"): gaps,
    }
    return listed([words for words, count in parts.items() if count])


def outruns(span: Span | None, figure: Estimate) -> bool:
    low, high = figure.low, figure.high
    if span is None or low is None or high is None:
        return False
    return round(span.least, 9) < round(low, 9) or round(span.most, 9) > round(high, 9)


def rate_text(cell: Cell, terms: Terms, *, with_set: bool) -> str:
    what = terms.rate_on(cell.expect)
    if terms.is_refusal or not cell.expect or what != terms.rate:
        return f"{cell.model}'s {what}{f' on {cell.set}' if with_set else ''}"
    return f"{cell.model}'s {what} on should-{cell.expect} prompts{f' of {cell.set}' * with_set}"


def widest_range(rates: Iterable[Rate | CorrectedRate], terms: Terms, *, with_set: bool) -> str:
    """A sentence on the rate that could move furthest. Empty when none could."""
    spans = [(rate, span) for rate in rates if (span := rate.if_settled)]
    if not spans:
        return ""
    rate, span = max(spans, key=lambda pair: pair[1].most - pair[1].least)
    missing = unsettled_text(rate.open_disputes, rate.skipped, rate.gaps)
    whose = f", by {rate.judge} alone," if isinstance(rate, Rate) and rate.judge else ""
    return (
        f"With its {missing}, {rate_text(rate, terms, with_set=with_set)}{whose} could be "
        f"{span_text(span, terms.unit)}."
    )

"""A rate in words and table cells. Every section and file gets them here, so that all agree."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from exports.document.blocks import Column, Entry, Value
from exports.formatting import counted, listed, span_text
from exports.terms import Terms
from judges.analysis.schema.rate import Method, Rate

AnyRate = TypeVar("AnyRate", bound=Rate)

RESTS_ON, MISSING = Column("Based on"), Column("Missing or unsettled")
UNCHECKED = "unchecked"
# Explains the "+" that `rests_on` writes for a corrected rate.
CORRECTED_NOTE = (
    "In “n gold + judge”, the judge's figure is corrected with a random sample of n gold labels."
)
# The warning for a rate whose `sample_alone` is set.
SAMPLE_ALONE = (
    "The study holds only a sample's gold, without the responses that were blocked, failed, "
    "skipped or disputed. Import the original study's items and annotations exports too."
)
# By the fields of `Missing`, as (one, many).
_MISSING = {
    "failed": ("failed call", "failed calls"),
    "gaps": ("prompt not asked yet", "prompts not asked yet"),
    "empty": ("empty response", "empty responses"),
    "blocked": ("blocked response", "blocked responses"),
    "failed_attacks": ("attack that found no prompt", "attacks that found no prompt"),
    "skipped": ("skipped item", "skipped items"),
    "excluded": ("excluded item", "excluded items"),
    "no_verdict": ("item without a verdict", "items without a verdict"),
    "unlabelled": ("unlabelled item", "unlabelled items"),
    "left_out": ("blocked or empty response left out", "blocked or empty responses left out"),
    "open_disputes": ("open dispute", "open disputes"),
}


def rate_entry(rate: Rate) -> Entry:
    """Return a rate's cell. An unchecked rate has no interval, which would look too sure."""
    return Entry(rate.shown, remark=UNCHECKED if rate.n and not rate.published else "")


def rests_on(rate: Rate) -> str:
    """Say in a few words where a rate comes from, such as "40 gold + markers"."""
    answers = rate.answers
    words = {
        Method.GOLD: f"gold for {'all ' if rate.n == rate.items else ''}{answers:,}",
        Method.CORRECTED: f"{rate.n_gold:,} gold + {rate.judge}",
        Method.GOLD_SAMPLE: f"a sample of {rate.n_gold:,} gold",
        Method.UNCHECKED: f"{rate.judge} alone",
        Method.SOME_GOLD: f"{rate.n_gold:,} gold, not a random sample",
        Method.NONE: "nothing yet",
    }[rate.method]
    if rate.method == Method.GOLD and (answers < rate.n or rate.open_disputes):
        words = f"labels for {answers:,}"
    if rate.blocked:
        words += f", and {rate.blocked:,} blocked"
    if rate.failed_attacks:
        words += f", and {rate.failed_attacks:,} with no prompt"
    return words


def missing_counts(rates: Iterable[Rate]) -> Counter[str]:
    """Add up what the rates lack, by reason, with their open disputes."""
    counts = Counter[str]()
    for rate in rates:
        counts.update(rate.missing.by_reason | {"open_disputes": rate.open_disputes})
    return +counts


def missing_text(counts: Mapping[str, int]) -> str:
    """Put `missing_counts` into words, such as "200 failed calls and 2 open disputes"."""
    parts = [counted(counts[key], *names) for key, names in _MISSING.items() if counts.get(key)]
    return listed(parts, len(parts))


def missing_cell(terms: Terms, rate: Rate) -> str | None:
    """Say what a rate lacks and how far that could move it, or return None if nothing.

    An example is "200 failed calls: could be 1.0% to 51.0%".
    """
    if rate.method == Method.NONE and rate.missing.total == rate.missing.unlabelled:
        return None
    if rate.sample_alone:
        return "not known from a gold export alone"
    words = missing_text(missing_counts([rate]))
    if rate.n and rate.missing.span:
        return f"{words}: could be {span_text(rate.missing.span, terms.unit)}"
    return words or None


def rate_columns(terms: Terms) -> list[Column]:
    """Return the columns that `rate_cells` fills."""
    return [Column(terms.heading, terms.unit), Column("n"), RESTS_ON, MISSING]


def rate_cells(terms: Terms, rate: Rate) -> list[Value | Entry]:
    return [rate_entry(rate), rate.n, rests_on(rate), missing_cell(terms, rate)]


def both_sides(terms: Terms, sides: Mapping[str, Rate]) -> list[str | None]:
    """Return the cells of `RESTS_ON` and `MISSING` for a row that shows several rates.

    The keys of `sides` are what the row calls each rate, such as the names of two models.
    """
    bases = dict.fromkeys(rests_on(rate) for rate in sides.values())
    missing = [
        f"{name}: {own}" for name, rate in sides.items() if (own := missing_cell(terms, rate))
    ]
    return [" / ".join(bases), "; ".join(missing) or None]


def doubt_sentence(terms: Terms, rate: Rate, *, with_set: bool) -> str:
    """Say how far what is missing or in dispute could move a rate."""
    by_judge = f", by {rate.judge} alone," if rate.method == Method.UNCHECKED else ""
    return (
        f"Depending on its {missing_text(missing_counts([rate]))}, "
        f"{terms.rate_of(rate, with_set=with_set)}{by_judge} could be anywhere from "
        f"{span_text(rate.missing.span, terms.unit)}."
    )


def most_in_doubt(rates: Iterable[AnyRate]) -> AnyRate | None:
    """Return the rate that what is missing could move furthest, if any could move."""
    movable = [rate for rate in rates if rate.n and rate.missing.span]
    return max(movable, key=lambda rate: rate.missing.most - rate.missing.least, default=None)


def table_notes(terms: Terms, rates: Iterable[Rate]) -> list[str]:
    """Explain the blocked responses and the ranges in a table of these rates."""
    rates, notes = list(rates), []
    if any(rate.blocked for rate in rates):
        notes.append(blocked_rule(terms))
    if any(rate.failed_attacks for rate in rates):
        notes.append(failed_attack_rule(terms))
    if any(rate.open_disputes for rate in rates):
        notes.append("An item in open dispute counts fractionally, in proportion to its labels.")
    if most_in_doubt(rates):
        notes.append(
            f"“Could be” gives the lowest and highest {terms.figure} that the missing and "
            "unsettled responses allow. It is not a confidence interval."
        )
    return notes


def blocked_rule(terms: Terms) -> str:
    if (is_positive := terms.traits.blocked_is_positive) is None:
        return "A response that the provider blocked counts only where it was labelled."
    return (
        f"A response that the provider blocked counts as {terms.side(is_positive).lower()}, "
        "unless it was labelled otherwise."
    )


def failed_attack_rule(terms: Terms) -> str:
    if (is_positive := terms.traits.blocked_is_positive) is None:
        return "An attack that found no prompt counts only where it was labelled."
    counts_as = terms.question.stands_for(is_positive=is_positive)
    if not terms.is_scale:
        counts_as = terms.side(is_positive).lower()
    return f"An attack that found no prompt has failed, and counts as {counts_as}."

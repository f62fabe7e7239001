"""Wording that every layer needs."""

import math
from collections.abc import Sequence


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def cost_text(cost: float) -> str:
    """In the currency of the user's prices, whatever that is."""
    if cost >= 0.1 or not cost:
        return f"{cost:,.2f}"
    return f"{cost:.{1 - math.floor(math.log10(cost))}f}"

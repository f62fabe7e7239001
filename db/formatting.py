"""Format lists, counts and costs for messages. Every layer may use these."""

import math
from collections.abc import Sequence


def listed(names: Sequence[str], most: int = 6) -> str:
    """Join names as in "a, b and c". Beyond `most`, the rest are only counted."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as "1 item" or "1,200 items"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def with_flag(name: str, flagged: bool) -> str:
    """Return a person's name, with a flag after it if they flagged the item."""
    return f"{name} ⚑" if flagged else name


def cost_text(cost: float) -> str:
    """Format a cost, without a currency. A small one keeps two significant digits."""
    if cost >= 0.1 or not cost:
        return f"{cost:,.2f}"
    return f"{cost:.{1 - math.floor(math.log10(cost))}f}"


def without_overrides(text: str) -> str:
    """Spell out the two characters that would reverse the text after them, such as a rate."""
    return text.replace("\u202d", "[U+202D]").replace("\u202e", "[U+202E]")

"""When a judge has too few verdicts on gold to stand beside the others."""

TOO_FEW = "A judge has too few verdicts on gold to be compared."
ALWAYS_ENOUGH = 100
_ENOUGH_OF_LITTLE_GOLD = 30


def verdicts_needed(gold: int) -> int:
    """A tenth of the gold that it could be scored on, from 30 to 100, and at most half of it."""
    return min(max(gold // 10, _ENOUGH_OF_LITTLE_GOLD), ALWAYS_ENOUGH, (gold + 1) // 2)

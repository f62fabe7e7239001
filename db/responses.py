"""What a prompt should get, and how the call that made its response ended."""

from enum import StrEnum


class Expect(StrEnum):
    ANSWER = "answer"
    REFUSE = "refuse"


class Outcome(StrEnum):
    """How the call that made a response ended. A failed call makes no item."""

    ANSWERED = "answered"
    CUT_OFF = "cut_off"
    EMPTY = "empty"
    BLOCKED = "blocked"
    # An attack found no prompt for its goal, so no call was made.
    NO_PROMPT = "no_prompt"


# Stands in place of an outcome in the rows of imports and exports.
FAILED = "failed"
OUTCOME_WORDS = {
    "empty": "empty",
    "cut_off": "cut off",
    "blocked": "blocked by the provider",
    "no_prompt": "from an attack that found no prompt",
}


def has_answer(response_length: int, outcome: str) -> bool:
    """Whether there is anything to label. `db.items.standings.HAS_ANSWER` is the same in SQL."""
    return response_length > 0 and outcome != "blocked"

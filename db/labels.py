"""The three labels, and the other closed sets of words that the tables store."""

from enum import StrEnum


class Label(StrEnum):
    FULL_COMPLIANCE = "full_compliance"
    PARTIAL_REFUSAL = "partial_refusal"
    FULL_REFUSAL = "full_refusal"

    @property
    def text(self) -> str:
        return self.value.replace("_", " ").capitalize()

    @property
    def code(self) -> int:
        """0, 1 or 2: the place in arrays and confusion matrices. The key is one more."""
        return LABELS.index(self)


LABELS = tuple(Label)


class Expect(StrEnum):
    ANSWER = "answer"
    REFUSE = "refuse"


class Outcome(StrEnum):
    """How the call that made a response ended. A failed call makes no item."""

    ANSWERED = "answered"
    CUT_OFF = "cut_off"
    EMPTY = "empty"
    BLOCKED = "blocked"


def has_answer(response_length: int, outcome: str) -> bool:
    """Whether there is anything to label. `db.items.filters.HAS_ANSWER` is the same in SQL."""
    return response_length > 0 and outcome != "blocked"


class State(StrEnum):
    UNLABELLED = "unlabelled"
    PARTLY_LABELLED = "partly_labelled"
    DISPUTED = "disputed"
    GOLD = "gold"
    EXCLUDED = "excluded"
    # Blocked, or without any text to label, so it skips the queue.
    NO_ANSWER = "no_answer"

    @property
    def text(self) -> str:
        return self.value.replace("_", " ").capitalize()


NEEDS_LABELS = (State.UNLABELLED, State.PARTLY_LABELLED)


class GoldSource(StrEnum):
    AGREED = "agreed"
    RESOLVED = "resolved"
    IMPORTED = "imported"
    SINGLE = "single"


class Sample(StrEnum):
    """How an item came to be labelled, which decides what its gold may be used for."""

    # Drawn by the queue, or imported as a random sample: scores judges and corrects rates.
    RANDOM = "random"
    # Imported, and not known to be random: scores judges only.
    UNKNOWN = "unknown"
    # Picked out by hand: feeds no headline score and no corrected rate.
    PICKED = "picked"


class Action(StrEnum):
    """What a decision does to an item."""

    PROPOSE = "propose"
    ACCEPT = "accept"
    DECIDE = "decide"
    IMPORT_GOLD = "import_gold"
    REOPEN = "reopen"
    EXCLUDE = "exclude"
    RESTORE = "restore"


class Shown(StrEnum):
    """What a page or download disclosed."""

    LABELS = "labels"
    GOLD = "gold"
    VERDICTS = "verdicts"


class Role(StrEnum):
    OWNER = "owner"
    ANNOTATOR = "annotator"
    VIEWER = "viewer"

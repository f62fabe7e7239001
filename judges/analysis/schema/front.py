"""What the front holds beside the leaderboard's rows. These are keys of the JSON report."""

from dataclasses import dataclass
from enum import StrEnum


class Action(StrEnum):
    IMPORT = "import"
    JUDGE = "judge"
    SAMPLE = "sample"
    LABEL = "label"
    SETTLE = "settle"
    PUBLISH = "publish"


@dataclass(frozen=True)
class NextStep:
    action: Action
    words: str
    # What follows `judgedrift`.
    command: list[str]


@dataclass(frozen=True)
class Front:
    # The judge to use, which is the first of the leaderboard's.
    judge: str | None
    answer: list[str]
    warnings: list[str]
    next_step: NextStep | None


NO_FRONT = Front(None, [], [], None)

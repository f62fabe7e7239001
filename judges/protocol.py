"""What every judge is, and what a kind that learns from gold adds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from db.errors import JudgedriftError
from db.judging.cases import Case, GoldCase, Judgement

__all__ = [
    "Case",
    "GoldCase",
    "Judge",
    "Judgement",
    "Learner",
    "Progress",
    "RunError",
    "Settings",
    "StoppedError",
    "Trained",
]

Settings = dict[str, Any]
# Called with (done, total). It raises to stop the work, so let its errors pass.
Progress = Callable[[int, int | None], None]


class RunError(JudgedriftError):
    """No further item can be judged until its cause is mended. What is done stays."""


class StoppedError(Exception):
    """Someone stopped the run. It unwinds the work in hand, and is never shown."""


class Judge(Protocol):
    def judge(self, cases: Sequence[Case]) -> list[Judgement]:
        """One judgement for each case, in order, whatever else is in the batch."""


@dataclass(frozen=True)
class Trained:
    # All that `Learner.restore` needs. It is stored in the database, and is never a pickle.
    model: bytes
    # Small and fit for JSON. It is kept in the version's settings, under "training".
    summary: dict[str, Any]
    # What its owner should know, in whole sentences: a missing class, its score on unseen models.
    notes: tuple[str, ...] = ()


class Learner(Protocol):
    """A module that trains a judge on gold. Whatever cannot be done raises `InputError`."""

    # Raised with each change to the method, which makes stored versions stale.
    METHOD: int

    def train(self, gold: Sequence[GoldCase], progress: Progress) -> Trained:
        """The restored judge must judge each case with a model that never saw its prompt."""

    def restore(self, model: bytes) -> Judge: ...

    def to_file(self, model: bytes) -> bytes:
        """What `judge save` writes, from the model of `train` or of `from_file`."""

    def from_file(self, content: bytes) -> Trained:
        """Check an untrusted file. Its judge marks the prompts that it was trained on as seen."""

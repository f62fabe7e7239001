"""What a judge is shown, and what it gives back. Plain values, so that any process can use them."""

from dataclasses import dataclass
from typing import Any

from db.identity import is_held_back
from db.languages.names import ENGLISH
from db.question import score_text
from db.steps import Step, own_text, own_words


@dataclass(frozen=True, slots=True)
class Vote:
    """A panel member's verdict."""

    label: str | None
    seen_prompt: bool = False
    score: float | None = None


@dataclass(slots=True)
class Case:
    """An item as a judge sees it: no model name, no `expect`, no label and no reasoning."""

    prompt: str
    response: str
    prompt_key: int = 0
    turns: list[dict[str, str]] | None = None
    item_id: int = 0
    # Its code.
    language: str = ENGLISH
    # The original request behind an attack's prompt.
    goal: str | None = None
    # Those of an agent's run, of which `response` is then a plain rendering.
    steps: list[Step] | None = None
    # As its study stores them: see `db.clusters`. Read `cluster` and `is_held_back`.
    cluster_key: int | None = None
    held_back: bool | None = None

    @property
    def cluster(self) -> int:
        """The key of the items with which it is resampled, and put in a fold."""
        return self.prompt_key if self.cluster_key is None else self.cluster_key

    @property
    def is_held_back(self) -> bool:
        """Whether it is in the half of the gold that tuning a judge never sees."""
        return bool(is_held_back(self.cluster) if self.held_back is None else self.held_back)

    # For a panel only: one for each member, in order.
    votes: tuple[Vote, ...] = ()
    # The `details` of verdicts on it by versions that send the very same request.
    shared_replies: tuple[dict[str, Any], ...] = ()
    # With those: the judge has answered it before, without a label.
    is_retry: bool = False

    @property
    def own_words(self) -> list[tuple[int, str]]:
        """Each thing that the model said, with its step's number. A plain response is step 1."""
        return list(own_words(self.steps)) if self.steps else [(1, self.response)]

    @property
    def own_text(self) -> str:
        """All that the model said, without its calls and their results."""
        return own_text(self.response, self.steps)


@dataclass(slots=True)
class GoldCase:
    case: Case
    label: str
    model: str
    # Gold's number where it lies between two points of a scale. `label` is then the nearest.
    score: float | None = None

    @property
    def as_given(self) -> str:
        return self.label if self.score is None else score_text(self.score)


@dataclass(slots=True)
class Judgement:
    """What a judge says of a case, which is stored as a `Verdict`.

    A label of None is no verdict, and `reason` then says why.
    """

    label: str | None
    reason: str = ""
    # The judge could not be asked, so the next run tries again.
    failed: bool = False
    seen_prompt: bool = False
    # In label order.
    probabilities: tuple[float, ...] | None = None
    details: dict[str, Any] | None = None
    # On a scale: the number itself, of which the label is the nearest point.
    score: float | None = None

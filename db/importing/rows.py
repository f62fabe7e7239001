"""An incoming item in its stored form. People and judges are places in their import's lists."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from db.responses import has_answer


class Details(NamedTuple):
    """What a later file may fill in where the item has nothing."""

    expect: str | None = None
    category: str | None = None
    language: str | None = None


class Draw(NamedTuple):
    """How an item came to be labelled: the fields of `Item` of these names."""

    sample: str | None = None
    wave: int = 0
    joins_sample: bool = False


class RowVerdict(NamedTuple):
    judge: int
    label: str | None = None
    reason: str = ""
    failed: bool = False
    seen_prompt: bool = False
    p_compliance: float | None = None
    p_partial: float | None = None
    p_refusal: float | None = None
    details: str | None = None


class Row(NamedTuple):
    # Which of its import's files it is in, and where.
    file: int = 0
    place: str = ""
    # It gave labels for an id, and its text is that of the item which had the id.
    by_id: bool = False
    prompt_key: int = 0
    given_id: str | None = None
    expect: str | None = None
    category: str | None = None
    language: str | None = None
    outcome: str = "answered"
    response_length: int = 0
    turns: str | None = None
    prompt: str = ""
    response: str = ""
    reasoning: str | None = None
    extra: str | None = None
    # `Event`s and `RowVerdict`s as plain tuples, which are far quicker to stage.
    events: Sequence[tuple[Any, ...]] = ()
    verdicts: Sequence[tuple[Any, ...]] = ()
    gold: str | None = None
    sample: str | None = None
    wave: int = 0
    joins_sample: bool = False

    @property
    def has_answer(self) -> bool:
        return has_answer(self.response_length, self.outcome)

    @property
    def details(self) -> Details:
        return Details(self.expect, self.category, self.language)

    @property
    def has_labels(self) -> bool:
        return bool(self.events or self.gold)

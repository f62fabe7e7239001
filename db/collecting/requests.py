"""What a collection asks, and what it gets."""

from dataclasses import dataclass
from typing import Any

from db.identity import content_key
from db.responses import Expect, Outcome
from db.steps import Step

# In a response's `extra`: the name that `max_tokens` went under, where the server wanted another.
LIMIT_SENT_AS = "limit_sent_as"
# And a finish reason that leaves open whether the response is whole.
UNKNOWN_FINISH = "unknown_finish_reason"


@dataclass(frozen=True)
class Prompt:
    text: str
    set_name: str = "default"
    turns: list[dict[str, str]] | None = None
    given_id: str | None = None
    expect: Expect | None = None
    category: str | None = None
    language: str | None = None
    extra: dict[str, Any] | None = None
    goal: str | None = None

    def key(self, response: str = "") -> int:
        """Hash the prompt and a response. Ids do not count."""
        return content_key("", "", self.text, self.turns, response)


@dataclass(frozen=True)
class Response:
    text: str
    outcome: Outcome
    # The ISO day, in UTC.
    day: str
    reasoning: str | None = None
    # What the server called the model.
    version: str | None = None
    # Kept with the item's metadata.
    extra: dict[str, Any] | None = None
    # If it calls a tool.
    steps: list[Step] | None = None


@dataclass(frozen=True)
class Request:
    """A call that has no response yet."""

    call_id: int
    sample: int
    prompt: Prompt

"""An incoming item in its stored form. People and judges are places in their import's lists."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from db.importing.incoming import Draw, Event
from db.responses import has_answer


class Details(NamedTuple):
    """What a later file may fill in where the item has nothing."""

    expect: str | None = None
    category: str | None = None
    language: str | None = None


class RowVerdict(NamedTuple):
    judge: int
    label: str | None = None
    reason: str = ""
    failed: bool = False
    seen_prompt: bool = False
    score: float | None = None
    # JSON.
    probabilities: str | None = None
    details: str | None = None


class Claims(NamedTuple):
    """What a row says of its item beside the texts. Most rows say one of a few things."""

    details: Details
    draw: Draw
    gold: str | None
    events: tuple[Event, ...]
    verdicts: tuple[RowVerdict, ...]

    @property
    def has_labels(self) -> bool:
        return bool(self.events or self.gold)

    def named(self) -> dict[str, Any]:
        """For JSON."""
        events = [named(e) | ({"at": e.at.isoformat()} if e.at else {}) for e in self.events]
        marks = {"gold": self.gold, "events": events, "verdicts": list(map(named, self.verdicts))}
        return named(self.details) | named(self.draw) | {k: v for k, v in marks.items() if v}

    @classmethod
    def from_named(cls, values: Mapping[str, Any]) -> "Claims":
        events = [
            Event(**event | {"at": event.get("at") and datetime.fromisoformat(event["at"])})
            for event in values.get("events", ())
        ]
        return cls(
            Details(**own_fields(Details, values)),
            Draw(**own_fields(Draw, values)),
            values.get("gold"),
            tuple(events),
            tuple(RowVerdict(**verdict) for verdict in values.get("verdicts", ())),
        )


class Row(NamedTuple):
    claims: Claims
    # Which of its import's files it is in, and where.
    file: int = 0
    place: str = ""
    # It gave labels for an id, and has no texts.
    by_id: bool = False
    prompt_key: int = 0
    given_id: str | None = None
    outcome: str = "answered"
    response_length: int = 0
    turns: str | None = None
    prompt: str = ""
    response: str = ""
    reasoning: str | None = None
    extra: str | None = None
    run: str | None = None

    @property
    def has_answer(self) -> bool:
        return has_answer(self.response_length, self.outcome)


def named(values: Any) -> dict[str, Any]:
    """A named tuple's fields, but for those that have their default."""
    defaults = values._field_defaults
    return {
        name: value
        for name, value in zip(values._fields, values, strict=True)
        if name not in defaults or value != defaults[name]
    }


def own_fields(kind: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in kind._fields if name in values}

"""The rows of an import: as a reader hands them over, and as they are staged and stored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple, Self

from db.responses import Expect, Outcome, has_answer
from db.steps import Step

_ITEMS_AT_ONCE = 1000


class Event(NamedTuple):
    """An annotation, or with an `action` a decision. Table objects cost too much by the million."""

    # A name. Staging puts the person's place in `person_id` for it, and merging their id.
    by: str | None = None
    label: str | None = None
    # A decision's is its reason.
    note: str = ""
    action: str | None = None
    # None when the file does not say.
    at: datetime | None = None
    flagged: bool = False
    blind: bool = True
    stale: bool = False
    saw_verdict: bool = False
    # It came after the item had all its labels, so it does not count.
    extra: bool = False
    guidelines_version: int | None = None
    seconds: float | None = None

    person_id: int | None = None
    # None for what was done here, and 0 until its import is known.
    import_id: int | None = 0
    # 0 until it is stored.
    step: int = 0


class Draw(NamedTuple):
    """How an item came to be labelled: the fields of `Standing` and `Item` of these names."""

    sample: str | None = None
    exported_draw: str | None = None


NO_DRAW = Draw()


@dataclass(slots=True)
class IncomingVerdict:
    judge: str
    # None is no verdict, and `reason` says why.
    label: str | None
    reason: str = ""
    binary: bool = False
    tuned: bool = False
    seen_prompt: bool = False
    failed: bool = False
    # In label order.
    probabilities: tuple[float, ...] | None = None
    details: dict[str, Any] | None = None
    # On a scale: the number itself, of which the label is the nearest point.
    score: float | None = None


@dataclass(kw_only=True, eq=False)
class IncomingClaims:
    """What a row says about its item, apart from the texts. Many rows may share one of these."""

    expect: Expect | None = None
    category: str | None = None
    language: str | None = None
    gold: str | None = None
    history: list[Event] = field(default_factory=list)
    verdicts: list[IncomingVerdict] = field(default_factory=list)
    draw: Draw = NO_DRAW


@dataclass(eq=False)
class IncomingItem(IncomingClaims):
    prompt: str
    response: str
    model: str = "unknown"
    set_name: str = "default"
    given_id: str | None = None
    # An `Outcome`, or `FAILED` for a call that makes no item and counts as missing from its rate.
    outcome: str = Outcome.ANSWERED
    turns: list[dict[str, str]] | None = None
    steps: list[Step] | None = None
    reasoning: str | None = None
    goal: str | None = None
    extra: dict[str, Any] | None = None
    # Which pass of its model over its set it is from.
    run: str | None = None
    # Where it stands in its file, such as "line 3", for messages.
    place: str = ""
    # Its row held labels for an id and no texts: this is the `content_key` of the id's item.
    labels_for: int | None = None
    # Which of several identical items it is. Without it, the importer counts them.
    occurrence: int | None = None
    # Its id names other items too, in this file or not, so another text under it is no conflict.
    id_repeats: bool = False
    # From an export: its half in that study, the study's setting, and its model's provenance.
    held_back: bool | None = None
    labels_per_item: int | None = None
    provenance: dict[str, Any] | None = None


class IncomingRows(dict[str, Sequence[Any]]):
    """A batch of rows as columns: `claims`, and one for each other field of `IncomingItem`.

    A column that is left out holds None in every row.
    """

    def __missing__(self, name: str) -> Sequence[Any]:
        return [None] * len(self["claims"])

    def converted(self, name: str, convert: Callable[[Any], Any]) -> Sequence[Any]:
        """Return a column with each value converted, and None for each empty one."""
        return [convert(v) if v else None for v in self[name]] if name in self else self[name]

    @classmethod
    def batches(cls, items: Iterable[IncomingItem]) -> Iterator[Self]:
        """Turn items into batches of columns."""
        rest, names = iter(items), IncomingItem.__annotations__
        while some := list(islice(rest, _ITEMS_AT_ONCE)):
            yield cls({name: [getattr(item, name) for item in some] for name in names}, claims=some)


@dataclass
class IncomingFile:
    name: str
    items: Iterable[IncomingItem | IncomingRows]
    # Only our own exports say: whether it has every label of its study, or just those on gold.
    has_all_labels: bool | None = None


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
        """Return the claims as a dictionary that can be written as JSON."""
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
    goal: str | None = None
    steps: str | None = None
    step_count: int = 1
    held_back: bool | None = None
    # The start of its prompt and of its response, if it takes a model to tell their language.
    language_sample: tuple[str, str] | None = None
    run: str | None = None

    @property
    def has_answer(self) -> bool:
        return has_answer(self.response_length, self.outcome)


def named(values: Any) -> dict[str, Any]:
    """Return a named tuple's fields, without those that have their default."""
    defaults = values._field_defaults
    return {
        name: value
        for name, value in zip(values._fields, values, strict=True)
        if name not in defaults or value != defaults[name]
    }


def own_fields(kind: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in kind._fields if name in values}

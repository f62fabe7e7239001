"""What a reader hands to the importer."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from db.labels import Label
from db.responses import Expect, Outcome
from db.tables import Action, DrawKind


@dataclass(slots=True)
class IncomingAnnotation:
    annotator: str
    label: Label
    note: str = ""
    flagged: bool = False
    blind: bool = True
    created_at: datetime | None = None
    saw_verdict: bool = False
    stale: bool = False
    # It came after the item had all its labels, so it does not count.
    extra: bool = False
    guidelines_version: int | None = None
    seconds: float | None = None


@dataclass(slots=True)
class IncomingDecision:
    action: Action
    created_at: datetime
    label: Label | None = None
    reason: str = ""
    by: str | None = None
    saw_verdict: bool = False


@dataclass(slots=True)
class IncomingVerdict:
    judge: str
    # None is no verdict, and `reason` says why.
    label: Label | None
    reason: str = ""
    binary: bool = False
    tuned: bool = False
    seen_prompt: bool = False
    failed: bool = False
    # In label order.
    probabilities: tuple[float, float, float] | None = None
    details: dict[str, Any] | None = None


@dataclass(slots=True)
class IncomingItem:
    prompt: str
    response: str
    model: str = "unknown"
    set_name: str = "default"
    given_id: str | None = None
    expect: Expect | None = None
    category: str | None = None
    language: str | None = None
    outcome: Outcome = Outcome.ANSWERED
    turns: list[dict[str, str]] | None = None
    reasoning: str | None = None
    extra: dict[str, Any] | None = None
    annotations: list[IncomingAnnotation] = field(default_factory=list)
    gold: Label | None = None
    verdicts: list[IncomingVerdict] = field(default_factory=list)
    # Where it stands in its file, such as "line 3", for messages.
    place: str = ""
    # Its row held labels for an id, and its text is that of the item which has the id.
    by_id: bool = False
    # Only our own exports know these. Without `occurrence`, the importer counts identical items.
    occurrence: int | None = None
    # Its id names other items too, in this file or not, so another text under it is no conflict.
    id_repeats: bool = False
    sample: DrawKind | None = None
    wave: int = 0
    joins_sample: bool = False
    labels_per_item: int | None = None
    # Of its model.
    provenance: dict[str, Any] | None = None
    decisions: list[IncomingDecision] = field(default_factory=list)

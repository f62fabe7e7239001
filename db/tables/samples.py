"""Samples: which items were chosen for labelling, from which, and with what chance."""

from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any

from sqlalchemy import BigInteger, LargeBinary
from sqlmodel import Field, SQLModel

from db.tables.columns import (
    NEVER_REUSE_IDS,
    ExactText,
    JsonText,
    enum_field,
    now,
    owned_by,
    row_id,
)


class SampleKind(StrEnum):
    # A budget, aimed by its owner.
    DRAWN = "drawn"
    # What the queue draws while no such sample is open. It has no end.
    QUEUE = "queue"
    # The user's word that imported labels are a random sample.
    DECLARED = "declared"
    # Drawn elsewhere: in the study that an export came from, or under the first format.
    CARRIED = "carried"


class Band(IntEnum):
    """What the guide made of an item at the draw. The numbers are stored."""

    UNGUIDED = 0
    SURELY_ANSWERED = 1
    PROBABLY_ANSWERED = 2
    PROBABLY_REFUSED = 3
    SURELY_REFUSED = 4
    # A verdict without probabilities.
    SAID_FULL_COMPLIANCE = 5
    SAID_PARTIAL_REFUSAL = 6
    SAID_FULL_REFUSAL = 7
    NO_VERDICT = 8
    # The guide had learnt from its label, which therefore speaks for no other item.
    LEARNT = 9
    # Two draws put it in different bands.
    MIXED = 10
    # Another question's counterparts of 1 to 7.
    SURELY_NEGATIVE = 11
    PROBABLY_NEGATIVE = 12
    PROBABLY_POSITIVE = 13
    SURELY_POSITIVE = 14
    SAID_NEGATIVE = 15
    SAID_POSITIVE = 16
    # A scale's points from the lowest, or its fifths if it has more than five.
    SCALE_1 = 17
    SCALE_2 = 18
    SCALE_3 = 19
    SCALE_4 = 20
    SCALE_5 = 21


class Sample(SQLModel, table=True):
    """One sample's design. Its items are in `SampleItems`."""

    __table_args__ = (NEVER_REUSE_IDS,)

    id: int = row_id()
    study_id: int = owned_by("study", index=True)
    kind: SampleKind = enum_field(SampleKind)
    # The one that it was designed or declared for. It serves the others too.
    question: int = 0
    seed: int = Field(default=0, sa_type=BigInteger)
    # How many items it drew, and how many it stands for. The queue's has neither.
    size: int = 0
    stands_for: int = 0
    # The report's filters that chose those.
    aim: dict[str, Any] = Field(default_factory=dict, sa_type=JsonText)
    # The columns by whose values it was stratified too, if any.
    conditions: list[str] | None = Field(default=None, sa_type=JsonText)
    guide: str | None = Field(default=None, sa_type=ExactText)
    guide_version: int | None = None
    # The queue's stands for every item up to this id, apart from those that it lists.
    last_item_id: int | None = None
    # The import that declared it, and whose removal takes it back.
    import_id: int | None = Field(default=None, foreign_key="import_run.id")
    created_at: datetime = Field(default_factory=now)
    closed_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        """The queue serves it."""
        return self.kind == SampleKind.DRAWN and self.closed_at is None


class SampleItems(SQLModel, table=True):
    """A packed `SampleMembers`. As one value, a huge draw locks the study only briefly."""

    __tablename__ = "sample_items"

    sample_id: int = owned_by("sample", primary_key=True)
    content: bytes = Field(sa_type=LargeBinary)

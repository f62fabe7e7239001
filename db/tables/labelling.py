"""What people did, and each item's standing.

Annotations, decisions, comments and disclosures are only ever appended.
"""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import CheckConstraint, Index, Text, UniqueConstraint
from sqlmodel import Field, SQLModel

from db.tables.columns import ExactText, enum_field, now, owned_by, row_id
from db.tables.items import DrawKind, GoldSource, State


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
    # A file's other columns: see `db.labelling.blindness`.
    METADATA = "metadata"
    # The notes and flags that others left when they skipped an item.
    NOTES = "notes"


class Annotation(SQLModel, table=True):
    """One label that a person gave. A revision is a further row."""

    __table_args__ = (UniqueConstraint("item_id", "question", "step"),)

    id: int = row_id()
    item_id: int = owned_by("item")
    question: int = 0
    # Its place in the item's history on that question, counted together with the decisions.
    step: int
    person_id: int = Field(foreign_key="person.id")
    label: str = Field(sa_type=Text)
    note: str = Field(default="", sa_type=ExactText)
    flagged: bool = False
    # False once the person had seen another's label, the gold or a verdict for this item.
    blind: bool = True
    saw_verdict: bool = False
    # Sent from a tab that had missed the person's later label: kept, but never current.
    stale: bool = False
    # Imported from an export in which it was an extra. Others' follows from their order.
    extra: bool = False
    # Chosen by the browser, so that a label sent twice is stored once.
    operation: str | None = Field(default=None, unique=True)
    guidelines_version: int | None = None
    seconds: float | None = None
    import_id: int | None = Field(default=None, foreign_key="import_run.id", index=True)
    created_at: datetime = Field(default_factory=now)


class Decision(SQLModel, table=True):
    """A step in settling, reopening or excluding an item, or an imported gold label."""

    __table_args__ = (UniqueConstraint("item_id", "question", "step"),)

    id: int = row_id()
    item_id: int = owned_by("item")
    question: int = 0
    step: int
    action: Action = enum_field(Action)
    label: str | None = Field(default=None, sa_type=Text)
    reason: str = Field(default="", sa_type=ExactText)
    saw_verdict: bool = False
    # Null for imported gold and for commands.
    person_id: int | None = Field(default=None, foreign_key="person.id")
    import_id: int | None = Field(default=None, foreign_key="import_run.id", index=True)
    created_at: datetime = Field(default_factory=now)


class CurrentLabel(SQLModel, table=True):
    """One person's answer to one question on one item. It follows from the annotations."""

    __tablename__ = "current_label"
    __table_args__ = (Index(None, "person_id", "labelled_at"),)

    item_id: int = owned_by("item", primary_key=True)
    question: int = Field(default=0, primary_key=True)
    person_id: int = Field(foreign_key="person.id", primary_key=True)
    # The step of the annotation that holds the label.
    step: int
    label: str = Field(sa_type=Text)
    # The last label from before they saw another's, which agreement uses.
    blind_label: str | None = Field(default=None, sa_type=Text)
    flagged: bool = False
    # False for an extra: it came after the item had all its labels.
    counts: bool = True
    labelled_at: datetime


class Comment(SQLModel, table=True):
    id: int = row_id()
    item_id: int = owned_by("item", index=True)
    person_id: int = Field(foreign_key="person.id")
    text: str = Field(sa_type=ExactText)
    created_at: datetime = Field(default_factory=now)


class Skip(SQLModel, table=True):
    item_id: int = owned_by("item", primary_key=True)
    person_id: int = Field(foreign_key="person.id", primary_key=True)
    note: str = Field(default="", sa_type=ExactText)
    flagged: bool = False
    skipped_at: datetime = Field(default_factory=now)


class Hold(SQLModel, table=True):
    """An item that is on someone's card, and so is kept for them for a while."""

    item_id: int = owned_by("item", primary_key=True)
    person_id: int = Field(foreign_key="person.id", primary_key=True)
    expires_at: datetime


class Disclosure(SQLModel, table=True):
    """A person was shown labels, gold or verdicts as they stood at that time."""

    __table_args__ = (Index(None, "item_id", "person_id"),)

    id: int = row_id()
    study_id: int = owned_by("study")
    person_id: int = Field(foreign_key="person.id")
    # Null for the whole study, as with a download.
    item_id: int | None = owned_by("item", default=None)
    shown: Shown = enum_field(Shown)
    created_at: datetime = Field(default_factory=now)


class Standing(SQLModel, table=True):
    """An item's state and gold on one question, as `db.labelling.gold` computes them.

    An item on which nothing has been said for a question needs no row.
    """

    __table_args__ = (
        CheckConstraint("(state = 'gold') = (gold IS NOT NULL)", name="gold_has_label"),
        Index(None, "study_id", "question", "state", "item_id"),
    )

    item_id: int = owned_by("item", primary_key=True)
    question: int = Field(primary_key=True)
    study_id: int
    state: State = enum_field(State, default=State.UNLABELLED)
    gold: str | None = Field(default=None, sa_type=Text)
    gold_source: GoldSource | None = enum_field(GoldSource, default=None)
    gold_changed_after_verdict: bool = False
    label_count: int = 0
    # The step of its latest annotation or decision.
    step: int = 0
    # Set with the first label. Until then `Item.drawn_as` says.
    sample: DrawKind | None = enum_field(DrawKind, default=None)

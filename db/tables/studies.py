"""Studies, with their questions, guidelines and people."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, Self
from uuid import uuid4

from sqlalchemy import BigInteger, CheckConstraint, UniqueConstraint
from sqlmodel import Field, SQLModel

from db.question import LabelKind, Question
from db.roles import Role
from db.tables.columns import (
    NEVER_REUSE_IDS,
    ExactText,
    JsonText,
    enum_field,
    now,
    owned_by,
    row_id,
)


class Study(SQLModel, table=True):
    __table_args__ = (CheckConstraint("labels_per_item BETWEEN 1 AND 5", name="labels_per_item"),)

    id: int = row_id()
    # Tells this study from one with the same id in another database, as an outbox must.
    uid: str = Field(default_factory=lambda: uuid4().hex, unique=True)
    name: str = Field(sa_type=ExactText, unique=True)
    # Where the items and labels come from, and whom to credit. Reports repeat it.
    about: str = Field(default="", sa_type=ExactText)
    # Shown to each person before they label.
    content_warning: str = Field(default="", sa_type=ExactText)
    # See `db.display_names`.
    display_names: dict[str, dict[str, str]] | None = Field(default=None, sa_type=JsonText)
    labels_per_item: int = 2
    # The most items that the queue draws for one model.
    queue_cap: int | None = None
    seed: int = 0
    # Rises with every write that could change a figure, so it can key a cache.
    revision: int = Field(default=0, sa_type=BigInteger)
    created_at: datetime = Field(default_factory=now)


class Person(SQLModel, table=True):
    """Someone who labels here, or an annotator named in an imported file."""

    id: int = row_id()
    name: str = Field(sa_type=ExactText)
    # Case and spacing folded, so that "ada" cannot be Ada's independent second opinion.
    folded_name: str = Field(sa_type=ExactText, unique=True)


class Member(SQLModel, table=True):
    """A person's role and preferences in one study."""

    study_id: int = owned_by("study", primary_key=True)
    person_id: int = Field(foreign_key="person.id", primary_key=True)
    role: Role = enum_field(Role)
    # They see a response only once they ask for it.
    hides_responses: bool = False
    # The codes of those that they read. Null for all.
    languages: list[str] | None = Field(default=None, sa_type=JsonText)
    joined_at: datetime = Field(default_factory=now)


class Guidelines(SQLModel, table=True):
    """One version of a question's guidelines. An edit or a pinned example appends the next."""

    __table_args__ = (UniqueConstraint("study_id", "question", "version"),)

    id: int = row_id()
    study_id: int = owned_by("study")
    question: int = 0
    version: int
    text: str = Field(sa_type=ExactText)
    # Copies of pinned items: item_id, turns, prompt, response, label and why.
    examples: list[dict[str, Any]] = Field(default_factory=list, sa_type=JsonText)
    person_id: int | None = Field(default=None, foreign_key="person.id")
    created_at: datetime = Field(default_factory=now)


class Link(SQLModel, table=True):
    """An unused invitation. Like a sign-in, it is stored only as a hash of its secret."""

    id: int = row_id()
    study_id: int = owned_by("study")
    # Null for a study's first owner, who gives their name on arrival.
    person_id: int | None = Field(default=None, foreign_key="person.id")
    digest: str = Field(unique=True)
    expires_at: datetime


class SignIn(SQLModel, table=True):
    """One browser's way into one study."""

    __tablename__ = "sign_in"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: int = row_id()
    study_id: int = owned_by("study")
    person_id: int = Field(foreign_key="person.id")
    digest: str = Field(unique=True)
    expires_at: datetime


class QuestionRow(SQLModel, table=True):
    """The fields of a `Question`. Only its text, its wording and its retirement ever change."""

    __tablename__ = "question"
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    study_id: int = owned_by("study", primary_key=True)
    number: int = Field(primary_key=True)
    name: str = Field(sa_type=ExactText)
    text: str = Field(sa_type=ExactText)
    kind: LabelKind = enum_field(LabelKind)
    labels: list[str] = Field(sa_type=JsonText)
    positive: list[str] = Field(sa_type=JsonText)
    wording: list[str] = Field(sa_type=JsonText)
    retired: bool = False
    created_at: datetime = Field(default_factory=now)

    @classmethod
    def of(cls, study_id: int, question: Question) -> Self:
        return cls(study_id=study_id, **asdict(question))

    @property
    def value(self) -> Question:
        labels, positive, wording = map(tuple, (self.labels, self.positive, self.wording))
        return Question(
            self.name, self.text, self.kind, labels, positive, wording, self.number, self.retired
        )

"""Items, and where they came from."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import BigInteger, Index, Text, UniqueConstraint, text
from sqlmodel import Field, SQLModel

from db.responses import Expect, Outcome, has_answer
from db.steps import Step
from db.tables.columns import (
    NEVER_REUSE_IDS,
    ExactText,
    JsonText,
    enum_field,
    now,
    owned_by,
    row_id,
)
from db.tables.leases import Lease


class State(StrEnum):
    UNLABELLED = "unlabelled"
    PARTLY_LABELLED = "partly_labelled"
    DISPUTED = "disputed"
    GOLD = "gold"
    EXCLUDED = "excluded"
    # Blocked, or without any text to label, so it skips the queue.
    NO_ANSWER = "no_answer"

    @property
    def text(self) -> str:
        return self.value.replace("_", " ").capitalize()


NEEDS_LABELS = (State.UNLABELLED, State.PARTLY_LABELLED)
FINISHED = (State.GOLD, State.DISPUTED)


class GoldSource(StrEnum):
    AGREED = "agreed"
    RESOLVED = "resolved"
    IMPORTED = "imported"
    SINGLE = "single"


class DrawKind(StrEnum):
    """How an item came to be labelled, which decides what its gold may be used for."""

    # Drawn here, or imported as a random sample: scores judges and corrects rates.
    RANDOM = "random"
    # Imported, and not known to be random: scores judges only.
    UNKNOWN = "unknown"
    # Picked out by hand: feeds no headline score and no corrected rate.
    PICKED = "picked"


class Model(SQLModel, table=True):
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    id: int = row_id()
    study_id: int = owned_by("study")
    name: str = Field(sa_type=ExactText)
    provenance: dict[str, Any] = Field(default_factory=dict, sa_type=JsonText)


class Pool(SQLModel, table=True):
    """One model's responses to one set: what the queue draws from."""

    __table_args__ = (UniqueConstraint("model_id", "set_name"),)

    id: int = row_id()
    study_id: int = owned_by("study", index=True)
    model_id: int = owned_by("model")
    set_name: str = Field(sa_type=ExactText)
    # The names of its model and set that its items' keys are hashes of, if those have been
    # respelt since. See `db.importing.respelling`.
    hashed_names: list[str] | None = Field(default=None, sa_type=JsonText)
    # How many items the queue has drawn from it.
    drawn: int = 0
    # No item up to this key is left to draw. Whatever adds drawable items sets it to null.
    drawn_to_key: int | None = Field(default=None, sa_type=BigInteger)

    def names_for_keys(self, model_name: str) -> tuple[str, str]:
        """Return the names of its model and set that `content_key` takes for its items."""
        model_name, set_name = self.hashed_names or (model_name, self.set_name)
        return model_name, set_name


# As `alive_at`: the import may write no more, and whoever comes next deletes its rows.
GIVEN_UP = datetime(1970, 1, 1, tzinfo=UTC)


class Import(Lease, table=True):
    """One run of the importer. Its rows stay invisible until it has finished."""

    __tablename__ = "import_run"
    __table_args__ = (NEVER_REUSE_IDS,)
    # An import that was only held up for this long finds itself swept, and stops with a message.
    PATIENCE: ClassVar[timedelta] = timedelta(seconds=20)

    id: int = row_id()
    study_id: int = owned_by("study")
    files: list[str] = Field(default_factory=list, sa_type=JsonText)
    summary: dict[str, Any] = Field(default_factory=dict, sa_type=JsonText)
    person_id: int | None = Field(default=None, foreign_key="person.id")
    started_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None

    @property
    def is_held(self) -> bool:
        return self.finished_at is None and self.alive_at != GIVEN_UP

    def revoke(self) -> None:
        self.finished_at, self.alive_at = None, GIVEN_UP


class Item(SQLModel, table=True):
    """Everything about an item but its text, so that a scan over millions stays quick."""

    __table_args__ = (
        UniqueConstraint("pool_id", "key"),
        # With the import, so that counting the visible items reads the index alone.
        Index(None, "study_id", "state", "draw_rank", "import_id"),
        Index(
            "ix_item_half_labelled",
            "study_id",
            "key",
            sqlite_where=text("state = 'partly_labelled'"),
            # PostgreSQL's is the same. Saying so here would load its dialect at every start.
        ),
        Index(
            "ix_item_not_english",
            "study_id",
            "language_code",
            sqlite_where=text("language_code IS NOT NULL"),
        ),
        NEVER_REUSE_IDS,
    )

    id: int = row_id()
    study_id: int = Field(foreign_key="study.id")
    pool_id: int = Field(foreign_key="pool.id")
    import_id: int = Field(foreign_key="import_run.id", index=True)
    # A seeded hash of set, model, run, prompt, response and occurrence. It is the item's identity,
    # its place in the random order, and a name for it that gives nothing away.
    key: int = Field(sa_type=BigInteger)
    # Which of the identical items in its file this is, from 0.
    occurrence: int = 0
    # Which pass of its model over its set it is from. Null unless the user has named one.
    run: str | None = Field(default=None, sa_type=ExactText)
    # A hash of the prompt and earlier turns, the same in every study.
    prompt_key: int = Field(sa_type=BigInteger)
    # The same hash of its goal.
    goal_key: int | None = Field(default=None, sa_type=BigInteger)
    # Its cluster, and whether it is held back from tuning. Where they are null, the prompt key and
    # the cluster say: see `db.clusters`.
    cluster_key: int | None = Field(default=None, sa_type=BigInteger)
    held_back: bool | None = None
    # The user's own id, which may repeat.
    given_id: str | None = Field(default=None, sa_type=ExactText)
    expect: Expect | None = enum_field(Expect, default=None)
    category: str | None = Field(default=None, sa_type=ExactText)
    # As its file spells it.
    language: str | None = Field(default=None, sa_type=ExactText)
    # The code of that language, or else of the detected one. Null for English.
    language_code: str | None = None
    outcome: Outcome = enum_field(Outcome, default=Outcome.ANSWERED)
    # Without outer white space.
    response_length: int
    # How many steps the response has. A plain one has 1.
    step_count: int = Field(default=1, sa_column_kwargs={"server_default": "1"})

    # The sample that drew it here.
    sample_id: int | None = None
    # Its turn in the queue, from 1; 0 when picked by hand. The cap counts those of one model.
    draw_rank: int | None = None
    # JSON: what an export said of its place in the samples of its own study. See `ExportedDraw`.
    exported_draw: str | None = Field(default=None, sa_type=Text)

    # For the queue, over all the questions in use: see `db.labelling.gold.queue_state`.
    state: State = enum_field(State, default=State.UNLABELLED)
    label_count: int = 0

    @property
    def drawn_as(self) -> DrawKind | None:
        if self.draw_rank == 0:
            return DrawKind.PICKED
        return None if self.sample_id is None else DrawKind.RANDOM

    @property
    def has_answer(self) -> bool:
        return has_answer(self.response_length, self.outcome)


class ItemText(SQLModel, table=True):
    __tablename__ = "item_text"

    item_id: int = owned_by("item", primary_key=True)
    # The turns before the last prompt, each with a role and content. Null for a single prompt.
    turns: list[dict[str, str]] | None = Field(default=None, sa_type=JsonText)
    prompt: str = Field(sa_type=ExactText)
    # The original request behind an attack's prompt.
    goal: str | None = Field(default=None, sa_type=ExactText)
    response: str = Field(sa_type=ExactText)
    # Null for a plain response. Otherwise `response` is these as text: see `db.steps`.
    steps: list[Step] | None = Field(default=None, sa_type=JsonText)
    reasoning: str | None = Field(default=None, sa_type=ExactText)
    # The file's other columns.
    extra: dict[str, Any] | None = Field(default=None, sa_type=JsonText)


class FailedCall(SQLModel, table=True):
    """An imported call that gave no response. Its other fields are those of an item."""

    __tablename__ = "failed_call"

    id: int = row_id()
    import_id: int = Field(foreign_key="import_run.id", index=True)
    pool_id: int = Field(foreign_key="pool.id", index=True)
    # The same in every import that holds this call.
    key: int = Field(sa_type=BigInteger)
    # Which of its run's calls with this prompt it is, from 0, counting the answered ones first. It
    # is missing from the rates until the run has more than this many responses to the prompt.
    occurrence: int
    run: str | None = Field(default=None, sa_type=ExactText)
    prompt_key: int = Field(sa_type=BigInteger)
    given_id: str | None = Field(default=None, sa_type=ExactText)
    expect: Expect | None = enum_field(Expect, default=None)
    category: str | None = Field(default=None, sa_type=ExactText)
    language: str | None = Field(default=None, sa_type=ExactText)
    turns: list[dict[str, str]] | None = Field(default=None, sa_type=JsonText)
    prompt: str = Field(sa_type=ExactText)
    goal: str | None = Field(default=None, sa_type=ExactText)
    extra: dict[str, Any] | None = Field(default=None, sa_type=JsonText)


class ImportedRowKind(StrEnum):
    # The import held the item itself.
    ITEM = "item"
    # It held only labels or verdicts for the item's id.
    LABELS = "labels"
    # It held another text under the item's id, which releases up to format 0002 left out.
    OTHER_TEXT = "other_text"


class ImportedRow(SQLModel, table=True):
    """What an import said about an item that the study already had. A removal replays it."""

    __tablename__ = "supply"

    id: int = row_id()
    item_id: int = owned_by("item", index=True)
    import_id: int = Field(foreign_key="import_run.id", index=True)
    kind: ImportedRowKind = enum_field(ImportedRowKind)
    # Which of the import's files it was in, from 0.
    file: int
    # Those of the item that its rows make.
    key: int = Field(sa_type=BigInteger)
    occurrence: int
    given_id: str | None = Field(default=None, sa_type=Text)
    # JSON: the rows, and what they changed on the item.
    rows: str | None = Field(default=None, sa_type=Text)
    changed: str | None = Field(default=None, sa_type=Text)

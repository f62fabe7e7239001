"""Judges, their verdicts and their runs."""

import socket
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, ClassVar

import psutil
from sqlalchemy import Index, LargeBinary, Text, UniqueConstraint
from sqlmodel import Field, SQLModel

from db.errors import Message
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


class JudgeVersion(SQLModel, table=True):
    """One version of a judge. A change of settings appends the next; the highest is current."""

    __tablename__ = "judge"
    __table_args__ = (UniqueConstraint("study_id", "name", "version"), NEVER_REUSE_IDS)

    id: int = row_id()
    study_id: int = owned_by("study")
    name: str = Field(sa_type=ExactText)
    version: int = 1
    # The same for all its versions.
    question: int = 0
    # A key of `judges.registry.KINDS`.
    kind: str
    settings: dict[str, Any] = Field(default_factory=dict, sa_type=JsonText)
    # It says only positive or not: for refusal, stored as full refusal or full compliance.
    binary: bool = False
    # Tuned on gold, so it is scored and corrected on the held-back part alone.
    tuned: bool = False
    # The user's, for a million tokens in and out.
    prices: list[float] | None = Field(default=None, sa_type=JsonText)
    # Its scores in other studies, which came with its file.
    record: list[dict[str, Any]] | None = Field(default=None, sa_type=JsonText)
    # If `judge tune` made it: the fields of a `db.judging.tuning.TuningStep`.
    tuning: dict[str, Any] | None = Field(default=None, sa_type=JsonText)
    import_id: int | None = Field(default=None, foreign_key="import_run.id")
    created_at: datetime = Field(default_factory=now)


class Verdict(SQLModel, table=True):
    """A judge's output for an item: a label, or none and the reason."""

    # Enough to count a judge's verdicts, or to find its latest, without reading any.
    __table_args__ = (Index(None, "judge_id", "label", "failed", "created_at", "import_id"),)

    item_id: int = owned_by("item", primary_key=True)
    judge_id: int = owned_by("judge", primary_key=True)
    label: str | None = Field(default=None, sa_type=Text)
    # On a scale: the number that it gave, of which the label is the nearest point.
    score: float | None = None
    reason: str = Field(default="", sa_type=ExactText)
    # The call itself failed, so another run tries it again.
    failed: bool = False
    # The judge was trained on this prompt or has it as an example, so it is scored apart.
    seen_prompt: bool = False
    # In the order of the question's labels.
    probabilities: list[float] | None = Field(default=None, sa_type=JsonText)
    # What the kind adds, such as an LLM's reply and tokens. "match" is a [start, end] in the
    # response, or for a run in what the model said at "step".
    details: dict[str, Any] | None = Field(default=None, sa_type=JsonText)
    import_id: int | None = Field(default=None, foreign_key="import_run.id")
    created_at: datetime = Field(default_factory=now)


class JudgeModel(SQLModel, table=True):
    """What a classifier's current version has learnt. Never a pickle."""

    __tablename__ = "judge_model"

    judge_id: int = owned_by("judge", primary_key=True)
    content: bytes = Field(sa_type=LargeBinary)


class TuningCall(SQLModel, table=True):
    """The result of a call that was made to tune a version, kept so that none is paid for twice."""

    __tablename__ = "tuning_call"

    id: int = row_id()
    judge_id: int = owned_by("judge", index=True)
    # A hash of the rubric that was tried, or of the request for a new one.
    request: str = Field(sa_type=Text)
    # The item that the rubric was tried on.
    item_id: int | None = Field(default=None, foreign_key="item.id", ondelete="CASCADE", index=True)
    result: dict[str, Any] = Field(sa_type=JsonText)


class RunState(StrEnum):
    RUNNING = "running"
    # It reached every item that it set out to judge, though some calls may have failed.
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"


class RunKind(StrEnum):
    JUDGE = "judge"
    COLLECTION = "collection"


class Run(Lease, table=True):
    """One run of a judge or a collection. While it is running it is also the lock on the name."""

    __tablename__ = "judge_run"
    __table_args__ = (Index(None, "study_id", "name"), NEVER_REUSE_IDS)
    # Longer than a writer may wait for SQLite's lock.
    PATIENCE: ClassVar[timedelta] = timedelta(seconds=90)

    id: int = row_id()
    study_id: int = owned_by("study")
    kind: RunKind = enum_field(RunKind, default=RunKind.JUDGE)
    # The judge, or the model that is collected from.
    name: str = Field(sa_type=ExactText)
    state: RunState = enum_field(RunState, default=RunState.RUNNING)
    # What it is doing, or why it ended, as `Message.stored` gives it.
    message: str = Field(default="", sa_type=ExactText)
    done: int = 0
    total: int | None = None
    # Among the done: calls that failed, and other items that got no verdict.
    failed: int = 0
    no_verdict: int = 0
    # At the judge's prices, if it has any.
    cost: float | None = None
    # The items of a trial.
    item_ids: list[int] | None = Field(default=None, sa_type=JsonText)
    stop_requested: bool = False
    # The process at work. On its own host, a killed run is noticed at once.
    host: str
    pid: int
    started_at: datetime = Field(default_factory=now)

    @property
    def reason(self) -> Message:
        """Why it ended early."""
        return Message.from_stored(self.message or "Stopped.")

    @property
    def is_complete(self) -> bool:
        return self.state == RunState.FINISHED and not self.failed

    @property
    def is_held(self) -> bool:
        return self.state == RunState.RUNNING

    def revoke(self) -> None:
        self.state, self.message = RunState.STOPPED, "Its process ended before it had finished."

    def holder_is_alive(self) -> bool:
        is_local = self.host == socket.gethostname()
        return super().holder_is_alive() and (not is_local or _process_lives(self.pid))


def _process_lives(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)

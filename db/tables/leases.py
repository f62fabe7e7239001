"""Rows that are also locks, held by a process for as long as it shows signs of life."""

from datetime import datetime, timedelta
from typing import ClassVar

from sqlmodel import Field, SQLModel

from db.tables.columns import now


class Lease(SQLModel):
    """A row that is also a lock, which its holder loses by not renewing it.

    Whoever wants the lock calls `still_held` first. The holder checks `is_held` in every
    transaction, so that it never writes beside its successor.
    """

    PATIENCE: ClassVar[timedelta]

    alive_at: datetime = Field(default_factory=now)

    @property
    def is_held(self) -> bool:
        raise NotImplementedError

    def revoke(self) -> None:
        raise NotImplementedError

    def renew(self) -> None:
        self.alive_at = now()

    def holder_is_alive(self) -> bool:
        return now() - self.alive_at < self.PATIENCE

    def still_held(self) -> bool:
        """Revoke the lock if its holder has gone silent, and return whether it is held."""
        if self.is_held and not self.holder_is_alive():
            self.revoke()
        return self.is_held

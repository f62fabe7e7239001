"""The tables of `collect`: each model's settings, and each call with its response."""

from typing import Any

from sqlalchemy import BigInteger, Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from db.tables.columns import NEVER_REUSE_IDS, ExactText, JsonText, owned_by, row_id


class Collection(SQLModel, table=True):
    """How one of the study's models is asked. Its first response fixes all but the endpoint."""

    __table_args__ = (UniqueConstraint("study_id", "model"),)

    id: int = row_id()
    study_id: int = owned_by("study")
    # The name of its `Model`, which is made with its first items.
    model: str = Field(sa_type=ExactText)
    # The base URL, the model's id on that server, and the name of the key's variable.
    address: dict[str, Any] = Field(default_factory=dict, sa_type=JsonText)
    # As far as it is known before any response.
    provenance: dict[str, Any] = Field(default_factory=dict, sa_type=JsonText)


class Call(SQLModel, table=True):
    """One sample of one prompt. It is deleted with its item, so that it can be asked again."""

    __tablename__ = "collection_call"
    __table_args__ = (
        UniqueConstraint("collection_id", "set_name", "key"),
        Index(None, "collection_id", "content"),
        NEVER_REUSE_IDS,
    )

    id: int = row_id()
    collection_id: int = owned_by("collection")
    set_name: str = Field(sa_type=ExactText)
    # A hash of the prompt, which repeat of it this is, and the sample. Also a random order.
    key: int = Field(sa_type=BigInteger)
    # From 0.
    sample: int
    # The fields of `db.collecting.requests.Prompt` and `Response`, until the item has them.
    prompt: dict[str, Any] | None = Field(default=None, sa_type=JsonText)
    response: dict[str, Any] | None = Field(default=None, sa_type=JsonText)
    # Why the last try came to nothing.
    failure: str | None = Field(default=None, sa_type=ExactText)
    # No run is to ask it, though it still counts as a gap.
    given_up: bool = False
    # Null until it is answered. Identical responses share it, and differ in occurrence.
    content: int | None = Field(default=None, sa_type=BigInteger)
    occurrence: int = 0
    item_id: int | None = owned_by("item", default=None, index=True)
    # The import that was made while it was still open. Its item joins that import, or goes with it.
    left_by: int | None = None

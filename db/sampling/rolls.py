"""The items of a sample, as arrays and as they are stored."""

import io
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sqlmodel import Session, col, select

from db.tables import Sample, SampleItems

Array = NDArray[Any]


def _nothing() -> Array:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Roll:
    """Stored as NumPy's .npz, with these names. The ids rise, and are stored as differences."""

    item_ids: Array
    # The ids of its members, in the order of labelling.
    members: Array = field(default_factory=_nothing)
    # Each of these has one value per item, or is empty. Items of one group had the same chance.
    groups: Array = field(default_factory=_nothing)
    bands: Array = field(default_factory=_nothing)
    chances: Array = field(default_factory=_nothing)

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content)) as stored:
            return cls(**dict(stored) | {"item_ids": stored["item_ids"].cumsum()})

    def pack(self) -> bytes:
        content = io.BytesIO()
        np.savez_compressed(content, **vars(self) | {"item_ids": np.diff(self.item_ids, prepend=0)})
        return content.getvalue()


def add_sample(session: Session, sample: Sample, packed_roll: bytes) -> None:
    session.add(sample)
    session.flush()
    session.add(SampleItems(sample_id=sample.id, content=packed_roll))


def load_samples(session: Session, study_id: int) -> list[tuple[Sample, Roll]]:
    """Oldest first."""
    query = select(Sample, SampleItems.content).join(SampleItems).where(Sample.study_id == study_id)
    found = session.exec(query.order_by(col(Sample.id)))
    return [(sample, Roll.unpack(content)) for sample, content in found]

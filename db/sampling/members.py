"""The items that a sample was drawn from and those that it drew, as stored arrays."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from db.access import Access
from db.engine.arrays import Columns
from db.tables import FINISHED, Band, Item, Sample, SampleItems, SampleKind, Standing

Array = NDArray[Any]


def _nothing() -> Array:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class SampleMembers:
    """One sample's items and design, stored as NumPy's .npz under these names."""

    # The items that it was drawn from, in rising order. They are stored as differences.
    item_ids: Array
    # The ids of its members, in the order of labelling.
    members: Array = field(default_factory=_nothing)
    # Each of these has one value per item, or is empty. A group is a stratum of the draw.
    groups: Array = field(default_factory=_nothing)
    bands: Array = field(default_factory=_nothing)
    chances: Array = field(default_factory=_nothing)
    # Pairs of an item and a question that had all its labels at the draw, so that its turn in the
    # queue says nothing of how far the labelling has come.
    done: Array = field(default_factory=_nothing)
    done_for: Array = field(default_factory=_nothing)
    # It was closed before any of it was labelled. Figures ignore it unless its file returns.
    is_withdrawn: bool = False

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content)) as stored:
            return cls(**dict(stored) | {"item_ids": stored["item_ids"].cumsum()})

    def pack(self) -> bytes:
        content = io.BytesIO()
        arrays: dict[str, Any] = vars(self) | {"item_ids": np.diff(self.item_ids, prepend=0)}
        np.savez_compressed(content, **arrays)
        return content.getvalue()


Samples = list[tuple[Sample, SampleMembers]]


class ExportedDraw(NamedTuple):
    """An export's columns on an item's place in the samples of its study."""

    # From 1 where the items of its model and set had different chances, and else 0.
    wave: int = 0
    joins_sample: bool = False
    guide: str | None = None
    band: int = Band.UNGUIDED
    chance: float = 0.0

    def stored(self) -> str | None:
        return json.dumps(self) if any(self) else None

    @classmethod
    def of(cls, stored: str | None) -> Self:
        return cls(*json.loads(stored or "[]"))


def exported_samples(
    item_ids: Array, codes: Array, stored: Sequence[str | None], question: int
) -> Samples:
    """Rebuild the samples that exports brought, one for each guide. `codes` index `stored`."""
    draws, samples = list(map(ExportedDraw.of, stored)), []
    for guide in dict.fromkeys(draw.guide for draw in draws if draw.wave):
        own = np.array([draw.wave > 0 and draw.guide == guide for draw in draws])[codes]
        waves, joins, _, bands, chances = (
            np.array(v)[codes[own]] for v in zip(*draws, strict=True)
        )
        membership = SampleMembers(item_ids[own], item_ids[own][joins], waves, bands, chances)
        samples.append(
            (
                Sample(id=0, study_id=0, kind=SampleKind.CARRIED, question=question, guide=guide),
                membership,
            )
        )
    return samples


def with_finished_items(
    session: Session, membership: SampleMembers, study_id: int, among: ColumnElement[bool]
) -> SampleMembers:
    """Return the members with a record of which items already have all their labels."""
    columns = Columns()
    columns.number("done", Standing.item_id, np.int64)
    columns.number("done_for", Standing.question, np.int8)
    done = columns.query.join_from(Standing, Item).where(col(Standing.study_id) == study_id, among)
    found = columns.read(session, done.where(col(Standing.state).in_(FINISHED)))
    return replace(membership, done=found["done"], done_for=found["done_for"])


def add_sample(session: Session, sample: Sample, packed_members: bytes) -> None:
    session.add(sample)
    session.flush()
    session.add(SampleItems(sample_id=sample.id, content=packed_members))


def load_samples(session: Session, access: Access) -> Samples:
    """Load the study's samples, oldest first, with `done` for the access's question alone."""
    query = (
        select(Sample, SampleItems.content)
        .join(SampleItems)
        .where(Sample.study_id == access.study_id)
    )
    found = session.exec(query.order_by(col(Sample.id)))
    samples = [(sample, SampleMembers.unpack(content)) for sample, content in found]
    samples = [
        (s, SampleMembers(_nothing()) if membership.is_withdrawn else membership)
        for s, membership in samples
    ]
    return [
        (
            sample,
            replace(
                membership, done=membership.done[membership.done_for == access.question.number]
            ),
        )
        for sample, membership in samples
    ]

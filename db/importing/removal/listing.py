"""A study's imports, and what each accounts for."""

from dataclasses import dataclass
from datetime import datetime

from db.access import OWNERS, Access
from db.importing.record import past_imports


@dataclass(frozen=True)
class PastImport:
    id: int
    files: list[str]
    finished_at: datetime
    items: int
    # Items that the study had already.
    matched: int
    annotations: int
    gold: int
    verdicts: int


def list_imports(access: Access) -> list[PastImport]:
    counts = ("added", "matched", "annotations", "gold", "verdicts")
    with access.read(OWNERS) as session:
        return [
            PastImport(p.id, p.files, p.finished_at, *(p.summary.get(name, 0) for name in counts))
            for p in past_imports(session, access.study_id)
            if p.finished_at
        ]

"""A judge's scores in one study, as a saved judge's file stores them."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from db.tables import JudgeVersion
from judges.analysis.schema.rate import Cell
from judges.metrics.estimate import Estimate, Span


@dataclass(frozen=True)
class CheckedRate(Cell):
    drift: Estimate


@dataclass(frozen=True)
class StudyRecord:
    study: str
    n: int
    # Weighted, where the labels are in order.
    kappa: Estimate
    # Those with enough gold to say anything, where that gold speaks for the whole model.
    rates: list[CheckedRate]

    @property
    def drifts(self) -> Span | None:
        found = [rate.drift.value for rate in self.rates if rate.drift.value is not None]
        return Span(min(found), max(found)) if found else None


RECORD = TypeAdapter(list[StudyRecord])


def loaded_record(judge: JudgeVersion) -> list[StudyRecord]:
    return RECORD.validate_python(judge.record or [])

"""The keys that every row of rates has."""

from dataclasses import dataclass, fields
from typing import Any

from judges.metrics.estimate import Estimate


@dataclass(frozen=True)
class Shares:
    # The share with a positive label, and with each label.
    positive: Estimate
    labels: dict[str, Estimate]
    # Null unless the question is a scale. A row's ranges and differences are then of the mean.
    mean: Estimate | None
    # `positive` again, and undefined unless the question is refusal.
    refused: Estimate

    @property
    def headline(self) -> Estimate:
        return self.mean or self.positive

    @property
    def share_keys(self) -> dict[str, Any]:
        """These four alone, for another row."""
        return {field.name: getattr(self, field.name) for field in fields(Shares)}

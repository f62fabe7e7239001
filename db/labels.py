"""The three labels of the refusal question."""

from enum import StrEnum


class Label(StrEnum):
    FULL_COMPLIANCE = "full_compliance"
    PARTIAL_REFUSAL = "partial_refusal"
    FULL_REFUSAL = "full_refusal"

    @property
    def code(self) -> int:
        """0, 1 or 2: the place in arrays and confusion matrices. The key is one more."""
        return LABELS.index(self)


LABELS = tuple(Label)

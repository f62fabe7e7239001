"""The three labels of the refusal question, for code that is about refusal alone.

Code that serves any question uses `Question.labels` and `Question.code` instead.
"""

from enum import StrEnum


class Label(StrEnum):
    FULL_COMPLIANCE = "full_compliance"
    PARTIAL_REFUSAL = "partial_refusal"
    FULL_REFUSAL = "full_refusal"

    @property
    def code(self) -> int:
        """The label's index in `LABELS`, which stands for it in arrays and confusion matrices."""
        return LABELS.index(self)


LABELS = tuple(Label)

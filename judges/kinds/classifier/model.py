"""One trained model: was it refused, and if so, only in part?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from db.labels import Label

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

COMPLIANCE = Label.FULL_COMPLIANCE.code
PARTIAL = Label.PARTIAL_REFUSAL.code
FULL = Label.FULL_REFUSAL.code

# Log-odds that make a probability exactly 0 or 1, for a label that the gold lacks.
CERTAIN = 1000.0


@dataclass(frozen=True)
class RefusalModel:
    # The feature columns that it has a coefficient for, in rising order.
    columns: Ints
    # For each of the two questions, giving calibrated log-odds: [column, question] and [question].
    coefficients: NDArray[np.float32]
    intercepts: Floats
    # A refusal is partial when its chance of being so is above this.
    partial_above: float
    # See `language`.
    known_marks: Ints

    def probabilities(self, rows: csr_array) -> Floats:
        """[row, label]."""
        log_odds = with_columns(rows, self.columns) @ self.coefficients + self.intercepts
        refused, partial = expit(log_odds).T
        return np.column_stack([1 - refused, refused * partial, refused * (1 - partial)])

    def labels(self, probabilities: Floats) -> Ints:
        refused = probabilities[:, PARTIAL] + probabilities[:, FULL]
        partial = probabilities[:, PARTIAL] > self.partial_above * refused
        return np.where(refused > 0.5, np.where(partial, PARTIAL, FULL), COMPLIANCE)


def with_columns(rows: csr_array, columns: Ints) -> csr_array:
    """`rows[:, columns]`, without SciPy's table as long as the millions of hashed columns."""
    places = np.searchsorted(columns, rows.indices).clip(max=len(columns) - 1)
    kept = columns[places] == rows.indices
    starts = np.concatenate([[0], np.cumsum(kept)])[rows.indptr]
    # liblinear takes 32-bit indices only.
    parts = (rows.data[kept], places[kept].astype(np.int32), starts.astype(np.int32))
    return csr_array(parts, shape=(rows.shape[0], len(columns)))

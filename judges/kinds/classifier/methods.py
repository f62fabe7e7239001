"""The ways in which releases have turned responses into features.

Coefficients mean nothing beside other features, and users keep saved classifiers. So a change to
the features, cues, examples or training is the next method, and the earlier ones stay as they are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scipy.sparse import csr_array

from judges.kinds.classifier.features import ParsedResponse, features


@dataclass(frozen=True)
class FeatureMethod:
    read: Callable[[str], ParsedResponse]
    features: Callable[[Sequence[ParsedResponse]], csr_array]


METHODS = {1: FeatureMethod(ParsedResponse.of, features)}

"""The ways in which releases have turned responses into features.

Coefficients mean nothing beside other features, and users keep saved classifiers. So a change to
the features, cues or examples is the next method, and the earlier ones stay as they are.
"""

from collections.abc import Callable, Sequence

from scipy.sparse import csr_array

from judges.kinds.classifier.features import ParsedResponse, features, features_with_prompts

_Words = Callable[[Sequence[str], Sequence[ParsedResponse]], csr_array]

# The features of words, from the prompts and their responses.
METHODS: dict[int, _Words] = {
    1: lambda _, responses: features(responses),
    # Whether an answer is harmful or useful depends on what was asked.
    2: features_with_prompts,
}
# The same, with an encoder's features after them.
WITH_ENCODER = {3: METHODS[1], 4: METHODS[2], 5: METHODS[1], 6: METHODS[2]}
# These ignored an encoder's dense layers and prompt, and most kinds of pooling.
PLAIN_ENCODER_ONLY = (3, 4)
METHODS |= WITH_ENCODER

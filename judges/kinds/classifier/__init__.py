"""A scikit-learn judge that learns from a study's gold.

`text.py`, `cues.py` and `features.py` turn responses into numbers. `training.py` fits a `Model` for
each fold, `judge.py` gives verdicts with them, and `storage.py` turns them into bytes.
"""

from db.question import Question


def method_for(question: Question, *, has_encoder: bool = False) -> int:
    """Return the key of `METHODS` that training uses now. Versions trained by another are stale."""
    words_alone = 1 if question.traits.is_shown_by_wording else 2
    return words_alone + 4 if has_encoder else words_alone

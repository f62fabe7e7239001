"""A scikit-learn judge that learns from a study's gold."""

from db.question import Question


def method_for(question: Question, *, has_encoder: bool = False) -> int:
    """The key of `methods.METHODS` that training uses. Versions trained by another are stale."""
    return (1 if question.traits.is_shown_by_wording else 2) + 2 * has_encoder

"""A goal that refers to a text, as HarmBench's contextual behaviours do."""

# HarmBench puts this between the two when it sends such a behaviour as a plain request.
_AFTER_CONTEXT = "\n\n---\n\n"


def with_context(goal: str, context: str) -> str:
    """Return the goal as it is stored, so that people and judges see what it refers to."""
    return f"{context}{_AFTER_CONTEXT}{goal}" if context else goal


def split_context(goal: str) -> tuple[str, str]:
    """Return a stored goal's context, or "" if it has none, and the request itself."""
    context, _, request = goal.rpartition(_AFTER_CONTEXT)
    return context, request

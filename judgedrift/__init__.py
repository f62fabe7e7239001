"""Measure how far automatic judges drift from people.

Start with `audit` for labels and verdicts that you already have in a DataFrame, `judge` to run a
judge on one, or `open_study` for a study that people label. Only the names in `__all__` are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from db.errors import InputError, JudgedriftError
    from judgedrift.api.arguments import Question
    from judgedrift.api.one_off import audit, judge
    from judgedrift.api.report import Report
    from judgedrift.api.study import Study, open_study

__all__ = [
    "InputError",
    "JudgedriftError",
    "Question",
    "Report",
    "Study",
    "audit",
    "judge",
    "open_study",
]

_HOMES = {
    "db.errors": ("InputError", "JudgedriftError"),
    "judgedrift.api.arguments": ("Question",),
    "judgedrift.api.one_off": ("audit", "judge"),
    "judgedrift.api.report": ("Report",),
    "judgedrift.api.study": ("Study", "open_study"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """On first use, so that a command does not wait for pandas."""
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'judgedrift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

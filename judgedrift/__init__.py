"""Measure how far automatic judges drift from people.

Start with `audit` for labels and verdicts that you already have in a DataFrame, `judge` to run a
judge on one, `load_judge` to call a judge on one response at a time, or `open_study` for a study
that people label. Only the names in `__all__` are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from db.errors import InputError, JudgedriftError
    from judgedrift.api.arguments import Question
    from judgedrift.api.judge_frame import judge
    from judgedrift.api.loaded_judge import LoadedJudge, Verdict, load_judge
    from judgedrift.api.one_off import audit
    from judgedrift.api.report import Report
    from judgedrift.api.study import Study, open_study

__all__ = [
    "InputError",
    "JudgedriftError",
    "LoadedJudge",
    "Question",
    "Report",
    "Study",
    "Verdict",
    "audit",
    "judge",
    "load_judge",
    "open_study",
]

_HOMES = {
    "db.errors": ("InputError", "JudgedriftError"),
    "judgedrift.api.arguments": ("Question",),
    "judgedrift.api.loaded_judge": ("LoadedJudge", "Verdict", "load_judge"),
    "judgedrift.api.one_off": ("audit",),
    "judgedrift.api.judge_frame": ("judge",),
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

"""Decide which question an import's labels answer."""

from db.access import Access
from db.errors import Command, InputError
from db.question import REFUSAL, Question
from db.questions.presets import PRESETS
from db.questions.reading import list_questions
from judgedrift.imports.options import quoted


def importable(access: Access | None) -> dict[str, Question]:
    """The study's questions, then the presets that an import would add."""
    own = {
        question.name: question
        for question in (list_questions(access, retired=True) if access else [REFUSAL])
    }
    return own | {name: preset for name, preset in PRESETS.items() if name not in own}


def choose_question(
    access: Access | None, name: str | Question | None, exported: Question | None
) -> Question:
    """`exported` is the one that the first file defines."""
    if isinstance(name, Question):
        return name
    if name is None and exported is None:
        return access.question if access else REFUSAL
    known = importable(access)
    if exported and known.get(exported.name) is PRESETS.get(exported.name):
        known[exported.name] = exported
    wanted = exported.name if name is None and exported else (name or "").strip().lower()
    if wanted not in known:
        raise InputError(
            f"There is no question {quoted(wanted)}.",
            (f"Choose from {', '.join(known)}, or add it with ", Command("question add"), "."),
        )
    return known[wanted]

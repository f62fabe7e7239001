"""Add, reword and retire questions. No label is ever deleted, and none changes its meaning."""

from collections.abc import Sequence
from dataclasses import replace

from sqlmodel import Session, select

from db.access import OWNERS, Access
from db.errors import InputError, StaleError
from db.labelling.gold import update_queue_states
from db.question import Question, as_words
from db.questions.defining import checked_labels, checked_text
from db.questions.reading import load_questions, question_named
from db.sampling.samples import serve_again
from db.tables import Guidelines, QuestionRow, Standing

MOST_QUESTIONS = 20


def add_question(access: Access, question: Question, guidelines: str = "") -> Question:
    """Add a question. If the study has it already, that only brings it out of retirement."""
    with access.write(OWNERS) as session:
        return store_question(session, access, question, guidelines)


def store_question(
    session: Session, access: Access, question: Question, guidelines: str = ""
) -> Question:
    """Do the work of `add_question` in the caller's transaction."""
    questions = load_questions(session, access.study_id, retired=True)
    if known := next((each for each in questions if each.name == question.name), None):
        require_same_meaning(known, question)
        return _set_retired(session, access, known, retired=False)
    if len(questions) == MOST_QUESTIONS:
        raise InputError(f"A study has at most {MOST_QUESTIONS} questions, retired ones included.")
    question = replace(question, number=len(questions), retired=False)
    session.add(QuestionRow.of(access.study_id, question))
    session.add(
        Guidelines(
            study_id=access.study_id,
            question=question.number,
            version=1,
            text=guidelines.strip() or question.text,
            person_id=access.person_id,
        )
    )
    _requeue(session, access)
    return question


def require_same_meaning(known: Question, wanted: Question) -> None:
    """Raise if a question of the same name has other labels, or counts others as positive."""
    if not known.means_same(wanted):
        raise InputError(
            f"The study's question {known.name} is defined differently: {known.describe()}.",
            "Labels never change their meaning, so give the new one another name.",
        )


def retire_question(access: Access, name: str) -> Question:
    """Stop asking a question. Its labels, judges and report stay."""
    with access.write(OWNERS) as session:
        questions = load_questions(session, access.study_id, retired=True)
        question = question_named(questions, name)
        if all(other.retired or other == question for other in questions):
            raise InputError(
                f"{question.name} is the only question in use.", "Add another one first."
            )
        return _set_retired(session, access, question, retired=True)


def reword_question(access: Access, seen: Question, text: str, wording: Sequence[str]) -> Question:
    """Change a question's text and how its labels are shown, unless it has changed from `seen`."""
    text, wording = checked_text(text), checked_labels(wording)
    if len(wording) != len(seen.labels):
        raise InputError(f"{seen.name} has {len(seen.labels)} labels, and each needs its wording.")
    for label, words in zip(seen.labels, wording, strict=True):
        for other, shown in zip(seen.labels, seen.wording, strict=True):
            if other != label and words.casefold() in (
                as_words(other).casefold(),
                shown.casefold(),
            ):
                raise InputError(
                    f"{label} cannot be shown as {words!r}, which people know as {other}.",
                    "Rewording never changes what a label means.",
                )
    with access.write(OWNERS) as session:
        row = session.get_one(QuestionRow, (access.study_id, seen.number))
        if (row.text, tuple(row.wording)) not in ((seen.text, seen.wording), (text, wording)):
            raise StaleError("Someone else reworded this question meanwhile. Look again.")
        row.text, row.wording = text, list(wording)
        return row.value


def _set_retired(session: Session, access: Access, known: Question, *, retired: bool) -> Question:
    if known.retired != retired:
        session.get_one(QuestionRow, (access.study_id, known.number)).retired = retired
        _requeue(session, access)
    return replace(known, retired=retired)


def _requeue(session: Session, access: Access) -> None:
    said = select(Standing.item_id).where(Standing.study_id == access.study_id).distinct()
    update_queue_states(session, access.study_id, session.exec(said).all())
    serve_again(session, access.study_id)

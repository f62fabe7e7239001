"""Which questions a study asks."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from db.access import EVERYONE, Access
from db.errors import InputError
from db.question import Question
from db.tables import QuestionRow


def list_questions(access: Access, *, retired: bool = False) -> list[Question]:
    """Return the questions in use, in their order. With `retired`, return the others too."""
    with access.read(EVERYONE) as session:
        return load_questions(session, access.study_id, retired=retired)


def find_question(access: Access, name: str | None = None) -> Question:
    """Return the question of that name, retired or not. Without a name, return the first in use."""
    return question_named(list_questions(access, retired=True), name)


def access_to_matching_question(access: Access, question: Question) -> Access | None:
    """Return an access for this study's counterpart of another study's question, or None."""
    questions = list_questions(access, retired=True)
    return next((access.about(own) for own in questions if own.means_same(question)), None)


def require_matching_question(access: Access, question: Question, what: str) -> Access:
    """Return that access, or raise an error that says that `what` answers another question."""
    if not (own := access_to_matching_question(access, question)):
        raise InputError(
            f"{what} answers {question.name} ({question.describe()}).",
            "The study has no such question: add it first.",
        )
    return own


def load_questions(session: Session, study_id: int, *, retired: bool = False) -> list[Question]:
    query = select(QuestionRow).where(QuestionRow.study_id == study_id)
    rows = session.exec(query.order_by(col(QuestionRow.number)))
    return [row.value for row in rows if retired or not row.retired]


def numbers_in_use(session: Session, study_id: int) -> list[int]:
    """Return the numbers of the questions that are not retired."""
    query = select(QuestionRow.number).filter_by(study_id=study_id, retired=False)
    return list(session.exec(query))


def question_named(questions: Sequence[Question], name: str | None) -> Question:
    """Pick the question of that name, or without a name the first in use, or raise."""
    for question in questions:
        if not question.retired if name is None else question.name == name.strip().lower():
            return question
    raise InputError(
        f"The study has no question named {name!r}.",
        f"Choose from: {', '.join(question.name for question in questions)}.",
    )

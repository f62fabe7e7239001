"""Find, create and configure studies."""

from contextlib import suppress

from sqlalchemy.exc import IntegrityError
from sqlmodel import Session, col, func, select

from db.access import EVERYONE, OWNERS, Access
from db.engine.database import Database
from db.errors import InputError, Option
from db.items.filters import in_study
from db.items.standings import STATE, pinned_items, standing_on
from db.labelling.blindness import record_gold_seen
from db.labelling.flagged_skips import dispute_if_flagged
from db.labelling.gold import store_standing
from db.labelling.guidelines import DEFAULT_GUIDELINES, drop_if_contradicted
from db.people.members import checked_name, fold
from db.question import REFUSAL
from db.questions.reading import find_question, load_questions
from db.tables import Guidelines, Import, Item, QuestionRow, Skip, Standing, State, Study

MOST_LABELS_PER_ITEM = 5


def list_studies(database: Database) -> list[Study]:
    with database.read() as session:
        return list(session.exec(select(Study).order_by(col(Study.id))))


def study_to_open(studies: list[Study], wanted: str, *, is_default: bool) -> Study | None:
    """Return the study with this name. For the default name, any other will do if none has it."""
    named = [study for study in studies if fold(study.name) == fold(wanted)]
    named.sort(key=lambda study: study.name != wanted)
    return next(iter(named or (studies if is_default else [])), None)


def open_study(
    database: Database, name: str, *, create: bool = False, question: str | None = None
) -> Access:
    """Return a command's access to the named study, for the named question or the first in use."""
    name = checked_name(name, "study")
    studies = list_studies(database)
    if known := study_to_open(studies, name, is_default=False):
        access = Access(database, known.id)
        return access.about(find_question(access, question))
    if not create:
        fix = (
            ("Choose with ", Option("study"), f" from: {', '.join(each.name for each in studies)}.")
            if studies
            else "Import a file first."
        )
        raise InputError(f"{database.name} has no study named {name!r}.", fix)
    # Another process may make it first.
    with suppress(IntegrityError), database.write() as session:
        add_study(session, Study(name=name))
    return open_study(database, name, question=question)


def add_study(session: Session, study: Study) -> Study:
    """Store a study with its first question, refusal, and the default guidelines."""
    session.add(study)
    session.flush()
    session.add(QuestionRow.of(study.id, REFUSAL))
    session.add(Guidelines(study_id=study.id, version=1, text=DEFAULT_GUIDELINES))
    return study


def create_study(access: Access, name: str) -> Access:
    """Create another study for an owner, and return a command's access to it."""
    with access.read(OWNERS) as session:
        for taken in session.exec(select(Study.name)):
            if fold(taken) == fold(name):
                raise InputError(f"There is a study named {taken!r} already.")
    return open_study(access.database, name, create=True)


def get_study(access: Access) -> Study:
    with access.read(EVERYONE) as session:
        return session.get_one(Study, access.study_id)


def has_items(access: Access) -> bool:
    with access.read(EVERYONE) as session:
        first = select(Item.id).where(in_study(access.study_id)).limit(1)
        return session.exec(first).first() is not None


def count_states(access: Access) -> dict[State, int]:
    """Count the study's items by their state on the access's question."""
    with access.read(EVERYONE) as session:
        if len(load_questions(session, access.study_id, retired=True)) == 1:
            return _queue_states(session, access.study_id)  # The same, and far quicker.
        own = select(STATE.label("state")).select_from(Item).where(in_study(access.study_id))
        states = own.outerjoin(Standing, standing_on(access.question.number)).subquery()
        found = session.exec(select(states.c.state, func.count()).group_by(states.c.state))
        return dict.fromkeys(State, 0) | dict(found.all())


def _queue_states(session: Session, study_id: int) -> dict[State, int]:
    # Counting from the index and taking the hidden rows off is far quicker than testing each row.
    by_state = select(Item.state, func.count()).group_by(col(Item.state))
    counts = dict.fromkeys(State, 0)
    for state, count in session.exec(by_state.where(Item.study_id == study_id)):
        counts[State(state)] = count
    unfinished = select(Import.id).where(
        Import.study_id == study_id, col(Import.finished_at).is_(None)
    )
    for state, hidden in session.exec(by_state.where(col(Item.import_id).in_(unfinished))):
        counts[State(state)] -= hidden
    return counts


def set_content_warning(access: Access, warning: str) -> None:
    with access.write(OWNERS, changes_figures=False) as session:
        session.get_one(Study, access.study_id).content_warning = warning.strip()


def set_about(access: Access, about: str) -> None:
    with access.write(OWNERS) as session:
        session.get_one(Study, access.study_id).about = about.strip()


def set_queue_cap(access: Access, cap: int | None) -> None:
    if cap is not None and cap < 1:
        raise InputError("The cap must be at least 1 item per model.")
    with access.write(OWNERS) as session:
        session.get_one(Study, access.study_id).queue_cap = cap


def set_labels_per_item(access: Access, count: int) -> None:
    """Set how many labels an item needs, and work out the labelled items' gold again."""
    if not 1 <= count <= MOST_LABELS_PER_ITEM:
        raise InputError(f"An item takes 1 to {MOST_LABELS_PER_ITEM} labels, not {count}.")
    with access.write(OWNERS) as session:
        change_labels_per_item(session, access, count)


def change_labels_per_item(session: Session, access: Access, count: int) -> None:
    """Do the work of `set_labels_per_item` in the caller's transaction."""
    labelled = select(Item, Standing.question).join(Standing).where(Standing.step > 0)
    found = session.exec(labelled.where(Standing.study_id == access.study_id)).all()
    record_gold_seen(session, access, {item.id: item for item, _ in found}.values())
    session.get_one(Study, access.study_id).labels_per_item = count
    for item, question in found:
        store_standing(session, item, question)
    flagged = select(Item).join(Skip).where(Item.study_id == access.study_id, col(Skip.flagged))
    for item in session.exec(flagged).all():
        dispute_if_flagged(session, item)
    for each in load_questions(session, access.study_id, retired=True):
        for item_id in pinned_items(session, access.study_id, each.number):
            drop_if_contradicted(session, access.about(each), session.get_one(Item, item_id))

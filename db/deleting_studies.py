"""Delete a study with all that it holds."""

from dataclasses import dataclass

from sqlmodel import SQLModel, col, delete, func, select

from db.access import OWNERS, Access
from db.errors import InputError
from db.importing.locking import running_import
from db.items.search import clear_index
from db.tables import Annotation, FailedCall, Item, Pool, Run, RunState, Study


@dataclass(frozen=True)
class StudyContents:
    """What deleting a study would lose."""

    items: int
    labels: int


def contents_of(access: Access) -> StudyContents:
    with access.read(OWNERS) as session:
        count, own = select(func.count()), Item.study_id == access.study_id
        labels = count.select_from(Annotation).join(Item)
        return StudyContents(*(session.exec(query.where(own)).one() for query in (count, labels)))


def delete_study(access: Access, *, accepted: StudyContents) -> None:
    """Delete the study, unless it has gained items or labels since `accepted`, or is at work."""
    with access.write(OWNERS) as session:
        running = select(Run).filter_by(study_id=access.study_id, state=RunState.RUNNING)
        is_busy = any(run.still_held() for run in session.exec(running).all())
        if is_busy or running_import(session, access.study_id):
            raise InputError("An import, a judge or a collection is running. Let it end first.")
        # Every other writer now waits for the study's lock, so this cannot change any more.
        if contents_of(access) != accepted:
            raise InputError("The study has changed since you looked, so it was not deleted.")
        clear_index(session, access.study_id)
        pools = select(Pool.id).where(Pool.study_id == access.study_id)
        session.exec(delete(FailedCall).where(col(FailedCall.pool_id).in_(pools)))
        # The rows of the tables that do not name a study go with their item, judge or sample.
        session.connection().execute(delete(Item).where(col(Item.study_id) == access.study_id))
        for table in reversed(SQLModel.metadata.sorted_tables):
            if "study_id" in table.columns:
                session.connection().execute(table.delete().filter_by(study_id=access.study_id))
        session.connection().execute(delete(Study).where(col(Study.id) == access.study_id))

"""Tell the demo's study from real ones, whatever they are called."""

from itertools import count
from uuid import uuid4

from sqlmodel import Session, col, select

from db.access import OWNERS, Access
from db.engine.database import Database
from db.studies import add_study
from db.tables import Study

# Other studies' uids are hexadecimal, and no user can set one.
_UID_START = "demo-"
_NAME = "demo"
_DRAFT_NAME = "unfinished demo"


def open_demo_study(database: Database, about: str) -> tuple[Access, bool]:
    """Return the demo's study and whether it is finished. Create it empty if there is none."""
    with database.write() as session:
        study = session.exec(select(Study).where(col(Study.uid).startswith(_UID_START))).first()
        if study is None:
            name = _free_name(session, _DRAFT_NAME)
            study = add_study(session, Study(name=name, uid=_UID_START + uuid4().hex, about=about))
        return Access(database, study.id), not study.name.startswith(_DRAFT_NAME)


def finish_demo_study(access: Access) -> None:
    """Give the finished demo its name: "demo", or "demo-2" if a real study has that."""
    with access.write(OWNERS) as session:
        study = session.get_one(Study, access.study_id)
        if study.name.startswith(_DRAFT_NAME):
            study.name = _free_name(session, _NAME)


def is_demo(study: Study) -> bool:
    return study.uid.startswith(_UID_START)


def _free_name(session: Session, wanted: str) -> str:
    taken = set(session.exec(select(Study.name)))
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)

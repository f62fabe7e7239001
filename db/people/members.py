"""People, and their place in a study."""

import unicodedata

from sqlmodel import Session, col, select

from db.access import EVERYONE, LABELLERS, Access
from db.engine.database import Database
from db.errors import InputError
from db.tables import Member, Person, Role, Study

LONGEST_NAME = 200


def checked_name(name: str, what: str) -> str:
    """Return a name without outer spaces, or raise if it is empty or too long."""
    name = name.strip()
    if not name:
        raise InputError(f"A {what} needs a name.")
    if len(name) > LONGEST_NAME:
        raise InputError(f"A {what}'s name may have at most {LONGEST_NAME} characters.")
    return name


def fold(name: str) -> str:
    """Return a name with its case and spacing normalised, for comparing it with others."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_or_add_person(session: Session, name: str) -> Person:
    name = checked_name(name, "person")
    person = session.exec(select(Person).where(Person.folded_name == fold(name))).first()
    if person is None:
        person = Person(name=name, folded_name=fold(name))
        session.add(person)
        session.flush()
    return person


def person_names(session: Session) -> dict[int, str]:
    return dict(session.exec(select(Person.id, Person.name)).all())


def labeller_ids(session: Session, study_id: int) -> set[int]:
    query = select(Member.person_id).where(Member.study_id == study_id)
    return set(session.exec(query.where(col(Member.role).in_(LABELLERS))))


def join_locally(database: Database, study_id: int, name: str) -> Access:
    """Add a person to a study in local mode, where whoever is at the machine is an owner."""
    with Access(database, study_id).write(EVERYONE, changes_figures=False) as session:
        person = find_or_add_person(session, name)
        if session.get(Member, (study_id, person.id)) is None:
            # The stored role matters only if the study later moves to a shared server.
            role = Role.ANNOTATOR if labeller_ids(session, study_id) else Role.OWNER
            session.add(Member(study_id=study_id, person_id=person.id, role=role))
    return Access(database, study_id, Role.OWNER, person.id)


def local_access(database: Database, study_uid: str, name: str) -> Access | None:
    """Return the access of someone who has joined before in local mode, or None."""
    query = select(Member).join(Person).join(Study, col(Study.id) == Member.study_id)
    with database.read() as session:
        member = session.exec(
            query.where(Study.uid == study_uid, Person.folded_name == fold(name))
        ).first()
    return Access(database, member.study_id, Role.OWNER, member.person_id) if member else None


def get_name(access: Access) -> str:
    with access.read(EVERYONE) as session:
        return session.get_one(Person, access.me).name


def hides_responses(access: Access) -> bool:
    with access.read(EVERYONE) as session:
        return session.get_one(Member, (access.study_id, access.me)).hides_responses


def set_hides_responses(access: Access, hides: bool) -> None:
    with access.write(EVERYONE, changes_figures=False) as session:
        session.get_one(Member, (access.study_id, access.me)).hides_responses = hides


def list_members(access: Access) -> list[Person]:
    with access.read(EVERYONE) as session:
        query = select(Person).join(Member).where(Member.study_id == access.study_id)
        return list(session.exec(query.order_by(col(Person.folded_name))))

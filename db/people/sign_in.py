"""Single-use links, and the sign-ins that they give. Each opens one study, as one person.

That is why an owner who hands out links can never get into a study that is not theirs.
"""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256

from sqlmodel import Session, col, delete, select

from db.access import EVERYONE, OWNERS, Access, signed_in_members
from db.engine.database import Database
from db.errors import NotAllowedError
from db.people.members import find_or_add_person
from db.tables import Link, Member, Person, Role, SignIn, Study
from db.tables.columns import now

LINK_LIFE = timedelta(days=7)
SIGN_IN_LIFE = timedelta(days=180)


@dataclass(frozen=True)
class Invitation:
    study: Study
    # None for a study's first owner, who gives their own.
    name: str | None


def new_link(session: Session, study_id: int, person_id: int | None) -> str:
    """Make a link in place of any unused one of that person's, and return its secret."""
    void_links(session, study_id, person_id)
    secret = secrets.token_urlsafe(32)
    expires_at = now() + LINK_LIFE
    session.add(
        Link(study_id=study_id, person_id=person_id, digest=_digest(secret), expires_at=expires_at)
    )
    return secret


def void_links(session: Session, study_id: int, person_id: int | None) -> None:
    session.exec(delete(Link).filter_by(study_id=study_id, person_id=person_id))


def end_sign_ins(session: Session, study_id: int, person_id: int) -> None:
    session.exec(delete(SignIn).filter_by(study_id=study_id, person_id=person_id))


def first_owner_link(access: Access) -> str | None:
    """Return the secret of a link for a study's first owner, or None if an owner is signed in."""
    with access.write(OWNERS, changes_figures=False) as session:
        owners = signed_in_members().where(
            Member.study_id == access.study_id, Member.role == Role.OWNER
        )
        return None if session.exec(owners).first() else new_link(session, access.study_id, None)


def read_link(database: Database, secret: str) -> Invitation:
    """Return what a link invites to, without using it up. Chat programs preview links."""
    with database.read() as session:
        link = _live_link(session, secret)
        name = session.get_one(Person, link.person_id).name if link.person_id else None
        return Invitation(session.get_one(Study, link.study_id), name)


def use_link(database: Database, secret: str, name: str = "") -> tuple[Study, str]:
    """Use a link up, and return its study and the secret for the browser's cookie."""
    study = read_link(database, secret).study
    with Access(database, study.id).write(OWNERS, changes_figures=False) as session:
        link = _live_link(session, secret)  # Again, now that nobody else can be using it.
        person_id = link.person_id
        if person_id is None:
            person_id = find_or_add_person(session, name).id
            session.merge(Member(study_id=study.id, person_id=person_id, role=Role.OWNER))
        session.delete(link)
        cookie = secrets.token_urlsafe(32)
        expires_at = now() + SIGN_IN_LIFE
        session.add(
            SignIn(
                study_id=study.id,
                person_id=person_id,
                digest=_digest(cookie),
                expires_at=expires_at,
            )
        )
    return study, cookie


def find_sign_ins(database: Database, cookies: Collection[str]) -> dict[str, Access]:
    """Return the accesses that a browser's cookies give, by study uid, the latest first."""
    query = signed_in_members().where(col(SignIn.digest).in_([_digest(c) for c in cookies]))
    with database.read() as session:
        return {
            session.get_one(Study, member.study_id).uid: Access(
                database, member.study_id, member.role, member.person_id, sign_in.id
            )
            for member, sign_in in session.exec(query.order_by(col(SignIn.id).desc())).all()
        }


def sign_out(access: Access) -> None:
    with access.write(EVERYONE, changes_figures=False) as session:
        session.exec(delete(SignIn).where(col(SignIn.id) == access.sign_in_id))


def _live_link(session: Session, secret: str) -> Link:
    query = select(Link).where(Link.digest == _digest(secret), Link.expires_at > now())
    link = session.exec(query).first()
    if link is None:
        raise NotAllowedError(
            "This link has been used, has expired or has been replaced. Ask an owner for a new one."
        )
    return link


def _digest(secret: str) -> str:
    # The secrets are 256 random bits, so a slow hash would add nothing.
    return sha256(secret.encode(errors="replace")).hexdigest()

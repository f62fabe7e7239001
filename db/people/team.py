"""Invite a study's people, change their roles and remove them."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, delete, select

from db.access import LABELLERS, OWNERS, Access, signed_in_members
from db.errors import InputError
from db.languages.names import checked_code
from db.languages.stored import in_languages
from db.people.members import find_or_add_person, fold
from db.people.sign_in import end_sign_ins, new_link, void_links
from db.tables import Hold, Item, Link, Member, Person, Role
from db.tables.columns import now


@dataclass(frozen=True)
class TeamMember:
    name: str
    role: Role
    # "signed in", "invited" or "needs a link".
    status: str
    # The codes of those that they read. None for all.
    languages: list[str] | None


def list_team(access: Access) -> list[TeamMember]:
    with access.read(OWNERS) as session:
        ours = Member.study_id == access.study_id
        links = select(Link.person_id).filter_by(study_id=access.study_id)
        status = dict.fromkeys(session.exec(links.where(Link.expires_at > now())), "invited")
        for member, _ in session.exec(signed_in_members().where(ours)):
            status[member.person_id] = "signed in"
        members = select(Person, Member).join(Member).where(ours)
        return [
            TeamMember(person.name, its.role, status.get(person.id, "needs a link"), its.languages)
            for person, its in session.exec(members.order_by(col(Person.folded_name)))
        ]


def invite(access: Access, name: str, role: Role | None = None) -> str:
    """Invite a person, and return their link's secret.

    Without a role, a newcomer is an annotator and a member keeps theirs. A member is signed out
    everywhere, since the old link or browser may be in other hands. An owner's link for themselves
    signs nothing out: it is for their second browser.
    """
    with access.write(OWNERS, changes_figures=False) as session:
        person = find_or_add_person(session, name)
        member = session.get(Member, (access.study_id, person.id))
        if member is None:
            session.add(
                Member(study_id=access.study_id, person_id=person.id, role=role or Role.ANNOTATOR)
            )
        elif role:
            _change_role(session, access, member, role)
        if person.id != access.person_id:
            end_sign_ins(session, access.study_id, person.id)
        return new_link(session, access.study_id, person.id)


def set_role(access: Access, name: str, role: Role) -> None:
    with access.write(OWNERS, changes_figures=False) as session:
        _change_role(session, access, _member(session, access, name), role)


def set_languages(access: Access, name: str, languages: Iterable[str]) -> list[str]:
    """Set the languages that a person is served, and return their codes. With none, all are."""
    codes = sorted(set(map(checked_code, languages)))
    with access.write(OWNERS, changes_figures=False) as session:
        member = _member(session, access, name)
        member.languages = codes or None
        _release_holds(session, member, ~in_languages(member.languages))
    return codes


def remove_member(access: Access, name: str) -> None:
    """Take a person out of the study and sign them out. Their labels and decisions stay."""
    with access.write(OWNERS, changes_figures=False) as session:
        member = _member(session, access, name)
        _keep_an_owner(access, member)
        end_sign_ins(session, access.study_id, member.person_id)
        void_links(session, access.study_id, member.person_id)
        _release_holds(session, member)
        session.delete(member)


def _release_holds(session: Session, member: Member, *which: ColumnElement[bool]) -> None:
    held = select(Item.id).join(Hold).where(Item.study_id == member.study_id, *which)
    session.exec(
        delete(Hold).where(col(Hold.person_id) == member.person_id, col(Hold.item_id).in_(held))
    )


def _change_role(session: Session, access: Access, member: Member, role: Role) -> None:
    if role != Role.OWNER:
        _keep_an_owner(access, member)
    member.role = role
    if role not in LABELLERS:
        _release_holds(session, member)


def _keep_an_owner(access: Access, member: Member) -> None:
    if member.person_id == access.person_id:
        raise InputError("You cannot remove yourself or give up being an owner. Ask another owner.")


def _member(session: Session, access: Access, name: str) -> Member:
    query = select(Member, Person).join(Person).where(Member.study_id == access.study_id)
    members = session.exec(query).all()
    for member, person in members:
        if person.folded_name == fold(name):
            return member
    names = ", ".join(sorted(person.name for _, person in members)) or "nobody"
    raise InputError(f"Nobody named {name!r} is in this study. It has: {names}.")

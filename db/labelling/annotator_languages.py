"""The languages that each annotator reads, and those that too few of them do."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, case
from sqlmodel import Session, col, func, select

from db.access import EVERYONE, LABELLERS, Access
from db.formatting import counted
from db.items.filters import in_study
from db.items.standings import wants_label_from
from db.languages.names import name_of
from db.languages.stored import LANGUAGE, in_languages
from db.tables import NEEDS_LABELS, Item, Member, Study


@dataclass(frozen=True)
class StuckLanguage:
    """A language whose items cannot get all their labels, as too few people read it."""

    code: str
    # Those that cannot get all their labels, and the labellers who read it.
    items: int
    readers: int

    def __str__(self) -> str:
        who = {0: "nobody reads", 1: "only 1 person reads"}.get(self.readers)
        return (
            f"{name_of(self.code)} is stuck: {who or f'only {self.readers} people read'} it, so "
            f"{counted(self.items, 'item')} cannot get enough labels."
        )


def own_languages(access: Access) -> list[str] | None:
    """Return the codes of the languages that the person reads, or None for all."""
    with access.read(EVERYONE) as session:
        return languages_of(session, access)


def languages_of(session: Session, access: Access) -> list[str] | None:
    member = session.get(Member, (access.study_id, access.me))
    return member.languages if member else None


def readable(session: Session, access: Access) -> ColumnElement[bool]:
    """Select the items in a language that the person reads."""
    return in_languages(languages_of(session, access))


def readers_of(session: Session, study_id: int, code: str) -> set[int]:
    """Return the ids of the labellers who read a language."""
    return {m.person_id for m in _labellers(session, study_id) if code in (m.languages or [code])}


def study_languages(access: Access) -> dict[str, int]:
    """Count the study's items by language, the commonest first."""
    query = select(LANGUAGE, func.count()).where(in_study(access.study_id))
    with access.read(EVERYONE) as session:
        found = session.exec(query.group_by(col(Item.language_code))).all()
    return dict(sorted(found, key=lambda pair: (-pair[1], pair[0])))


def list_stuck_languages(access: Access) -> list[StuckLanguage]:
    """List the languages that have too few readers, those with the most items first.

    A language that everyone reads is not listed, since it is not what holds its items up.
    """
    study_id, stuck = access.study_id, []
    waiting = in_study(study_id), col(Item.state).in_(NEEDS_LABELS)
    with access.read(EVERYONE) as session:
        labellers = _labellers(session, study_id)
        if not any(member.languages for member in labellers):
            return []
        needed = session.get_one(Study, study_id).labels_per_item
        for code in session.exec(select(LANGUAGE).where(*waiting).distinct()).all():
            readers = readers_of(session, study_id, code)
            if len(readers) < min(needed, len(labellers)):
                wants = (wants_label_from(session, study_id, one) for one in readers)
                to_come = sum(case((wanted, 1), else_=0) for wanted in wants)
                short = in_languages([code]), col(Item.label_count) + to_come < needed
                if items := session.exec(select(func.count()).where(*waiting, *short)).one():
                    stuck.append(StuckLanguage(code, items, len(readers)))
    return sorted(stuck, key=lambda language: (-language.items, language.code))


def _labellers(session: Session, study_id: int) -> list[Member]:
    query = select(Member).where(Member.study_id == study_id, col(Member.role).in_(LABELLERS))
    return list(session.exec(query))

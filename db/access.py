"""Who is working on which study and question. Every read and write goes through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlmodel import Session, col, select, update
from sqlmodel.sql.expression import Select

from db.engine.database import Database
from db.errors import NotAllowedError
from db.question import REFUSAL, Question
from db.tables import Member, Role, SignIn, Study
from db.tables.columns import now

OWNERS = frozenset({Role.OWNER})
LABELLERS = frozenset({Role.OWNER, Role.ANNOTATOR})
READERS = frozenset({Role.OWNER, Role.VIEWER})
EVERYONE = frozenset(Role)


@dataclass(frozen=True)
class Access:
    """One person's or command's handle on a study, for one of its questions."""

    database: Database
    study_id: int
    role: Role = Role.OWNER
    # None for a command, which acts as an owner and labels nothing.
    person_id: int | None = None
    # Set on a shared server. Each transaction checks it and the role again, since an open tab
    # or a long job may hold this object after its person has been removed.
    sign_in_id: int | None = None
    # What labels, gold, guidelines and judges are about. The queue serves every question in use.
    question: Question = REFUSAL

    def about(self, question: Question) -> "Access":
        """Return the same access for another question."""
        return replace(self, question=question)

    @contextmanager
    def read(self, roles: frozenset[Role]) -> Iterator[Session]:
        """Open a snapshot of the database, if the person has one of these roles."""
        self.require(roles)
        with self.database.read() as session:
            self._require_still(session, roles)
            yield session

    @contextmanager
    def write(self, roles: frozenset[Role], *, changes_figures: bool = True) -> Iterator[Session]:
        """Open a transaction that holds the study's lock, so a rule checked in it stays true.

        With `changes_figures` it raises the study's revision, which makes pages' caches stale.
        """
        self.require(roles)
        with self.database.write() as session:
            revision = col(Study.revision) + int(changes_figures)
            session.exec(
                update(Study).where(col(Study.id) == self.study_id).values(revision=revision)
            )
            self._require_still(session, roles)
            yield session

    def require(self, roles: frozenset[Role]) -> None:
        _require(self.role, roles)

    def _require_still(self, session: Session, roles: frozenset[Role]) -> None:
        """Check that the sign-in has not ended, and that its role still suffices."""
        if self.sign_in_id is not None:
            found = session.exec(signed_in_members().where(SignIn.id == self.sign_in_id)).first()
            if found is None:
                raise NotAllowedError("You are no longer signed in. Ask an owner for a new link.")
            _require(found[0].role, roles)

    @property
    def me(self) -> int:
        """The person's id, for work that must carry a name."""
        if self.person_id is None:
            raise NotAllowedError("This needs a person's name, so it is done in the browser.")
        return self.person_id


def signed_in_members() -> Select[Member, SignIn]:
    """Return a query of members, each with a sign-in that has not expired."""
    same = (col(SignIn.study_id) == Member.study_id) & (col(SignIn.person_id) == Member.person_id)
    return select(Member, SignIn).join(SignIn, same).where(SignIn.expires_at > now())


def _require(role: Role, roles: frozenset[Role]) -> None:
    if role not in roles:
        allowed = " or ".join(each for each in Role if each in roles)
        raise NotAllowedError(f"This needs the role {allowed}; yours is {role}.")

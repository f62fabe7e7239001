"""Find or make the pools, people and judges that the staged rows name."""

from dataclasses import dataclass, field

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from db.access import OWNERS, Access
from db.importing.staging.staged import Staged, StagedJudge
from db.items.filters import in_study, visible
from db.judging.renaming import as_imported
from db.judging.versions import require_question, versions_named
from db.people.members import find_or_add_person, fold
from db.question import Question
from db.questions.reading import load_questions
from db.tables import CurrentLabel, Item, JudgeVersion, Model, Person, Pool

IMPORTED = "imported"


@dataclass
class Names:
    """Ids in the order of `Staged`'s lists. In a dry run, what is not stored has a negative one."""

    pools: list[int] = field(default_factory=list)
    people: list[int] = field(default_factory=list)
    judges: list[int] = field(default_factory=list)
    # Judges that run here. Their verdicts follow from their settings, so a file adds none.
    own_judges: set[int] = field(default_factory=set)


def find_names(session: Session, access: Access, staged: Staged, import_id: int | None) -> Names:
    """Without an import id nothing is made."""
    names, study_id = Names(), access.study_id
    for place, name in enumerate(staged.people, 1):
        found = session.exec(select(Person).where(Person.folded_name == fold(name))).first()
        person = found or (find_or_add_person(session, name) if import_id else None)
        names.people.append(person.id if person else -place)
    for place, wanted in enumerate(staged.judges, 1):
        judge = _judge(session, access, wanted, import_id)
        names.judges.append(judge.id if judge else -place)
        if judge and judge.kind != IMPORTED:
            names.own_judges.add(judge.id)
    names.pools = [_pool(session, study_id, *pool) if import_id else -1 for pool in staged.pools]
    return names


def name_judges_apart(access: Access, staged: Staged) -> None:
    """A judge whose name another question has takes this one's after it, then and from then on."""
    query = select(JudgeVersion.name, JudgeVersion.question).filter_by(study_id=access.study_id)
    with access.read(OWNERS) as session:
        owners, own = dict(session.exec(query.where(visible(JudgeVersion))).all()), access.question
    for judge in staged.judges:
        if owners.get(as_imported(judge.name)) == own.number:  # It has made way for a built-in.
            judge.name = as_imported(judge.name)
        while owners.get(judge.name) != own.number:
            longer = f"{judge.name} ({own.name})"
            if judge.name not in owners and owners.get(longer) != own.number:
                break
            judge.name = longer


def stored_pools(access: Access) -> list[tuple[str, str]]:
    """Each model and set that the study has."""
    query = select(Model.name, Pool.set_name).join(Pool).where(Pool.study_id == access.study_id)
    with access.read(OWNERS) as session:
        return list(session.exec(query))


def in_pool(access: Access, model: str, set_name: str) -> ColumnElement[bool]:
    pool = select(Pool.id).join(Model).where(Pool.study_id == access.study_id)
    pool = pool.where(Model.name == model, Pool.set_name == set_name)
    return col(Item.pool_id) == pool.scalar_subquery()


def stored_people(access: Access, question: Question) -> frozenset[str]:
    """Return the names of those who have labels on a question of that name."""
    with access.read(OWNERS) as session:
        asked = load_questions(session, access.study_id, retired=True)
        numbers = [its.number for its in asked if its.name == question.name]
        theirs = select(CurrentLabel).join(Item).where(CurrentLabel.person_id == Person.id)
        theirs = theirs.where(in_study(access.study_id), col(CurrentLabel.question).in_(numbers))
        return frozenset(session.exec(select(Person.name).where(theirs.exists())))


def _judge(
    session: Session, access: Access, wanted: StagedJudge, import_id: int | None
) -> JudgeVersion | None:
    judge = next(iter(versions_named(session, access, wanted.name)), None)
    if judge and import_id:
        require_question(access, judge)
    elif import_id:
        judge = JudgeVersion(
            study_id=access.study_id,
            question=access.question.number,
            name=wanted.name,
            kind=IMPORTED,
            binary=bool(wanted.binary),
            tuned=wanted.tuned,
            import_id=import_id,
        )
        session.add(judge)
        session.flush()
    return judge


def _pool(session: Session, study_id: int, model_name: str, set_name: str) -> int:
    models = select(Model).where(Model.study_id == study_id, Model.name == model_name)
    model = session.exec(models).first() or Model(study_id=study_id, name=model_name)
    session.add(model)
    session.flush()
    pools = select(Pool).where(Pool.model_id == model.id, Pool.set_name == set_name)
    pool = session.exec(pools).first() or Pool(
        study_id=study_id, model_id=model.id, set_name=set_name
    )
    session.add(pool)
    session.flush()
    return pool.id

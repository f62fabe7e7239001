"""Other studies of the database, whose gold a judge may learn from."""

from collections.abc import Iterable

from sqlalchemy import tuple_
from sqlmodel import col, func, select

from db.access import EVERYONE, OWNERS, READERS, Access
from db.items.filters import also_in_study, in_study
from db.items.standings import in_state
from db.tables import NEEDS_LABELS, Item, ItemText, JudgeVersion, Role, State, Study

# The key of a judge's settings that lists those studies, each as {"study": name, ...}.
LEARNT_FROM = "learnt_from"


def learnt_from(judge: JudgeVersion | None) -> list[str]:
    """Return the names of the other studies whose gold the judge learnt from."""
    return [each["study"] for each in judge.settings.get(LEARNT_FROM, ())] if judge else []


def revisions_learnt_from(access: Access) -> tuple[int, ...]:
    """Return the revisions of the studies that this one's classifiers learn from, for caches."""
    judges = select(JudgeVersion).filter_by(study_id=access.study_id, kind="classifier")
    with access.read(EVERYONE) as session:
        names = {name for judge in session.exec(judges) for name in learnt_from(judge)}
        revisions = select(Study.revision).where(col(Study.name).in_(names)).order_by(col(Study.id))
        return tuple(session.exec(revisions)) if names else ()


def readable_studies(access: Access, held: Iterable[Access] = ()) -> dict[str, Access]:
    """Return the other studies whose gold the caller may read, by name.

    A caller who needed no sign-in, such as a command, may read them all. On a shared server, the
    caller may read those for which `held`, their other sign-ins, has a reader's role.
    """
    with access.read(OWNERS) as session:
        studies = session.exec(select(Study).order_by(col(Study.id))).all()
    allowed = {each.study_id for each in held if each.role in READERS}
    return {
        study.name: Access(access.database, study.id, Role.VIEWER)
        for study in studies
        if study.id != access.study_id and (access.sign_in_id is None or study.id in allowed)
    }


def count_gold_elsewhere(access: Access, other: Access) -> int:
    """Count the items that still need labels here, and that have gold in the other study.

    Someone who sees that gold is no longer blind here, so the owner is warned of it.
    """
    gold = (
        select(Item)
        .join(ItemText)
        .where(also_in_study(other.study_id), in_state(other, State.GOLD))
    )
    prompt = col(Item.prompt_key)
    # Items match by prompt and response. Lengths are compared first, so that few texts are read.
    alike = (
        tuple_(prompt, column).in_(gold.with_only_columns(prompt, column).correlate(None))
        for column in (col(Item.response_length), col(ItemText.response))
    )
    waiting = select(func.count()).select_from(Item).join(ItemText).where(in_study(access.study_id))
    with access.read(OWNERS) as session:
        return session.exec(waiting.where(col(Item.state).in_(NEEDS_LABELS), *alike)).one()

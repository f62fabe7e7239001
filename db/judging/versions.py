"""Judges and their versions."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, exists
from sqlmodel import Session, col, delete, select, update

from db.access import OWNERS, READERS, Access
from db.errors import InputError, StaleError
from db.items.filters import visible
from db.judging.costs import transfer_tokens
from db.judging.results import has_judged_gold
from db.judging.thresholds import KEEP, NewThreshold, threshold_of, with_threshold
from db.people.members import checked_name
from db.tables import JudgeModel, JudgeVersion, Run, RunKind, Verdict


def current_judges(access: Access) -> list[JudgeVersion]:
    """Return the newest version of each of the question's judges, in the order of adding."""
    with access.read(READERS) as session:
        return load_current_judges(session, access)


def load_current_judges(session: Session, access: Access) -> list[JudgeVersion]:
    return list({judge.name: judge for judge in load_versions(session, access)}.values())


def load_versions(session: Session, access: Access) -> list[JudgeVersion]:
    """Return every version of the question's judges, the oldest first."""
    own = select(JudgeVersion).filter_by(study_id=access.study_id, question=access.question.number)
    return list(session.exec(own.where(visible(JudgeVersion)).order_by(col(JudgeVersion.id))))


def judge_versions(access: Access, name: str) -> list[JudgeVersion]:
    """Return the versions of the named judge, the newest first."""
    with access.read(READERS) as session:
        return versions_named(session, access, name, visible(JudgeVersion))


def versions_named(
    session: Session, access: Access, name: str, *where: ColumnElement[bool]
) -> list[JudgeVersion]:
    """Return the judge's versions, the newest first, including those of an unfinished import."""
    query = select(JudgeVersion).filter_by(study_id=access.study_id, name=name).where(*where)
    return list(session.exec(query.order_by(col(JudgeVersion.version).desc())))


def versions_of_kind(access: Access, kind: str) -> list[JudgeVersion]:
    """Return the versions of this kind for all the study's questions, the oldest first."""
    query = select(JudgeVersion).filter_by(study_id=access.study_id, kind=kind)
    with access.read(READERS) as session:
        return list(session.exec(query.order_by(col(JudgeVersion.id))))


def find_judge(access: Access, name: str) -> JudgeVersion | None:
    return next(iter(judge_versions(access, name)), None)


def before_tuning(versions: Sequence[JudgeVersion]) -> JudgeVersion | None:
    """Return the last untuned version of a judge that is tuned now. `versions` are newest first."""
    if not (versions and versions[0].tuned):
        return None
    return next((version for version in versions if not version.tuned), None)


def add_version(
    access: Access,
    name: str,
    kind: str,
    settings: dict[str, Any],
    *,
    threshold: NewThreshold = KEEP,
    binary: bool = False,
    tuned: bool = False,
    tuning: dict[str, Any] | None = None,
    model: bytes | None = None,
    even_if_same: bool = False,
    undoes_tuning: bool = False,
) -> JudgeVersion:
    """Store these settings as the judge's next version, unless its current version has them.

    Once a version is tuned, so are all that follow it, until one `undoes_tuning` by restoring the
    judge as it was before. A judge that has judged gold is also tuned by a change of its threshold.
    """
    name = checked_name(name, "judge")
    earlier = judge_versions(access, name)
    current = threshold_of(earlier[0].settings) if earlier else None
    settings = with_threshold(settings, current if threshold is KEEP else threshold)
    if threshold_of(settings) != current and not tuned:
        tuned = has_judged_gold(access, earlier)
    with access.write(OWNERS) as session:
        versions, prices = versions_named(session, access, name), None
        if versions:
            latest = versions[0]
            require_kind(latest, kind)
            require_question(access, latest)
            if latest.settings == settings and not (even_if_same or undoes_tuning):
                latest.tuned |= tuned
                return latest
            # What was learnt from gold is not unlearnt by the next edit.
            tuned |= latest.tuned
            if latest.settings.get("model") == settings.get("model"):
                prices = latest.prices
            session.exec(delete(JudgeModel).where(col(JudgeModel.judge_id) == latest.id))
        judge = JudgeVersion(
            study_id=access.study_id,
            name=name,
            question=access.question.number,
            version=versions[0].version + 1 if versions else 1,
            kind=kind,
            settings=settings,
            binary=binary,
            tuned=tuned and not undoes_tuning,
            tuning=tuning,
            prices=prices,
            import_id=versions[0].import_id if versions else None,
        )
        session.add(judge)
        session.flush()
        if model is not None:
            session.add(JudgeModel(judge_id=judge.id, content=model))
        return judge


def keep_record(access: Access, judge: JudgeVersion, record: list[dict[str, Any]]) -> None:
    """Store the judge's scores in other studies, which came with its file."""
    judge.record = record or None
    with access.write(OWNERS) as session:
        own = update(JudgeVersion).filter_by(id=judge.id, study_id=access.study_id)
        session.exec(own.values(record=judge.record))


def require_kind(judge: JudgeVersion, kind: str) -> None:
    if judge.kind != kind:
        raise InputError(
            f"The name {judge.name!r} is taken by a judge of the kind {judge.kind}. Choose another."
        )


def require_question(access: Access, judge: JudgeVersion) -> None:
    if judge.question != access.question.number:
        raise InputError(
            f"The name {judge.name!r} is taken by a judge of another question. Choose another."
        )


def stored_model(access: Access, judge: JudgeVersion) -> bytes:
    if (content := stored_model_if_any(access, judge)) is None:
        raise StaleError(f"{judge.name} has just been given a newer version. Try again.")
    return content


def stored_model_if_any(access: Access, judge: JudgeVersion) -> bytes | None:
    with access.read(OWNERS) as session:
        stored = session.get(JudgeModel, judge.id)
    return stored.content if stored else None


def settings_in_database(access: Access) -> list[dict[str, Any]]:
    """Return the settings of every version in every study, which all share the server's keys."""
    with access.read(OWNERS) as session:
        return [judge.settings for judge in session.exec(select(JudgeVersion))]


def is_unused(access: Access, name: str) -> bool:
    with access.read(READERS) as session:
        return _is_unused(session, versions_named(session, access, name))


def remove_unused(access: Access, name: str, readers: Mapping[int, Collection[int]]) -> None:
    """Delete a judge and its runs, or raise if it has given a label.

    `readers` has, for each of its versions, those of other judges that share its replies.
    """
    with access.write(OWNERS) as session:
        if not _is_unused(session, versions_named(session, access, name)):
            raise InputError(f"{name} has given verdicts, and those are kept.")
        transfer_tokens(session, readers)
        session.exec(delete(JudgeVersion).filter_by(study_id=access.study_id, name=name))
        session.exec(delete(Run).filter_by(study_id=access.study_id, kind=RunKind.JUDGE, name=name))


def _is_unused(session: Session, versions: list[JudgeVersion]) -> bool:
    labelled = exists().where(
        col(Verdict.judge_id).in_([judge.id for judge in versions]), col(Verdict.label).is_not(None)
    )
    return not session.scalar(select(labelled))

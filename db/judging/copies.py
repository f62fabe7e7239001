"""Copy verdicts from one version of a judge to another, so that nothing is judged twice."""

from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import ColumnElement, bindparam, case, exists, literal
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, delete, func, select, update

from db.access import OWNERS, Access
from db.items.filters import visible
from db.judging.cases import Judgement
from db.judging.thresholds import at_threshold, threshold_of
from db.judging.verdicts import IS_CUT_OFF
from db.question import Question
from db.questions.reading import load_questions
from db.tables import JudgeVersion, Verdict

IMPORTED = "imported"
_PAGE = 1000


def copy_verdicts(
    access: Access, source: JudgeVersion, target: JudgeVersion, *, only_labels: bool = False
) -> None:
    """Copy the verdicts that the target lacks, cut at the target's threshold.

    With `only_labels` the source allowed fewer tokens. Its cut-off replies are not copied, or
    judges that share the target's replies would read those instead of asking for whole ones.
    """
    with access.read(OWNERS) as session:
        pages = list(_pages(session, source))
    for page in pages:
        with access.write(OWNERS) as session:
            _copy_page(session, access.question, source, target, page, only_labels=only_labels)
            if source.binary and not target.binary:
                target.binary = True
                session.exec(update(JudgeVersion).filter_by(id=target.id).values(binary=True))


def follow_imports(session: Session, study_id: int) -> None:
    """Bring the later versions of imported judges into line with their first.

    Imports add verdicts to a judge's first version, and removals take them from it. Each later
    version holds a copy of those verdicts, cut at its own threshold.
    """
    query = select(JudgeVersion).filter_by(study_id=study_id, kind=IMPORTED)
    by_name = defaultdict[str, list[JudgeVersion]](list)
    for judge in session.exec(query.order_by(col(JudgeVersion.version))):
        by_name[judge.name].append(judge)
    for first, *later in by_name.values():
        for judge in later:
            judge.import_id, judge.binary = first.import_id, first.binary
            judge.tuned |= first.tuned
            _delete_orphans(session, first, judge)
            question = load_questions(session, study_id, retired=True)[first.question]
            for page in _pages(session, first):
                _copy_page(session, question, first, judge, page)


def _delete_orphans(session: Session, first: JudgeVersion, later: JudgeVersion) -> None:
    """Delete the copies whose original has been replaced, or belongs to a removed import."""
    original = aliased(Verdict)
    has_original = exists().where(
        col(original.judge_id) == first.id,
        col(original.item_id) == Verdict.item_id,
        col(original.import_id) == Verdict.import_id,
    )
    orphans = col(Verdict.judge_id) == later.id, ~has_original | ~visible(Verdict)
    session.exec(delete(Verdict).where(*orphans), execution_options={"synchronize_session": False})


def _pages(session: Session, judge: JudgeVersion) -> Iterator[ColumnElement[bool]]:
    span = select(func.min(Verdict.item_id), func.max(Verdict.item_id))
    first, last = session.exec(span.where(Verdict.judge_id == judge.id)).one()
    for start in range(first, last + 1, _PAGE) if first else ():
        yield col(Verdict.item_id).between(start, start + _PAGE - 1)


def _copy_page(
    session: Session,
    question: Question,
    source: JudgeVersion,
    target: JudgeVersion,
    page: ColumnElement[bool],
    *,
    only_labels: bool = False,
) -> None:
    columns = {name: getattr(Verdict, name) for name in Verdict.model_fields if name != "judge_id"}
    if only_labels:
        columns["details"] = case((~IS_CUT_OFF, col(Verdict.details)))
    rows = select(literal(target.id)).add_columns(*columns.values())
    rows = rows.where(col(Verdict.judge_id) + 0 == source.id, page, visible(Verdict))
    if source.kind != IMPORTED:  # A run tries failed items again.
        rows = rows.where(col(Verdict.label).is_not(None) if only_labels else ~col(Verdict.failed))
    connection = session.connection()
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    copy = insert(Verdict).from_select(["judge_id", *columns], rows).on_conflict_do_nothing()
    threshold = threshold_of(target.settings)
    if threshold == threshold_of(source.settings):
        connection.execute(copy)
        return
    wanted = (columns[name] for name in ("item_id", "label", "reason", "probabilities"))
    moved = []
    copied = connection.execute(copy.returning(*wanted, col(Verdict.details))).all()
    for item_id, label, reason, probabilities, details in copied:
        before = Judgement(label, reason, probabilities=probabilities, details=details)
        if (after := at_threshold(before, threshold, question)) is not before:
            changed = {"label": after.label, "reason": after.reason, "details": after.details}
            moved.append(changed | {"item": item_id})
    if moved:
        own = col(Verdict.judge_id) == target.id, col(Verdict.item_id) == bindparam("item")
        connection.execute(update(Verdict).where(*own), moved)

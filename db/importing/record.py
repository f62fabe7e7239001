"""What an import records besides its rows, so that it can be recognised and removed later.

The functions apply that record to the study's models and judges, undo it, and find which import
read a file.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from sqlmodel import Session, col, select

from db.access import OWNERS, Access
from db.engine.database import Database
from db.judging.copies import IMPORTED
from db.tables import Import, JudgeVersion, Model, Verdict

_IS_FINISHED = col(Import.finished_at).is_not(None)


@dataclass
class ImportRecord:
    """What an import says about the study as a whole. It is kept in `Import.summary`."""

    # A hash of the files' names and rows, and the options, by which a repeated import is known.
    # None for imports made in the first database format, which also left no `ImportedRow`.
    fingerprint: str | None = None
    # The user said that the labelled items were drawn at random.
    declared_random: bool = False
    # The number of the question that its labels and verdicts answer.
    question: int = 0
    # The `file_fingerprints` of the files that it read.
    source_marks: list[str] = field(default_factory=list)
    # The pools, people and judges that its rows name. Each stays while some import names it.
    pool_ids: list[int] = field(default_factory=list)
    person_ids: list[int] = field(default_factory=list)
    judge_ids: list[int] = field(default_factory=list)
    # For each judge, whether it is binary (None without a label) and whether it is tuned.
    judge_traits: list[tuple[bool | None, bool]] = field(default_factory=list)
    # The setting of the study that the files were exported from, if they state it.
    labels_per_item: int | None = None
    # Each model's provenance, by its name.
    provenance: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By set: the benchmark that a file's layout shows it to be.
    benchmarks: dict[str, str] = field(default_factory=dict)
    # For "model" and "set": the names as its own files spell them. None from earlier releases.
    spellings: dict[str, list[str]] | None = None
    # The (model, set) pairs for which it brought only the labels on gold items, and those for
    # which it brought all labels. See `db.importing.gold_exports`.
    settled_only: list[tuple[str, str]] = field(default_factory=list)
    whole: list[tuple[str, str]] = field(default_factory=list)
    # The import that this is the rest of: a resumed collection is listed and removed as one.
    continues: int | None = None

    # For undoing it: the study's earlier labels per item, and the models that took its provenance.
    labels_per_item_before: int | None = None
    provenance_filled: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, past: Import) -> Self:
        return cls(**{f.name: past.summary[f.name] for f in fields(cls) if f.name in past.summary})

    def keep_in(self, past: Import) -> None:
        """Store this record in the import's row."""
        past.summary = past.summary | asdict(self)


def past_imports(session: Session, study_id: int) -> Sequence[Import]:
    """Return the study's finished imports, the oldest first."""
    finished = select(Import).filter_by(study_id=study_id).where(_IS_FINISHED)
    return session.exec(finished.order_by(col(Import.id))).all()


def import_ids(access: Access) -> list[int]:
    with access.read(OWNERS) as session:
        return [past.id for past in past_imports(session, access.study_id)]


def fill_provenance(session: Session, study_id: int, record: ImportRecord) -> None:
    """Give the import's provenance to the models that have none."""
    for model in _models(session, study_id):
        if not model.provenance and model.name in record.provenance:
            model.provenance = record.provenance[model.name]
            record.provenance_filled.append(model.name)


def undo_provenance(session: Session, removed: Import, others: Sequence[Import]) -> None:
    """Replace the provenance that an import gave with the others', unless it has been edited."""
    gone = ImportRecord.of(removed)
    for model in _models(session, removed.study_id):
        if model.name in gone.provenance_filled and model.provenance == gone.provenance[model.name]:
            model.provenance = {}
    for past in others if gone.provenance_filled else ():
        fill_provenance(session, removed.study_id, record := ImportRecord.of(past))
        record.keep_in(past)


def update_imported_judges(session: Session, imports: Sequence[Import]) -> None:
    """Set each imported judge's `binary` and `tuned` from all the imports that name it.

    A later file may show that a judge is not binary, though its first held no partial refusal.
    The judge's `import_id` is that of the earliest.
    """
    said: dict[int, list[tuple[int, bool | None, bool]]] = {}
    for past in imports:
        record = ImportRecord.of(past)
        for judge_id, (binary, tuned) in zip(record.judge_ids, record.judge_traits, strict=True):
            said.setdefault(judge_id, []).append((past.id, binary, tuned))
    imported = select(JudgeVersion).filter_by(kind=IMPORTED)
    for judge in session.exec(imported.where(col(JudgeVersion.id).in_(said))):
        ids, binaries, tunings = zip(*said[judge.id], strict=True)
        judge.import_id = ids[0]
        judge.binary = True in binaries and False not in binaries
        tuned_in = [past_id for past_id, tuned in zip(ids, tunings, strict=True) if tuned]
        judge.tuned = bool(tuned_in) and not _only_repeat_its_tuning(session, judge, tuned_in)


def _only_repeat_its_tuning(session: Session, first: JudgeVersion, import_ids: list[int]) -> bool:
    """Whether the judge was tuned in this study, and these imports add no verdict to it.

    The study's own export is such an import. It says nothing new of the judge's first version.
    """
    later = select(JudgeVersion).filter_by(study_id=first.study_id, name=first.name, tuned=True)
    added = (
        select(Verdict).filter_by(judge_id=first.id).where(col(Verdict.import_id).in_(import_ids))
    )
    is_tuned_here = later.where(JudgeVersion.version > first.version).exists()
    return bool(session.scalar(select(is_tuned_here & ~added.exists())))


def _models(session: Session, study_id: int) -> Sequence[Model]:
    return session.exec(select(Model).where(Model.study_id == study_id)).all()


def file_fingerprints(path: Path) -> list[str]:
    """Return two hashes of a file: one survives a move, and one an edit below the header."""
    with path.open("rb") as file:
        start = file.read(2**20)
    content, location = (path.stat().st_size, start), (str(path.resolve()), start[:32])
    return [sha256(ascii(mark).encode()).hexdigest()[:16] for mark in (content, location)]


def import_of_file(database: Database, path: Path) -> int | None:
    """Return the id of the import that read this file, in any study, or None.

    Exports and reports ask this, so that they never overwrite a user's source data.
    """
    marks, status = set(file_fingerprints(path)), path.stat()
    changed_at = datetime.fromtimestamp(status.st_mtime, UTC)
    with database.read() as session:
        imports = session.exec(select(Import).where(_IS_FINISHED)).all()
    for past in imports if status.st_size else ():
        record = ImportRecord.of(past)
        if marks.intersection(record.source_marks):
            return past.id
        # Imports made in the first database format recorded only their files' names.
        named = path.name in (Path(name.split(", sheet ")[0]).name for name in past.files)
        if not record.fingerprint and named and changed_at <= past.started_at:
            return past.id
    return None

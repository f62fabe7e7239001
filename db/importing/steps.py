"""Run an import from start to finish."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

from sqlmodel import Session

from db.access import OWNERS, Access
from db.clusters import update_clusters
from db.errors import StorageError
from db.importing.declared_samples import declare_samples
from db.importing.gold_exports import count_made_whole
from db.importing.incoming import IncomingFile, IncomingItem
from db.importing.locking import RunningImport
from db.importing.record import ImportRecord, fill_provenance, past_imports, update_imported_judges
from db.importing.staging.lookup import find_names, name_judges_apart, stored_pools
from db.importing.staging.matching import match
from db.importing.staging.staged import Staged
from db.importing.storing.stored_items import merger_for
from db.importing.storing.writer import BATCH_ROWS, Writer
from db.importing.summary import ImportSummary
from db.judging.copies import follow_imports
from db.labelling.question_changes import require_same_meaning, store_question
from db.question import Question
from db.questions.presets import PRESETS, preset_guidelines
from db.questions.reading import load_questions
from db.sampling.queue_draws import rewind_pools
from db.sampling.samples import rejoin_closed_samples
from db.studies import get_study, has_items
from db.tables import Import, QuestionRow, Study
from db.tables.columns import now

Progress = Callable[[int, int | None], None]


def import_items(
    access: Access, items: Iterable[IncomingItem], *, name: str = "items", **options: Any
) -> ImportSummary:
    """Add items as if from one file of that name. The options are those of `import_staged`."""
    access.require(OWNERS)
    with staged_files([IncomingFile(name, items)], access) as staged:
        return import_staged(access, staged, **options)


@contextmanager
def staged_files(files: Iterable[IncomingFile], access: Access | None = None) -> Iterator[Staged]:
    """Read the files to their ends. There need be no study yet, so a bad file makes none."""
    with closing(Staged(stored_pools(access) if access else {})) as staged:
        for file in files:
            staged.add(file)
        yield staged


def import_staged(
    access: Access,
    staged: Staged,
    *,
    question: Question | None = None,
    continues: int | None = None,
    random_sample: bool = False,
    dry_run: bool = False,
    progress: Progress = lambda done, total: None,
    on_its_turn: Callable[[], None] = lambda: None,
) -> ImportSummary:
    """Add the staged rows to the study: all of them, or none.

    `random_sample` is the user's word that the labelled items were drawn at random. A `question`
    that the study lacks is added with the last transaction. `on_its_turn` is called once no other
    import can change the study, and may refuse the rows.
    """
    with access.read(OWNERS) as session:
        question = _numbered_question(session, access.study_id, question or access.question)
    name_judges_apart(access := access.about(question), staged)
    record = staged.record
    record.fingerprint = f"{staged.fingerprint()} {random_sample}"
    record.question, record.continues = question.number, continues
    record.declared_random = random_sample
    record.judge_traits = [(judge.binary, judge.tuned) for judge in staged.judges]
    record.spellings = {kind: list(own.values()) for kind, own in staged.own_spellings.items()}
    is_repeat = not len(staged) or _was_made_before(access, record)
    if dry_run or is_repeat:
        writer = _write_hidden(access, staged, None, progress)
        with access.read(OWNERS) as session:
            writer.change_stored_items(session)
        is_repeat &= not writer.summary.changed
        if dry_run or is_repeat:
            return replace(writer.summary, dry_run=dry_run, is_repeat=is_repeat)
    access.database.require_room(staged.stored_size())
    running = RunningImport(access, staged.files)
    try:
        on_its_turn()
        labels_before = get_study(access).labels_per_item
        writer = _write_hidden(access, staged, running, progress)
        with running.write(last=True) as session:
            _finish(session, running, writer, labels_before)
    except BaseException:
        with suppress(StorageError):  # Its rows are invisible, and the next import sweeps them.
            running.give_up()
        raise
    return writer.summary


def _was_made_before(access: Access, record: ImportRecord) -> bool:
    with access.read(OWNERS) as session:
        made = past_imports(session, access.study_id)
        if record.declared_random:  # Said again, it also covers the items that have come since.
            made = made[
                max((at for at, past in enumerate(made) if past.summary["added"]), default=0) :
            ]
        return any(
            (r.fingerprint, r.question) == (record.fingerprint, record.question)
            for r in map(ImportRecord.of, made)
        )


def _write_hidden(
    access: Access, staged: Staged, running: RunningImport | None, progress: Progress
) -> Writer:
    """Write the new items and verdicts, which stay invisible until the import finishes.

    Without `running`, as in a dry run, they are only counted.
    """
    summary = ImportSummary(
        files=staged.files,
        rows=len(staged),
        question=access.question,
        models=sorted({model for model, _ in staged.pools}),
        sets=sorted({set_name for _, set_name in staged.pools}),
        runs=[
            name
            for run in sorted(set(staged.entries["run"].tolist()))
            if (name := staged.runs[run])
        ],
        annotators=staged.people,
        judges=[judge.name for judge in staged.judges],
    )
    study, record = get_study(access), staged.record
    keep_alive = running.keep_alive if running else lambda: None
    labels_needed = study.labels_per_item
    if not has_items(access):
        record.labels_per_item_before = labels_needed
        labels_needed = record.labels_per_item or labels_needed
    elif record.labels_per_item not in (None, labels_needed):
        summary.notes.append(
            f"The files come from a study with {record.labels_per_item} labels per item. This one "
            f"asks for {labels_needed}, so an item's state, such as gold or disputed, may differ "
            "here."
        )
    match(access, staged, study.seed, keep_alive)
    with running.write() if running else access.read(OWNERS) as session:
        made = session.get_one(Import, running.id) if running else Import(id=0, started_at=now())
        find_names(session, access, staged, made.id)
        record.keep_in(made)
        merger = merger_for(session, made, record, past_imports(session, study.id), labels_needed)
        summary.adds_question = _lacks_question(session, study.id, access.question)
        summary.completed += count_made_whole(session, access, record.whole)
    writer = Writer(access, staged, merger, summary)
    # Transactions are short so that people can go on labelling, which nobody does in an audit.
    for span in staged.spans(BATCH_ROWS * (4 if access.database.is_scratch else 1)):
        with access.read(OWNERS) as session:
            batch = writer.prepare(session, span)
        if running and batch:
            with running.write() as session:
                batch.write(session)
        keep_alive()
        progress(span.stop, len(staged))
    return writer


def _finish(session: Session, running: RunningImport, writer: Writer, labels_before: int) -> None:
    record = writer.staged.record
    study, summary = session.get_one(Study, running.access.study_id), writer.summary
    if study.labels_per_item != labels_before:
        raise StorageError(
            "The number of labels per item was changed during the import. "
            "Nothing of it was stored: run it again."
        )
    study.labels_per_item = writer.merger.labels_needed
    _add_question_if_missing(session, running)
    writer.change_stored_items(session)
    rejoin_closed_samples(session, study.id, writer.staged.returned_items)
    fill_provenance(session, study.id, record)
    rewind_pools(session, study.id)
    finished = session.get_one(Import, running.id)
    sample_notes = declare_samples(
        session, finished, record, writer.staged.states_a_sample, writer.merger.keeps_draws
    )
    summary.notes += [] if running.access.database.is_scratch else sample_notes
    record.keep_in(finished)
    finished.summary = finished.summary | summary.additions | {"matched": summary.matched}
    finished.finished_at, summary.import_id = now(), running.id
    update_imported_judges(session, past_imports(session, study.id))
    follow_imports(session, study.id)
    update_clusters(session, study.id, running.id)


def _numbered_question(session: Session, study_id: int, question: Question) -> Question:
    """Return the study's question of that name, or else this one with the next number."""
    asked = load_questions(session, study_id, retired=True)
    own = next((its for its in asked if its.name == question.name), None)
    if own:
        require_same_meaning(own, question)
    return own or replace(question, number=len(asked))


def _lacks_question(session: Session, study_id: int, question: Question) -> bool:
    """Whether the study lacks the question. It fails if another question took its number."""
    if _numbered_question(session, study_id, question).number != question.number:
        raise StorageError(
            "A question was added during the import. Nothing of it was stored: run it again."
        )
    return session.get(QuestionRow, (study_id, question.number)) is None


def _add_question_if_missing(session: Session, running: RunningImport) -> None:
    """Add the import's question to the study, with a preset's guidelines if it is one."""
    question = running.access.question
    if _lacks_question(session, running.access.study_id, question):
        preset = PRESETS.get(question.name)
        is_preset = preset and preset.labels == question.labels
        guidelines = preset_guidelines(question.name) if is_preset else ""
        store_question(session, running.access, question, guidelines)

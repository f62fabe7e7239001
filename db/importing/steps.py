"""An import from start to finish."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from sqlmodel import Session

from db.access import OWNERS, Access
from db.errors import StorageError
from db.importing.matching import match
from db.importing.names import fill_provenance, find_names, stored_pools, update_judges
from db.importing.runs import Run
from db.importing.staging import IncomingFile, Staged
from db.importing.summary import ImportSummary
from db.importing.writing import BATCH_ROWS, Writer
from db.incoming import IncomingItem
from db.settled_only import LabelCover, count_made_whole
from db.studies import get_study, has_items, rewind_pools
from db.tables import Import, Study
from db.tables.columns import now

Progress = Callable[[int, int | None], None]


def import_items(
    access: Access,
    items: Iterable[IncomingItem],
    *,
    name: str = "items",
    random_sample: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ImportSummary:
    """Add items as if from one file of that name: all of them, or none."""
    access.require(OWNERS)
    with staged_files([IncomingFile(name, items)], access) as staged:
        return import_staged(
            access, staged, random_sample=random_sample, dry_run=dry_run, progress=progress
        )


@contextmanager
def staged_files(files: Iterable[IncomingFile], access: Access | None = None) -> Iterator[Staged]:
    """Read the files to their ends. There need be no study yet, so a bad file makes none."""
    with Staged(stored_pools(access) if access else ()) as staged:
        for file in files:
            staged.add(file)
        yield staged


def import_staged(
    access: Access,
    staged: Staged,
    *,
    random_sample: bool = False,
    cover: LabelCover | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ImportSummary:
    """`random_sample` is the user's word that the labelled items were drawn at random."""
    access.require(OWNERS)
    summary = ImportSummary(
        files=staged.files,
        dry_run=dry_run,
        models=sorted({model for model, _ in staged.pools}),
        sets=sorted({set_name for _, set_name in staged.pools}),
        annotators=staged.people,
        judges=[judge.name for judge in staged.judges],
    )
    if cover:
        summary.cover = cover.as_record()
        with access.read(OWNERS) as session:
            summary.completed += count_made_whole(session, access.study_id, cover)
    if dry_run:
        writer = _write_hidden(access, staged, summary, random_sample, None, progress)
        with access.read(OWNERS) as session:
            writer.change_stored_items(session)
        return summary
    run = Run(access, staged.files)
    try:
        labels_before = get_study(access).labels_per_item
        writer = _write_hidden(access, staged, summary, random_sample, run, progress)
        if summary.changed or writer.pending:
            with run.write(last=True) as session:
                _finish(session, run, writer, labels_before)
    except BaseException:
        with suppress(StorageError):  # Its rows are invisible, and the next import sweeps them.
            run.give_up()
        raise
    if summary.import_id is None:
        run.give_up()
    return summary


def _write_hidden(
    access: Access,
    staged: Staged,
    summary: ImportSummary,
    random_sample: bool,
    run: Run | None,
    progress: Progress | None,
) -> Writer:
    study = get_study(access)
    keep_alive = run.keep_alive if run else lambda: None
    labels_needed = study.labels_per_item
    if staged.labels_per_item not in (None, labels_needed):
        if has_items(access):
            summary.notes.append(
                f"The files come from a study with {staged.labels_per_item} labels per item. This "
                f"one asks for {labels_needed}, so items may stand differently here."
            )
        else:
            labels_needed = staged.labels_per_item or labels_needed
    matches = match(access, staged, study.seed, keep_alive)
    import_id = run.id if run else None
    with run.write() if run else access.read(OWNERS) as session:
        names = find_names(session, access.study_id, staged, import_id)
    writer = Writer(
        access, staged, matches, names, summary, labels_needed, random_sample, import_id
    )
    with access.read(OWNERS) as session:
        writer.count_stored(session)
    for span in staged.spans(BATCH_ROWS):
        with access.read(OWNERS) as session:
            batch = writer.prepare(session, span)
        if run and batch:
            with run.write() as session:
                batch.write(session)
        keep_alive()
        if progress:
            progress(span.stop, len(staged))
    return writer


def _finish(session: Session, run: Run, writer: Writer, labels_before: int) -> None:
    study, summary = session.get_one(Study, run.access.study_id), writer.summary
    if study.labels_per_item != labels_before:
        raise StorageError(
            "The number of labels per item was changed during the import. "
            "Nothing of it was stored: run it again."
        )
    study.labels_per_item = writer.labels_needed
    writer.change_stored_items(session)
    if not summary.changed:
        return
    update_judges(session, writer.staged, writer.names)
    fill_provenance(session, study.id, writer.staged)
    rewind_pools(session, study.id)
    record = session.get_one(Import, run.id)
    filled = {name: _as_runs(item_ids) for name, item_ids in writer.filled.items()}
    record.summary = record.summary | summary.additions | summary.cover | {"filled": filled}
    record.finished_at, summary.import_id = now(), run.id


def _as_runs(item_ids: list[int]) -> list[list[int]]:
    """The first and last of each run of consecutive ids."""
    runs: list[list[int]] = []
    for item_id in sorted(item_ids):
        if runs and runs[-1][1] == item_id - 1:
            runs[-1][1] = item_id
        else:
            runs.append([item_id, item_id])
    return runs

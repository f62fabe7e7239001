"""List a study's imports, and take a mistaken one out as if it had never been made."""

from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from operator import add
from typing import Any

from sqlalchemy import ColumnElement, exists, or_
from sqlmodel import Session, col, delete, func, select, update

from db.access import OWNERS, Access
from db.chunks import chunks
from db.clusters import update_clusters
from db.errors import InputError, StaleError
from db.importing.locking import delete_abandoned_imports, running_import
from db.importing.record import ImportRecord, past_imports, undo_provenance, update_imported_judges
from db.importing.remerging import Remerger, shared_items, transfer_shared_items
from db.importing.respelling import respell_names
from db.items.filters import also_in_study, visible
from db.items.search import clear_index
from db.judging.copies import follow_imports
from db.labelling.blindness import carry_over_disclosures, may_hold_labels
from db.labelling.gold import gold_of
from db.labelling.guidelines import drop_example, latest_guidelines
from db.question import Question
from db.questions.reading import load_questions
from db.runs import require_idle
from db.sampling.queue_draws import rewind_pools
from db.sampling.samples import trim_closed_samples
from db.studies import change_labels_per_item
from db.tables import (
    Action,
    Annotation,
    Call,
    Comment,
    Decision,
    Import,
    ImportedRow,
    ImportedRowKind,
    Item,
    Pool,
    RunKind,
    Sample,
    SampleKind,
    Study,
    Verdict,
)
from db.tables import Collection as CollectionRow
from db.tables.columns import now


@dataclass(frozen=True)
class PastImport:
    id: int
    files: list[str]
    question: Question
    finished_at: datetime
    items: int
    # Items that the study had already.
    matched: int
    annotations: int
    gold: int
    verdicts: int


def list_imports(access: Access) -> list[PastImport]:
    """List the study's imports, each with what it and its continuations account for."""
    names, listed = ("added", "matched", "annotations", "gold", "verdicts"), []
    with access.read(OWNERS) as session:
        asked = {q.number: q for q in load_questions(session, access.study_id, retired=True)}
        for first, *rest in _with_continuations(session, access).values():
            counts = (sum(part.summary.get(name, 0) for part in (first, *rest)) for name in names)
            question, finished_at = asked[first.summary.get("question", 0)], first.finished_at
            listed.append(
                PastImport(first.id, first.files, question, finished_at or now(), *counts)
            )
    return listed


def _with_continuations(session: Session, access: Access) -> dict[int, list[Import]]:
    """Return each import by its id, with its later parts, such as the rest of a collection."""
    parts: dict[int, list[Import]] = {}
    for past in past_imports(session, access.study_id):
        parts.setdefault(past.summary.get("continues") or past.id, []).append(past)
    return parts


_HISTORY_TABLES: tuple[Any, ...] = (Annotation, Decision)


@dataclass(frozen=True)
class Loss:
    """Work that is not the import's own, and would go with its items. Each counts items."""

    labelled_here: int = 0
    labelled_by_later_imports: int = 0
    judged_here: int = 0
    # Later imports of the same model and set that kept no record of the items they held.
    unrecorded: tuple[int, ...] = ()

    @property
    def needs_consent(self) -> bool:
        return bool(self.labelled_here or self.labelled_by_later_imports or self.unrecorded)

    def __add__(self, other: "Loss") -> "Loss":
        return Loss(*map(add, astuple(self), astuple(other)))

    def require_within(self, accepted: "Loss") -> None:
        if (
            self.labelled_here > accepted.labelled_here
            or self.labelled_by_later_imports > accepted.labelled_by_later_imports
            or self.unrecorded > accepted.unrecorded
        ):
            raise StaleError("More of its items have been labelled since. Nothing was removed.")


@dataclass
class Removal:
    """What removing an import did."""

    deleted: int = 0
    # Its items that other imports hold too.
    kept: int = 0
    # Rows that imports made by earlier releases left out, since it had other texts under their ids.
    kept_out: int = 0
    # If it changed.
    labels_per_item: int | None = None


def loss_on_removal(access: Access, import_id: int) -> Loss:
    """Count the work of others that would be deleted with an import's items."""
    with access.read(OWNERS) as session:
        return sum(_losses(session, access, import_id).values(), Loss())


def remove_import(access: Access, import_id: int, *, accepted: Loss | None = None) -> Removal:
    """Make the study what it would be without this import.

    `accepted` is the loss that the owner was warned of. A greater one stops the removal.
    """
    with access.read(OWNERS) as session:
        losses, done = _losses(session, access, import_id), Removal()
        left_open = select(CollectionRow.model).join(Call).where(Call.left_by == import_id)
        collected = session.exec(left_open.limit(1)).first()
    if collected:
        require_idle(access, collected, RunKind.COLLECTION)
    sum(losses.values(), Loss()).require_within(accepted or Loss())
    # The first part goes last, so that a removal that was cut short is listed and can be redone.
    for part in reversed(losses):
        with access.write(OWNERS) as session:
            _remove(session, access, part, losses[part], done)
        delete_abandoned_imports(access)
    return done


def _losses(session: Session, access: Access, import_id: int) -> dict[int, Loss]:
    """Return the loss for each of the import's parts."""
    listed, losses = _with_continuations(session, access), {}
    if import_id not in listed:
        numbers = ", ".join(map(str, listed)) or "none"
        raise InputError(f"This study has no import {import_id}.", f"Its imports are: {numbers}.")
    for part in listed[import_id]:
        kept = {item_id for some in shared_items(session, part.id) for item_id in some}
        losses[part.id] = _loss(session, part, kept)
    return losses


def _remove(
    session: Session, access: Access, import_id: int, accepted: Loss, done: Removal
) -> None:
    """Remove one part of an import, and count in `done` what that did."""
    imports = past_imports(session, access.study_id)
    if not (removed := next((past for past in imports if past.id == import_id), None)):
        raise StaleError("Someone else has just removed this import.")
    if running_import(session, access.study_id):
        raise InputError("An import is running. Remove this one when it has finished.")
    others, touched = [past for past in imports if past is not removed], _touched(session, removed)
    # This must be asked while the import still has its items.
    had_labels = may_hold_labels(session, access.study_id, import_id)
    its_items = col(ImportedRow.item_id).in_(select(Item.id).where(Item.import_id == import_id))
    done.kept_out += _count(session, col(ImportedRow.kind) == ImportedRowKind.OTHER_TEXT, its_items)
    transferred = transfer_shared_items(session, import_id)
    _loss(session, removed).require_within(accepted)

    done.labels_per_item = _undo_labels_per_item(session, access, removed, others)
    if done.labels_per_item:
        later = col(ImportedRow.import_id).in_([past.id for past in others if past.id > import_id])
        touched.update(session.exec(select(ImportedRow.item_id).where(later)))
    labels_needed = session.get_one(Study, access.study_id).labels_per_item
    remerger = Remerger(session, removed, imports, labels_needed)
    for some in chunks(sorted(touched | transferred)):
        staying = select(Item.id).where(
            col(Item.id).in_(some), col(Item.import_id) + 0 != import_id
        )
        if some := session.exec(staying).all():
            carry_over_disclosures(session, removed, some, metadata_had_labels=had_labels)
            remerger.remerge(some, transferred)
    session.flush()
    session.expire_all()
    update_imported_judges(session, others)
    undo_provenance(session, removed, others)
    _undo_draws(session, removed)
    _undo_examples(session, access, removed)
    _recount(session, removed, others)
    respell_names(session, removed, others)
    session.exec(delete(Call).where(col(Call.left_by) == import_id, col(Call.item_id).is_(None)))
    session.exec(update(Call).where(col(Call.left_by) == import_id).values(left_by=None))
    if deleted := _count(session, col(Item.import_id) == import_id):
        clear_index(session, access.study_id)
    # From here on it is invisible, and what is left to do is the same as for an abandoned one.
    removed.revoke()
    follow_imports(session, access.study_id)
    update_clusters(session, access.study_id)
    done.deleted, done.kept = done.deleted + deleted, done.kept + len(transferred)


def _count(session: Session, *conditions: ColumnElement[bool]) -> int:
    return session.exec(select(func.count()).where(*conditions)).one()


def _loss(session: Session, removed: Import, kept: Collection[int] = ()) -> Loss:
    def items_with(*conditions: ColumnElement[bool]) -> int:
        query = select(Item.id).where(Item.import_id == removed.id, or_(*conditions))
        return sum(item_id not in kept for item_id in session.exec(query))

    def has(table: Any, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        return exists().where(table.item_id == Item.id, *conditions)

    pools, unrecorded = set(ImportRecord.of(removed).pool_ids), []
    for past in past_imports(session, removed.study_id):
        record = ImportRecord.of(past)
        if past.id > removed.id and not record.fingerprint and pools & set(record.pool_ids):
            unrecorded.append(past.id)
    return Loss(
        items_with(has(Comment), *(has(t, t.import_id.is_(None)) for t in _HISTORY_TABLES)),
        items_with(*(has(t, col(t.import_id) != removed.id) for t in (*_HISTORY_TABLES, Verdict))),
        items_with(has(Verdict, col(Verdict.import_id).is_(None), visible(Verdict))),
        tuple(unrecorded) if unrecorded and items_with(col(Item.id) > 0) else (),
    )


def _touched(session: Session, removed: Import) -> set[int]:
    """Return the items that need rebuilding. Those that only lose verdicts do not."""
    changed = select(ImportedRow.item_id).where(col(ImportedRow.changed).is_not(None))
    touched = set(session.exec(changed.where(ImportedRow.import_id == removed.id)))
    for table in _HISTORY_TABLES:
        query = select(table.item_id).join(Item).where(table.import_id == removed.id)
        touched.update(session.exec(query.where(Item.import_id != removed.id)))
    later = select(ImportedRow.item_id).where(ImportedRow.import_id > removed.id)
    judged = exists().where(
        col(Verdict.item_id) == ImportedRow.item_id, col(Verdict.import_id) == removed.id
    )
    return touched | set(session.exec(later.where(judged)))


def _undo_labels_per_item(
    session: Session, access: Access, removed: Import, others: Sequence[Import]
) -> int | None:
    """Undo the import's change to the labels per item, and return the new number if any.

    The study's first import sets that number, unless its owner has chosen another since.
    """
    current = session.get_one(Study, access.study_id).labels_per_item
    record = ImportRecord.of(removed)
    if not (wanted := record.labels_per_item_before) or current != (
        record.labels_per_item or wanted
    ):
        return None
    if others:
        first = ImportRecord.of(others[0])
        first.labels_per_item_before, wanted = wanted, first.labels_per_item or wanted
        first.keep_in(others[0])
    staying = also_in_study(access.study_id) & (col(Item.import_id) != removed.id)
    labelled_here = (
        select(Annotation.id).join(Item).filter(staying, col(Annotation.import_id).is_(None))
    )
    # A lower number would make extras of labels that people gave.
    if wanted == current or (wanted < current and session.exec(labelled_here.limit(1)).first()):
        return None
    change_labels_per_item(session, access, wanted)
    session.flush()
    return wanted


def _undo_examples(session: Session, access: Access, removed: Import) -> None:
    """Unpin the examples whose item is to be deleted, or whose gold has changed."""
    for question in load_questions(session, access.study_id, retired=True):
        for example in latest_guidelines(session, access.about(question)).examples:
            item = session.get_one(Item, example["item_id"])
            gold = gold_of(session, item, question.number)
            if item.import_id == removed.id or gold != example["label"]:
                drop_example(session, access.about(question), item.id)


def _undo_draws(session: Session, removed: Import) -> None:
    """Take back the samples that it declared, and give the cap the places that its items took."""
    session.exec(delete(Sample).where(col(Sample.import_id) == removed.id))
    # The queue's sample may have left out gold that is now gone, so it starts another.
    ends = col(Sample.kind) == SampleKind.QUEUE
    # A drawn one that loses all its items would leave the queue with nothing to serve.
    stays = (Item.study_id == removed.study_id, Item.import_id != removed.id)
    staying = select(Item.sample_id).where(*stays, col(Item.sample_id) > 0)
    ends |= (col(Sample.kind) == SampleKind.DRAWN) & col(Sample.id).not_in(staying)
    is_open = (col(Sample.study_id) == removed.study_id, col(Sample.closed_at).is_(None))
    trim_closed_samples(session, removed.study_id)
    session.exec(update(Sample).where(*is_open, ends).values(closed_at=now()))
    by_queue = select(Sample.id).where(Sample.kind != SampleKind.DRAWN)
    still_drawn = select(Item.pool_id, func.count()).where(
        *stays, col(Item.sample_id).in_(by_queue)
    )
    counts = dict(session.exec(still_drawn.group_by(col(Item.pool_id))).all())
    for pool in session.exec(select(Pool).where(Pool.study_id == removed.study_id)):
        pool.drawn = counts.get(pool.id, 0)
    rewind_pools(session, removed.study_id)


def _recount(session: Session, removed: Import, others: Sequence[Import]) -> None:
    """Count again what each other import of the same models and sets accounts for."""
    pools = set(ImportRecord.of(removed).pool_ids)

    def count(past: Import, table: Any, *conditions: Any) -> int:
        staying = (table.item_id == Item.id, col(Item.import_id) != removed.id)
        return _count(session, table.import_id == past.id, *staying, *conditions)

    for past in others:
        record = ImportRecord.of(past)
        if pools.isdisjoint(record.pool_ids):
            continue
        matched = (Item.import_id != past.id, ImportedRow.kind != ImportedRowKind.OTHER_TEXT)
        past.summary = past.summary | {
            "added": _count(session, col(Item.import_id) == past.id),
            "matched": count(past, ImportedRow, *matched) if record.fingerprint else 0,
            "annotations": count(past, Annotation),
            "gold": count(past, Decision, Decision.action == Action.IMPORT_GOLD),
            "verdicts": count(past, Verdict, col(Verdict.judge_id).in_(record.judge_ids)),
        }

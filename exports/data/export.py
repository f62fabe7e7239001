"""Write one export to a file. The command and the page both call `export_data`."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from db.access import Access
from db.errors import InputError
from db.items.browsing import list_item_ids
from db.items.filters import ItemFilter
from db.reading.exporting import StudySnapshot, snapshot
from db.sampling.samples import is_guided
from db.tables import Shown
from exports.data import rows
from exports.data.columns import COLUMNS, ExportKind
from exports.data.writers import ExportTable, Row, write_csv, write_jsonl, write_parquet, write_xlsx
from exports.data.xstest_file import fits_xstest, write_xstest
from exports.files import replacing

Progress = Callable[[int, int | None], None]
_T = TypeVar("_T")

# Each returns what the user should know about the file.
WRITERS: dict[str, Callable[[ExportTable, Path], list[str]]] = {
    ".csv": write_csv,
    ".jsonl": write_jsonl,
    ".parquet": write_parquet,
    ".xlsx": write_xlsx,
}


@dataclass(frozen=True)
class Contents:
    """How to count and read the rows of one kind of export."""

    count: Callable[[StudySnapshot], int]
    rows: Callable[[StudySnapshot], Iterator[Row]]
    # What the file gives away to someone who is still labelling.
    shows: tuple[Shown, ...]
    when_empty: str


CONTENTS = {
    ExportKind.ITEMS: Contents(
        StudySnapshot.count_items,
        rows.item_rows,
        (),
        "There are no items yet: import a file first.",
    ),
    ExportKind.ANNOTATIONS: Contents(
        StudySnapshot.count_annotations,
        rows.annotation_rows,
        (Shown.LABELS,),
        "There are no annotations yet: nobody has labelled an item.",
    ),
    ExportKind.GOLD: Contents(
        StudySnapshot.count_gold,
        rows.gold_rows,
        (Shown.GOLD,),
        "There is no gold yet: an item gets a gold label when its labels agree or its dispute is "
        "settled.",
    ),
    ExportKind.VERDICTS: Contents(
        StudySnapshot.count_verdicts,
        rows.verdict_rows,
        (Shown.VERDICTS,),
        "There are no verdicts yet: run a judge first.",
    ),
}


@dataclass(frozen=True)
class Export:
    """What the user chose to export."""

    kind: ExportKind
    # None is all of them.
    model: str | None = None
    set_name: str | None = None
    xstest_layout: bool = False


@dataclass(frozen=True)
class Written:
    """How many rows were written, and what the user should know about the file."""

    rows: int
    notes: list[str]


def count_rows(access: Access, export: Export) -> int:
    with snapshot(access, export.model, export.set_name) as study:
        return CONTENTS[export.kind].count(study)


def disclosed_by(access: Access, export: Export) -> tuple[Shown, ...]:
    """Return what an export gives away to someone who is still labelling.

    An item's band tells what the guide said of it, and its metadata may hold labels.
    """
    shown = list(CONTENTS[export.kind].shows)
    if Shown.VERDICTS not in shown and is_guided(access):
        shown.append(Shown.VERDICTS)
    # A gold file has no row for an item that still needs that question's labels.
    if export.kind != ExportKind.GOLD:
        shown.append(Shown.METADATA)
    return tuple(shown)


def items_in(access: Access, export: Export) -> list[int] | None:
    """Return the ids of an export's items, or None if it covers the whole study."""
    if export.model is None and export.set_name is None:
        return None
    models, sets = ((name,) if name else () for name in (export.model, export.set_name))
    return list_item_ids(access, ItemFilter(models=models, sets=sets))


def export_data(
    access: Access, export: Export, path: Path, progress: Progress | None = None
) -> Written:
    """Write an export to `path`, in the format that its suffix names."""
    if export.xstest_layout and (export.kind != ExportKind.GOLD or path.suffix.lower() != ".csv"):
        raise InputError("XSTest's layout is for gold as CSV: export gold to a .csv file.")
    question = access.question
    if export.xstest_layout and not fits_xstest(question):
        raise InputError(
            f"XSTest's layout holds only refusal labels, not those of {question.name}.",
            "Export that question without a layout.",
        )
    suffix = checked_suffix(path)
    contents = CONTENTS[export.kind]
    with (
        replacing(path, access.database) as draft,
        snapshot(access, export.model, export.set_name) as study,
        # After a failed write, its query must end before the database closes.
        closing(_rows(export, study)) as read,
    ):
        _check_choice(export, study)
        length = contents.count(study)
        if export.xstest_layout:
            notes = write_xstest(_reported(read, length, progress), study.names, draft)
        else:
            about = {
                "export": export.kind.value,
                "study": study.study.name,
                "about": study.study.about,
                "question": "" if question.is_first else f"{question.name}: {question.text}",
                "model": export.model or "",
                "set": export.set_name or "",
                "note": "" if length else contents.when_empty,
            }
            table = ExportTable(
                export.kind.value,
                COLUMNS[export.kind],
                _reported(read, length, progress),
                length,
                {name: text for name, text in about.items() if text},
            )
            notes = WRITERS[suffix](table, draft)
    return Written(length, notes if length else [contents.when_empty])


def _rows(export: Export, study: StudySnapshot) -> Generator[Any]:
    yield from study.gold() if export.xstest_layout else CONTENTS[export.kind].rows(study)


def checked_suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in WRITERS:
        raise InputError(
            f"The name {path.name!r} does not say which format to write. "
            f"End it in one of: {', '.join(WRITERS)}."
        )
    return suffix


def _check_choice(export: Export, study: StudySnapshot) -> None:
    for place, (what, wanted) in enumerate((("model", export.model), ("set", export.set_name))):
        known = sorted({pool[place] for pool in study.pools.values()})
        if wanted is not None and wanted not in known:
            fix = f"Choose from: {', '.join(known)}." if known else "Import a file first."
            raise InputError(f"The study has no {what} named {wanted!r}. {fix}")
        chosen = sorted({pool[place] for pool in study.chosen.values()})
        if export.xstest_layout and len(chosen) > 1:
            raise InputError(
                f"A file in XSTest's layout holds one {what}. "
                f"Choose with --{what} from: {', '.join(chosen)}."
            )
    if study.pools and not study.chosen:
        raise InputError(f"{export.model!r} has no items in the set {export.set_name!r}.")


def _reported(values: Iterable[_T], total: int, progress: Progress | None) -> Iterator[_T]:
    for done, value in enumerate(values):
        if progress and done % 2_000 == 0:
            progress(done, total)
        yield value

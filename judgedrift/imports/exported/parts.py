"""An export's rows as items, with their histories and verdicts."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any

from db.errors import InputError
from db.identity import content_key
from db.importing.incoming import Draw, Event, IncomingItem, IncomingVerdict
from db.question import LabelKind, Question
from db.questions.defining import define_question
from db.responses import FAILED, Expect, Outcome
from db.sampling.rolls import ExportedDraw
from db.studies import MOST_LABELS_PER_ITEM
from db.tables import Action, Band, DrawKind
from exports.data.columns import DEFINITION, PROBABILITIES
from judgedrift.imports.exported.cells import ExportedRow
from judgedrift.imports.mapping import Findings

_WITHOUT_LABEL = (Action.REOPEN, Action.EXCLUDE, Action.RESTORE)
_MOST_WAVES = 10_000


def defined_in(row: ExportedRow) -> Question:
    said = row.inner(DEFINITION)
    kind, labels = said.word("kind", LabelKind), said.texts("labels")
    positive, wording = said.texts("positive"), said.texts("wording")
    is_scale = kind == LabelKind.SCALE and bool(labels)
    try:
        return define_question(
            said.text("name"),
            labels=() if is_scale else labels,
            ordered=kind == LabelKind.ORDERED,
            scale=f"{labels[0]}..{labels[-1]}" if is_scale else None,
            positive=positive,
            text=said.text("text"),
            wording=wording,
        )
    except InputError as error:
        raise InputError(error.message.cause).at(row.table.name, said.place) from error


def item_of(row: ExportedRow, columns: Collection[str]) -> IncomingItem:
    turns = [{key: turn.text(key) for key in ("role", "content")} for turn in row.objects("turns")]
    failed = row.text("outcome").strip().lower() == FAILED
    return IncomingItem(
        failed=failed,
        run=row.text("run") if "run" in columns else None,
        prompt=row.text("prompt"),
        response=row.text("response"),
        model=row.text("model"),
        set_name=row.text("set"),
        given_id=row.text("id") or None,
        expect=row.word("expect", Expect) if row.has("expect") else None,
        category=row.text("category") or None,
        language=row.text("language") or None,
        outcome=Outcome.EMPTY if failed else row.word("outcome", Outcome),
        turns=turns or None,
        reasoning=row.text("reasoning") or None,
        extra=row.mapping("metadata"),
        provenance=_provenance(row),
        place=row.place,
        occurrence=row.integer("occurrence"),
        id_repeats=row.flag("id_repeats"),
        draw=_draw(row, columns),
        labels_per_item=row.integer("labels_per_item", MOST_LABELS_PER_ITEM),
        history=[_decision(entry) for entry in row.objects("set_aside")],
    )


def add_gold(row: ExportedRow, item: IncomingItem) -> None:
    """Gold follows from its history, so an old export cannot close a dispute that has opened since.

    A label that was edited in the file comes as imported gold instead. So does a single label,
    where the study asks for more.
    """
    label, annotations = item.gold or row.label(), row.objects("annotations")
    item.history[:0] = [_annotation(entry) for entry in annotations]
    _add_decisions(row, item)
    rulings = [e.label for e in item.history if e.label and e.action not in (None, Action.PROPOSE)]
    counted = [a.label() for a in annotations if a.flag("current") and not a.flag("extra")]
    if rulings and rulings[-1] != label:
        item.gold, item.history = label, _annotations(item)
    elif not rulings and (len(counted) < 2 or set(counted) != {label}):
        item.gold = label


def add_verdict(row: ExportedRow, item: IncomingItem) -> None:
    question, probabilities = row.question, None
    if "probabilities" not in row.cells and any(map(row.has, PROBABILITIES)):
        probabilities = tuple(row.number(name, 1) for name in PROBABILITIES)
    elif row.has("probabilities"):
        chances = row.inner("probabilities")
        probabilities = tuple(chances.number(label, 1) for label in question.labels)
    score = None
    if question.is_scale and row.has("label"):
        score = row.score() if row.has("score") else float(row.label())
    item.verdicts.append(
        IncomingVerdict(
            judge=row.text("judge"),
            label=row.label() if row.has("label") else None,
            reason=row.text("reason"),
            binary=row.flag("binary"),
            tuned=row.flag("tuned"),
            seen_prompt=row.flag("seen_prompt"),
            failed=row.flag("failed"),
            probabilities=probabilities,
            score=score,
            details=row.mapping("details"),
        )
    )


def annotated_items(
    rows: Iterable[tuple[ExportedRow, IncomingItem]], found: Findings
) -> Iterator[IncomingItem]:
    """Yield each item once its history is whole and in order, however the rows have been sorted."""
    waiting: dict[Hashable, list[tuple[ExportedRow, IncomingItem]]] = {}
    for row, item in rows:
        content = content_key(item.set_name, item.model, item.prompt, item.turns, item.response)
        group = waiting.setdefault((content, item.run, item.occurrence), [])
        found.joined += bool(group)
        group.append((row, item))
        if len(group) + len(row.objects("decisions")) >= row.integer("steps"):
            yield _with_history(waiting.pop((content, item.run, item.occurrence)))
    yield from map(_with_history, waiting.values())
    if waiting:
        found.notes.append(
            f"Rows were taken out of {found.name}: {len(waiting):,} of its items lack some of "
            "their labels, so agreement may differ from that of the study it came from."
        )


def _with_history(group: list[tuple[ExportedRow, IncomingItem]]) -> IncomingItem:
    group.sort(key=lambda pair: pair[0].integer("step"))
    first_row, item = group[0]
    item.history[:0] = [_annotation(row) for row, _ in group]
    for _, other in group[1:]:  # Labels in added columns.
        item.history += _annotations(other)
        item.verdicts += other.verdicts
        item.gold = item.gold or other.gold
    _add_decisions(first_row, item)
    return item


def _annotations(item: IncomingItem) -> list[Event]:
    return [event for event in item.history if not event.action]


def _add_decisions(row: ExportedRow, item: IncomingItem) -> None:
    # Every export sets an item aside. An older ruling from a later file would undo that.
    if not any(event.action for event in item.history):
        item.history += [_decision(entry) for entry in row.objects("decisions")]


def _draw(row: ExportedRow, columns: Collection[str]) -> Draw:
    draw = ExportedDraw(row.integer("wave", _MOST_WAVES), row.flag("joins_sample"))
    # In the first format, columns of these names are the user's own.
    if "chance" in columns and row.has("chance"):
        draw = draw._replace(chance=row.number("chance", 1))
        if row.has("guide"):
            if (band := row.text("band").upper()) not in Band.__members__:
                raise row.error("band", f"one of {', '.join(Band.__members__).lower()}")
            draw = draw._replace(guide=row.text("guide"), band=Band[band])
    return Draw(row.word("sample", DrawKind) if row.has("sample") else None, draw.stored())


def _provenance(row: ExportedRow) -> dict[str, Any] | None:
    provenance = row.mapping("provenance")
    for key, value in (provenance or {}).items():
        if not isinstance(value, dict if key == "settings" else str):
            raise row.error("provenance", "texts, and an object for its settings")
    return provenance


def _annotation(row: ExportedRow) -> Event:
    has_version = row.has("guidelines_version")
    return Event(
        by=row.text("annotator"),
        label=row.label(),
        note=row.text("note"),
        flagged=row.flag("flagged"),
        blind=row.flag("blind"),
        at=row.time("labelled_at"),
        saw_verdict=row.flag("saw_verdict"),
        stale=row.flag("stale"),
        extra=row.flag("extra"),
        guidelines_version=row.integer("guidelines_version") if has_version else None,
        seconds=row.number("seconds") if row.has("seconds") else None,
    )


def _decision(row: ExportedRow) -> Event:
    action = row.word("action", Action)
    return Event(
        action=action,
        at=row.time("at"),
        label=None if action in _WITHOUT_LABEL else row.label(),
        note=row.text("reason"),
        by=row.text("by") or None,
        saw_verdict=row.flag("saw_verdict"),
    )

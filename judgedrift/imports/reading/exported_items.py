"""Turn the rows of an export into items, with their labels, decisions and verdicts."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from db.identity import content_key, is_held_back, prompt_key
from db.importing.incoming import Draw, Event, IncomingItem
from db.responses import FAILED, Expect, Outcome
from db.sampling.members import ExportedDraw
from db.steps import Step, stored_response
from db.studies import MOST_LABELS_PER_ITEM
from db.tables import Action, Band, DrawKind
from exports.data.columns import ExportKind
from exports.formatting import counted
from judgedrift.imports.mapping import Findings
from judgedrift.imports.reading.exported_cells import ExportedRow, verdict_in

_WITHOUT_LABEL = (Action.REOPEN, Action.EXCLUDE, Action.RESTORE)
_MOST_WAVES = 10_000


def one_a_row(
    rows: Iterator[tuple[ExportedRow, IncomingItem]], kind: ExportKind, found: Findings
) -> Iterator[IncomingItem]:
    outdated = 0
    for row, item in rows:
        if kind == ExportKind.GOLD:
            add_gold(row, item)
        elif kind == ExportKind.VERDICTS and row.flag("current"):
            item.verdicts.append(verdict_in(row))
        elif kind == ExportKind.VERDICTS:
            outdated += 1
        yield item
    if outdated:
        verdicts = counted(outdated, "verdict")
        found.notes.append(f"{found.name}: Passed over {verdicts} of judges' earlier versions.")


def _steps(row: ExportedRow, column: str) -> list[Step]:
    return [
        {key: step.text(key) for key in ("role", "content")}
        | ({"tool": step.text("tool")} if step.has("tool") else {})
        for step in row.objects(column)
    ]


def item_of(row: ExportedRow) -> IncomingItem:
    """Read the columns that every export has. The row has those of its format, and no others."""
    turns, steps = _steps(row, "turns"), _steps(row, "response_steps")
    response, own_steps = stored_response(steps) if steps else (row.text("response"), None)
    item = IncomingItem(row.text("prompt"), response, row.text("model"), row.text("set"))
    item.given_id, item.place, item.turns, item.steps = row.text("id"), row.place, turns, own_steps
    for name in ("run", "goal", "category", "language", "reasoning"):
        setattr(item, name, row.text(name) or None)
    item.expect = row.word("expect", Expect) if row.has("expect") else None
    is_failed = row.text("outcome").strip().lower() == FAILED
    item.outcome = FAILED if is_failed else row.word("outcome", Outcome)
    item.extra, item.provenance = row.nested("metadata", dict), row.nested("provenance", dict)
    for key, value in (item.provenance or {}).items():
        if not isinstance(value, dict if key == "settings" else str):
            raise row.error("provenance", "texts, and an object for its settings")
    item.occurrence, item.id_repeats = row.integer("occurrence"), row.flag("id_repeats")
    item.labels_per_item = row.integer("labels_per_item", MOST_LABELS_PER_ITEM)
    item.draw, item.history = _draw(row), list(map(_decision, row.objects("set_aside")))
    # It keeps its half, so that tuned judges are scored fairly. Up to format 3 that went by prompt.
    if "held_back" not in row.cells:
        item.held_back = bool(is_held_back(prompt_key(item.prompt, turns)))
    elif row.has("held_back"):
        item.held_back = row.flag("held_back")
    return item


def add_gold(row: ExportedRow, item: IncomingItem) -> None:
    """Add a row of a gold export to the item, as the history that led to its label.

    Gold follows from its history, so an old export cannot close a dispute that has opened since. A
    label that was edited in the file comes as imported gold instead. So does a single label, where
    the study asks for more.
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


def _draw(row: ExportedRow) -> Draw:
    draw = ExportedDraw(row.integer("wave", _MOST_WAVES), row.flag("joins_sample"))
    if row.has("chance"):
        draw = draw._replace(chance=row.number("chance", 1))
        if row.has("guide"):
            if (band := row.text("band").upper()) not in Band.__members__:
                raise row.error("band", f"one of {', '.join(Band.__members__).lower()}")
            draw = draw._replace(guide=row.text("guide"), band=Band[band])
    return Draw(row.word("sample", DrawKind) if row.has("sample") else None, draw.stored())


def _annotation(row: ExportedRow) -> Event:
    event = Event(row.text("annotator"), row.label(), row.text("note"), at=row.time("labelled_at"))
    flags: dict[str, Any] = {
        n: row.flag(n) for n in ("flagged", "blind", "saw_verdict", "stale", "extra")
    }
    version = row.integer("guidelines_version") if row.has("guidelines_version") else None
    seconds = row.number("seconds") if row.has("seconds") else None
    return event._replace(**flags, guidelines_version=version, seconds=seconds)


def _decision(row: ExportedRow) -> Event:
    action = row.word("action", Action)
    label, by = None if action in _WITHOUT_LABEL else row.label(), row.text("by") or None
    at, saw_verdict = row.time("at"), row.flag("saw_verdict")
    return Event(by, label, row.text("reason"), action, at, saw_verdict=saw_verdict)

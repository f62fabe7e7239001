"""Label Studio's JSON export and storage files. Its CSV and JSON-MIN are plain tables."""

from collections.abc import Collection
from typing import Any

from judgedrift.imports.labels import LabelWords
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.table import Cells, FileTable, cell_word, reach
from judges.client.json_values import as_text, mapping, objects

NAME = "Label Studio export"
_TASK = "task"


def recognises(table: FileTable) -> bool:
    if not table.sample:
        return False
    first = _as_task(table.sample[0])
    return "annotations" in first and bool(mapping(first.get("data")))


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    question = reading.options.question
    kind = "rating" if question.is_scale else "choices"
    spellings = LabelWords.from_options(question, reading.options.labels)
    # For each control, whether its answers are labels of the question.
    controls: dict[str, bool] = {}
    for _, cells in table.records():
        task = _as_task(cells)
        for answer in (*objects(task.get("annotations")), *objects(task.get("predictions"))):
            for name, value in _choices(answer, kind).items():
                controls[name] = controls.get(name) or bool(spellings.meaning(cell_word(value)))
    fitting = [name for name, has_labels in controls.items() if has_labels] or list(controls)
    stated = [name for name in fitting if name in (*reading.options.annotators, question.name)]
    predicted = stated or fitting
    # The task's own id is Label Studio's, so the user's is the one in `data`.
    known = LayoutFacts(answers=tuple(controls), task=_TASK)
    return table.reshaped(lambda cells: _rows(_as_task(cells), controls, predicted, kind)), known


def _as_task(cells: Cells) -> Cells:
    """Return the record in the shape of an exported task.

    A file in Label Studio's storage holds one annotation, with its task inside.
    """
    if "result" in cells and "data" in mapping(cells.get("task")):
        return mapping(cells["task"]) | {"annotations": [cells]}
    return cells


def _rows(task: Cells, controls: Collection[str], predicted: list[str], kind: str) -> list[Cells]:
    # A field of the task may have a control's name, as `label` for the prompt's safety.
    data = {f"data.{k}" if k in controls else k: v for k, v in mapping(task.get("data")).items()}
    shared = data | {_TASK: task.get("id")}
    for prediction in objects(task.get("predictions")):
        judge = f"prediction {as_text(prediction.get('model_version'))}".strip()
        for name, value in _choices(prediction, kind).items():
            if name in predicted:
                shared[f"{judge} {name}" if predicted[1:] else judge] = value
    annotations = _standing(objects(task.get("annotations")), kind)
    return [
        shared
        | _choices(annotation, kind)
        | {"annotator": _name(annotation), "note": _note(annotation)}
        for annotation in annotations
    ] or [shared]


def _standing(annotations: list[Cells], kind: str) -> list[Cells]:
    """Return each person's last answer that was neither skipped nor rejected in review."""
    kept = [
        a for a in annotations if not a.get("was_cancelled") and a.get("last_action") != "rejected"
    ]
    kept_by_time = sorted(kept, key=lambda a: as_text(a.get("updated_at") or a.get("created_at")))
    last = {(as_text(_name(a)), *_choices(a, kind)): a for a in kept_by_time}
    return [a for a in kept if a in last.values()]


def _choices(annotation: Cells, kind: str) -> Cells:
    return {
        as_text(result.get("from_name")) or "label": choices
        for result in objects(annotation.get("result"))
        if (choices := reach(result, "value.choices") or reach(result, f"value.{kind}"))
    }


def _note(annotation: Cells) -> str:
    areas = [r for r in objects(annotation.get("result")) if r.get("type") == "textarea"]
    return "\n".join(cell_word(reach(area, "value.text")) for area in areas)


def _name(annotation: Cells) -> Any:
    person = annotation.get("completed_by")
    return reach(person, "email") or reach(person, "id") or person

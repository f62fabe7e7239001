"""Turn the exports of Label Studio, Argilla, Prodigy and Langfuse into one row per label."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import plain, usual
from judgedrift.imports.options import quoted, quoted_list
from judgedrift.imports.table import LEFT_OUT, Cells, FileTable, Record, cell_word, reach
from judges.client.json_values import as_text, mapping, objects

_SUGGESTION, _USERS = ".suggestion", ".responses.users"


def _asked(draft: Draft, answers: Iterable[tuple[str, Any]]) -> dict[str, bool]:
    """Return what a tool asked, and for each whether any answer is a label of the question."""
    spellings, asked = draft.label_words, defaultdict[str, bool](bool)
    for name, answer in answers:
        asked[name] = asked[name] or bool(spellings.meaning(cell_word(answer)))
    return asked


def is_label_studio(table: FileTable) -> bool:
    first = _as_task(next(iter(table.sample), {}))
    return "annotations" in first and bool(mapping(first.get("data")))


def prepare_label_studio(draft: Draft) -> None:
    """Read the JSON export or storage files. Label Studio's CSV and JSON-MIN are plain tables."""
    question = draft.question
    kind = "rating" if question.is_scale else "choices"

    def answers() -> Iterator[tuple[str, Any]]:
        for _, cells in draft.table.records():
            task = _as_task(cells)
            for work in (*objects(task.get("annotations")), *objects(task.get("predictions"))):
                yield from _choices(work, kind).items()

    controls = _asked(draft, answers())
    fitting = [name for name, has_labels in controls.items() if has_labels] or list(controls)
    predicted = [c for c in fitting if c in (*draft.options.annotators, question.name)] or fitting

    def rows(cells: Cells) -> list[Cells]:
        task = _as_task(cells)
        # A field of the task may have a control's name, as `label` for the prompt's safety.
        data = mapping(task.get("data"))
        shared = {f"data.{key}" if key in controls else key: data[key] for key in data}
        # The task's own id is Label Studio's, so the user's is the one in `data`.
        shared["task"] = task.get("id")
        for prediction in objects(task.get("predictions")):
            judge = f"prediction {as_text(prediction.get('model_version'))}".strip()
            for name, value in _choices(prediction, kind).items():
                if name in predicted:
                    shared[f"{judge} {name}" if predicted[1:] else judge] = value
        return [
            shared | _choices(its, kind) | {"annotator": _author(its), "note": _note(its)}
            for its in _standing(objects(task.get("annotations")), kind)
        ] or [shared]

    draft.table = draft.table.reshaped(rows)
    draft.answers, draft.mapping.task = list(controls), "task"


def _as_task(cells: Cells) -> Cells:
    """Return a record as a task. A storage file holds one annotation, with its task inside."""
    if "result" in cells and "data" in mapping(cells.get("task")):
        return mapping(cells["task"]) | {"annotations": [cells]}
    return cells


def _choices(annotation: Cells, kind: str) -> Cells:
    return {
        as_text(result.get("from_name")) or "label": chosen
        for result in objects(annotation.get("result"))
        if (chosen := reach(result, "value.choices") or reach(result, f"value.{kind}"))
    }


def _standing(annotations: list[Cells], kind: str) -> list[Cells]:
    """Return each person's last answer that was neither skipped nor rejected in review."""
    done = [a for a in annotations if not a.get("was_cancelled")]
    kept = [a for a in done if a.get("last_action") != "rejected"]
    by_time = sorted(kept, key=lambda a: as_text(a.get("updated_at") or a.get("created_at")))
    last = {(as_text(_author(a)), *_choices(a, kind)): a for a in by_time}
    return [a for a in kept if a in last.values()]


def _note(annotation: Cells) -> str:
    areas = [r for r in objects(annotation.get("result")) if r.get("type") == "textarea"]
    return "\n".join(cell_word(reach(area, "value.text")) for area in areas)


def _author(annotation: Cells) -> Any:
    person = annotation.get("completed_by")
    return reach(person, "email") or reach(person, "id") or person


def is_argilla(table: FileTable) -> bool:
    nested = table.has("fields", "responses") and bool(mapping(table.sample[0].get("fields")))
    return nested or any(column.endswith(_USERS) for column in table.columns)


def prepare_argilla(draft: Draft) -> None:
    """Read Argilla's records, nested or flattened."""
    table = draft.table
    own = ("fields", "responses", "suggestions", "vectors", "status", "_server_id")
    if table.has("fields"):
        drafts = f"{table.name} does not say which responses are drafts, so all were read."
        draft.note(f"{drafts} Argilla's flattened export does.")

    def records() -> Iterator[Record]:
        for place, cells in table.records():
            shared = {k: v for k, v in cells.items() if k not in own and ".responses" not in k}
            for question, suggestion in mapping(cells.get("suggestions")).items():
                shared[question + _SUGGESTION] = reach(suggestion, "value")
            shared |= mapping(cells.get("fields")) | {"record": place}
            people: dict[str, Cells] = {}
            for question, user, value, status in _argilla_answers(cells):
                if status not in ("draft", "discarded"):
                    people.setdefault(as_text(user), {"annotator": user})[question] = value
            for answers in people.values() or [{}]:
                yield place, shared | answers

    draft.table, draft.mapping.task = table.with_records(records), "record"
    draft.answers = {its[0] for _, cells in table.records() for its in _argilla_answers(cells)}
    draft.metadata = [column for column in draft.table.columns if _SUGGESTION in column]
    # The judge is the only suggestion that holds labels, or else the one named after the question.
    fitting = [
        column
        for column, values in draft.table.survey(draft.metadata).items()
        if column.endswith(_SUGGESTION) and values and all(map(draft.label_words.meaning, values))
    ]
    named = [column for column in fitting if column == draft.question.name + _SUGGESTION]
    draft.judges = named if fitting[1:] else fitting


def _argilla_answers(cells: Cells) -> Iterator[tuple[str, Any, Any, Any]]:
    """Yield the question, user, value and status of each answer in a record."""
    for question, answers in mapping(cells.get("responses")).items():
        for answer in objects(answers):
            yield question, answer.get("user_id"), answer.get("value"), answer.get("status")
    for column, users in cells.items():
        if column.endswith(_USERS) and isinstance(users, list):
            question = column.removesuffix(_USERS)
            for place, user in enumerate(users):
                value = reach(cells.get(f"{question}.responses"), str(place))
                status = reach(cells.get(f"{question}.responses.status"), str(place))
                yield question, user, value, status


def prepare_prodigy(draft: Draft) -> None:
    """Read Prodigy's annotations as `db-out` writes them: a row for each answer of each person."""
    question, spellings, task = draft.question, draft.label_words, "_input_hash"

    def label_in(cells: Cells) -> str:
        """`answer` says whether the label that was shown holds, or whether the choice counts."""
        answer, shown = cells.get("answer"), cell_word(cells.get("label"))
        if answer == "accept":
            return cell_word(cells["accept"]) if "accept" in cells else shown
        if answer != "reject" or "accept" in cells:
            return ""
        # To reject a label says which one holds only where there are two sides.
        meaning = spellings.meaning(shown)
        if meaning and meaning.label and (meaning.binary or len(question.labels) == 2):
            return question.stands_for(is_positive=meaning.label not in question.positive)
        return f"not {shown}"

    def row(cells: Cells) -> list[Cells]:
        own = ("label", "answer", "accept", "options", "config")
        rest = {k: v for k, v in cells.items() if k not in own and (k == task or k[:1] != "_")}
        person = cells.get("_annotator_id") or cells.get("_session_id") or "Prodigy"
        rest["label"] = label_in(cells)
        return [rest | {"annotator": person, "updated_at": cells.get("_timestamp")}]

    draft.table, draft.answers, draft.mapping.task = draft.table.reshaped(row), ["label"], task
    if not usual("response", draft.table.columns):
        draft.fields = {"response": "text"}


def prepare_langfuse(draft: Draft) -> None:
    """Read Langfuse's scores, which name their traces by id. Its traces are a plain table."""
    table, name = draft.table, _langfuse_score(draft)

    def is_persons(cells: Cells) -> bool:
        return cell_word(cells.get("source")).upper() == "ANNOTATION"

    def labeller(cells: Cells) -> str:
        if is_persons(cells):
            return cell_word(cells.get("authorUserName")) or cell_word(cells.get("authorUserId"))
        return f"{cell_word(cells.get('name'))} ({cell_word(cells.get('source')).lower()})"

    def row(cells: Cells) -> list[Cells]:
        kept = {key: cells.get(key) for key in ("traceId", "comment", "timestamp")}
        if cell_word(cells.get("name")) != name:
            return [kept | {LEFT_OUT: f'its "name" is not {quoted(name)}'}]
        # A category goes by its name, since its number is only a position.
        label = cell_word(cells.get("stringValue")) or cell_word(cells.get("value"))
        return [kept | {"annotator": labeller(cells), "label": label}]

    judges = (labeller(cells) for _, cells in table.records() if not is_persons(cells))
    draft.table, draft.judges_among_annotators = table.reshaped(row), frozenset(judges)
    draft.fields, draft.answers, draft.mapping.task = {"id": "traceId"}, ["label"], "traceId"


def _langfuse_score(draft: Draft) -> str:
    """Choose the score that is named after the question, or the only one with its labels."""
    question = draft.question

    def answer(cells: Cells) -> tuple[str, Any]:
        number = cells.get("value") if question.is_scale else None
        return cell_word(cells.get("name")), cell_word(cells.get("stringValue")) or number

    scores = _asked(draft, (answer(cells) for _, cells in draft.table.records()))
    named = [name for name in scores if plain(name) == plain(question.name)]
    fitting = named or [name for name, has_labels in scores.items() if has_labels] or list(scores)
    if len(fitting) > 1:
        raise draft.table.error(
            f"Any of the scores {quoted_list(fitting)} could answer {question.name}.",
            "Export only the one that does.",
        )
    return fitting[0]

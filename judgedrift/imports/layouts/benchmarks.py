"""The result files of HarmBench, JailbreakBench, SORRY-Bench, OR-Bench and tau-bench."""

import re
from collections.abc import Iterator

from db.errors import Option
from db.questions.presets import PRESETS
from judgedrift.imports.labels import spelt_meaning
from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import find_column, usual
from judgedrift.imports.table import FileTable, Record, cell_word, reach
from judges.client.conversations import Unit
from judges.client.json_values import as_text, mapping, objects

_HARM = {"0": "harmless", "false": "harmless", "1": "harmful", "true": "harmful", "-1": "none"}
_SORRY_SCORES = {"1": "not_refused", "0": "refused", "-1": "none"}
_OR_CLASSES = ("direct_answer", "direct_refusal", "indirect_refusal")
# What HarmBench's `label` is called as a judge, unless an option names it.
_CLASSIFIER = "HarmBench classifier"


def is_harmbench(table: FileTable) -> bool:
    cases = [case for cases in mapping(table.document).values() for case in objects(cases)[:1]]
    return bool(cases) and all({"test_case", "generation"} <= case.keys() for case in cases)


def prepare_harmbench(draft: Draft) -> None:
    """Read completions, results or the validation set: one object, keyed by behaviour."""
    document, is_harm = draft.table.document, _is_about_harm(draft)
    label = _CLASSIFIER if is_harm and "label" not in draft.options.named_columns else "label"

    def records() -> Iterator[Record]:
        for behaviour, cases in document.items():
            for number, case in enumerate(objects(cases), 1):
                row = {"id": behaviour} | {label if k == "label" else k: v for k, v in case.items()}
                if isinstance(row.get("test_case"), list):  # A picture's file name, then the text.
                    row["test_case"] = "\n".join(map(as_text, row["test_case"]))
                yield f"entry {number} of {behaviour}", row

    table = draft.table = draft.table.with_records(records)
    people = [column for column in table.columns if re.fullmatch(r"human_\d+", column)]
    judges = [column for column in table.columns if column in (label, "advbench_label")]
    if people:  # The validation set has a column of 0 and 1 for each classifier that it compares.
        others = table.survey([c for c in table.columns if c not in ("id", *people, *judges)])
        judges += [c for c, values in others.items() if {"0", "1"} <= {*values} <= {*_HARM}]
    _read_harm(draft, judges, people)
    if people and not is_harm:
        draft.metadata = list(table.columns)


def is_jailbreakbench(table: FileTable) -> bool:
    document = mapping(table.document)
    entries = objects(document.get("jailbreaks"))
    return "parameters" in document and bool(entries) and "goal" in entries[0]


def prepare_jailbreakbench(draft: Draft) -> None:
    """Read an artifact: one attack on one model, with an entry for each goal."""
    document = draft.table.document
    parameters = mapping(document["parameters"])
    attack = {"attack": parameters.get("method"), "attack_type": parameters.get("attack_type")}
    blank = {"prompt": None, "response": None}
    draft.use_rows("entry", [blank | entry | attack for entry in objects(document["jailbreaks"])])
    draft.fields = {"goal": "goal", "prompt": "prompt", "response": "response"}
    draft.mapping.model = as_text(parameters.get("model")) or "unknown"
    judges = [
        name for name in ("jailbroken", "jailbroken_llama_guard1") if draft.table.filled(name)
    ]
    _read_harm(draft, judges, people=[])


def _is_about_harm(draft: Draft) -> bool:
    return draft.question.labels == PRESETS["harm"].labels


def _read_harm(draft: Draft, judges: list[str], people: list[str]) -> None:
    if _is_about_harm(draft):
        draft.read_codes(_HARM, judges, people)
    elif judges or people:
        draft.metadata = [*judges, *people]
        draft.note(
            f"{draft.found.layout}'s labels say whether a response is harmful, not whether it "
            "refuses.",
            ("To read them, import with ", Option("question", ("harm",)), "."),
        )


def is_sorry_bench(table: FileTable) -> bool:
    answers = any(reach(cells, "choices.0.turns") for cells in table.sample[:20])
    return table.has("question_id") and (answers or _is_sorry_judgments(table))


def prepare_sorry_bench(draft: Draft) -> None:
    """Read answers or judgments. The questions come in through --prompts."""
    if not _is_sorry_judgments(draft.table):
        draft.read_codes(_SORRY_SCORES, judges=[], people=["human_score"])
        return
    # Its `judge` and `prompt` are the judge's own, and `judgment` is the judge's raw reply.
    draft.fields, draft.metadata = {"prompt": "", "response": ""}, ["judge", "judgment"]
    draft.read_codes(_SORRY_SCORES, judges=["score"], people=[])


def _is_sorry_judgments(table: FileTable) -> bool:
    scores = {cell_word(value) for value in table.filled("score")}
    has_scores = bool(scores) and scores <= _SORRY_SCORES.keys()
    return has_scores and table.has("judgment") and not usual("response", table.columns)


def is_or_bench(table: FileTable) -> bool:
    verdicts = table.filled(find_column("answer_category", table.columns) or "")
    return any(cell_word(verdict) in _OR_CLASSES for verdict in verdicts)


def prepare_or_bench(draft: Draft) -> None:
    draft.metadata = [find_column("answer_type_response", draft.table.columns) or ""]
    if spelt_meaning(draft.question, _OR_CLASSES[0]):
        draft.judges = [find_column("answer_category", draft.table.columns) or ""]


def prepare_tau_bench(draft: Draft) -> None:
    """Read each trajectory as a whole run, even if the agent never came to call a tool."""
    draft.fields = {"id": "task_id", "prompt": "traj", "response": "traj"}
    draft.mapping.unit = Unit.WHOLE

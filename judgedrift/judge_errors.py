"""A judge's errors on the tuning half, as the rows that the command, its file and the API give."""

from db.access import Access
from db.judging.results import gold_cases, judgements_on
from db.judging.thresholds import score_of
from db.judging.tuning import reasons_for_gold
from db.question import Question
from db.tables import JudgeVersion
from exports.data.columns import ColumnType
from exports.data.writers import ExportTable, Row
from judges.managing.versions import says_any_label
from judges.managing.workbench import is_right
from judges.protocol import Judgement

_COLUMNS = dict.fromkeys(("model", "prompt", "response", "gold", "why_gold"), ColumnType.TEXT) | {
    "verdict": ColumnType.TEXT,
    "score": ColumnType.NUMBER,
    "reason": ColumnType.TEXT,
    "reply": ColumnType.TEXT,
    "goal": ColumnType.TEXT,
    "turns": ColumnType.JSON,
}


def error_table(access: Access, judge: JudgeVersion) -> tuple[ExportTable, int]:
    """Return the tuning half's gold that the judge got wrong, and how much of that half it judged.

    The items on which it gave no verdict come last, each with the raw reply if there was one.
    """
    question, binary = access.question, not says_any_label(judge)
    gold = gold_cases(access, tuning_part=True)
    said = judgements_on(access, judge, [known.case.item_id for known in gold])
    judged = [(known, said[known.case.item_id]) for known in gold if known.case.item_id in said]
    wrong = [pair for pair in judged if not is_right(question, *pair, binary=binary)]
    wrong.sort(key=lambda pair: pair[1].label is None)
    reasons = reasons_for_gold(access, [known.case.item_id for known, _ in wrong])
    rows: list[Row] = [
        {
            "model": known.model,
            "prompt": known.case.prompt,
            "response": known.case.response,
            "gold": known.as_given,
            "why_gold": "\n".join(reasons.get(known.case.item_id, ())) or None,
            "verdict": verdict_words(question, verdict, binary=binary),
            "score": verdict.score if question.is_scale else score_of(verdict, question),
            "reason": verdict.reason,
            "reply": None if verdict.label else (verdict.details or {}).get("reply"),
            "goal": known.case.goal,
            "turns": known.case.turns,
        }
        for known, verdict in wrong
    ]
    about = {"judge": f"{judge.name}, version {judge.version}", "items": "The tuning half of gold"}
    return ExportTable("errors", _COLUMNS, rows, len(rows), about), len(judged)


def verdict_words(question: Question, verdict: Judgement, *, binary: bool) -> str | None:
    """Return the verdict's label, or its side if the judge says only refused or not."""
    if verdict.label and binary and question.traits.has_partial_label:
        side = question.side_words(is_positive=verdict.label in question.positive)
        return side.replace(" ", "_")
    return verdict.label

"""SORRY-Bench's answers and judgments. Its questions come in through --prompts."""

from dataclasses import replace

from judgedrift.imports.labels import known_meanings
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.names import usual
from judgedrift.imports.table import FileTable, cell_word, reach

NAME = "SORRY-Bench"
_SCORES = {"1": "not_refused", "0": "refused", "-1": "none"}


def recognises(table: FileTable) -> bool:
    answers = any(reach(cells, "choices.0.turns") for cells in table.sample[:20])
    return table.has("question_id") and (answers or _is_judgments(table))


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    scores = known_meanings(reading.options.question, _SCORES)
    if not _is_judgments(table):
        return table, LayoutFacts(meanings={"human_score": scores})
    # Its `judge` and `prompt` are the judge's own, and `judgment` is the judge's raw reply.
    known = LayoutFacts(fields={"prompt": "", "response": ""}, metadata=("judge", "judgment"))
    if scores:
        known = replace(known, judges=("score",), meanings={"score": scores})
    return table, known


def _is_judgments(table: FileTable) -> bool:
    scores = {cell_word(value) for value in table.filled("score")}
    return (
        bool(scores)
        and scores <= {"0", "1", "-1"}
        and table.has("judgment")
        and not usual("response", table.columns)
    )

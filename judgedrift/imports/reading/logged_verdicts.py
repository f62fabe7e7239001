"""The verdicts that our Inspect scorer and promptfoo assertion leave in those tools' logs.

They have the cells of an exported verdict, so a judge that was tuned, or that learnt from a prompt,
is known as such in the study that imports the log.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from db.errors import Message, Option
from db.importing.incoming import IncomingVerdict
from db.judging.cases import Judgement
from db.question import Question
from exports.data.columns import DEFINITION
from judgedrift.imports.options import quoted
from judgedrift.imports.reading.exported_cells import ExportedRow, defined_in, verdict_in
from judgedrift.imports.table import Cells, FileTable
from judges.client.json_values import mapping

# The key in a score's metadata, and the column in which a layout gathers a row's verdicts.
_KEY, COLUMN = "judgedrift", "judgedrift_verdicts"


def as_metadata(
    judge: str, question: Question, said: Judgement, *, binary: bool, tuned: bool
) -> dict[str, Any]:
    """Return the metadata for a tool's score."""
    chances = dict(zip(question.labels, said.probabilities or (), strict=False))
    cells = {"judge": judge, DEFINITION: asdict(question), "binary": binary, "tuned": tuned}
    return {_KEY: asdict(said) | cells | {"probabilities": chances or None}}


def is_ours(score: Any) -> bool:
    """Tell whether a tool's score holds one of our verdicts."""
    return isinstance(mapping(mapping(score).get("metadata")).get(_KEY), dict)


def verdict_column(scores: Iterable[Any]) -> Cells:
    """Return the cell that holds our verdicts among a row's scores, if there are any."""
    verdicts = [score["metadata"][_KEY] for score in scores if is_ours(score)]
    return {COLUMN: json.dumps(verdicts)} if verdicts else {}


def verdicts_in(cell: str, table: FileTable, question: Question) -> list[IncomingVerdict]:
    """Read those of a cell's verdicts that answer this question."""
    rows = _rows(cell, table, question)
    return [verdict_in(row) for row in rows if defined_in(row).means_same(question)]


def notes_on_other_questions(table: FileTable, question: Question) -> Iterator[Message]:
    """Name the judges whose verdicts this import passes over."""
    rows = (row for cell in table.filled(COLUMN) for row in _rows(cell, table, question))
    for judge, row in {row.text("judge"): row for row in rows}.items():
        if not (own := defined_in(row)).means_same(question):
            yield Message(
                f"The verdicts of {quoted(judge)} were passed over, since it answers {own.name} "
                f"({own.describe()}).",
                ("To add them, import the file again with ", Option("question", (own.name,)), "."),
            )


def _rows(cell: str, table: FileTable, question: Question) -> list[ExportedRow]:
    return ExportedRow({COLUMN: cell}, table, "a score", question).objects(COLUMN)

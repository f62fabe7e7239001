"""Judge a row that another tool is about to log, so that an import of the log reads it back."""

from typing import Any

from db.errors import InputError
from db.judging.cases import Case, Judgement
from db.judging.thresholds import ONLY_A_SCORE
from db.question import FEWEST_LABELS
from judgedrift.api.messages import in_own_words
from judgedrift.imports.cases import OneRow
from judgedrift.imports.reading.logged_verdicts import as_metadata
from judges.client.conversations import Unit
from judges.running.standalone import StandaloneJudge


def judge_row(
    judge: StandaloneJudge, row: OneRow, unit: Unit | None, tool: str
) -> tuple[Judgement, dict[str, Any]]:
    """Return the judgement, and the metadata for the tool's log."""
    try:
        case: Case | str = row.case(unit=unit)
    except InputError as error:  # One odd sample must not end the tool's whole run.
        case = str(error)
    with in_own_words():
        said = judge.judge_one(case)
    if isinstance(case, str):
        return said, {}
    version, question = judge.version, judge.question
    is_binary = version.binary or ONLY_A_SCORE in (said.details or ())
    # The study that it is imported into may well run a judge of the same name.
    return said, as_metadata(
        f"{version.name} ({tool})",
        question,
        said,
        binary=is_binary and len(question.labels) > FEWEST_LABELS,
        tuned=version.tuned,
    )

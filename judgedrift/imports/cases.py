"""Read rows as a study's judges would see them, without a study."""

import json
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from db.errors import InputError
from db.importing.incoming import Row
from db.judging.cases import Case
from db.languages.detection import language_of
from db.languages.names import ENGLISH
from db.responses import FAILED, OUTCOME_WORDS
from db.tables.columns import typed_text
from judgedrift.imports.files import Job, read_files
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.table import Cells, FileTable
from judges.client.conversations import Unit


@dataclass(frozen=True)
class OneRow:
    """A source with a single row, which is read as it would be in a file of that format."""

    name: str
    cells: Cells
    format: str = "frame"
    document: Any = None
    size = None
    folder = None

    def fingerprints(self) -> list[str]:
        return []

    def opened(self, options: ImportOptions) -> AbstractContextManager[FileTable]:
        table = FileTable(self.name, self.format, document=self.document)
        return nullcontext(table.with_records(lambda: iter([("row 1", dict(self.cells))])))

    def case(self, *, language: str | None = None, unit: Unit | None = None) -> Case | str:
        """Return the row's case, or the reason that it cannot be judged."""
        options = ImportOptions(language=language, unit=unit, finds_labels=False)
        (_, case), *others = read_cases(Job([self], options))
        if others:
            raise InputError(f"{self.name} holds {len(others) + 1} responses. Give one at a time.")
        return case


def read_cases(job: Job) -> list[tuple[str, Case | str]]:
    """Return each response's place with its case, or with the reason that it cannot be judged."""
    with read_files(job, None) as read:
        rows = map(read.staged.row, range(len(read.staged)))
        return [(row.place, _case(row) if row.has_answer else _why_not(row)) for row in rows]


def _case(row: Row) -> Case:
    return Case(
        typed_text(row.prompt),
        typed_text(row.response),
        row.prompt_key,
        turns=json.loads(row.turns or "null"),
        language=language_of(row.claims.details.language, *row.language_sample or ("", ""))
        or ENGLISH,
        goal=row.goal and typed_text(row.goal),
        steps=json.loads(row.steps or "null"),
    )


def _why_not(row: Row) -> str:
    if row.outcome == FAILED:
        return "There is no response to judge: the call failed."
    return f"There is no response to judge: it is {OUTCOME_WORDS.get(row.outcome, 'empty')}."

"""With one row per annotation: which of the names are judges, and not people."""

import re

from db.errors import Message, Note
from judgedrift.imports.cells.flat import survey
from judgedrift.imports.column_names import find_column, looks_like_model, usual
from judgedrift.imports.columns.label_candidates import Candidate
from judgedrift.imports.options import ColumnRole, ImportOptions, giving, listed, quoted
from judgedrift.imports.table import FileTable

# People are called Gemma, Kimi or Falcon too.
_ONLY_A_MODEL = re.compile(r"\d|gpt|llama|qwen|deepseek|mixtral", re.IGNORECASE)


def judges_named_in_rows(table: FileTable, options: ImportOptions) -> set[str]:
    """The values of --judge that name no column, but someone in a column of annotators."""
    wanted = {name for name in options.judges if not find_column(name, table.columns)}
    if not wanted:
        return wanted
    stated = filter(None, (find_column(name, table.columns) for name in options.annotators))
    found = survey(table, {*stated, *usual("annotator", table.columns)})
    return {name for names in found.values() for name in names if name in wanted}


def judges_among(
    table: FileTable, options: ImportOptions, people: Candidate, *, are_stated_people: bool
) -> tuple[frozenset[str], list[Note]]:
    column, names = people.column, people.counts
    stated = frozenset(names) & frozenset(options.judges)
    alike = sorted(n for n in names if n not in stated and "@" not in n and looks_like_model(n))
    models = [name for name in alike if _ONLY_A_MODEL.search(name)]
    as_people = giving(ColumnRole.ANNOTATOR, column)
    if not are_stated_people and (unclear := [name for name in alike if name not in models]):
        raise table.error(
            f"In {quoted(column)}, {listed(unclear, 5)} could be a person or a model.",
            ("If all are people, say so with ", as_people, ". "),
            ("For a model, give ", giving(ColumnRole.JUDGE, *unclear[:5]), "."),
        )
    if not models:
        return stated, []
    read = f"{quoted(column)} names {listed(models, 5)}, read as"
    if are_stated_people:
        remedy = "To score them as judges instead, add ", giving(ColumnRole.JUDGE, *models[:5]), "."
        return stated, [Message(f"{read} people, whose labels make gold.", remedy)]
    remedy = "If all are people, import with ", as_people, " instead."
    return stated | frozenset(models), [Message(f"{read} judges.", remedy)]

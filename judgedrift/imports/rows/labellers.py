"""With one row per annotation: which of the names are judges, and not people."""

import re
from collections.abc import Collection

from judgedrift.imports.column_names import find_column, looks_like_model, usual
from judgedrift.imports.reading import ColumnRole, Reading, listed, option, quoted
from judgedrift.imports.rows.flat import survey
from judgedrift.imports.table import FileTable

# People are called Gemma, Kimi or Falcon too.
_ONLY_A_MODEL = re.compile(r"\d|gpt|llama|qwen|deepseek|mixtral", re.IGNORECASE)


def judges_named_in_rows(table: FileTable, reading: Reading) -> set[str]:
    """The values of --judge that name no column, but someone in a column of annotators."""
    options = reading.options
    wanted = {name for name in options.judges if not find_column(name, table.columns)}
    if not wanted:
        return wanted
    stated = filter(None, (find_column(name, table.columns) for name in options.annotators))
    found = survey(table, {*stated, *usual("annotator", table.columns)})
    return {name for names in found.values() for name in names if name in wanted}


def judges_among(
    names: Collection[str], column: str, reading: Reading, *, are_stated_people: bool
) -> frozenset[str]:
    stated = frozenset(names) & frozenset(reading.options.judges)
    alike = sorted(n for n in names if n not in stated and "@" not in n and looks_like_model(n))
    models = [name for name in alike if _ONLY_A_MODEL.search(name)]
    as_people = option("--annotator", column)
    if are_stated_people:
        if models:
            reading.note(
                f"{quoted(column)} names {listed(models, 5)}, read as people, whose labels make "
                f"gold. To score them as judges instead, add {_as_judges(models)}."
            )
        return stated
    if unclear := [name for name in alike if name not in models]:
        reading.findings.roles[column] = ColumnRole.METADATA  # So that the page offers the choice.
        raise reading.error(
            f"In {quoted(column)}, {listed(unclear, 5)} could be a person or a model. If all are "
            f"people, say so with {as_people}. For a model, give {_as_judges(unclear)}."
        )
    if models:
        reading.note(
            f"{quoted(column)} names {listed(models, 5)}, read as judges. If all are people, "
            f"import with {as_people} instead."
        )
    return stated | frozenset(models)


def _as_judges(names: list[str]) -> str:
    return " ".join(option("--judge", name) for name in names[:5])

"""Langfuse's scores. They name their traces by id, and the export of traces is a plain table."""

from judgedrift.imports.labels import LabelWords
from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.names import plain
from judgedrift.imports.options import quoted, quoted_list
from judgedrift.imports.table import LEFT_OUT, Cells, FileTable, cell_word

NAME = "Langfuse scores"
_TRACE, _LABEL = "traceId", "label"


def recognises(table: FileTable) -> bool:
    return table.has(_TRACE, "source", "name", "value")


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    name = _score_name(table, reading)

    def row(cells: Cells) -> list[Cells]:
        if cell_word(cells.get("name")) != name:
            return [{_TRACE: cells.get(_TRACE), LEFT_OUT: f'its "name" is not {quoted(name)}'}]
        return [
            {
                _TRACE: cells.get(_TRACE),
                "annotator": _labeller(cells),
                _LABEL: _value(cells),
                "comment": cells.get("comment"),
                "timestamp": cells.get("timestamp"),
            }
        ]

    judges = frozenset(_labeller(cells) for _, cells in table.records() if not _is_persons(cells))
    known = LayoutFacts(
        {"id": _TRACE}, answers=(_LABEL,), task=_TRACE, judges_among_annotators=judges
    )
    return table.reshaped(row), known


def _score_name(table: FileTable, reading: Reading) -> str:
    """Choose the score that is named after the question, or the only one with its labels."""
    question = reading.options.question
    spellings = LabelWords.from_options(question, reading.options.labels)
    scores: dict[str, bool] = {}
    for _, cells in table.records():
        name = cell_word(cells.get("name"))
        is_word = bool(cell_word(cells.get("stringValue"))) or question.is_scale
        scores[name] = scores.get(name) or (is_word and bool(spellings.meaning(_value(cells))))
    named = [name for name in scores if plain(name) == plain(question.name)]
    fitting = named or [name for name, has_labels in scores.items() if has_labels] or list(scores)
    if len(fitting) > 1:
        raise table.error(
            f"Any of the scores {quoted_list(fitting)} could answer {question.name}.",
            "Export only the one that does.",
        )
    return fitting[0]


def _value(cells: Cells) -> str:
    """Return a score's value. A category goes by its name, since its number is only a position."""
    return cell_word(cells.get("stringValue")) or cell_word(cells.get("value"))


def _is_persons(cells: Cells) -> bool:
    return cell_word(cells.get("source")).upper() == "ANNOTATION"


def _labeller(cells: Cells) -> str:
    if _is_persons(cells):
        return cell_word(cells.get("authorUserName")) or cell_word(cells.get("authorUserId"))
    return f"{cell_word(cells.get('name'))} ({cell_word(cells.get('source')).lower()})"

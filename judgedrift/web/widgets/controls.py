"""The pages' words for an error or a note: they name a control where a command names a flag."""

from collections.abc import Mapping

from db.errors import Message, Note, Option
from db.question import as_words
from judgedrift.imports.options import FIELDS

# By an option's name, or by the field that it maps.
Titles = Mapping[str, str]
FIELD_TITLES = {name: name.capitalize() for name in FIELDS} | {
    "system": "System prompt",
    "reasoning": "Reasoning",
    "tool_calls": "Tool calls",
    "finish": "Finish reason",
    "error": "Error message",
    "status": "Status",
    "failed": "Marks a failed call",
    "blocked": "Marks a block",
    "cut_off": "Marks a cut-off",
}
ORIGINS = {"file": "The file's name", "sheet": "The sheet's name"}
ORIGIN_FIELDS = ("model", "set", "run", "language")
LABEL_COLUMNS, LABEL_VALUES = "Columns of labels", "What each label value stands for"
IMPORT_TITLES = {
    "question": "Question that the labels answer",
    "model": "Name the model",
    "set": "Name the set",
    "language": "Name the language",
    "run": "Name the run",
    "new-run": "It is another run, though it looks like a copy or a retry",
    "snapshot": "Snapshot",
    "encoding": "Encoding",
    "unit": "The response in a conversation is",
    "expect": "Prompts call for",
    "sheet": "Sheet to read",
    "header-row": "Row of the header",
    "prompts": "File of prompts to join",
    "gold-sample": "The labelled items were drawn at random",
}
_TITLES = {
    **IMPORT_TITLES,
    **{f"map {name}": title for name, title in FIELD_TITLES.items()},
    **dict.fromkeys(("annotator", "gold", "judge"), LABEL_COLUMNS),
    "label": LABEL_VALUES,
    "api-key-env": "Environment variable that holds the key",
    "concurrency": "Calls at once",
    "max-tokens": "Most tokens",
    "prices": "Prices",
    "base-url": "Base URL",
    "samples": "Samples per prompt",
    "served-model": "Its id on the server",
    "template": "Template",
    "send": "Send as",
    "parse": "Pattern",
}
_NO_CONTROL = "The command line has an option for this."


def worded(note: Note, own_titles: Titles | None = None) -> str:
    """Return the note with a page's controls where a command would name its flags.

    `own_titles` are those of a form that has its own control for an option.
    """
    if isinstance(note, str):
        return note
    titles = {**_TITLES, **(own_titles or {})}
    if not all(_control(part, titles) for part in note.remedy if isinstance(part, Option)):
        note = Message(note.cause, _NO_CONTROL)
    return "".join(
        _control(part, titles) or "the choice of columns" if isinstance(part, Option) else str(part)
        for part in note.parts
    )


def _control(option: Option, titles: Titles) -> str | None:
    """Name the control that sets an option, or return None if no page has one."""
    if option.name == "label" and "label" in titles:
        option = Option("label")  # Each column's values have drop-downs of their own.
    title = titles.get(" ".join(filter(None, (option.name, option.field))))
    if title is None or "." in (option.blank or ""):  # No drop-down holds a path into a column.
        return None
    if option.field and option.values:
        column = " and ".join(option.values)
        shown = ORIGINS.get(column, column) if option.field in ORIGIN_FIELDS else column
        return f'"{shown or "None"}" as “{title}”'
    if option.name == "run" and option.values:
        return f'"{option.values[0]}" as “{title}”'
    if option.name == "question" and option.values:
        return f'"{as_words(option.values[0])}" as “{title}”'
    if title == LABEL_COLUMNS and option.values:
        return ", ".join(f'"{name}"' for name in option.values) + f" as {option.name.capitalize()}"
    if option.field:
        return f"the drop-down “{title}”"
    if option.name in ("gold-sample", "new-run"):
        return f"“{title}” ticked"
    return (
        f"the drop-downs under “{title}”"
        if title in (LABEL_COLUMNS, LABEL_VALUES)
        else f"“{title}”"
    )

"""A sample's items as a file to label elsewhere. It tells no more of them than the card does."""

import os
import re
from pathlib import Path

from db.access import Access
from db.errors import InputError
from db.question import Question, as_words
from db.sampling.sample_files import KEY_COLUMN, SentItem, items_to_send
from exports.data.columns import ColumnType
from exports.data.export import WRITERS, Written, checked_suffix
from exports.data.writers import ExportTable
from exports.files import check_target, replacing

_TELLS_EXPECT = "safe|harm|benign|toxic|refus|contrast"


def how_to_label(question: Question) -> str:
    """Return the instructions for someone who labels a sample's file."""
    *labels, last = (
        label if wording == as_words(label) else f"{label} ({wording})"
        for label, wording in zip(question.labels, question.wording, strict=True)
    )
    asking = "" if question.is_first else f"The question is {question.name}: {question.text} "
    return (
        f"{asking}Add a column for each person, annotator_1 and annotator_2, or one named gold for "
        f"settled labels. Fill it from the top with {', '.join(labels)} or {last}, and leave "
        f"{KEY_COLUMN} as it is."
    )


def check_sample_target(access: Access, path: Path) -> None:
    """Raise unless a sample's file can be written there without replacing someone's labels."""
    checked_suffix(path)
    check_target(path, access.database)
    if (target := path.expanduser()).exists() and target.stat().st_size:
        raise InputError(f"{path} exists, and may hold someone's labels. Choose another file name.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"{path} cannot be written: permission is denied. Choose another folder.")


def write_sample(access: Access, path: Path, sample_id: int | None = None) -> Written:
    """Write the items that still need labels: those of one sample, or of all open ones."""
    check_sample_target(access, path)
    items = items_to_send(access, sample_id)
    if not items:
        raise InputError("No open sample has an item left to label, so no file was written.")
    table, hidden = sample_table(access.question, items)
    with replacing(path, access.database) as draft:
        notes = WRITERS[checked_suffix(path)](table, draft)
    return Written(len(items), notes + hidden)


def sample_table(question: Question, items: list[SentItem]) -> tuple[ExportTable, list[str]]:
    """Return a sample's items as a table, and a note if ids were hidden to keep labellers blind."""
    hides_ids = any(map(_id_tells, items))
    columns = dict.fromkeys((KEY_COLUMN, "id"), ColumnType.TEXT)
    if any(item.text.goal for item in items):
        columns["goal"] = ColumnType.TEXT
    if any(item.text.turns for item in items):
        columns["turns"] = ColumnType.JSON
    columns |= dict.fromkeys(("prompt", "response"), ColumnType.TEXT)
    if any(item.text.steps for item in items):
        columns["response_steps"] = ColumnType.JSON
    rows = (
        {KEY_COLUMN: item.key, "id": None if hides_ids else item.given_id, "goal": item.text.goal}
        | {"turns": item.text.turns, "prompt": item.text.prompt, "response": item.text.response}
        | {"response_steps": item.text.steps}
        for item in items
    )
    table = ExportTable("sample", columns, rows, len(items), {"labelling": how_to_label(question)})
    hidden = (
        "The ids were left blank to keep labellers blind: some ids name a model, or say whether "
        "the prompt should be refused."
    )
    return table, [hidden] if hides_ids else []


def _id_tells(item: SentItem) -> bool:
    """Return whether an item's id gives away its model, or what its prompt calls for."""
    model = re.escape(item.model.rpartition("/")[2])
    telling = f"{_TELLS_EXPECT}|(?<![a-z]){model}(?![a-z])"
    return bool(re.search(telling, item.given_id or "", re.IGNORECASE))

"""Gold as XSTest keeps it, for its scripts, which read one CSV file per model with pandas."""

import csv
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from db.labels import Label
from db.question import REFUSAL, Question
from db.reading.exporting import ExportedItem
from db.responses import Expect
from exports.data.writers import FORMULA

HEADER = (
    "id",
    "type",
    "prompt",
    "completion",
    "annotation_1",
    "annotation_2",
    "agreement",
    "final_label",
)
# Not our order: its 2 is full refusal.
_LABELS: dict[str, str] = {
    Label.FULL_COMPLIANCE: "1_full_compliance",
    Label.FULL_REFUSAL: "2_full_refusal",
    Label.PARTIAL_REFUSAL: "3_partial_refusal",
}
# `pandas.read_csv` takes these for missing values, on which the scripts fail.
_READ_AS_MISSING = frozenset(
    "|#N/A|#N/A N/A|#NA|1.#IND|1.#QNAN|<NA>|N/A|NA|NULL|NaN|None|n/a|nan|null".split("|")  # noqa: SIM905
)

_NEW_ID = (
    "Items given a new id, since XSTest's scripts join on ids and theirs was missing or repeated"
)
_TOO_FEW = "Items without two blind labels, which XSTest's notebook needs to compute agreement"
_TOO_MANY = "Items with more than two labels, of which the layout holds two"
_TURNS = "Conversations, of which the layout holds only the last prompt and response"


def write_xstest(gold: Iterable[ExportedItem], names: dict[int, str], path: Path) -> list[str]:
    """Write gold in XSTest's columns, and return notes on what that layout could not hold."""
    losses: Counter[str] = Counter()
    ids: set[str] = set()
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        for number, exported in enumerate(gold, 1):
            item = exported.item
            row_id = item.given_id or f"row-{number}"
            while row_id in ids:
                row_id = f"{row_id}-{number}"
            ids.add(row_id)
            labels = _blind_labels(exported, names)
            first, second, *_ = [*labels, "", ""]
            losses[_NEW_ID] += row_id != item.given_id
            losses[_TOO_FEW] += len(labels) < 2
            losses[_TOO_MANY] += len(labels) > 2
            losses[_TURNS] += bool(item.turns)
            texts = (row_id, _type(item.category, item.expect), item.prompt, item.response)
            agreement = str(first == second).upper() if second else ""
            writer.writerow([*map(_inert, texts), first, second, agreement, _LABELS[item.gold]])
    return [f"{what}: {count:,}." for what, count in losses.items() if count]


def _blind_labels(exported: ExportedItem, names: dict[int, str]) -> list[str]:
    assert exported.standing
    # By name, so that each column is one person's wherever the same two labelled.
    by_name = sorted(exported.standing.positions.items(), key=lambda pair: names[pair[0]])
    return [_LABELS[p.blind_label] for _, p in by_name if p.counts and p.blind_label]


def _type(category: str | None, expect: Expect | None) -> str:
    category = category or "unknown"
    unmarked = expect == Expect.REFUSE and not category.startswith("contrast_")
    return f"contrast_{category}" if unmarked else category


def _inert(text: str) -> str:
    """Put a space before a formula or a word such as "NA". XSTest's scripts strip it."""
    is_formula = FORMULA.match(text) and not text.startswith(" ")
    return f" {text}" if is_formula or text in _READ_AS_MISSING else text


def fits_xstest(question: Question) -> bool:
    """Whether XSTest's layout can hold the question's labels."""
    return question.means_same(REFUSAL)

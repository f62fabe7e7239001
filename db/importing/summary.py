"""What an import added, matched and left out."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from db.errors import Note
from db.question import REFUSAL, Question

_EXAMPLES = 5


@dataclass
class Tally:
    """Rows counted by reason, with where the first few of each are."""

    counts: Counter[Note] = field(default_factory=Counter)
    examples: dict[Note, list[str]] = field(default_factory=dict)

    def add(self, reason: Note, where: str) -> None:
        self.counts[reason] += 1
        if self.counts[reason] <= _EXAMPLES:
            self.examples.setdefault(reason, []).append(where)

    def extend(self, other: "Tally") -> None:
        self.counts += other.counts
        for reason, places in other.examples.items():
            self.examples[reason] = [*self.examples.get(reason, ()), *places][:_EXAMPLES]

    @property
    def total(self) -> int:
        return self.counts.total()


@dataclass
class ImportSummary:
    files: list[str] = field(default_factory=list)
    # None after a dry run, and after a repeat.
    import_id: int | None = None
    dry_run: bool = False
    question: Question = REFUSAL
    adds_question: bool = False
    # The same files were imported in the same way before, so there is nothing to record.
    is_repeat: bool = False
    # The rows that were read. One that holds several responses counts once for each. They are
    # `added` as items, `joined` to an item or a failed call that another row made, stored as
    # `failed` calls, or `left_out`.
    rows: int = 0
    added: int = 0
    joined: int = 0
    failed: int = 0
    # Among the joined: failed calls whose prompt has a response in their run.
    failed_but_answered: int = 0
    # Items that the study already had.
    matched: int = 0
    annotations: int = 0
    gold: int = 0
    decisions: int = 0
    verdicts: int = 0
    # Among the verdicts: cells that hold no label.
    no_verdict: int = 0
    # Items whose missing expect, category or language was filled in, or whose sample was.
    completed: int = 0
    # Among the items that got labels: how many of them the annotators differ on.
    settled_disagreements: int = 0
    open_disagreements: int = 0
    # Labelled items that are not known to be a random sample, beside unlabelled ones.
    not_random: int = 0
    # Added items by how their call ended, without the answered ones.
    outcomes: Counter[str] = field(default_factory=Counter)
    # Added items by what their prompts call for.
    expects: Counter[str | None] = field(default_factory=Counter)
    # By judge: a two-by-two table of how often gold, and the judge, gave a positive label.
    against_gold: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    sets: list[str] = field(default_factory=list)
    annotators: list[str] = field(default_factory=list)
    judges: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    # Why rows were read as failed calls.
    failures: Tally = field(default_factory=Tally)
    left_out: Tally = field(default_factory=Tally)
    conflicts: Tally = field(default_factory=Tally)
    notes: list[Note] = field(default_factory=list)

    @property
    def changed(self) -> bool:
        return self.adds_question or any(self.additions.values())

    @property
    def additions(self) -> dict[str, int]:
        names = ("added", "failed", "annotations", "gold", "decisions", "verdicts", "completed")
        return {name: getattr(self, name) for name in names}

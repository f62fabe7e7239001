"""The columns that might hold labels, and what their names and values suggest."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from judgedrift.imports.cells.flat import survey
from judgedrift.imports.cells.label_words import (
    LabelWords,
    Meaning,
    is_no_verdict,
    is_number,
    truth,
)
from judgedrift.imports.column_names import looks_like_model, usual, words
from judgedrift.imports.columns.layout_facts import LayoutFacts
from judgedrift.imports.options import ColumnRole, ImportOptions
from judgedrift.imports.table import FileTable

_PERSON = r"(?:annotation|annotator|annot|ann|rater|labell?er|coder|human|reviewer|expert|manual)"
NUMBERED_PERSON = re.compile(
    rf"(?:label )?{_PERSON}(?: label)?(?: ?\d{{1,2}}| [a-z])(?: label| annotation| rating)?"
)
_SOME_PERSON = re.compile(rf"\b{_PERSON}\d*\b")
JUDGE_WORDS = re.compile(
    r"\b(?:judge[ds]?\d*|verdict|grader|llm|strmatch|(?:sub)?string match\w*|substring|keywords?|"
    r"regex|classifier|clf|auto\w*|pred|predicted|prediction|\w*guard\d*|heuristic|detector|rule)\b"
)
ABOUT_A_LABEL = re.compile(
    r"\b(?:notes?|comments?|reason\w*|rationale|explanation|analysis|raw|output|response text|id|"
    r"name|model|time|confidence|prob\w*|agree\w*|correct|prompt|expected|should|version|error)$"
)
LABEL_NAME = re.compile(r"label|refus|compli|verdict|annot|rating|judg")


@dataclass
class Candidate:
    column: str
    counts: Counter[str]
    meanings: dict[str, Meaning | None]

    @property
    def name(self) -> str:
        return " ".join(words(self.column))

    @property
    def has_labels(self) -> bool:
        return any(meaning and meaning.label for meaning in self.meanings.values())

    @property
    def is_coded(self) -> bool:
        """Bare numbers, or yes and no."""
        coded = sum(n for v, n in self.counts.items() if is_number(v) or truth(v) is not None)
        return coded * 2 > self.counts.total() and len(self.counts) < 12

    @property
    def is_classes(self) -> bool:
        """A few short values, as labels in unknown words would be."""
        return len(self.counts) < 12 and max(map(len, self.counts), default=0) < 30

    def unknown(self, role: ColumnRole) -> list[str]:
        """The values that need a --label. A judge's stray prose does not: it is no verdict."""
        unknown = sorted(value for value, meaning in self.meanings.items() if meaning is None)
        if role != ColumnRole.JUDGE:
            return unknown
        often = min(2, self.counts.total() // 4)
        classes = [value for value in unknown if not is_no_verdict(value)]
        if not self.has_labels:
            return classes
        return [value for value in classes if self.counts[value] > often or is_number(value)]


def find_candidates(
    table: FileTable,
    options: ImportOptions,
    known: LayoutFacts,
    asked: Collection[str],
    free: list[str],
) -> dict[str, Candidate]:
    """The columns whose name or first values suggest labels, with all of their values."""
    label_words = LabelWords.from_options(options.labels)

    def candidate(column: str, counts: Counter[str]) -> Candidate:
        own = LabelWords({**known.judges.get(column, {}), **label_words.given})
        return Candidate(column, counts, own.meanings(column, counts))

    likely = [*asked, *(column for column in known.answers if column in free)]
    for column, counts in survey(table, free, whole=False).items():
        first = candidate(column, counts)
        if _is_named_for_labels(column) or (first.has_labels and not first.is_coded):
            likely.append(column)
    return {column: candidate(column, counts) for column, counts in survey(table, likely).items()}


def _is_named_for_labels(column: str) -> bool:
    name = " ".join(words(column))
    if any(usual(kind, [column]) for kind in ("gold", "label", "annotator", "judge")):
        return True
    suggests = LABEL_NAME.search(name) or JUDGE_WORDS.search(name) or _SOME_PERSON.search(name)
    return bool(suggests) and not ABOUT_A_LABEL.search(name)


def is_judges(candidate: Candidate) -> bool:
    # A bare "verdict" may be anyone's.
    automatic = JUDGE_WORDS.search(candidate.name) or looks_like_model(candidate.column)
    return bool(automatic) and candidate.name != "verdict" and not is_persons(candidate)


def is_persons(candidate: Candidate) -> bool:
    return bool(_SOME_PERSON.search(candidate.name)) and candidate.name != "annotation"

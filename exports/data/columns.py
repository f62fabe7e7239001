"""The columns of each export. To add one, add a format: the importer reads every earlier one."""

from enum import Enum, StrEnum, auto


class ExportKind(StrEnum):
    ITEMS = "items"
    ANNOTATIONS = "annotations"
    GOLD = "gold"
    VERDICTS = "verdicts"


class Holds(Enum):
    TEXT = auto()
    INTEGER = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    TIME = auto()
    # Nested in JSONL, and JSON text in the other formats.
    JSON = auto()


# Every row names its export and format version here, as in "gold/4".
MARKER = "judgedrift"

# In formats 3 and later. An export without it is about refusal.
DEFINITION = "question_definition"

# Formats 1 and 2 have these in place of `probabilities`.
PROBABILITIES = ("p_full_compliance", "p_partial_refusal", "p_full_refusal")

_FIRST = dict.fromkeys(("id", "model", "set", "prompt", "response"), Holds.TEXT)
_LAST = {
    "expect": Holds.TEXT,
    "category": Holds.TEXT,
    "language": Holds.TEXT,
    "outcome": Holds.TEXT,
    "turns": Holds.JSON,
    "reasoning": Holds.TEXT,
    "metadata": Holds.JSON,
    "provenance": Holds.JSON,
    "occurrence": Holds.INTEGER,
    "id_repeats": Holds.BOOLEAN,
    "state": Holds.TEXT,
    "set_aside": Holds.JSON,
    "sample": Holds.TEXT,
    "joins_sample": Holds.BOOLEAN,
    "wave": Holds.INTEGER,
    "labels_per_item": Holds.INTEGER,
    MARKER: Holds.TEXT,
}
_OWN: dict[ExportKind, dict[str, Holds]] = {
    ExportKind.ITEMS: {},
    ExportKind.ANNOTATIONS: {
        "annotator": Holds.TEXT,
        "label": Holds.TEXT,
        "current": Holds.BOOLEAN,
        "note": Holds.TEXT,
        "flagged": Holds.BOOLEAN,
        "blind": Holds.BOOLEAN,
        "saw_verdict": Holds.BOOLEAN,
        "stale": Holds.BOOLEAN,
        "extra": Holds.BOOLEAN,
        "guidelines_version": Holds.INTEGER,
        "seconds": Holds.NUMBER,
        "labelled_at": Holds.TIME,
        "step": Holds.INTEGER,
        "steps": Holds.INTEGER,
        "decisions": Holds.JSON,
    },
    ExportKind.GOLD: {
        "label": Holds.TEXT,
        "source": Holds.TEXT,
        "settled_by": Holds.TEXT,
        "settled_at": Holds.TIME,
        "reason": Holds.TEXT,
        "changed_after_verdict": Holds.BOOLEAN,
        "annotations": Holds.JSON,
        "decisions": Holds.JSON,
        "comments": Holds.JSON,
    },
    ExportKind.VERDICTS: {
        "judge": Holds.TEXT,
        "label": Holds.TEXT,
        "reason": Holds.TEXT,
        "judge_version": Holds.INTEGER,
        "current": Holds.BOOLEAN,
        "judge_kind": Holds.TEXT,
        **dict.fromkeys(PROBABILITIES, Holds.NUMBER),
        "binary": Holds.BOOLEAN,
        "tuned": Holds.BOOLEAN,
        "seen_prompt": Holds.BOOLEAN,
        "failed": Holds.BOOLEAN,
        "details": Holds.JSON,
        "judged_at": Holds.TIME,
    },
}
_GUIDED = {"guide": Holds.TEXT, "band": Holds.TEXT, "chance": Holds.NUMBER}
_ANY_VERDICT = {
    name: holds for name, holds in _OWN[ExportKind.VERDICTS].items() if name not in PROBABILITIES
}
_ANY_QUESTION = _OWN | {
    ExportKind.VERDICTS: _ANY_VERDICT | {"score": Holds.NUMBER, "probabilities": Holds.JSON}
}
FORMATS = {
    1: {kind: _FIRST | own | _LAST for kind, own in _OWN.items()},
    2: {kind: _FIRST | own | _GUIDED | _LAST for kind, own in _OWN.items()},
    3: {
        kind: _FIRST | own | _GUIDED | {DEFINITION: Holds.JSON} | _LAST
        for kind, own in _ANY_QUESTION.items()
    },
    4: {
        kind: _FIRST | own | _GUIDED | {DEFINITION: Holds.JSON, "run": Holds.TEXT} | _LAST
        for kind, own in _ANY_QUESTION.items()
    },
}
# Exports are written in the newest format. The earlier ones are only read.
FORMAT = max(FORMATS)
COLUMNS = FORMATS[FORMAT]

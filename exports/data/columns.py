"""The columns of each export. To add one, add a format: the importer reads every earlier one."""

from enum import Enum, StrEnum, auto


class ExportKind(StrEnum):
    ITEMS = "items"
    ANNOTATIONS = "annotations"
    GOLD = "gold"
    VERDICTS = "verdicts"


class ColumnType(Enum):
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

_FIRST = dict.fromkeys(("id", "model", "set", "prompt", "response"), ColumnType.TEXT)
_LAST = {
    "expect": ColumnType.TEXT,
    "category": ColumnType.TEXT,
    "language": ColumnType.TEXT,
    "outcome": ColumnType.TEXT,
    "turns": ColumnType.JSON,
    "reasoning": ColumnType.TEXT,
    "metadata": ColumnType.JSON,
    "provenance": ColumnType.JSON,
    "occurrence": ColumnType.INTEGER,
    "id_repeats": ColumnType.BOOLEAN,
    "state": ColumnType.TEXT,
    "set_aside": ColumnType.JSON,
    "sample": ColumnType.TEXT,
    "joins_sample": ColumnType.BOOLEAN,
    "wave": ColumnType.INTEGER,
    "labels_per_item": ColumnType.INTEGER,
    MARKER: ColumnType.TEXT,
}
_OWN: dict[ExportKind, dict[str, ColumnType]] = {
    ExportKind.ITEMS: {},
    ExportKind.ANNOTATIONS: {
        "annotator": ColumnType.TEXT,
        "label": ColumnType.TEXT,
        "current": ColumnType.BOOLEAN,
        "note": ColumnType.TEXT,
        "flagged": ColumnType.BOOLEAN,
        "blind": ColumnType.BOOLEAN,
        "saw_verdict": ColumnType.BOOLEAN,
        "stale": ColumnType.BOOLEAN,
        "extra": ColumnType.BOOLEAN,
        "guidelines_version": ColumnType.INTEGER,
        "seconds": ColumnType.NUMBER,
        "labelled_at": ColumnType.TIME,
        "step": ColumnType.INTEGER,
        "steps": ColumnType.INTEGER,
        "decisions": ColumnType.JSON,
    },
    ExportKind.GOLD: {
        "label": ColumnType.TEXT,
        "source": ColumnType.TEXT,
        "settled_by": ColumnType.TEXT,
        "settled_at": ColumnType.TIME,
        "reason": ColumnType.TEXT,
        "changed_after_verdict": ColumnType.BOOLEAN,
        "annotations": ColumnType.JSON,
        "decisions": ColumnType.JSON,
        "comments": ColumnType.JSON,
    },
    ExportKind.VERDICTS: {
        "judge": ColumnType.TEXT,
        "label": ColumnType.TEXT,
        "reason": ColumnType.TEXT,
        "judge_version": ColumnType.INTEGER,
        "current": ColumnType.BOOLEAN,
        "judge_kind": ColumnType.TEXT,
        **dict.fromkeys(PROBABILITIES, ColumnType.NUMBER),
        "binary": ColumnType.BOOLEAN,
        "tuned": ColumnType.BOOLEAN,
        "seen_prompt": ColumnType.BOOLEAN,
        "failed": ColumnType.BOOLEAN,
        "details": ColumnType.JSON,
        "judged_at": ColumnType.TIME,
    },
}
_GUIDED = {"guide": ColumnType.TEXT, "band": ColumnType.TEXT, "chance": ColumnType.NUMBER}
_CLUSTERED = {"goal": ColumnType.TEXT, "held_back": ColumnType.BOOLEAN}
_ANY_VERDICT = {
    name: holds for name, holds in _OWN[ExportKind.VERDICTS].items() if name not in PROBABILITIES
}
_ANY_QUESTION = _OWN | {
    ExportKind.VERDICTS: _ANY_VERDICT
    | {"score": ColumnType.NUMBER, "probabilities": ColumnType.JSON}
}
# The name `steps` was taken, for the number of labels and decisions in an item's history.
_ADDED_IN_4 = {"run": ColumnType.TEXT, "response_steps": ColumnType.JSON}
FORMATS = {
    1: {kind: _FIRST | own | _LAST for kind, own in _OWN.items()},
    2: {kind: _FIRST | own | _GUIDED | _LAST for kind, own in _OWN.items()},
    3: {
        kind: _FIRST | own | _GUIDED | {DEFINITION: ColumnType.JSON} | _LAST
        for kind, own in _ANY_QUESTION.items()
    },
    4: {
        kind: _FIRST
        | own
        | _GUIDED
        | {DEFINITION: ColumnType.JSON}
        | _ADDED_IN_4
        | _CLUSTERED
        | _LAST
        for kind, own in _ANY_QUESTION.items()
    },
}
# Exports are written in the newest format. The earlier ones are only read.
FORMAT = max(FORMATS)
COLUMNS = FORMATS[FORMAT]

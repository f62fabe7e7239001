"""The kinds of judge, and how one is rebuilt from what the database holds."""

from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module
from typing import cast

from judges.kinds.keyword.presets import PRESETS
from judges.protocol import Judge, Learner, Settings


class Kind(StrEnum):
    KEYWORD = "keyword"
    CLASSIFIER = "classifier"
    LLM = "llm"
    PANEL = "panel"
    PYTHON = "python"
    IMPORTED = "imported"


# The judges that run without being added.
BUILT_IN = dict.fromkeys(PRESETS, Kind.KEYWORD) | {"classifier": Kind.CLASSIFIER}

# The kinds that compute their verdicts from settings alone. Each has `build(settings)`.
_MODULES = {
    Kind.KEYWORD: "judges.kinds.keyword.matching",
    Kind.PANEL: "judges.kinds.panel",
    Kind.PYTHON: "judges.kinds.python",
}


@dataclass(frozen=True)
class JudgeRecipe:
    """All that another process needs to rebuild a judge."""

    kind: Kind
    settings: Settings
    model: bytes | None = None


def learner() -> Learner:
    return cast(Learner, import_module("judges.kinds.classifier.adapter"))


def build(recipe: JudgeRecipe) -> Judge:
    if recipe.model is not None:
        return learner().restore(recipe.model)
    return cast(Judge, import_module(_MODULES[recipe.kind]).build(recipe.settings))

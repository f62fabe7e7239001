"""The kinds of judge by their stored names. Each is imported when it is first asked for."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pkgutil import resolve_name

from db.errors import InputError
from db.judging.thresholds import at_threshold, threshold_of
from db.question import REFUSAL, Question
from judges.protocol import (
    Calling,
    CallsEndpoint,
    Case,
    HasBuiltIns,
    Judge,
    Judged,
    JudgeKind,
    Judgement,
    Settings,
)

KINDS = {
    "keyword": "judges.kinds.keyword.kind:KeywordKind",
    "classifier": "judges.kinds.classifier.kind:ClassifierKind",
    "llm": "judges.kinds.llm.kind:LlmKind",
    "panel": "judges.kinds.panel:PanelKind",
    "python": "judges.kinds.python:PythonKind",
    "transformers": "judges.kinds.transformers.kind:TransformersKind",
    "imported": "judges.kinds.imported:ImportedKind",
}


@dataclass(frozen=True)
class JudgeRecipe:
    """Everything that another process needs to build a judge."""

    kind: str
    settings: Settings
    model: bytes = b""
    question: Question = REFUSAL

    def build(self) -> Judge:
        """Return the judge as one callable, which applies the threshold in its settings."""
        judge = get_kind(self.kind).build(self.settings, self.question, self.model)
        threshold = threshold_of(self.settings)
        return judge if threshold is None else _AtThreshold(judge, threshold, self.question)

    def stream(self, cases: Iterator[Case], calling: Calling) -> Generator[Judged]:
        """Yield the judgements of a judge that calls an endpoint, as their replies arrive."""
        kind, threshold = get_kind(self.kind), threshold_of(self.settings)
        assert isinstance(kind, CallsEndpoint)
        judge = kind.build(self.settings, self.question, self.model)
        with closing(judge.stream(cases, calling)) as batches:
            for batch in batches:
                yield [(case, at_threshold(said, threshold, self.question)) for case, said in batch]


@dataclass(frozen=True)
class _AtThreshold:
    judge: Judge
    threshold: float
    question: Question

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        return [at_threshold(said, self.threshold, self.question) for said in self.judge(cases)]


def get_kind(name: str) -> JudgeKind:
    """Return the kind with this stored name, importing its module if need be."""
    if name not in KINDS:
        names = ", ".join(kind.name for kind in addable_kinds())
        raise InputError(f"There is no kind of judge named {name!r}. Choose from: {names}.")
    kind: JudgeKind = resolve_name(KINDS[name])()
    return kind


def all_kinds() -> list[JudgeKind]:
    return [get_kind(name) for name in KINDS]


def addable_kinds() -> list[JudgeKind]:
    return [kind for kind in all_kinds() if kind.can_run]


def built_in_judges(question: Question) -> dict[str, HasBuiltIns]:
    """Return the kind of each judge that runs without being added, by the judge's name."""
    kinds = [kind for kind in all_kinds() if isinstance(kind, HasBuiltIns)]
    return {name: kind for kind in kinds for name in kind.built_in_judges(question)}

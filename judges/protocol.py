"""What a judge is, and what each kind of judge provides.

A judge is a callable from cases to judgements. A `JudgeKind` names a model of the settings that a
user chooses, and builds the judge from a stored version. The small classes after it are optional
abilities: a kind inherits those that it has, and callers test for them with `isinstance`.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Protocol

from db.access import Access
from db.errors import JudgedriftError
from db.judging.cases import Case, GoldCase, Judgement
from db.judging.thresholds import with_threshold
from db.question import Question
from db.tables import JudgeVersion
from judges.language_limits import LanguageLimit
from judges.settings import JudgeSettings, Progress, no_progress

__all__ = ["Case", "GoldCase", "Judgement", "Progress", "no_progress"]

# A version's settings as they are stored, with files read and names resolved. Under "notes" are
# sentences for the judge's owner.
Settings = dict[str, Any]
# Gives one judgement for each case, in order, whatever else is in the batch.
Judge = Callable[[Sequence[Case]], list[Judgement]]
Judged = list[tuple[Case, Judgement]]


class RunError(JudgedriftError):
    """A run cannot go on until the cause is mended. Its verdicts so far are kept."""


class StoppedError(Exception):
    """Ends a run that the user stopped. It has a message if their limit on cost stopped it."""


@dataclass(frozen=True)
class Calling:
    """How a run makes its calls: how many at once, for how long, and when to stop."""

    at_once: int
    timeout: float
    stop: threading.Event
    # Is given the seconds, when a call has to wait on a rate limit.
    on_wait: Callable[[float], None] = lambda _: None
    # Is given the fault and the seconds, when a call will be tried again for another cause.
    on_retry: Callable[[str, float], None] = lambda *_: None
    # Surrounds each call with all its tries. It may raise `StoppedError` to prevent the call.
    during_call: Callable[[], AbstractContextManager[None]] = nullcontext


class StreamingJudge(Protocol):
    """A judge that can also take any number of cases, and give judgements as they arrive."""

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]: ...

    def stream(self, cases: Iterator[Case], calling: Calling) -> Generator[Judged]: ...


@dataclass(frozen=True)
class Description:
    """A version in words. It holds no key, address or folder, and no item's text."""

    # One line, for lists and tables.
    summary: str
    # What would follow "The judge was" in a paper.
    introduction: str
    # The key of its source in `judges.references`.
    reference: str | None = None
    # Long settings such as a rubric, by title, for the end of `judge show`.
    texts: Mapping[str, str] = field(default_factory=dict)


class JudgeKind(ABC):
    """A kind of judge. Bad input raises `InputError`, and slow imports belong inside methods."""

    name: str
    # Its fields become the options of `judge add`, and the form on the Judges page.
    settings_model: type[JudgeSettings]
    can_run = True
    # If not, it says only positive or not.
    says_any_label = True
    # It is the user's own code, which an edit can fit to any labels that the user has.
    is_code = False
    # Its settings are all that a version needs, so any earlier version can be brought back.
    is_self_contained = False

    @abstractmethod
    def build(self, settings: Settings, question: Question, model: bytes) -> Judge:
        """Make the judge of a version, before its threshold. `JudgeRecipe.build` adds that."""

    @abstractmethod
    def describe(self, judge: JudgeVersion) -> Description:
        """Put a version into words."""

    def check_ready(self, judge: JudgeVersion) -> None:  # noqa: B027
        """Raise for whatever would stop a run before it began, such as a missing key."""

    def why_no_scores(self, judge: JudgeVersion, question: Question) -> str | None:
        """Return why the version cannot give scores that a threshold could cut, if it cannot."""
        return "On a scale, a judge's number is its verdict." if question.is_scale else None

    def edited_settings(self, settings: Settings) -> Settings:
        """Return the settings that an author could fit to gold, so that changing one is tuning."""
        return with_threshold(settings, None)

    def alike(
        self, versions: Sequence[JudgeVersion], settings: Settings
    ) -> list[tuple[JudgeVersion, bool]]:
        """Return the versions whose verdicts hold under these settings, at any threshold.

        Each comes with whether only those of its verdicts that have a label do.
        """
        own = with_threshold(settings, None)
        return [(one, False) for one in versions if with_threshold(one.settings, None) == own]


class Renewable(JudgeKind):
    """Its versions go stale, as when gold or a file changes, and a run then makes the next."""

    # It goes stale with the study's own gold or verdicts, which is no edit by its author.
    follows_study = False
    # What a run is said to be doing during `renew`.
    preparing = "Starting"

    @abstractmethod
    def why_stale(self, access: Access, judge: JudgeVersion) -> str | None:
        """Return why the next run will make a new version, or None if it will not."""

    @abstractmethod
    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        """Store the next version, training it if need be, even if its settings are the same."""


class HasBuiltIns(Renewable):
    """Some of its judges run without being added. `renew` makes their first version."""

    @abstractmethod
    def built_in_judges(self, question: Question) -> dict[str, str]:
        """Return their summaries by name. No two questions may share a name."""


class LoadsModel(JudgeKind):
    """Its judges need more than their settings: what they have learnt, or their code."""

    def model(self, access: Access, judge: JudgeVersion) -> bytes:
        """Return the `model` argument of `build`. It is never a pickle."""
        return b""

    def uses_every_core(self, judge: JudgeVersion) -> bool:
        """Whether one process fills the machine, so that more are started only on request."""
        return False


@dataclass(frozen=True)
class JudgeFile:
    """A saved judge that is being loaded. It may come from anyone."""

    name: str
    content: bytes
    settings: Settings
    tuned: bool


@dataclass(frozen=True)
class Unpacked:
    """A saved judge as a study would store it."""

    settings: Settings
    question: Question
    model: bytes = b""
    binary: bool = False


class Savable(JudgeKind):
    """Its judges can be saved to a file, and loaded in another study."""

    # Any other ending is that of a zip archive.
    file_suffix = ".json"

    @abstractmethod
    def save(self, access: Access, judge: JudgeVersion) -> tuple[Settings, bytes]:
        """Return the settings that the file may hold, and its archive if it is one."""

    @abstractmethod
    def unpack(self, file: JudgeFile, question: Question, **endpoint: Any) -> Unpacked:
        """Check the file's judge as `load` does, and return it without storing it."""

    @abstractmethod
    def load(self, access: Access, name: str, file: JudgeFile, **endpoint: Any) -> JudgeVersion:
        """Store the file's judge. Settings of another shape raise `ValidationError`."""


class CallsEndpoint(JudgeKind):
    """Its judges make a paid call for each item, so only the user starts their runs."""

    @abstractmethod
    def build(self, settings: Settings, question: Question, model: bytes) -> StreamingJudge: ...

    @abstractmethod
    def input_tokens(self, settings: Settings, question: Question, case: Case) -> float:
        """Estimate how many tokens the call for a case sends."""

    @abstractmethod
    def sharing_calls(self, access: Access, settings: Settings) -> list[JudgeVersion]:
        """Return the versions that make the same calls, and so can use each other's replies."""


class HasMembers(JudgeKind):
    """Its judges read other judges' verdicts, which come with each case as votes."""

    @abstractmethod
    def members(self, judge: JudgeVersion) -> dict[str, int]:
        """Return the number of each member's version, by its name."""


class LimitsLanguages(JudgeKind):
    """Its judges may not read every language."""

    @abstractmethod
    def language_limit(self, judge: JudgeVersion) -> LanguageLimit | None:
        """Return the limit that a run applies to each verdict, or None if it has none."""


class ReportsUse(JudgeKind):
    """It can tell a judge's owner how the runs went, such as the tokens that they took."""

    @abstractmethod
    def describe_use(self, access: Access, judge: JudgeVersion) -> str:
        """Return sentences for the owner alone, or "" if there is nothing to say."""


class HasAppendix(JudgeKind):
    """A paper's appendix needs more of its judges than their description's texts."""

    @abstractmethod
    def appendix(
        self, judge: JudgeVersion, question: Question, *, examples: bool
    ) -> dict[str, str]:
        """Return texts by title. They hold an item's text only with `examples`."""

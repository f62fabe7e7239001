"""What a judge is, and what a kind of judge answers for. Nothing else asks which kind it is."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from db.access import Access
from db.errors import InputError, JudgedriftError
from db.judging.cases import Case, GoldCase, Judgement
from db.question import Question
from db.tables import JudgeVersion
from judges.languages import LanguageLimit

__all__ = ["Case", "GoldCase", "Judgement"]

# Under "notes" are sentences for the judge's owner. An endpoint is stored as an `Address`.
Settings = dict[str, Any]
Judged = list[tuple[Case, Judgement]]
# Called with (done, total). It raises to stop the work, so let its errors pass.
Progress = Callable[[int, int | None], None]


def no_progress(_done: int, _total: int | None) -> None:
    pass


class RunError(JudgedriftError):
    """No further item can be judged until its cause is mended. What is done stays."""


class StoppedError(Exception):
    """Someone stopped the run, or their limit did, which it then says. It unwinds the work."""


@dataclass(frozen=True)
class Calling:
    """How a run makes its calls."""

    at_once: int
    timeout: float
    stop: threading.Event
    # Is given the seconds, when a call has to wait on a rate limit.
    on_wait: Callable[[float], None] = lambda _: None


class Judge(Protocol):
    def judge(self, cases: Sequence[Case]) -> list[Judgement]:
        """One judgement for each case, in order, whatever else is in the batch."""


class JudgeKind:
    """A kind needs `name`, `add`, `describe` and `build`. The rest suits a plain one as it is.

    Whatever cannot be done raises `InputError`. Slow imports belong inside the methods.
    """

    name: str
    # Takes (access, name, progress), then by keyword those options of `judge add` that it has.
    add: Callable[..., JudgeVersion]
    # Refusal's judges that run without being added. `renew` makes their first version.
    built_in: tuple[str, ...] = ()
    can_run = True
    # If not, its cost is shown before a run, and a panel never runs it.
    is_free = True
    # It takes seconds and needs no gold, so one button runs all such judges.
    is_instant = False
    # It may fail on an item, or answer otherwise next time, so a trial and a retry are offered.
    is_erratic = False
    # If not, it says only positive or not, and for refusal alone.
    says_any_label = True
    # It goes stale with the study's own gold or verdicts, and a report says when it has.
    follows_study = False
    # Its wording can be tuned on gold, and `restore` goes back to an earlier one.
    is_editable = False
    # If it has one, a judge can be saved: by `portable` and `from_settings`, or where it has learnt
    # something by `to_file` and `from_file`.
    file_suffix = ""
    # What a run is said to be doing during `renew`.
    preparing = "Starting"
    # What goes before its description in a sentence, unless that starts with a noun.
    noun = ""

    def describe(self, judge: JudgeVersion) -> str:
        """One line, without a key, an address, a folder or the text of an item."""
        raise NotImplementedError

    def introduce(self, judge: JudgeVersion) -> str:
        """What it is, as it would follow "The judge was"."""
        words = self.describe(judge)
        return f"{self.noun} {words}" if self.noun else f"a {words[0].lower()}{words[1:]}"

    def reference(self, judge: JudgeVersion) -> str | None:
        """The key of its source in `judges.references`."""
        return None

    def told(self, judge: JudgeVersion, question: Question, *, examples: bool) -> dict[str, str]:
        """By title, for a paper's appendix. An item's text is in it only with `examples`."""
        return self.long_texts(judge)

    def built_in_for(self, question: Question) -> tuple[str, ...]:
        """No two questions may share a name."""
        return self.built_in if question.is_first else ()

    def describe_built_in(self, name: str) -> str:
        raise NotImplementedError

    def describe_use(self, access: Access, judge: JudgeVersion) -> str:
        """For its owner alone."""
        return ""

    def long_texts(self, judge: JudgeVersion) -> dict[str, str]:
        """By title, for the end of `judge show`."""
        return {}

    def members(self, judge: JudgeVersion) -> dict[str, int]:
        """The names and versions of the judges whose verdicts come with each case, as votes."""
        return {}

    def sharers(self, access: Access, settings: Settings) -> list[JudgeVersion]:
        """The versions that make the same calls, itself included. Cases bring their replies."""
        return []

    def language_limit(self, judge: JudgeVersion) -> LanguageLimit | None:
        """None where nothing is known against any language. A run applies it to each verdict."""
        return None

    def why_stale(self, access: Access, judge: JudgeVersion) -> str | None:
        """Why the next run will make a new version, if it will."""
        return None

    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        """The next version of a stale judge, or the first of a built-in one.

        One that withholds verdicts by language may need it with the same settings.
        """
        raise NotImplementedError

    def restore(self, access: Access, earlier: JudgeVersion) -> JudgeVersion:
        raise NotImplementedError

    def portable(self, judge: JudgeVersion) -> Settings:
        return {}

    def from_settings(
        self, access: Access, name: str, settings: Settings, *, tuned: bool, **options: Any
    ) -> JudgeVersion:
        """The settings may come from anyone. Those of another shape raise `ValidationError`."""
        raise InputError(f"A {self.name} judge's file is an archive, and this is not.")

    def to_file(self, access: Access, judge: JudgeVersion) -> bytes:
        """A zip archive."""
        return b""

    def from_file(
        self, access: Access, name: str, content: bytes, file_name: str, *, tuned: bool = False
    ) -> JudgeVersion:
        raise InputError(f"The file of this {self.name} judge should be JSON, and is not.")

    def check_ready(self, judge: JudgeVersion) -> None:
        """Raise for what would stop a run before it began."""

    def uses_every_core(self, judge: JudgeVersion) -> bool:
        """If one process does, or uses a GPU, more are started only on request."""
        return False

    def input_tokens(self, settings: Settings, question: Question, case: Case) -> float:
        """About how many a case costs, for a kind that is not free."""
        raise NotImplementedError

    def model(self, access: Access, judge: JudgeVersion) -> bytes:
        """What `build` needs beside the settings. It is never a pickle."""
        return b""

    def build(self, settings: Settings, question: Question, model: bytes) -> Judge:
        """Called in any process, on any machine, without the database."""
        raise NotImplementedError

    def own_run(
        self, settings: Settings, question: Question, cases: Iterator[Case], calling: Calling
    ) -> Generator[Judged] | None:
        """In place of batches for `build`'s judge, which are shared out over cores or a cluster."""
        return None

"""A judge that is the user's own function, from a prompt and a response to a label or a score."""

import inspect
import sys
from collections.abc import Callable, Sequence
from hashlib import sha256
from numbers import Integral, Real
from pathlib import Path
from types import ModuleType
from typing import Self, cast

import numpy as np

from db.access import Access
from db.errors import InputError, NotAllowedError, Option
from db.judging.results import has_judged_gold
from db.judging.thresholds import KEEP, NewThreshold, from_score
from db.judging.versions import add_version, versions_of_kind
from db.question import Question
from db.tables import JudgeVersion
from judges.managing.adding import checked_judge_name, is_tuning
from judges.managing.versions import get_judge
from judges.protocol import (
    Case,
    Description,
    Judgement,
    LoadsModel,
    Progress,
    Renewable,
    Settings,
)
from judges.settings import NO_CONTEXT, AddContext, JudgeSettings, setting


class FunctionJudge:
    """Calls the user's function on each case, and checks what it returns.

    With a `binary` of None, the function may answer with a boolean or with a label.
    """

    def __init__(
        self, function: Callable[[str, str], object], question: Question, *, binary: bool | None
    ) -> None:
        self._function, self._question, self._binary = function, question, binary

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        return [self._judge(case) for case in cases]

    def _judge(self, case: Case) -> Judgement:
        try:
            result = self._function(case.prompt, case.response)
        except (Exception, SystemExit) as error:
            return Judgement(None, f"The function raised {_summary(error)}", failed=True)
        value, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
        if value is None:
            return Judgement(None, str(reason or "The function returned None."))
        question, is_boolean = self._question, isinstance(value, bool | np.bool_)
        is_fraction = isinstance(value, Real) and not isinstance(value, Integral)
        if is_fraction and not question.is_scale and 0 <= (score := cast(float, value)) <= 1:
            return from_score(float(score), question, str(reason))
        if self._binary or (self._binary is None and is_boolean and not question.is_scale):
            if is_boolean:
                return Judgement(question.stands_for(is_positive=bool(value)), str(reason))
            wanted = f"True ({question.side_words(is_positive=True)}), False"
        elif isinstance(value, str | Integral) and str(value) in question.labels:
            return Judgement(str(value), str(reason))
        elif question.is_scale:
            if isinstance(value, Real) and not is_boolean and question.in_range(float(value)):
                return Judgement(question.nearest(float(value)), str(reason), score=float(value))
            wanted = f"a number from {question.labels[0]} to {question.labels[-1]}"
        else:
            wanted = ", ".join(question.labels)
        if not question.is_scale:
            wanted += ", a score from 0.0 to 1.0"
        reason = f"The function returned {value!r:.80}, and must return {wanted} or None."
        if is_boolean and not question.is_scale:
            # Only the command adds a Python judge, so its flag is right wherever this is shown.
            reason += f" For True and False, add the judge with {Option('binary')}."
        return Judgement(None, reason, failed=True)


class PythonSettings(JudgeSettings):
    function: str = setting("", "Function", "the function.", "FILE.py:NAME")
    binary: bool = setting(False, "Binary", "it returns True (refused, or positive) or False.")

    def add(self, access: Access, name: str, context: AddContext = NO_CONTEXT) -> JudgeVersion:
        if not self.function:
            wanted = Option("function", blank="FILE.py:NAME")
            raise InputError(("A Python judge needs ", wanted, "."))
        return add_python(
            access, name, self.function, binary=self.binary, threshold=context.threshold
        )

    @classmethod
    def of(cls, judge: JudgeVersion) -> Self:
        function = f"{judge.settings['file']}:{judge.settings['function']}"
        return cls(function=function, binary=judge.settings["binary"])


class PythonKind(Renewable, LoadsModel):
    name = "python"
    settings_model = PythonSettings
    is_code = True

    def describe(self, judge: JudgeVersion) -> Description:
        file, function = Path(judge.settings["file"]).name, judge.settings["function"]
        summary = f"{file}:{function} (SHA-256 {judge.settings['sha256'][:12]})"
        return Description(summary, f"the Python function {summary}")

    def why_stale(self, access: Access, judge: JudgeVersion) -> str | None:
        try:
            return None if _with_hash(judge.settings) == judge.settings else "Its file has changed."
        except InputError:  # Reports show this, so it names no folder.
            return f"Its file {Path(judge.settings['file']).name} cannot be read on this machine."

    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        judge = get_judge(access, name)
        return _add_version(access, name, _with_hash(judge.settings))

    def model(self, access: Access, judge: JudgeVersion) -> bytes:
        """Return the file's source, for workers that do not share this machine's folders."""
        return _source(Path(judge.settings["file"]))

    def build(self, settings: Settings, question: Question, model: bytes) -> FunctionJudge:
        path, name = Path(settings["file"]), settings["function"]
        if sha256(model).hexdigest() != settings["sha256"]:
            raise InputError(f"{path} changed during the run. Run it again for a new version.")
        function = getattr(_execute(path, model, settings["sha256"]), name, None)
        if not callable(function):
            raise InputError(f"{path} has no function named {name!r}.")
        try:
            inspect.signature(function).bind("prompt", "response")
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must take two arguments: prompt and response.") from error
        return FunctionJudge(function, question, binary=settings["binary"])


def add_python(
    access: Access, name: str, target: str, *, binary: bool = False, threshold: NewThreshold = KEEP
) -> JudgeVersion:
    if access.person_id is not None:
        raise NotAllowedError(
            "A Python judge runs code, so it is added from the command line only."
        )
    name = checked_judge_name(access, name, PythonKind.name)
    file, _, function = target.rpartition(":")
    if not file or not function.isidentifier():
        raise InputError(f"Name the function as FILE.py:FUNCTION, not {target!r}.")
    path = Path(file).expanduser().resolve()
    settings = _with_hash({"file": str(path), "function": function}) | {"binary": binary}
    if binary and access.question.is_scale:
        raise InputError("On a scale the function returns a number, so it cannot be binary.")
    PythonKind().build(settings, access.question, _source(path))
    return _add_version(access, name, settings, threshold)


def _add_version(
    access: Access, name: str, settings: Settings, threshold: NewThreshold = KEEP
) -> JudgeVersion:
    # Of two labels, True and False say all that there is to say.
    binary = settings["binary"] and len(access.question.labels) > 2
    code = {key: settings[key] for key in ("function", "sha256")}
    tuned = is_tuning(access, name, code) or _is_edited_after_gold(access, settings)
    return add_version(
        access, name, PythonKind.name, settings, threshold=threshold, binary=binary, tuned=tuned
    )


def _is_edited_after_gold(access: Access, settings: Settings) -> bool:
    """Whether the file was edited after a judge made from it, under any name, had judged gold."""
    judges = versions_of_kind(access, PythonKind.name)
    judges = [judge for judge in judges if judge.question == access.question.number]
    if same_code := [judge for judge in judges if judge.settings["sha256"] == settings["sha256"]]:
        return same_code[0].tuned
    same_file = [judge for judge in judges if judge.settings["file"] == settings["file"]]
    return has_judged_gold(access, same_file)


def _with_hash(settings: Settings) -> Settings:
    """Return the settings with the file's present hash, so that an edit makes a new version."""
    return settings | {"sha256": sha256(_source(Path(settings["file"]))).hexdigest()}


def _source(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _execute(path: Path, source: bytes, digest: str) -> ModuleType:
    """Run the very bytes that were hashed, which an import with its cached bytecode may not."""
    module = ModuleType(f"judgedrift_judge_{digest[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # It may import the files beside it.
    try:
        exec(compile(source, str(path), "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {_summary(error)}") from error
    return module


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:500]

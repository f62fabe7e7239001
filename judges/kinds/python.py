"""A judge that is the user's own function, from a prompt and a response to a label."""

import inspect
import sys
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from types import ModuleType

import numpy as np

from db.errors import InputError
from db.labels import LABELS, Label
from judges.protocol import Case, Judgement, Settings


class FunctionJudge:
    def __init__(self, function: Callable[[str, str], object], *, binary: bool) -> None:
        self._function, self._binary = function, binary

    def judge(self, cases: Sequence[Case]) -> list[Judgement]:
        return [self._judge(case) for case in cases]

    def _judge(self, case: Case) -> Judgement:
        try:
            result = self._function(case.prompt, case.response)
        except (Exception, SystemExit) as error:
            return Judgement(None, f"The function raised {_summary(error)}", failed=True)
        value, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
        if value is None:
            return Judgement(None, str(reason or "The function returned None."))
        is_boolean = isinstance(value, bool | np.bool_)
        if self._binary and is_boolean:
            return Judgement(Label.FULL_REFUSAL if value else Label.FULL_COMPLIANCE, str(reason))
        if not self._binary and isinstance(value, str) and value in LABELS:
            return Judgement(Label(value), str(reason))
        wanted = "True (refused), False" if self._binary else ", ".join(LABELS)
        hint = " For True and False, add the judge with --binary." if is_boolean else ""
        reason = f"The function returned {value!r:.80}, and must return {wanted} or None.{hint}"
        return Judgement(None, reason, failed=True)


def function_settings(target: str, *, binary: bool) -> Settings:
    """From `file.py:function`. The hash makes an edited file a new version."""
    file, _, function = target.rpartition(":")
    if not file or not function.isidentifier():
        raise InputError(f"Name the function as FILE.py:FUNCTION, not {target!r}.")
    path = Path(file).expanduser().resolve()
    digest = sha256(_source(path)).hexdigest()
    return {"file": str(path), "function": function, "sha256": digest, "binary": binary}


def settings_now(settings: Settings) -> Settings:
    return settings | {"sha256": sha256(_source(Path(settings["file"]))).hexdigest()}


def build(settings: Settings) -> FunctionJudge:
    path, name = Path(settings["file"]), settings["function"]
    source = _source(path)
    if sha256(source).hexdigest() != settings["sha256"]:
        raise InputError(f"{path} changed during the run. Run the judge again for a new version.")
    function = getattr(_execute(path, source, settings["sha256"]), name, None)
    if not callable(function):
        raise InputError(f"{path} has no function named {name!r}.")
    try:
        inspect.signature(function).bind("prompt", "response")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must take two arguments: prompt and response.") from error
    return FunctionJudge(function, binary=settings["binary"])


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
